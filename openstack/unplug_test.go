package openstack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

var noDowntime = block("disk_policy", `on_downtime = "error"`)

func TestDetachingFromARunningServerIsDowntime(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		ends := small() + sized(2)
		w.Converge(ends)
		w.Converge(ends + w.link())
		w.expectWarning(w.Plan(ends), `from server "db"`, "/dev/vdb", "DOWNTIME")

		w.convergeWithoutWrites(ends + w.link(noDowntime))
		w.expectRefusedAtPlan(ends, "on_downtime")
		w.expectRefusedAtPlan(ends+w.link(noDowntime, `tag = "new"`), "on_downtime")
		w.taint(link)
		w.expectRefusedAtPlan(ends+w.link(noDowntime), "on_downtime")

		w.Must(w.cloud.SetServerState(w.Get(vm, "id"), stacksim.Stopped))
		attached := w.volumeOf(w.Get(data, "id"))
		w.Converge(small(`power_state = "shutoff"`) + sized(2))
		w.expectDetached(attached)
	})
}

func TestDestroyingAnAttachedVolumeIsDowntime(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small() + sized(2))
		w.Converge(small() + sized(2) + w.link())
		delete(w.State, link) // somebody else's from now on
		w.expectWarning(w.Plan(small()), `from server "db"`, "DOWNTIME")

		w.Converge(small() + sized(2, noDowntime))
		w.expectRefusedAtPlan(small(), `server "db"`)
		w.taint(data)
		w.expectRefusedAtPlan(small()+sized(2, noDowntime), "on_downtime")
	})
}

// Only the real Terraform plans resources in the order of their references.
func TestADetachIsJudgedOnceInAPlan(t *testing.T) {
	e, _ := simulated(t, stacksim.Options{})
	e.Apply(server(e) + volume(e, 1, noDowntime) + attachment(noDowntime))
	replaced := e.Apply(server(e, `user_data = "new"`) + volume(e, 1, noDowntime) + attachment())
	destroyed := e.Succeed("destroy")
	if warnings := fmt.Sprint(replaced.Warnings); strings.Contains(warnings, "DOWNTIME") {
		t.Errorf("leaving a server that is destroyed is called downtime: %s", warnings)
	}
	if warnings := fmt.Sprint(destroyed.Warnings); strings.Contains(warnings, "still attached") {
		t.Errorf("the volume is called attached: %s", warnings)
	}
	if disks := e.Truth.Disks(); len(disks) > 0 {
		t.Errorf("the cloud has %+v", disks)
	}
}
