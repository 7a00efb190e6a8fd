package opennebula

import (
	"context"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// templateDisks returns the disks that template_disk lists: on a new VM without
// blocks all of them, and later those of its entries that are still attached.
func (r vmType) templateDisks(ctx context.Context, d *schema.ResourceData, vm *api.VM) []api.Disk {
	if declared, _ := r.disks.Declared(ctx); lifecycle.CallOf(ctx).Phase == lifecycle.Creating && len(declared) == 0 && d.Get("template_id") != -1 {
		return vm.Disks()
	}
	return listedDisks(lifecycle.SettingsOf(lifecycle.CallOf(ctx).Prior), vm)
}

func listedDisks(prior lifecycle.Settings, vm *api.VM) []api.Disk {
	entries := prior.Blocks("template_disk")
	return slices.DeleteFunc(vm.Disks(), func(disk api.Disk) bool {
		return !slices.ContainsFunc(entries, func(e lifecycle.Settings) bool {
			return e.Int("disk_id") == disk.ID() && e.Int("image_id") == disk.Image() && e.String("computed_target") == disk.Vector["TARGET"]
		})
	})
}

func flattenTemplateDisks(disks []api.Disk) []any {
	list := make([]any, len(disks))
	for i, disk := range disks {
		entry := map[string]any{"disk_id": disk.ID(), "image_id": disk.Image(), "computed_size": disk.MiB(), "computed_target": disk.Vector["TARGET"]}
		for name, key := range diskSettings {
			entry["computed_"+name] = disk.Vector[key]
		}
		list[i] = entry
	}
	return list
}

// withoutOwnedDisks takes out of template_disk the disks that blocks have taken
// over, so that each disk is recorded once.
func withoutOwnedDisks(resource cty.Value) cty.Value {
	listed := elements(resource.GetAttr("template_disk"))
	rest := slices.DeleteFunc(slices.Clone(listed), func(entry cty.Value) bool {
		return slices.ContainsFunc(elements(resource.GetAttr("disk")), func(block cty.Value) bool {
			return block.IsKnown() && block.GetAttr("disk_id").RawEquals(entry.GetAttr("disk_id"))
		})
	})
	if len(rest) == len(listed) {
		return resource
	}
	return withElements(resource, "template_disk", rest)
}
