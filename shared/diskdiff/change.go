package diskdiff

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const matchedBySize = "matched by size; labels make that certain"

// verdict gathers what the differences between a disk and its block call for.
type verdict struct {
	steps    []Step
	refusals Refusals
	// swap is why the disk cannot stay, and couldSwap why it may turn out not to.
	swap, couldSwap string
	// newBoot says that the user has asked for another disk in so many words,
	// which for a boot disk replaces the VM without asking on_discard.
	newBoot bool
	// newSource says that the block describes another disk altogether. For a
	// data disk that is a removal and an addition, which are made in place.
	newSource bool
	// saveWhy is why the disk can get its name only by being saved and attached again.
	saveWhy string
}

// judgePair decides what becomes of a disk that has a block.
func (d *differ) judgePair(k *disk, b *block) {
	if k.ours() && k.Block.Boot != b.Boot && (k.Boot || b.Boot) {
		d.replace("%s changes its part in booting the VM", k.describe())
		return
	}
	var v verdict
	switch {
	case b.KeepAs == Unknown:
		d.postpone(k, b)
		return
	case d.namesAnotherDisk(k, b):
		why := fmt.Sprintf("its block now asks for the disk %q", b.KeepAs)
		v = verdict{swap: why, newBoot: true, newSource: !k.Boot || d.rebuildsBySwap(k, b)}
	case k.ours() && b.RestoreFrom != "" && b.RestoreFrom != k.Block.RestoreFrom:
		d.restore(k, b)
		return
	case k.wouldSkipRestore(b):
		d.refuse(CauseImpossible, b.index, "%s is new to this configuration, and cannot be restored in the same apply. "+
			"Apply %s without restore_from first, and set it in the next.", k.describe(), b.name())
		return
	case k.isKeptBy(b), !k.ours() && k.wasRestoredFor(b):
		d.remarkOnUnusedSource(k, b)
		d.judgeSize(k, b, &v)
		d.judgeSettings(k, b, &v)
	case !b.Source.known():
		v = verdict{couldSwap: "its source is not known until apply", newBoot: true, newSource: true}
	case !k.hasSource(b.Source):
		from := k.Block.Source
		if !k.Standing.HasBlock() {
			from = k.Source
		}
		why := fmt.Sprintf("its source changes from %s to %s", from, b.Source)
		v = verdict{swap: why, newBoot: true, newSource: true}
	default:
		d.judgeSize(k, b, &v)
		d.judgeSettings(k, b, &v)
	}

	switch {
	case v.swap != "":
		d.swap(k, b, v)
	case v.saveWhy != "":
		d.saveUnderName(k, b, v.saveWhy)
	case v.couldSwap != "" && (k.ours() || k.Standing == Builtin) && d.swapReplaces(k, v) && !d.rebuilds(k, v):
		d.replace("%s may need a new disk: %s", k.describe(), v.couldSwap)
	case v.couldSwap != "" && (!k.Boot || d.rebuilds(k, v)):
		d.postpone(k, b)
	default:
		if !k.Standing.HasBlock() {
			d.remark(k, "already attached, and taken over by %s", b.name())
		}
		d.remarkOnProtection(k, b)
		d.plan.Steps = append(d.plan.Steps, v.steps...)
	}
	// Not even a swap may slip a smaller disk past on_shrink.
	for _, refusal := range v.refusals {
		if v.swap == "" || refusal.Cause == CauseShrink {
			d.refusals = append(d.refusals, refusal)
		}
	}
}

// postpone leaves it to the apply to say whether a block keeps its disk.
func (d *differ) postpone(k *disk, b *block) {
	unpair(k, b)
	b.leaveUndecided()
	d.await(k)
}

func (d *differ) swapReplaces(k *disk, v verdict) bool {
	if k.Boot {
		return v.newBoot || d.Rules.NeverSwap || d.Policy.OnDiscard == DiscardDelete
	}
	return d.Rules.NeverSwap && !v.newSource
}

