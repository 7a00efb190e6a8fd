package faults_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// Whatever follows an add that was cut short, its disk is attached to a block, gone, or named.
func TestDiskOfAnUnfinishedAddIsNeverLeftInSilence(t *testing.T) {
	before, adding := acctest.VM{Disks: acctest.Sizes(3)}, acctest.VM{Disks: acctest.Sizes(3, 4)}
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		const policy = `on_discard = "delete"`
		nexts := []string{
			cloud.Config("db", acctest.VM{Disks: before.Disks, Policy: policy}),
			cloud.Config("db", acctest.VM{Disks: acctest.Sizes(3, 6), Policy: policy}),
			"",
		}
		var requests int
		synctest.Test(t, func(t *testing.T) { requests = requestsOf(t, cloud, before, adding) })
		for n := 1; n <= requests; n++ {
			for i, mishap := range []sim.Fault{interrupt, sim.Forbidden} {
				for j, next := range nexts {
					if !soak && (n+i)%len(nexts) != j {
						continue
					}
					synctest.Test(t, func(t *testing.T) {
						w := newWorld(t, cloud)
						w.apply(t.Context(), cloud.Config("db", before))
						w.applyWith(cloud.Config("db", adding), mishap, n)
						w.heal()
						w.sim.Core().Settle()
						w.expectLooseDisksNamed(w.apply(t.Context(), next))
					})
				}
			}
		}
	})
}

// requestsOf counts the requests of an apply that goes well.
func requestsOf(t *testing.T, cloud *acctest.Cloud, from, to acctest.VM) int {
	w := newWorld(t, cloud)
	w.apply(t.Context(), cloud.Config("db", from))
	before := len(w.sim.Core().Requests())
	w.apply(t.Context(), cloud.Config("db", to))
	return len(w.sim.Core().Requests()) - before
}

func (w *world) expectLooseDisksNamed(result minitf.Result) {
	w.Helper()
	w.sim.Core().Settle()
	told := strings.Join(slices.Concat(result.Warnings, result.Errors), "\n")
	for _, disk := range w.sim.Disks() {
		// The preview of a destroy names a disk by its device.
		if disk.VM == "" && !strings.Contains(told, disk.ID) && !strings.Contains(told, "kept and left behind") {
			w.fail("%+v is left behind, and all that is said is:\n%s", disk, told)
		}
	}
}

func TestLeftoverIsNamedUntilItIsUsed(t *testing.T) {
	inWorld(t, func(w *world) {
		if w.cloud == acctest.OpenNebula {
			w.Skip("a disk is made by attaching it")
		}
		before, adding := w.cloud.Config("db", acctest.VM{}), w.cloud.Config("db", acctest.VM{Disks: acctest.Sizes(4)})
		w.converge(before)
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		w.sim.Core().Inject(sim.Rule{Match: func(r sim.Request) bool {
			if r.Kind == sim.CreateDisk {
				cancel()
			}
			return false
		}})
		w.apply(ctx, adding)
		w.heal()
		leftover := w.sim.Disks()[1]
		for range 2 {
			if told := strings.Join(w.apply(w.Context(), before).Warnings, "\n"); !strings.Contains(told, leftover.ID+" is left over") {
				w.fail("no warning names %s: %s", leftover.ID, told)
			}
		}
		w.converge(adding)
		if result := w.apply(w.Context(), adding); len(result.Warnings) > 0 || w.blockDisks()[1].Identity != leftover.Identity {
			w.fail("want the leftover in use and no warning, got %q", result.Warnings)
		}
	})
}
