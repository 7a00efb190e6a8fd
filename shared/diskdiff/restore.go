package diskdiff

import (
	"cmp"
	"fmt"
)

// RestoreSetting is the name under which a snapshot's id appears in the [Change] of a Rebuild step.
const RestoreSetting = "restore_from"

func restoreIn(change Change) string {
	if change.Setting != RestoreSetting {
		return ""
	}
	return change.To
}

func (k *disk) wasRestoredFor(b *block) bool {
	return b.RestoreFrom != "" && b.RestoreFrom == k.RestoredFrom
}

// wouldSkipRestore reports whether a block that takes the disk over names contents which it has not got.
// An import is exempt, since its configuration may well name a restore of long ago.
func (k *disk) wouldSkipRestore(b *block) bool {
	mayMatch := k.wasRestoredFor(b) || b.RestoreFrom == Unknown && k.RestoredFrom != ""
	return !k.Standing.HasBlock() && b.RestoreFrom != "" && !mayMatch
}

// claimRestored is claim for a block whose disk comes from a snapshot.
func (d *differ) claimRestored(b *block) {
	for _, k := range d.disks {
		if k.Standing == Marked && k.free() && k.wasRestoredFor(b) {
			join(k, b, "marker")
			return
		}
	}
}

// restore gives a block's disk the contents of the snapshot that the block now names.
func (d *differ) restore(k *disk, b *block) {
	cost := d.Rules.cost(Edit{Action: Restore, Disk: k.Disk, Block: b.Block})
	why := "it is restored from " + Source{Snapshot, b.RestoreFrom}.String()
	switch {
	case cost.Method == Replace:
		d.restoreOnNewVM(k, b, why, cost)
	case b.RestoreFrom == Unknown:
		d.postpone(k, b)
	case cost.Method == Offline:
		d.restoredSize(b)
		d.overwrite(k, b, Change{RestoreSetting, k.Block.RestoreFrom, b.RestoreFrom}, why, cost)
	case cost.Method == Swap:
		unpair(k, b)
		k.swapped, k.restoredTo = why, b.RestoreFrom
		k.rebuilt, b.rebuilt = k.Boot, k.Boot
		b.follows = k
	default:
		d.refuse(CauseImpossible, b.index, "%s cannot be restored: %s.",
			k.describe(), cmp.Or(cost.Why, "this cloud cannot do that"))
	}
}

func (d *differ) restoreOnNewVM(k *disk, b *block, why string, cost Cost) {
	if d.Policy.OnDiscard == DiscardDelete || d.Policy.OnDiscard.Keeps() && !k.DiesWithVM {
		d.replace("%s needs a new disk: %s, and %s", k.describe(), why, cost.Why)
		return
	}
	d.refuse(CauseDiscard, b.index, "%s can be restored only on a new VM, since %s. That destroys this VM and the "+
		`disks that die with it. Undo the edit, or set on_discard = "delete" in disk_policy.`, k.describe(), cost.Why)
}

// restoredSize is the block's size, unless that leaves it to the snapshot.
func (d *differ) restoredSize(b *block) Size {
	least := d.Snapshots[b.RestoreFrom]
	if b.Size > 0 && b.Size < least && d.Policy.OnShrink != ShrinkIgnore {
		d.refuse(CauseShrink, b.index, `The snapshot %s has %s, and does not fit the %s of %s. `+
			`Set the size to %[2]s or more, or set on_shrink = "ignore" in disk_policy.`,
			b.RestoreFrom, least, b.Size, b.name())
	}
	return max(b.Size, least)
}

func (d *differ) restoreStep(b *block) Step {
	step := Step{Action: Add, Block: b.index, To: d.restoredSize(b), Restore: b.RestoreFrom}
	step.Reason = "from " + Source{Snapshot, b.RestoreFrom}.String()
	if step.To > 0 {
		step.Reason = fmt.Sprintf("%s %s", step.To, step.Reason)
	}
	if b.KeepAs != Unknown {
		step.KeepAs = b.KeepAs
	}
	if old := b.follows; old != nil {
		step.From, step.Device, step.Downtime = old.Size, cmp.Or(b.Device, old.Device), true
	}
	return step
}

// resumeRestores finds the old disks of restores that were cut short after the new disk got the name.
// They go by on_discard like any others, and are not kept under that name too.
func (d *differ) resumeRestores() {
	for _, b := range d.blocks {
		if b.disk == nil || b.KeepAs == "" || !b.disk.wasRestoredFor(b) {
			continue
		}
		for _, k := range d.disks {
			if k.free() && k.ours() && k.Block.KeepAs == b.KeepAs {
				k.swapped, k.restoredTo = "it has been restored", b.RestoreFrom
			}
		}
	}
}