// swap parts a disk from its block, which leaves a removal and an addition.
func (d *differ) swap(k *disk, b *block, v verdict) {
	switch {
	case !k.ours() && (k.Standing != Builtin || !k.Boot || !v.newBoot):
		d.refuse(CauseImpossible, b.index, "%s is new to this configuration and differs from %s: %s. "+
			"Describe the disk as it is, in a block with a label, apply, and then edit.",
			k.describe(), b.name(), v.swap)
	case k.swapsBeforeNaming(b, v):
		d.refuseSwapBeforeNaming(k, b, v.swap)
	case d.rebuilds(k, v):
		d.rebuild(k, b, v.swap)
	case d.swapReplaces(k, v):
		d.replace("%s needs a new disk: %s", k.describe(), v.swap)
	case k.Boot:
		d.refuse(CauseDiscard, b.index, "The boot disk %s (%s) cannot be changed in place: %s. "+
			"It is never pulled from its VM. "+
			`Undo the edit, or set on_discard = "delete" in disk_policy to replace the VM.`,
			k.describe(), k.Size, v.swap)
	default:
		unpair(k, b)
		k.swapped = v.swap
	}
}

func (d *differ) judgeSize(k *disk, b *block, v *verdict) {
	switch {
	case k.Ignored && b.Size == k.Block.Size:
	case b.Source.Kind == Volume:
		if b.Size != k.Block.Size && b.Size > 0 && b.Size != k.Size {
			d.remark(k, "its size belongs to the volume's own resource and is not changed from here")
		}
	case b.Size == UnknownSize:
		if d.Policy.OnShrink == ShrinkReplace && k.ours() && k.Block.Size > 0 && k.canBeMadeAnew() {
			v.couldSwap = `its size is not known until apply, and on_shrink is "replace"`
			v.newBoot = true
		}
	case b.Size > k.Size:
		step := Step{Action: Grow, Disk: k.ID, Block: b.index, From: k.Size, To: b.Size}
		what := fmt.Sprintf("%s -> %s", k.Size, b.Size)
		cost := d.Rules.cost(Edit{Action: Grow, Disk: k.Disk, Block: b.Block})
		if d.inPlace(k, b, v, "size "+what, cost) {
			step.Downtime = cost.Method == Offline
			step.Reason = what + ", " + manner(cost)
			v.steps = append(v.steps, step)
		}
	case b.Size > 0 && b.Size < k.Size:
		d.judgeShrink(k, b, v)
	}
}

func (d *differ) judgeShrink(k *disk, b *block, v *verdict) {
	if d.Policy.OnShrink == ShrinkIgnore {
		return
	}
	if k.ours() && b.Size == k.Block.Size {
		d.plan.Remarks = append(d.plan.Remarks, Remark{Disk: k.ID, Outgrown: true,
			Text: fmt.Sprintf("grown outside Terraform: it has %s, and the configuration says %s", k.Size, b.Size)})
		return
	}
	wayOut := fmt.Sprintf(`Set the size to %s or more, or set on_shrink in disk_policy: `+
		`"ignore" treats the size as a floor, and "replace" makes a new, smaller disk.`, k.Size)
	if d.Policy.OnShrink == ShrinkReplace {
		if k.ours() && b.Size < k.Block.Size && k.canBeMadeAnew() && b.KeepAs == "" {
			v.swap = fmt.Sprintf(`it shrinks from %s to %s (on_shrink = "replace")`, k.Size, b.Size)
			v.newBoot = true
			return
		}
		wayOut = fmt.Sprintf(`on_shrink = "replace" applies only to an edit that lowers the configured size `+
			`of a disk that can be made anew. `+
			`Set the size to %s or more, or set on_shrink = "ignore".`, k.Size)
	}
	if k.bySize {
		wayOut += " The disk was " + matchedBySize + "."
	}
	message := fmt.Sprintf("%s has %s and cannot shrink to %s. %s", k.describe(), k.Size, b.Size, wayOut)
	v.refusals = append(v.refusals, Refusal{CauseShrink, b.index, message})
}

func (d *differ) moves(k *disk, b *block) bool {
	if b.Device == "" || k.Ignored && b.Device == k.Block.Device {
		return false
	}
	return d.Rules.slot(b.Device) != d.Rules.slot(k.Device)
}

