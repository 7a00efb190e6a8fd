package outscale_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func tagRequest(id, key, value string) osc.CreateTagsRequest {
	return osc.CreateTagsRequest{ResourceIds: []string{id}, Tags: []osc.ResourceTag{{Key: key, Value: value}}}
}

// cloudTags returns the tags of a VM, a volume or a snapshot, as in "a=1 b=2".
func cloudTags(cloud *oscsim.Cloud, id string) string {
	vm, _ := cloud.VM(id)
	volume, _ := cloud.Volume(id)
	tags := slices.Concat(vm.GetTags(), volume.GetTags())
	for _, snapshot := range cloud.SnapshotDetails() {
		if snapshot.GetSnapshotId() == id {
			tags = snapshot.GetTags()
		}
	}
	var pairs []string
	for _, tag := range tags {
		pairs = append(pairs, tag.Key+"="+tag.Value)
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}

// tagged gives, by address, each resource that has tags.
var tagged = map[string]func(tags ...string) string{
	vmAddress:       vm,
	volumeAddress:   func(tags ...string) string { return volume(append(tags, "size = 1")...) },
	snapshotAddress: func(tags ...string) string { return resource(snapshotAddress, append(tags, copyOfData)...) },
}

func TestOnlyDeclaredTagsAreManaged(t *testing.T) {
	for address, config := range tagged {
		t.Run(address, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.Converge(config(tag("a", "1"), tag("b", "2")))
				id := w.Get(address, "id")
				converge := func(want string, tags ...string) {
					w.Helper()
					w.Converge(config(tags...))
					if got := cloudTags(w.cloud, id); got != want {
						w.Fatalf("the tags are %q, want %q", got, want)
					}
				}
				w.Must(send(w.cloud, "CreateTags", tagRequest(id, "backup", "daily")))
				w.EmptyPlan(config(tag("a", "1"), tag("b", "2")))
				w.Must(send(w.cloud, "CreateTags", tagRequest(id, "a", "drift")))
				w.Must(send(w.cloud, "DeleteTags", tagRequest(id, "b", "2")))
				converge("a=1 b=2 backup=daily", tag("a", "1"), tag("b", "2"))
				converge("a=1 backup=daily", tag("a", "1"))
				converge("backup=daily")
				converge("backup=weekly", tag("backup", "weekly"))
				converge("")
			})
		})
	}
}

// editState changes the stored form of every resource.
func (e *env) editState(edit func(instance, attributes map[string]any)) {
	var state map[string]any
	e.Must(json.Unmarshal([]byte(e.read(filepath.Join(e.Dir, "terraform.tfstate"))), &state))
	for _, stored := range state["resources"].([]any) {
		instance := stored.(map[string]any)["instances"].([]any)[0].(map[string]any)
		edit(instance, instance["attributes"].(map[string]any))
	}
	text, err := json.Marshal(state)
	e.Must(err)
	e.WriteFile("terraform.tfstate", string(text))
}

func TestTagsThatComeWithAStateOrAnImportStay(t *testing.T) {
	for name, takeOver := range map[string]func(*env){
		"import": func(e *env) {
			for address := range tagged {
				e.reimport(address)
			}
		},
		"upstream": func(e *env) {
			e.editState(func(instance, attributes map[string]any) {
				delete(instance, "private")
				delete(attributes, "origin")
				attributes["tags"] = append(attributes["tags"].([]any), map[string]any{"key": "backup", "value": "daily"})
			})
			e.EmptyPlan("-refresh=false")
			e.EmptyPlan()
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t, oscsim.Options{})
			all := func(tags ...string) (config string) {
				for _, one := range tagged {
					config += one(tags...)
				}
				return config
			}
			expect := func(want string) {
				for address := range tagged {
					e.equal("the tags of "+address, cloudTags(e.cloud, e.id(address)), want)
				}
			}
			e.Apply(all(tag("a", "1")))
			for address := range tagged {
				e.call("CreateTags", tagRequest(e.id(address), "backup", "daily"))
			}
			takeOver(e)
			e.Contains(tfcli.Text(e.Apply(all(tag("a", "2"))).Warnings), "Left alone", `the tag "backup"`)
			expect("a=2 backup=daily")
			if text := tfcli.Text(e.Converge(all()).Warnings); strings.Contains(text, "backup") {
				e.Errorf("the warning is repeated: %s", text)
			}
			expect("backup=daily")
		})
	}
}

