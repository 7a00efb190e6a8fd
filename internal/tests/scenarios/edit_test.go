package scenarios_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

const discardDelete = `on_discard = "delete"`

func TestBlocksAreAppendedInsertedReorderedAndRemoved(t *testing.T) {
	each(t, func(e *Env) {
		b, c, d, f := Disk{GiB: 3, Slot: 'b'}, Disk{GiB: 5, Slot: 'c'}, Disk{GiB: 7, Slot: 'd'}, Disk{GiB: 4, Slot: 'f'}
		config := func(disks ...Disk) string { return e.Config(VM{Disks: disks, Policy: discardDelete}) }
		e.Apply(config(b, c))
		m := e.Machine()

		e.Log("append")
		e.Contains(preview(e, e.Converge(config(b, c, d))), " add ", "7 GiB")
		e.Expect(m, want(0, 10, 1, 3, 2, 5, fresh, 7))

		e.Log("insert")
		m = e.Machine()
		e.Converge(config(b, f, c, d))
		e.Expect(m, want(0, 10, 1, 3, fresh, 4, 2, 5, 3, 7))

		e.Log("reorder")
		m = e.Machine()
		calls := e.Calls()
		expectNoWarning(e, e.Converge(config(d, c, b, f)))
		e.Expect(m, want(0, 10, 4, 7, 3, 5, 1, 3, 2, 4))
		calls.None()

		e.Log("remove the middle block, whose values the SDK would hand to the next")
		m = e.Machine()
		expectLine(e, preview(e, e.Converge(config(d, b, f))), m.Disks[2], "DELETE", `5 GiB, data is lost (on_discard = "delete")`)
		e.Expect(m, want(0, 10, 1, 7, 3, 3, 4, 4))
		e.ExpectGone(m.Disks[2])

		e.Log("remove every data block")
		e.Converge(config())
		e.Expect(m, same(10))
		e.ExpectGone(m.Disks[1:]...)
	})
}

// With no block left, the SDK would plan no change.
func TestTheOnlyBlockIsRemoved(t *testing.T) {
	each(t, func(e *Env) {
		config := func(block string) string {
			return fmt.Sprintf("resource %q \"vm\" {\nprovider = multidisk\n%s\n%s\n%s\ndisk_policy { %s }\n}\n",
				e.Cloud.VMType, e.Cloud.Arguments(e.VMName, false), e.Cloud.OwnBootDisk, block, discardDelete)
		}
		e.Apply(config(""))
		e.Converge(config(e.Cloud.Blocks + " {\n" + e.Cloud.BlockBody(Disk{GiB: 3, Slot: 'f'}, false) + "\n}"))
		m := e.Machine()
		others := slices.DeleteFunc(e.Truth.Disks(), func(d sim.Disk) bool { return d.Identity == m.Disks[0].Identity })
		expectLine(e, preview(e, e.Converge(config(""))), m.Disks[0], "DELETE", "3 GiB")
		e.ExpectGone(m.Disks[0])
		if now := e.Machine(); now.VM != m.VM || len(now.Disks) > 0 || !slices.Equal(e.Truth.Disks(), others) {
			e.Errorf("the VM was %+v and is %+v, with %+v", m, now, e.Truth.Disks())
		}
	})
}

func TestSeveralEditsInOneApply(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: []Disk{{GiB: 3, Label: "logs"}, {GiB: 4, Label: "tmp"}, {GiB: 5, Label: "data"}}})
		e.Converge(e.Config(VM{Boot: Disk{GiB: 11}, Policy: discardDelete, Disks: []Disk{
			{GiB: 9, Label: "data", Slot: 'd', OtherType: e.Cloud.TypeInPlace},
			{GiB: 6, Label: "wal", Slot: 'e', OtherSource: true},
			{GiB: 3, Label: "logs", Slot: 'b'},
		}}))
		disks := e.Expect(m, want(0, 11, 3, 9, fresh, 6, 1, 3))
		e.ExpectGone(m.Disks[2])
		if e.Cloud.TypeInPlace && disks[1].Type != e.Cloud.OtherType {
			e.Errorf("the type is %q, want %q", disks[1].Type, e.Cloud.OtherType)
		}
	})
}

func TestTypeChanges(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3)})
		edited, was := VM{Disks: []Disk{{GiB: 3, OtherType: true}}}, 1
		if !e.Cloud.TypeInPlace {
			e.Refused(e.Config(edited), device(m.Disks[1]), "on_discard")
			edited.Policy, was = discardDelete, fresh
		}
		e.Converge(e.Config(edited))
		if got := e.Expect(m, want(0, 10, was, 3))[1].Type; got != e.Cloud.OtherType {
			e.Errorf("the type is %q, want %q", got, e.Cloud.OtherType)
		}
	})
}

func TestWhetherADiskDiesWithItsVMChanges(t *testing.T) {
	each(t, func(e *Env) {
		if !e.Cloud.FateInPlace {
			e.Skip("a disk's image decides its fate here, which this cloud's own tests cover")
		}
		m := e.Create(VM{Disks: []Disk{{GiB: 3}, {GiB: 4, Outlives: true}, {GiB: 5, Outlives: true}}})
		e.Converge(e.Config(VM{Disks: []Disk{{GiB: 3, Outlives: true}, {GiB: 4}, {GiB: 5, Outlives: true}}}))
		if disks := e.Expect(m, same(10, 3, 4, 5)); disks[1].DiesWithVM || !disks[2].DiesWithVM {
			e.Fatalf("the fates are not swapped: %+v", disks)
		}

		e.Log("a disk that outlives its VM is detached and kept, with no policy")
		result := e.Converge(e.Config(VM{Disks: []Disk{{GiB: 3, Outlives: true}, {GiB: 4}}}))
		e.Contains(tfcli.Text(result.Warnings), "kept as", m.Disks[3].ID)
		e.Expect(m, same(10, 3, 4))
		e.ExpectKept(m.Disks[3])

		text := preview(e, e.Succeed("destroy"))
		expectLine(e, text, m.Disks[1], "detach", "3 GiB, kept")
		expectLine(e, text, m.Disks[2], "DELETE", "4 GiB, data is lost")
		e.ExpectKept(m.Disks[1])
		e.ExpectGone(m.Disks[0], m.Disks[2])
	})
}

