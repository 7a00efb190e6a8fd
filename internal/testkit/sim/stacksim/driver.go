package stacksim

import (
	"math"
	"strconv"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// A lab_slow_ delay passes in ticks of a kind of its own, so that it lasts as
// long as it says at any pace, and Settle still ends it.
const (
	slowWork sim.Kind = "slow driver"
	slowTick          = 50 * time.Millisecond
)

// job is the asynchronous work that one request began.
type job struct {
	kind      sim.Kind
	fault     sim.Fault
	requestID string
}

func (q *call) job(kind sim.Kind) job { return job{kind, q.fault, q.requestID} }

func (j job) vanishes() bool { return j.fault == sim.WorkVanishes }

// drive schedules the stage in which a hypervisor or storage driver acts. It
// calls done with the driver's error, or "", as the job's fault and the
// object's lab_ metadata decide.
func (c *Cloud) drive(j job, op string, metadata map[string]string, done func(failure string)) {
	var failure string
	if _, fails := metadata["lab_fail_"+op]; fails {
		failure = "lab: " + op + " fails on request"
	} else if j.fault == sim.WorkFails || j.vanishes() {
		failure = sim.FailureText
	}
	seconds, _ := strconv.ParseFloat(metadata["lab_slow_"+op], 64) // unset is no delay
	ticks := math.Ceil(min(seconds, time.Hour.Seconds()) / slowTick.Seconds())
	var wait func()
	wait = func() {
		if ticks--; ticks >= 0 {
			c.core.Later(slowWork, wait)
		} else {
			done(failure)
		}
	}
	c.core.Later(j.kind, wait)
}
