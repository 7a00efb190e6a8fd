package faults_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// A snapshot whose vm_id is written out, or comes from a data source, is taken while the VM's other changes are made.
func TestASnapshotThatStopsAVMTakesTurns(t *testing.T) {
	vm, larger := acctest.VM{Disks: acctest.Sizes(3)}, acctest.VM{Disks: acctest.Sizes(3), Large: true}
	rivals := map[string]func(w *world) string{
		"another snapshot": func(w *world) string {
			other := w.snapshotOfVM("stop_vm = true", `name = "other"`)
			return w.cloud.Config("db", vm) + strings.Replace(other, `"it"`, `"other"`, 1)
		},
		"a larger VM": func(w *world) string { return w.cloud.Config("db", larger) },
		"a retype": func(w *world) string {
			return w.cloud.Config("db", acctest.VM{Disks: []acctest.Disk{{GiB: 3, OtherType: true}}})
		},
		"a rebuild": func(w *world) string {
			rebuilt := vm
			rebuilt.Boot.NextBoot, rebuilt.Policy = true, "on_boot_change = \"rebuild\"\non_discard = \"delete\""
			return w.cloud.Config("db", rebuilt)
		},
	}
	slowed := []sim.Kind{sim.StopVM, sim.StartVM, sim.ResizeVM, sim.SaveDisk}
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		for name, rival := range rivals {
			if (name == "a rebuild" || name == "a retype") && cloud != acctest.OpenStack {
				continue // elsewhere they swap the disk that is to be copied, or leave the VM alone
			}
			t.Run(name, func(t *testing.T) {
				// A throttled write holds one of the two back.
				for n, struck := 0, true; struck; n++ {
					synctest.Test(t, func(t *testing.T) {
						w := newWorld(t, cloud)
						w.mustApply(cloud.Config("db", vm))
						core := w.sim.Core()
						core.SetPace(300 * time.Millisecond)
						before := len(core.Requests())
						core.Inject(sim.Rule{
							Fault: sim.Throttle, Skip: n, Times: 3,
							Match: func(r sim.Request) bool { return slices.Contains(slowed, r.Kind) },
						})
						w.converge(rival(w) + w.snapshotOfVM("stop_vm = true"))

						requests := core.Requests()[before:]
						struck = slices.ContainsFunc(requests, func(r sim.Request) bool { return r.Fault != "" })
						w.expectCopiesOnlyWhileStopped(requests)
						if !w.sim.VMs()[0].Running {
							w.fail("the VM is left stopped")
						}
					})
				}
			})
		}
	})
}

func (w *world) expectCopiesOnlyWhileStopped(requests []sim.Request) {
	w.Helper()
	stopped, copies, data := false, 0, w.blockDisks()[1].ID
	for _, r := range requests {
		retypes := r.Kind == sim.ModifyDisk && r.Disk == data
		rebuilds := r.Kind == sim.OtherWrite && r.VM != ""
		switch {
		case r.Fault != "":
		case r.Kind == sim.StopVM || r.Kind == sim.StartVM:
			stopped = r.Kind == sim.StopVM
		case w.cloud == acctest.OpenStack && stopped && (retypes || rebuilds):
			w.fail("request %d is a retype or a rebuild, while the VM is stopped for the copies", r.Number)
		case r.Kind == sim.SaveDisk:
			if copies++; !stopped {
				w.fail("request %d copies a disk of the running VM", r.Number)
			}
		}
	}
	if copies == 0 {
		w.fail("no disk was copied")
	}
}
