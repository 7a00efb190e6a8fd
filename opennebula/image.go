package opennebula

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// imageType is the resource type opennebula_image.
type imageType struct{ volume *tfdisk.Volume }

func imageResource() lifecycle.Resource[*connection] {
	r := imageType{&tfdisk.Volume{Size: "size", Unit: diskdiff.MiB}}
	timeout := schema.DefaultTimeout(defaultTimeout)
	return lifecycle.Resource[*connection]{
		Description: "An image in a datastore: the source of disks or, if it is persistent, a disk that outlives its VM.",
		Schema:      imageSchema(),
		Timeouts:    &schema.ResourceTimeout{Create: timeout, Delete: timeout},
		TimeLimit:   timeLimit,
		Keeper:      keeper{Keeper: r.volume, before: planFileSize},
		Origin:      origin,
		Plan:        r.plan,
		Review:      reviewSource,
		PlanDestroy: planDestroy,
		Create:      r.create,
		Read:        r.read,
		Update:      r.update,
		Delete:      r.delete,
		Import: func(_ context.Context, d *schema.ResourceData, _ *connection) error {
			id, err := parseID(d.Id())
			d.SetId(strconv.Itoa(id))
			return cmp.Or(err, d.Set("timeout", defaultMinutes))
		},
	}
}

func imageOf(ctx context.Context, d *schema.ResourceData, c *connection) (*api.Image, error) {
	id, err := parseID(d.Id())
	if err != nil {
		return nil, err
	}
	return c.findImage(ctx, id)
}

func (r imageType) create(ctx context.Context, d *schema.ResourceData, c *connection) error {
	if err := checkGroup(ctx, d, c); err != nil {
		return err
	}
	resource := lifecycle.CallOf(ctx).Planned
	planned := attr.ObjectOf(resource)
	wanted := customAttributes(planned, allTags(resource, c.defaultTags), imageArguments...)
	start := allocateImage
	if planned.String("clone_from_image") != "" {
		start = cloneImage
	}
	id, err := start(ctx, c, planned, wanted)
	if err != nil {
		return err
	}
	d.SetId(strconv.Itoa(id))
	image, err := c.awaitContents(ctx, id, c.findImage)
	if err != nil {
		return err
	}
	if format := planned.String("format"); format != "" && format != formatOf(image) {
		// Upstream keeps the format in the template, so its configurations can disagree with the file.
		wanted.Add("FORMAT", format)
		lifecycle.Warn(ctx, "The image has another format", fmt.Sprintf(
			"Its source has the format %s, and OpenNebula does not convert it. format = %q is only noted in its template.", image.Format, format))
	}
	return configureImage(ctx, d, c, image, wanted, unshown(image.Template, wanted, editedNames(nil, wanted)))
}

func (r imageType) update(ctx context.Context, d *schema.ResourceData, c *connection) error {
	call := lifecycle.CallOf(ctx)
	// The rules let no step through, and Apply holds the plan to that.
	err := r.volume.Apply(ctx, imageRules(call), func(context.Context, diskapply.Change) error { return errors.ErrUnsupported })
	if err != nil {
		return err
	}
	image, err := imageOf(ctx, d, c)
	if err != nil {
		return err
	}
	prior := attr.ObjectOf(call.Prior)
	wanted := customAttributes(attr.ObjectOf(call.Planned), allTags(call.Planned, c.defaultTags), imageArguments...)
	return configureImage(ctx, d, c, image, wanted, editedNames(customAttributes(prior, appliedTags(prior), imageArguments...), wanted))
}

// configureImage brings an image to the plan, and of its template the named attributes.
func configureImage(ctx context.Context, d *schema.ResourceData, c *connection, image *api.Image, wanted api.Template, names []string) error {
	o := newObject(ctx, c, c.ImageHandle(image.ID))
	return o.locking(ctx, image.Object, func(ctx context.Context) error {
		if persistent := d.Get("persistent").(bool); persistent != image.Persistent {
			if err := o.write(ctx, "changing persistent", func() error { return c.SetImagePersistent(ctx, image.ID, persistent) }); err != nil {
				return c.nameHolders(ctx, err, image.ID)
			}
		}
		if kind, changed := o.edited("type", image.Type()); changed {
			if err := o.write(ctx, "changing the type", func() error { return c.SetImageType(ctx, image.ID, kind) }); err != nil {
				return err
			}
		}
		err := o.updateAttributes(ctx, wanted, names, func() (api.Template, error) {
			now, err := c.findImage(ctx, image.ID)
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

func (r imageType) read(ctx context.Context, d *schema.ResourceData, c *connection) error {
	image, err := imageOf(ctx, d, c)
	if err != nil {
		return err
	}
	size, err := c.realMiB(ctx, image)
	if err != nil {
		return err
	}
	// A detach outside Terraform can lose the record of growth, though no image shrinks.
	if call := lifecycle.CallOf(ctx); image.Persistent && len(image.VMs) == 0 && !call.Foreign() {
		size = max(size, attr.ObjectOf(call.Prior).Int("size"))
	}
	values := flattenTags(ctx, d, c.defaultTags, image.Template)
	for _, name := range imageArguments {
		if written := d.Get(name).(string); written != "" || !hasKey(values["tags_all"].(map[string]string), name) {
			values[name] = asWritten(image.Template.Get(strings.ToUpper(name)), written)
		}
	}
	maps.Copy(values, flattenObject(d, image.Object))
	maps.Copy(values, map[string]any{
		"datastore_id": image.Datastore, "size": size, "path": image.Path, "type": image.Type(),
		"persistent": image.Persistent, "format": formatOf(image),
	})
	return lifecycle.Set(d, values)
}

func (r imageType) delete(ctx context.Context, d *schema.ResourceData, c *connection) error {
	image, err := imageOf(ctx, d, c)
	if err != nil {
		return err
	}
	if err := r.volume.AllowDestroy(ctx); err != nil {
		return err
	}
	if image.State.Unfinished() {
		// oned deletes no image that is still being written, but one whose writing failed.
		if image, err = c.awaitContents(ctx, image.ID, c.findImage); image == nil || image.State.Unfinished() {
			return err
		}
	}
	return hintAtLock(c.deleteImage(ctx, image, c.findImage), image.Object)
}
