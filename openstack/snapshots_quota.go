package openstack

import (
	"context"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// CountCopies counts a multidisk_snapshot. That leads only to a warning, so a failed read counts less.
func (c clones) CountCopies(ctx context.Context, p *lifecycle.Plan, disks []tfdisk.Disk, _ bool) {
	quotas, _ := c.client.Quotas(ctx, api.Cinder)
	limits := map[string]lifecycle.Quota{}
	for name, quota := range quotas {
		limits[name] = lifecycle.Quota(quota)
	}
	var copies footprint
	for _, disk := range disks {
		volume, _ := c.client.Volume(ctx, disk.ID) // for its type, which may have quotas of its own
		copies.volumes = append(copies.volumes, volumeUse{typeRef: volume.Type, gib: volume.GiB})
	}
	p.CountQuota("openstack "+c.client.Region, limits, nil, copies.usage(func(v volumeUse) string { return v.typeRef }))
}
