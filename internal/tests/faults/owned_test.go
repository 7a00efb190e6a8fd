package faults_test

import (
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// On OpenNebula the provider itself deletes the image of a disk that has given up its name.
func TestFaultSweepOfOnceKeptImages(t *testing.T) {
	cloud := acctest.OpenNebula
	for name, c := range map[string]struct {
		config string
		disks  int
	}{
		"delete":  {cloud.Config("db", acctest.VM{Policy: `on_discard = "delete"`}), 1},
		"destroy": {"", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sweepJourneyOn(t, cloud, func() journey {
				return journey{
					start: func(w *world) string {
						w.apply(w.Context(), cloud.Config("db", keeping(3)))
						w.converge(cloud.Config("db", acctest.VM{Disks: acctest.Sizes(3)}))
						return c.config
					},
					during: func(*world, sim.Fault) {},
					after: func(w *world, _ sim.Fault) {
						if got := len(w.sim.Disks()); got != c.disks {
							w.fail("the cloud has %d disks, want %d", got, c.disks)
						}
					},
				}
			})
		})
	}
}
