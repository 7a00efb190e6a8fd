package outscale_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

const copyAddress = "multidisk_snapshot.it"

func (w *world) copyOfVM(arguments ...string) string {
	return acctest.Outscale.Snapshot(append(arguments, fmt.Sprintf("vm_id = %q", w.Get(vmAddress, "id")))...)
}

func restored(snapshot, mapping string) string {
	return strings.Replace(mapping, "{\n", fmt.Sprintf("{\nrestore_from = %q\n", snapshot), 1)
}

func dataOf(gib int) string {
	return labelled("data", mapping("/dev/sdb", fmt.Sprint("volume_size = ", gib), "delete_on_vm_deletion = true"))
}

func copying(when string, more ...string) string {
	return block("disk_policy", append(more, fmt.Sprintf("snapshot_before = %q", when), `on_discard = "delete"`)...)
}

func (w *world) write(device, contents string) {
	w.Helper()
	w.Must(w.cloud.Write(w.diskAt(device).Identity, contents))
}

func (w *world) expectAt(device, contents string) {
	w.Helper()
	if now := w.diskAt(device); now.Contents != contents {
		w.Fatalf("want %q at %s, got %+v", contents, device, w.cloud.Disks())
	}
}

func (w *world) expectCopies(want ...string) {
	w.Helper()
	var got []string
	for _, snapshot := range w.cloud.Snapshots() {
		got = append(got, snapshot.Contents)
	}
	if !slices.Equal(got, want) {
		w.Fatalf("the snapshots hold %q, want %q", got, want)
	}
}

func (w *world) taint() {
	object := w.State[vmAddress]
	object.Tainted = true
	w.State[vmAddress] = object
}

func TestARootIsRestoredInOneStopAndOnANewVM(t *testing.T) {
	for name, root := range map[string]func(...string) string{
		"plain": func(bsu ...string) string {
			return mapping("/dev/sda1", append(bsu, "delete_on_vm_deletion = true")...)
		},
		"kept": func(bsu ...string) string { return kept("root", "/dev/sda1", bsu...) },
	} {
		t.Run(name, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.Converge(vm(root(`volume_type = "gp2"`)))
				w.write("/dev/sda1", "first")
				snapshot := w.copyOfVM()
				w.Converge(vm(root()) + snapshot)
				w.write("/dev/sda1", "second")
				config := vm(restored(w.cloud.Snapshots()[0].ID, root()), discardDelete) + snapshot
				w.warns(w.Converge(config), "a new root volume stops the VM")
				w.expectVM("t2.small", true, 1)
				w.expectAt("/dev/sda1", "first")
				w.expectDisks(1)
				if now := w.diskAt("/dev/sda1"); now.Type != "gp2" {
					w.Errorf("the root has lost its type: %+v", now)
				}

				w.taint()
				w.Converge(config)
				w.expectAt("/dev/sda1", "first")
				w.expectDisks(1)
			})
		})
	}
}

func TestARestoreIsNeverSkippedForADiskThatGetsItsFirstMapping(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm())
		root := restored(oscsim.DataSnapshot, mapping("/dev/sda1", "volume_size = 10"))
		w.Fails(w.Plan(vm(root, discardDelete)), "without restore_from")
	})
}

func TestARestoreMayMoveItsMapping(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(dataOf(6)))
		moved := strings.Replace(dataOf(6), "sdb", "sdc", 1)
		w.Converge(vm(restored(oscsim.DataSnapshot, moved), discardDelete))
		w.expectAt("/dev/sdc", oscsim.DataSnapshotContents)
		w.expectDisks(2)
	})
}

func TestARestoredNameIsOnOneVolumeAndTheOldOneIsKept(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(keptData("db", 6)))
		old := w.written("/dev/sdb")
		config := vm(restored(oscsim.DataSnapshot, keptData("db", 6)), block("disk_policy", `on_discard = "keep"`))
		w.Converge(config)
		w.Converge("")
		w.Converge(config)
		w.expectAt("/dev/sdb", oscsim.DataSnapshotContents)
		if !slices.ContainsFunc(w.cloud.Disks(), func(d sim.Disk) bool { return d.Contents == old.Contents }) {
			w.Errorf("the old contents are gone: %+v", w.cloud.Disks())
		}
	})
}

func TestAMappingTakesANativeSnapshotOfItsOwnVolume(t *testing.T) {
	for _, argument := range []string{"snapshot_id", "restore_from"} {
		t.Run(argument, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.Converge(vm(dataOf(3)))
				w.write("/dev/sdb", "first")
				native := resource(snapshotAddress, fmt.Sprintf("volume_id = %q", w.diskAt("/dev/sdb").ID))
				w.Converge(vm(dataOf(3)) + native)
				w.write("/dev/sdb", "second")
				id := w.Get(snapshotAddress, "id")
				data := restored(id, dataOf(3))
				if argument == "snapshot_id" {
					data = strings.Replace(dataOf(3), "bsu {\n", fmt.Sprintf("bsu {\nsnapshot_id = %q\n", id), 1)
				}
				w.Converge(vm(data, discardDelete) + native)
				w.Converge(vm(data, discardDelete))
				w.expectAt("/dev/sdb", "first")
				w.expectDisks(2)
			})
		})
	}
}

