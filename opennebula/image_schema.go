package opennebula

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func imageSchema() attributes {
	clone := attr.String("The id or the name of an image to copy. Another image replaces this one; "+
		"leaving it out later changes nothing.", attr.Optional, attr.ForceNew, attr.Conflicts("path", "size", "type"))
	// oned does not record it, so an import cannot know it.
	clone.DiffSuppressFunc = func(_, was, _ string, d *schema.ResourceData) bool { return was == "" && d.Id() != "" }
	size := attr.Int("The size in MiB of a blank image. A persistent image grows with its disk, "+
		"through `size` in the VM's `disk` block.",
		attr.OptionalComputed, attr.Conflicts("clone_from_image"))
	return merged(objectSchema(), attributes{
		"name": attr.String("The image's name, which is unique among its owner's images.",
			attr.Required, attr.Checked(notEmpty(api.CheckName))),
		"datastore_id": attr.Int("The id of the datastore to keep it in.",
			attr.Required, attr.ForceNew, atLeast(0)),
		"clone_from_image": clone,
		"size":             size,
		"path": text("The URL, or the path on the front end, of the file to copy.",
			attr.OptionalComputed, attr.ForceNew, attr.Conflicts("clone_from_image")),
		"type": attr.String("What it holds: `OS`, `CDROM`, `DATABLOCK`, `KERNEL`, `RAMDISK` or `CONTEXT`.",
			attr.OptionalComputed, attr.OneOf(api.ImageTypes()...), attr.Conflicts("clone_from_image")),
		"persistent": attr.Bool("Whether a VM writes to the image itself, so that the data outlives the VM.",
			attr.Default(false)),
		"format": text("The format, such as `qcow2` or `raw`. It is fixed when the image is made.",
			attr.OptionalComputed),
		"dev_prefix": text("The device prefix of the disks made from it, such as `vd`.", attr.OptionalComputed),
		"target":     text("The device of the disks made from it, such as `vdb`.", attr.OptionalComputed),
		"driver":     text("The driver to ask for. OpenNebula overrides it with the format.", attr.OptionalComputed),
	})
}

// imageArguments are kept in the image's template, like its tags.
var imageArguments = []string{"description", "dev_prefix", "target", "driver"}

// reservedInImage are the names that other arguments, or oned, give their meaning.
var reservedInImage = []string{
	"NAME", "TYPE", "SIZE", "PATH", "SOURCE", "PERSISTENT", "FORMAT", "ERROR", markerKey, sizeKey, noteKey,
	snapshotKey,
}
