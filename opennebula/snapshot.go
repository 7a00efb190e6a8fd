package opennebula

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// imageSnapshots is the [tfdisk.Snapshots] whose snapshots are images. oned's own
// disk snapshots would not do, since they die with their disk.
type imageSnapshots struct{ conn *connection }

func newSnapshots(c *connection, req *request.Request) tfdisk.Snapshots {
	return requestSnapshots{imageSnapshots{c}, req}
}

// requestSnapshots lets the plans of many snapshots and restores share their reads.
type requestSnapshots struct {
	imageSnapshots
	req *request.Request
}

func (s requestSnapshots) Disks(ctx context.Context, vm string) ([]tfdisk.Disk, error) {
	return s.imageSnapshots.Disks(readsOf(ctx, s.req), vm)
}

func (s requestSnapshots) Volume(ctx context.Context, id string) (tfdisk.Disk, error) {
	return s.imageSnapshots.Volume(readsOf(ctx, s.req), id)
}

func (s requestSnapshots) Get(ctx context.Context, id string) (tfdisk.Snapshot, error) {
	return s.imageSnapshots.Get(readsOf(ctx, s.req), id)
}

// Where implements [tfdisk.Snapshots].
func (s imageSnapshots) Where(ctx context.Context) (endpoint, scope string, err error) {
	where, err := origin(ctx, nil, s.conn)
	return where.Endpoint, where.Scope, err
}

// Disks implements [tfdisk.Snapshots].
func (s imageSnapshots) Disks(ctx context.Context, text string) ([]tfdisk.Disk, error) {
	id, err := parseID(text)
	if err != nil {
		return nil, err
	}
	vm, err := s.conn.findVM(ctx, id, anyCreationTime)
	if err != nil {
		return nil, aboutAnother(err)
	}
	return s.conn.describeDisks(ctx, vm, nil)
}

// Volume implements [tfdisk.Snapshots].
func (s imageSnapshots) Volume(ctx context.Context, text string) (tfdisk.Disk, error) {
	id, err := parseID(text)
	if err != nil {
		return tfdisk.Disk{}, err
	}
	image, err := s.conn.Image(ctx, id)
	if err != nil {
		return tfdisk.Disk{}, err
	}
	mib, err := s.conn.realMiB(ctx, image)
	return tfdisk.Disk{
		ID: strconv.Itoa(id), Size: diskdiff.Size(mib) * diskdiff.MiB,
		KeepAs: noteOf(image).keepAs, Uncopyable: uncopyableImage(image),
	}, err
}

// Get implements [tfdisk.Snapshots].
func (s imageSnapshots) Get(ctx context.Context, id string) (tfdisk.Snapshot, error) {
	image, err := s.conn.snapshotImage(ctx, id)
	if err != nil {
		return tfdisk.Snapshot{}, err
	}
	return describeSnapshot(image), nil
}

// snapshotImage returns [tfdisk.ErrNoSnapshot] for anything but the id of a snapshot.
func (c *connection) snapshotImage(ctx context.Context, text string) (*api.Image, error) {
	if id, err := parseID(text); err != nil || strconv.Itoa(id) != text {
		return nil, fmt.Errorf("%w: %q is not an image's id", tfdisk.ErrNoSnapshot, text)
	}
	image, err := c.imageIfAny(ctx, text)
	switch {
	case err != nil:
		return nil, err
	case image == nil:
		return nil, fmt.Errorf("%w: image %s does not exist", tfdisk.ErrNoSnapshot, text)
	case !isSnapshot(image):
		return nil, fmt.Errorf("%w: image %s is an ordinary one", tfdisk.ErrNoSnapshot, text)
	default:
		return image, nil
	}
}

func describeSnapshot(image *api.Image) tfdisk.Snapshot {
	s := tfdisk.Snapshot{
		ID:     strconv.Itoa(image.ID),
		Size:   diskdiff.Size(imageMiB(image)) * diskdiff.MiB,
		Tags:   tagsOf(image),
		Status: image.State.String(),
	}
	switch {
	case image.State == api.ImageError, image.State == api.ImageDeleting:
		s.Failed, s.Status = true, imageFailure(image).Error()
	case image.State.Unfinished(), image.State == api.ImageDisabled:
	case !isTagged(image):
		s.Status = "the apply that took it did not finish"
	default:
		s.Ready = true
	}
	return s
}

// Find implements [tfdisk.Snapshots].
func (s imageSnapshots) Find(ctx context.Context, tag, value string) ([]tfdisk.Snapshot, error) {
	images, err := s.conn.Images(ctx, api.Mine)
	slices.SortFunc(images, func(a, b api.Image) int { return a.ID - b.ID })
	var found []tfdisk.Snapshot
	for _, image := range images {
		if has, tagged := tagsOf(&image)[tag]; tagged && has == value {
			found = append(found, describeSnapshot(&image))
		}
	}
	return found, err
}

// SetTag implements [tfdisk.Snapshots].
func (s imageSnapshots) SetTag(ctx context.Context, id, tag, value string) error {
	image, err := s.conn.snapshotImage(ctx, id)
	if err != nil {
		return err
	}
	tags := tagsOf(image)
	tags[tag] = value
	return s.conn.writeTags(ctx, image, tags, imageMiB(image))
}

// Delete implements [tfdisk.Snapshots].
func (s imageSnapshots) Delete(ctx context.Context, id string) error {
	image, err := s.conn.idleImage(ctx, id)
	if image == nil || err != nil {
		return err
	}
	if !isSnapshot(image) {
		return fmt.Errorf("image %d is not a snapshot, so it is not deleted", image.ID)
	}
	return s.conn.deleteImage(ctx, image, s.conn.Image)
}
