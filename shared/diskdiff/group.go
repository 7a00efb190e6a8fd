package diskdiff

import (
	"fmt"
	"slices"
	"strings"
)

// group is the disks and blocks of one source that nothing but their sizes,
// settings and order tells apart.
type group struct {
	source Source
	disks  []*disk
	blocks []*block
}

// groups sorts the free disks and blocks by source, leaving out blocks whose
// source is unknown and those whose disk exists elsewhere.
func (d *differ) groups() []*group {
	type key struct {
		source Source
		boot   bool
	}
	var groups []*group
	index := map[key]*group{}
	of := func(b Block) *group {
		g := index[key{b.Source, b.Boot}]
		if g == nil {
			g = &group{source: b.Source}
			index[key{b.Source, b.Boot}] = g
			groups = append(groups, g)
		}
		return g
	}
	for _, k := range d.disks {
		if k.free() && k.Standing.HasBlock() {
			g := of(k.Block)
			g.disks = append(g.disks, k)
		}
	}
	for _, b := range d.blocks {
		if b.free() && b.Source.known() && !d.isStored(b) {
			g := of(b.Block)
			g.blocks = append(g.blocks, b)
		}
	}
	return groups
}

// pairGroup takes the simplest reading of a group's edit, or refuses it.
func (d *differ) pairGroup(g *group) {
	if len(g.disks) == 0 || len(g.blocks) == 0 || !g.disks[0].free() {
		return
	}
	going := slices.IndexFunc(g.disks, func(k *disk) bool { return k.Block.Label != "" })
	coming := slices.IndexFunc(g.blocks, func(b *block) bool { return b.Label != "" })
	if going >= 0 && coming >= 0 {
		d.refuseGroup(g, fmt.Sprintf(
			"The label %q goes and the label %q comes, on disks of one source. "+
				"That may be a rename, or one disk removed and another added.\n\n"+
				"To rename, drop the old label, apply, and then add the new one. "+
				"To swap the disks, remove the old block, apply, and then add the new one.",
			g.disks[going].Block.Label, g.blocks[coming].Label))
		return
	}

	reading, ok := g.simplestReading()
	if !ok {
		d.refuseGroup(g, g.explainAmbiguity())
		return
	}
	for i, k := range g.disks {
		// One disk and one block leave nothing to mix up.
		k.bySize = (len(g.disks) > 1 || len(g.blocks) > 1) && k.Block.Label == "" && k.Block.Device == ""
		if reading[i] != unmatched {
			join(k, g.blocks[reading[i]], "source, size and order")
		}
	}
	d.remarkOnTwins(g)
}

// remarkOnTwins shows which of some equal disks gets which block, where that is
// new to the user: after an import, and when a label is first given.
func (d *differ) remarkOnTwins(g *group) {
	isNew := func(k *disk) bool { return k.block != nil && (k.Standing == Imported || k.block.Label != "") }
	if !slices.ContainsFunc(g.disks, isNew) {
		return
	}
	// An imported disk's own block has settings that the user's may leave out.
	signatureOf := func(k *disk) signature {
		if k.block == nil {
			return signature{}
		}
		return signature{k.Size, k.block.settingsKey()}
	}
	alike := make(map[signature]int, len(g.disks))
	for _, k := range g.disks {
		alike[signatureOf(k)]++
	}
	for _, k := range g.disks {
		if isNew(k) && alike[signatureOf(k)] > 1 {
			d.remark(k, "matched with %s by order, among equal disks", k.block.name())
		}
	}
}

func (g *group) simplestReading() (matching, bool) {
	for _, like := range []likeness{verbatim, identical} {
		reading := g.match(like)
		if g.settles(reading) {
			return reading, !g.hasSpareTwin(reading, like)
		}
	}
	return g.inOrder()
}

// settles reports whether a matching leaves over no disk that a block left over
// could be. Different explicit devices mean different disks.
func (g *group) settles(m matching) bool {
	taken := m.taken(len(g.blocks))
	var anyBlock, blockWithoutDevice bool
	for j, b := range g.blocks {
		anyBlock = anyBlock || !taken[j]
		blockWithoutDevice = blockWithoutDevice || !taken[j] && b.Device == ""
	}
	for i, k := range g.disks {
		if m[i] == unmatched && (blockWithoutDevice || anyBlock && k.Block.Device == "") {
			return false
		}
	}
	return true
}

