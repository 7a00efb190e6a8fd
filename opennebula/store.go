package opennebula

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// imageStore is the [tfdisk.Store] of the caller's persistent images.
type imageStore struct {
	conn *connection
	req  *request.Request
}

func newStore(c *connection, req *request.Request) tfdisk.Store { return imageStore{c, req} }

// Scope implements [tfdisk.Store].
func (s imageStore) Scope() string { return s.conn.Endpoint() + " " + s.conn.Username() }

// Kept implements [tfdisk.Store].
func (s imageStore) Kept(ctx context.Context, name string) ([]tfdisk.StoredDisk, error) {
	ctx = readsOf(ctx, s.req)
	images, err := s.conn.Images(ctx, api.Mine)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(images, func(a, b api.Image) int { return a.ID - b.ID })
	var disks []tfdisk.StoredDisk
	for _, image := range images {
		if noteOf(&image).keepAs != name || image.State == api.ImageDeleting {
			continue
		}
		stale, err := s.conn.isStaleCopy(ctx, &image)
		if err != nil {
			return nil, err
		}
		if stale {
			continue
		}
		disk, err := s.describe(ctx, &image)
		if err != nil {
			return nil, err
		}
		disks = append(disks, disk)
	}
	return disks, nil
}

func (s imageStore) describe(ctx context.Context, image *api.Image) (tfdisk.StoredDisk, error) {
	note := noteOf(image)
	disk := tfdisk.StoredDisk{
		ID:           strconv.Itoa(image.ID),
		LastHolder:   tfdisk.VMName{ID: note.lastVM, Name: note.lastVMName},
		Obstacle:     obstacle(image),
		RestoredFrom: note.restoredFrom,
	}
	if note.madeFrom != "" {
		disk.Source = diskdiff.Source{Kind: diskdiff.Image, ID: note.madeFrom}
	}
	mib, err := s.conn.realMiB(ctx, image)
	if err != nil {
		return disk, err
	}
	disk.Size = diskdiff.Size(mib) * diskdiff.MiB
	if disk.Holder, err = s.conn.holderOf(ctx, image); err != nil || s.req.Phase != request.Planning {
		return disk, err
	}
	disk.Growing, err = s.conn.isGrowing(ctx, image)
	return disk, err
}

// isGrowing reports whether the VM that has an image is resizing its disk.
func (c *connection) isGrowing(ctx context.Context, image *api.Image) (bool, error) {
	if len(image.VMs) == 0 {
		return false, nil
	}
	vm, err := c.VM(ctx, image.VMs[0])
	if api.Inaccessible(err) {
		return false, nil
	}
	return err == nil && slices.ContainsFunc(vm.Disks(), func(disk api.Disk) bool {
		return disk.Image() == image.ID && disk.Yes("RESIZE")
	}), err
}

// obstacle says why no VM can have a kept image as it is, or returns "".
func obstacle(image *api.Image) string {
	switch {
	case image.State == api.ImageError:
		return "it is in ERROR. " + enableAdvice(image.ID)
	case image.State == api.ImageDisabled:
		return fmt.Sprintf("it is disabled. Run `oneimage enable %d`", image.ID)
	case image.State == api.ImageCloning:
		return "it is being copied. Try again when that has ended"
	case !image.Persistent:
		return fmt.Sprintf("it is no longer persistent, so the VM would write to a copy and lose that. "+
			"Run `oneimage persistent %d`", image.ID)
	default:
		return ""
	}
}

// holderOf returns the VM that has an image, if any.
func (c *connection) holderOf(ctx context.Context, image *api.Image) (tfdisk.VMName, error) {
	if len(image.VMs) == 0 {
		return tfdisk.VMName{}, nil
	}
	holder := tfdisk.VMName{ID: strconv.Itoa(image.VMs[0])}
	vm, err := c.VM(ctx, image.VMs[0])
	switch {
	case api.Inaccessible(err):
	case err != nil:
		return holder, err
	default:
		holder.Name = vm.Name
	}
	return holder, nil
}

// Discard implements [tfdisk.Store].
func (s imageStore) Discard(ctx context.Context, id string) error {
	image, err := s.conn.idleImage(ctx, id)
	switch {
	case image == nil, err != nil:
		return err
	case len(image.VMs) > 0:
		return fmt.Errorf("image %d is not deleted: %w", image.ID, tfdisk.ErrHeld)
	case noteOf(image).keepAs != "" && noteOf(image).lastVM != "":
		return fmt.Errorf("image %d stays, because a VM has used it", image.ID)
	default:
		return s.conn.deleteImage(ctx, image, s.conn.Image)
	}
}

// idleImage returns an image once oned neither writes it nor clones it, or nil if it is gone.
func (c *connection) idleImage(ctx context.Context, id string) (image *api.Image, err error) {
	err = wait.Until(ctx, "the work on image "+id+" to end", func(ctx context.Context) (bool, string, error) {
		if image, err = c.imageIfAny(ctx, id); image == nil {
			return err == nil, "", err
		}
		return !image.State.Unfinished() && len(image.Clones) == 0, image.State.String(), nil
	})
	return image, err
}

// imageIfAny returns nil, and no error, for an image that is gone.
func (c *connection) imageIfAny(ctx context.Context, text string) (*api.Image, error) {
	id, err := parseID(text)
	if err != nil {
		return nil, err
	}
	image, err := c.Image(ctx, id)
	if api.NotFound(err) {
		err = nil
	}
	return image, err
}
