package diskdiff

import (
	"cmp"
	"fmt"
)

// KeepSetting is the name under which a new KeepAs appears in a [Change]. An empty To gives the
// name up. A cloud that answers Swap names a disk by saving it, and then attaches the copy.
const KeepSetting = "keep_as"

// Stored is a disk with a name that exists apart from the VM that asks for it.
type Stored struct {
	ID   string
	Size Size
	// Source is what it was made from, or zero if it was blank or that is not known.
	Source Source
	// RestoredFrom is as in [Disk].
	RestoredFrom string
	// Holder is what messages call the VM that has it, and LastHolder the one that had it last.
	Holder, LastHolder string
	// Obstacle says why this VM cannot have it, such as its zone, and gives the way out.
	Obstacle string
}

// unkeepable says why a block cannot have the name that it has, or returns "".
func unkeepable(b Block, rules Rules) string {
	switch {
	case b.KeepAs == "" || b.KeepAs == Unknown:
		return ""
	case b.Fixed:
		return "a local or ephemeral disk cannot outlive its VM"
	case b.Source.Kind == Volume:
		return "it names a volume by id, which belongs to that volume's own resource. Drop one of the two"
	case b.Settings[rules.DeleteWithVM] == "true":
		return rules.DeleteWithVM + " = true would delete that disk with its VM. Drop one of the two"
	default:
		return ""
	}
}

func (d *differ) pairByName() {
	ofBlock := func(b *block) string { return b.KeepAs }
	d.pairByKey("keep_as", func(k *disk) string { return k.KeepAs }, ofBlock, always)
	// The name may have been taken off the disk outside Terraform.
	d.pairByKey("former keep_as", func(k *disk) string { return k.Block.KeepAs }, ofBlock, always)
}

func (d *differ) isStored(b *block) bool {
	_, stored := d.Stored[b.KeepAs]
	return stored
}

func (k *disk) isKeptBy(b *block) bool { return b.KeepAs != "" && b.KeepAs == k.KeepAs }

// namesAnotherDisk reports whether a block's name cannot become that of the disk that it is paired with.
func (d *differ) namesAnotherDisk(k *disk, b *block) bool {
	if b.KeepAs == "" || k.isKeptBy(b) {
		return false
	}
	return d.isStored(b) || k.KeepAs != "" && b.KeepAs != k.Block.KeepAs
}

// rebuildsBySwap reports whether a boot block's new source gives the same VM another disk. That
// must still hold once the new disk exists under its name, as it does after an apply that failed.
func (d *differ) rebuildsBySwap(k *disk, b *block) bool {
	return d.Policy.OnBootChange == BootRebuild && b.Source.known() && !k.hasSource(b.Source) &&
		d.Rules.cost(Edit{Action: Rebuild, Disk: k.Disk, Block: b.Block}).Method == Swap
}

// renamedBy reports whether a block gives its disk a name, or gives up the one that it had given.
func (k *disk) renamedBy(b *block) bool {
	ignored := k.Ignored && b.KeepAs == k.Block.KeepAs
	return !ignored && b.KeepAs != k.KeepAs && (b.KeepAs != "" || k.Block.KeepAs != "")
}

func (d *differ) remarkOnUnusedSource(k *disk, b *block) {
	if k.ours() && b.Source.known() && b.Source != k.Block.Source {
		d.remark(k, "it stays as it is, since the source counts only while no disk has the name %q", k.KeepAs)
	}
}

// refuseNewKeptBootSource reports whether it has refused.
func (d *differ) refuseNewKeptBootSource() bool {
	for _, b := range d.blocks {
		k := b.disk
		if k != nil && k.Boot && k.ours() && k.isKeptBy(b) && b.Source.known() && b.Source != k.Block.Source {
			d.refuseKeptBootSource(b, k.Block.Source)
			return true
		}
	}
	return false
}

func (d *differ) refuseKeptBootSource(b *block, had Source) {
	d.refuse(CauseKept, b.index, "The boot disk %q was made from %s, and its block now says %s. Choose one: "+
		"to go on booting from that disk, put the source back; to boot from the new source, give keep_as another "+
		"name or remove it. The old disk then stays under its name.", b.KeepAs, had, b.Source)
}

// swapsBeforeNaming reports whether a new setting would take away the disk that its block is to name.
func (k *disk) swapsBeforeNaming(b *block, v verdict) bool {
	return k.KeepAs == "" && b.KeepAs != "" && !v.newBoot
}

