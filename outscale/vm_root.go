package outscale

import (
	"context"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// rootSwapCost answers on_boot_change = "rebuild".
func rootSwapCost(edit diskdiff.Edit) diskdiff.Cost {
	var why string
	switch {
	case !edit.Disk.Standing.HasBlock():
		// Only a mapping keeps the old root in state while it is unlinked.
		why = "the root has no mapping yet; first apply one for " + api.RootDevice + " without snapshot_id"
	case edit.Block.Source.ID == "":
		why = "a new root needs a snapshot_id, since only a new VM gets its root from an image"
	default:
		return diskdiff.Cost{Method: diskdiff.Swap}
	}
	return diskdiff.Cost{Method: diskdiff.Impossible, Why: why}
}

// checkImageChange keeps on_boot_change = "rebuild" from replacing a VM for its image alone.
func checkImageChange(p *lifecycle.Plan) error {
	if p.Policy.OnBootChange != diskdiff.BootRebuild || !slices.Equal(p.ReplacedBy(), []string{"image_id"}) {
		return nil
	}
	edit := "changes"
	if !p.Planned.Known("image_id") {
		edit = "is not known until apply"
	}
	return errorAt("image_id", "image_id %s, and the VM cannot be rebuilt for that: Outscale has no call that "+
		"changes a VM's image or the product codes that come with it. Keep image_id, and set snapshot_id in the "+
		`mapping for %s to a snapshot of the new system. Or set on_boot_change = "replace" in disk_policy, `+
		"which destroys the VM and the disks that die with it.", edit, api.RootDevice)
}

// swapsRoot reports whether a plan gives the VM a new root, and whether an unknown value may turn out to.
func swapsRoot(p *lifecycle.Plan) (does, may bool) {
	restorable := !rootMapping(p.Config).IsNull() && !unset(rootMapping(p.Config), diskdiff.RestoreSetting)
	if p.Policy.OnBootChange != diskdiff.BootRebuild && !restorable {
		return false, false
	}
	draft := p.Blocks.Draft(mappingRules(p.Prior))
	does = slices.ContainsFunc(draft.Steps, func(step diskdiff.Step) bool { return step.Boot })
	undecided := func(disk tfdisk.Disk) bool { return disk.Boot && slices.Contains(draft.Undecided, disk.ID) }
	return does, slices.ContainsFunc(p.Blocks.Recorded(), undecided)
}

// markUnfinishedRootSwap says which disk is the boot disk after a root swap was cut short. Until a new
// root is linked, that is still the old one. From then until a mapping has claimed the new root, it is
// neither, so that the swap ends as that of a data volume does: with no second stop.
func markUnfinishedRootSwap(op *lifecycle.Operation, disks []tfdisk.Disk) {
	old := slices.IndexFunc(disks, func(disk tfdisk.Disk) bool {
		return disk.Device == "" && swappedDevice(parseTags(disk.Settings[allTags]), op.ID()) == api.RootDevice
	})
	linked := slices.IndexFunc(disks, func(disk tfdisk.Disk) bool { return disk.Boot })
	switch {
	case old < 0:
	case linked < 0:
		disks[old].Boot = true
	case (disks[linked].Marker != "" || disks[linked].KeepAs != "") &&
		!slices.Contains(ownedVolumes(op), disks[linked].ID):
		root := &disks[linked]
		root.Boot, root.Builtin, root.Source = false, false, snapshotSource(root.Settings["snapshot_id"])
	}
}

// readyToUnlink stops the VM if the disk is its root. It refuses to unplug a disk
// from a running VM that the plan took to be stopped.
func (m vmDisks) readyToUnlink(ctx context.Context, disk tfdisk.Disk) error {
	switch {
	case disk.Device == "":
		return nil
	case halted(m.op.Prior.String("state")):
		return expectStopped(ctx, m.client, m.id)
	case disk.Boot:
		*m.stopped = true
		return m.client.Stop(ctx, m.id)
	default:
		return nil
	}
}

// restart starts a VM that was stopped for a new root, whichever root it has by now.
func (m vmDisks) restart(ctx context.Context) error {
	if !*m.stopped || m.op.State.String("state") == api.Stopped {
		return nil
	}
	if _, linked, err := m.volumeAt(ctx, api.RootDevice); err == nil && !linked {
		return fmt.Errorf("the VM is left stopped, with no volume at %s; the next apply links one and starts it",
			api.RootDevice)
	}
	return startAgain(ctx, m.client, m.id)
}
