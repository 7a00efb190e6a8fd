package outscale_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

// swap is a VM whose blank volume at /dev/sdb is about to give way to one from a snapshot.
type swap struct {
	*world
	old           sim.Disk
	before, after string
}

func eachSwap(t *testing.T, name string, test func(swap)) {
	for onDiscard, label := range map[string]string{"delete": "", "keep": "data"} {
		config := func(source string) string {
			data := mapping("/dev/sdb", "volume_size = 6; delete_on_vm_deletion = true", source)
			if label != "" {
				data = labelled(label, data)
			}
			return vm(data, block("disk_policy", fmt.Sprintf("on_discard = %q", onDiscard)))
		}
		t.Run(name+"/"+onDiscard, func(t *testing.T) {
			inProcess(t, func(w *world) {
				s := swap{world: w, before: config(""), after: config(`snapshot_id = "` + oscsim.DataSnapshot + `"`)}
				w.Converge(s.before)
				s.old = w.diskAt("/dev/sdb")
				w.Must(w.cloud.Write(s.old.Identity, "old data"))
				test(s)
				s.expectSwapped(onDiscard == "keep")
			})
		})
	}
}

func (s swap) oldExists() bool {
	return slices.ContainsFunc(s.cloud.Disks(), func(disk sim.Disk) bool { return disk.Contents == "old data" })
}

// expectNoLoss checks that the old data exists, unless the new volume is attached.
func (s swap) expectNoLoss() {
	s.Helper()
	if !s.oldExists() && s.diskAt("/dev/sdb").Contents != oscsim.DataSnapshotContents {
		s.Fatalf("the old volume is gone, and the new one is not there: %+v", s.cloud.Disks())
	}
}

func (s swap) expectSwapped(kept bool) {
	s.Helper()
	s.Converge(s.after)
	s.cloud.Core().Settle()
	disks := 2
	if kept {
		disks++
	}
	now := s.diskAt("/dev/sdb")
	if now.Contents != oscsim.DataSnapshotContents || !now.DiesWithVM || s.oldExists() != kept || len(s.cloud.Disks()) != disks {
		s.Errorf("after the swap the cloud has %+v", s.cloud.Disks())
	}
	s.expectNoTags()
}

func (s swap) expectNoTags() {
	s.Helper()
	old, _ := s.cloud.Volume(s.old.ID)
	for _, tag := range old.GetTags() {
		if tag.Key != "Name" && (tag.Key != "multidisk-label" || len(old.GetLinkedVolumes()) == 0) {
			s.Errorf("the old volume is left with the tag %v", tag)
		}
	}
}

func (s swap) expectUndone() {
	s.Helper()
	s.Converge(s.before)
	if now := s.diskAt("/dev/sdb"); now.Contents != "old data" || !now.DiesWithVM {
		s.Fatalf("the undone edit leaves %+v", s.cloud.Disks())
	}
	s.expectNoTags()
}

func (w *world) inject(fault sim.Fault, call string, times int) {
	w.cloud.Core().Inject(sim.Rule{Fault: fault, Times: times, Match: func(r sim.Request) bool { return r.Call == call }})
}

// killAt applies the edit until a call is about to be sent, and saves no state.
func (s swap) killAt(last string) {
	saved := s.State
	ctx, kill := context.WithCancel(s.Context())
	defer kill()
	s.Intercept = func(call, _ string, reply http.ResponseWriter, _ *http.Request) bool {
		if call == last {
			kill()
		}
		if ctx.Err() != nil {
			reply.WriteHeader(http.StatusBadRequest)
		}
		return ctx.Err() != nil
	}
	s.ApplyUnder(ctx, s.after)
	s.Intercept = nil
	s.State = saved
	s.cloud.Core().Settle()
}

var swapCalls = []string{"CreateVolume", "CreateTags", "UnlinkVolume", "LinkVolume", "UpdateVm", "DeleteVolume", "DeleteTags"}

func TestASwapShowsOneRemovalAndOneAddition(t *testing.T) {
	eachSwap(t, "", func(s swap) {
		s.Converge(s.after)
		if s.Get(vmAddress, "disk_changes.1.action") != "add" || s.Get(vmAddress, "disk_changes.2") != "" {
			s.Errorf("disk_changes is %s", s.Get(vmAddress, "disk_changes"))
		}
	})
}

func TestAFailedSwapLosesNothingAndConverges(t *testing.T) {
	for _, call := range swapCalls {
		for _, fault := range []sim.Fault{sim.Forbidden, sim.WorkFails} {
			eachSwap(t, call+"/"+string(fault), func(s swap) {
				s.inject(fault, call, 0)
				s.Apply(s.after)
				s.cloud.Core().Heal()
				s.expectNoLoss()
			})
		}
		eachSwap(t, call+"/killed", func(s swap) {
			s.killAt(call)
			s.expectNoLoss()
		})
	}
}

func TestTheOldVolumeComesBackWhenTheNewOneCannotBeLinked(t *testing.T) {
	eachSwap(t, "at once", func(s swap) {
		s.inject(sim.WorkFails, "LinkVolume", 1)
		s.Fails(s.Apply(s.after), "did not make it")
		s.EmptyPlan(s.before)
		s.expectUndone()
	})
	eachSwap(t, "when the edit is undone", func(s swap) {
		s.inject(sim.Forbidden, "LinkVolume", 2)
		s.Fails(s.Apply(s.after), "keeps its data")
		s.expectUndone()
	})
	eachSwap(t, "after a kill", func(s swap) {
		s.killAt("LinkVolume")
		s.expectUndone()
	})
}

func TestTheOldVolumeOutlivesANewOneThatIsBroken(t *testing.T) {
	inProcess(t, func(w *world) {
		config := func(source string) string {
			data := mapping("/dev/sdb", "volume_size = 6; delete_on_vm_deletion = true", source)
			return vm(data, block("disk_policy", `on_discard = "delete"`))
		}
		w.Converge(config(""))
		old := w.diskAt("/dev/sdb")
		w.Intercept = func(call, _ string, _ http.ResponseWriter, _ *http.Request) bool {
			if call == "UpdateVm" {
				w.Must(w.cloud.BreakDisk(w.diskAt("/dev/sdb").Identity))
			}
			return false
		}
		for range 2 {
			w.Fails(w.Apply(config(`snapshot_id = "`+oscsim.DataSnapshot+`"`)), `in the state "error"`)
		}
		w.warns(w.Apply(""), old.ID)
		if volume, _ := w.cloud.Volume(old.ID); volume.GetState() != "available" {
			w.Errorf("the old volume is %q", volume.GetState())
		}
	})
}
