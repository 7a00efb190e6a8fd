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
	note := imageNote{keepAs: disk.KeepAs}
	if disk.KeepAs == "" {
		note.owner = disk.Marker
	}
	if disk.Source.Kind == diskdiff.Image {
		note.madeFrom = disk.Source.ID
	}
	// A draft of another edit has other contents, and so another name.
	name := draftName(note.keepAs, note.owner, note.madeFrom, disk.Size.String(),
		disk.Arguments["volatile_format"], disk.Arguments["datastore_id"])

	image, err := s.usableDraft(ctx, name, note)
	if image == nil && err == nil {
		image, err = s.newDraft(ctx, name, disk)
	}
	if api.NameTakenBy(err) >= 0 { // another apply has just made it
		if other, _ := s.usableDraft(ctx, name, note); other != nil { // else the refusal stands
			image, err = other, nil
		}
	}
	if err != nil {
		return "", err
	}
	if !hasNote(image) {
		if err := s.conn.writeNote(ctx, image, note); err != nil {
			return "", err
		}
	}
	return strconv.Itoa(image.ID), s.conn.leaveDraftName(ctx, image, note.keepAs)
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
	if disk.Source.Kind == diskdiff.Image {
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
	if image != nil && image.State == api.ImageError {
		err = errors.Join(err, c.deleteImage(ctx, image, c.Image))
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
	datastore := cmp.Or(disk.Arguments.Int("datastore_id"), from.Datastore)
	return func(ctx context.Context) (int, error) { return s.conn.CloneImage(ctx, from.ID, name, datastore) }, nil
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
