package opennebula

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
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
