package opennebula

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// An owned image is a persistent one that has the fate of an ordinary disk. oned never
// deletes it, so the provider does, when its disk is deleted or its VM destroyed.

// ownerKey is what the note of an owned image calls its disk. A later use of the image has another key.
func ownerKey(vm int, disk api.Disk) string {
	return cmp.Or(disk.Vector[markerKey], attachment(vm, disk))
}

func isOwned(disk tfdisk.Disk) bool { return disk.Reattaches && disk.DiesWithVM }

// deleteOwned detaches a disk and deletes its image.
func (m *vmClient) deleteOwned(ctx context.Context, disk tfdisk.Disk) error {
	if err := m.listForSweep(ctx, disk.Source.ID); err != nil {
		return err
	}
	return m.thenSweep(ctx, m.detach(ctx, disk))
}

// disown lets an owned image outlive its disk.
func (m *vmClient) disown(ctx context.Context, disk tfdisk.Disk) error {
	image, err := m.conn.imageIfAny(ctx, disk.Source.ID)
	if image == nil {
		return err
	}
	note := noteOf(image)
	note.owner = ""
	return m.conn.writeNote(ctx, image, note)
}

// terminateWithImages ends a VM and deletes its owned images. They go first where oned can
// detach them, since the VM is all that leads the next apply to them after a kill.
func (m *vmClient) terminateWithImages(ctx context.Context, vm *api.VM, disks []tfdisk.Disk) error {
	owned := slices.DeleteFunc(slices.Clone(disks), func(disk tfdisk.Disk) bool { return !isOwned(disk) })
	if len(owned) > 0 && slices.Contains(plugStates, vm.State()) {
		if err := m.stop(ctx, m.shutdown("poweroff")); err != nil {
			return err
		}
		for _, disk := range owned {
			if err := m.deleteOwned(ctx, disk); err != nil {
				return err
			}
		}
		owned = nil
	}
	if err := m.terminate(ctx, vm); err != nil && !errors.Is(err, lifecycle.ErrGone) {
		return err
	}
	for _, disk := range owned {
		image, err := m.releasedImage(ctx, disk.Source.ID)
		if noteOf(image).owner != "" && err == nil {
			err = m.conn.deleteImage(ctx, image, m.conn.Image)
		}
		if err != nil {
			return fmt.Errorf("the VM is terminated, and its %s is not deleted: %w", disk.Source, err)
		}
	}
	return nil
}

// releasedImage returns an image that has left this VM once oned has given it back, or nil if it is gone.
func (m *vmClient) releasedImage(ctx context.Context, id string) (image *api.Image, err error) {
	err = wait.Until(ctx, "image "+id+" to be given back", func(ctx context.Context) (bool, string, error) {
		if image, err = m.conn.imageIfAny(ctx, id); image == nil {
			return err == nil, "", err
		}
		return !slices.Contains(image.VMs, m.id), image.State.String(), nil
	})
	return image, err
}

// warnOfOrphans names the owned images that a VM which is gone has left behind.
func warnOfOrphans(ctx context.Context, op *lifecycle.Operation, c *connection) {
	for _, disk := range op.Blocks.Recorded() {
		if !isOwned(disk) {
			continue
		}
		image, _ := c.imageIfAny(ctx, disk.Source.ID) // a warning is no reason to fail a refresh
		if noteOf(image).owner != "" && image.State != api.ImageDeleting {
			op.Warn(fmt.Sprintf("Image %d is left behind", image.ID), fmt.Sprintf("It was to be deleted with its VM, "+
				"which is gone. Run `oneimage delete %d` unless you need its data.", image.ID))
		}
	}
}
