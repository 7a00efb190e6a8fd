package opennebula

import (
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// templateDisks returns the disks that template_disk lists: on a new VM without
// blocks all of them, and later those of its entries that are still attached.
func templateDisks(op *lifecycle.Operation, vm *api.VM) []api.Disk {
	declared, _ := op.Blocks.Declared()
	if op.Phase == request.Creating && len(declared) == 0 && op.Planned.Int("template_id") != -1 {
		return vm.Disks()
	}
	return listedDisks(op.Prior, vm)
}

func listedDisks(prior attr.Object, vm *api.VM) []api.Disk {
	entries := prior.Blocks("template_disk")
	return slices.DeleteFunc(vm.Disks(), func(disk api.Disk) bool {
		return !slices.ContainsFunc(entries, func(e attr.Object) bool {
			return e.Int("disk_id") == disk.ID() &&
				e.Int("image_id") == disk.Image() &&
				e.String("computed_target") == disk.Vector["TARGET"]
		})
	})
}

// warnOfDisplacedOS names the template's OS disk, if any, that a new VM's blocks leave out.
func warnOfDisplacedOS(p *lifecycle.Plan, disk api.Vector) {
	if disk == nil {
		return
	}
	p.Warn("The disk blocks displace the template's OS disk", fmt.Sprintf(
		"A new VM with disk blocks gets none of the disks of template %d, so it will not have the OS image %d (%s). "+
			"To boot from that, add a first block with image_id = %[2]d.",
		p.Config.Int("template_id"), disk.Int("IMAGE_ID"), disk["IMAGE"]))
}

func flattenTemplateDisks(disks []api.Disk) []any {
	list := make([]any, len(disks))
	for i, disk := range disks {
		entry := map[string]any{
			"disk_id":         disk.ID(),
			"image_id":        disk.Image(),
			"computed_size":   disk.MiB(),
			"computed_target": disk.Vector["TARGET"],
		}
		for name, key := range diskSettings {
			entry["computed_"+name] = disk.Vector[key]
		}
		list[i] = entry
	}
	return list
}

// withoutOwnedDisks takes out of template_disk the disks that blocks have taken
// over, so that each disk is recorded once.
func withoutOwnedDisks(resource attr.Object) attr.Object {
	listed := resource.Blocks("template_disk")
	rest := slices.DeleteFunc(slices.Clone(listed), func(entry attr.Object) bool {
		return slices.ContainsFunc(resource.Blocks("disk"), func(block attr.Object) bool {
			return block.Get("disk_id").RawEquals(entry.Get("disk_id"))
		})
	})
	if len(rest) == len(listed) {
		return resource
	}
	return resource.WithBlocks("template_disk", rest)
}
