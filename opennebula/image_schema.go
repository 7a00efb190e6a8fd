package opennebula

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func imageSchema() attributes {
	clone := conflicting(forceNew(optional(schema.TypeString, "The id or the name of an image to copy.")), "path", "size", "type")
	// oned does not record it, so an import cannot know it.
	clone.DiffSuppressFunc = func(_, was, _ string, d *schema.ResourceData) bool { return was == "" && d.Id() != "" }
	size := conflicting(orComputed(optional(schema.TypeInt,
		"The size in MiB of a blank image. A persistent image grows with its disk, through `size` in the VM's `disk` block.")), "clone_from_image")
	return merged(objectSchema(), attributes{
		"name":             required(checked("The image's name, which is unique among its owner's images.", api.CheckName)),
		"datastore_id":     forceNew(required(atLeast(0, "The id of the datastore to keep it in."))),
		"clone_from_image": clone,
		"size":             size,
		"path":             conflicting(forceNew(orComputed(text("The URL, or the path on the front end, of the file to copy."))), "clone_from_image"),
		"type": conflicting(orComputed(oneOf("What it holds: `OS`, `CDROM`, `DATABLOCK`, `KERNEL`, `RAMDISK` or `CONTEXT`.",
			api.ImageTypes()...)), "clone_from_image"),
		"persistent": withDefault(false, optional(schema.TypeBool, "Whether a VM writes to the image itself, so that the data outlives the VM.")),
		"format":     orComputed(text("The format, such as `qcow2` or `raw`. It is fixed when the image is made.")),
		"dev_prefix": orComputed(text("The device prefix of the disks made from it, such as `vd`.")),
		"target":     orComputed(text("The device of the disks made from it, such as `vdb`.")),
		"driver":     orComputed(text("The driver to ask for. OpenNebula overrides it with the format.")),
	})
}

// imageArguments are kept in the image's template, like its tags.
var imageArguments = []string{"description", "dev_prefix", "target", "driver"}

// reservedInImage are the names that other arguments, or oned, give their meaning.
var reservedInImage = []string{"NAME", "TYPE", "SIZE", "PATH", "SOURCE", "PERSISTENT", "FORMAT", "ERROR", markerKey}

const remakeImage = "make a new image with `terraform taint`"

func imageRules(call *lifecycle.Call) diskdiff.Rules {
	prior := lifecycle.SettingsOf(call.Prior)
	persistent := prior.IsTrue("persistent")
	return diskdiff.Rules{Cost: func(edit diskdiff.Edit) diskdiff.Cost {
		const cannot = "OpenNebula cannot resize an image"
		switch {
		case edit.Action != diskdiff.Grow:
			return diskdiff.Cost{}
		case prior.String("path") != "" && edit.Block.Size == edit.Disk.Block.Size:
			return diskdiff.Cost{Method: diskdiff.Moot}
		case persistent:
			return diskdiff.Cost{Method: diskdiff.Impossible, Why: cannot + ". A persistent one grows with its disk: raise size in the VM's disk block, " +
				"apply, and then write the size here. Or " + remakeImage}
		case prior.String("path") != "":
			return diskdiff.Cost{Method: diskdiff.Impossible, Why: cannot + ", and this one has the size of its file. Leave size out, and set it in the VM's disk block"}
		default:
			return diskdiff.Cost{Method: diskdiff.Replace, Why: cannot}
		}
	}}
}

// planFileSize leaves alone a size beside a path, which upstream takes although the file decides.
func planFileSize(call *lifecycle.Call, planned cty.Value) cty.Value {
	if lifecycle.SettingsOf(call.Prior).String("path") == "" || !call.Config.GetAttr("size").RawEquals(call.Prior.GetAttr("configured_size")) {
		return planned
	}
	return lifecycle.With(planned, map[string]cty.Value{"size": call.Prior.GetAttr("size")})
}

func (r imageType) plan(ctx context.Context, d *schema.ResourceDiff, _ func() (*connection, error)) error {
	call := lifecycle.CallOf(ctx)
	// The SDK plans a replacement a second time, as a new resource.
	if d.Id() == "" && !call.Prior.IsNull() {
		return nil
	}
	plan := r.volume.Plan(ctx, imageRules(call))
	if _, err := planCustomAttributes(call, d, reservedInImage, imageArguments); err != nil {
		return err
	}
	given := func(name string) bool {
		value := call.Config.GetAttr(name)
		return !value.IsNull() && !value.RawEquals(cty.StringVal(""))
	}
	if call.Prior.IsNull() {
		switch config := lifecycle.SettingsOf(call.Config); {
		case config.String("path") != "" && config.IsSet("size"):
			return cty.GetAttrPath("size").NewErrorf("size: an image with a path has the size of that file. Leave size out, and set it in the VM's disk block")
		case !given("path") && !given("size") && !given("clone_from_image"):
			return errors.New("an image needs a path, a size or clone_from_image")
		}
		return nil
	}
	prior, size := lifecycle.SettingsOf(call.Prior), lifecycle.SettingsOf(call.Config).Int("size")
	if prior.String("path") != "" && size > prior.Int("size") && size == prior.Int("configured_size") {
		lifecycle.Warn(ctx, "The image has the size of its file", fmt.Sprintf(
			"It has %d MiB, and size = %d has no effect. Leave size out: the upstream provider would now replace the image for it.", prior.Int("size"), size))
	}
	replaced := len(plan.Replace) > 0 || d.HasChanges("datastore_id", "path") ||
		d.HasChange("clone_from_image") && prior.String("clone_from_image") != ""
	if d.HasChange("format") && d.NewValueKnown("format") && !replaced {
		return cty.GetAttrPath("format").NewErrorf("format: OpenNebula cannot convert an image. Undo the edit, or %s", remakeImage)
	}
	return nil
}
