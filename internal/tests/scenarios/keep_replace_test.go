package scenarios_test

import (
	"fmt"
	"testing"
)

func TestKeptDiskFollowsAMovedBlock(t *testing.T) {
	each(t, func(e *Env) {
		vm := keeping(e, 3)
		m := e.Create(vm)
		moved := func(from, to string) string {
			return e.Cloud.Named(to, e.VMName, vm) +
				fmt.Sprintf("moved {\nfrom = %s\nto = %s.%s\n}\n", from, e.Cloud.VMType, to)
		}
		calls := e.Calls()
		e.Apply(moved(e.Cloud.Address(), "renamed"))
		calls.None()

		e.Log("and when the plan that moves the VM also replaces it")
		vm.Boot.OtherSource = true
		e.Converge(moved(e.Cloud.VMType+".renamed", "replaced"))
		expectOn(e, e.Cloud.VMType+".replaced", m.Disks[1], 3)
	})
}

// The plan of a tainted VM's successor knows nothing of that VM, and create_before_destroy makes the successor first.
func TestTaintedVMOutlivesAnEarlySuccessorThatLacksItsData(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3)})
		early := keeping(e, 3)
		early.Extra = "lifecycle {\ncreate_before_destroy = true\n}"
		e.Write(e.Config(early))
		e.Terraform("taint", e.Cloud.Address())
		e.Fails([]string{"apply"}, "is not deleted", m.Disks[1].ID)
		if holders := holdersOf(e, m.Disks[1]); len(holders) != 1 || holders[0].VM != m.ID {
			e.Errorf("want the data of %+v on the old VM, got %+v", m.Disks[1], holders)
		}
		e.Log("the next plan shows the loss, and its apply finishes the replacement")
		expectLine(e, preview(e, e.Plan(e.Config(early))), m.Disks[1], "DELETE", "3 GiB, data is lost")
		applySaved(e)
		e.ExpectGone(m.Disks[1])

		e.Log("a tainted VM whose disks need no name is replaced as ever")
		early.Disks[0].KeepAs = ""
		e.Apply(e.Config(early))
		e.Terraform("taint", e.Cloud.Address())
		e.Converge(e.Config(early))
	})
}
