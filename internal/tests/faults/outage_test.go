package faults_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func inWorld(t *testing.T, test func(w *world)) {
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		synctest.Test(t, func(t *testing.T) { test(newWorld(t, cloud)) })
	})
}

// outageAfter fails every request for a while, from the first write of a kind.
func (w *world) outageAfter(kind sim.Kind, fault sim.Fault, length time.Duration) {
	var start time.Time
	w.sim.Core().Inject(sim.Rule{Fault: fault, Match: func(r sim.Request) bool {
		if start.IsZero() && r.Kind == kind {
			start = time.Now()
			return false
		}
		return !start.IsZero() && time.Since(start) < length
	}})
}

func TestWaitsSurviveAnOutage(t *testing.T) {
	for _, fault := range []sim.Fault{sim.ServerError, sim.Throttle, sim.LostReply, sim.Hang} {
		t.Run(string(fault), func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.outageAfter(sim.CreateVM, fault, 2*time.Minute)
				w.converge(w.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(3)}))
				w.outageAfter(sim.GrowDisk, fault, 2*time.Minute)
				w.converge(w.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(5)}))
				if disks := w.blockDisks(); len(w.sim.VMs()) != 1 || disks[1].MiB != 5*1024 {
					w.fail("want one VM with a disk of 5 GiB")
				}
				w.outageAfter(sim.DeleteVM, fault, 2*time.Minute)
				w.converge("")
			})
		})
	}
}

func TestWaitThatTimesOutInAnOutageSaysSo(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(w.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(3)}))
		w.outageAfter(sim.GrowDisk, sim.ServerError, 24*time.Hour)
		result := w.apply(w.Context(), w.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(5)}))
		if text := strings.Join(result.Errors, "\n"); !strings.Contains(text, "does not answer") || !strings.Contains(text, "500") {
			w.fail("the error does not name the outage")
		}
	})
}

func TestTimeoutOfZeroOrLessIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, limit := range []string{`create = "0s"`, `update = "-5m"`, `delete = "0"`} {
			result := w.apply(w.Context(), w.cloud.Config("db", acctest.VM{Extra: "timeouts {\n" + limit + "\n}"}))
			if !strings.Contains(strings.Join(result.Errors, "\n"), "must be more than zero") || len(w.sim.VMs()) > 0 {
				w.fail("%s is not refused at plan", limit)
			}
		}
	})
}
