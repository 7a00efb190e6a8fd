package opennebula_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func withMemory(mib int, more ...string) string {
	return bareVM(append(more, fmt.Sprint("cpu = 1\ntags = { a = \"b\" }\nmemory = ", mib), disks(bootDisk))...)
}

// leaveStopped applies a change of memory whose restart fails.
func (w *world) leaveStopped() {
	w.Helper()
	w.Converge(withMemory(128))
	w.strike("one.vm.action", 1, sim.Forbidden)
	w.Fails(w.Apply(withMemory(256)), "starting the VM again")
	w.one.Core().Heal()
	equal(w, "state", w.cloudVM().State(), api.Poweroff)
}

func TestOnlyAVMThatAnApplyLeftStoppedIsStarted(t *testing.T) {
	inProcess(t, func(w *world) {
		w.leaveStopped()
		if state := fmt.Sprint(w.State[vmAddress].Attributes()); strings.Contains(state, "MULTIDISK_STOPPED") {
			w.Fatalf("state has the marker: %s", state)
		}
		w.contains(strings.Join(w.Plan(withMemory(256)).Warnings, "\n"), "The VM will be started")
		w.Converge(withMemory(256))
		equal(w, "state", w.cloudVM().State(), api.Running)

		w.Must(w.one.SetState(w.Get(vmAddress, "id"), onesim.Poweroff))
		w.EmptyPlan(withMemory(256))
		w.Converge(withMemory(512))
		equal(w, "state", w.cloudVM().State(), api.Poweroff)
		w.Fails(w.Plan(vm(`tags = { multidisk_stopped = "YES" }`, disks(bootDisk))), "cannot be named MULTIDISK_STOPPED")
	})
}

func TestAVMLeftStoppedIsStartedEvenIfAnotherEditFails(t *testing.T) {
	inProcess(t, func(w *world) {
		w.leaveStopped()
		w.strike("one.vm.resize", 0, sim.Forbidden)
		w.Fails(w.Apply(withMemory(512)), "one.vm.resize")
		equal(w, "state", w.cloudVM().State(), api.Running)
	})
}

func TestAnUpdateClearsTheMarkerOfAVMThatWasStartedByHand(t *testing.T) {
	inProcess(t, func(w *world) {
		w.leaveStopped()
		w.Must(w.one.SetState(w.Get(vmAddress, "id"), onesim.Running))
		w.EmptyPlan(withMemory(256))
		config := withMemory(256, `description = "new"`)
		w.Converge(config)
		w.Must(w.one.SetState(w.Get(vmAddress, "id"), onesim.Poweroff))
		w.EmptyPlan(config)
	})
}

// oned shows a VM as running for a while after it has accepted the poweroff.
func TestAStopWhoseEndWasNotSeenIsRemembered(t *testing.T) {
	for name, mishap := range map[string]func(w *world, interrupt func()){
		"interrupt":    func(_ *world, interrupt func()) { time.AfterFunc(10*time.Second, interrupt) },
		"lost replies": func(w *world, _ func()) { w.strike("one.vm.action", 0, sim.LostReply) },
		"a poll fails": func(w *world, _ func()) {
			time.AfterFunc(time.Second, func() { w.one.Core().Inject(sim.Rule{Fault: sim.Forbidden, Times: 1}) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.Converge(withMemory(128))
				w.one.Core().SetPace(time.Minute, sim.StopVM)
				ctx, interrupt := context.WithCancel(w.Context())
				defer interrupt()
				mishap(w, interrupt)
				result := w.ApplyUnder(ctx, withMemory(256))
				w.one.Core().Heal()
				w.one.Core().Settle()
				equal(w, "state", w.cloudVM().State(), api.Poweroff)
				w.Converge(withMemory(256))
				equal(w, "state", w.cloudVM().State(), api.Running)
				w.Fails(result, "may still stop")
			})
		})
	}
}

func TestAResizeThatTheStateBarsIsKnownAsSuch(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(disks(bootDisk)))
		w.Must(w.one.SetState("0", onesim.Suspended))
		err := w.admin.Resize(w.Context(), 0, api.Template{{Name: "MEMORY", Value: "256"}})
		equal(w, fmt.Sprint("whether the state is the cause of ", err), api.WrongState(err), true)
	})
}

func TestARefusedStopIsForgotten(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(withMemory(128))
		w.strike("one.vm.action", 0, sim.Forbidden)
		w.Fails(w.Apply(withMemory(256)), "stopping the VM")
		w.Must(w.one.SetState(w.Get(vmAddress, "id"), onesim.Poweroff))
		w.EmptyPlan(withMemory(128))
	})
}
