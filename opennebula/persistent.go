package opennebula

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// sizeKey is the attribute in which a persistent image's real size is noted.
// Where a VM works on a copy, a detach moves the grown copy back and leaves the
// image's SIZE as it was. The next disk shows that SIZE too, and oned would
// "grow" it to any size above that, even one that cuts the data off.
const sizeKey = "MULTIDISK_SIZE"

// imageMiB returns the size of an image's contents in the datastore.
func imageMiB(image *api.Image) int { return max(image.MiB, image.Template.Vector(sizeKey).Int("MIB")) }

// attachment tells one use of an image from the others.
func attachment(vm int, disk api.Disk) string {
	return fmt.Sprintf("%d/%d/%s", vm, disk.ID(), disk.Vector[markerKey])
}

// persistentMiB returns the size of a VM's disk whose image is persistent.
func persistentMiB(vm int, disk api.Disk, image *api.Image) int {
	note := image.Template.Vector(sizeKey)
	if note["DISK"] == attachment(vm, disk) {
		// The disk that grew knows best, since a snapshot may have been restored since.
		return disk.MiB()
	}
	return max(disk.MiB(), note.Int("MIB"))
}

// diskMiB returns the size that a disk really has.
func (c *connection) diskMiB(ctx context.Context, vm int, disk api.Disk) (int, error) {
	if !disk.Copied() {
		return disk.MiB(), nil
	}
	image, err := c.Image(ctx, disk.Image())
	if api.Inaccessible(err) {
		return disk.MiB(), nil // nor may the caller resize it
	}
	if err != nil {
		return 0, err
	}
	return persistentMiB(vm, disk, image), nil
}

// recordSize records a disk's growth in its image, where oned does not. inUse says that the disk stays attached.
func (m *vmClient) recordSize(ctx context.Context, disk api.Disk, inUse bool) error {
	if !disk.Copied() || disk.MiB() <= disk.Int("ORIGINAL_SIZE") {
		return nil
	}
	note := api.Vector{"MIB": strconv.Itoa(disk.MiB())}
	if inUse {
		note["DISK"] = attachment(m.id, disk)
	}
	err := m.conn.ImageHandle(disk.Image()).Update(ctx, api.Template{{Name: sizeKey, Vector: note}}, true)
	if api.Inaccessible(err) {
		m.op.Warn("An image may show less than its size", fmt.Sprintf(
			"Image %d has grown to %d MiB, which OpenNebula does not record at a detach, "+
				"and the size could not be noted in it: %v "+
				"Never give its disk a size below that, which would cut off its data.", disk.Image(), disk.MiB(), err))
		return nil
	}
	if err != nil {
		return fmt.Errorf("noting the size of image %d: %w", disk.Image(), err)
	}
	return nil
}

// enableAdvice says how to use a persistent image in ERROR again without losing its data.
func enableAdvice(image int) string {
	return fmt.Sprintf("OpenNebula puts a persistent image in ERROR when its VM ends in a failure state, and gives it "+
		"to no other VM. In that case the datastore still has the image: run `oneimage enable %d` to use it again. "+
		"Replacing the image would delete its data", image)
}

// reviveImages deals with the persistent images of a VM that was terminated in a failure state, which
// oned puts in ERROR. Only a VM that never ran is sure to have left them as it got them.
func (m *vmClient) reviveImages(ctx context.Context, ended *api.VM) {
	for _, disk := range ended.Disks() {
		if !disk.Yes("PERSISTENT") {
			continue
		}
		advice := enableAdvice(disk.Image()) + "."
		if neverRan(ended) {
			err := m.conn.EnableImage(ctx, disk.Image())
			if err == nil {
				continue
			}
			advice += fmt.Sprintf(" The provider could not enable it: %v", err)
		}
		m.op.Warn(fmt.Sprintf("Image %d is left in ERROR", disk.Image()), advice)
	}
}

// realMiB returns an image's size. That of a persistent one in use is its disk's.
func (c *connection) realMiB(ctx context.Context, image *api.Image) (int, error) {
	if !image.Persistent || len(image.VMs) == 0 {
		return imageMiB(image), nil
	}
	vm, err := c.VM(ctx, image.VMs[0])
	if api.Inaccessible(err) {
		return imageMiB(image), nil
	}
	if err != nil {
		return 0, err
	}
	for _, disk := range vm.Disks() {
		if disk.Image() == image.ID {
			return max(image.MiB, persistentMiB(vm.ID, disk, image)), nil
		}
	}
	return imageMiB(image), nil
}

// addImageUsers adds to a refusal the VMs that use an image, which oned only counts. A negative id adds nothing.
func (c *connection) addImageUsers(ctx context.Context, err error, id int) error {
	if _, refused := errors.AsType[*api.Error](err); !refused || id < 0 {
		return err
	}
	image, readErr := c.Image(ctx, id)
	if readErr != nil || len(image.VMs) == 0 {
		return err
	}
	return fmt.Errorf("image %d is in use by %s: %w", id, c.imageUsers(ctx, image), err)
}

// imageUsers names the VMs that use an image, or returns "".
func (c *connection) imageUsers(ctx context.Context, image *api.Image) string {
	const most = 5
	var holders []string
	for _, vmID := range image.VMs[:min(len(image.VMs), most)] {
		holder := fmt.Sprintf("VM %d", vmID)
		if vm, readErr := c.VM(ctx, vmID); readErr == nil {
			holder += fmt.Sprintf(" (%q)", vm.Name)
		}
		holders = append(holders, holder)
	}
	if len(image.VMs) > most {
		holders = append(holders, fmt.Sprintf("%d more", len(image.VMs)-most))
	}
	return strings.Join(holders, ", ")
}

// isExclusive reports whether only one VM at a time can have an image.
func isExclusive(image *api.Image) bool {
	return image.Persistent && !strings.EqualFold(image.Template.Get("PERSISTENT_TYPE"), "SHAREABLE")
}

// awaitImage waits until no other VM has a persistent image, since this apply may be taking it from one.
func (c *connection) awaitImage(ctx context.Context, op *lifecycle.Operation, image *api.Image) error {
	if !isExclusive(image) || len(image.VMs) == 0 {
		return nil
	}
	what := fmt.Sprint("image ", image.ID)
	return op.Blocks.AwaitRelease(ctx, what, func(ctx context.Context) (tfdisk.VMName, error) {
		now, err := c.Image(ctx, image.ID)
		if err != nil {
			return tfdisk.VMName{}, err
		}
		return c.holderOf(ctx, now)
	})
}
