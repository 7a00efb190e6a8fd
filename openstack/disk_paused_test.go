package openstack_test

import (
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const paused = `power_state = "paused"`

func TestServerIsUnpausedBeforeItsDiskIsRemoved(t *testing.T) {
	for _, target := range []string{"active", "shutoff"} {
		t.Run(target, func(t *testing.T) {
			inProcess(t, stacksim.Options{}, func(w *world) {
				w.Converge(small(paused, blank(3)))
				removed := w.blockVolume(0)
				w.Converge(small(`power_state = "` + target + `"`))
				w.expectDetached(removed)
			})
		})
	}
}

func TestPausedServerGivesUpSCSIDisk(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small(paused, blank(3, `disk_bus = "scsi"`)))
		removed := w.blockVolume(0)
		w.Converge(small(paused))
		w.expectDetached(removed)
	})
}

func TestDestroyedVolumeIsNotTakenFromPausedServer(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small() + sized(2))
		w.Converge(small() + sized(2) + w.link())
		w.Must(w.cloud.SetServerState(w.Get(vm, "id"), stacksim.Paused))
		// Another configuration has the server and the attachment.
		for address := range w.State {
			if address != data {
				delete(w.State, address)
			}
		}
		w.Fails(w.Apply(""), "is paused")
	})
}

func (w *world) expectDetached(volume sim.Disk) {
	w.Helper()
	for _, now := range w.cloud.Disks() {
		if now.ID == volume.ID && now.VM == "" {
			return
		}
	}
	w.Errorf("want volume %s detached, and the cloud has %+v", volume.ID, w.cloud.Disks())
}
