package api

import (
	"context"
	"fmt"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/snapshots"
	"github.com/gophercloud/gophercloud/v2/pagination"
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
	options := snapshots.ListOpts{Name: filter.Name, Status: filter.Status, VolumeID: filter.VolumeID}
	all, err := list[Snapshot](ctx, c, Cinder.base(), "snapshots", func(cinder *serviceClient) pagination.Pager {
		return snapshots.ListDetail(cinder, options)
	})
	return slices.DeleteFunc(all, func(s Snapshot) bool {
		return !allows(filter.Name, s.Name) || !allows(filter.Status, s.Status) || !allows(filter.VolumeID, s.VolumeID)
	}), err
}

// fewVolumes is how many volumes a run asks about one by one before it lists all snapshots.
const fewVolumes = 5

// SnapshotsInTheWay returns a volume's snapshots, for a plan that may ask about many volumes.
// It misses those that were taken since the run began.
func (c *Client) SnapshotsInTheWay(ctx context.Context, volumeID string) ([]Snapshot, error) {
	if c.askedForSnapshots.Add(1) > fewVolumes {
		all, err := c.snapshots.Get(ctx, struct{}{}, func() ([]Snapshot, error) {
			return c.Snapshots(ctx, SnapshotFilter{})
		})
		if !slices.ContainsFunc(all, func(s Snapshot) bool { return s.VolumeID == volumeID }) {
			return nil, err
		}
	}
	return c.Snapshots(ctx, SnapshotFilter{VolumeID: volumeID})
}

// RequireNoSnapshots returns an error if snapshots keep a volume from being deleted.
func (c *Client) RequireNoSnapshots(ctx context.Context, volumeID string) error {
	found, err := c.Snapshots(ctx, SnapshotFilter{VolumeID: volumeID})
	if len(found) > 0 {
		return fmt.Errorf("volume %s cannot be deleted while it has snapshots (%d, among them %s), "+
			"so it stays attached", volumeID, len(found), found[0].ID)
	}
	return err
}
