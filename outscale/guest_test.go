package outscale_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

// mount has the guest use the volume at /dev/sdb, which holds "data".
func (w *world) mount() sim.Identity {
	disk := w.diskAt("/dev/sdb").Identity
	w.Must(w.cloud.Write(disk, "data"))
	w.Must(w.cloud.Mount(disk, true))
	return disk
}

func TestAMountedVolumeIsNotUnlinkedByForce(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(mapping("/dev/sdb", "volume_size = 5")))
		disk := w.mount()
		w.Fails(w.Apply(vm()), "unmount it")
		w.Must(w.cloud.Mount(disk, false))
		w.Converge(vm())
		if kept := w.cloud.Disks()[1]; kept.Contents != "data" || kept.VM != "" {
			w.Errorf("the volume is %+v", kept)
		}
	})
}

func TestForceUnlinkEndsAStuckUnlinkThoughARequestIsLost(t *testing.T) {
	inProcess(t, func(w *world) {
		unlinked := vm() + volume("size = 5")
		w.Converge(unlinked)
		ids := fmt.Sprintf("vm_id = %q; volume_id = %q", w.Get(vmAddress, "id"), w.Get("outscale_volume.v", "id"))
		w.Converge(unlinked + resource("outscale_volume_link.l", ids, `device_name = "/dev/sdb"; force_unlink = true`))
		w.mount()
		w.Must(send(w.cloud, "UnlinkVolume", map[string]string{"VolumeId": w.diskAt("/dev/sdb").ID}))
		w.Intercept = func(call, _ string, reply http.ResponseWriter, _ *http.Request) bool {
			if call != "UnlinkVolume" {
				return false
			}
			w.Intercept = nil
			reply.WriteHeader(http.StatusBadGateway)
			return true
		}
		w.Converge(unlinked)
		if disk := w.cloud.Disks(); disk[0].Device == "/dev/sdb" || disk[1].Device == "/dev/sdb" {
			w.Errorf("the volume is still linked: %+v", disk)
		}
	})
}

func TestAHungGuestIsNotStoppedByForce(t *testing.T) {
	inProcess(t, func(w *world) {
		data := mapping("/dev/sdb", "volume_size = 5")
		w.Converge(vm(data))
		w.mount()
		w.Must(w.cloud.HangGuest(w.Get(vmAddress, "id")))
		w.Fails(w.Apply(vm(data, `state = "stopped"`)), "never forces a stop")
		if disk := w.diskAt("/dev/sdb"); disk.Contents != "data" {
			w.Errorf("the volume is %+v", disk)
		}
	})
}

func TestTagWritesAreConfirmedByARead(t *testing.T) {
	for name, config := range map[string]func(tags string) string{
		"vm":       func(tags string) string { return vm(tags) },
		"mapping":  func(tags string) string { return vm(mapping("/dev/sdb", "volume_size = 5", tags)) },
		"volume":   func(tags string) string { return volume("size = 5", tags) },
		"snapshot": func(tags string) string { return resource(snapshotAddress, copyOfData, tags) },
	} {
		for call, edited := range map[string]string{"CreateTags": tag("a", "2"), "DeleteTags": ""} {
			t.Run(fmt.Sprint(name, "/", call), func(t *testing.T) {
				inProcessWith(t, oscsim.Options{LateTags: true}, func(w *world) {
					w.cloud.Core().SetPace(time.Second, sim.OtherWrite)
					w.Converge(config(tag("a", "1")))
					w.inject(sim.WorkVanishes, call, 0)
					w.Fails(w.Apply(config(edited)), `does not show the change to the tags ["a"]`)
					w.cloud.Core().Heal()
					w.inject(sim.WorkVanishes, call, 1)
					if len(w.Converge(config(edited)).Actions) != 1 {
						w.Error("the failed edit was not planned again")
					}
				})
			})
		}
	}
}

func TestAVMThatIsFullGetsNoVolumeBeforeAnotherHasGone(t *testing.T) {
	inProcess(t, func(w *world) {
		var others string
		for i := range 38 {
			others += mapping(fmt.Sprintf("/dev/sd%c%c", 'b'+i/26, 'a'+i%26), "volume_size = 1")
		}
		w.Converge(vm(others, mapping("/dev/sdb", "volume_size = 5")))
		w.Fails(w.Plan(vm(others, mapping("/dev/sdc", "volume_size = 5"))), "at most 40 volumes")
		w.Converge(vm(others, mapping("/dev/sdb", `snapshot_id = "`+oscsim.DataSnapshot+`"`)))
	})
}

func TestALockedAccountIsNotTriedAgain(t *testing.T) {
	for _, code := range []string{"11", "13"} {
		inProcess(t, func(w *world) {
			tries := 0
			w.Intercept = func(_, _ string, reply http.ResponseWriter, _ *http.Request) bool {
				tries++
				reply.WriteHeader(http.StatusUnauthorized)
				fmt.Fprintf(reply, `{"Errors":[{"Code":%q,"Type":"AccessDenied"}]}`, code)
				return true
			}
			w.Fails(w.Apply(vm()), "not tried again")
			if tries != 1 {
				w.Errorf("code %s: the keys were tried %d times", code, tries)
			}
		})
	}
}
