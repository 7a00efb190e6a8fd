package outscale

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

// standardIOPS is what the data source shows for a standard volume, of which the API gives no figure.
const standardIOPS = 150

func filterSchema(example string) *schema.Schema {
	return attr.Blocks(schema.TypeSet, "A condition that the result must meet.", attributes{
		"name": attr.String("The API's name for the filter, in snake case, such as `"+example+"` or `tags`.",
			attr.Required),
		"values": attr.Strings(schema.TypeList, "The values, of which one must match.", attr.Required),
	}, attr.Optional)
}

func expandFilters[Filters any](op *lifecycle.Operation) (filters Filters, _ error) {
	for _, filter := range op.Config.Blocks("filter") {
		if err := api.SetFilter(&filters, filter.String("name"), filter.Strings("values")); err != nil {
			return filters, fmt.Errorf("filter: %w", err)
		}
	}
	return filters, nil
}

func exactlyOne[T any](what string, found []T) (one T, _ error) {
	switch len(found) {
	case 0:
		return one, fmt.Errorf("no %s matches", what)
	case 1:
		return found[0], nil
	default:
		return one, fmt.Errorf("%d %ss match, and exactly one must; add a filter", len(found), what)
	}
}

func volumeDataSource() dataSource {
	return dataSource{
		Description: "The one Outscale volume that has an id or passes some filters.",
		Schema: attributes{
			"filter": filterSchema("volume_types"),
			"volume_id": attr.String("The volume's id; any `filter` takes its place.",
				attr.OptionalComputed, checked(api.VolumeKind.Check)),

			"creation_date":  attr.String("When the volume was created.", attr.Computed),
			"iops":           attr.Int("The IOPS; 150 for a `standard` volume.", attr.Computed),
			"linked_volumes": linksSchema(schema.TypeList),
			"request_id":     requestIDSchema(),
			"size":           attr.Int("The size in GiB.", attr.Computed),
			"snapshot_id":    attr.String("The snapshot that the volume was made from, if any.", attr.Computed),
			"state":          attr.String("The volume's state, such as `available` or `in-use`.", attr.Computed),
			"subregion_name": attr.String("The subregion.", attr.Computed),
			"tags":           shownTagsSchema(),
			"volume_type":    attr.String("`standard`, `gp2` or `io1`.", attr.Computed),
		},
		Read: findVolume,
	}
}

func findVolume(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	filters, err := expandFilters[osc.FiltersVolume](op)
	if err != nil {
		return err
	}
	if id := op.State.String("volume_id"); filters == (osc.FiltersVolume{}) {
		if id == "" {
			return errors.New("set volume_id or a filter")
		}
		filters.VolumeIds = &[]string{id}
	}
	found, err := client.Volumes(ctx, filters)
	if err != nil {
		return err
	}
	volume, err := exactlyOne("volume", found)
	if err != nil {
		return err
	}
	op.SetID(volume.GetVolumeId())
	flat := flattenVolume(op, volume)
	if volume.GetVolumeType() == api.Standard {
		flat["iops"] = standardIOPS
	}
	return op.Set(flat)
}

func snapshotDataSource() dataSource {
	return dataSource{
		Description: "The one Outscale snapshot that has an id or an owner, or passes some filters.",
		Schema: snapshotSchema(attributes{
			"filter":      filterSchema("volume_ids"),
			"snapshot_id": attr.String("The snapshot's id.", attr.OptionalComputed, checked(api.SnapshotKind.Check)),
			"account_id":  attr.String("The account that owns the snapshot.", attr.OptionalComputed),
			"permissions_to_create_volume": attr.Blocks(schema.TypeList, "Who else may make volumes from the snapshot.",
				attributes{
					"account_ids":       attr.Strings(schema.TypeList, "The accounts.", attr.Computed),
					"global_permission": attr.Bool("Whether every account may.", attr.Computed),
				}, attr.Computed),
		}),
		Read: findSnapshot,
	}
}

func findSnapshot(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	filters, err := expandFilters[osc.FiltersSnapshot](op)
	if err != nil {
		return err
	}
	if id := op.State.String("snapshot_id"); id != "" {
		filters.SnapshotIds = &[]string{id}
	}
	if id := op.State.String("account_id"); id != "" {
		filters.AccountIds = &[]string{id}
	}
	if filters == (osc.FiltersSnapshot{}) {
		return errors.New("set snapshot_id, account_id or a filter")
	}
	found, err := client.Snapshots(ctx, filters)
	if err != nil {
		return err
	}
	snapshot, err := exactlyOne("snapshot", found)
	if err != nil {
		return err
	}
	op.SetID(snapshot.GetSnapshotId())
	granted := snapshot.PermissionsToCreateVolume
	return op.Set(flattenSnapshot(op, snapshot, []any{values{
		"account_ids":       slices.Sorted(slices.Values(granted.GetAccountIds())),
		"global_permission": granted.GetGlobalPermission(),
	}}))
}