func TestAStateWithoutOwnershipDropsItsTagAndKeepsItsVM(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.Apply(vm(nic("nics", 0), tag("a", "1"), tag("b", "2")))
	id := e.id(vmAddress)
	e.Must(e.cloud.LinkNIC(id, oscsim.SpareNIC))
	e.Succeed("apply", "-refresh-only")
	e.editState(func(instance, _ map[string]any) {
		private, err := base64.StdEncoding.DecodeString(instance["private"].(string))
		e.Must(err)
		instance["private"] = bytes.Replace(private, []byte(`_outscale_ownership"`), []byte(`_unread"`), 1)
	})
	e.call("CreateTags", tagRequest(id, "backup", "daily"))
	result := e.Converge(vm(nic("nics", 0), tag("a", "1")))
	e.Contains(tfcli.Text(result.Warnings), "the network interface 1")
	e.equal("the action and the tags", []string{result.Actions[vmAddress], cloudTags(e.cloud, id)}, "[update a=1 backup=daily]")
}

func groupsRequest(id string, groups ...string) osc.UpdateVmRequest {
	return osc.UpdateVmRequest{VmId: id, SecurityGroupIds: &groups}
}

func (w *world) expectGroups(want string) {
	w.Helper()
	shown, _ := w.cloud.VM(w.Get(vmAddress, "id"))
	var names []string
	for _, group := range shown.GetSecurityGroups() {
		names = append(names, group.GetSecurityGroupName())
	}
	slices.Sort(names)
	if got := strings.Join(names, " "); got != want {
		w.Fatalf("the groups are %q, want %q", got, want)
	}
}

func TestASecurityGroupFromElsewhereStays(t *testing.T) {
	inProcess(t, func(w *world) {
		config := func(ids ...string) string { return vm(`security_group_ids = ["` + strings.Join(ids, `", "`) + `"]`) }
		w.Converge(config(oscsim.WebGroup))
		id := w.Get(vmAddress, "id")
		w.Must(send(w.cloud, "UpdateVm", groupsRequest(id, oscsim.WebGroup, oscsim.DBGroup)))
		w.EmptyPlan(config(oscsim.WebGroup))
		w.warns(w.Converge(config(oscsim.WebGroup)), "Left alone", oscsim.DBGroup)
		w.Converge(config(oscsim.DefaultGroup))
		w.expectGroups("db default")

		w.Must(send(w.cloud, "UpdateVm", groupsRequest(id, oscsim.DBGroup)))
		w.Converge(config(oscsim.DefaultGroup, oscsim.DBGroup))
		w.expectGroups("db default")
		w.Converge(config(oscsim.DefaultGroup))
		w.expectGroups("default")
	})
}

func nic(kind string, device int, groups ...string) string {
	arguments := fmt.Sprintf("device_number = %d; subnet_id = %q", device, oscsim.Subnet)
	if len(groups) > 0 {
		arguments += `; security_group_ids = ["` + strings.Join(groups, `", "`) + `"]`
	}
	return block(kind, arguments)
}

func TestANICOrItsGroupFromElsewhereReplacesNothing(t *testing.T) {
	for kind, rest := range map[string]string{"nics": nic("nics", 1), "primary_nic": ""} {
		t.Run(kind, func(t *testing.T) {
			inProcess(t, func(w *world) {
				first := nic(kind, 0, oscsim.NetWebGroup, oscsim.NetDefaultGroup)
				w.Converge(vm(first, rest))
				id := w.Get(vmAddress, "id")
				w.Must(w.cloud.LinkNIC(id, oscsim.SpareNIC))
				w.Must(send(w.cloud, "UpdateVm", groupsRequest(id, oscsim.NetWebGroup, oscsim.NetDefaultGroup, oscsim.NetDBGroup)))
				w.EmptyPlan(vm(first, rest))
				w.Converge(vm(first, rest, tag("a", "1")))
				w.expectGroups("default net-db net-web")
				if w.Get(vmAddress, "id") != id || !strings.Contains(w.Get(vmAddress, "nics"), oscsim.SpareNIC) {
					w.Fatalf("the VM %s has the interfaces %s", w.Get(vmAddress, "id"), w.Get(vmAddress, "nics"))
				}

				edits := []string{vm(nic(kind, 0, oscsim.NetWebGroup), rest)}
				if rest != "" {
					edits = append(edits, vm(first))
				}
				for _, dropped := range edits {
					if action := w.Plan(dropped).Actions[vmAddress]; action != "update" {
						w.Errorf("dropping its own group or interface plans %q:\n%s", action, dropped)
					}
				}
			})
		})
	}
}