func TestAnUnusableRestoreFailsThePlan(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(dataOf(1)))
		for id, want := range map[string]string{
			"snap-99999999": "does not exist", "what * ever": "does not exist", w.diskAt("/dev/sdb").ID: "does not exist",
			"snap-00000002": "does not fit",
		} {
			w.Fails(w.Plan(vm(restored(id, dataOf(1)), discardDelete)), want)
		}
	})
}

func TestRetentionSparesASnapshotThatABlockNames(t *testing.T) {
	policy := copying("change", "keep_snapshots = 1")
	for name, naming := range map[string]func(id string, gib int) string{
		"own VM": func(id string, gib int) string {
			return vm(dataOf(gib), restored(id, mapping("/dev/sdc", "volume_size = 3")), policy)
		},
		"another VM": func(id string, gib int) string {
			other := vm(restored(id, mapping("/dev/sdc", "volume_size = 3")))
			return vm(dataOf(gib), policy) + strings.Replace(other, `"vm"`, `"other"`, 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.Converge(vm(dataOf(3), policy))
				w.write("/dev/sdb", "named")
				w.Converge(vm(dataOf(4), policy))
				id := w.cloud.Snapshots()[0].ID
				w.Converge(naming(id, 4))
				for gib := 5; gib <= 6; gib++ {
					w.write("/dev/sdb", fmt.Sprint("before ", gib))
					w.Converge(naming(id, gib))
				}
				w.expectCopies("named", "before 6")
			})
		})
	}
}

func TestTheQuotaWarningCountsCopies(t *testing.T) {
	inProcess(t, func(w *world) {
		policy := copying("change")
		w.Converge(vm(dataOf(6), policy) + volume("size = 1", policy))
		w.cloud.SetQuota("snapshot_limit", 1)
		w.cloud.SetQuota("volume_limit", 3)
		const want = "snapshot_limit: the limit is 1, 0 is in use, and the plan so far needs 2 more"
		w.warns(w.Plan(vm(dataOf(7), policy)+volume("size = 2", policy)), want)
		w.warns(w.Plan(vm(policy)), want)
		w.warns(w.Plan(volume("size = 1", policy)), want)
		restore := vm(restored(oscsim.DataSnapshot, dataOf(6)), policy) + volume("size = 1", policy)
		w.warns(w.Plan(restore), "volume_limit: the limit is 3, 3 is in use, and the plan so far needs 1 more")

		w.Fails(w.Apply(volume("size = 1", policy)), "nothing was changed")
		w.expectDisks(3)
		w.expectCopies()
	})
}

func TestAVolumeIsCopiedBeforeItGrowsAndBeforeItGoes(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(volume("size = 1", copying("change")))
		w.write("", "small")
		w.Converge(volume("size = 2", copying("change")))
		w.write("", "large")
		w.Converge("")
		w.expectCopies("small", "large")
	})
}

func TestAnEphemeralDiskIsNotLostUncopied(t *testing.T) {
	inProcess(t, func(w *world) {
		const want = "keeps no copy of"
		config := vm(scratch, copying("loss"))
		w.Converge(config)
		w.Must(w.cloud.WriteEphemeral(w.Get(vmAddress, "id"), "cache"))
		w.Fails(w.Plan(""), want)
		w.Fails(w.Plan(ofImage(oscsim.SecondImage, config)), want)
		w.Fails(w.Plan(vm(scratch, copying("loss"), `state = "stopped"`)), want)
		w.taint()
		w.Fails(w.Apply(config), want)
		w.expectScratch("cache")
		w.expectCopies()
	})
}

func TestTheTagsOfLabelsAndSnapshotsAreTheProvidersOwn(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(dataOf(3)))
		w.Converge(vm(dataOf(3)) + w.copyOfVM(`name = "d*"`, `disks = ["data"]`))
		state := w.State
		w.State = nil
		if result := w.Plan(volume("size = 1", tag("multidisk-snapshot-set", "x"))); len(result.Errors) == 0 {
			w.Error("a configuration may set a snapshot's own tag")
		}
		if text := fmt.Sprint(state[vmAddress].Attributes()); strings.Contains(text, "multidisk-") {
			w.Errorf("state shows a tag of the provider's: %s", text)
		}
		if tags := fmt.Sprint(w.cloud.SnapshotDetails()[0].GetTags()); !strings.Contains(tags, "multidisk-snapshot-name d*") {
			w.Errorf("the snapshot %s has the tags %s", state[copyAddress].Attributes(), tags)
		}
	})
}

func TestALabelNeedsNoRightToTag(t *testing.T) {
	inProcess(t, func(w *world) {
		w.cloud.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool { return r.Call == "CreateTags" }})
		w.Converge(vm(dataOf(3)))
		w.Converge(vm(dataOf(3), labelled("wal", mapping("/dev/sdc", "volume_size = 1"))))
		w.expectDisks(3)
	})
}

func TestASnapshotDoesNotStopAVMWithAnEphemeralDisk(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.Apply(vm(scratch))
	snapshot := acctest.Outscale.Snapshot("vm_id = outscale_vm.vm.id", "stop_vm = true")
	e.Refused(vm(scratch)+snapshot, "would erase the ephemeral disk")
}
