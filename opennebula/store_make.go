package opennebula

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// defaultDatastore is the image datastore that every OpenNebula starts with.
const defaultDatastore = 1

// Make implements [tfdisk.Store]. A disk without a name is deleted with the VM's disk that has its marker.
func (s imageStore) Make(ctx context.Context, disk tfdisk.NewDisk) (string, error) {
	image, err := s.preparedImage(ctx, disk)
	if image == nil && err == nil {
		image, err = s.notedDraft(ctx, disk)
	}
	if image == nil {
		return "", err
	}
	if err == nil {
		err = s.conn.nameDraft(ctx, s.req, image, imageNameFor(disk, s.req.Planned.String("name")))
	}
	return strconv.Itoa(image.ID), err
}

func noteFor(disk tfdisk.NewDisk) imageNote {
	note := imageNote{keepAs: disk.KeepAs, restoredFrom: disk.RestoreFrom}
	if disk.KeepAs == "" {
		note.owner, note.target = disk.Marker, disk.Device
	}
	if disk.Source.Kind == diskdiff.Image {
		note.madeFrom = disk.Source.ID
	}
	return note
}

// notedDraft returns a disk's image once that is ready and has its note. It may return one with an error.
func (s imageStore) notedDraft(ctx context.Context, disk tfdisk.NewDisk) (*api.Image, error) {
	note := noteFor(disk)
	// A draft of another edit has other contents, and so another name.
	parts := []string{
		note.keepAs, note.owner, note.madeFrom, disk.Size.String(),
		disk.Arguments["volatile_format"], disk.Arguments["datastore_id"],
	}
	if disk.RestoreFrom != "" {
		parts = append(parts, disk.RestoreFrom)
	}
	name := draftName(parts...)

	image, err := s.usableDraft(ctx, name, note)
	if image == nil && err == nil {
		image, err = s.newDraft(ctx, name, disk)
	}
	if api.NameTakenBy(err) >= 0 { // another apply has just made it
		if other, _ := s.usableDraft(ctx, name, note); other != nil { // else the refusal stands
			image, err = other, nil
		}
	}
	if err != nil || hasNote(image) {
		return image, err
	}
	return image, s.conn.writeNote(ctx, image, note, metadataAttributes(disk.Arguments[tfdisk.MetadataSetting])...)
}

// usableDraft returns the image that an earlier try has made, or else frees its name and returns nil.
func (s imageStore) usableDraft(ctx context.Context, name string, wanted imageNote) (*api.Image, error) {
	image, err := s.conn.finishedDraft(ctx, name)
	note := noteOf(image)
	switch {
	case image == nil:
		return nil, err
	case image.State == api.ImageDeleting, image.State == api.ImageError && !hasNote(image):
		return nil, s.conn.deleteImage(ctx, image, s.conn.Image)
	case hasNote(image) && (note.keepAs != wanted.keepAs || note.owner != wanted.owner):
		// It was never renamed, and has had a life since.
		return nil, s.conn.leaveDraftName(ctx, image, note.keepAs)
	default:
		return image, nil
	}
}

// finishedDraft returns the caller's image of that name once oned has stopped writing it, or nil.
func (c *connection) finishedDraft(ctx context.Context, name string) (*api.Image, error) {
	images, err := c.Images(ctx, api.Mine)
	at := slices.IndexFunc(images, func(image api.Image) bool { return image.Name == name })
	if at < 0 {
		return nil, err
	}
	image, err := c.waitForImage(ctx, images[at].ID, c.Image)
	switch {
	case api.NotFound(err):
		return nil, nil
	case image == nil, image.State.Unfinished():
		return nil, err
	default:
		return image, nil
	}
}

