package tfdisk

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// This file keeps a VM from being destroyed for a successor that would not get its data.
// diskdiff pairs nothing for a VM that is replaced, and the plan of the successor does not see the
// old blocks, nor the delete the new ones. So each side is passed on as outlines.

// outline is what tells a block apart from the others of its VM.
type outline struct {
	Index  int             `json:"index"`
	Label  string          `json:"label,omitempty"`
	Device string          `json:"device,omitempty"`
	Source diskdiff.Source `json:"source,omitzero"`
	Size   diskdiff.Size   `json:"mib,omitempty"`
	KeepAs string          `json:"keep_as,omitempty"`
	// Disk is the id of an old block's disk, or of the kept disk that a new block has found.
	Disk string `json:"disk,omitempty"`
	// Holder is the id of the VM that has that kept disk.
	Holder string `json:"holder,omitempty"`
}

func outlineOf(index int, b block) outline {
	return outline{Index: index, Label: b.Label, Device: b.Device, Source: b.Source, Size: b.Size, KeepAs: b.KeepAs}
}

// successorBlocks outlines the wanted blocks, if any of them has a name.
func (v *vmDisks) successorBlocks() []outline {
	if !slices.ContainsFunc(v.wanted, func(b block) bool { return b.KeepAs != "" }) {
		return nil
	}
	var outlines []outline
	for i, b := range v.wanted {
		next, stored := outlineOf(i, b), v.record.Stored[b.KeepAs]
		next.Disk, next.Holder = stored.ID, stored.Holder.ID
		if !b.Fixed {
			outlines = append(outlines, next)
		}
	}
	return outlines
}

// namelessBlocks outlines the blocks in state whose disks have no name in the cloud, whatever the blocks say.
func (v *vmDisks) namelessBlocks(attached []Disk) []outline {
	disks := byID(attached)
	var outlines []outline
	for i, b := range v.prior {
		old := outlineOf(i, b)
		old.Disk = v.spec.diskID(b)
		disk, isAttached := disks[old.Disk]
		neverRead := old.Disk == "" && b.KeepAs == ""
		if !b.Fixed && (isAttached && disk.KeepAs == "" || neverRead) {
			outlines = append(outlines, old)
		}
	}
	return outlines
}

// sameBlock lists the signs that two outlines are of one block, the most certain first.
var sameBlock = []func(old, next outline) bool{
	func(old, next outline) bool { return old.KeepAs != "" && old.KeepAs == next.KeepAs },
	func(old, next outline) bool { return old.Label != "" && old.Label == next.Label },
	func(old, next outline) bool { return old.Device != "" && old.Device == next.Device },
	func(old, next outline) bool { return old.isLike(next) && old.Index == next.Index },
	func(old, next outline) bool { return old.isLike(next) && next.KeepAs == "" },
	func(old, next outline) bool { return old.isLike(next) },
	// What is left has been edited too. In doubt, the disk is the one that was to be named.
	func(old, next outline) bool { return old.mayBe(next) && old.Index == next.Index },
	func(old, next outline) bool { return old.mayBe(next) && old.Source == next.Source && next.KeepAs != "" },
}

func (o outline) isLike(next outline) bool {
	return o.mayBe(next) && o.Source == next.Source && o.Size == next.Size
}

func (o outline) mayBe(next outline) bool {
	apart := func(a, b string) bool { return a != "" && b != "" && b != diskdiff.Unknown }
	return !apart(o.Label, next.Label) && !apart(o.Device, next.Device)
}

// namedLate describes the nameless disks whose blocks have a name on the VM's successor.
func (l *Blocks) namedLate(nameless, successor []outline, attached []Disk) []string {
	successor = slices.DeleteFunc(slices.Clone(successor), func(next outline) bool {
		return hasName(attached, next.KeepAs)
	})
	var late []string
	for _, same := range sameBlock {
		var left []outline
		for _, old := range nameless {
			at := slices.IndexFunc(successor, func(next outline) bool { return same(old, next) })
			if at < 0 {
				left = append(left, old)
				continue
			}
			if successor[at].KeepAs != "" {
				late = append(late, l.describeOld(old))
			}
			successor = slices.Delete(successor, at, at+1)
		}
		nameless = left
	}
	return late
}

func (l *Blocks) describeOld(old outline) string {
	if old.Disk == "" {
		return fmt.Sprintf("%s[%d]", l.Attribute, old.Index)
	}
	return fmt.Sprintf("%s[%d] (id %s)", l.Attribute, old.Index, old.Disk)
}

