package diskdiff

import (
	"fmt"
	"slices"
)

// judge turns the pairs into steps, under the cloud's rules and the policy.
func (d *differ) judge() {
	marked := d.leftovers()
	for _, b := range d.blocks {
		if b.disk != nil {
			d.judgePair(b.disk, b)
		}
	}
	// A block that is not known yet may turn out to claim any marked disk.
	mayClaim := func(b *block) bool { return b.disk == nil && (b.undecided || !b.known()) }
	contested := len(marked.sources) > 0 && slices.ContainsFunc(d.blocks, mayClaim)
	var added []*block
	for _, b := range d.blocks {
		if b.free() && contested {
			b.leaveUndecided()
		}
		if b.free() {
			d.claim(b, marked)
			if b.disk != nil {
				d.judgePair(b.disk, b)
			}
		}
		if b.free() {
			added = append(added, b)
		}
		pairing := Pairing{Undecided: b.undecided || !b.known()}
		if b.follows != nil {
			pairing.Follows = b.follows.ID
		}
		rule := ""
		if b.disk != nil {
			pairing.Disk = b.disk.ID
			rule = b.pairedBy
		}
		d.plan.Blocks = append(d.plan.Blocks, pairing)
		d.plan.PairedBy = append(d.plan.PairedBy, rule)
	}

	slices.SortStableFunc(d.plan.Steps, func(a, b Step) int { return a.Block - b.Block })

	d.resumeRestores()
	var removals []Step
	for _, k := range d.disks {
		if k.free() && k.Standing.HasBlock() {
			step, needed := d.judgeRemoval(k)
			if needed {
				removals = append(removals, step)
			}
		}
	}
	holders := d.holders()
	d.schedule(added, removals, holders)
	d.refuseBlockedMoves(holders)
}

// schedule judges the additions, and puts them and the removals after the
// changes. A removal comes early only when an addition needs what it frees.
func (d *differ) schedule(added []*block, removals []Step, holders holders) {
	removalOf := make(map[string]int, len(removals))
	for i, step := range removals {
		removalOf[step.Disk] = i
	}
	// Blocks that name a device go first, lest the cloud give it to another.
	slices.SortStableFunc(added, func(a, b *block) int { return min(len(b.Device), 1) - min(len(a.Device), 1) })

	var waiting []Step
	early := make([]bool, len(removals))
	for _, b := range added {
		step := d.judgeAddition(b)
		waits := false
		for _, k := range d.inTheWayOf(b, holders) {
			i, removed := removalOf[k.ID]
			if !removed {
				d.refuseTaken(b, k)
				continue
			}
			comesBack := k.restoredTo == "" && (k.Reattaches && k.Source == b.Source || k.isKeptBy(b))
			if comesBack {
				step.Downtime = true
				removals[i].Downtime = true
				removals[i].Reattached = true
				removals[i].Reason += "; offline until it is attached again"
			}
			if !early[i] {
				removals[i].MakesRoom = holders.onlyByDevice(k, b) && k.Rescue == ByDetaching && !k.Reattaches &&
					!comesBack
				waiting = append(waiting, removals[i])
			}
			early[i] = true
			waits = true
		}
		if waits {
			waiting = append(waiting, step)
		} else {
			d.plan.Steps = append(d.plan.Steps, step)
		}
	}
	d.plan.Steps = append(d.plan.Steps, waiting...)
	for i, step := range removals {
		if !early[i] {
			d.plan.Steps = append(d.plan.Steps, step)
		}
	}
}

// refuseBlockedMoves refuses to move a disk to a device that another one has.
func (d *differ) refuseBlockedMoves(holders holders) {
	for _, b := range d.blocks {
		if b.disk == nil || !d.moves(b.disk, b) {
			continue
		}
		holder := holders.slots[d.Rules.slot(b.Device)]
		if holder != nil {
			d.refuse(CauseImpossible, b.index, "%s cannot move to %s while %s is there. "+
				"Free that device in one apply, and move the disk in the next.",
				b.disk.describe(), b.Device, holder.describe())
		}
	}
}

// holders finds the disks that hold what only one disk can: a device, or a
// source that is the disk itself.
type holders struct {
	slots   map[string]*disk
	sources map[Source]*disk
}

func (d *differ) holders() holders {
	h := holders{make(map[string]*disk, len(d.disks)), make(map[Source]*disk, len(d.disks))}
	for _, k := range d.disks {
		if k.Device != "" {
			h.slots[d.Rules.slot(k.Device)] = k
		}
		h.sources[Source{Volume, k.ID}] = k
		if k.Reattaches {
			h.sources[k.Source] = k
		}
	}
	return h
}

