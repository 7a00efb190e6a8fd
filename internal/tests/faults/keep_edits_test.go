package faults_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// The tests here make an edit of keep_as together with another.

func replacing(vm acctest.VM) acctest.VM {
	vm.Boot.OtherSource = true
	return vm
}

// expectUntouched checks that an apply fails with a text, and before any write.
func (w *world) expectUntouched(config, text string) {
	w.Helper()
	before := len(w.sim.Core().Requests())
	errors := strings.Join(w.apply(w.Context(), config).Errors, "\n")
	wrote := slices.ContainsFunc(w.sim.Core().Requests()[before:], func(r sim.Request) bool { return r.Kind.IsWrite() })
	if wrote || !strings.Contains(errors, text) {
		w.fail("want no write, and an error with %q", text)
	}
}

func (w *world) expectPlanFails(config, text string) {
	w.Helper()
	result := minitf.Plan(w.online(w.Context()), w.state, "", config)
	if !strings.Contains(strings.Join(result.Errors, "\n"), text) {
		w.fail("want the plan to fail with %q, got %v %q %q", text, result.Actions, result.Errors, result.Warnings)
	}
}

func TestKeptBlockIsInsertedWhileTheVMIsReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		plain := acctest.Disk{GiB: 3, Slot: 'b'}
		w.converge(w.cloud.Config("db", acctest.VM{Disks: []acctest.Disk{plain}}))
		inserted := acctest.VM{Disks: []acctest.Disk{{GiB: 5, Slot: 'c', KeepAs: "new"}, plain}}
		w.converge(w.cloud.Config("db", replacing(inserted)))
	})
}

func TestKeptNameOnAShiftedBlockStopsAReplacement(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(w.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(3)}))
		shifted := acctest.VM{Disks: []acctest.Disk{{GiB: 5, Slot: 'c'}, {GiB: 3, Slot: 'b', KeepAs: "db/data"}}}
		w.expectPlanFails(w.cloud.Config("db", replacing(shifted)), "Apply keep_as first")
		w.taint()
		w.expectUntouched(w.cloud.Config("db", shifted), "Apply keep_as first")
	})
}

func TestKeptNameOfAnOlderDiskStopsAReplacement(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(w.cloud.Config("db", keeping(3)))
		w.converge("")
		w.converge(w.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(3)}))
		w.expectPlanFails(w.cloud.Config("db", replacing(keeping(3))), "Apply keep_as first")
	})
}

func TestKeptNameThatIsIgnoredStopsAReplacementAtPlan(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(w.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(3)}))
		vm := keeping(3)
		vm.Extra = "lifecycle {\nignore_changes = [" + w.cloud.Blocks + "[1]]\n}"
		w.expectPlanFails(w.cloud.Config("db", replacing(vm)), "ignore_changes")
	})
}

func (w *world) failDiskLists(fault sim.Fault) {
	call := map[*acctest.Cloud]string{acctest.OpenNebula: "imagepool", acctest.OpenStack: "volumes/detail"}[w.cloud]
	if call == "" {
		w.Skip("Outscale reads every volume with the call that lists them")
	}
	isList := func(r sim.Request) bool { return strings.Contains(r.Call, call) }
	w.sim.Core().Inject(sim.Rule{Fault: fault, Match: isList})
}

func TestKeptDiskThatNoListShowsIsNotDoubled(t *testing.T) {
	inWorld(t, func(w *world) {
		config := w.cloud.Config("db", keeping(3))
		w.converge(config)
		data := w.fill()[1].Identity
		w.converge("")
		w.failDiskLists(sim.Forbidden)
		w.expectUntouched(config, "looking for the disk")
		w.heal()
		w.failDiskLists(sim.EmptyList)
		if result := w.apply(w.Context(), config); len(result.Errors) == 0 {
			w.fail("the VM has a new disk")
		}
		w.heal()
		w.converge(config)
		w.expectKeptOn(w.cloud.Address(), data, 3)
	})
}

func TestKeptDiskThatNoListShowsStopsAReplacement(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(w.cloud.Config("db", keeping(3)))
		w.failDiskLists(sim.EmptyList)
		w.expectPlanFails(w.cloud.Config("db", replacing(keeping(3))), "does not list")
		w.taint()
		w.expectUntouched(w.cloud.Config("db", keeping(3)), "does not list")
	})
}

func TestKeptDiskMovesToAVMThatIsReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(w.cloud.Config("db", keeping(3)) + w.cloud.Named("other", "other", acctest.VM{}))
		data := w.fill()[1].Identity
		w.converge(w.cloud.Config("db", acctest.VM{}) + w.cloud.Named("other", "other", replacing(keeping(3))))
		w.expectKeptOn(w.cloud.VMType+".other", data, 3)
	})
}

func TestKeptDiskOfAnotherVMSparesATaintedOne(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(w.cloud.Config("first", keeping(3)))
		w.state = nil
		w.converge(w.cloud.Config("second", acctest.VM{}))
		w.taint()
		w.expectUntouched(w.cloud.Config("second", keeping(3)), "is not taken from it")
	})
}

func TestKeptNameIsNotGivenUpWhileAnotherVMAsksForIt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(w.cloud.Config("db", keeping(3)))
		config := w.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(3)}) + w.cloud.Named("other", "other", keeping(3))
		w.expectPlanFails(config, "takes the name")
	})
}

func TestKeptDisksFollowShiftedAndRenamedResources(t *testing.T) {
	inWorld(t, func(w *world) {
		w.sim.Core().SetLatency(sim.DefaultPace)
		vm := func(resource, name string) string {
			return w.cloud.Named(resource, name, acctest.VM{Disks: []acctest.Disk{{GiB: 3, KeepAs: name}}})
		}
		w.converge(vm("vm", "a") + vm("b", "b") + vm("c", "c"))
		data := w.fill()[1].Identity
		w.converge(vm("vm", "new") + vm("b", "a") + vm("c", "b") + vm("d", "c"))
		w.expectKeptOn(w.cloud.VMType+".b", data, 3)
		w.converge(vm("vm", "a") + vm("b", "b") + vm("c", "c"))
		w.expectKeptOn(w.cloud.Address(), data, 3)
		w.converge(vm("renamed", "a"))
		w.expectKeptOn(w.cloud.VMType+".renamed", data, 3)
	})
}

func TestKeptNameThatIsUnknownAtPlan(t *testing.T) {
	inWorld(t, func(w *world) {
		late := acctest.Disk{GiB: 3, Outlives: true, Extra: "keep_as = " + minitf.Unknown(`"db/data"`)}
		vm := acctest.VM{Disks: []acctest.Disk{{GiB: 2}, late}}
		apply := func(vm acctest.VM) string {
			result := w.apply(w.Context(), w.cloud.Config("db", vm))
			if len(result.Errors) > 0 {
				w.fail("the apply fails")
			}
			return strings.Join(result.Warnings, "\n")
		}
		apply(vm)
		data := w.fill()[2].Identity
		apply(vm)
		if preview := apply(replacing(vm)); !strings.Contains(preview, "unless keep_as") {
			w.fail("the preview promises a new disk:\n%s", preview)
		}
		w.expectKeptOn(w.cloud.Address(), data, 3)
	})
}

func TestKeptBootDiskIsNeverOverwritten(t *testing.T) {
	inWorld(t, func(w *world) {
		vm := acctest.VM{Policy: "on_boot_change = \"rebuild\"\non_discard = \"delete\""}
		vm.Boot.KeepAs = "root"
		w.converge(w.cloud.Config("db", vm))
		data := w.fill()[0].Identity
		vm.Boot = acctest.Disk{NextBoot: true}
		w.apply(w.Context(), w.cloud.Config("db", vm))
		if w.holders(data) != 1 {
			w.fail("the data is lost")
		}
	})
}

func TestKeptNameThatComesWithASwapKeepsTheContents(t *testing.T) {
	inWorld(t, func(w *world) {
		vm := acctest.VM{Disks: acctest.Sizes(3), Policy: `on_discard = "delete"`}
		w.converge(w.cloud.Config("db", vm))
		data := w.fill()[1].Identity
		vm.Disks[0].KeepAs, vm.Disks[0].OtherType = "db/data", true
		if !w.cloud.TypeInPlace {
			w.expectPlanFails(w.cloud.Config("db", vm), "Apply keep_as first")
			w.converge(w.cloud.Config("db", keeping(3)))
		}
		w.converge(w.cloud.Config("db", vm))
		w.expectKeptOn(w.cloud.Address(), data, 3)
	})
}
