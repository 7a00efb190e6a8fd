package faults_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

const keepOne = "on_discard = \"delete\"\nsnapshot_before = \"change\"\nkeep_snapshots = 1"

func onEachCloud(t *testing.T, test func(*world)) {
	for _, cloud := range acctest.Clouds {
		onCloud(t, cloud, test)
	}
}

func (w *world) mustApply(config string) minitf.Result {
	w.Helper()
	result := w.apply(w.Context(), config)
	if len(result.Errors) > 0 {
		w.fail("an apply without faults fails")
	}
	return result
}

func (w *world) put(block int, contents string) {
	w.Helper()
	if err := w.sim.Write(w.blockDisks()[block].Identity, contents); err != nil {
		w.fail("a block has no disk: %v", err)
	}
}

func (w *world) expectCopiesOf(contents ...string) {
	w.Helper()
	for _, text := range contents {
		if w.copiesOf(text) == 0 {
			w.fail("no snapshot holds %q: %+v", text, w.sim.(sim.Snapshotter).Snapshots())
		}
	}
}

func TestAnUnknownSnapshotBeforeStillCopiesBeforeAReplacement(t *testing.T) {
	unknown := "snapshot_before = " + minitf.Unknown(`"loss"`)
	for _, tainted := range []bool{false, true} {
		t.Run(fmt.Sprint("tainted ", tainted), func(t *testing.T) {
			onEachCloud(t, func(w *world) {
				vm := acctest.VM{Disks: acctest.Sizes(3), Policy: unknown}
				w.mustApply(w.cloud.Config("db", vm))
				w.put(1, "rows")
				vm.Boot.OtherSource = !tainted
				if tainted {
					w.taint()
				}
				w.mustApply(w.cloud.Config("db", vm))
				w.expectCopiesOf("rows")
			})
		})
	}
}

func TestAReplacementKeepsTheSnapshotsThatItsConfigurationWants(t *testing.T) {
	for name, edit := range map[string]func(vm *acctest.VM, snapshot string){
		"named": func(vm *acctest.VM, id string) { vm.Disks[0].RestoreFrom = id },
		"unknown": func(vm *acctest.VM, id string) {
			vm.Disks[0].Extra = "restore_from = " + minitf.Unknown(acctest.Quote(id))
		},
		"more are kept": func(vm *acctest.VM, _ string) { vm.Policy = strings.Replace(keepOne, "= 1", "= 2", 1) },
		"none":          func(*acctest.VM, string) {},
	} {
		t.Run(name, func(t *testing.T) {
			onEachCloud(t, func(w *world) {
				vm := acctest.VM{Disks: []acctest.Disk{{GiB: 3, Label: "data"}}, Policy: keepOne}
				w.mustApply(w.cloud.Config("db", vm))
				w.put(1, "good")
				vm.Disks[0].GiB = 4
				w.mustApply(w.cloud.Config("db", vm))
				w.put(1, "bad")

				vm.Boot.OtherSource = true
				edit(&vm, w.sim.(sim.Snapshotter).Snapshots()[0].ID)
				w.mustApply(w.cloud.Config("db", vm))
				w.expectCopiesOf("bad")
				if kept := w.copiesOf("good") == 1; kept != (name != "none") {
					w.fail("the older snapshot is kept: %v", kept)
				}
			})
		})
	}
}

func TestAVolumeIsRemadeFromItsOwnAutomaticSnapshot(t *testing.T) {
	onCloud(t, acctest.Outscale, func(w *world) {
		volume := func(arguments string) string {
			return fmt.Sprintf("resource \"outscale_volume\" \"it\" {\nsubregion_name = \"eu-west-2a\"\n%s\n"+
				"disk_policy {\n%s\n}\n}", arguments, keepOne)
		}
		w.mustApply(volume("size = 1"))
		_ = w.sim.Write(w.sim.Disks()[0].Identity, "good") // the disk has just been listed
		w.mustApply(volume("size = 2"))
		_ = w.sim.Write(w.sim.Disks()[0].Identity, "bad")
		w.mustApply(volume(fmt.Sprintf("size = 2\nsnapshot_id = %q", w.sim.(sim.Snapshotter).Snapshots()[0].ID)))
		if got := w.sim.Disks()[0].Contents; got != "good" {
			w.fail("the volume holds %q", got)
		}
	})
}

func TestRetentionTakesNoOtherDiskForTheSame(t *testing.T) {
	for name, lives := range map[string][][]acctest.Disk{
		"in its slot": {{{GiB: 3}}, nil, {{GiB: 3}}, {{GiB: 4}}},
		"under its label": {
			{{GiB: 3, Label: "data", KeepAs: "blue"}}, {{GiB: 4, Label: "data", KeepAs: "blue"}}, nil,
			{{GiB: 3, Label: "data", KeepAs: "green"}}, {{GiB: 4, Label: "data", KeepAs: "green"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachCloud(t, func(w *world) {
				for i, disks := range lives {
					w.mustApply(w.cloud.Config("db", acctest.VM{Disks: disks, Policy: keepOne}))
					if i == 0 {
						w.put(1, "first disk")
					}
				}
				w.expectCopiesOf("first disk")
				w.expectSnapshots(2)
			})
		})
	}
}

func TestRetentionSparesTheCopyFromBeforeAFailedDetach(t *testing.T) {
	onCloud(t, acctest.OpenNebula, func(w *world) {
		w.mustApply(w.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(3), Policy: keepOne}))
		w.put(1, "sound")
		detaches := func(r sim.Request) bool { return r.Kind == sim.DetachDisk }
		w.sim.Core().Inject(sim.Rule{Fault: sim.WorkFails, Match: detaches})
		without := w.cloud.Config("db", acctest.VM{Policy: keepOne})
		w.apply(w.Context(), without)
		w.heal()
		w.put(1, "damaged")
		w.converge(without)
		w.expectCopiesOf("sound", "damaged")
	})
}

