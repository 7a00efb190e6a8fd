package api

import (
	"context"
	"fmt"
	"slices"
	"strings"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

const inQueue = "in-queue"

// Status gives a snapshot's state, with its progress while it is under way.
func (s Snapshot) Status() string {
	if s.Completed() || Unusable(s.GetState()) {
		return fmt.Sprintf("it is in the state %q", s.GetState())
	}
	return fmt.Sprintf("%s at %d%%", s.GetState(), s.GetProgress())
}

// OwnSnapshots is [Client.Snapshots] without those of other accounts, and those that are being deleted.
func (c *Client) OwnSnapshots(ctx context.Context, filters osc.FiltersSnapshot) (snapshots []Snapshot, err error) {
	for try := 0; try < 2 && len(snapshots) == 0; try++ { // one empty list proves nothing
		if snapshots, err = c.Snapshots(ctx, filters); err != nil {
			return nil, err
		}
	}
	scope, err := c.Scope(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(snapshots, func(s Snapshot) bool {
		foreign := strings.HasPrefix(scope, "account ") && !strings.HasPrefix(scope, "account "+s.GetAccountId()+" ")
		return foreign || s.GetState() == deleting
	}), nil
}

// SnapshotsTagged returns a filter that at least the snapshots with a tag of this value pass.
func SnapshotsTagged(key, value string) osc.FiltersSnapshot {
	if plainValue.MatchString(value) {
		return osc.FiltersSnapshot{Tags: &[]string{key + "=" + value}}
	}
	return osc.FiltersSnapshot{TagKeys: &[]string{key}}
}

// AwaitSnapshotStart waits until a snapshot has left the queue. Nothing says that its moment is fixed before that.
func (c *Client) AwaitSnapshotStart(ctx context.Context, id string) error {
	return wait.Until(ctx, id+" to start", func(ctx context.Context) (bool, string, error) {
		snapshot, err := c.Snapshot(ctx, id)
		return snapshot.GetState() != inQueue, snapshot.Status(), err
	})
}
