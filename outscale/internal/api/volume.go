package api

import (
	"context"
	"errors"
	"fmt"
	"slices"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// States of volumes. Snapshots share the last two.
const (
	creating = "creating"
	updating = "updating" // from before the API had tasks
	deleting = "deleting"
	inError  = "error"
)

// Volume is a volume, and the id of the request that showed it.
type Volume struct {
	osc.Volume
	RequestID string
}

func (v Volume) id() string { return v.GetVolumeId() }

// Deleting reports whether the volume is on its way out.
func (v Volume) Deleting() bool { return v.GetState() == deleting }

// Unusable reports whether a volume in that state can be neither linked nor updated.
func Unusable(state string) bool { return state == deleting || state == inError }

func (v Volume) broken() bool { return Unusable(v.GetState()) }

func (v Volume) busy() bool {
	if v.GetTaskId() != "" || v.GetState() == creating || v.GetState() == updating {
		return true
	}
	return slices.ContainsFunc(v.GetLinkedVolumes(), func(link osc.LinkedVolume) bool {
		state := link.GetState()
		return state == attaching || state == detaching || state == detached && v.GetState() == "in-use"
	})
}

func (v Volume) status() string {
	status := fmt.Sprintf("%s %s, %d GiB, %s", v.id(), v.GetState(), v.GetSize(), v.GetVolumeType())
	for _, link := range v.GetLinkedVolumes() {
		status += ", " + link.GetState()
	}
	if task := v.GetTaskId(); task != "" {
		status += ", with the task " + task
	}
	return status
}

// Volumes lists the volumes that pass the filters.
func (c *Client) Volumes(ctx context.Context, filters osc.FiltersVolume) ([]Volume, error) {
	return pages(ctx, c.volumes(filters))
}

func (c *Client) volumes(filters osc.FiltersVolume) pager[Volume] {
	return func(ctx context.Context, page *string, size *int32) (volumes []Volume, _ *string, _ error) {
		request := osc.ReadVolumesRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
		reply, err := call(ctx, c, "ReadVolumes", c.sdk.VolumeApi.ReadVolumes(ctx).ReadVolumesRequest(request).Execute)
		for _, volume := range reply.GetVolumes() {
			volumes = append(volumes, Volume{volume, reply.ResponseContext.GetRequestId()})
		}
		return volumes, reply.NextPageToken, err
	}
}

// volumesByID returns those of the volumes that the cloud lists, in one request unless a joint one lacks some.
func (c *Client) volumesByID(ctx context.Context, ids []string) (map[string]Volume, error) {
	found := map[string]Volume{}
	var rest []string
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if volume, ok := listedAhead(ctx, c, id, c.volumes(osc.FiltersVolume{})); ok {
			found[id] = volume
		} else {
			rest = append(rest, id)
		}
	}
	if len(rest) > 0 {
		joined := c.joinedVolumes(ctx, rest...)
		rest = slices.DeleteFunc(rest, func(id string) bool {
			volume, ok := joined[id]
			if ok {
				found[id] = volume
			}
			return ok
		})
	}
	if len(rest) == 0 {
		return found, nil
	}
	volumes, err := c.Volumes(ctx, osc.FiltersVolume{VolumeIds: &rest})
	for _, volume := range volumes {
		found[volume.id()] = volume
	}
	return found, err
}

// Volume reads a volume.
func (c *Client) Volume(ctx context.Context, id string) (Volume, error) {
	return c.volumeLookup(id).find(ctx, c, id)
}

func (c *Client) volumeLookup(id string) lookup[Volume] {
	return lookup[Volume]{
		kind:           VolumeKind,
		all:            c.volumes(osc.FiltersVolume{}),
		one:            c.volumes(osc.FiltersVolume{VolumeIds: &[]string{id}}),
		joined:         c.joinedVolume,
		probe:          c.probeByTag(id),
		probeIsUnclear: true,
		absent:         codeNoVolume,
	}
}

// IdleVolume waits until no work is under way on a volume or its link.
func (c *Client) IdleVolume(ctx context.Context, id string) (volume Volume, err error) {
	err = wait.Until(ctx, "work on "+id+" to end", func(ctx context.Context) (_ bool, _ string, err error) {
		volume, err = c.Volume(ctx, id)
		return !volume.busy(), volume.status(), err
	})
	return volume, err
}

// ReadyVolume is [Client.IdleVolume] for a volume that must be usable.
func (c *Client) ReadyVolume(ctx context.Context, id string) (Volume, error) {
	volume, err := c.IdleVolume(ctx, id)
	if err == nil && volume.broken() {
		err = fmt.Errorf("%s is in the state %q", id, volume.GetState())
	}
	return volume, err
}

// NewVolume describes a volume to make.
type NewVolume struct {
	VolumeSpec
	Subregion, SnapshotID string
}

