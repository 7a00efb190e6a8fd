package openstack

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func volumeDataSource() dataSource {
	return dataSource{
		Description: "The one Cinder volume that matches all the given arguments.",
		Schema: attributes{
			"region": attr.String("The region to look in; the default is the provider's.",
				attr.OptionalComputed),
			"name": attr.String("The volume's name.", attr.OptionalComputed),
			"status": attr.String("The volume's status, such as `available` or `in-use`.",
				attr.OptionalComputed),
			"metadata": attr.Strings(schema.TypeMap,
				"Metadata that the volume must have; the result holds all of it.", attr.OptionalComputed),
			"bootable": attr.String("Whether the volume can boot, as `true` or `false`.",
				attr.OptionalComputed),
			"volume_type": attr.String("The name of the volume's type.", attr.OptionalComputed),
			"host": attr.String("The volume's backend, which only an administrator sees.",
				attr.OptionalComputed),
			"size":             attr.Int("The size in GiB.", attr.Computed),
			"source_volume_id": attr.String("The volume that this one is a copy of.", attr.Computed),
			"attachment":       attachmentsSchema(),
		},
		Read: regional(func(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
			volumes, err := client.Volumes(ctx, api.VolumeFilter{
				Name: op.State.String("name"), Status: op.State.String("status"), Metadata: op.State.Map("metadata"),
				Bootable: strings.ToLower(op.State.String("bootable")),
				Type:     op.State.String("volume_type"),
				Host:     op.State.String("host"),
			})
			if err != nil {
				return err
			}
			volumes = slices.DeleteFunc(volumes, isSnapshot)
			if len(volumes) != 1 {
				return fmt.Errorf("%d volumes match, and exactly one must", len(volumes))
			}
			v := volumes[0]
			op.SetID(v.ID)
			// What keep_as stores changes with each server, and would show as a change in whatever uses the result.
			for _, key := range blockKeys {
				if _, asked := op.State.Map("metadata")[key]; !asked {
					delete(v.Metadata, key)
				}
			}
			return op.Set(map[string]any{
				"region":           client.Region,
				"name":             v.DisplayName(),
				"status":           v.Status,
				"metadata":         v.Metadata,
				"bootable":         v.Bootable,
				"volume_type":      v.Type,
				"host":             v.Host,
				"size":             v.GiB,
				"source_volume_id": v.SourceID,
				"attachment":       flattenAttachments(v),
			})
		}),
	}
}

func snapshotDataSource() dataSource {
	return dataSource{
		Description: "The one Cinder snapshot that matches all the given arguments, or the newest that does.",
		Schema: attributes{
			"region":      attr.String("The region to look in; the default is the provider's.", attr.OptionalComputed),
			"name":        attr.String("The snapshot's name.", attr.OptionalComputed),
			"status":      attr.String("The snapshot's status, such as `available`.", attr.OptionalComputed),
			"volume_id":   attr.String("The volume that the snapshot was taken of.", attr.OptionalComputed, anID),
			"most_recent": attr.Bool("Whether to take the newest if several match.", attr.Optional),
			"description": attr.String("The snapshot's description.", attr.Computed),
			"size":        attr.Int("The size in GiB.", attr.Computed),
			"metadata":    attr.Strings(schema.TypeMap, "The snapshot's metadata.", attr.Computed),
		},
		Read: regional(func(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
			snapshots, err := client.Snapshots(ctx, api.SnapshotFilter{
				Name:     op.State.String("name"),
				Status:   op.State.String("status"),
				VolumeID: op.State.String("volume_id"),
			})
			if err != nil {
				return err
			}
			if len(snapshots) == 0 || len(snapshots) > 1 && !op.State.Bool("most_recent") {
				return fmt.Errorf("%d snapshots match, and exactly one must unless most_recent chooses among several",
					len(snapshots))
			}
			s := slices.MaxFunc(snapshots, func(a, b api.Snapshot) int {
				return time.Time(a.Created).Compare(time.Time(b.Created))
			})
			op.SetID(s.ID)
			return op.Set(map[string]any{
				"region": client.Region, "name": s.Name, "status": s.Status, "volume_id": s.VolumeID,
				"description": s.Description, "size": s.GiB, "metadata": s.Metadata,
			})
		}),
	}
}
