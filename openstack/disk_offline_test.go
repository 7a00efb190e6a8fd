package openstack_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const (
	dying         = "delete_on_termination = true"
	extendOffline = `openstack { extend = "offline" }`
)

var onNFS = stacksim.Options{GenericNFS: true}

func sized(gib int, parts ...string) string {
	return hcl(data, append(parts, fmt.Sprint("size = ", gib))...)
}

// volumeOf returns the volume with an id as the cloud has it.
func (w *world) volumeOf(id string) sim.Disk {
	w.Helper()
	all := w.cloud.Disks()
	at := slices.IndexFunc(all, func(d sim.Disk) bool { return d.ID == id })
	if at < 0 {
		w.Fatalf("the cloud has no volume %q among %+v", id, all)
	}
	return all[at]
}

func (w *world) blockVolume(index int) sim.Disk {
	w.Helper()
	return w.volumeOf(w.Get(vm, fmt.Sprintf("block_device.%d.volume_id", index)))
}

// expectGrown checks that a volume is as it was in all but its size.
func (w *world) expectGrown(before sim.Disk, gib int64) {
	w.Helper()
	before.MiB = gib << 10
	if now := w.volumeOf(before.ID); now != before {
		w.Errorf("the volume is %+v, want %+v", now, before)
	}
}

func (w *world) expectGuest(running bool, stops int) {
	w.Helper()
	if now := w.cloud.VMs()[0]; now.Running != running || now.Stops != stops {
		w.Errorf("the server is %+v, want running: %t after %d stops", now, running, stops)
	}
}

// attachVolume makes a server, a volume of 2 GiB and their attachment. It returns the configuration of the other two.
func (w *world) attachVolume(linkParts ...string) string {
	w.Helper()
	w.Converge(small() + sized(2))
	rest := small() + w.link(linkParts...)
	w.Converge(rest + sized(2))
	return rest
}

func TestFailedOnlineGrowthNamesTheOfflineSetting(t *testing.T) {
	for _, options := range []stacksim.Options{onNFS, {NoOnlineExtend: true}, {ForbidOnlineExtend: true}} {
		inProcess(t, options, func(w *world) {
			w.Converge(small(blank(2)))
			w.Fails(w.Apply(small(blank(3))), `extend = "offline"`)
			if options.GenericNFS {
				w.Fails(w.Plan(small(blank(3))), "error_extending")
				w.cloud.ResetVolumes()
			}
			before := w.blockVolume(0)
			w.Provider = extendOffline
			w.Converge(small(blank(3)))
			w.expectGrown(before, 3)
		})
	}
}

func TestBlocksGrowOfflineInOneDowntime(t *testing.T) {
	inProcess(t, onNFS, func(w *world) {
		w.Provider = extendOffline
		w.Converge(small(blank(2, dying), blank(3)))
		first, second := w.blockVolume(0), w.blockVolume(1)
		w.Fails(w.Plan(small(blank(4, dying), blank(5), `disk_policy { on_downtime = "error" }`)), "on_downtime")
		preview := strings.Join(w.Converge(small(blank(4, dying), blank(5))).Warnings, "\n")
		if !strings.Contains(preview, "OFFLINE") {
			w.Errorf("the preview is %q", preview)
		}
		w.expectGrown(first, 4)
		w.expectGrown(second, 5)
		w.expectGuest(true, 1)

		// A volume that is detached later on is not taken for an unfinished growth.
		w.Must(w.cloud.DetachDisk(second.Identity))
		w.Converge(small(blank(4, dying)))
	})
}

func TestOfflineGrowthOfAStoppedServerIsNoDowntime(t *testing.T) {
	inProcess(t, onNFS, func(w *world) {
		const off = `power_state = "shutoff"`
		w.Provider = extendOffline
		w.Converge(small(blank(2)))
		before := w.blockVolume(0)
		w.Converge(small(off, blank(3)))
		w.Converge(small(off, blank(4), `disk_policy { on_downtime = "error" }`))
		w.expectGrown(before, 4)
		w.expectGuest(false, 1)
	})
}

func TestBootVolumeGrowsOfflineWithoutADetach(t *testing.T) {
	booted := func(lines ...string) string {
		lines = append(lines, `destination_type = "volume"`, "boot_index = 0")
		return hcl(vm, `name = "db"`, `flavor_name = "lab.small"`, block("block_device", lines...))
	}
	image := `"` + stacksim.ImageID + `"`
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Provider = extendOffline
		w.Converge(booted(`source_type = "image"`, "uuid = "+image, "volume_size = 2"))
		before := w.blockVolume(0)
		w.Converge(booted(`source_type = "image"`, "uuid = "+image, "volume_size = 3"))
		w.expectGrown(before, 3)
		w.expectGuest(true, 1)
	})
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Provider = extendOffline
		w.Converge(sized(2, "image_id = "+image))
		machine := booted(`source_type = "volume"`, `uuid = "`+w.Get(data, "id")+`"`)
		w.Converge(machine + sized(2, "image_id = "+image))
		before := w.blockVolume(0)
		w.Converge(machine + sized(3, "image_id = "+image))
		w.expectGrown(before, 3)
		w.expectGuest(true, 1)
	})
}