func TestChangedSourceIsARemovalAndAnAddition(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(6)})
		edited := VM{Disks: []Disk{{GiB: 6, OtherSource: true}}}
		e.Refused(e.Config(edited), device(m.Disks[1]), "on_discard")
		edited.Policy = discardDelete
		e.Converge(e.Config(edited))
		e.Expect(m, want(0, 10, fresh, 6))
		e.ExpectGone(m.Disks[1])

		edited.Boot.OtherSource = true
		result := e.Plan(e.Config(edited))
		expectAction(e, result, "replace")
		expectLine(e, preview(e, result), m.Disks[0], "DELETE", "10 GiB")
	})
}

func TestLabelsAreAddedAndRenamed(t *testing.T) {
	each(t, func(e *Env) {
		labelled := func(first, second string) string {
			return e.Config(VM{Disks: []Disk{{GiB: 3, Label: first}, {GiB: 3, Label: second}}})
		}
		e.Apply(labelled("", ""))
		m, calls := e.Machine(), e.Calls()
		e.Converge(labelled("a", "b"))
		e.Refused(labelled("a", "a"), "same label", `"a"`)
		e.Refused(labelled("c", "b"), "Ambiguous", `"a"`, `"c"`, "drop the old label, apply, and then add the new one")
		e.Apply(labelled("", "b"))
		e.Converge(labelled("c", "b"))
		e.Expect(m, same(10, 3, 3))
		calls.None()
	})
}

func TestAmbiguousEditIsSettledByTheErrorsAdvice(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3, 4)})
		if !e.Cloud.NamesDevices {
			e.Refused(e.Config(VM{Disks: sizes(4, 5), Policy: discardDelete}), "Ambiguous",
				device(m.Disks[1])+" (3 GiB) grows to 4 GiB", device(m.Disks[1])+" (3 GiB) is removed", "give each a label, and apply")
		}
		e.Apply(e.Config(VM{Disks: []Disk{{GiB: 3, Label: "a"}, {GiB: 4, Label: "b"}}}))
		e.Converge(e.Config(VM{Disks: []Disk{{GiB: 4, Label: "a"}, {GiB: 5, Label: "b"}}}))
		e.Expect(m, same(10, 4, 5))
	})
}

func TestLargerVMIsDowntimeAndKeepsEveryDisk(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3)})
		e.Refused(e.Config(VM{Disks: sizes(4), Large: true, Policy: `on_downtime = "error"`}), "on_downtime")
		e.Contains(preview(e, e.Converge(e.Config(VM{Disks: sizes(4), Large: true, Policy: `on_downtime = "warn"`}))), "DOWNTIME")
		e.Expect(m, same(10, 4))
		if now := e.Machine(); now.Type == m.Type || now.Stops != 1 {
			e.Errorf("the VM was %+v and is %+v; want another type after one stop", m.VM, now.VM)
		}
	})
}

func TestNoNestedArgumentChangesInSilence(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("the edits name objects that only the simulator has")
		config := func(body string) string { return e.Config(VM{Extra: e.Cloud.Blocks + " {\n" + body + "\n}"}) }
		for _, name := range configurableArguments(e) {
			if _, covered := e.Cloud.NestedEdits[name]; !covered {
				e.Errorf("no edit of %s is tested", name)
			}
		}
		applied := ""
		for _, name := range slices.Sorted(maps.Keys(e.Cloud.NestedEdits)) {
			edit := e.Cloud.NestedEdits[name]
			if edit[0] != applied {
				e.Apply(config(edit[0]))
				applied = edit[0]
			}
			e.Write(config(edit[1]))
			result := e.Try("plan")
			switch action := result.Actions[e.Cloud.Address()]; {
			case result.Failed && len(result.Errors) > 0:
			case action == "replace":
			case action == "update" && (len(result.Warnings) > 0 || name == "label"):
			default:
				e.Errorf("changing %s gives the action %q and no word on the disk", name, action)
			}
		}
	})
}

func TestRemovalsComeLastAndStopAfterAFailure(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("it injects a fault")
		m := e.Create(VM{Disks: []Disk{{GiB: 3, Label: "old"}, {GiB: 4, Label: "data"}}})
		config := e.Config(VM{Policy: discardDelete, Disks: []Disk{{GiB: 5, Label: "data", Slot: 'c'}, {GiB: 6, Slot: 'd', OtherSource: true}}})
		e.Sim.Core().Inject(sim.Rule{Fault: sim.WorkVanishes, Match: func(r sim.Request) bool { return r.Kind == sim.AttachDisk }})
		e.Write(config)
		e.Fails([]string{"apply"}, "add", "Not started: delete")
		// The planned blocks, which the SDK would save, lack the disk that is still there.
		e.Expect(m, want(0, 10, 2, 5, 1, 3))
		expectChanges(e, e.State(e.Cloud.Address()), "grow 4096 5120")

		heal(e)
		e.Converge(config)
		e.Expect(m, want(0, 10, 2, 5, fresh, 6))
		if disks := e.Truth.Disks(); len(disks) != 3 {
			e.Errorf("the cloud has %+v, want three disks", disks)
		}
	})
}