func TestRetentionSparesTheCopyFromBeforeAFailedRebuild(t *testing.T) {
	for _, killed := range []bool{false, true} {
		t.Run(fmt.Sprint("killed ", killed), func(t *testing.T) {
			onCloud(t, acctest.OpenStack, func(w *world) {
				vm := acctest.VM{Policy: keepOne + "\non_boot_change = \"rebuild\""}
				w.mustApply(w.cloud.Config("db", vm))
				w.put(0, "sound")
				saved := w.state
				vm.Boot = acctest.Disk{GiB: 11, NextBoot: true}
				w.sim.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool {
					return r.Kind == sim.OtherWrite && strings.Contains(r.Call, "servers/") && strings.Contains(r.Call, "/action")
				}})
				if len(w.apply(w.Context(), w.cloud.Config("db", vm)).Errors) == 0 {
					w.fail("the rebuild did not fail")
				}
				if w.heal(); killed {
					w.state = saved
				}
				w.put(0, "damaged")
				w.converge(w.cloud.Config("db", vm))
				w.expectCopiesOf("sound", "damaged")
			})
		})
	}
}

func TestTheProvidersSnapshotBeforeCoversAReplacement(t *testing.T) {
	onEachCloud(t, func(w *world) {
		vm := acctest.VM{Disks: acctest.Sizes(3)}
		w.mustApply(w.cloud.Config("db", vm))
		w.put(1, "rows")
		vm.Boot.OtherSource = true
		settings := "disk_policy {\nsnapshot_before = \"loss\"\n}"
		result := minitf.Apply(w.online(w.Context()), w.state, settings, w.cloud.Config("db", vm))
		w.expectWarning(result, "Snapshots taken")
		w.expectCopiesOf("rows")
	})
}

// A data source that finds a disk's newest snapshot makes this edit by itself.
func TestARestoreThatWouldUndoTheLastOneWarns(t *testing.T) {
	onEachCloud(t, func(w *world) {
		vm := acctest.VM{Disks: []acctest.Disk{{GiB: 3, Label: "data"}}, Policy: keepOne}
		w.mustApply(w.cloud.Config("db", vm))
		w.put(1, "good")
		vm.Disks[0].GiB = 4
		w.mustApply(w.cloud.Config("db", vm))
		w.put(1, "bad")
		restore := func(contents string) minitf.Result {
			all := w.sim.(sim.Snapshotter).Snapshots()
			vm.Disks[0].RestoreFrom = all[slices.IndexFunc(all, func(s sim.Disk) bool { return s.Contents == contents })].ID
			return w.mustApply(w.cloud.Config("db", vm))
		}
		const warning = "restored again"
		if told := strings.Join(restore("good").Warnings, "\n"); strings.Contains(told, warning) {
			w.fail("the first restore warns: %s", told)
		}
		w.expectWarning(restore("bad"), warning)
	})
}

func (w *world) expectWarning(result minitf.Result, text string) {
	w.Helper()
	if !slices.ContainsFunc(result.Warnings, func(warning string) bool { return strings.Contains(warning, text) }) {
		w.fail("want a warning with %q, got %q and %q", text, result.Warnings, result.Errors)
	}
}

// OpenNebula grows a restored disk after it is attached, so the next apply may copy it before that grow.
func TestRetentionSparesTheCopyFromBeforeAnUnfinishedRestore(t *testing.T) {
	for _, killed := range []bool{false, true} {
		t.Run(fmt.Sprint("killed ", killed), func(t *testing.T) {
			onCloud(t, acctest.OpenNebula, func(w *world) {
				vm := acctest.VM{Disks: []acctest.Disk{{GiB: 3, Label: "data"}}, Policy: keepOne}
				w.mustApply(w.cloud.Config("db", vm))
				w.put(1, "first")
				vm.Disks[0].GiB = 4
				w.mustApply(w.cloud.Config("db", vm))
				w.put(1, "second")
				saved := w.state
				vm.Disks[0].RestoreFrom = w.sim.(sim.Snapshotter).Snapshots()[0].ID
				w.sim.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool { return r.Kind == sim.GrowDisk }})
				if len(w.apply(w.Context(), w.cloud.Config("db", vm)).Errors) == 0 {
					w.fail("the restore did not fail")
				}
				if w.heal(); killed {
					w.state = saved
				}
				w.converge(w.cloud.Config("db", vm))
				w.expectCopiesOf("second")
			})
		})
	}
}
