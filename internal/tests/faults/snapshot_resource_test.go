package faults_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func (w *world) expectSameSnapshots(config string) {
	w.Helper()
	before := w.sim.(sim.Snapshotter).Snapshots()
	w.mustApply(config)
	if now := w.sim.(sim.Snapshotter).Snapshots(); !slices.Equal(now, before) {
		w.fail("the snapshots were %+v, and are %+v", before, now)
	}
}

// Such values are unknown when they come from a VM that is being replaced.
func TestAnUnknownValueReplacesNoSnapshot(t *testing.T) {
	onEachCloud(t, func(w *world) {
		config := w.cloud.Config("db", acctest.VM{Disks: []acctest.Disk{{GiB: 3, Label: "data"}}})
		w.mustApply(config)
		w.mustApply(config + w.snapshotOfVM(`disks = ["data"]`))
		w.expectSameSnapshots(config + w.snapshotOfVM("disks = "+minitf.Unknown(`["data"]`)))
		w.expectSameSnapshots(config + w.snapshotOfVM("disks = ["+minitf.Unknown(`"data"`)+"]"))
	})
	onCloud(t, acctest.OpenStack, func(w *world) {
		config := w.cloud.Config("db", acctest.VM{})
		w.mustApply(config)
		w.mustApply(config + w.snapshotOfVM())
		region := acctest.Quote(w.vm().Get("region").String())
		w.expectSameSnapshots(config + w.snapshotOfVM("region = "+minitf.Unknown(region)))
		w.expectSameSnapshots(config + w.snapshotOfVM("region = "+region))
	})
}

func TestLosingOneSnapshotOfAnImportedSetKeepsTheOthers(t *testing.T) {
	onCloud(t, acctest.Outscale, func(w *world) {
		config := w.cloud.Config("db", acctest.VM{Disks: []acctest.Disk{{GiB: 3, Label: "data"}, {GiB: 4, Label: "wal"}}})
		w.mustApply(config)
		config += w.snapshotOfVM(`disks = ["data", "wal"]`)
		w.mustApply(config)
		id := "outscale/" + w.snapshot().Get("id").String()
		w.state = minitf.Import(w.online(w.Context()), w.state, "", "multidisk_snapshot.it", id).State
		w.expectEmptyPlan(config)

		lost := w.snapshot().Get("ids.wal").String()
		elsewhere := minitf.Import(w.online(w.Context()), nil, "", "outscale_snapshot.it", lost)
		minitf.Apply(w.online(w.Context()), elsewhere.State, "", "")
		w.expectSnapshots(1)
		w.expectSameSnapshots(config)
		w.expectSameSnapshots(config)
	})
}

func TestASnapshotNamesTheDisksThatItLeavesOut(t *testing.T) {
	onCloud(t, acctest.OpenNebula, func(w *world) {
		config := w.cloud.Config("db", acctest.VM{Extra: "disk {\nvolatile_type = \"fs\"\nsize = 10\nlabel = \"scratch\"\n}"})
		w.mustApply(config)
		const want = `"scratch": OpenNebula cannot save a volatile disk`
		w.expectWarning(minitf.Plan(w.online(w.Context()), w.state, "", config+w.snapshotOfVM()), want)
		unknown := w.cloud.Snapshot("vm_id = " + minitf.Unknown(fmt.Sprintf("%q", w.vm().Get("id"))))
		w.expectWarning(w.mustApply(config+unknown), want)
	})
}

func TestASnapshotCountsTowardsTheQuota(t *testing.T) {
	for cloud, limit := range map[*acctest.Cloud]func(sim.Cloud){
		acctest.OpenStack: func(c sim.Cloud) { c.(*stacksim.Cloud).SetQuota(stacksim.Quota{GiB: 20}) },
		acctest.Outscale:  func(c sim.Cloud) { c.(*oscsim.Cloud).SetQuota("snapshot_limit", 1) },
	} {
		onCloud(t, cloud, func(w *world) {
			config := cloud.Config("db", acctest.VM{Disks: []acctest.Disk{{GiB: 3, Label: "data"}}})
			w.mustApply(config)
			limit(w.sim)
			plan := func(snapshot string) minitf.Result {
				return minitf.Plan(w.online(w.Context()), w.state, "", config+snapshot)
			}
			w.expectWarning(plan(w.snapshotOfVM()), "does not fit the quota")
			if warnings := plan(w.snapshotOfVM(`disks = ["data"]`)).Warnings; len(warnings) != 1 {
				w.fail("want only the preview for a snapshot that fits, got %q", warnings)
			}
		})
	}
}
