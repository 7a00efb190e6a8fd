package scenarios_test

import (
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

const destroyError = `on_destroy = "error"`

// on runs a scenario that no cloud's own code bears on, so one cloud will do.
func on(t *testing.T, cloud *acctest.Cloud) *Env { return acctest.Simulated(t, cloud, cloud.NewSim()) }

func TestUnknownPolicyAllowsNothing(t *testing.T) {
	e := on(t, acctest.OpenNebula)
	m := e.Create(VM{Disks: sizes(3)})
	replaced := VM{Boot: Disk{OtherSource: true}, Disks: sizes(3)}

	e.Log("the provider's policy does not stand in for the resource's")
	e.Provider = "disk_policy {\n" + discardDelete + "\n}"
	e.Refused(e.Config(VM{Policy: "on_discard = " + laterValue})+later(`"keep"`), "on_discard", "not known until apply")
	guarded := replaced
	guarded.Policy = "on_destroy = " + laterValue
	e.Refused(e.Config(guarded)+later(`"error"`), "on_destroy", "not known until apply")

	e.Log("the provider's own is judged at apply")
	e.Provider = "disk_policy {\non_destroy = " + laterValue + "\n}"
	e.Write(e.Config(replaced) + later(`"error"`))
	e.Fails([]string{"apply"}, "on_destroy")
	e.Expect(m, same(10, 3))
}

func TestSavedPlanDestroysNoDiskThatItDidNotPreview(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("a disk that is attached outside need not die with its VM")
		vm := VM{Disks: sizes(3)}
		m := e.Create(vm)
		for _, how := range []string{"-destroy", "-replace=" + e.Cloud.Address()} {
			e.Plan(e.Config(vm), how)
			// Another state's apply gives the VM one more disk, which dies with it.
			state := e.Terraform("state", "pull")
			vm.Disks = append(vm.Disks, Disk{GiB: 4 + len(vm.Disks)})
			e.Apply(e.Config(vm))
			m = e.Machine()
			e.WriteFile("terraform.tfstate", state)

			calls := e.Calls()
			e.Contains(tfcli.Text(e.ApplyPlan().Errors), "changed since the plan", device(m.Disks[len(vm.Disks)]))
			calls.None()
		}
		e.Succeed("destroy")
		e.ExpectGone(m.Disks...)
	})
}

func TestOnDestroyHoldsBeforeTheFirstRefresh(t *testing.T) {
	e := on(t, acctest.OpenNebula)
	m := e.Create(VM{Disks: sizes(3)})
	forgetAdditions(e)
	e.Contains(preview(e, e.Succeed("plan", "-refresh=false", "-destroy")), "destroyed", "cannot say which")
	e.Write(e.Config(VM{Disks: sizes(3), Policy: destroyError}))
	e.Fails([]string{"apply", "-refresh=false", "-replace=" + e.Cloud.Address()}, "on_destroy", "plan without -refresh=false")
	e.Terraform("taint", e.Cloud.Address())
	e.Fails([]string{"apply", "-refresh=false"}, "on_destroy")
	if _, kept := e.Holder(m.Disks[1]); !kept {
		t.Error("the disk is gone")
	}
}

func TestARefusedDeleteLeavesTheRecordOfTheDisks(t *testing.T) {
	e := on(t, acctest.OpenNebula)
	m := e.Create(VM{Disks: sizes(3, 5)})
	config := e.Config(VM{Disks: sizes(3), Policy: destroyError + "\n" + discardDelete})
	reimport(e, m.ID, config)
	e.Terraform("taint", e.Cloud.Address())
	e.Fails([]string{"apply"}, "on_destroy")
	e.Terraform("untaint", e.Cloud.Address())
	e.Log("the imported disk that no block claims is still known as such")
	e.Converge(config)
	e.Expect(m, same(10, 3), m.Disks[2].Identity)
}

// Terraform plans the update first, and shows its preview even if it then replaces the VM.
func TestAForcedReplacementNeverDestroysADiskThatTheEditKeeps(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3)})
		replace := "-replace=" + e.Cloud.Address()
		edits := []VM{{Policy: `on_discard = "keep"`}}
		if e.Cloud.FateInPlace {
			edits = append(edits, VM{Disks: []Disk{{GiB: 3, Outlives: true}}})
		}
		for _, edit := range edits {
			e.Write(e.Config(edit))
			e.Fails([]string{"apply", replace}, device(m.Disks[1]), "Apply the edit first")
			e.Expect(m, same(10, 3))
		}
		expectAction(e, e.Plan(e.Config(VM{Disks: sizes(4)}), replace), "replace")

		keeping := e.Config(edits[len(edits)-1])
		e.Apply(keeping)
		e.Succeed("apply", replace)
		e.ExpectKept(m.Disks[1])
		e.ExpectGone(m.Disks[0])
	})
}

func TestAForcedReplacementSparesADiskThatMayBeTheOneKept(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3, 5)})
		e.Write(e.Config(VM{Disks: []Disk{{GiBFrom: laterValue}}, Policy: `on_discard = "keep"`}) + later("3"))
		e.Fails([]string{"apply", "-replace=" + e.Cloud.Address()}, device(m.Disks[2]), "Apply the edit first")
		e.Expect(m, same(10, 3, 5))
	})
}

func TestCreateBeforeDestroy(t *testing.T) {
	e := on(t, acctest.OpenStack)
	config := func(other bool, policy string) string {
		return e.Config(VM{Boot: Disk{OtherSource: other}, Policy: policy, Extra: "lifecycle {\ncreate_before_destroy = true\n}"})
	}
	e.Apply(config(false, ""))
	m := e.Machine()
	e.Refused(config(true, destroyError), "on_destroy")
	expectAction(e, e.Apply(config(true, "")), "replace")
	e.ExpectGone(m.Disks...)

	e.Log("the old VM keeps its own policy, which no edit reaches any more")
	e.Apply(config(true, destroyError))
	m = e.Machine()
	e.Write(config(false, ""))
	e.Fails([]string{"apply"}, "on_destroy", "create_before_destroy", "delete it in the cloud")
	e.Must(e.Truth.DeleteVM(m.ID))
	e.Converge(config(false, ""))
}
