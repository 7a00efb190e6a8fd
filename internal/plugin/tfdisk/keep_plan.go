package tfdisk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func isName(name string) bool { return name != "" && name != diskdiff.Unknown }

// LookUp asks the cloud for the disks that the blocks name and that the VM does not have.
// It runs before the resource's preflight step.
func (p *BlocksPlan) LookUp(ctx context.Context) error {
	for i, b := range p.wanted {
		if !isName(b.KeepAs) || p.hasKept(b.KeepAs) {
			continue
		}
		store, err := p.env.Store()
		if err != nil {
			return err
		}
		disk, found, err := findKept(ctx, store, b.KeepAs)
		if err != nil {
			return p.spec.path(i).NewError(err)
		}
		if found {
			if p.record.Stored == nil {
				p.record.Stored = map[string]StoredDisk{}
			}
			p.record.Stored[b.KeepAs] = disk
		}
	}
	return p.lookUpSnapshots(ctx)
}

// hasKept reports whether the VM has the disk with a name. The record of a new VM may be its predecessor's.
func (p *BlocksPlan) hasKept(name string) bool {
	return !p.plan.Creating() && hasName(p.record.Disks, name)
}

// PostponeLookUp leaves the blocks that name a disk to the plan at apply.
func (p *BlocksPlan) PostponeLookUp() {
	for i, b := range p.wanted {
		if b.KeepAs != "" && !p.hasKept(b.KeepAs) {
			p.wanted[i].KeepAs = diskdiff.Unknown
		}
		if b.Size == 0 && p.mayRestore(b) {
			p.wanted[i].Size = diskdiff.UnknownSize
		}
	}
}

// Stored returns the existing disk that a block with this keep_as gets. Its source needs no check then.
func (v *vmDisks) Stored(name string) (disk StoredDisk, exists bool) {
	disk, exists = v.record.Stored[name]
	return disk, exists
}

// ClaimNames refuses a keep_as name that another resource of this plan has too.
// It must be called once for each resource.
func (p *BlocksPlan) ClaimNames() {
	p.claimsNames = true
	seen := map[string]bool{}
	for i, b := range p.wanted {
		if isName(b.KeepAs) && !seen[b.KeepAs] {
			seen[b.KeepAs] = true
			p.claim(b.KeepAs, i, false)
		}
	}
}

// claimDroppedNames claims the names that the edit takes off disks which stay on this VM.
// A block that has moved to another VM would get a new disk under such a name.
func (p *BlocksPlan) claimDroppedNames() {
	if !p.claimsNames || p.plan.Replacing() {
		return
	}
	for _, step := range p.result.Steps {
		for _, change := range step.Changes {
			if change.Setting == diskdiff.KeepSetting && change.To == "" {
				p.claim(change.From, step.Block, true)
			}
		}
	}
}

func (p *BlocksPlan) claim(name string, block int, drops bool) {
	store, err := p.env.Store()
	if err != nil {
		return // the apply lets only one VM have the disk
	}
	own := claimant{p.req.Title(), drops}
	other, taken := p.env.Peers.claim(claim{p.req.Type, store.Scope(), name}, own)
	if !taken || own.drops && other.drops {
		return
	}
	detail := fmt.Sprintf("%s has a block with keep_as = %q too, and a disk has one VM. Give each block a name of "+
		"its own. With count or for_each, put the index or the key in it.", other.title, name)
	if other.drops {
		own, other = other, own
	}
	if own.drops {
		detail = fmt.Sprintf("%s takes the name %q off its disk and goes on using that disk, while %s asks for it. "+
			"To move the disk, remove its whole block from the first VM, "+
			"and give that VM any new block in a later apply.", own.title, name, other.title)
	}
	p.req.AddError(fmt.Sprintf("%s: %s", diskdiff.CauseKept, p.req.Title()), detail, p.spec.path(block))
}

// refuseForKeptDisks reports the refusals that a replacement does not make moot, and says whether there are any.
func (p *BlocksPlan) refuseForKeptDisks() bool {
	p.claimDroppedNames()
	var refusals, ofSuccessor diskdiff.Refusals
	errors.As(p.refusal, &refusals)
	errors.As(errors.Join(p.checkSuccessor(), p.checkEarlySuccessor()), &ofSuccessor)
	refusals = slices.DeleteFunc(slices.Concat(refusals, ofSuccessor), func(r diskdiff.Refusal) bool {
		return r.Cause != diskdiff.CauseKept || p.leavesToSuccessor(r)
	})
	if len(refusals) > 0 {
		refuse(p.req, p.req.Title(), refusals, p.spec.path)
	}
	return len(refusals) > 0
}

// leavesToSuccessor reports whether a refusal is about a disk that only the new VM is to get.
// That VM's own plan judges it, and the VM may be in another zone.
func (p *BlocksPlan) leavesToSuccessor(r diskdiff.Refusal) bool {
	if !p.plan.Replacing() || r.Block == diskdiff.NoBlock {
		return false
	}
	_, elsewhere := p.Stored(p.wanted[r.Block].KeepAs)
	return elsewhere
}

// storedForSuccessor returns the named disks as the VM that replaces this one will find them.
func (p *BlocksPlan) storedForSuccessor() map[string]StoredDisk {
	stored := map[string]StoredDisk{}
	maps.Copy(stored, p.record.Stored)
	last := VMName{ID: p.req.Prior.String("id")}
	for _, disk := range p.record.Disks {
		if disk.KeepAs != "" {
			stored[disk.KeepAs] = StoredDisk{
				ID: disk.StoredID(), Size: disk.Size, RestoredFrom: disk.RestoredFrom, LastHolder: last,
			}
		}
	}
	return stored
}
