package outscale

import (
	"context"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

// CountCopies counts a multidisk_snapshot.
func (c copies) CountCopies(ctx context.Context, p *lifecycle.Plan, disks []tfdisk.Disk, _ bool) {
	limits := readQuotas(ctx, p, func() (*api.Client, error) { return c.client, nil })
	limits.count(p, nil, lifecycle.Usage{"snapshot_limit": len(disks)})
}
