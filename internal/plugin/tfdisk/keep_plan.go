package tfdisk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	hasName := func(disk Disk) bool { return disk.KeepAs == name }
	return !p.plan.Creating() && slices.ContainsFunc(p.record.Disks, hasName)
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
	seen := map[string]bool{}
	for i, b := range p.wanted {
		if !isName(b.KeepAs) || seen[b.KeepAs] {
			continue
		}
		seen[b.KeepAs] = true
		store, err := p.env.Store()
		if err != nil {
			return // the apply lets only one VM have the disk
		}
		if other, taken := p.env.Peers.claim(claim{p.req.Type, store.Scope(), b.KeepAs}, p.req.Title()); taken {
			p.req.AddError(fmt.Sprintf("%s: %s", diskdiff.CauseKept, p.req.Title()), fmt.Sprintf(
				"%s has a block with keep_as = %q too, and a disk has one VM. Give each block a name of its own. "+
					"With count or for_each, put the index or the key in it.", other, b.KeepAs), p.spec.path(i))
		}
	}
}

// refuseForKeptDisks reports the refusals that a replacement does not make moot, and says whether there are any.
func (p *BlocksPlan) refuseForKeptDisks() bool {
	var refusals diskdiff.Refusals
	errors.As(p.refusal, &refusals)
	refusals = slices.DeleteFunc(slices.Clone(refusals), func(r diskdiff.Refusal) bool {
		return r.Cause != diskdiff.CauseKept
	})
	if leaving, replaces := p.replacedVM(); replaces {
		for i, b := range p.wanted {
			disk := p.record.Stored[b.KeepAs]
			if disk.Holder.ID == "" || disk.Holder.ID == leaving {
				continue
			}
			refusals = append(refusals, diskdiff.Refusal{Cause: diskdiff.CauseKept, Block: i, Message: fmt.Sprintf(
				"The disk %q (id %s) is attached to %s, so this VM is not destroyed for a successor that needs it. "+
					"First let that VM give the disk up.", b.KeepAs, disk.ID, disk.Holder)})
		}
	}
	if len(refusals) > 0 {
		refuse(p.req, p.req.Title(), refusals, p.spec.path)
	}
	return len(refusals) > 0
}

// replacedVM returns the id of the VM that this plan is known to replace.
func (p *BlocksPlan) replacedVM() (id string, replaces bool) {
	if p.plan.Creating() && p.record.Destroy != nil {
		return p.record.Destroy.ID, true
	}
	return p.req.Prior.String("id"), p.plan.Replacing()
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

// blockNames is what tells a block of a new VM apart. KeepAs is set only if no disk has that name yet.
type blockNames struct {
	Label  string `json:"label,omitempty"`
	Device string `json:"device,omitempty"`
	KeepAs string `json:"keep_as,omitempty"`
}

// newNames describes the wanted blocks, if any would get a new disk under its name.
func (p *BlocksPlan) newNames() []blockNames {
	stored := p.storedForSuccessor()
	names := make([]blockNames, len(p.wanted))
	anyNew := false
	for i, b := range p.wanted {
		names[i] = blockNames{Label: b.Label, Device: b.Device}
		if _, exists := stored[b.KeepAs]; !exists && b.KeepAs != "" {
			names[i].KeepAs = b.KeepAs
			anyNew = true
		}
	}
	if !anyNew {
		return nil
	}
	return names
}

// unnamed names the disks that the edit gives a name. A replacement would leave their data behind.
func (p *BlocksPlan) unnamed() []string {
	if len(p.result.Blocks) == 0 || !p.result.Decided() {
		return p.unnamedBefore(p.newNames())
	}
	recorded := byID(p.record.Disks)
	var names []string
	for _, step := range p.result.Steps {
		disk := recorded[step.Disk]
		if disk.KeepAs == "" && (changesSetting(step, diskdiff.KeepSetting) || step.Save && step.KeepAs != "") {
			names = append(names, disk.name())
		}
	}
	return names
}

// unnamedBefore names the disks without a name whose blocks have a new one on the VM's successor.
func (v *vmDisks) unnamedBefore(successor []blockNames) []string {
	wanted := make([]block, len(successor))
	for i, names := range successor {
		wanted[i].Label, wanted[i].Device, wanted[i].KeepAs = names.Label, names.Device, names.KeepAs
	}
	var names []string
	for i, b := range v.prior {
		next, stays := counterpartIn(wanted, b, i)
		if stays && next.KeepAs != "" && b.KeepAs == "" && v.spec.diskID(b) != "" {
			names = append(names, fmt.Sprintf("%s[%d] (id %s)", v.spec.Attribute, i, v.spec.diskID(b)))
		}
	}
	return names
}

// allowUnnamed is for the delete of a tainted VM, of which its successor's plan knew nothing.
func (o *BlocksOperation) allowUnnamed() error {
	if o.record.Destroy == nil {
		return nil
	}
	if names := o.unnamedBefore(o.record.Destroy.NewNames); len(names) > 0 {
		return unnamedRefusal(names)
	}
	return nil
}

func unnamedRefusal(disks []string) error {
	return diskdiff.Refusals{{Cause: diskdiff.CauseKept, Block: diskdiff.NoBlock, Message: fmt.Sprintf(
		"The disk of %s has no keep_as name yet, and the VM is replaced, so the new VM would get a new disk in its "+
			"place. Apply keep_as first, by itself, and then replace the VM. For a tainted VM, run `terraform untaint` "+
			"before that.", strings.Join(disks, ", "))}}
}