func TestStandaloneVolumeGrowsOfflineAndKeepsItsAttachment(t *testing.T) {
	inProcess(t, onNFS, func(w *world) {
		w.Provider = extendOffline
		rest := w.attachVolume(`tag = "db"`)
		before := w.volumeOf(w.Get(data, "id"))
		w.Fails(w.Plan(rest+sized(3, `disk_policy { on_downtime = "error" }`)), "on_downtime")
		w.Converge(rest + sized(3))
		w.expectGrown(before, 3)
		w.expectGuest(true, 1)
		shown := w.send("GET", "/compute/v2.1/servers/"+before.VM+"/os-volume_attachments/"+before.ID, "")
		if !strings.Contains(shown, `"tag":"db"`) {
			w.Errorf("the attachment is %s", shown)
		}
	})
}

func TestPlanAtApplyAgreesWhileAnotherGrowthHasTheServerStopped(t *testing.T) {
	inProcess(t, onNFS, func(w *world) {
		w.Provider = extendOffline
		rest := w.attachVolume()
		before := w.volumeOf(w.Get(data, "id"))
		w.afterThePlan(func() { w.Must(w.cloud.SetServerState(before.VM, stacksim.Stopped)) })
		if result := w.Apply(rest + sized(3)); len(result.Errors) > 0 {
			w.Fatalf("the apply fails: %q", result.Errors)
		}
		w.expectGrown(before, 3)
	})
}

func TestFailedOfflineGrowthPutsEverythingBack(t *testing.T) {
	for _, kind := range []sim.Kind{sim.DetachDisk, sim.GrowDisk} {
		inProcess(t, onNFS, func(w *world) {
			w.Provider = extendOffline
			w.Converge(small(blank(2, dying)))
			before := w.blockVolume(0)
			w.cloud.Core().Inject(sim.Rule{Fault: sim.WorkVanishes, Match: ofKind(kind), Times: 1})
			w.Fails(w.Apply(small(blank(3, dying))), before.ID)
			w.expectGrown(before, 2)
			w.expectGuest(true, 1)
		})
	}
}

// TestOfflineGrowthThatIsCutOffIsFinished loses the cloud at each of the apply's writes in turn.
func TestOfflineGrowthThatIsCutOffIsFinished(t *testing.T) {
	const writes = 7 // stop, note, detach, extend, attach, forget the note, start
	for last := 1; last <= writes; last++ {
		inProcess(t, onNFS, func(w *world) {
			w.Provider = extendOffline
			w.Converge(small(blank(2, dying)))
			before, disks := w.blockVolume(0), len(w.cloud.Disks())
			ctx, interrupt := context.WithCancel(w.Context())
			defer interrupt()
			seen := 0
			w.Intercept = func(call, _ string, reply http.ResponseWriter, r *http.Request) bool {
				if seen == last {
					interrupt()
					reply.WriteHeader(http.StatusServiceUnavailable)
					return true
				}
				if r.Method != http.MethodGet && call != "tokens" {
					seen++
				}
				return false
			}
			if result := w.ApplyUnder(ctx, small(blank(3, dying))); len(result.Errors) == 0 {
				w.Fatalf("the apply succeeded without the cloud after write %d", last)
			}
			w.Intercept = nil
			w.cloud.Core().Settle()
			w.Converge(small(blank(3, dying)))
			w.expectGrown(before, 3)
			if len(w.cloud.Disks()) != disks || !w.cloud.VMs()[0].Running {
				w.Errorf("after write %d, the cloud has %+v and %+v", last, w.cloud.Disks(), w.cloud.VMs())
			}
		})
	}
}

func TestServerIsNotStartedWithoutItsVolume(t *testing.T) {
	inProcess(t, onNFS, func(w *world) {
		w.Provider = extendOffline
		w.Converge(small(blank(2)))
		before := w.blockVolume(0)
		w.cloud.Core().Inject(sim.Rule{Fault: sim.WorkFails, Match: ofKind(sim.GrowDisk), Times: 1})
		w.Fails(w.Apply(small(blank(3))), "stays stopped")
		w.expectGuest(false, 1)
		w.cloud.ResetVolumes()
		w.Provider = ""
		w.Converge(small(blank(3)))
		w.expectGrown(before, 3)
		w.expectGuest(true, 1)
	})
}

func TestOfflineGrowthThatCannotBeUndoneFailsAtPlan(t *testing.T) {
	inProcess(t, stacksim.Options{MaxCompute: "2.60"}, func(w *world) {
		w.Provider = extendOffline
		w.Converge(small(blank(2, dying)))
		w.Fails(w.Plan(small(blank(3, dying))), "2.79")
		w.Must(w.cloud.SetServerState(w.Get(vm, "id"), stacksim.Paused))
		w.Fails(w.Plan(small(blank(3, dying))), "paused")
	})
}

func TestOfflineGrowthUnderTerraform(t *testing.T) {
	e := anywhere(t)
	e.Provider = extendOffline
	e.Converge(server(e, blank(2, dying)) + attachment() + volume(e, 2))
	before := disk(e, data)
	grown := server(e, blank(3, dying)) + attachment() + volume(e, 4)
	expectActions(e, e.Converge(grown), map[string]string{data: "update", vm: "update"})
	if now := disk(e, data); now.Identity != before.Identity || now.MiB != 4096 || now.VM != id(e, vm) {
		e.Errorf("the volume was %+v, and is %+v", before, now)
	}
	expect(e, e.State(vm), map[string]string{
		"power_state": "active", "block_device.0.computed_size": "3", "block_device.0.computed_delete_on_termination": "true",
	})
}
