package scenarios_test

import (
	"fmt"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func TestDisksGrowInPlace(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3, 8)})
		for _, step := range []struct {
			name             string
			boot, data, disk int
			detail           string
		}{
			{"a data disk", 10, 5, 1, "3 GiB -> 5 GiB, online"},
			{"the boot disk", 12, 5, 0, "10 GiB -> 12 GiB, online"},
			{"a disk, to its neighbour's size", 12, 8, 1, "5 GiB -> 8 GiB, online"},
		} {
			e.Log(step.name)
			calls := e.Calls()
			result := e.Converge(e.Config(VM{Boot: Disk{GiB: step.boot}, Disks: sizes(step.data, 8)}))
			expectAction(e, result, "update")
			text := preview(e, result)
			e.Contains(text, "Disk plan for "+e.Cloud.VMType, "(id "+m.ID+")")
			expectLine(e, text, m.Disks[step.disk], "grow", step.detail)
			expectLine(e, text, m.Disks[2], "unchanged", "8 GiB")
			e.Expect(m, same(step.boot, step.data, 8))
			calls.Exactly(map[sim.Kind]int{sim.GrowDisk: 1})
		}
		if stops := e.Machine().Stops; stops != 0 {
			e.Errorf("the VM was stopped %d times", stops)
		}

		e.Succeed("destroy")
		e.ExpectGone(m.Disks...)
		if vms := e.Truth.VMs(); len(vms) > 0 {
			e.Errorf("destroy left %+v", vms)
		}
	})
}

func TestTwinsGrowInOneApply(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Boot: Disk{GiB: 30}, Disks: sizes(10, 10)})
		calls := e.Calls()
		e.Converge(e.Config(VM{Boot: Disk{GiB: 30}, Disks: sizes(20, 20)}))
		e.Expect(m, same(30, 20, 20))
		calls.Exactly(map[sim.Kind]int{sim.GrowDisk: 2})
		expectChanges(e, e.State(e.Cloud.Address()), "grow 10240 20480", "grow 10240 20480")
	})
}

func TestShrinkFailsAtPlan(t *testing.T) {
	each(t, func(e *Env) {
		vm := VM{Boot: Disk{GiB: 20}, Disks: sizes(10)}
		m := e.Create(vm)
		e.Refused(e.Config(VM{Boot: vm.Boot, Disks: sizes(4)}), device(m.Disks[1]), "10 GiB", "4 GiB", "on_shrink")
		e.Refused(e.Config(VM{Boot: Disk{GiB: 15}, Disks: vm.Disks}), device(m.Disks[0]), "20 GiB", "15 GiB", "on_shrink")
		e.Write(e.Config(vm))
		e.EmptyPlan()
		e.Expect(m, same(20, 10))
	})
}

func TestSecondOfTwoGrowsFails(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3, 4)})
		second, reason := 8, e.Cloud.FailureReason
		if e.Sim != nil {
			failCallsOn(e, sim.GrowDisk, m.Disks[2], sim.WorkFails)
		} else if e.Cloud.Name == "openstack" {
			second = 2_000_000 // more than the backend holds, which Cinder accepts and then undoes
		} else {
			e.NeedSim("nothing makes this cloud fail a grow")
		}
		config := e.Config(VM{Disks: sizes(6, second)})
		e.Write(config)
		e.Fails([]string{"apply"}, "grow", device(m.Disks[2]), reason)

		e.Expect(m, same(10, 6, 4))
		for i, gib := range []diskdiff.Size{10, 6, 4} {
			if got, want := e.Blocks()[i].Get(e.Cloud.Size).String(), fmt.Sprint(int64(gib*diskdiff.GiB/e.Cloud.Unit)); got != want {
				e.Errorf("block %d has the size %s in state, want %s", i, got, want)
			}
		}
		expectChanges(e, e.State(e.Cloud.Address()), "grow 3072 6144")
		if e.Sim != nil {
			if e.Cloud.Name == "openstack" {
				e.Refused(config, device(m.Disks[2]), "error_extending")
			}
			heal(e)
		}
		expectLine(e, preview(e, e.Plan(config)), m.Disks[1], "unchanged", "6 GiB")
		expectChanges(e, e.Planned(e.Cloud.Address()).Get("after"), fmt.Sprintf("grow 4096 %d", second*1024))

		calls := e.Calls()
		e.Converge(e.Config(VM{Disks: sizes(6, 8)}))
		e.Expect(m, same(10, 6, 8))
		calls.Exactly(map[sim.Kind]int{sim.GrowDisk: 1})
	})
}
