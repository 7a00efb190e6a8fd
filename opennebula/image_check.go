package opennebula

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// newImage checks everything that a new image names.
func (k *checker) newImage(ctx context.Context) {
	k.datastore(ctx)
	k.imageName(ctx)
	k.group(ctx, true)

	at, source := topArgument("clone_from_image"), k.cloneSource(ctx)
	switch {
	case source == nil:
	case strconv.Itoa(source.ID) == k.plan.PriorID():
		k.add(fatal, at, "image %d is this image, which is deleted before its replacement is made", source.ID)
	case source.State.Unusable() && source.State != api.ImageCloning:
		k.add(mendable, at, "image %d is in state %s", source.ID, source.State)
	case source.Persistent && len(source.VMs) > 0:
		k.add(mendable, at, "image %d is persistent and in use by VM %d, so it cannot be copied",
			source.ID, source.VMs[0])
	}
}

func (k *checker) imageUpdate(ctx context.Context) {
	// Names are unique for each owner, and only the caller's are listed.
	if k.plan.Changed("name") && k.plan.Prior.String("uname") == k.conn.Username() {
		k.imageName(ctx)
	}
	k.group(ctx, false)
}

func (k *checker) datastore(ctx context.Context) {
	config, at := k.plan.Config, topArgument("datastore_id")
	if !config.IsSet("datastore_id") {
		return
	}
	id, kind := config.Int("datastore_id"), config.String("type")
	datastore := require(ctx, k, at, "datastore", id, k.conn.Datastore)
	switch {
	case datastore == nil:
	case datastore.Type != api.ImageDatastore && datastore.Type != api.FileDatastore:
		k.add(fatal, at, "datastore %d is a system datastore or one for backups, and takes no new images", id)
	case kind != "" && slices.Contains(diskImageTypes, kind) != (datastore.Type == api.ImageDatastore):
		k.add(fatal, at, "datastore %d cannot hold an image of the type %s. Disks go in an image datastore, "+
			"and the types KERNEL, RAMDISK and CONTEXT in a file datastore", id, kind)
	}
}

func (k *checker) images(ctx context.Context) ([]api.Image, error) {
	return ask(ctx, k, question{kind: "images"}, func() ([]api.Image, error) { return k.conn.Images(ctx, api.Anyone) })
}

func (k *checker) imageName(ctx context.Context) {
	name := k.plan.Config.String("name")
	if name == "" || !k.plan.Creating() && !k.plan.Changed("name") {
		return
	}
	images, _ := k.images(ctx) // a refusal skips the check
	for _, image := range images {
		if image.Name == name && image.UName == k.conn.Username() && image.State != api.ImageDeleting {
			k.taken(topArgument("name"), strconv.Itoa(image.ID), fmt.Sprintf("image %d is named %q", image.ID, name))
		}
	}
}

// cloneSource returns the image that a new one is a copy of, or nil.
func (k *checker) cloneSource(ctx context.Context) *api.Image {
	from, at := k.plan.Config.String("clone_from_image"), topArgument("clone_from_image")
	if from == "" {
		return nil
	}
	if id, err := parseID(from); err == nil {
		return require(ctx, k, at, "image", id, k.conn.Image)
	}
	images, refusal := k.images(ctx)
	if refusal != nil {
		return nil
	}
	hasName := func(image *api.Image) bool { return image.Name == from }
	image, err := onlyImage(images, fmt.Sprintf("the name %q", from), hasName)
	if err != nil {
		k.add(mendable, at, "%v", err)
	}
	return image
}
