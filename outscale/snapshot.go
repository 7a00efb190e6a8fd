package outscale

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

const snapshotTimeout = 40 * time.Minute

// snapshotSchema adds own to what the resource and the data source share.
func snapshotSchema(own attributes) attributes {
	all := attributes{
		"account_alias": attr.String("The alias of the account that owns the snapshot.", attr.Computed),
		"account_id":    attr.String("The account that owns the snapshot.", attr.Computed),
		"creation_date": attr.String("When the snapshot was started.", attr.Computed),
		"description":   attr.String("The snapshot's description.", attr.Computed),
		"progress":      attr.Int("How much of the snapshot is done, in percent.", attr.Computed),
		"request_id":    requestIDSchema(),
		"snapshot_id":   attr.String("The snapshot's id.", attr.Computed),
		"state":         attr.String("The snapshot's state, such as `completed`.", attr.Computed),
		"tags":          shownTagsSchema(),
		"volume_id":     attr.String("The volume that the snapshot was taken of.", attr.Computed),
		"volume_size":   attr.Int("The size of that volume, in GiB.", attr.Computed),
	}
	maps.Copy(all, own)
	return all
}

func snapshotResource() resource {
	with := func(name string) attr.Trait { return func(s *schema.Schema) { s.RequiredWith = []string{name} } }
	return resource{
		Description: "A snapshot of a volume, a copy of another snapshot, or one imported from a bucket.",
		Schema: snapshotSchema(attributes{
			"volume_id": attr.String("The volume to take a snapshot of.",
				attr.OptionalComputed, attr.ForceNew, checked(api.VolumeKind.Check)),
			"source_snapshot_id": attr.String("The snapshot to copy.", attr.Optional, attr.ForceNew,
				checked(api.SnapshotKind.Check)),
			"source_region_name": attr.String(
				"The region of the snapshot to copy, which must be the provider's and is so by default.",
				attr.Optional, attr.ForceNew, with("source_snapshot_id")),
			// A sensitivity that upstream's state lacks would plan an update of every adopted snapshot.
			"file_location": attr.String(
				"The pre-signed URL of a snapshot to import; wrap it in `sensitive()` to keep it out of plans.",
				attr.Optional, attr.ForceNew, with("snapshot_size")),
			"snapshot_size": attr.Int("The size of the snapshot to import, in bytes.",
				attr.Optional, attr.ForceNew, attr.Between(1, math.MaxInt)),
			"description": attr.String("The snapshot's description.", attr.OptionalComputed, attr.ForceNew),
			"tags":        tagsSchema("A tag of the snapshot; tags with other keys are left alone."),
			"permissions_to_create_volume": attr.Blocks(schema.TypeList,
				"The other accounts that may make volumes from the snapshot.", attributes{
					"account_id":        attr.String("The account.", attr.Computed),
					"global_permission": attr.Bool("Whether every account may.", attr.Computed),
				}, attr.Computed),
		}),
		Timeouts:   timeouts(snapshotTimeout, 5*time.Minute),
		Origin:     origin,
		Plan:       lifecycle.NewPlanner(preflightSnapshot, planSnapshot),
		Create:     createSnapshot,
		Read:       readSnapshot,
		Update:     updateSnapshot,
		Delete:     deleteSnapshot,
		Import:     importer(api.SnapshotKind),
		AmendState: recordOwnership,
	}
}

func createSnapshot(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	str := func(name string) *string { return api.Optional(op.State.String(name)) }
	id, err := client.CreateSnapshot(ctx, osc.CreateSnapshotRequest{
		Description:      str("description"),
		VolumeId:         str("volume_id"),
		SourceSnapshotId: str("source_snapshot_id"),
		SourceRegionName: str("source_region_name"),
		FileLocation:     str("file_location"),
		SnapshotSize:     api.Optional(int64(op.State.Int("snapshot_size"))),
	})
	if err != nil {
		return err
	}
	op.SetID(id)
	if err := updateSnapshot(ctx, op, client); err != nil {
		return err
	}
	return client.AwaitSnapshot(ctx, id)
}

func readSnapshot(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	snapshot, err := client.Snapshot(ctx, op.ID())
	if err != nil {
		return gone(err)
	}
	permissions, granted := []any{}, snapshot.PermissionsToCreateVolume
	for _, account := range slices.Sorted(slices.Values(granted.GetAccountIds())) {
		permissions = append(permissions, values{
			"account_id":        account,
			"global_permission": granted.GetGlobalPermission(),
		})
	}
	return op.Set(flattenSnapshot(op, snapshot, permissions))
}

func flattenSnapshot(op *lifecycle.Operation, snapshot api.Snapshot, permissions []any) values {
	return values{
		"account_alias":                snapshot.GetAccountAlias(),
		"account_id":                   snapshot.GetAccountId(),
		"creation_date":                snapshot.GetCreationDate(),
		"description":                  snapshot.GetDescription(),
		"permissions_to_create_volume": permissions,
		"progress":                     snapshot.GetProgress(),
		"request_id":                   requestID(op.State, snapshot.RequestID),
		"snapshot_id":                  snapshot.GetSnapshotId(),
		"state":                        snapshot.GetState(),
		"tags":                         flattenTags(snapshot.GetTags()),
		"volume_id":                    snapshot.GetVolumeId(),
		"volume_size":                  snapshot.GetVolumeSize(),
	}
}

func updateSnapshot(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	if !op.Changed("tags") {
		return nil
	}
	snapshot, err := client.Snapshot(ctx, op.ID())
	if err != nil {
		return err
	}
	return applyTags(ctx, op, client, snapshot.GetTags())
}

func deleteSnapshot(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	_, err := client.Snapshot(ctx, op.ID())
	if errors.Is(err, api.ErrUnlisted) {
		return gone(client.DeleteUnlistedSnapshot(ctx, op.ID()))
	}
	if err != nil {
		return gone(err)
	}
	return client.DeleteSnapshot(ctx, op.ID())
}
