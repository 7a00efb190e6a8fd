package acctest

import (
	"fmt"
	"maps"
	"net/http"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim/apicheck"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const smallVMType, largeVMType = "tinav5.c1r1p2", "tinav5.c2r4p2"

// Outscale describes a cloud with the simulator's images and public snapshot.
var Outscale = &Cloud{
	Name: "outscale", VariablePrefix: "OSC_",
	NewSim: func() sim.Cloud { return oscsim.New(oscsim.Options{}) },
	Wrap:   func(t *testing.T, next http.Handler) http.Handler { return apicheck.Wrap(t, next) },
	Real:   realOutscale,
	VMType: "outscale_vm", Blocks: "block_device_mappings",
	Size: "bsu.0.volume_size", RealSize: "bsu.0.computed_size", DiskID: "bsu.0.volume_id", Unit: diskdiff.GiB,
	OtherType: "gp2", TypeInPlace: true, FateInPlace: true, NamesDevices: true,
	DeleteFlag:    "bsu.delete_on_vm_deletion",
	FailureReason: sim.FailureText,

	Arguments: func(name string, large bool) string {
		return fmt.Sprintf("  image_id = %q\n  vm_type = %q\n  tags {\n    key = \"Name\"\n    value = %q\n  }",
			oscsim.Image, choose(large, largeVMType, smallVMType), name)
	},
	Block: func(disk Disk, boot bool, size string) string {
		snapshot := choose(disk.NextBoot, "snap-00000002", choose(disk.OtherSource, oscsim.DataSnapshot, ""))
		snapshot = choose(disk.Mistyped, "snap-99999999", snapshot)
		return fmt.Sprintf("    device_name = %q\n    bsu {\n      volume_size = %s\n      delete_on_vm_deletion = %t%s%s\n    }",
			choose(boot, "/dev/sda1", "/dev/sd"+string(disk.Slot)), size, !disk.Outlives,
			choose(disk.OtherType, "\n      volume_type = \"gp2\"", ""),
			choose(snapshot != "", fmt.Sprintf("\n      snapshot_id = %q", snapshot), ""))
	},
	OtherProject: map[string]string{"OSC_ACCESS_KEY": oscsim.OtherAccessKey, "OSC_SECRET_KEY": oscsim.OtherSecretKey},
	Volume: func(name string) string {
		return fmt.Sprintf("resource \"outscale_volume\" %q {\n  provider = multidisk\n  subregion_name = \"eu-west-2a\"\n  size = 1\n}\n", name)
	},
	Attachment: func(_ string, gib int) string {
		return fmt.Sprintf(`
resource "outscale_volume" "extra" {
  provider       = multidisk
  subregion_name = outscale_vm.vm.placement_subregion_name
  size           = %d
}

resource "outscale_volume_link" "extra" {
  provider    = multidisk
  device_name = "/dev/xvdz"
  vm_id       = outscale_vm.vm.id
  volume_id   = outscale_volume.extra.id
}
`, gib)
	},
	NestedEdits: outscaleEdits(),
}

func outscaleEdits() map[string][2]string {
	const bsu = "bsu {\nvolume_size = 6\ndelete_on_vm_deletion = true\n"
	all := edits(map[string]string{"volume_size": "6", "delete_on_vm_deletion": "true"}, map[string]string{
		"volume_size": "7", "delete_on_vm_deletion": "false", "volume_type": `"gp2"`, "iops": "200", "snapshot_id": `"` + oscsim.DataSnapshot + `"`,
	}, "device_name = \"/dev/sdb\"\nbsu {\n%s}")
	maps.Copy(all, edits(map[string]string{"device_name": `"/dev/sdb"`}, map[string]string{
		"device_name": `"/dev/sdx"`, "no_device": `"true"`, "virtual_device_name": `"ephemeral0"`, "label": `"data"`, "protect": "true",
		"keep_as": `"data"`, "adopt_id": `"none"`, "restore_from": `"none"`,
		"volume_name": `"data"`, "volume_metadata": `{ role = "data" }`,
	}, "%s"+bsu+"}"))
	before := all["volume_size"][0]
	all["tags"] = [2]string{before, "device_name = \"/dev/sdb\"\n" + bsu + "tags {\nkey = \"role\"\nvalue = \"data\"\n}\n}"}
	return all
}
