package opennebula

import (
	"context"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
)

// CountCopies counts a multidisk_snapshot. Each copy is in the datastore of its disk's image.
func (s imageSnapshots) CountCopies(ctx context.Context, p *lifecycle.Plan, disks []tfdisk.Disk, standalone bool) {
	connect := func() (*connection, error) { return s.conn, nil }
	measure(ctx, p, connect, func(k *checker, q quotaFacts) {
		for _, disk := range disks {
			if standalone {
				disk.Source.ID = disk.ID
			}
			k.countImage(ctx, q.after, disk.Source, disk.Size)
		}
	}).report(p)
}
