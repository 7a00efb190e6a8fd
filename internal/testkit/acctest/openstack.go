package acctest

import (
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// OpenStack describes a cloud that is seeded like the lab.
var OpenStack = &Cloud{
	Name: "openstack", VariablePrefix: "OS_",
	NewSim: func() sim.Cloud { return stacksim.New(stacksim.Options{}) },
	Real:   realOpenStack,
	VMType: "openstack_compute_instance_v2", Blocks: "block_device",
	Size: "volume_size", RealSize: "computed_size", DiskID: "volume_id", Unit: diskdiff.GiB,
	OtherType: "fast", TypeInPlace: true, FateInPlace: true, DeleteFlag: "delete_on_termination",
	FailureReason: "extend volume:",
	OwnBootDisk:   `image_name = "lab-image"`,

	Arguments: func(name string, large bool) string {
		return fmt.Sprintf("  name = %q\n  flavor_name = %q\n  network {\n    name = \"private\"\n  }", name, choose(large, "lab.large", "lab.small"))
	},
	Block: func(disk Disk, boot bool, size string) string {
		// The lab has one image, so a boot disk's other source is a blank volume.
		source := choose(boot != disk.OtherSource, fmt.Sprintf("source_type = \"image\"\n    uuid = %q", stacksim.ImageID), `source_type = "blank"`)
		if disk.NextBoot || disk.Mistyped {
			image := choose(disk.Mistyped, "99999999-9999-4999-8999-999999999999", stacksim.SecondImageID)
			source = fmt.Sprintf("source_type = \"image\"\n    uuid = %q", image)
		}
		return fmt.Sprintf("    %s\n    destination_type = \"volume\"\n    boot_index = %d\n    volume_size = %s\n    delete_on_termination = %t%s",
			source, choose(boot, 0, -1), size, !disk.Outlives, choose(disk.OtherType, "\n    volume_type = \"fast\"", ""))
	},
	OtherProject: map[string]string{"OS_PROJECT_NAME": stacksim.OtherProject},
	Volume: func(name string) string {
		return fmt.Sprintf("resource \"openstack_blockstorage_volume_v3\" %q {\n  provider = multidisk\n  size = 1\n}\n", name)
	},
	Attachment: func(name string, gib int) string {
		return fmt.Sprintf(`
resource "openstack_blockstorage_volume_v3" "extra" {
  provider = multidisk
  name     = "%s-extra"
  size     = %d
}

resource "openstack_compute_volume_attach_v2" "extra" {
  provider    = multidisk
  instance_id = openstack_compute_instance_v2.vm.id
  volume_id   = openstack_blockstorage_volume_v3.extra.id
}
`, name, gib)
	},
	NestedEdits: edits(map[string]string{
		"source_type": `"image"`, "uuid": `"` + stacksim.ImageID + `"`, "destination_type": `"volume"`, "volume_size": "3", "boot_index": "-1",
		"delete_on_termination": "true",
	}, map[string]string{
		"source_type": `"snapshot"`, "uuid": `"` + stacksim.SecondImageID + `"`, "destination_type": `"local"`, "volume_size": "4", "boot_index": "1",
		"delete_on_termination": "false", "volume_type": `"fast"`, "guest_format": `"ext4"`, "device_type": `"cdrom"`, "disk_bus": `"scsi"`,
		"multiattach": "true", "volume_retype_policy": `"on-demand"`, "label": `"data"`, "protect": "true",
		"keep_as": `"data"`, "adopt_id": `"none"`, "restore_from": `"none"`,
		"volume_name": `"data"`, "volume_metadata": `{ role = "data" }`,
	}, "%s"),
}
