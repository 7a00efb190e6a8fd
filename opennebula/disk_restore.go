package opennebula

import (
	"context"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// A restored disk is a persistent clone of the snapshot, since a disk that is not persistent
// would keep the snapshot in use. The clone is owned unless its block has a keep_as name.

const borrowedNotRestored = "a persistent image belongs to its own resource. To get the snapshot's contents, " +
	"add a block with restore_from and an image_id that is not persistent, " +
	"or give an opennebula_image the snapshot's id in clone_from_image"

// restore says what it takes to give a disk the contents of a snapshot.
func (c diskCosts) restore(edit diskdiff.Edit) diskdiff.Cost {
	disk, device := edit.Disk, edit.Block.Device
	switch {
	case disk.Reattaches && (edit.Block.Source == disk.Source || disk.Block.Source == disk.Source):
		return impossible("its block names " + disk.Source.String() + ", and " + borrowedNotRestored)
	case !disk.Reattaches && !disk.DiesWithVM:
		return impossible("a CD-ROM holds no data of the VM's, so drop restore_from")
	case disk.Standing == diskdiff.Builtin:
		return impossible("it came with the template, so first apply its block without restore_from")
	case disk.Boot && device != "" && device != diskdiff.Unknown && device != disk.Device:
		return impossible("the new boot disk must have the same target")
	}
	if cost := c.needs("swap a disk", plugStates); cost.Method == diskdiff.Impossible {
		return cost
	}
	return diskdiff.Cost{Method: diskdiff.Swap}
}

// preparedImage returns the image that an earlier try has restored for a disk, or nil.
func (s imageStore) preparedImage(ctx context.Context, disk tfdisk.NewDisk) (*api.Image, error) {
	if disk.RestoreFrom == "" {
		return nil, nil
	}
	images, err := s.conn.Images(ctx, api.Mine)
	at := slices.IndexFunc(images, func(image api.Image) bool {
		note := noteOf(&image)
		return note.owner == disk.Marker && note.restoredFrom == disk.RestoreFrom && !image.State.Unusable()
	})
	if at < 0 {
		return nil, err
	}
	return &images[at], s.conn.nameRestored(ctx, &images[at], disk)
}

// nameRestored gives a restored image its block's name, which the old disk had until now.
func (c *connection) nameRestored(ctx context.Context, image *api.Image, disk tfdisk.NewDisk) error {
	note := noteOf(image)
	if disk.KeepAs == "" || note.owner != disk.Marker {
		return nil
	}
	note.keepAs, note.owner = disk.KeepAs, ""
	return c.writeNote(ctx, image, note)
}

// restoredDevice returns the device of the disk that an image was restored to replace, if that is still free.
// The plan no longer knows it once an interrupted apply has removed that disk.
func restoredDevice(vm *api.VM, image *api.Image) string {
	note := noteOf(image)
	_, taken := diskWhere(vm, func(f tfdisk.Disk) bool { return f.Device == note.target })
	if taken || note.lastVM != "" {
		return ""
	}
	return note.target
}

// removeRestoredOver takes away a kept disk that a restored one replaces. It loses its name first,
// so that the name never leads to the old contents once the disk is detached.
func (m *vmClient) removeRestoredOver(ctx context.Context, known tfdisk.Disk, step diskdiff.Step) (string, error) {
	vm, err := m.waitStable(ctx)
	if err != nil {
		return "", err
	}
	disk, ok := attached(vm, known)
	if !ok {
		return "", errDetached
	}
	image, err := m.conn.Image(ctx, disk.Image())
	if err != nil {
		return "", err
	}
	if !hasNote(image) {
		return "", fmt.Errorf("image %d stays attached, since %s", image.ID, borrowedNotRestored)
	}
	note := heldBy(vm, noteOf(image))
	note.keepAs, note.owner = "", ""
	if step.Action == diskdiff.Delete {
		note.owner = ownerKey(vm.ID, disk)
	}
	if err := m.conn.writeNote(ctx, image, note); err != nil {
		return "", err
	}
	if step.Action == diskdiff.Delete {
		return "", m.deleteOwned(ctx, known)
	}
	return known.Source.String(), m.detach(ctx, known)
}
