package acctest

import (
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// OpenNebula describes a cloud with an OS image 1 and data images 0 and 2. Its
// blocks name no target, which leaves the most to pairing.
var OpenNebula = &Cloud{
	Name: "opennebula", VariablePrefix: "OPENNEBULA_",
	NewSim: func() sim.Cloud { return onesim.New(onesim.Options{}) },
	Real:   realOpenNebula,
	VMType: "opennebula_virtual_machine", Blocks: "disk",
	Size: "size", RealSize: "computed_size", DiskID: "disk_id", Unit: diskdiff.MiB,
	OtherType:     "writeback",
	FailureReason: sim.FailureText,

	Arguments: func(name string, large bool) string {
		return fmt.Sprintf("  name = %q\n  cpu = 1\n  memory = %d", name, choose(large, 2048, 1024))
	},
	Block:        nebulaImages{boot: 1, otherBoot: 3, data: 0, otherData: 2}.block,
	OwnBootDisk:  "template_id = 0",
	OtherProject: map[string]string{"OPENNEBULA_USERNAME": onesim.RegularName, "OPENNEBULA_PASSWORD": onesim.RegularPassword},
	Volume: func(name string) string {
		return fmt.Sprintf("resource \"opennebula_image\" %q {\n  provider = multidisk\n  name = %[1]q\n  datastore_id = 1\n  type = \"DATABLOCK\"\n  size = 1024\n}\n", name)
	},
	NestedEdits: edits(map[string]string{"image_id": "0", "size": "3072"}, map[string]string{
		"image_id": "2", "size": "4096", "target": `"vdx"`, "driver": `"raw"`, "cache": `"writeback"`, "dev_prefix": `"sd"`,
		"discard": `"unmap"`, "io": `"native"`, "volatile_type": `"fs"`, "volatile_format": `"raw"`, "label": `"data"`, "protect": "true",
		"keep_as": `"data"`, "adopt_id": `"none"`, "restore_from": `"none"`,
		"volume_name": `"data"`, "volume_metadata": `{ role = "data" }`, "datastore_id": "1",
	}, "%s"),
}

// nebulaImages holds the ids of the images that blocks name.
type nebulaImages struct{ boot, otherBoot, data, otherData int }

func (images nebulaImages) block(disk Disk, boot bool, size string) string {
	image := choose(disk.OtherSource, images.otherData, images.data)
	if boot {
		image = choose(disk.OtherSource || disk.NextBoot, images.otherBoot, images.boot)
	}
	if disk.Mistyped {
		image = 99999999
	}
	cache := choose(disk.OtherType, "\n    cache = \"writeback\"", "")
	return fmt.Sprintf("    image_id = %d\n    size = %s%s", image, size, cache)
}