func (c *Client) volumesWithTokens(ctx context.Context, tokens ...string) ([]Volume, error) {
	volumes, err := c.Volumes(ctx, osc.FiltersVolume{ClientTokens: &tokens})
	return slices.DeleteFunc(volumes, func(v Volume) bool { return !slices.Contains(tokens, v.GetClientToken()) }), err
}

// CreateVolume starts the creation of a volume.
func (c *Client) CreateVolume(ctx context.Context, wanted NewVolume, token string) (Volume, error) {
	request := osc.CreateVolumeRequest{
		ClientToken:   &token,
		SubregionName: wanted.Subregion,
		SnapshotId:    Optional(wanted.SnapshotID),
		Size:          Optional(wanted.GiB),
		VolumeType:    Optional(wanted.Type),
		Iops:          Optional(wanted.IOPS),
	}
	return create(ctx, c, token, func(ctx context.Context) (Volume, error) {
		prepared := c.sdk.VolumeApi.CreateVolume(ctx).CreateVolumeRequest(request)
		reply, err := call(ctx, c, "CreateVolume", prepared.Execute)
		return Volume{Volume: reply.GetVolume()}, err
	}, func(ctx context.Context) ([]Volume, error) { return c.volumesWithTokens(ctx, token) })
}

// tokensPerKey bounds how often the creation under one key can fail.
const tokensPerKey = 16

func tokensOf(key string) []string { return tokensFrom(key, 0) }

func tokensFrom(key string, first int) []string {
	tokens := make([]string, tokensPerKey)
	for i := range tokens {
		tokens[i] = fmt.Sprintf("%s-%d", key, first+i)
	}
	return tokens
}

// VolumeByKey returns the usable volume that [Client.EnsureVolume] made under key, if there is one.
func (c *Client) VolumeByKey(ctx context.Context, key string) (volume Volume, found bool, err error) {
	volumes, err := c.volumesWithTokens(ctx, tokensOf(key)...)
	at := slices.IndexFunc(volumes, func(v Volume) bool { return !v.broken() })
	if err != nil || at < 0 {
		return Volume{}, false, err
	}
	return volumes[at], true, nil
}

// EnsureVolume returns the usable volume that was made under key, and makes it
// if there is none. Its client token starts with key. A token may go on
// answering with a volume that has died, so a key stands for a series of them.
func (c *Client) EnsureVolume(ctx context.Context, wanted NewVolume, key string) (Volume, error) {
	earlier, found, err := c.VolumeByKey(ctx, key)
	if err != nil {
		return Volume{}, err
	}
	if found {
		return c.finishVolume(ctx, earlier.id())
	}
	for _, token := range tokensOf(key) {
		var volume Volume
		volume, err = c.CreateVolume(ctx, wanted, token)
		switch {
		case isConflict(err): // one way to say that the token is spent
		case err != nil:
			return volume, err
		case !volume.broken():
			return c.finishVolume(ctx, volume.id())
		}
	}
	if err == nil {
		err = fmt.Errorf(
			"%d volumes were made for this disk and all have failed; change one of its arguments to start afresh",
			tokensPerKey)
	}
	return Volume{}, err
}

// finishVolume waits for a new volume, and deletes one whose creation fails.
func (c *Client) finishVolume(ctx context.Context, id string) (Volume, error) {
	volume, err := c.ReadyVolume(ctx, id)
	if err != nil && volume.GetState() == inError {
		err = errors.Join(err, c.DeleteVolume(ctx, id))
	}
	return volume, err
}

// DeleteVolume deletes a volume that no VM holds.
func (c *Client) DeleteVolume(ctx context.Context, id string) error {
	send := func(ctx context.Context) error { return c.sendDeleteVolume(ctx, id) }
	lookup := c.volumeLookup(id)
	lookup.deleteAgain = send
	return remove(ctx, id, send, func(ctx context.Context) (string, error) {
		volume, err := lookup.find(ctx, c, id)
		return volume.GetState(), err
	})
}

// DeleteUnlistedVolume deletes a volume that has given [ErrUnlisted]. It gives
// [ErrNotFound] if the cloud answers that there is none.
func (c *Client) DeleteUnlistedVolume(ctx context.Context, id string) error {
	if err := c.sendDeleteVolume(ctx, id); hasCode(err, codeNoVolume) {
		return fmt.Errorf("%s %w", id, ErrNotFound)
	}
	// Any other answer is left to the full deletion, which knows how to retry and to wait.
	return c.DeleteVolume(ctx, id)
}

func (c *Client) sendDeleteVolume(ctx context.Context, id string) error {
	request := osc.DeleteVolumeRequest{VolumeId: id}
	_, err := call(ctx, c, "DeleteVolume", c.sdk.VolumeApi.DeleteVolume(ctx).DeleteVolumeRequest(request).Execute)
	return err
}
