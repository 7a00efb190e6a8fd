package opennebula_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func rebuildPolicy(onDiscard string) string {
	return block("disk_policy", fmt.Sprintf(`on_boot_change = "rebuild"; on_discard = %q`, onDiscard))
}

func rebuildable(boot string, body ...string) string {
	return vm(append(body, disks(boot, "image_id = 0"), block("nic", "network_id = 0"))...)
}

var bootOrder = block("os", `arch = "x86_64"; boot = "disk0,nic0"`)

// bootsFrom checks that the one VM runs from an image at vda, and still has its data disk and address.
func (w *world) bootsFrom(image int, data sim.Disk) {
	w.Helper()
	equal(w, "id and address", w.Get(vmAddress, "id")+" "+w.Get(vmAddress, "ip"), "0 192.0.2.10")
	vm := w.cloudVM()
	equal(w, "the VM's state", vm.State(), api.Running)
	var found []string
	for _, disk := range w.one.Disks() {
		if disk.VM != "" {
			found = append(found, fmt.Sprint(disk.Device, " ", disk.Boot, disk.Identity == data.Identity))
		}
	}
	equal(w, "disks", found, []string{"vdb false true", "vda true false"})
	for _, disk := range vm.Disks() {
		if disk.Vector["TARGET"] == "vda" {
			equal(w, "the boot image", disk.Image(), image)
			equal(w, "first in the boot order", disk.Vector["ORDER"] == "1", vm.Template.Vector("OS")["BOOT"] != "")
		}
	}
}

// sweep applies an edit once for each of its writes and each fault, and then until it has converged.
// The fault NoFault stands for a kill, after which the state is as it was and nothing is cleaned up.
func sweep(t *testing.T, setUp func(*world) (edit string, check func())) {
	for _, fault := range []sim.Fault{sim.NoFault, sim.Forbidden, sim.LostReply, sim.WorkFails, sim.WorkVanishes} {
		for n, struck := 0, true; struck && !t.Failed(); n++ {
			inProcess(t, func(w *world) {
				edit, check := setUp(w)
				defer func() {
					if w.Failed() {
						w.Logf("after the fault %q at write %d", fault, n)
					}
				}()
				struck = w.applyWithFault(edit, fault, n)
				w.one.Core().Settle()
				result := w.Converge(edit)
				if action := result.Actions[vmAddress]; action != "" && action != "update" {
					w.Fatalf("the next apply does a %s", action)
				}
				check()
			})
		}
	}
}

func (w *world) applyWithFault(config string, fault sim.Fault, n int) (struck bool) {
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	isWrite := func(r sim.Request) bool { return r.Kind != sim.Read }
	writes := func() (n int) {
		for _, r := range w.one.Core().Requests() {
			if isWrite(r) {
				n++
			}
		}
		return n
	}
	earlier, before := writes(), w.State
	w.Intercept = func(_, _ string, reply http.ResponseWriter, _ *http.Request) bool {
		if fault != sim.NoFault || writes() <= earlier+n {
			return false
		}
		cancel()
		reply.WriteHeader(http.StatusGone)
		return true
	}
	w.one.Core().Inject(sim.Rule{Fault: fault, Match: isWrite, Skip: n, Times: 1})
	w.ApplyUnder(ctx, config)
	w.one.Core().Heal()
	w.Intercept = nil
	if fault == sim.NoFault {
		w.State = before
	}
	return writes() > earlier+n
}

func TestARebuildSurvivesAnyFault(t *testing.T) {
	for name, body := range map[string]string{
		"delete": rebuildPolicy("delete"), "keep, with a boot order": rebuildPolicy("keep") + bootOrder,
	} {
		t.Run(name, func(t *testing.T) {
			sweep(t, func(w *world) (string, func()) {
				w.Converge(rebuildable(bootDisk, body))
				old, data := w.one.Disks()[0], w.one.Disks()[1]
				w.Must(w.one.Write(old.Identity, "the old system"))
				return rebuildable("image_id = 3", body), func() {
					w.bootsFrom(3, data)
					kept := false
					for _, disk := range w.one.Disks() {
						kept = kept || disk.Contents == "the old system"
					}
					equal(w, "the old disk's data is kept", kept, name != "delete")
				}
			})
		})
	}
}

func TestTheBootOrderFollowsARebuiltDisk(t *testing.T) {
	inProcess(t, func(w *world) {
		policy := rebuildPolicy("delete")
		w.Converge(rebuildable(bootDisk, policy, bootOrder))
		data := w.one.Disks()[1]
		for i, image := range []int{3, 2} {
			w.Converge(rebuildable(fmt.Sprint("image_id = ", image), policy, bootOrder))
			w.bootsFrom(image, data)
			equal(w, "OS/BOOT", w.cloudVM().Template.Vector("OS")["BOOT"], "disk2,nic0")
			equal(w, "stops", w.one.VMs()[0].Stops, i+1)
		}
		w.Converge(rebuildable("image_id = 2", policy, block("os", `arch = "x86_64"; boot = "nic0,disk0"`)))
		equal(w, "OS/BOOT", w.cloudVM().Template.Vector("OS")["BOOT"], "nic0,disk2")
	})
}

func TestARebuildFindsAMovedBlockAndLeavesAStoppedVMOff(t *testing.T) {
	inProcess(t, func(w *world) {
		policy := rebuildPolicy("delete")
		w.Converge(vm(policy, disks(`image_id = 1; label = "root"`, "image_id = 0")))
		w.Must(w.one.SetState("0", onesim.Poweroff))
		result := w.Converge(vm(policy, disks("image_id = 0", `image_id = 3; label = "root"`)))
		equal(w, "action", result.Actions[vmAddress], "update")
		equal(w, "device", w.Get(vmAddress, "disk.1.computed_target"), "vda")
		equal(w, "state", w.cloudVM().State(), api.Poweroff)
	})
}

func TestARebuildThatCannotWorkFailsAtPlan(t *testing.T) {
	inProcess(t, func(w *world) {
		policy := rebuildPolicy("delete")
		w.Converge(rebuildable(bootDisk, policy))
		w.Fails(w.Plan(rebuildable(`image_id = 3; target = "sda"`, policy)), "the same target")
		w.Fails(w.Plan(rebuildable(`volatile_type = "fs"; size = 1`, policy)), "nothing to boot")
		w.Fails(w.Plan(rebuildable("image_id = 9999", policy)), "9999")
		w.Must(w.one.SetState("0", onesim.Suspended))
		w.Fails(w.Plan(rebuildable("image_id = 3", policy)), "the VM is SUSPENDED")
	})
}

func TestOnlyARunningVMHasDowntimeFromAnUnplug(t *testing.T) {
	inProcess(t, func(w *world) {
		policy := block("disk_policy", `on_discard = "delete"; on_downtime = "error"`)
		w.Converge(vm(policy, disks(bootDisk, "image_id = 0")))
		w.Fails(w.Plan(vm(policy, disks(bootDisk))), "on_downtime")
		w.Must(w.one.SetState("0", onesim.Poweroff))
		w.Converge(vm(policy, disks(bootDisk)))
		equal(w, "disks", len(w.one.Disks()), 1)
	})
}
