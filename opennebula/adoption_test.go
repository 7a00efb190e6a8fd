package opennebula_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kolo/xmlrpc"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// recordedVM returns oned's document of the VM of an adoption case.
func recordedVM(e env, name string) string {
	recording, err := os.ReadFile("../internal/testkit/sim/onesim/testdata/wire/adoption-vms.jsonl")
	e.Must(err)
	for line := range bytes.Lines(recording) {
		var call struct{ Note, Response string }
		e.Must(json.Unmarshal(line, &call))
		if call.Note == "adoption/"+name {
			var envelope []any
			e.Must(xmlrpc.Response(call.Response).Unmarshal(&envelope))
			return envelope[1].(string)
		}
	}
	e.Fatalf("no VM is recorded for %s", name)
	return ""
}

func TestAdoptionOfUpstreamsStates(t *testing.T) {
	// Each damaged state gives the sizes after its repair, and the writes that it takes.
	type repair struct {
		gib    []int
		writes map[sim.Kind]int
	}
	for name, damage := range map[string]*repair{
		"three-disks": nil, "three-disks-v1.4.0": nil, "from-template": nil, "volatile-nic-context": nil,
		"damaged-lost-disk":      {[]int{30, 20, 20}, map[sim.Kind]int{sim.GrowDisk: 1}},
		"damaged-phantom-disk":   {[]int{30, 20, 20}, map[sim.Kind]int{sim.GrowDisk: 1}},
		"damaged-wildcard-block": {[]int{1, 2}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t, onesim.Options{})
			_, err := e.one.LoadVM(recordedVM(e, name))
			e.Must(err)
			read := func(file string) string {
				text, err := os.ReadFile(filepath.Join("testdata", "adoption", name, file))
				e.Must(err)
				return string(text)
			}
			e.WriteFile("terraform.tfstate", read("terraform.tfstate"))
			_, body, _ := strings.Cut(read("main.tf"), `"vm" {`)
			config := `resource "opennebula_virtual_machine" "vm" {` + "\nprovider = multidisk" + body
			e.adopt(config)
			if damage == nil {
				equal(t, "warnings", tfcli.Text(e.EmptyPlan().Warnings), "")
				// Without a refresh Terraform still notes that graphics.passwd is sensitive
				// here, and a state of v1.4.0 still lacks attributes.
				if name != "three-disks-v1.4.0" {
					e.Plan(config, "-refresh=false")
					change := e.Planned(vmAddress)
					equal(t, "the plan without a refresh", change.Get("after").String(), change.Get("before").String())
				}
				return
			}
			e.repairs(config, damage.gib, damage.writes)
		})
	}
}

// adopt writes a configuration for a state that upstream wrote. Terraform wants
// the provider that a state names to be installed, and this one stands in for it.
func (e env) adopt(config string) {
	e.Helper()
	path := filepath.Join(e.Dir, "terraform.tfstate")
	state, err := os.ReadFile(path)
	e.Must(err)
	e.WriteFile("terraform.tfstate", strings.ReplaceAll(string(state), "opennebula/opennebula", tfcli.Address))
	e.Write(config)
}

// repairs checks that one apply gives every disk of the VM a block, in order, and loses none.
func (e env) repairs(config string, gib []int, writes map[sim.Kind]int) {
	e.Helper()
	m := acctest.Machine{VM: e.Truth.VMs()[0], Disks: e.Truth.Disks()}
	for i := range m.Disks {
		m.Disks[i].Contents = fmt.Sprint("data of disk ", i)
		e.Must(e.Truth.Write(m.Disks[i].Identity, m.Disks[i].Contents))
	}
	calls := e.Calls()
	e.Converge(config)
	calls.Exactly(writes)
	e.Expect(m, acctest.Same(gib...))
}

func TestRepairOfDamagedStates(t *testing.T) {
	entry := func(image, size int, target string, id int, realTarget string) map[string]any {
		return map[string]any{"image_id": image, "size": size, "target": target, "disk_id": id, "computed_target": realTarget}
	}
	boot, second := entry(1, 30720, "vda", 0, "vda"), entry(0, 10240, "vdb", 1, "vdb")
	for name, entries := range map[string][]map[string]any{
		"lost disk":           {boot, second},
		"phantom entry":       {boot, second, entry(0, 20480, "vdc", 0, "")},
		"phantom entry first": {entry(1, 30720, "", 0, ""), boot, second},
		"blanked block":       {boot, second, entry(0, 0, "", 2, "vdc")},
		"neighbour's id":      {entry(0, 10240, "vdb", 0, "vda"), entry(0, 20480, "vdc", 1, "vdb")},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t, onesim.Options{})
			ids, err := e.one.SeedVMs(1)
			e.Must(err)
			state, err := json.Marshal(map[string]any{"id": ids[0], "disk": entries, "template_id": -1})
			e.Must(err)
			e.WriteFile("terraform.tfstate", fmt.Sprintf(`{"version": 4, "resources": [{"mode": "managed", "type": "opennebula_virtual_machine", "name": "vm",
				"provider": "provider[\"opennebula/opennebula\"]", "instances": [{"schema_version": 0, "attributes": %s}]}]}`, state))
			config := bareVM(disks(bootDisk+`; size = 30720; target = "vda"`, `image_id = 0; size = 10240; target = "vdb"`, `image_id = 0; size = 20480; target = "vdc"`))
			e.adopt(config)
			e.repairs(config, []int{30, 10, 20}, map[sim.Kind]int{sim.GrowDisk: 1})
		})
	}
}

// Upstream never reads an image's size, and so takes one that the file overrides.
func TestAdoptionOfAnImageWhoseSizeWasNeverTrue(t *testing.T) {
	e := start(t, onesim.Options{})
	id, err := e.admin.AllocateImage(e.Context(), api.Template{{Name: "NAME", Value: "a"}, {Name: "PATH", Value: "/a"}}, 1)
	e.Must(err)
	e.Sim.Core().Settle()
	e.Must(e.admin.ImageHandle(id).Update(e.Context(), api.Template{{Name: "FORMAT", Value: "raw"}}, true))
	e.WriteFile("terraform.tfstate", fmt.Sprintf(`{"version": 4, "resources": [{"mode": "managed", "type": "opennebula_image", "name": "image",
		"provider": "provider[\"opennebula/opennebula\"]", "instances": [{"schema_version": 0, "attributes":
		{"id": "%d", "name": "a", "datastore_id": 1, "path": "/a", "size": 4096, "format": "raw", "persistent": false, "timeout": 20}}]}]}`, id))
	e.adopt(image("name = \"a\"\npath = \"/a\"\nsize = 4096\nformat = \"raw\""))
	e.Contains(tfcli.Text(e.EmptyPlan().Warnings), "It has 1024 MiB, and size = 4096 has no effect")
}
