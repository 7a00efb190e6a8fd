package openstack_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func TestDiskEditsByServerState(t *testing.T) {
	const locked = "locked"
	// What each state refuses. The configuration leaves the power state as it is.
	const attaching = "add remove attach detach"
	for state, refused := range map[stacksim.ServerState]string{
		stacksim.Stopped: "", stacksim.Shelved: "", stacksim.VerifyResize: "", stacksim.Migrating: "",
		stacksim.Suspended: attaching, stacksim.Rescued: attaching, stacksim.Failed: attaching, locked: attaching,
		stacksim.Offloaded: "grow retype enlarge", stacksim.Paused: "remove detach",
	} {
		for _, edit := range strings.Fields("grow retype flag enlarge " + attaching) {
			t.Run(string(state)+"/"+edit, func(t *testing.T) {
				inProcess(t, stacksim.Options{}, func(w *world) { w.editIn(state, edit, slices.Contains(strings.Fields(refused), edit)) })
			})
		}
	}
}

func (w *world) editIn(state stacksim.ServerState, edit string, refused bool) {
	const still = "lifecycle { ignore_changes = [power_state] }"
	machine, standalone := small(still, blank(3)), sized(2, online)
	w.Converge(machine + standalone)
	id, linked := w.Get(vm, "id"), w.link()
	if edit != "attach" {
		w.Converge(machine + standalone + linked)
	}
	if state == "locked" {
		w.Must(w.cloud.SetServerLock(id, true))
	} else {
		w.Must(w.cloud.SetServerState(id, state))
	}
	config := map[string]string{
		"grow":    small(still, blank(4)) + standalone + linked,
		"retype":  small(still, blank(3, typed("fast"))) + standalone + linked,
		"flag":    small(still, blank(3, dying)) + standalone + linked,
		"add":     small(still, blank(3), blank(5)) + standalone + linked,
		"remove":  small(still) + standalone + linked,
		"enlarge": machine + sized(4, online) + linked,
		"attach":  machine + standalone + linked,
		"detach":  machine + standalone,
	}[edit]
	if refused {
		w.Fails(w.Plan(config), strings.TrimSuffix(string(state), "_offloaded"))
		return
	}
	if state == stacksim.Migrating {
		defer time.AfterFunc(time.Minute, func() { w.Must(w.cloud.SetServerState(id, stacksim.Active)) }).Stop()
	}
	before := w.cloud.Disks()
	w.Converge(config)
	if slices.Equal(before, w.cloud.Disks()) && state != stacksim.Offloaded {
		w.Errorf("the disks are still %+v", before)
	}
}

func TestSuspendedServerThatTheApplyResumesGetsItsDisks(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small())
		w.Must(w.cloud.SetServerState(w.Get(vm, "id"), stacksim.Suspended))
		w.Converge(small(blank(2)))
		if got := w.blockVolume(0); got.VM != w.Get(vm, "id") {
			w.Errorf("the volume is %+v", got)
		}
	})
	e, cloud := simulated(t, stacksim.Options{})
	e.Apply(server(e) + volume(e, 2))
	e.Must(cloud.SetServerState(id(e, vm), stacksim.Suspended))
	e.Apply(server(e) + volume(e, 2) + attachment())
	if got := disk(e, data); got.VM != id(e, vm) {
		e.Errorf("the volume is %+v", got)
	}
}