func (d *differ) refuseSwapBeforeNaming(k *disk, b *block, why string) {
	d.refuse(CauseKept, b.index, "%s has no keep_as name yet, and the same edit takes it from the VM (%s). "+
		"Apply keep_as first, by itself, and then make the rest of the edit.", k.describe(), why)
}

func (d *differ) refuseToOverwriteKept(k *disk, b *block, why string) {
	d.refuse(CauseImpossible, b.index, "The boot disk %s is kept as %q, and a rebuild would overwrite it: %s. "+
		`To keep that disk, set on_boot_change = "replace" in disk_policy. `+
		"To give its data up, first remove keep_as in an apply of its own.", k.describe(), k.KeepAs, why)
}

// saveUnderName parts a disk from its block, which then gets a copy with the name.
func (d *differ) saveUnderName(k *disk, b *block, why string) {
	unpair(k, b)
	k.savedAs, k.swapped = b.KeepAs, why
	k.rebuilt, b.rebuilt = k.Boot, k.Boot
	b.follows = k
}

// addStep describes the disk that a block without one gets: the one with its name, or else a new one.
func (d *differ) addStep(b *block) Step {
	stored, exists := d.Stored[b.KeepAs]
	own := cmp.Or(b.follows, d.byName[b.KeepAs])
	switch {
	case exists:
		return d.reattachStored(b, stored)
	case b.RestoreFrom != "" && (own == nil || own.restoredTo != ""):
		return d.restoreStep(b)
	case own != nil:
		return Step{
			Action: Add, Block: b.index, From: own.Size, To: max(own.Size, b.Size), Reattached: true, Downtime: true,
			KeepAs: b.KeepAs, Device: cmp.Or(b.Device, own.Device),
			Reason: fmt.Sprintf("%s, %q with its data", sizes(own.Size, b.Size), b.KeepAs),
		}
	}
	step := newDiskStep(b.index, b.Block)
	if b.KeepAs == Unknown {
		step.Reason += ", unless keep_as turns out to name a disk, which it then gets"
	} else if b.KeepAs != "" {
		step.KeepAs = b.KeepAs
		step.Reason += fmt.Sprintf(", since no disk is kept as %q yet", b.KeepAs)
	}
	return step
}

func (d *differ) reattachStored(b *block, stored Stored) Step {
	name := fmt.Sprintf("%q (id %s)", b.KeepAs, stored.ID)
	var blank Source
	switch {
	case stored.Obstacle != "":
		d.refuse(CauseKept, b.index, "The disk %s cannot be attached: %s.", name, stored.Obstacle)
	case b.Boot && b.Source.known() && stored.Source != blank && stored.Source != b.Source:
		d.refuseKeptBootSource(b, stored.Source)
	case b.RestoreFrom != "" && b.RestoreFrom != Unknown && b.RestoreFrom != stored.RestoredFrom:
		d.refuse(CauseKept, b.index, "The disk %s exists, and was not restored from %s. Attach it first, with "+
			"restore_from as it was or left out. Then set restore_from in an apply of its own.", name, b.RestoreFrom)
	case b.Size > 0 && b.Size < stored.Size && d.Policy.OnShrink != ShrinkIgnore:
		d.refuse(CauseShrink, b.index, `The disk %s has %s and cannot shrink to %s. A kept disk is never made anew. `+
			`Set the size to %[2]s or more, or set on_shrink = "ignore" in disk_policy.`, name, stored.Size, b.Size)
	}
	reason := fmt.Sprintf("%s, %s with its data", sizes(stored.Size, b.Size), name)
	switch {
	case stored.Holder != "":
		reason += ", once " + stored.Holder + " has let it go"
	case stored.LastHolder != "":
		reason += ", last on " + stored.LastHolder
	}
	return Step{
		Action: Add, Block: b.index, From: stored.Size, To: max(stored.Size, b.Size),
		KeepAs: b.KeepAs, Stored: stored.ID, Reason: reason,
	}
}

func sizes(has, wanted Size) string {
	if wanted > has {
		return fmt.Sprintf("%s -> %s", has, wanted)
	}
	return has.String()
}

// doomedRefusal is for a disk with a name that has been set to die with its VM outside Terraform.
func doomedRefusal(k *disk) Refusal {
	return Refusal{CauseKept, NoBlock, fmt.Sprintf("%s is kept as %q, but the cloud would delete it with its VM. "+
		"First apply a configuration whose block has that keep_as, which corrects it.", k.describe(), k.KeepAs)}
}
