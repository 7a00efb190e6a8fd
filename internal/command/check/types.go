package check

import (
	"github.com/multidisk/terraform-provider-multidisk/internal/command/tfjson"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// kind says how to read a type of resource. Each function may be nil, if that action touches no disk.
type kind struct {
	create, update, destroy func(c change) []step
	// shown names the attributes that the steps' names, ids and sizes come from.
	shown []string
}

// kinds holds every type that has, is or attaches a disk.
var kinds = map[string]kind{
	"openstack_compute_instance_v2": vm{
		blocks: "block_device", device: "computed_device", id: "volume_id", unit: diskdiff.GiB,
		power: "power_state", running: "active", stopped: []string{"shutoff", "shelved_offloaded"},
	}.kind(),
	"opennebula_virtual_machine": vm{
		blocks: "disk", device: "computed_target", id: "disk_id", unit: diskdiff.MiB, others: templateDisks,
	}.kind(),
	"outscale_vm": vm{
		blocks: "block_device_mappings", inner: "bsu", device: "device_name", id: "volume_id", unit: diskdiff.GiB,
		power: "state", running: "running", stopped: []string{"stopped", "stopping"}, others: linkedVolumes,
	}.kind(),

	"openstack_blockstorage_volume_v3": cinderVolume,
	"opennebula_image":                 volume{unit: diskdiff.MiB}.kind(),
	"outscale_volume": volume{
		unit: diskdiff.GiB, attachments: "linked_volumes", finalCopy: "termination_snapshot_name",
	}.kind(),

	"openstack_compute_volume_attach_v2": attachment("device"),
	"outscale_volume_link":               attachment("device_name"),

	"multidisk_snapshot": {
		create: takeSnapshots, destroy: deleteSnapshots,
		shown: []string{"ids", "sizes_mib", "disks", "disk_ids", "volume_id"},
	},
	"outscale_snapshot": {
		create: takeSnapshots, destroy: deleteOutscaleSnapshot, shown: []string{"id", "volume_id", "volume_size"},
	},

	// Only upstream has these.
	"openstack_blockstorage_volume_v1":        cinderVolume,
	"openstack_blockstorage_volume_v2":        cinderVolume,
	"openstack_blockstorage_volume_attach_v2": attachment("device"),
	"openstack_blockstorage_volume_attach_v3": attachment("device"),
	"opennebula_virtual_router_instance":      vm{}.kind(),
	"opennebula_service":                      vm{}.kind(),
	"outscale_volumes_link":                   attachment("device_name"),
}

var cinderVolume = volume{unit: diskdiff.GiB, attachments: "attachment"}.kind()

func templateDisks(before tfjson.Value) (disks []step) {
	for _, disk := range before.Get("template_disk").List() {
		disks = append(disks, step{
			disk: disk.Get("computed_target").String(), id: disk.Get("disk_id").String(),
			from: size(disk.Get("computed_size"), diskdiff.MiB),
		})
	}
	return disks
}

func linkedVolumes(before tfjson.Value) (disks []step) {
	for _, link := range before.Get("block_device_mappings_created").List() {
		disks = append(disks, step{disk: link.Get("device_name").String(), id: link.Get("bsu", "volume_id").String()})
	}
	return disks
}

func size(number tfjson.Value, unit diskdiff.Size) diskdiff.Size {
	return diskdiff.Size(max(number.Int(), 0)) * unit
}
