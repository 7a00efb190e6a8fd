package outscale

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

// originArguments say what a snapshot was copied or uploaded from, which no read shows.
var originArguments = []string{"source_snapshot_id", "source_region_name", "file_location", "snapshot_size"}

func planSnapshot(ctx context.Context, _ *schema.ResourceDiff, _ connector) error {
	call := lifecycle.CallOf(ctx)
	given, unknown := 0, 0
	for _, name := range []string{"volume_id", "source_snapshot_id", "file_location"} {
		if value := call.Config.GetAttr(name); !value.IsKnown() {
			unknown++
		} else if !lifecycle.Blank(value) {
			given++
		}
	}
	if call.Prior.IsNull() && (given > 1 || given+unknown == 0) {
		return errors.New("a new snapshot needs exactly one of volume_id, source_snapshot_id and file_location")
	}
	config := attr.ObjectOf(call.Config)
	uploads := config.String("file_location") != ""
	if call.Prior.IsNull() && uploads && unset(call.Config, "snapshot_size") {
		return errors.New("file_location needs snapshot_size")
	}
	return checkTags(config)
}

// reviewSnapshot plans no change where the configuration drops a snapshot's origin,
// or gives a possible one for a snapshot whose origin state does not have.
func reviewSnapshot(ctx context.Context, review *lifecycle.Review, connect connector) error {
	prior, wanted := attr.ObjectOf(review.Prior), attr.ObjectOf(review.Proposed)
	unknown := func(name string) bool { return !review.Proposed.GetAttr(name).IsKnown() }
	if slices.ContainsFunc(originArguments, unknown) {
		return nil
	}
	// A copy's region can only be the provider's, which is also the default.
	if prior.String("source_region_name") == "" || wanted.String("source_region_name") == "" {
		review.Keep("source_region_name")
	}
	if hasOrigin(wanted) {
		// A snapshot that names no volume was not taken of one here.
		madeElsewhere := notesOf(lifecycle.CallOf(ctx)).Imported || prior.String("volume_id") == ""
		if hasOrigin(prior) || !madeElsewhere {
			return nil
		}
		if possible, err := couldComeFrom(ctx, wanted, prior.Int("volume_size"), connect); !possible {
			return err
		}
	}
	for _, name := range originArguments {
		review.Keep(name)
	}
	return nil
}

func hasOrigin(snapshot attr.Object) bool {
	return snapshot.String("source_snapshot_id") != "" || snapshot.String("file_location") != ""
}

// couldComeFrom reports whether an origin would give a snapshot of that size.
func couldComeFrom(ctx context.Context, origin attr.Object, gib int, connect connector) (bool, error) {
	if origin.String("source_snapshot_id") == "" {
		// How the cloud rounds bytes to GiB is not documented.
		return max(origin.Int("snapshot_size")-gib<<30, gib<<30-origin.Int("snapshot_size")) < 1<<30, nil
	}
	client, err := connect()
	if errors.Is(err, lifecycle.ErrSettingsUnknown) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	// A source that has been deleted since is not listed, and contradicts nothing.
	ids := []string{origin.String("source_snapshot_id")}
	sources, err := client.Snapshots(ctx, osc.FiltersSnapshot{SnapshotIds: &ids})
	differs := slices.ContainsFunc(sources, func(s api.Snapshot) bool { return int(s.GetVolumeSize()) != gib })
	return err == nil && !differs, err
}
