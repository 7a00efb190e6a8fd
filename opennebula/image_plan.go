package opennebula

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const remakeImage = "make a new image with `terraform taint`, which deletes this one and its data"

func imageRules(call *lifecycle.Call) diskdiff.Rules {
	prior := attr.ObjectOf(call.Prior)
	persistent := prior.Bool("persistent")
	return diskdiff.Rules{Cost: func(edit diskdiff.Edit) diskdiff.Cost {
		const cannot = "OpenNebula cannot resize an image"
		switch {
		case edit.Action != diskdiff.Grow:
			return diskdiff.Cost{}
		case prior.String("path") != "" && edit.Block.Size == edit.Disk.Block.Size:
			return diskdiff.Cost{Method: diskdiff.Moot}
		case persistent:
			return diskdiff.Cost{Method: diskdiff.Impossible, Why: cannot + ". A persistent one grows with its disk: raise size in the VM's disk block, " +
				"apply, and then write the size here. If it has grown already, leave size out here"}
		case prior.String("path") != "":
			return diskdiff.Cost{Method: diskdiff.Impossible, Why: cannot + ", and this one has the size of its file. Leave size out, and set it in the VM's disk block"}
		default:
			return diskdiff.Cost{Method: diskdiff.Replace, Why: cannot}
		}
	}}
}

// planFileSize leaves alone a size beside a path, which upstream takes although the file decides.
func planFileSize(call *lifecycle.Call, planned cty.Value) cty.Value {
	if attr.ObjectOf(call.Prior).String("path") == "" || !call.Config.GetAttr("size").RawEquals(call.Prior.GetAttr("configured_size")) {
		return planned
	}
	return lifecycle.With(planned, map[string]cty.Value{"size": call.Prior.GetAttr("size")})
}

func (r imageType) plan(ctx context.Context, d *schema.ResourceDiff, connect func() (*connection, error)) error {
	call := lifecycle.CallOf(ctx)
	// The SDK plans a replacement a second time, as a new resource.
	if d.Id() == "" && !call.Prior.IsNull() {
		return nil
	}
	plan := r.volume.Plan(ctx, imageRules(call))
	edited, err := planCustomAttributes(call, call.Prior, d, reservedInImage, imageArguments)
	if err != nil {
		return err
	}
	if call.Prior.IsNull() {
		switch config := attr.ObjectOf(call.Config); {
		case call.Config.GetAttr("datastore_id").RawEquals(cty.Zero):
			return cty.GetAttrPath("datastore_id").NewErrorf("datastore_id: datastore 0 is a system datastore, which holds no images")
		case config.String("path") != "" && config.IsSet("size"):
			return cty.GetAttrPath("size").NewErrorf("size: an image with a path has the size of that file. Leave size out, and set it in the VM's disk block")
		case !attr.Given(call.Config, "path") && !attr.Given(call.Config, "size") && !attr.Given(call.Config, "clone_from_image"):
			return errors.New("an image needs a path, a size or clone_from_image")
		case config.String("type") == "CDROM" && !attr.Given(call.Config, "path"):
			return cty.GetAttrPath("type").NewErrorf("type: a CDROM image cannot be blank, so it needs a path")
		}
		return nil
	}
	prior, size := attr.ObjectOf(call.Prior), attr.ObjectOf(call.Config).Int("size")
	if prior.String("path") != "" && size > prior.Int("size") && size == prior.Int("configured_size") {
		lifecycle.Warn(ctx, "The image has the size of its file", fmt.Sprintf(
			"It has %d MiB, and size = %d has no effect. Leave size out: the upstream provider would now replace the image for it.", prior.Int("size"), size))
	}
	// Only a new image can be larger, and the plan at apply is too late to say so.
	if !call.Config.GetAttr("size").IsKnown() && !prior.Bool("persistent") && prior.String("path") == "" {
		return d.ForceNew("size")
	}
	replaced := len(plan.Replace) > 0 || d.HasChanges("datastore_id", "path") ||
		d.HasChange("clone_from_image") && prior.String("clone_from_image") != ""
	if d.HasChange("format") && d.NewValueKnown("format") && !replaced {
		return cty.GetAttrPath("format").NewErrorf("format: OpenNebula cannot convert an image. Undo the edit, or %s", remakeImage)
	}
	changes := len(edited) > 0 || editsAny(call, d, imageArguments...) || editsAny(call, d, "name", "permissions", "persistent", "type")
	if !changes || replaced || mentionsLock(call) {
		return nil
	}
	return checkImageLock(ctx, d, connect)
}

func checkImageLock(ctx context.Context, d *schema.ResourceDiff, connect func() (*connection, error)) error {
	c, err := connect()
	if err != nil {
		return err
	}
	id, err := parseID(d.Id())
	if err != nil {
		return err
	}
	image, err := c.findImage(ctx, id)
	if err != nil {
		return err
	}
	return checkLock(image.Object)
}

// reviewSource keeps a clone whose source is left out, or named another way.
func reviewSource(ctx context.Context, review *lifecycle.Review, connect func() (*connection, error)) error {
	const name = "clone_from_image"
	was, wanted := attr.ObjectOf(review.Prior).String(name), attr.ObjectOf(review.Proposed).String(name)
	if !review.Edited(name) || was == "" {
		return nil
	}
	if wanted == "" {
		review.Keep(name)
		return nil
	}
	c, err := connect()
	if err != nil {
		return err
	}
	images, err := c.Images(ctx, api.Anyone)
	if err != nil {
		return err
	}
	for _, image := range images {
		names := []string{image.Name, strconv.Itoa(image.ID)}
		if slices.Contains(names, was) && slices.Contains(names, wanted) {
			review.Keep(name)
		}
	}
	return nil
}