// hasSpareTwin reports whether a disk that would be removed is as good a match
// for some block as the disk that the block took.
func (g *group) hasSpareTwin(m matching, like likeness) bool {
	if m.size() == len(g.disks) {
		return false
	}
	classes := g.classify(like)
	for i := range g.disks {
		if m[i] == unmatched && len(classes.ofDisk[i]) > 0 {
			return true
		}
	}
	return false
}

// inOrder pairs each disk with the block at its place, if nothing speaks against that.
func (g *group) inOrder() (matching, bool) {
	if len(g.blocks) < len(g.disks) {
		return nil, false
	}
	m := make(matching, len(g.disks))
	for i, k := range g.disks {
		m[i] = i
		b := g.blocks[i]
		shrinks := b.Size > 0 && b.Size < k.Size && b.Size != k.Block.Size
		if k.Block.Device != "" && b.Device != "" || shrinks && len(g.blocks) > len(g.disks) {
			return nil, false
		}
	}
	// A reorder is still a reorder when a setting changes with it, so sizes alone count too.
	for _, like := range []likeness{identical, sameSize} {
		classes := g.classify(like)
		unchanged := 0
		for i := range g.disks {
			if slices.Contains(classes.ofDisk[i], classes.ofBlock[i]) {
				unchanged++
			}
		}
		if classes.maximum().size() > unchanged {
			return nil, false
		}
	}
	return m, true
}

func (d *differ) refuseGroup(g *group, message string) {
	for _, k := range g.disks {
		k.aside = true
	}
	for _, b := range g.blocks {
		b.aside = true
	}
	d.refuse(CauseAmbiguous, g.blocks[0].index, "%s", message)
}

// explainAmbiguity shows two readings of the edit, and the way out.
func (g *group) explainAmbiguity() string {
	byOrder := newMatching(len(g.disks))
	for i := range min(len(g.disks), len(g.blocks)) {
		byOrder[i] = i
	}
	other := g.match(sameSize).filled(len(g.blocks))
	if slices.Equal(other, byOrder) {
		other = g.match(identical).filled(len(g.blocks))
	}
	if slices.Equal(other, byOrder) {
		// Read from the other end: the blocks are the last disks, or the other way round.
		shift := len(g.blocks) - len(g.disks)
		if shift == 0 {
			shift = -1
		}
		for i := range other {
			other[i] = max(i+shift, unmatched)
		}
	}
	wayOut := "Put the blocks back as they were"
	if g.disks[0].Standing == Imported {
		wayOut = "Write a block for each of these disks as it is, in this order"
	}
	return fmt.Sprintf("The edit to the disks of one source (%s) can be read in more than one way:\n\n"+
		"  - %s\n  - %s\n\n"+
		"%s, give each a label, and apply: that changes no disk. Then make the edit.",
		g.source, g.describe(byOrder), g.describe(other), wayOut)
}

func (g *group) describe(m matching) string {
	var parts []string
	for i, k := range g.disks {
		what := "is removed"
		if k.Standing == Imported {
			what = "becomes unmanaged"
		}
		if m[i] != unmatched {
			size := g.blocks[m[i]].Size
			switch {
			case size == 0 || size == k.Size || size == k.Block.Size:
				what = fmt.Sprintf("stays, as the block at index %d", g.blocks[m[i]].index)
			case size > k.Size:
				what = "grows to " + size.String()
			default:
				what = "shrinks to " + size.String()
			}
		}
		parts = append(parts, fmt.Sprintf("%s (%s) %s", k.Name(), k.Size, what))
	}
	for j, taken := range m.taken(len(g.blocks)) {
		if !taken {
			parts = append(parts, "a disk is added: "+newDiskStep(j, g.blocks[j].Block).Reason)
		}
	}
	return strings.Join(parts, "; ")
}
