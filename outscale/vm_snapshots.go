package outscale

import (
	"context"
	"errors"
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// awaitSnapshots waits for the new volumes' snapshots, so that an
// update which cannot make them does nothing else.
func awaitSnapshots(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	mappings, _ := op.Blocks.Declared() // a plan knows their number by now
	for _, a := range mappings {
		_, stored := op.Blocks.Stored(a[diskdiff.KeepSetting])
		if a["snapshot_id"] == "" || a.Known("volume_id") || stored || a[diskdiff.RestoreSetting] != "" {
			continue
		}
		if _, err := client.FindSnapshot(ctx, a["snapshot_id"]); errors.Is(err, api.ErrForbidden) {
			continue
		}
		if err := client.AwaitSnapshot(ctx, a["snapshot_id"]); err != nil {
			return fmt.Errorf("nothing was done, because the volume for %s cannot be made: %w", a["device_name"], err)
		}
	}
	return nil
}
