package diskdiff

import (
	"fmt"
	"slices"
)

// SourceSetting is the name under which a new source appears in the [Change] of a Rebuild step.
// Its values are the sources' ids.
const SourceSetting = "source"

// pairNewBootSource gives the boot disk to the block that has taken its block's place, where
// nothing else says which block that is. Judging the pair then finds the new source.
func (d *differ) pairNewBootSource() {
	if d.Policy.OnBootChange != BootRebuild {
		return
	}
	at := slices.IndexFunc(d.disks, func(k *disk) bool { return k.Boot && k.free() })
	if at < 0 {
		return
	}
	boot := d.disks[at]
	// Where blocks say which one boots, an unmarked block is never the boot disk's.
	marked := boot.Block.Boot || slices.ContainsFunc(d.blocks, func(b *block) bool { return b.Boot })
	named := slices.IndexFunc(d.blocks, func(b *block) bool {
		return b.Label != "" && b.Label == boot.Block.Label || b.Device != "" && b.Device == boot.Device
	})
	place := boot.Position
	if named >= 0 {
		place = named
	}
	for _, b := range d.blocks {
		inItsPlace := !marked && boot.ours() && b.index == place
		if b.free() && (b.Boot || inItsPlace) {
			join(boot, b, "boot")
			return
		}
	}
}

// rebuilds reports whether a verdict is one for on_boot_change = "rebuild".
func (d *differ) rebuilds(k *disk, v verdict) bool {
	return k.Boot && v.newSource && d.Policy.OnBootChange == BootRebuild
}

// rebuild gives the same VM a boot disk from its block's new source.
func (d *differ) rebuild(k *disk, b *block, why string) {
	cost := d.Rules.cost(Edit{Action: Rebuild, Disk: k.Disk, Block: b.Block})
	switch cost.Method {
	case Offline:
		if k.KeepAs != "" {
			d.refuseToOverwriteKept(k, b, why)
			return
		}
		d.overwrite(k, b, Change{SourceSetting, k.Block.Source.ID, b.Source.ID}, why, cost)
	case Swap:
		unpair(k, b)
		k.swapped = why
		k.rebuilt, b.rebuilt = true, true
		if b.Device == "" {
			b.Device = k.Device // so the old disk makes way first
		}
	default:
		if cost.Why == "" {
			cost.Why = "this cloud cannot do that"
		}
		d.refuse(CauseImpossible, b.index, `The boot disk %s cannot be rebuilt (%s): %s. `+
			`Undo the edit, or set on_boot_change = "replace" in disk_policy, which destroys the VM and the disks that die with it.`,
			k.describe(), why, cost.Why)
	}
}

// overwrite gives the boot disk other contents, so its data cannot be kept.
func (d *differ) overwrite(k *disk, b *block, change Change, why string, cost Cost) {
	switch {
	case k.Block.Protect || b.Protect:
		d.refuseProtected(k.describe(), why)
		return
	case d.Policy.OnDiscard != DiscardDelete:
		d.refuse(CauseDiscard, b.index, `The boot disk %s (%s) would be overwritten, and its data lost: %s. `+
			`It cannot be kept, since %s. Undo the edit, or set on_discard = "delete" in disk_policy.`,
			k.describe(), k.Size, why, cost.Why)
		return
	}
	var v verdict
	d.judgeSize(k, b, &v)
	d.judgeSettings(k, b, &v)
	if v.swap != "" {
		d.refuse(CauseImpossible, b.index, "The boot disk %s cannot be rebuilt, since %s.", k.describe(), v.swap)
	}
	d.refusals = append(d.refusals, v.refusals...)
	size := max(k.Size, b.Size)
	d.plan.Steps = append(d.plan.Steps, v.steps...)
	d.plan.Steps = append(d.plan.Steps, Step{
		Action: Rebuild, Disk: k.ID, Block: b.index, From: size, To: size, DataLost: true, Downtime: true,
		Changes: []Change{change}, Restore: restoreIn(change),
		Reason: fmt.Sprintf(`%s, data is lost (on_discard = "delete"); %s; %s`, size, why, manner(cost)),
	})
}
