package faults_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func volumes(cloud *acctest.Cloud, n int) string {
	var config strings.Builder
	for i := range n {
		config.WriteString(cloud.Volume(fmt.Sprint("v", i)))
	}
	return config.String()
}

func TestThrottledVolumesAreCreatedOnceEach(t *testing.T) {
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, cloud)
			w.sim.Core().Inject(sim.Rule{Fault: sim.Throttle, Match: func(r sim.Request) bool { return r.Number%5 == 0 }})
			w.converge(volumes(cloud, 200))
			if got := len(w.sim.Disks()); got != 200 || len(w.state) != 200 {
				t.Errorf("the cloud has %d volumes and the state %d, want 200", got, len(w.state))
			}
		})
	})
}

func TestEndlessThrottlingEndsInAnError(t *testing.T) {
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, cloud)
			var times []time.Time
			w.sim.Core().Inject(sim.Rule{Fault: sim.Throttle, Match: func(r sim.Request) bool {
				if r.Kind.IsWrite() {
					times = append(times, time.Now())
				}
				return r.Kind.IsWrite()
			}})
			if result := w.apply(t.Context(), volumes(cloud, 1)); len(result.Errors) == 0 || len(times) < 2 || len(times) > 10 || len(w.sim.Disks()) > 0 {
				w.fail("want an error after a few tries, got %d tries", len(times))
			}
			// The simulators ask for a second, except Outscale's, which like the real cloud sends no Retry-After.
			if pause := times[1].Sub(times[0]); cloud != acctest.Outscale && pause < time.Second {
				t.Errorf("the call was repeated after %s of virtual time", pause)
			}
		})
	})
}

func TestVolumeIsCreatedOnceWhateverFails(t *testing.T) {
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		config := volumes(cloud, 1)
		for _, mishap := range mishaps {
			for n, more := 1, mishap != kill; more; n++ {
				synctest.Test(t, func(t *testing.T) {
					w := newWorld(t, cloud)
					w.applyWith(config, mishap, n)
					more = len(w.sim.Core().Requests()) > n && n < 8
					w.heal()
					w.converge(config)
					if w.sim.Core().Settle(); len(w.sim.Disks()) != 1 {
						w.fail("want one volume")
					}
				})
			}
		}
	})
}

// Enough resources are refreshed for the answers to come from lists as well.
func TestNoAnswerButNotFoundRemovesAResource(t *testing.T) {
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		synctest.Test(t, func(t *testing.T) {
			w, config := newWorld(t, cloud), volumes(cloud, 5)+cloud.Fleet(5, start)
			w.converge(config)
			for _, fault := range []sim.Fault{sim.Forbidden, sim.ServerError, sim.EmptyList, sim.Garble, sim.LostReply} {
				for skip := range 6 {
					w.sim.Core().Inject(sim.Rule{Fault: fault, Skip: skip * 4})
					result := minitf.Plan(w.online(t.Context()), w.state, "", config)
					if w.heal(); len(result.Actions) > 0 {
						t.Errorf("%s from request %d on: the plan has %v", fault, skip*4+1, result.Actions)
					}
				}
			}
			w.expectEmptyPlan(config)
		})
	})
}

// This is the test that the race detector watches: many resources share one connection.
func TestConcurrentResourcesShareAConnection(t *testing.T) {
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, cloud)
			w.converge(volumes(cloud, 3) + cloud.Fleet(5, start))
			w.converge(cloud.Fleet(5, acctest.VM{Policy: `on_discard = "keep"`, Disks: []acctest.Disk{{GiB: 6}, {GiB: 7}, {GiB: 5}, {GiB: 8}}}))
			if got := len(w.sim.Disks()); got != 5*5 {
				t.Errorf("the cloud has %d disks, want five for each of five VMs", got)
			}
			w.converge("")
		})
	})
}
