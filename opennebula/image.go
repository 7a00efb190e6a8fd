package opennebula

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func imageResource() lifecycle.Resource[*connection] {
	timeout := schema.DefaultTimeout(defaultTimeout)
	return lifecycle.Resource[*connection]{
		Description: "An image in a datastore: the source of disks or, if it is persistent, " +
			"a disk that outlives its VM.",
		Schema:    imageSchema(),
		Timeouts:  &schema.ResourceTimeout{Create: timeout, Delete: timeout},
		TimeLimit: timeLimit,
		Volume:    &tfdisk.Volume{Size: "size", Unit: diskdiff.MiB},
		Origin:    origin,
		Plan:      lifecycle.NewPlanner(preflightImage, planImage),
		Create:    createImage,
		Read:      readImage,
		Update:    updateImage,
		Delete:    deleteImage,
		Import:    importImage,
	}
}

func importImage(_ context.Context, op *lifecycle.Operation, _ *connection) error {
	id, err := parseID(op.ID())
	if err != nil {
		return err
	}
	op.SetID(strconv.Itoa(id))
	return op.Set(map[string]any{"timeout": defaultMinutes})
}

// ownImageReader reads the image that an operation is about.
func ownImageReader(op *lifecycle.Operation, c *connection) imageReader {
	return func(ctx context.Context, id int) (*api.Image, error) {
		return c.findImage(ctx, id, op.RecordCreationTime)
	}
}

func imageOf(ctx context.Context, op *lifecycle.Operation, c *connection) (*api.Image, error) {
	id, err := parseID(op.ID())
	if err != nil {
		return nil, err
	}
	return c.findImage(ctx, id, op.RecordCreationTime)
}

func createImage(ctx context.Context, op *lifecycle.Operation, c *connection) error {
	if err := checkGroup(ctx, op, c); err != nil {
		return err
	}
	planned := op.Planned
	wanted := customAttributes(planned, allTags(planned, c.defaultTags), imageArguments...)
	start := allocateImage
	if planned.String("clone_from_image") != "" {
		start = cloneImage
	}
	id, err := start(ctx, c, planned, wanted)
	if err != nil {
		return err
	}
	op.SetID(strconv.Itoa(id))
	image, err := c.waitForImage(ctx, id, ownImageReader(op, c))
	if err != nil {
		return err
	}
	if format := planned.String("format"); format != "" && format != formatOf(image) {
		// Upstream keeps the format in the template, so its configurations can disagree with the file.
		wanted.Add("FORMAT", format)
		op.Warn("The image has another format", fmt.Sprintf(
			"Its source has the format %s, and OpenNebula does not convert it. "+
				"format = %q is only noted in its template.", image.Format, format))
	}
	return configureImage(ctx, op, c, image, wanted, notStored(image.Template, wanted, editedNames(nil, wanted)))
}

func updateImage(ctx context.Context, op *lifecycle.Operation, c *connection) error {
	// The rules let no step through, and Apply holds the plan to that.
	noChange := func(context.Context, diskapply.Change) error { return errors.ErrUnsupported }
	if err := op.Volume.Apply(ctx, imageRules(op.Prior), noChange); err != nil {
		return err
	}
	image, err := imageOf(ctx, op, c)
	if err != nil {
		return err
	}
	before := customAttributes(op.Prior, appliedTags(op.Prior), imageArguments...)
	after := customAttributes(op.Planned, allTags(op.Planned, c.defaultTags), imageArguments...)
	return configureImage(ctx, op, c, image, after, editedNames(before, after))
}

// configureImage brings an image to the plan, and of its template the named attributes.
func configureImage(
	ctx context.Context, op *lifecycle.Operation, c *connection, image *api.Image, wanted api.Template, names []string,
) error {
	o := newObjectClient(op, c, c.ImageHandle(image.ID))
	return o.withLockLifted(ctx, image.Object, func(ctx context.Context) error {
		if persistent := op.Planned.Bool("persistent"); persistent != image.Persistent {
			set := func() error { return c.SetImagePersistent(ctx, image.ID, persistent) }
			if err := o.write(ctx, "changing persistent", set); err != nil {
				return c.addImageUsers(ctx, err, image.ID)
			}
		}
		if kind, changed := o.edited("type", image.Type()); changed {
			set := func() error { return c.SetImageType(ctx, image.ID, kind) }
			if err := o.write(ctx, "changing the type", set); err != nil {
				return err
			}
		}
		err := o.updateAttributes(ctx, wanted, names, func() (api.Template, error) {
			now, err := c.findImage(ctx, image.ID, op.RecordCreationTime)
			if err != nil {
				return nil, err
			}
			return now.Template, nil
		})
		if err != nil {
			return err
		}
		if err := o.rename(ctx, image.Object); err != nil {
			return err
		}
		return o.updateAccess(ctx, image.Object)
	})
}

func formatOf(image *api.Image) string { return cmp.Or(image.Template.Get("FORMAT"), image.Format) }

func readImage(ctx context.Context, op *lifecycle.Operation, c *connection) error {
	ctx = readsOf(ctx, op.Request)
	image, err := imageOf(ctx, op, c)
	if err != nil {
		return err
	}
	size, err := c.realMiB(ctx, image)
	if err != nil {
		return err
	}
	// A detach outside Terraform can lose the record of growth, though no image shrinks.
	if image.Persistent && len(image.VMs) == 0 && !op.WrittenByUpstream {
		size = max(size, op.Prior.Int("size"))
	}
	values := flattenCustomAttributes(op, image.Template, c.defaultTags, nil, imageArguments)
	maps.Copy(values, flattenObject(op.State, image.Object))
	maps.Copy(values, map[string]any{
		"datastore_id": image.Datastore,
		"size":         size,
		"path":         image.Path,
		"type":         image.Type(),
		"persistent":   image.Persistent,
		"format":       formatOf(image),
	})
	return op.Set(values)
}

func deleteImage(ctx context.Context, op *lifecycle.Operation, c *connection) error {
	image, err := imageOf(ctx, op, c)
	if err != nil {
		return err
	}
	if err := op.Volume.AllowDestroy(); err != nil {
		return err
	}
	if name := noteOf(image).keepAs; name != "" {
		return fmt.Errorf("image %d is the disk that is kept as %q, and is not deleted while it has that name. "+
			"Remove keep_as from its block and apply, or remove the attribute %s with `oneimage update %[1]d`",
			image.ID, name, noteKey)
	}
	if image.State.Unfinished() {
		// oned deletes no image that is still being written, but one whose writing failed.
		image, err = c.waitForImage(ctx, image.ID, ownImageReader(op, c))
		if image == nil || image.State.Unfinished() {
			return err
		}
	}
	if err := op.Volume.CopyBeforeDestroy(ctx); err != nil {
		return err
	}
	return hintAtLock(c.deleteImage(ctx, image, ownImageReader(op, c)), image.Object)
}
