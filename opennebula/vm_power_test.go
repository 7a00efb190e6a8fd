package opennebula_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func withMemory(mib int, more ...string) string {
	return bareVM(append(more, fmt.Sprint("cpu = 1\ntags = { a = \"b\" }\nmemory = ", mib), disks(bootDisk))...)
}

// leaveStopped applies a change of memory whose restart fails.
func (w *world) leaveStopped() {
	w.Helper()
	w.converge(withMemory(128))
	w.strike("one.vm.action", 1, sim.Forbidden)
	w.contains(w.apply(withMemory(256)), "starting the VM again")
	w.one.Core().Heal()
	equal(w, "state", w.cloudVM().State(), api.Poweroff)
}

func TestOnlyAVMThatAnApplyLeftStoppedIsStarted(t *testing.T) {
	inProcess(t, func(w *world) {
		w.leaveStopped()
		if state := fmt.Sprint(w.state[vmAddress].Attributes()); strings.Contains(state, "MULTIDISK_STOPPED") {
			w.Fatalf("state has the marker: %s", state)
		}
		w.contains(strings.Join(w.plan(withMemory(256)).Warnings, "\n"), "The VM will be started")
		w.converge(withMemory(256))
		equal(w, "state", w.cloudVM().State(), api.Running)

		w.must(w.one.SetState(w.get("id"), onesim.Poweroff))
		w.emptyPlan(withMemory(256))
		w.converge(withMemory(512))
		equal(w, "state", w.cloudVM().State(), api.Poweroff)
		w.refused(vm(`tags = { multidisk_stopped = "YES" }`, disks(bootDisk)), "cannot be named MULTIDISK_STOPPED")
	})
}

func TestAVMLeftStoppedIsStartedEvenIfAnotherEditFails(t *testing.T) {
	inProcess(t, func(w *world) {
		w.leaveStopped()
		w.strike("one.vm.resize", 0, sim.Forbidden)
		w.contains(w.apply(withMemory(512)), "one.vm.resize")
		equal(w, "state", w.cloudVM().State(), api.Running)
	})
}

func TestAnUpdateClearsTheMarkerOfAVMThatWasStartedByHand(t *testing.T) {
	inProcess(t, func(w *world) {
		w.leaveStopped()
		w.must(w.one.SetState(w.get("id"), onesim.Running))
		w.emptyPlan(withMemory(256))
		config := withMemory(256, `description = "new"`)
		w.converge(config)
		w.must(w.one.SetState(w.get("id"), onesim.Poweroff))
		w.emptyPlan(config)
	})
}

// oned shows a VM as running for a while after it has accepted the poweroff.
func TestAnInterruptedStopIsRememberedUntilItShows(t *testing.T) {
	inProcess(t, func(w *world) {
		w.converge(withMemory(128))
		w.one.Core().SetPace(time.Minute, sim.StopVM)
		ctx, interrupt := context.WithCancel(w.ctx)
		time.AfterFunc(10*time.Second, interrupt)
		result := minitf.Apply(ctx, w.state, w.settings, withMemory(256))
		w.state = result.State
		w.one.Core().Settle()
		equal(w, "state", w.cloudVM().State(), api.Poweroff)
		w.converge(withMemory(256))
		equal(w, "state", w.cloudVM().State(), api.Running)
		w.contains(strings.Join(result.Errors, "\n"), "may still stop")
	})
}
