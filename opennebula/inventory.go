package opennebula

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/inventory"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// poolInventory is the [inventory.Inventory] of what one user may see.
type poolInventory struct {
	conn   *connection
	vms    map[int]*api.VM
	images map[int]*api.Image
}

func newInventory(c *connection, _ string) inventory.Inventory { return &poolInventory{conn: c} }

func (p *poolInventory) Where(ctx context.Context, _ bool) (endpoint, scope string, err error) {
	return imageSnapshots{p.conn}.Where(ctx)
}

func (p *poolInventory) List(ctx context.Context) (stored []inventory.Stored, err error) {
	if p.vms, err = p.conn.AllVMs(ctx); err != nil {
		return nil, err
	}
	p.images, err = p.conn.AllImages(ctx)
	for _, image := range p.images {
		if image.State != api.ImageDeleting {
			stored = append(stored, p.describeImage(image))
		}
	}
	return stored, err
}

func (p *poolInventory) Stored(ctx context.Context, text string) (inventory.Stored, error) {
	id, err := parseID(text)
	if err != nil {
		return inventory.Stored{}, err
	}
	image, err := p.conn.findImage(ctx, id, anyCreationTime)
	if err != nil {
		return inventory.Stored{}, err
	}
	if image.State == api.ImageDeleting {
		return inventory.Stored{}, lifecycle.ErrGone
	}
	return p.describeImage(image), nil
}

func (p *poolInventory) describeImage(image *api.Image) inventory.Stored {
	stored := inventory.Stored{
		ID: strconv.Itoa(image.ID), Created: image.Created, Held: len(image.VMs) > 0,
		Size: diskdiff.Size(p.realMiB(image)) * diskdiff.MiB, Reattaches: image.Persistent,
	}
	if isSnapshot(image) {
		stored.Snapshot = new(describeSnapshot(image))
	}
	if stored.Foreign = image.UName != p.conn.Username(); stored.Foreign {
		return stored // names and notes count only for the image's owner
	}
	note := noteOf(image)
	stored.KeepAs = note.keepAs
	switch {
	case stored.Snapshot != nil:
	case !hasNote(image) && strings.HasPrefix(image.Name, draftPrefix):
		stored.Unfinished = "it is a draft that no VM has had"
	case note.copyOfVM != "":
		stored.Unfinished = "it was saved from a disk of VM " + note.copyOfVM + ", and may be older than that disk"
	case note.owner != "":
		stored.Unfinished = "it was to be deleted with its disk or its VM; it may hold data"
	}
	return stored
}

// realMiB is [connection.realMiB] from the lists.
func (p *poolInventory) realMiB(image *api.Image) int {
	if !image.Persistent || len(image.VMs) == 0 || p.vms[image.VMs[0]] == nil {
		return imageMiB(image)
	}
	for _, disk := range p.vms[image.VMs[0]].Disks() {
		if disk.Image() == image.ID {
			return max(image.MiB, persistentMiB(image.VMs[0], disk, image))
		}
	}
	return imageMiB(image)
}

func (p *poolInventory) ListedVM(ctx context.Context, text string, blocks []tfdisk.Arguments) (inventory.VM, error) {
	id, err := parseID(text)
	if err != nil {
		return inventory.VM{}, err
	}
	if vm := p.vms[id]; vm != nil && len(vm.Template) > 0 {
		return p.describeVM(ctx, vm, blocks)
	}
	return inventory.VM{}, inventory.ErrUnlisted
}

func (p *poolInventory) VM(ctx context.Context, text string, blocks []tfdisk.Arguments) (inventory.VM, error) {
	id, err := parseID(text)
	if err != nil {
		return inventory.VM{}, err
	}
	vm, err := p.conn.findVM(ctx, id, anyCreationTime)
	if err != nil {
		return inventory.VM{}, err
	}
	p.vms[id] = vm
	return p.describeVM(ctx, vm, blocks)
}

func (p *poolInventory) describeVM(ctx context.Context, vm *api.VM, blocks []tfdisk.Arguments) (inventory.VM, error) {
	described := inventory.VM{Created: vm.Created}
	for _, disk := range vm.Disks() {
		d, err := p.describeDisk(ctx, vm, disk)
		if err != nil {
			return described, err
		}
		described.Disks = append(described.Disks, d)
	}
	described.Pair(blocks, func(tfdisk.Arguments) bool { return true }, pairByPlace)
	return described, nil
}

func (p *poolInventory) describeDisk(ctx context.Context, vm *api.VM, disk api.Disk) (_ inventory.Disk, err error) {
	d := inventory.Disk{Disk: describeDisk(disk)}
	if !d.Reattaches {
		return d, nil
	}
	d.Volume = d.Source.ID
	image := p.images[disk.Image()]
	if image == nil {
		image, err = p.conn.Image(ctx, disk.Image())
	}
	if api.Inaccessible(err) && !disk.Yes(notedKey) {
		return d, nil // someone else's image
	}
	if err != nil {
		return d, err
	}
	if disk.Copied() {
		d.Size = diskdiff.Size(persistentMiB(vm.ID, disk, image)) * diskdiff.MiB
	}
	note := noteOf(image)
	d.KeepAs, d.DiesWithVM = note.keepAs, note.owner == ownerKey(vm.ID, disk)
	if hasNote(image) {
		d.Settings[madeFromSetting] = note.madeFrom
	}
	return d, nil
}

// pairByPlace is [adoptDisks], and then pairs by id and device the disks whose blocks do not name their
// source: an image that was made for its block, and a template's volatile disk.
func pairByPlace(blocks []tfdisk.Arguments, disks []tfdisk.Disk) ([]string, error) {
	ids, err := adoptDisks(blocks, disks)
	for i, block := range blocks {
		for _, disk := range disks {
			_, made := disk.Settings[madeFromSetting]
			volatile := block.Int("image_id") < 0 && disk.Source.Kind != diskdiff.Image
			inPlace := block["disk_id"] == disk.ID && block["computed_target"] == disk.Device
			if inPlace && (made || volatile) && ids[i] == "" && !slices.Contains(ids, disk.ID) {
				ids[i] = disk.ID
			}
		}
	}
	return ids, err
}
