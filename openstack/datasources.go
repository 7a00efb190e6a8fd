package openstack

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func volumeDataSource() dataSource {
	return dataSource{
		Description: "The one Cinder volume that matches all the given arguments.",
		Schema: attributes{
			"region":           str("The region to look in; the default is the provider's.", optional, computed),
			"name":             str("The volume's name.", optional, computed),
			"status":           str("The volume's status, such as `available` or `in-use`.", optional, computed),
			"metadata":         attribute(schema.TypeMap, "Metadata that the volume must have; the result holds all of it.", optional, computed),
			"bootable":         str("Whether the volume can boot, as `true` or `false`.", optional, computed),
			"volume_type":      str("The name of the volume's type.", optional, computed),
			"host":             str("The volume's backend, which only an administrator sees.", optional, computed),
			"size":             attribute(schema.TypeInt, "The size in GiB.", computed),
			"source_volume_id": str("The volume that this one is a copy of.", computed),
			"attachment":       attachmentsSchema(),
		},
		Read: regional(func(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
			volumes, err := client.Volumes(ctx, api.VolumeFilter{
				Name: text(d, "name"), Status: text(d, "status"), Metadata: textMap(d.Get("metadata")),
				Bootable: strings.ToLower(text(d, "bootable")), Type: text(d, "volume_type"), Host: text(d, "host"),
			})
			if err != nil {
				return err
			} else if len(volumes) != 1 {
				return fmt.Errorf("%d volumes match, and exactly one must", len(volumes))
			}
			v := volumes[0]
			d.SetId(v.ID)
			return lifecycle.Set(d, map[string]any{
				"region": client.Region, "name": v.DisplayName(), "status": v.Status, "metadata": v.Metadata, "bootable": v.Bootable,
				"volume_type": v.Type, "host": v.Host, "size": v.GiB, "source_volume_id": v.SourceID, "attachment": flattenAttachments(v),
			})
		}),
	}
}

func snapshotDataSource() dataSource {
	return dataSource{
		Description: "The one Cinder snapshot that matches all the given arguments, or the newest that does.",
		Schema: attributes{
			"region":      str("The region to look in; the default is the provider's.", optional, computed),
			"name":        str("The snapshot's name.", optional, computed),
			"status":      str("The snapshot's status, such as `available`.", optional, computed),
			"volume_id":   str("The volume that the snapshot was taken of.", optional, computed, anID),
			"most_recent": flag("Whether to take the newest if several match.", optional),
			"description": str("The snapshot's description.", computed),
			"size":        attribute(schema.TypeInt, "The size in GiB.", computed),
			"metadata":    attribute(schema.TypeMap, "The snapshot's metadata.", computed),
		},
		Read: regional(func(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
			snapshots, err := client.Snapshots(ctx, api.SnapshotFilter{Name: text(d, "name"), Status: text(d, "status"), VolumeID: text(d, "volume_id")})
			if err != nil {
				return err
			} else if len(snapshots) == 0 || len(snapshots) > 1 && !d.Get("most_recent").(bool) {
				return fmt.Errorf("%d snapshots match, and exactly one must unless most_recent chooses among several", len(snapshots))
			}
			s := slices.MaxFunc(snapshots, func(a, b api.Snapshot) int { return time.Time(a.Created).Compare(time.Time(b.Created)) })
			d.SetId(s.ID)
			return lifecycle.Set(d, map[string]any{
				"region": client.Region, "name": s.Name, "status": s.Status, "volume_id": s.VolumeID,
				"description": s.Description, "size": s.GiB, "metadata": s.Metadata,
			})
		}),
	}
}
