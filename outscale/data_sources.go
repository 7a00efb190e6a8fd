package outscale

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

// standardIOPS is what the data source shows for a standard volume, of which the API gives no figure.
const standardIOPS = 150

func filterSchema(example string) *schema.Schema {
	return optional(set, "A condition that the result must meet.", of(attributes{
		"name":   required(text, "The API's name for the filter, in snake case, such as `"+example+"` or `tags`."),
		"values": required(list, "The values, of which one must match.", ofStrings),
	}))
}

func expandFilters[Filters any](d *schema.ResourceData) (filters Filters, _ error) {
	for _, block := range d.Get("filter").(*schema.Set).List() {
		filter := block.(values)
		if err := api.SetFilter(&filters, filter["name"].(string), stringsOf(filter["values"])); err != nil {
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
			"filter":    filterSchema("volume_types"),
			"volume_id": chosen(text, "The volume's id; any `filter` takes its place.", checked(api.VolumeKind.Check)),

			"creation_date":  computed(text, "When the volume was created."),
			"iops":           computed(number, "The IOPS; 150 for a `standard` volume."),
			"linked_volumes": linksSchema(list),
			"request_id":     requestIDSchema(),
			"size":           computed(number, "The size in GiB."),
			"snapshot_id":    computed(text, "The snapshot that the volume was made from, if any."),
			"state":          computed(text, "The volume's state, such as `available` or `in-use`."),
			"subregion_name": computed(text, "The subregion."),
			"tags":           shownTagsSchema(),
			"volume_type":    computed(text, "`standard`, `gp2` or `io1`."),
		},
		Read: findVolume,
	}
}

func findVolume(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	filters, err := expandFilters[osc.FiltersVolume](d)
	if err != nil {
		return err
	}
	if id := d.Get("volume_id").(string); filters == (osc.FiltersVolume{}) {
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
	d.SetId(volume.GetVolumeId())
	flat := flattenVolume(d, volume)
	if volume.GetVolumeType() == api.Standard {
		flat["iops"] = standardIOPS
	}
	return lifecycle.Set(d, flat)
}

func snapshotDataSource() dataSource {
	return dataSource{
		Description: "The one Outscale snapshot that has an id or an owner, or passes some filters.",
		Schema: snapshotSchema(attributes{
			"filter":      filterSchema("volume_ids"),
			"snapshot_id": chosen(text, "The snapshot's id.", checked(api.SnapshotKind.Check)),
			"account_id":  chosen(text, "The account that owns the snapshot."),
			"permissions_to_create_volume": computed(list, "Who else may make volumes from the snapshot.", of(attributes{
				"account_ids":       computed(list, "The accounts.", ofStrings),
				"global_permission": computed(boolean, "Whether every account may."),
			})),
		}),
		Read: findSnapshot,
	}
}

func findSnapshot(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	filters, err := expandFilters[osc.FiltersSnapshot](d)
	if err != nil {
		return err
	}
	if id := d.Get("snapshot_id").(string); id != "" {
		filters.SnapshotIds = &[]string{id}
	}
	if id := d.Get("account_id").(string); id != "" {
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
	d.SetId(snapshot.GetSnapshotId())
	granted := snapshot.PermissionsToCreateVolume
	return lifecycle.Set(d, flattenSnapshot(d, snapshot, []any{values{
		"account_ids": slices.Sorted(slices.Values(granted.GetAccountIds())), "global_permission": granted.GetGlobalPermission(),
	}}))
}
