package scenarios_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestDisksAreFoundByNameAndStayKnownInAPlan(t *testing.T) {
	each(t, func(e *Env) {
		vm := VM{Disks: []Disk{{GiB: 3, Label: "data"}, {GiB: 4, KeepAs: e.VMName}}}
		m := e.Create(vm)
		state := e.State(e.Cloud.Address())
		for i, key := range []string{m.Disks[0].Device, "data", e.VMName} {
			id, path := state.Get("disk_ids."+key).String(), state.Get("guest_paths."+key)
			if id != m.Disks[i].ID || path != e.Blocks()[i].Get("guest_path") {
				e.Errorf("%s has the id %q and the path %s; its block is %s", key, id, path, e.Blocks()[i])
			}
			if path.Raw != nil && !strings.HasPrefix(path.String(), "/dev/disk/by-id/") {
				e.Errorf("%s has the path %q", key, path)
			}
			if fate, want := state.Get("disk_fates."+id).String(), []string{"delete", "delete", "keep"}[i]; fate != want {
				e.Errorf("the fate of %s is %q, want %q", key, fate, want)
			}
		}

		vm.Disks[0].GiB = 5
		vm.Disks = slices.Insert(vm.Disks, 0, Disk{GiB: 6, Label: "new", Slot: 'e'})
		vm.Disks[1].Slot, vm.Disks[2].Slot = 'b', 'c'
		e.Plan(e.Config(vm))
		change := e.Planned(e.Cloud.Address())
		for _, name := range []string{"disk_ids", "guest_paths"} {
			if change.Get("after."+name+".data") != state.Get(name+".data") || change.Get("after_unknown."+name+".new").Raw != true {
				e.Errorf("%s is planned as %s", name, change.Get("after."+name))
			}
		}
		grow := change.Get("after.disk_changes.0")
		if grow.Get("disk_id").String() != m.Disks[1].ID || !strings.HasSuffix(e.Cloud.Size, grow.Get("settings.0").String()) {
			e.Errorf("disk_changes has %s", grow)
		}
		applySaved(e)
		e.EmptyPlan()
	})
}

func TestNameAndMetadataChangeInPlace(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("it reads what the console shows")
		console := e.Sim.(sim.Console)
		config := func(arguments string) string {
			return e.Config(VM{Disks: []Disk{{GiB: 3, Label: "data", KeepAs: "kept", Extra: arguments}}})
		}
		e.Converge(config(""))
		m := e.Machine()
		expect := func(wantName, wantRole, wantTeam string) {
			e.Helper()
			name, metadata := console.Shows(m.Disks[1].Identity)
			if !strings.HasPrefix(name, wantName) || metadata["ROLE"] != wantRole || metadata["TEAM"] != wantTeam {
				e.Fatalf("the console shows %q and %q", name, metadata)
			}
			e.Expect(m, same(10, 3))
		}
		expect("db-data", "", "")
		e.Converge(config("volume_name = \"orders\"\nvolume_metadata = { ROLE = \"a \\\"b\\\" <é>\", TEAM = \"x\" }"))
		expect("orders", `a "b" <é>`, "x")
		e.Converge(config(`volume_metadata = { TEAM = "y" }`))
		expect("orders", "", "y")
		e.Converge(config(""))
		expect("orders", "", "")
	})
}