// inTheWayOf returns the disks that must go before a block can have its next one.
func (d *differ) inTheWayOf(b *block, h holders) []*disk {
	disks := h.inTheWayOf(b, d.Rules)
	for _, k := range []*disk{d.byName[b.KeepAs], b.follows} {
		if k != nil && !k.aside && !slices.Contains(disks, k) {
			disks = append(disks, k)
		}
	}
	return disks
}

func (h holders) inTheWayOf(b *block, rules Rules) (disks []*disk) {
	bySource := h.sources[b.Source]
	if bySource != nil && !bySource.aside {
		disks = append(disks, bySource)
	}
	k := h.slots[rules.slot(b.Device)]
	if k == nil || k.aside || k == bySource {
		return disks
	}
	// A disk that moves away has done so before anything is added.
	movesAway := k.block != nil && k.block.Device != "" && rules.slot(k.block.Device) != rules.slot(k.Device)
	if !movesAway {
		disks = append(disks, k)
	}
	return disks
}

// onlyByDevice reports whether a disk that is in the way of a block is not also that block's source.
func (h holders) onlyByDevice(k *disk, b *block) bool { return h.sources[b.Source] != k }

func (d *differ) refuseTaken(b *block, k *disk) {
	owner := "which belongs to no block of this resource and is left alone. " +
		"If it is meant to be this block's disk, put its id in the block's adopt_id. " +
		"Otherwise detach it first, or choose another"
	if k.block != nil {
		owner = "which belongs to " + k.block.name() + ". Choose another"
	}
	what := "device"
	if b.Device == "" || d.Rules.slot(b.Device) != d.Rules.slot(k.Device) {
		what = "source"
	}
	d.refuse(CauseImpossible, b.index, "The %s of %s is held by the disk %s (id %s, %s), %s %s.",
		what, b.name(), k.Name(), k.ID, k.Size, owner, what)
}

func (d *differ) judgeDowntime() {
	if d.Policy.OnDowntime != Refuse {
		return
	}
	const wayOut = `To allow that, set on_downtime = "warn" in disk_policy.`
	for _, stop := range d.Stops {
		d.refuse(CauseDowntime, NoBlock, `on_downtime is "error", and %s. %s`, stop, wayOut)
	}
	if slices.ContainsFunc(d.plan.SideEffects, func(step Step) bool { return step.Action == Rebuild }) {
		d.refuse(CauseDowntime, NoBlock, `on_downtime is "error", and this edit rebuilds the VM. %s`, wayOut)
	}
	for _, step := range d.plan.Steps {
		if step.Downtime && step.Action != Add {
			d.refuse(CauseDowntime, step.Block, `on_downtime is "error", and this edit takes %s offline (%s %s). %s`,
				d.byID[step.Disk].describe(), step.Action, step.Reason, wayOut)
		}
	}
}

func (d *differ) judgeFixed() {
	// Writing or dropping a block for the boot disk that the VM has anyway is no edit.
	restates := func(b Block) bool {
		return b.Fixed && b.Boot && slices.ContainsFunc(d.disks, func(k *disk) bool {
			return k.Boot && k.Standing == Builtin && k.Source == b.Source
		})
	}
	boots := func(b Block) bool { return b.Fixed && b.Boot }
	oneSided := slices.ContainsFunc(d.Fixed, boots) != slices.ContainsFunc(d.Blocks, boots)
	rebuilt := slices.ContainsFunc(d.SideEffects, func(effect SideEffect) bool { return effect.Kind == Rebuilt })
	// The source is no edit if a rebuild sees to it, or has done so.
	sourceSettled := rebuilt || slices.ContainsFunc(d.Blocks, restates)
	keys := func(blocks []Block) (keys []string) {
		for _, b := range blocks {
			saysNothingNew := oneSided && boots(b) && (rebuilt || restates(b))
			if sourceSettled && b.Boot {
				b = b.withoutSource()
			}
			if b.Fixed && !saysNothingNew {
				keys = append(keys, fmt.Sprintf("%q %q %d %t %s", b.Device, b.Source, b.Size, b.Boot, b.settingsKey()))
			}
		}
		slices.Sort(keys)
		return keys
	}
	if !d.BlocksUnknown && !slices.Equal(keys(d.Fixed), keys(d.Blocks)) {
		d.replace("a block for a local or ephemeral disk changes, and such a disk is made only with its VM")
	}
}
