package api_test

import (
	"fmt"
	"testing"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

// readings holds each reading of what is not known about update tasks.
var readings = map[string]oscsim.Options{
	"the task ends first":         {},
	"the volume changes first":    {VolumeChangesFirst: true},
	"tasks are forgotten":         {ForgetFinishedTasks: true},
	"updates have a cool-down":    {UpdateCoolDown: time.Minute},
	"forgotten, and change first": {ForgetFinishedTasks: true, VolumeChangesFirst: true},
}

func TestUpdateVolumeEndsWhenBothTaskAndVolumeDo(t *testing.T) {
	for name, options := range readings {
		t.Run(name, func(t *testing.T) {
			simulate(t, options, func(w *world) {
				id := w.newVolume()
				w.cloud.Core().SetPace(10 * time.Second)
				_, err := w.cloud.StartUpdate(osc.UpdateVolumeRequest{VolumeId: id, Size: new(int32(15))}, sim.NoFault)
				w.must(err)
				for i, wanted := range []api.VolumeSpec{{GiB: 20, Type: api.IO1, IOPS: 500}, {Type: api.GP2}} {
					if i == 1 {
						w.inject(sim.LostReply, "UpdateVolume", 1)
					}
					w.must(w.UpdateVolume(w.ctx, id, wanted))
					volume, _ := w.cloud.Volume(id)
					if disk := w.cloud.Disks()[0]; disk.MiB != 20<<10 || disk.Type != wanted.Type || volume.GetTaskId() != "" {
						w.Fatalf("after %+v the disk is %+v, with the task %q", wanted, disk, volume.GetTaskId())
					}
				}
				if n := w.count("UpdateVolume"); n != 2 && options.UpdateCoolDown == 0 {
					w.Errorf("%d updates were sent, want 2", n)
				}
			})
		})
	}
}

// An unlinked volume shows its new type at once, even if its task then fails.
func TestFailedTaskIsNeverSuccess(t *testing.T) {
	for name, options := range readings {
		for fault, reason := range map[sim.Fault]string{sim.WorkFails: sim.FailureText, sim.WorkVanishes: "canceled"} {
			t.Run(fmt.Sprint(name, ", ", fault), func(t *testing.T) {
				simulate(t, options, func(w *world) {
					id := w.newVolume()
					w.inject(fault, "UpdateVolume", 1)
					if options.ForgetFinishedTasks {
						reason = "did not happen"
					}
					w.fails(w.UpdateVolume(w.ctx, id, api.VolumeSpec{Type: api.GP2}), reason)
				})
			})
		}
	}
}

func TestEnsureVolumeMakesOneUnderEveryReadingOfTokens(t *testing.T) {
	for name, options := range map[string]oscsim.Options{
		"tokens outlive their volumes": {}, "tokens die": {TokensDieWithObjects: true}, "parameters are checked": {TokensCheckParameters: true},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, options, func(w *world) {
				for _, fault := range []sim.Fault{sim.WorkFails, sim.WorkVanishes} {
					w.inject(fault, "CreateVolume", 0)
					_, err := w.EnsureVolume(w.ctx, tenGiB, "key")
					w.fails(err, "vol-")
					w.cloud.Core().Heal()
				}
				creates := 0
				w.cloud.Core().Inject(sim.Rule{Fault: sim.LostReply, Match: func(r sim.Request) bool {
					if r.Kind == sim.CreateDisk {
						creates++
					}
					return r.Kind == sim.CreateDisk && creates%2 == 1
				}})
				for range 2 {
					volume, err := w.EnsureVolume(w.ctx, tenGiB, "key")
					if disks := w.cloud.Disks(); err != nil || len(disks) != 1 || disks[0].ID != volume.GetVolumeId() || volume.GetState() != "available" {
						w.Fatalf("got %s and %v, and the cloud has %+v", volume.GetState(), err, disks)
					}
				}
			})
		})
	}
}

func TestAcceptedWorkThatIsRolledBackFails(t *testing.T) {
	for call, c := range map[string]struct {
		act    func(w *world, vm, volume string) error
		reason string
	}{
		"LinkVolume":   {func(w *world, vm, volume string) error { return w.Link(w.ctx, volume, vm, "/dev/sdx", true) }, "did not make it"},
		"UnlinkVolume": {func(w *world, vm, _ string) error { return w.Unlink(w.ctx, w.cloud.Disks()[1].ID, vm, false) }, "still attached"},
		"DeleteVolume": {func(w *world, _, volume string) error { return w.DeleteVolume(w.ctx, volume) }, "still there"},
		"DeleteVms":    {func(w *world, vm, _ string) error { return w.DeleteVM(w.ctx, vm) }, sim.FailureText},
		"StopVms":      {func(w *world, vm, _ string) error { return w.Stop(w.ctx, vm) }, sim.FailureText},
		"StartVms": {func(w *world, vm, _ string) error {
			w.must(w.Stop(w.ctx, vm))
			return w.Start(w.ctx, vm)
		}, sim.FailureText},
	} {
		// At a pace of 0, no poll sees the work under way.
		for _, pace := range []time.Duration{0, time.Second} {
			t.Run(fmt.Sprint(call, " at ", pace), func(t *testing.T) {
				simulate(t, oscsim.Options{}, func(w *world) {
					vm, volume := w.newVM(), w.newVolume()
					w.cloud.Core().SetPace(pace)
					w.inject(sim.WorkFails, call, 1)
					w.fails(c.act(w, vm, volume), c.reason)
					w.must(c.act(w, vm, volume))
				})
			})
		}
	}
}

func TestStopWaitsOutAnUpdate(t *testing.T) {
	simulate(t, oscsim.Options{}, func(w *world) {
		vm := w.newVM()
		w.cloud.Core().SetPace(time.Second)
		_, err := w.cloud.StartUpdate(osc.UpdateVolumeRequest{VolumeId: w.cloud.Disks()[1].ID, Size: new(int32(15))}, sim.NoFault)
		w.must(err)
		if w.must(w.Stop(w.ctx, vm)); w.cloud.VMs()[0].Running || w.count("StopVms") != 1 {
			w.Fatalf("the VM is %+v after %d stops", w.cloud.VMs()[0], w.count("StopVms"))
		}
	})
}

func TestUnlinkLeavesAnotherVMsLink(t *testing.T) {
	simulate(t, oscsim.Options{}, func(w *world) {
		holder, other := w.newVM(), w.newVM()
		if w.must(w.Unlink(w.ctx, w.cloud.Disks()[1].ID, other, true)); w.cloud.Disks()[1].VM != holder || w.count("UnlinkVolume") != 0 {
			w.Fatalf("the disk is %+v", w.cloud.Disks()[1])
		}
	})
}
