package diskdiff

// This file moves a disk between a block and another resource, while it stays attached.

func (d *differ) pairAdopted() {
	ofBlock := func(b *block) string { return b.Adopt }
	// Once a block has adopted a disk, the id is history: a swap may have followed, and ids are reused.
	d.pairByKey("earlier adopt_id", func(k *disk) string { return k.Block.Adopt }, ofBlock, always)
	d.pairByKey("adopt_id", func(k *disk) string { return k.ID }, ofBlock, always)
	d.refuseUnadopted()
}

func (d *differ) refuseUnadopted() {
	for _, b := range d.blocks {
		if b.disk == nil && b.Adopt != "" && b.Adopt != Unknown && !d.isStored(b) {
			d.refuse(CauseImpossible, b.index, "The adopt_id of %s is %q, and this VM has no such disk that is free. "+
				"Correct the id, or remove adopt_id to give the block a new disk.", b.name(), b.Adopt)
			b.aside = true
		}
	}
}

// handOver leaves a disk without a block attached. Its next owner would not expect it to die with the VM.
func (d *differ) handOver(k *disk) {
	const why = `its block is gone, and it stays attached (on_discard = "release")`
	switch {
	case !k.DiesWithVM:
		d.release(k, why)
		return
	case d.Rules.DeleteWithVM == "":
		d.release(k, why+", but still dies with the VM")
		return
	}
	change := Change{d.Rules.DeleteWithVM, "true", "false"}
	cost := d.Rules.cost(Edit{Action: Modify, Disk: k.Disk, Block: k.Block, Change: change})
	if cost.Method != Online {
		d.refuse(CauseImpossible, NoBlock, "%s cannot be released, since it would still die with its VM: %s.",
			k.describe(), cost.Why)
	}
	d.plan.Steps = append(d.plan.Steps, Step{
		Action: Modify, Disk: k.ID, Block: NoBlock, From: k.Size, To: k.Size, Changes: []Change{change},
		Reason: change.Setting + ` "true" -> "false", online`,
	})
	d.release(k, why)
}