// newDraft makes a blank image or a copy, and returns it once it is ready.
func (s imageStore) newDraft(ctx context.Context, name string, disk tfdisk.NewDisk) (*api.Image, error) {
	c := s.conn
	prepare := s.prepareBlank
	switch {
	case disk.RestoreFrom != "":
		prepare = s.prepareRestore
	case disk.Source.Kind == diskdiff.Image:
		prepare = s.prepareClone
	}
	send, err := prepare(ctx, name, disk)
	if err != nil {
		return nil, err
	}
	id, err := c.makeImage(ctx, name, func(image *api.Image) bool { return !hasNote(image) }, send)
	if err != nil {
		return nil, err
	}
	image, err := c.waitForImage(ctx, id, c.Image)
	switch {
	case image == nil:
		image = &api.Image{Object: api.Object{ID: id}} // so that a failed create can delete it
	case image.State == api.ImageError:
		return nil, errors.Join(err, c.deleteImage(ctx, image, c.Image))
	}
	return image, err
}

// imageCall starts to make an image, and returns its id.
type imageCall func(context.Context) (int, error)

func (s imageStore) prepareBlank(ctx context.Context, name string, disk tfdisk.NewDisk) (imageCall, error) {
	datastore, err := datastoreFor(ctx, disk.Arguments, s.req.Planned, s.conn.Image)
	if err != nil {
		return nil, fmt.Errorf("choosing a datastore: %w", err)
	}
	var t api.Template
	t.Add("NAME", name)
	t.Add("TYPE", "DATABLOCK")
	t.Add("PERSISTENT", "YES")
	t.Add("SIZE", strconv.Itoa(int(disk.Size/diskdiff.MiB)))
	t.Add("FORMAT", cmp.Or(disk.Arguments["volatile_format"], "raw"))
	return func(ctx context.Context) (int, error) { return s.conn.AllocateImage(ctx, t, datastore) }, nil
}

func (s imageStore) prepareClone(ctx context.Context, name string, disk tfdisk.NewDisk) (imageCall, error) {
	from, err := s.conn.waitForImage(ctx, disk.Arguments.Int("image_id"), s.conn.Image)
	if err != nil {
		return nil, err
	}
	if why := unkeepableSource(from); why != "" {
		return nil, errors.New(why)
	}
	return s.cloneCall(from, name, disk), nil
}

func (s imageStore) prepareRestore(ctx context.Context, name string, disk tfdisk.NewDisk) (imageCall, error) {
	from, err := s.conn.snapshotImage(ctx, disk.RestoreFrom)
	if err != nil {
		return nil, err
	}
	if snapshot := describeSnapshot(from); !snapshot.Ready {
		return nil, fmt.Errorf("image %d is not usable (%s)", from.ID, snapshot.Status)
	}
	return s.cloneCall(from, name, disk), nil
}

func (s imageStore) cloneCall(from *api.Image, name string, disk tfdisk.NewDisk) imageCall {
	datastore := cmp.Or(disk.Arguments.Int("datastore_id"), from.Datastore)
	return func(ctx context.Context) (int, error) { return s.conn.CloneImage(ctx, from.ID, name, datastore) }
}

// datastoreFor says where a block's image is made: where it asks, or beside its own source, or
// beside the VM's first image, which the VM's hosts are sure to reach. vm is a configuration or a plan.
func datastoreFor(ctx context.Context, block tfdisk.Arguments, vm attr.Object, read imageReader) (int, error) {
	if id := block.Int("datastore_id"); id > 0 {
		return id, nil
	}
	images := []int{block.Int("image_id")}
	for _, disk := range slices.Concat(vm.Blocks("disk"), vm.Blocks("template_disk")) {
		if disk.IsSet("image_id") {
			images = append(images, disk.Int("image_id"))
		}
	}
	for _, id := range images {
		if id < 0 {
			continue
		}
		image, err := read(ctx, id)
		switch {
		case api.Inaccessible(err):
		case err != nil:
			return 0, err
		case image.Type() != "CDROM":
			return image.Datastore, nil
		}
	}
	return defaultDatastore, nil
}
