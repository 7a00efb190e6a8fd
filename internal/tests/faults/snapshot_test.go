package faults_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// copiesOf counts the snapshots that hold some contents.
func (w *world) copiesOf(contents string) (n int) {
	for _, snapshot := range w.sim.(sim.Snapshotter).Snapshots() {
		if snapshot.Contents == contents {
			n++
		}
	}
	return n
}

func (w *world) expectSnapshots(want int) {
	w.Helper()
	if all := w.sim.(sim.Snapshotter).Snapshots(); len(all) != want {
		w.fail("the cloud has the snapshots %+v, want %d", all, want)
	}
}

func (w *world) snapshot() acctest.Value {
	return acctest.Value{Raw: w.state["multidisk_snapshot.it"].Attributes()}
}

func (w *world) snapshotOfVM(arguments ...string) string {
	return w.cloud.Snapshot(append(arguments, fmt.Sprintf("vm_id = %q", w.vm().Get("id")))...)
}

func TestFaultSweepOfASnapshot(t *testing.T) {
	for _, stop := range []bool{false, true} {
		t.Run(fmt.Sprint("stop ", stop), func(t *testing.T) {
			sweepJourney(t, func() journey {
				var owned []sim.Disk
				complete := false
				return journey{
					start: func(w *world) string {
						config := w.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(3)})
						w.apply(w.Context(), config)
						owned = w.fill()
						return config + w.snapshotOfVM(fmt.Sprint("stop_vm = ", stop))
					},
					during: func(w *world, mishap sim.Fault) {
						// Terraform saves nothing of a killed create, even one that had only its last read left.
						complete = mishap == kill && w.lastWriteEndsASet()
					},
					after: func(w *world, mishap sim.Fault) {
						if !complete {
							w.expectSnapshots(2)
						}
						for _, disk := range owned {
							if w.copiesOf(disk.Contents) == 0 || w.disk(disk.Identity) != disk {
								w.fail("want %+v as it was, and a copy of it", disk)
							}
						}
						if !w.sim.VMs()[0].Running && sawTheEnd(mishap) {
							w.fail("the VM is left stopped")
						}
					},
				}
			})
		})
	}
}

// lastWriteEndsASet reports whether the last two writes that arrived were the marks of a finished set of two.
func (w *world) lastWriteEndsASet() bool {
	writes := slices.DeleteFunc(w.sim.Core().Requests(), func(r sim.Request) bool { return !r.Kind.IsWrite() || r.Fault != "" })
	marks := func(r sim.Request) bool { return r.Kind == sim.OtherWrite || r.Kind == sim.ModifyDisk }
	return len(w.sim.(sim.Snapshotter).Snapshots()) == 2 && marks(writes[len(writes)-1]) && marks(writes[len(writes)-2])
}

func TestFaultSweepOfARestore(t *testing.T) {
	for _, name := range []string{"", "db/data"} {
		t.Run("keep_as "+name, func(t *testing.T) {
			sweepJourney(t, func() journey {
				var old sim.Disk
				return journey{
					start: func(w *world) string {
						vm := acctest.VM{Disks: []acctest.Disk{{GiB: 3, Label: "data", KeepAs: name}}, Policy: `on_discard = "delete"`}
						w.apply(w.Context(), w.cloud.Config("db", vm))
						old = w.blockDisks()[1]
						_ = w.sim.Write(old.Identity, "first") // the disk has just been listed
						snapshot := w.snapshotOfVM(`disks = ["data"]`)
						w.apply(w.Context(), w.cloud.Config("db", vm)+snapshot)
						w.fill()
						vm.Disks[0].GiB, vm.Disks[0].RestoreFrom = 4, w.snapshot().Get("ids.data").String()
						return w.cloud.Config("db", vm) + snapshot
					},
					during: func(w *world, _ sim.Fault) {
						ready := slices.ContainsFunc(w.sim.Disks(), func(d sim.Disk) bool { return d.Contents == "first" })
						if w.disk(old.Identity).VM == "" && !ready {
							w.fail("the old disk has gone before the new one was ready")
						}
					},
					after: func(w *world, mishap sim.Fault) {
						w.expectSnapshots(1)
						now := w.blockDisks()[1]
						if now.Contents != "first" || now.MiB != 4*1024 || now.Device != old.Device {
							w.fail("want the first contents in the place of %+v, got %+v", old, now)
						}
						if got, want := len(w.sim.Disks()), 2+w.leftovers(old.Identity, false, mishap); got != want {
							w.fail("the cloud has %d disks, want %d", got, want)
						}
						if w.cloud == acctest.OpenNebula {
							// There the provider deletes a restored disk with its VM, since oned does not.
							w.converge("")
							now.DiesWithVM = w.disk(now.Identity).Identity == 0
						}
						if now.DiesWithVM != old.DiesWithVM {
							w.fail("want the fate of %+v, got %+v", old, now)
						}
					},
				}
			})
		})
	}
}

func TestFaultSweepOfSnapshotBefore(t *testing.T) {
	const policy = "on_discard = \"delete\"\nsnapshot_before = \"change\""
	for name, c := range map[string]struct {
		after  *acctest.VM
		copied []int
	}{
		"grow":    {&acctest.VM{Disks: acctest.Sizes(4), Policy: policy}, []int{1}},
		"remove":  {&acctest.VM{Policy: policy}, []int{1}},
		"destroy": {nil, []int{0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			sweepJourney(t, func() journey {
				var owned []sim.Disk
				return journey{
					start: func(w *world) string {
						w.apply(w.Context(), w.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(3), Policy: policy}))
						owned = w.fill()
						if c.after == nil {
							return ""
						}
						return w.cloud.Config("db", *c.after)
					},
					during: func(w *world, _ sim.Fault) {
						w.sim.Core().Settle()
						for _, i := range c.copied {
							if w.disk(owned[i].Identity) != owned[i] && w.copiesOf(owned[i].Contents) == 0 {
								w.fail("disk %d has changed without a copy", i)
							}
						}
					},
					after: func(w *world, mishap sim.Fault) {
						for _, i := range c.copied {
							if w.copiesOf(owned[i].Contents) == 0 {
								w.fail("disk %d has no copy", i)
							}
						}
						want := len(c.copied)
						if w.cloud == acctest.OpenNebula && w.detachFailed(mishap) {
							want++ // that may have damaged the disk, so the next try's copy does not replace the first
						}
						w.expectSnapshots(want)
					},
				}
			})
		})
	}
}

// detachFailed reports whether a mishap struck a detach, and left it failed or its outcome unknown.
func (w *world) detachFailed(mishap sim.Fault) bool {
	return slices.Contains([]sim.Fault{sim.WorkFails, sim.WorkVanishes, outage}, mishap) &&
		slices.ContainsFunc(w.sim.Core().Requests(), func(r sim.Request) bool { return r.Kind == sim.DetachDisk && r.Fault != "" })
}
