package diskdiff

// pair decides which block is which disk, by the rules in the package comment.
func (d *differ) pair() {
	d.pairByName()
	d.pairAdopted()
	d.pairByKey("volume id",
		func(k *disk) string { return k.ID },
		func(b *block) string {
			if b.Source.Kind != Volume {
				return ""
			}
			return b.Source.ID
		},
		func(k *disk, _ *block) bool { return k.Standing != Foreign && k.Standing != Builtin })
	d.pairByKey("label",
		func(k *disk) string { return k.Block.Label },
		func(b *block) string { return b.Label },
		always)
	d.pairBoot()
	if d.awaitLabels() || d.awaitNames() {
		return
	}
	d.pairByKey("device",
		func(k *disk) string { return d.Rules.slot(k.Device) },
		func(b *block) string { return d.Rules.slot(b.Device) },
		d.pairsByDevice)
	if d.awaitDevices() {
		return
	}
	// A block that is as it was keeps its disk, though that has been moved.
	d.pairByKey("former device",
		func(k *disk) string { return d.Rules.slot(k.Block.Device) },
		func(b *block) string { return d.Rules.slot(b.Device) },
		d.pairsByDevice)
	groups := d.groups()
	d.awaitValues(groups)
	for _, g := range groups {
		d.pairGroup(g)
	}
}

func always(*disk, *block) bool { return true }

// pairByKey joins the free disks and blocks whose keys are equal and set.
func (d *differ) pairByKey(
	rule string, ofDisk func(*disk) string, ofBlock func(*block) string, allowed func(*disk, *block) bool,
) {
	disks := make(map[string]*disk, len(d.disks))
	for _, k := range d.disks {
		key := ofDisk(k)
		if k.free() && key != "" && disks[key] == nil {
			disks[key] = k
		}
	}
	for _, b := range d.blocks {
		k := disks[ofBlock(b)]
		if b.free() && k != nil && k.free() && allowed(k, b) {
			join(k, b, rule)
		}
	}
}

func (d *differ) pairBoot() {
	var boot *disk
	for _, k := range d.disks {
		if k.free() && k.Boot {
			boot = k
			break
		}
	}
	if boot == nil {
		return
	}
	// Several blocks can be marked, where "first in the boot order" is a default.
	var best *block
	for _, b := range d.blocks {
		if b.free() && b.Boot && (best == nil || !boot.hasSource(best.Source) && boot.hasSource(b.Source)) {
			best = b
		}
	}
	if best != nil {
		join(boot, best, "boot")
	}
}

func (d *differ) pairsByDevice(k *disk, b *block) bool {
	if k.Standing.HasBlock() {
		return k.Block.Label == "" || b.Label == ""
	}
	claimable := k.Standing == Marked || d.Rules.ClaimByDevice && k.Standing != Foreign
	return claimable && (k.hasSource(b.Source) || k.wasRestoredFor(b))
}

func (d *differ) pairAsGiven() {
	for i, b := range d.blocks {
		if i >= len(d.Paired) {
			break
		}
		k := d.byID[d.Paired[i]]
		if k != nil && k.free() {
			join(k, b, "an earlier plan")
		}
	}
	// An addition that failed may have attached its disk all the same.
	d.pairByKey("keep_as", func(k *disk) string { return k.KeepAs }, func(b *block) string { return b.KeepAs },
		func(k *disk, _ *block) bool { return !k.Standing.HasBlock() })
}

// leftovers holds the disks that interrupted applies made.
type leftovers struct {
	slots   map[string]*disk
	sources map[Source]*catalog
}

func (d *differ) leftovers() leftovers {
	l := leftovers{map[string]*disk{}, map[Source]*catalog{}}
	bySource := map[Source][]*disk{}
	for _, k := range d.disks {
		if k.Standing == Marked {
			l.slots[d.Rules.slot(k.Device)] = k
			bySource[k.Source] = append(bySource[k.Source], k)
		}
	}
	for source, disks := range bySource {
		l.sources[source] = newCatalog(disks)
	}
	return l
}

// claim gives a block that needs a new disk the one that an interrupted apply
// made for it, if there is one.
func (d *differ) claim(b *block, marked leftovers) {
	var k *disk
	disks := marked.sources[b.Source]
	switch {
	case b.RestoreFrom != "":
		d.claimRestored(b)
		return
	case b.KeepAs != "":
		return // its disk would have had its name
	case b.Device != "":
		k = marked.slots[d.Rules.slot(b.Device)]
	case b.Source.Kind == Volume:
		k = d.byID[b.Source.ID]
	case disks != nil:
		k = disks.firstFree(b.Size, b.Settings)
		if k == nil {
			k = disks.firstFree(b.Size, nil)
		}
	}
	if k != nil && k.Standing == Marked && k.free() && k.hasSource(b.Source) {
		join(k, b, "marker")
	}
}
