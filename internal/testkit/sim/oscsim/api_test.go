package oscsim

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	osc "github.com/outscale/osc-sdk-go/v2"
)

func TestProtocol(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "bodies are read strictly", script: `
			ReadVms {"Filter":{}} => 400/3999
			ReadVms {"Filters":{"vmids":[]}} => 400/3999
			ReadVms {"Filters":null} => 400/3999
			ReadVms {"Filters":{"VmIds":"$vm"}} => 400/3999
			ReadVms [] => 400/3999
			DeleteVolume {} => 400/7999`},
		{name: "missing and malformed ids", script: `
			ReadVms {"Filters":{"VmIds":["i-0000ffff"]}} => Vms.#=0
			ReadVms {"Filters":{"VmIds":["$vol"]}} => 400/4104
			DeleteVolume {"VolumeId":"vol-0000ffff"} => 400/5064
			DeleteVolume {"VolumeId":"vol-1"} => 400/4105
			StopVms {"VmIds":["$vm","i-0000ffff"]} => 400/5063
			ReadVmsState {} => VmStates.#=1 VmStates.0.VmId=$vm
			ReadVmsState {"AllVms":true} => VmStates.#=2`},
		{name: "the first read after a create misses it", script: `
			CreateVolume {"SubregionName":"eu-west-2a","Size":1} => new:=Volume.VolumeId
			ReadVolumes {"Filters":{"VolumeIds":["$new"]}} => Volumes.#=0
			ReadVolumes {"Filters":{"VolumeIds":["$new"]}} => Volumes.#=1`},
		{name: "pages", script: `
			ReadVolumes {"ResultsPerPage":1001} => 400/4999
			ReadVolumes {"ResultsPerPage":7} => Volumes.#=7 NextPageToken=absent
			ReadVolumes {"ResultsPerPage":6} => Volumes.#=6 next:=NextPageToken
			ReadVolumes {"ResultsPerPage":6,"NextPageToken":"$next"} => Volumes.#=1 Volumes.0.VolumeId=$vol NextPageToken=absent
			ReadVms {"NextPageToken":"$next"} => 400/4117`},
		{name: "tags and filters", script: `
			CreateTags {"ResourceIds":["$vol"],"Tags":[{"Key":"","Value":"x"}]} => 400/4999
			CreateTags {"ResourceIds":["$vol","$sdb"],"Tags":[{"Key":"a b","Value":"1"}]}
			CreateTags {"ResourceIds":["$vol"],"Tags":[{"Key":"a b","Value":"2"}]}
			ReadVolumes {"Filters":{"Tags":["a b=1","a b=2"]}} => Volumes.#=2
			ReadVolumes {"Filters":{"TagKeys":["a b"],"VolumeStates":["in-use"],"VolumeSizes":[10]}} => Volumes.#=1
			ReadSnapshots {"Filters":{"FromCreationDate":"2024-01-02"}} => Snapshots.#=1
			DeleteTags {"ResourceIds":["$vol","$sdb"],"Tags":[{"Key":"a b","Value":"1"}]}
			ReadTags {} => Tags.#=1 Tags.0.ResourceId=$vol Tags.0.Value=2`},
		{name: "dry runs and faults do no work", script: `
			DeleteVolume {"VolumeId":"$vol","DryRun":true}
			fault throttle
			DeleteVolume {"VolumeId":"$vol"} => 429/25
			fault forbidden
			DeleteVolume {"VolumeId":"$vol"} => 401/5
			fault empty list
			ReadVolumes {} => Volumes.#=0
			ReadVolumes {"Filters":{"VolumeIds":["$vol"]}} => Volumes.0.State=available`},
	})
}

