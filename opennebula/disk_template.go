package opennebula

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// templateDisks returns the disks that template_disk lists: on a new VM without
// blocks all of them, and later those of its entries that are still attached.
func (r vmType) templateDisks(ctx context.Context, d *schema.ResourceData, vm *api.VM) []api.Disk {
	if declared, _ := r.disks.Declared(ctx); lifecycle.CallOf(ctx).Phase == lifecycle.Creating && len(declared) == 0 && d.Get("template_id") != -1 {
		return vm.Disks()
	}
	return listedDisks(attr.ObjectOf(lifecycle.CallOf(ctx).Prior), vm)
}

func listedDisks(prior attr.Object, vm *api.VM) []api.Disk {
	entries := prior.Blocks("template_disk")
	return slices.DeleteFunc(vm.Disks(), func(disk api.Disk) bool {
		return !slices.ContainsFunc(entries, func(e attr.Object) bool {
			return e.Int("disk_id") == disk.ID() && e.Int("image_id") == disk.Image() && e.String("computed_target") == disk.Vector["TARGET"]
		})
	})
}

// warnOfDisplacedOS says so if a new VM's blocks leave out its template's OS disk.
// It is only advice, so what cannot be read is left for the apply to report.
func (r vmType) warnOfDisplacedOS(ctx context.Context, connect func() (*connection, error)) {
	config := attr.ObjectOf(lifecycle.CallOf(ctx).Config)
	declared, _ := r.disks.Declared(ctx)
	from := config.Int("template_id")
	if len(declared) == 0 || !config.IsSet("template_id") || from < 0 {
		return
	}
	c, err := connect()
	if err != nil {
		return
	}
	disks, _ := c.TemplateDisks(ctx, from)
	for _, disk := range disks {
		image := disk.Int("IMAGE_ID")
		repeated := slices.ContainsFunc(declared, func(a tfdisk.Arguments) bool { return a.Known("image_id") && a.Int("image_id") == image })
		if image < 0 || repeated {
			continue
		}
		if isOS, _ := c.mayBeOS(ctx, image); isOS {
			lifecycle.Warn(ctx, "The disk blocks displace the template's OS disk", fmt.Sprintf(
				"A new VM with disk blocks gets none of the disks of template %d, so it will not have the OS image %d (%s). "+
					"To boot from that, add a first block with image_id = %[2]d.", from, image, disk["IMAGE"]))
			return
		}
	}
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
