package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/inventory"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/snapshot"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
)

// judgeVolume judges a volume, an image or a snapshot that is a resource.
func (p *place) judgeVolume(ctx context.Context, c claim) error {
	if listed, found := p.stored[c.volume]; !found || !c.is(listed) {
		if err := p.requireOrigin(ctx, c); err != nil {
			return err
		}
	}
	stored, err := p.findStored(ctx, c.volume)
	if err == nil && !c.is(stored) {
		err = lifecycle.ErrGone
	}
	f := c.finding(gone)
	f.ID = c.volume
	if errors.Is(err, lifecycle.ErrGone) {
		f.Size, f.Detail = c.sizes.read, howGone(err)
		p.addGone(c, f)
		return nil
	}
	if err != nil {
		return err
	}
	p.proven[c.file] = true
	if other := c.sizes.other(stored.Size); other > 0 {
		f.Kind, f.Size, f.StateSize = resized, stored.Size, other
		p.report.add(f)
	}
	return nil
}

// is allows for clouds that reuse ids.
func (c claim) is(stored inventory.Stored) bool {
	otherSet := c.set != "" && (stored.Snapshot == nil || stored.Snapshot.Tags[tfdisk.SetTag] != c.set)
	return !otherSet && !c.isAnother(stored.Created)
}

func (p *place) findStored(ctx context.Context, id string) (inventory.Stored, error) {
	if stored, listed := p.stored[id]; listed {
		return stored, nil
	}
	stored, err := p.inventory.Stored(ctx, id)
	if err == nil {
		p.stored[id] = stored
	}
	return stored, err
}

func howGone(err error) string {
	if errors.Is(err, inventory.ErrUnconfirmed) {
		return "the cloud does not list it even by its id; a plan confirms that it is gone"
	}
	return "the cloud says that it does not exist"
}

// judgeLoose looks at what no state names and no VM holds.
func (p *place) judgeLoose(ctx context.Context) error {
	for _, stored := range p.stored {
		if stored.Held || stored.Foreign || p.claimed[stored.ID] {
			continue
		}
		f := finding{Cloud: p.cloud, ID: stored.ID, Size: stored.Size, KeepAs: stored.KeepAs}
		switch s := stored.Snapshot; {
		case s != nil && snapshot.Unfinished(*s):
			f.Kind, f.Detail = leftover, "it is a snapshot whose apply did not finish"
		case s != nil && s.Tags[tfdisk.KindTag] == tfdisk.Automatic:
			held, err := p.holdsOriginal(ctx, s.Tags)
			if err != nil {
				return err
			}
			if held {
				continue
			}
			f.Kind, f.VM, f.Detail = unheld, s.Tags[tfdisk.VMTag], describeSnapshot(*s)
		case s != nil:
			continue
		case stored.Unfinished != "":
			f.Kind, f.Detail = leftover, stored.Unfinished
		case stored.KeepAs != "":
			f.Kind, f.Detail = unheld, fmt.Sprintf("kept as %q", stored.KeepAs)
		default:
			continue
		}
		p.report.add(f)
	}
	return nil
}

// holdsOriginal reports whether the disk that a snapshot was taken of is still where it was,
// or has gone on to another VM under its name.
func (p *place) holdsOriginal(ctx context.Context, tags tfdisk.Tags) (bool, error) {
	if p.stored[p.kept[tags[tfdisk.KeepAsTag]]].Held {
		return true, nil
	}
	id := tags[tfdisk.DiskTag]
	if tags[tfdisk.VMTag] == "" {
		_, exists := p.stored[id]
		return exists, nil
	}
	vm, err := p.inventory.ListedVM(ctx, tags[tfdisk.VMTag], nil)
	if errors.Is(err, inventory.ErrUnlisted) {
		return false, nil
	}
	return slices.ContainsFunc(vm.Disks, func(disk inventory.Disk) bool { return disk.StoredID() == id }), err
}

func describeSnapshot(s tfdisk.Snapshot) string {
	disk := cmp.Or(s.Tags[tfdisk.DeviceTag], s.Tags[tfdisk.DiskTag])
	if vm := s.Tags[tfdisk.VMTag]; vm != "" {
		disk += " of VM " + vm
	}
	return fmt.Sprintf("automatic snapshot of %s, from %s", disk, s.Time().Format("2006-01-02"))
}
