package api

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"
)

// plainValue matches the text that a filter is sure to take literally.
var plainValue = regexp.MustCompile(`^[A-Za-z0-9/._-]+$`)

// Tag returns the value of one of the volume's tags, or "".
func (v Volume) Tag(key string) string { return TagsOf(v.GetTags())[key] }

// VolumesWithKey lists the volumes that have a tag, apart from those that are being deleted.
func (c *Client) VolumesWithKey(ctx context.Context, key string) ([]Volume, error) {
	volumes, err := c.Volumes(ctx, osc.FiltersVolume{TagKeys: &[]string{key}})
	return slices.DeleteFunc(volumes, Volume.Deleting), err
}

// VolumesTagged is [Client.VolumesWithKey] for a tag with exactly this value. The oldest comes first.
func (c *Client) VolumesTagged(ctx context.Context, key, value string) (volumes []Volume, err error) {
	filters := osc.FiltersVolume{TagKeys: &[]string{key}}
	if plainValue.MatchString(value) {
		filters = osc.FiltersVolume{Tags: &[]string{key + "=" + value}}
		volumes = c.joinedTagged(ctx, key+"="+value)
	}
	for try := 0; try < 2 && len(volumes) == 0; try++ { // one empty list proves nothing
		if volumes, err = c.Volumes(ctx, filters); err != nil {
			return nil, err
		}
	}
	volumes = slices.DeleteFunc(volumes, func(v Volume) bool { return v.Deleting() || v.Tag(key) != value })
	slices.SortFunc(volumes, func(a, b Volume) int {
		return cmp.Or(cmp.Compare(a.GetCreationDate(), b.GetCreationDate()), cmp.Compare(a.id(), b.id()))
	})
	return volumes, nil
}

const (
	// tokensPerSeries bounds how many volumes are ever made under one key.
	tokensPerSeries = 256 * tokensPerKey
	// maxConflicts ends the search for an unspent token, since a conflict may have another cause.
	maxConflicts = 4 * tokensPerKey
)

// EnsureVolumeInSeries is [Client.EnsureVolume] for a key that is used again once its volume has gone
// on to another life. Such a volume keeps its token, so fits says whether one is still to be had.
func (c *Client) EnsureVolumeInSeries(
	ctx context.Context, wanted NewVolume, key string, fits func(Volume) bool,
) (Volume, error) {
	series := &series{client: c, wanted: wanted, fits: fits}
	for first := 0; first < tokensPerSeries; first += tokensPerKey {
		if volume, found, err := series.try(ctx, tokensFrom(key, first)); found || err != nil {
			return volume, err
		}
	}
	return Volume{}, fmt.Errorf("%d volumes have been made for this disk, which is the limit", tokensPerSeries)
}

type series struct {
	client    *Client
	wanted    NewVolume
	fits      func(Volume) bool
	conflicts int
}

// try goes on with a volume that has one of the tokens, or else makes one with a token that is not spent.
func (s *series) try(ctx context.Context, tokens []string) (_ Volume, found bool, _ error) {
	earlier, err := s.client.volumesWithTokens(ctx, tokens...)
	if err != nil {
		return Volume{}, false, err
	}
	for _, volume := range earlier {
		if volume, found, err := s.finish(ctx, volume); found || err != nil {
			return volume, found, err
		}
		tokens = slices.DeleteFunc(tokens, func(token string) bool { return token == volume.GetClientToken() })
	}
	for _, token := range tokens {
		volume, err := s.client.CreateVolume(ctx, s.wanted, token)
		if isConflict(err) && s.conflicts < maxConflicts {
			s.conflicts++
			continue
		}
		if err == nil {
			volume, found, err = s.finish(ctx, volume)
		}
		if found || err != nil {
			return volume, found, err
		}
	}
	return Volume{}, false, nil
}

// finish asks twice whether a volume fits, since the reply to a spent token may show it as it once was.
func (s *series) finish(ctx context.Context, volume Volume) (_ Volume, found bool, err error) {
	if volume.broken() || !s.fits(volume) {
		return volume, false, nil
	}
	await := s.client.ReadyVolume
	if volume.GetState() == creating && volume.YoungerThan(justMade) {
		s.client.unused.Store(volume.id(), true)
		await = s.client.finishVolume
	}
	volume, err = await(ctx, volume.id())
	return volume, err == nil && s.fits(volume), err
}

// justMade leaves room for a clock that differs from the cloud's.
const justMade = 5 * time.Minute

// YoungerThan reports whether the volume is known to have been made within that time.
func (v Volume) YoungerThan(age time.Duration) bool {
	made, err := time.Parse(time.RFC3339, v.GetCreationDate())
	return err == nil && time.Since(made) < age
}

// SawBeingMade reports whether [Client.EnsureVolumeInSeries] got a volume while it was still being
// made. Nothing else shows that no VM has had it before.
func (c *Client) SawBeingMade(id string) bool {
	_, saw := c.unused.Load(id)
	return saw
}
