package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// Snapshot is a snapshot, and the id of the request that showed it.
type Snapshot struct {
	osc.Snapshot
	RequestID string
}

func (s Snapshot) id() string { return s.GetSnapshotId() }

// Completed reports whether volumes can be made from the snapshot.
func (s Snapshot) Completed() bool { return s.GetState() == "completed" }

// Snapshots lists the snapshots that pass the filters.
func (c *Client) Snapshots(ctx context.Context, filters osc.FiltersSnapshot) ([]Snapshot, error) {
	return pages(ctx, c.snapshots(filters))
}

func (c *Client) snapshots(filters osc.FiltersSnapshot) pager[Snapshot] {
	return func(ctx context.Context, page *string, size *int32) (snapshots []Snapshot, _ *string, _ error) {
		request := osc.ReadSnapshotsRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
		prepared := c.sdk.SnapshotApi.ReadSnapshots(ctx).ReadSnapshotsRequest(request)
		reply, err := call(ctx, c, "ReadSnapshots", prepared.Execute)
		for _, snapshot := range reply.GetSnapshots() {
			snapshots = append(snapshots, Snapshot{snapshot, reply.ResponseContext.GetRequestId()})
		}
		return snapshots, reply.NextPageToken, err
	}
}

// Snapshot reads a snapshot.
func (c *Client) Snapshot(ctx context.Context, id string) (Snapshot, error) {
	return c.snapshotLookup(id).find(ctx, c, id)
}

func (c *Client) snapshotLookup(id string) lookup[Snapshot] {
	return lookup[Snapshot]{
		kind:           SnapshotKind,
		all:            c.snapshots(osc.FiltersSnapshot{}),
		one:            c.snapshots(osc.FiltersSnapshot{SnapshotIds: &[]string{id}}),
		probe:          c.probeByTag(id),
		probeIsUnclear: true,
		absent:         codeNoSnapshot,
	}
}

// CreateSnapshot starts a snapshot, once its volume is ready for one, and returns its id.
func (c *Client) CreateSnapshot(ctx context.Context, request osc.CreateSnapshotRequest) (string, error) {
	if request.HasVolumeId() {
		if _, err := c.ReadyVolume(ctx, request.GetVolumeId()); err != nil {
			return "", err
		}
	}
	if request.HasSourceSnapshotId() && !request.HasSourceRegionName() {
		request.SourceRegionName = &c.region
	}
	token := cmp.Or(request.GetClientToken(), NewToken())
	request.ClientToken = &token
	snapshot, err := create(ctx, c, token, func(ctx context.Context) (Snapshot, error) {
		prepared := c.sdk.SnapshotApi.CreateSnapshot(ctx).CreateSnapshotRequest(request)
		reply, err := call(ctx, c, "CreateSnapshot", prepared.Execute)
		return Snapshot{Snapshot: reply.GetSnapshot()}, err
	}, func(ctx context.Context) ([]Snapshot, error) {
		snapshots, err := c.Snapshots(ctx, osc.FiltersSnapshot{ClientTokens: &[]string{token}})
		return slices.DeleteFunc(snapshots, func(s Snapshot) bool { return s.GetClientToken() != token }), err
	})
	return snapshot.id(), err
}

// AwaitSnapshot waits until a snapshot is complete.
func (c *Client) AwaitSnapshot(ctx context.Context, id string) error {
	return wait.Until(ctx, id+" to complete", func(ctx context.Context) (bool, string, error) {
		snapshot, err := c.Snapshot(ctx, id)
		state := snapshot.GetState()
		if state == inError || state == deleting {
			err = fmt.Errorf("%s is in the state %q", id, state)
		}
		return snapshot.Completed(), fmt.Sprintf("%s at %d%%", state, snapshot.GetProgress()), err
	})
}

// DeleteSnapshot deletes a snapshot.
func (c *Client) DeleteSnapshot(ctx context.Context, id string) error {
	send := func(ctx context.Context) error { return c.sendDeleteSnapshot(ctx, id) }
	lookup := c.snapshotLookup(id)
	lookup.deleteAgain = send
	return remove(ctx, id, send, func(ctx context.Context) (string, error) {
		snapshot, err := lookup.find(ctx, c, id)
		return snapshot.GetState(), err
	})
}

// DeleteUnlistedSnapshot deletes a snapshot that has given [ErrUnlisted]. It gives
// [ErrNotFound] if the cloud answers that there is none.
func (c *Client) DeleteUnlistedSnapshot(ctx context.Context, id string) error {
	if err := c.sendDeleteSnapshot(ctx, id); hasCode(err, codeNoSnapshot) {
		return fmt.Errorf("%s %w", id, ErrNotFound)
	}
	// Any other answer is left to the full deletion, which knows how to retry and to wait.
	return c.DeleteSnapshot(ctx, id)
}

func (c *Client) sendDeleteSnapshot(ctx context.Context, id string) error {
	request := osc.DeleteSnapshotRequest{SnapshotId: id}
	prepared := c.sdk.SnapshotApi.DeleteSnapshot(ctx).DeleteSnapshotRequest(request)
	_, err := call(ctx, c, "DeleteSnapshot", prepared.Execute)
	return err
}