func (d *differ) judgeSettings(k *disk, b *block, v *verdict) {
	step := Step{Action: Modify, Disk: k.ID, Block: b.index, From: k.Size, To: k.Size}
	if len(v.steps) > 0 {
		step.From, step.To = b.Size, b.Size // it has grown by then
	}
	var reasons []string
	slowest := Cost{}
	for _, c := range d.differences(k, b) {
		cost := d.Rules.cost(Edit{Action: Modify, Disk: k.Disk, Block: b.Block, Change: c.Change})
		what := fmt.Sprintf("%s %s -> %s", c.Setting, quote(c.From), quote(c.To))
		switch {
		case c.doubtful && cost.Method != Online, c.drift && cost.Method > Offline:
			// The user made no such edit, so it may cost no data and block no plan.
		case c.Setting == KeepSetting && cost.Method == Swap:
			v.saveWhy = cost.Why
		case c.To == Unknown:
			switch cost.Method {
			case Swap:
				v.couldSwap = c.Setting + " is not known until apply"
			case Replace:
				d.replace("%s of %s is not known until apply, and %s", c.Setting, k.describe(), cost.Why)
			}
		case d.inPlace(k, b, v, what, cost):
			step.Changes = append(step.Changes, c.Change)
			reasons = append(reasons, what)
			if cost.Method == Offline {
				slowest = cost
			}
		}
	}
	if len(step.Changes) > 0 {
		step.Downtime = slowest.Method == Offline
		step.Reason = strings.Join(append(reasons, manner(slowest)), ", ")
		v.steps = append(v.steps, step)
	}
}

type difference struct {
	Change
	drift    bool // the block is as it was, and the disk has changed
	doubtful bool // neither the cloud nor an earlier apply tells the disk's value
}

func (d *differ) differences(k *disk, b *block) (found []difference) {
	if d.moves(k, b) {
		found = append(found, difference{Change: Change{DeviceSetting, k.Device, b.Device}})
	}
	for _, name := range slices.Sorted(maps.Keys(b.Settings)) {
		wanted := b.Settings[name]
		applied := k.Block.Settings[name]
		if k.Standing == Unfinished {
			applied = ""
		}
		has, reported := k.Settings[name]
		if !reported {
			has = applied
		}
		ignored := k.Ignored && wanted == k.Block.Settings[name]
		if wanted == "" || wanted == has || ignored {
			continue
		}
		found = append(found, difference{
			Change:   Change{name, has, wanted},
			drift:    k.ours() && wanted == applied,
			doubtful: !reported && k.Standing != Managed,
		})
	}
	if k.renamedBy(b) {
		change := Change{KeepSetting, k.KeepAs, b.KeepAs}
		found = append(found, difference{Change: change, drift: k.ours() && b.KeepAs == k.Block.KeepAs})
	}
	d.remarkOnDroppedSettings(k, b)
	return found
}

func (d *differ) remarkOnDroppedSettings(k *disk, b *block) {
	if k.Standing != Managed || b.Source != k.Block.Source {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(k.Block.Settings)) {
		dropped := b.Settings[name] == "" && k.Block.Settings[name] != ""
		if dropped && !slices.Contains(d.Filled, name) {
			d.remark(k, "%s is no longer set, and the disk keeps the value that it has", name)
		}
	}
}

// inPlace reports whether an edit takes a step, and records any other outcome.
func (d *differ) inPlace(k *disk, b *block, v *verdict, what string, cost Cost) bool {
	switch cost.Method {
	case Online, Offline:
		return true
	case Swap:
		if v.swap == "" {
			v.swap = fmt.Sprintf("%s: %s", what, cost.Why)
		}
	case Replace:
		d.replace("%s changes (%s): %s", k.describe(), what, cost.Why)
	case Impossible:
		message := fmt.Sprintf("%s cannot be changed (%s): %s.", k.describe(), what, cost.Why)
		v.refusals = append(v.refusals, Refusal{CauseImpossible, b.index, message})
	case Moot:
		if cost.Why != "" {
			d.remark(k, "%s needs no call: %s", what, cost.Why)
		}
	}
	return false
}

func manner(cost Cost) string {
	if cost.Method == Offline {
		return "OFFLINE: " + cost.Why
	}
	return "online"
}

func quote(value string) string {
	if value == "" {
		return "unset"
	}
	return fmt.Sprintf("%q", value)
}
