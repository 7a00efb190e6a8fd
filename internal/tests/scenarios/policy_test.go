package scenarios_test

import (
	"fmt"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

// setPolicy renders a VM under a policy, written in one of the places that take one.
type setPolicy func(vm VM, policy string) string

// inBothPlaces runs a scenario with its policies on the provider, and again on
// the resource, where they must override a provider that says otherwise.
func inBothPlaces(t *testing.T, otherwise string, scenario func(*Env, setPolicy)) {
	t.Parallel()
	block := func(policy string) string { return "disk_policy {\n" + policy + "\n}" }
	t.Run("provider", func(t *testing.T) {
		each(t, func(e *Env) {
			scenario(e, func(vm VM, policy string) string {
				// An unrelated field on the resource hides nothing.
				e.Provider, vm.Policy = block(policy), `on_downtime = null`
				return e.Config(vm)
			})
		})
	})
	t.Run("resource", func(t *testing.T) {
		each(t, func(e *Env) {
			scenario(e, func(vm VM, policy string) string {
				e.Provider, vm.Policy = block(otherwise), policy
				return e.Config(vm)
			})
		})
	})
}

func TestOnShrink(t *testing.T) {
	inBothPlaces(t, `on_shrink = "ignore"`, func(e *Env, under setPolicy) {
		m := e.Create(VM{Boot: Disk{GiB: 12}, Disks: sizes(8)})
		e.Refused(under(VM{Boot: Disk{GiB: 12}, Disks: sizes(6)}, `on_shrink = "error"`), "on_shrink")

		calls := e.Calls()
		expectNoWarning(e, e.Apply(under(VM{Boot: Disk{GiB: 12}, Disks: sizes(6)}, `on_shrink = "ignore"`)))
		expectNoWarning(e, e.EmptyPlan())
		e.Expect(m, same(12, 8))
		calls.None()

		const replace = `on_shrink = "replace"`
		e.Refused(under(VM{Boot: Disk{GiB: 12}, Disks: sizes(7)}, replace+"\n"+discardDelete), "lowers the configured size")
		e.Refused(under(VM{Boot: Disk{GiB: 12}, Disks: sizes(4)}, replace), "on_discard")
		e.Converge(under(VM{Boot: Disk{GiB: 12}, Disks: sizes(4)}, replace+"\n"+discardDelete))
		e.Expect(m, want(0, 12, fresh, 4))
		e.ExpectGone(m.Disks[1])

		e.Log("only a nested value changes, and the VM is replaced, with one preview")
		result := e.Converge(under(VM{Boot: Disk{GiB: 11}, Disks: sizes(4)}, replace))
		expectAction(e, result, "replace")
		text := preview(e, result)
		e.Contains(text, "(id "+m.ID+")", "replaced", "12 GiB to 11 GiB")
		expectLine(e, text, m.Disks[0], "DELETE", "12 GiB, data is lost")
		if now := e.Machine(); now.ID == m.ID || now.Disks[0].MiB != 11*1024 {
			e.Errorf("want a new VM with an 11 GiB boot disk, got %+v", now)
		}
	})
}

func TestOnDiscard(t *testing.T) {
	inBothPlaces(t, `on_discard = "keep"`, func(e *Env, under setPolicy) {
		m := e.Create(VM{Disks: sizes(3, 4, 5)})
		e.Refused(under(VM{Disks: sizes(3, 4)}, `on_discard = "error"`), device(m.Disks[3]), "5 GiB", "on_discard")

		text := tfcli.Text(e.Converge(under(VM{Disks: sizes(3, 4)}, `on_discard = "keep"`)).Warnings)
		e.Expect(m, same(10, 3, 4))
		expectLine(e, text, m.Disks[3], "detach", "5 GiB")
		e.Contains(text, "kept as", " "+e.ExpectKept(m.Disks[3]).ID)
		if !e.Cloud.NamesDevices {
			e.Contains(text, "matched by size; labels make that certain")
		}

		e.Converge(under(VM{Disks: sizes(3)}, discardDelete))
		e.Expect(m, same(10, 3))
		e.ExpectGone(m.Disks[2])
		e.ExpectKept(m.Disks[3])
	})
}

func TestOnDowntime(t *testing.T) {
	inBothPlaces(t, `on_downtime = "error"`, func(e *Env, under setPolicy) {
		m := e.Create(VM{})
		e.Refused(under(VM{Large: true}, `on_downtime = "error"`), "on_downtime")
		e.Contains(preview(e, e.Plan(under(VM{Large: true}, `on_downtime = "warn"`))), "DOWNTIME")
		e.Converge(under(VM{Boot: Disk{GiB: 11}}, `on_downtime = "error"`))
		e.Expect(m, same(11))
	})
}

func TestOnDestroy(t *testing.T) {
	inBothPlaces(t, `on_destroy = "error"`, func(e *Env, under setPolicy) {
		vm := VM{Disks: sizes(3)}
		m, calls := e.Create(vm), e.Calls()
		protected := under(vm, `on_destroy = "error"`)
		e.Converge(protected)
		texts := []string{"on_destroy", device(m.Disks[1]) + " (3 GiB)"}
		e.Fails([]string{"plan", "-destroy"}, texts...)
		e.Fails([]string{"plan", "-replace=" + e.Cloud.Address()}, texts...)
		e.Log("the policy outlives the resource's block")
		e.Refused("", texts...)
		e.Refused(under(VM{Boot: Disk{OtherSource: true}, Disks: vm.Disks}, `on_destroy = "error"`), texts...)

		e.Log("a taint reaches no plan, so Delete refuses")
		e.Write(protected)
		e.Terraform("taint", e.Cloud.Address())
		e.Fails([]string{"apply"}, texts...)
		e.Terraform("untaint", e.Cloud.Address())
		e.EmptyPlan()
		e.Expect(m, same(10, 3))
		calls.None()

		e.Log("a new policy holds in the plan that brings it")
		e.Write(under(vm, `on_destroy = "warn"`))
		// -replace shows only in the plan of the successor, of which Terraform keeps the errors and drops the warnings.
		expectAction(e, e.Succeed("apply", "-replace="+e.Cloud.Address()), "replace")
		e.ExpectGone(m.Disks...)
		m = e.Machine()
		expectLine(e, preview(e, e.Succeed("destroy")), m.Disks[1], "DELETE", "3 GiB, data is lost")
		e.ExpectGone(m.Disks...)
	})
}

func TestDiskChangesAreInThePlansJSON(t *testing.T) {
	each(t, func(e *Env) {
		address := e.Cloud.Address()
		e.Plan(e.Config(VM{Disks: []Disk{{GiB: 3, Label: "a"}, {GiB: 4, Label: "b"}}}))
		expectChanges(e, e.Planned(address).Get("after"), "add 0 10240", "add 0 3072", "add 0 4096")
		applySaved(e)
		m := e.Machine()

		vm := VM{Policy: discardDelete, Disks: []Disk{{GiB: 5, Label: "a"}, {GiB: 6, Slot: 'd', OtherSource: true}}}
		steps := []string{"grow 3072 5120", "add 0 6144", "delete 4096 0 data_lost downtime"}
		e.Plan(e.Config(vm))
		after := e.Planned(address).Get("after")
		expectChanges(e, after, steps...)
		e.Contains(after.Get("disk_changes.2.disk").String(), device(m.Disks[2]))
		applySaved(e)

		e.Log("a refresh leaves the list alone, and the next update plans it afresh")
		e.Succeed("apply", "-refresh-only")
		e.EmptyPlan()
		expectChanges(e, e.State(address), steps...)
		vm.Policy = ""
		e.Converge(e.Config(vm))
		expectChanges(e, e.State(address))
		e.Expect(m, want(0, 10, 1, 5, fresh, 6))
	})
}

func TestPreviewCanBeTurnedOff(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{})
		e.Provider = "plan_preview = false"
		expectNoWarning(e, e.Converge(e.Config(VM{Boot: Disk{GiB: 11}})))
		e.Expect(m, same(11))
		expectNoWarning(e, e.Succeed("plan", "-destroy"))
	})
}

