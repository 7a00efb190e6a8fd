package diskdiff

import "slices"

// Terraform plans again at apply, when every value is known, and rejects a
// second plan that contradicts the first. So whatever an unknown value could
// change is left undecided here, and whatever it could turn into a replacement
// is planned as one.

// awaitBlocks handles a list of blocks that is unknown as a whole. Replacing
// the VM in case its boot source changed would make dynamic blocks unusable, so
// only the settings that turn ordinary edits into replacements count.
func (d *differ) awaitBlocks() {
	for _, k := range d.disks {
		if !k.Standing.HasBlock() {
			continue
		}
		d.await(k)
		if k.ours() && (d.Rules.NeverSwap || k.Boot && d.Policy.OnShrink == ShrinkReplace) {
			d.replace("the disk blocks are not known until apply, and %s", d.couldReplace(k))
		}
	}
}

func (d *differ) couldReplace(k *disk) string {
	if k.Boot && d.Policy.OnShrink == ShrinkReplace {
		return "a smaller " + k.describe() + ` would replace the resource (on_shrink = "replace")`
	}
	return "a change to " + k.describe() + " that cannot be made in place would replace the resource"
}

// awaitLabels sets everything aside if an unknown label could take any disk.
func (d *differ) awaitLabels() bool {
	labelled := slices.ContainsFunc(d.disks, func(k *disk) bool { return k.free() && k.Block.Label != "" })
	return labelled && d.awaitAllIf(func(b *block) bool { return b.Label == Unknown })
}

// awaitNames sets everything aside if an unknown name or id could take any disk.
func (d *differ) awaitNames() bool {
	return d.awaitAllIf(func(b *block) bool { return b.KeepAs == Unknown || b.Adopt == Unknown })
}

// awaitDevices sets everything aside if an unknown device could take any disk.
func (d *differ) awaitDevices() bool {
	return d.awaitAllIf(func(b *block) bool { return b.Device == Unknown })
}

func (d *differ) awaitAllIf(unknown func(*block) bool) bool {
	if !slices.ContainsFunc(d.blocks, func(b *block) bool { return b.free() && unknown(b) }) {
		return false
	}
	all := &group{}
	for _, k := range d.disks {
		if k.free() && k.Standing.HasBlock() {
			all.disks = append(all.disks, k)
		}
	}
	for _, b := range d.blocks {
		if b.free() {
			all.blocks = append(all.blocks, b)
		}
	}
	d.awaitGroup(all)
	return true
}

// awaitValues pairs or sets aside each group that an unknown size, setting,
// label or source bears on.
func (d *differ) awaitValues(groups []*group) {
	// A block with an unknown source bears on every group of its kind. So that not
	// all are looked at each time, the first stands for them, with the first of unknown size.
	type role struct {
		kind        SourceKind
		unknownSize bool
	}
	var sourceless, representatives []*block
	representative := map[role]*block{}
	roleOf := func(b *block) role { return role{b.Source.Kind, b.Size == UnknownSize} }
	for _, b := range d.blocks {
		if !b.free() || b.Source.known() {
			continue
		}
		sourceless = append(sourceless, b)
		if representative[roleOf(b)] == nil {
			representative[roleOf(b)] = b
			representatives = append(representatives, b)
		}
	}
	for _, g := range groups {
		if len(g.disks) == 0 {
			continue
		}
		wide := &group{source: g.source, disks: g.disks, blocks: slices.Clone(g.blocks)}
		for _, b := range representatives {
			// A volume named by id can be any disk, but only one that lost its block.
			kind := b.Source.Kind
			if kind == Unknown || kind == g.source.Kind || kind == Volume && len(g.blocks) < len(g.disks) {
				wide.blocks = append(wide.blocks, b)
			}
		}
		if !slices.ContainsFunc(wide.blocks, func(b *block) bool { return !b.known() }) {
			continue
		}
		slices.SortFunc(wide.blocks, func(a, b *block) int { return a.index - b.index })
		if !wide.certainInOrder() {
			d.awaitGroup(wide)
			continue
		}
		for i, k := range wide.disks {
			join(k, wide.blocks[i], "order")
		}
	}
	for _, b := range sourceless {
		if representative[roleOf(b)].undecided {
			b.leaveUndecided()
		}
	}
}

// certainInOrder reports whether the disks pair with the first blocks, in order,
// whatever the unknown values turn out to be. That is so if those blocks are
// unchanged, or if one of them has an unknown size or setting and none was added.
func (g *group) certainInOrder() bool {
	if len(g.blocks) < len(g.disks) {
		return false
	}
	open, outgrown := 0, false
	for i, k := range g.disks {
		b := g.blocks[i]
		named := b.Label != "" || b.Device != "" || k.Block.Label != "" || k.Block.Device != ""
		if !k.ours() || b.Source != g.source || named {
			return false
		}
		outgrown = outgrown || k.Size != k.Block.Size && k.Block.Size != 0
		if !b.known() {
			open++
		} else if b.Size != k.Block.Size || b.settingsKey() != k.Block.settingsKey() {
			return false
		}
	}
	return open == 0 || open == 1 && len(g.blocks) == len(g.disks) && (!outgrown || len(g.disks) == 1)
}

func (d *differ) awaitGroup(g *group) {
	unknownSize := false
	candidates := map[Source]int{}
	for _, b := range g.blocks {
		b.leaveUndecided()
		unknownSize = unknownSize || b.Size == UnknownSize
		candidates[b.Source]++
	}
	for _, k := range g.disks {
		d.await(k)
		switch {
		case !k.ours():
		case k.Boot && !k.Block.Boot && candidates[k.Block.Source] == 0:
			d.replace("the source of the boot disk %s is not known until apply, and another one would replace the VM",
				k.describe())
		case unknownSize && d.Policy.OnShrink == ShrinkReplace && (k.Boot || d.Rules.NeverSwap):
			d.replace("a size is not known until apply, and %s", d.couldReplace(k))
		}
	}
}

func (d *differ) await(k *disk) {
	k.aside = true
	d.plan.Undecided = append(d.plan.Undecided, k.ID)
}