func TestEveryFilterFilters(t *testing.T) {
	c := furnished(t, Options{})
	c.run(`UpdateVolume {"VolumeId":"$vol","Size":11}
		CreateTags {"ResourceIds":["$vol"],"Tags":[{"Key":"a","Value":"b"}]}
		CreateVms {"ImageId":"ami-00000001","SubnetId":"subnet-00000001"}
		settle`)
	for call, filters := range map[string]any{
		"ReadVms Vms": osc.FiltersVm{}, "ReadVmsState VmStates": osc.FiltersVmsState{}, "ReadVolumes Volumes": osc.FiltersVolume{},
		"ReadSnapshots Snapshots": osc.FiltersSnapshot{}, "ReadImages Images": osc.FiltersImage{}, "ReadTags Tags": osc.FiltersTag{},
		"ReadVolumeUpdateTasks VolumeUpdateTasks": osc.FiltersReadVolumeUpdateTask{},
	} {
		call, list, _ := strings.Cut(call, " ")
		for field := range reflect.TypeOf(filters).Fields() {
			value, check := `["`+idFilters[field.Name]+`-ffffffff"]`, list+".#=0"
			switch field.Type.Elem().String() {
			case "bool":
				value, check = "true", ""
			case "string":
				value, check = `"2024-01-02"`, ""
			case "[]int32":
				value = "[9999]"
			case "[]osc.BootMode":
				value, check = `["uefi"]`, ""
			}
			c.run(fmt.Sprintf(`%s {"Filters":{%q:%s}} => %s`, call, field.Name, value, check))
		}
	}
}

func TestAuthentication(t *testing.T) {
	for _, a := range []struct {
		name   string
		change func(*client)
		want   string
	}{
		{"the service osc", func(c *client) { c.service = "osc" }, "Vms.#=1"},
		{"another account", func(c *client) { c.key, c.secret = OtherAccessKey, OtherSecretKey }, "Vms.#=0"},
		{"another service", func(c *client) { c.service = "ec2" }, "401/1"},
		{"the default region", func(c *client) { c.region = DefaultRegion }, "401/1"},
		{"a wrong secret", func(c *client) { c.secret = OtherSecretKey }, "401/1"},
		{"an unknown key", func(c *client) { c.key = "NOBODY" }, "400/4120"},
		{"an old signature", func(c *client) { c.skew = -time.Hour }, "401/1"},
	} {
		t.Run(a.name, func(t *testing.T) {
			c := newClient(t, Options{Region: "us-east-2"})
			c.run(`CreateVms {"ImageId":"ami-00000001"} => Vms.0.Placement.SubregionName=us-east-2a` + "\nsettle")
			a.change(c)
			c.run("ReadVms {} => " + a.want)
		})
	}
	t.Run("a changed body", func(t *testing.T) {
		c, w := newClient(t, Options{}), httptest.NewRecorder()
		r := c.signed("ReadVms", "{}")
		r.Body = io.NopCloser(strings.NewReader("{ }"))
		if c.ServeHTTP(w, r); w.Code != http.StatusUnauthorized {
			t.Errorf("got %d", w.Code)
		}
	})
	t.Run("four bad keys in a row lock the account", func(t *testing.T) {
		c := newClient(t, Options{})
		bad := *c
		bad.secret = "wrong"
		for range 2 {
			bad.run(strings.Repeat("ReadVms {} => 401/1\n", 3))
			c.run("ReadVms {}")
		}
		bad.run(strings.Repeat("ReadVms {} => 401/1\n", 4))
		c.run("ReadVms {} => 401/13")
		c.PassAnHour()
		c.run("ReadVms {}")
	})
}

func TestTheLogNamesKindsAndObjects(t *testing.T) {
	c := furnished(t, Options{})
	for call, want := range map[string]sim.Request{
		`UpdateVolume {"VolumeId":"$sdb","Size":11,"VolumeType":"gp2"}`:                      {Kind: sim.GrowDisk, Disk: "$sdb"},
		`UpdateVolume {"VolumeId":"$sdc","Size":10,"VolumeType":"gp2"}`:                      {Kind: sim.ModifyDisk, Disk: "$sdc"},
		`UpdateVm {"VmId":"$off","VmType":"t2.large"}`:                                       {Kind: sim.ResizeVM, VM: "$off"},
		`UpdateVm {"VmId":"$vm","BlockDeviceMappings":[{"DeviceName":"/dev/sdb","Bsu":{}}]}`: {Kind: sim.ModifyDisk, VM: "$vm", Disk: "$sdb"},
	} {
		c.run(call)
		log := c.Core().Requests()
		if got := log[len(log)-1]; got.Kind != want.Kind || got.VM != c.expand(want.VM) || got.Disk != c.expand(want.Disk) {
			t.Errorf("%s is logged as %+v", call, got)
		}
	}
}
