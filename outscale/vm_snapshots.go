package outscale

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// checkSnapshot makes sure that a volume of that size, or of 0 for any, can be made from a snapshot.
func checkSnapshot(ctx context.Context, client *api.Client, id string, size diskdiff.Size) error {
	snapshot, err := client.Snapshot(ctx, id)
	if gib := snapshot.GetVolumeSize(); err == nil && size > 0 && size < diskdiff.Size(gib)*diskdiff.GiB {
		return fmt.Errorf("%s has %d GiB, which is more than volume_size = %d", id, gib, size/diskdiff.GiB)
	}
	return err
}

// checkAdditions fails a plan that adds a volume which its snapshot cannot give.
func checkAdditions(ctx context.Context, plan diskdiff.Plan, mappings []tfdisk.Arguments, connect connector) error {
	for _, step := range plan.Steps {
		if step.Action != diskdiff.Add || mappings[step.Block]["snapshot_id"] == "" || !mappings[step.Block].Known("snapshot_id") {
			continue
		}
		client, err := connect()
		if err == nil {
			err = checkSnapshot(ctx, client, mappings[step.Block]["snapshot_id"], step.To)
		}
		if err != nil && !errors.Is(err, lifecycle.ErrSettingsUnknown) {
			return cty.GetAttrPath(mappingsAttribute).IndexInt(step.Block).NewErrorf("%s[%d], snapshot_id: %s", mappingsAttribute, step.Block, err)
		}
	}
	return nil
}

// awaitSnapshots waits for the new volumes' snapshots, in an update that may
// delete a volume first to free its device.
func (r vms) awaitSnapshots(ctx context.Context, client *api.Client) error {
	planned := attr.ObjectOf(lifecycle.CallOf(ctx).Planned)
	if !slices.ContainsFunc(planned.Blocks("disk_changes"), func(step attr.Object) bool { return step.Bool("data_lost") }) {
		return nil
	}
	mappings, _ := r.Declared(ctx) // a plan knows their number by now
	for _, a := range mappings {
		if id := a["snapshot_id"]; id != "" && !a.Known("volume_id") {
			if err := client.AwaitSnapshot(ctx, id); err != nil {
				return fmt.Errorf("nothing was done, because the volume for %s cannot be made: %w", a["device_name"], err)
			}
		}
	}
	return nil
}
