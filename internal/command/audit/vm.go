package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/inventory"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
)

// stateVM is a VM that some state has. Several may, and then the blocks of each count.
type stateVM struct {
	claim  claim
	disks  []inventory.Disk
	paired map[string]bool
}

// judgeVM judges a VM's blocks, or an attachment.
func (p *place) judgeVM(ctx context.Context, c claim) error {
	vm, err := p.findVM(ctx, c)
	if errors.Is(err, lifecycle.ErrGone) {
		return p.judgeGoneVM(ctx, c)
	}
	if err != nil {
		return err
	}
	p.proven[c.file] = true
	if !c.isVM() {
		if isComplete(c, vm) {
			return nil
		}
		return p.judgeMissing(ctx, c, block{volume: c.volume})
	}
	if p.vms[c.vm] == nil {
		p.vms[c.vm] = &stateVM{claim: c, disks: vm.Disks, paired: map[string]bool{}}
	}
	if vm.Ambiguous {
		f := c.finding(unpaired)
		f.Detail = "its blocks have no volume ids, and fit its volumes in no certain way"
		p.report.add(f)
	}
	for i, id := range vm.Pairs {
		p.vms[c.vm].paired[id] = true
		if disk, found := diskWithID(vm, id); found {
			p.judgeSize(c, c.blocks[i], disk)
		} else if err := p.judgeMissing(ctx, c, c.blocks[i]); err != nil {
			return err
		}
	}
	return nil
}

// findVM takes a VM from the lists only if they show all that the claim says.
func (p *place) findVM(ctx context.Context, c claim) (inventory.VM, error) {
	blocks := make([]tfdisk.Arguments, len(c.blocks))
	for i, b := range c.blocks {
		blocks[i] = b.arguments
	}
	vm, err := p.inventory.ListedVM(ctx, c.vm, blocks)
	switch unlisted := errors.Is(err, inventory.ErrUnlisted); {
	case err != nil && !unlisted:
		return vm, err
	case unlisted || c.isAnother(vm.Created):
		if err := p.requireOrigin(ctx, c); err != nil {
			return vm, err
		}
	case isComplete(c, vm):
		return vm, nil
	}
	vm, err = p.inventory.VM(ctx, c.vm, blocks)
	if err == nil && c.isAnother(vm.Created) {
		err = lifecycle.ErrGone
	}
	return vm, err
}

func isComplete(c claim, vm inventory.VM) bool {
	if !c.isVM() {
		return slices.ContainsFunc(vm.Disks, func(disk inventory.Disk) bool { return disk.Volume == c.volume })
	}
	for _, id := range vm.Pairs {
		if _, found := diskWithID(vm, id); !found {
			return false
		}
	}
	return true
}

func diskWithID(vm inventory.VM, id string) (inventory.Disk, bool) {
	at := slices.IndexFunc(vm.Disks, func(disk inventory.Disk) bool { return disk.ID == id })
	if at < 0 {
		return inventory.Disk{}, false
	}
	return vm.Disks[at], true
}

// judgeGoneVM also says what has become of the volumes that the VM had.
func (p *place) judgeGoneVM(ctx context.Context, c claim) error {
	f := c.finding(gone)
	f.ID, f.Detail = c.vm, "the VM is gone"
	p.addGone(c, f)
	for _, b := range c.blocks {
		if p.volumeOf(b) == "" || c.origin == (lifecycle.Origin{}) {
			continue
		}
		if err := p.judgeMissing(ctx, c, b); err != nil {
			return err
		}
	}
	return nil
}

// volumeOf returns the id that a block's disk has apart from its VM, or "".
func (p *place) volumeOf(b block) string {
	if image := p.stored[b.arguments["image_id"]]; image.Reattaches {
		return image.ID
	}
	return cmp.Or(b.volume, p.kept[b.arguments["keep_as"]])
}

// judgeMissing judges a disk that its VM does not have.
func (p *place) judgeMissing(ctx context.Context, c claim, b block) error {
	b.volume = p.volumeOf(b)
	p.claimed[b.volume] = b.volume != "" // so that it is not reported twice
	f := c.finding(gone)
	f.Block, f.Device, f.ID, f.Size = b.path, b.device, b.volume, cmp.Or(b.sizes.read, b.sizes.asked)
	f.Detail = "the VM has no such disk"
	if b.volume == "" {
		p.report.add(f)
		return nil
	}
	stored, err := p.findStored(ctx, b.volume)
	switch {
	case errors.Is(err, lifecycle.ErrGone):
		f.Detail = howGone(err)
	case err != nil:
		return err
	case stored.Held:
		f.Kind, f.Size, f.Detail = detached, stored.Size, "another VM has it"
	default:
		f.Kind, f.Size, f.Detail = detached, stored.Size, cmp.Or(stored.Unfinished, "no VM has it")
	}
	p.report.add(f)
	return nil
}

// judgeSize leaves a volume that has a resource of its own to that resource.
func (p *place) judgeSize(c claim, b block, disk inventory.Disk) {
	if other := b.sizes.other(disk.Size); other > 0 && !p.sized[disk.Volume] {
		f := c.aboutDisk(resized, disk)
		f.Block, f.StateSize = b.path, other
		p.report.add(f)
	}
}

// judgeAttached comes last, since any state may own a disk.
func (p *place) judgeAttached() {
	for _, vm := range p.vms {
		for _, disk := range vm.disks {
			if disk.DiesWithVM {
				p.report.add(vm.claim.aboutDisk(dies, disk))
			}
			if disk.Builtin || vm.paired[disk.ID] || p.claimed[disk.Volume] {
				continue
			}
			f := vm.claim.aboutDisk(unmanaged, disk)
			f.Sensitive = false // no state has a value of it
			if tfdisk.IsMarker(disk.Marker) {
				f.Detail = "an apply made it, and may have been interrupted"
			}
			p.report.add(f)
		}
	}
}

func (c claim) aboutDisk(k kind, disk inventory.Disk) finding {
	f := c.finding(k)
	f.Device, f.ID, f.Size = disk.Device, disk.ID, disk.Size
	return f
}
