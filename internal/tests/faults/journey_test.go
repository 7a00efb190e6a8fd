package faults_test

import (
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// journey is an apply to fail, with checks of its own.
type journey struct {
	// start sets the world up, and returns the configuration to apply.
	start func(w *world) string
	// during holds however that apply ends. after holds once one more apply has converged.
	during, after func(w *world, mishap sim.Fault)
}

// sweepJourney makes a new journey for each run, so that its checks can share variables.
func sweepJourney(t *testing.T, newJourney func() journey) {
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) { sweepJourneyOn(t, cloud, newJourney) })
}

func sweepJourneyOn(t *testing.T, cloud *acctest.Cloud, newJourney func() journey) {
	t.Run("sweep", func(t *testing.T) {
		sweep(t, journeySampleSize, true, func(t *testing.T, mishap sim.Fault, n int) (requests []sim.Request) {
			synctest.Test(t, func(t *testing.T) {
				w, j := newWorld(t, cloud), newJourney()
				config := j.start(w)
				before := len(w.sim.Core().Requests())
				w.applyWith(config, mishap, n)
				requests = w.sim.Core().Requests()[before:]
				w.heal()
				j.during(w, mishap)
				w.converge(config)
				w.sim.Core().Settle()
				j.after(w, mishap)
			})
			return requests
		})
	})
}

func TestFaultSweepOfARebuild(t *testing.T) {
	sweepJourney(t, func() journey {
		var owned []sim.Disk
		sameVMAndData := func(w *world, _ sim.Fault) {
			data := w.disk(owned[1].Identity)
			if vms := w.sim.VMs(); len(vms) != 1 || vms[0].ID != owned[1].VM || data != owned[1] {
				w.fail("want the same VM with the data disk %+v; the VMs are %+v", owned[1], vms)
			}
		}
		return journey{
			start: func(w *world) string {
				vm := acctest.VM{Disks: acctest.Sizes(3), Policy: "on_boot_change = \"rebuild\"\non_discard = \"delete\""}
				w.apply(w.Context(), w.cloud.Config("db", vm))
				owned = w.fill()
				vm.Boot.NextBoot = true
				return w.cloud.Config("db", vm)
			},
			during: sameVMAndData,
			after: func(w *world, mishap sim.Fault) {
				sameVMAndData(w, mishap)
				boot := w.blockDisks()[0]
				if !boot.Boot || boot.Contents == owned[0].Contents || !w.sim.VMs()[0].Running {
					w.fail("want a running VM with a new boot disk, got %+v", boot)
				}
				if got, want := len(w.sim.Disks()), 2+w.leftovers(owned[0].Identity, false, mishap); got != want {
					w.fail("the cloud has %d disks, want %d", got, want)
				}
			},
		}
	})
}