// unnamed describes the disks that the edit gives a name. A replacement would leave their data behind.
func (p *BlocksPlan) unnamed() []string {
	return p.spec.namedLate(p.namelessBlocks(p.record.Disks), p.successorBlocks(), p.record.Disks)
}

// checkSuccessor is for the second plan of a replacement, the first to see what ignore_changes has hidden.
func (p *BlocksPlan) checkSuccessor() error {
	if !p.plan.Creating() || p.record.Destroy == nil {
		return nil
	}
	return p.spec.allowSuccessor(p.record.Destroy.Nameless, p.successorBlocks(), p.record.Disks)
}

// announceCreate is the other half of [BlocksPlan.checkEarlySuccessor].
func (o *BlocksOperation) announceCreate() {
	if blocks := o.successorBlocks(); len(blocks) > 0 {
		o.env.Peers.addCreated(o.req.TitleWithID(""), blocks)
	}
}

// checkEarlySuccessor is for a tainted VM with create_before_destroy, whose delete gets nothing from its
// successor's plan. Terraform plans that delete anew during the apply, which it does for no VM that is
// not deposed. Only the name tells which of the VMs made so far has taken this one's place.
func (p *BlocksPlan) checkEarlySuccessor() error {
	if !p.plan.Destroying() {
		return nil
	}
	for _, successor := range p.env.Peers.createdAs(p.req.TitleWithID("")) {
		if late := p.spec.namedLate(p.namelessBlocks(p.record.Disks), successor, p.record.Disks); len(late) > 0 {
			return keptRefusal("The disk of %s had no keep_as name yet, so the new VM has another disk in its place. "+
				"This VM is not deleted, and still has that data. Copy what you need before you apply again: "+
				"the next apply deletes this VM, and the disks that die with it.", strings.Join(late, ", "))
		}
	}
	return nil
}

// checkSuccessor is for the delete of a tainted VM, of which its successor's plan knew nothing.
func (o *BlocksOperation) checkSuccessor(attached []Disk) error {
	if o.record.Destroy == nil {
		return nil
	}
	return o.spec.allowSuccessor(o.namelessBlocks(attached), o.record.Destroy.Successor, attached)
}

// allowSuccessor refuses a successor that would get a new disk in place of one that is attached.
func (l *Blocks) allowSuccessor(nameless, successor []outline, attached []Disk) error {
	for _, next := range successor {
		if next.Disk == "" && hasName(attached, next.KeepAs) {
			return keptRefusal("The VM has a disk that is kept as %q, but the cloud does not list that disk for "+
				"the new VM, which would get a new one in its place. Plan again. If this stays, check that "+
				"the disk belongs to the provider's own project or user, and to the new VM's region.", next.KeepAs)
		}
	}
	if late := l.namedLate(nameless, successor, attached); len(late) > 0 {
		return unnamedRefusal(late)
	}
	return nil
}

// BeforeDelete waits until other VMs have given up the disks that this VM's successor asks for.
// No plan can tell whether they will.
func (o *BlocksOperation) BeforeDelete(ctx context.Context) error {
	if o.record.Destroy == nil {
		return nil
	}
	for _, next := range o.record.Destroy.Successor {
		if next.Holder == "" || next.Holder == o.req.Prior.String("id") {
			continue
		}
		store, err := o.env.Store()
		if err != nil {
			return err
		}
		err = o.AwaitRelease(ctx, fmt.Sprintf("the disk %q", next.KeepAs), func(ctx context.Context) (VMName, error) {
			disk, err := mustFindKept(ctx, store, diskdiff.Step{KeepAs: next.KeepAs, Stored: next.Disk})
			if disk.Holder.ID != next.Holder {
				return VMName{}, err // with create_before_destroy, the successor has it by now
			}
			return disk.Holder, err
		})
		if err != nil {
			return fmt.Errorf("this VM is not destroyed for a successor that cannot have its disk: %w", err)
		}
	}
	return nil
}

func hasName(disks []Disk, name string) bool {
	return name != "" && slices.ContainsFunc(disks, func(disk Disk) bool { return disk.KeepAs == name })
}

func unnamedRefusal(disks []string) error {
	return keptRefusal("The disk of %s has no keep_as name yet, and the VM is replaced, so the new VM would get "+
		"another disk in its place. Apply keep_as first, by itself and outside ignore_changes, and then replace "+
		"the VM. For a tainted VM, run `terraform untaint` before that.", strings.Join(disks, ", "))
}

func keptRefusal(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	return diskdiff.Refusals{{Cause: diskdiff.CauseKept, Block: diskdiff.NoBlock, Message: message}}
}
