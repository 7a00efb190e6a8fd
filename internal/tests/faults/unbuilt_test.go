package faults_test

import (
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// No read has shown such a VM's disks, so none of them is news to its delete.
func TestAVMWhoseCreateTimedOutCanBeDestroyed(t *testing.T) {
	onEachCloud(t, func(w *world) {
		w.sim.Core().SetPace(time.Minute, sim.CreateVM)
		impatient := acctest.VM{Disks: acctest.Sizes(3), Extra: "timeouts {\ncreate = \"10s\"\n}"}
		if result := w.apply(w.Context(), w.cloud.Config("db", impatient)); len(result.Errors) == 0 || len(w.state) == 0 {
			w.fail("want a failed create whose VM is in state")
		}
		destroy := minitf.Save(w.online(w.Context()), w.state, "", "")
		w.sim.Core().Settle()
		if result := destroy.Apply(w.online(w.Context()), 1); len(result.Errors) > 0 {
			w.fail("the destroy fails: %q", result.Errors)
		}
		if w.sim.Core().Settle(); len(w.sim.VMs()) > 0 || len(w.sim.Disks()) > 0 {
			w.fail("the cloud still has %+v", w.sim.VMs())
		}
	})
}