// Terraform folds warnings with equal summaries into one.
func TestEachResourceHasItsOwnPreview(t *testing.T) {
	each(t, func(e *Env) {
		config := func(gib int) string { return e.Config(VM{Boot: Disk{GiB: gib}, Extra: "count = 2"}) }
		e.Apply(config(10))
		e.Write(config(11))
		shown := e.Terraform("plan", "-no-color")
		for i := range 2 {
			e.Contains(shown, e.State(fmt.Sprintf("%s[%d]", e.Cloud.Address(), i)).Get("id").String()+")\n")
		}
		if result := e.Converge(config(11)); len(result.Warnings) != 2 || result.Warnings[0].Summary == result.Warnings[1].Summary {
			e.Errorf("want two warnings with different summaries, got:\n%s", tfcli.Text(result.Warnings))
		}
	})
}

func TestRefusedEditCanBeDestroyedWithoutRefresh(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(4)})
		e.Write(e.Config(VM{Disks: sizes(3)}))
		e.Fails([]string{"destroy"}, "on_shrink")
		e.Fails([]string{"plan", "-replace=" + e.Cloud.Address()}, "on_shrink")
		e.Expect(m, same(10, 4))
		e.Succeed("destroy", "-refresh=false")
		e.ExpectGone(m.Disks...)
	})
}

func TestPolicyAloneMakesNoWrite(t *testing.T) {
	each(t, func(e *Env) {
		m, calls := e.Create(VM{Disks: sizes(3)}), e.Calls()
		expectAction(e, e.Converge(e.Config(VM{Disks: sizes(3), Policy: discardDelete})), "update")
		calls.Exactly(map[sim.Kind]int{})
		e.Expect(m, same(10, 3))
	})
}
