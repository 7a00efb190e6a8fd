package outscale_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestTimeoutsBoundTheWaitsAndLoseNothing(t *testing.T) {
	inProcess(t, func(w *world) {
		config := func(gib int, timeouts string) string {
			return vm(mapping("/dev/sdb", gp2(gib)), block("timeouts", timeouts)) + volume(fmt.Sprint("size = ", gib), block("timeouts", timeouts))
		}
		w.Converge(config(5, ""))
		w.cloud.Core().SetPace(20*time.Minute, sim.GrowDisk)
		if result := w.Apply(config(6, `update = "1m"`)); len(result.Errors) != 2 {
			w.Fatalf("got the errors %q, want two timeouts", result.Errors)
		}
		if got := w.Get(vmAddress, "block_device_mappings.0.bsu.0.volume_size") + w.Get(volumeAddress, "size"); got != "55" {
			w.Errorf("state has the sizes %s, want 5 and 5", got)
		}
		// This is longer than the default, and than the task that is still running.
		w.Converge(config(6, `update = "3h"`))
	})
}

func TestAddedMappingSurvivesALostReplyToEachCall(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm())
		for _, call := range []string{"CreateVolume", "CreateTags", "LinkVolume", "UpdateVm"} {
			w.cloud.Core().Inject(sim.Rule{Fault: sim.LostReply, Times: 1, Match: func(r sim.Request) bool { return r.Call == call }})
		}
		w.Converge(vm(mapping("/dev/sdb", "volume_size = 5; delete_on_vm_deletion = true", tag("a", "b"))))
		if disks := w.cloud.Disks(); len(disks) != 2 || !disks[1].DiesWithVM {
			w.Errorf("the disks are %+v, want the root and one that dies with the VM", disks)
		}
	})
}

func TestDeletionThatTimedOutIsFinishedWithoutASecondSnapshot(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(volume(`size = 4; termination_snapshot_name = "last"`))
		w.cloud.Core().SetPace(time.Hour, sim.DeleteDisk)
		w.Fails(w.Apply(""), "to be deleted")
		w.Converge("")
		if disks, snapshots := w.cloud.Disks(), w.cloud.Snapshots(); len(disks) != 0 || len(snapshots) != 1 {
			w.Errorf("got %d volumes and %d snapshots, want only one snapshot", len(disks), len(snapshots))
		}
	})
}
