package api

import (
	"context"
	"fmt"
	"slices"
)

// Snapshot is one of Cinder's snapshots.
type Snapshot struct {
	ID, Name, Description, Status string
	VolumeID                      string `json:"volume_id"`
	GiB                           int    `json:"size"`
	Metadata                      map[string]string
	Created                       Stamp `json:"created_at"`
}

// SnapshotFilter selects snapshots. Zero values select all.
type SnapshotFilter struct{ Name, Status, VolumeID string }

// Snapshots lists the snapshots that pass a filter.
func (c *Client) Snapshots(ctx context.Context, filter SnapshotFilter) ([]Snapshot, error) {
	snapshots, err := list[Snapshot](ctx, c, Cinder, "snapshots", request{
		path:  path("snapshots", "detail"),
		query: filterQuery(map[string]string{"name": filter.Name, "status": filter.Status, "volume_id": filter.VolumeID}),
	})
	return slices.DeleteFunc(snapshots, func(s Snapshot) bool {
		return !allows(filter.Name, s.Name) || !allows(filter.Status, s.Status) || !allows(filter.VolumeID, s.VolumeID)
	}), err
}

// RequireNoSnapshots returns an error if snapshots keep a volume from being deleted.
func (c *Client) RequireNoSnapshots(ctx context.Context, volumeID string) error {
	snapshots, err := c.Snapshots(ctx, SnapshotFilter{VolumeID: volumeID})
	if len(snapshots) > 0 {
		return fmt.Errorf("volume %s cannot be deleted while it has snapshots (%d, among them %s), so it stays attached", volumeID, len(snapshots), snapshots[0].ID)
	}
	return err
}
