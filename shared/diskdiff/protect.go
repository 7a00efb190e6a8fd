package diskdiff

import (
	"fmt"
	"slices"
)

func protectedRefusal(name, edit string) Refusal {
	return Refusal{CauseProtected, NoBlock, fmt.Sprintf(
		"%s has protect = true, and its data would be lost: %s. Undo the edit. "+
			"To give that data up, first apply protect = false by itself.", name, edit)}
}

func (d *differ) refuseProtected(name, edit string) {
	d.refusals = append(d.refusals, protectedRefusal(name, edit))
}

// protectsLocal reports whether a fixed block, as applied or as wanted, protects
// the VM's local boot disk, or else its other local disks.
func (d *differ) protectsLocal(boot bool) bool {
	protects := func(b Block) bool { return b.Fixed && b.Protect && b.Boot == boot }
	return slices.ContainsFunc(d.Fixed, protects) || slices.ContainsFunc(d.Blocks, protects)
}

// remarkOnProtection tells of an edit of protect, which takes no step.
func (d *differ) remarkOnProtection(k *disk, b *block) {
	switch {
	case !k.ours() || k.Block.Protect == b.Protect:
	case b.Protect:
		d.remark(k, "protected from now on")
	default:
		d.remark(k, "no longer protected after this apply")
	}
}
