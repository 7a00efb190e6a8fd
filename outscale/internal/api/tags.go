package api

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

const maxTagLength = 255

// CheckTagText refuses a key or a value that is too long for a tag.
func CheckTagText(text string) error {
	if length := utf8.RuneCountInString(text); length > maxTagLength {
		return fmt.Errorf("a tag's key and value have at most %d characters each, and this has %d",
			maxTagLength, length)
	}
	return nil
}

// TagText cuts a text to the length that a tag takes.
func TagText(text string) string {
	runes := []rune(text)
	return string(runes[:min(len(runes), maxTagLength)])
}

// Tags holds tags' values by key.
type Tags map[string]string

// TagsOf converts the API's list.
func TagsOf(list []osc.ResourceTag) Tags {
	tags := make(Tags, len(list))
	for _, tag := range list {
		tags[tag.Key] = tag.Value
	}
	return tags
}

// Only returns the tags whose keys are among those of keys.
func (t Tags) Only(keys Tags) Tags {
	only := Tags{}
	for key := range keys {
		if value, has := t[key]; has {
			only[key] = value
		}
	}
	return only
}

func (t Tags) list(skip func(key string) bool) (list []osc.ResourceTag) {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		if !skip(key) {
			list = append(list, osc.ResourceTag{Key: key, Value: t[key]})
		}
	}
	return list
}

// tagTries is how often tags are written before it counts as a failure that no read shows them.
const tagTries = 3

// UpdateTags turns an object's tags from into to, leaves its other tags alone, and waits until a
// read shows the result. from holds real values, since the cloud deletes a tag only by key and value.
func (c *Client) UpdateTags(ctx context.Context, id string, from, to Tags) error {
	set := to.list(func(key string) bool {
		value, had := from[key]
		return had && value == to[key]
	})
	dropped := from.list(func(key string) bool {
		_, stays := to[key]
		return stays
	})
	if len(set) == 0 && len(dropped) == 0 {
		return nil
	}
	var lacking []string
	for range tagTries {
		err := c.createTags(ctx, id, set)
		if err != nil {
			return err
		}
		err = c.deleteTags(ctx, id, dropped)
		if err != nil {
			return err
		}
		lacking, err = c.awaitTags(ctx, id, set, dropped)
		if err != nil || len(lacking) == 0 {
			return err
		}
	}
	return fmt.Errorf("the cloud accepted the call, but %s does not show the change to the tags %q", id, lacking)
}

// StartTagging writes a volume's tags, for [Client.AwaitVolumeTags] to confirm.
func (c *Client) StartTagging(ctx context.Context, id string, tags Tags) error {
	return c.createTags(ctx, id, tags.list(func(string) bool { return false }))
}

// AwaitVolumeTags makes sure that volumes show the tags that were written, in one read if they do.
func (c *Client) AwaitVolumeTags(ctx context.Context, written map[string]Tags) error {
	ids := slices.Sorted(maps.Keys(written))
	volumes, err := c.volumesByID(ctx, ids)
	if err != nil {
		return err
	}
	for _, id := range ids {
		volume := volumes[id]
		if err := c.UpdateTags(ctx, id, TagsOf(volume.GetTags()).Only(written[id]), written[id]); err != nil {
			return err
		}
	}
	return nil
}

// awaitTags gives reads time to show a write, and returns the keys for which they do not.
func (c *Client) awaitTags(ctx context.Context, id string, set, dropped []osc.ResourceTag) ([]string, error) {
	var lacking []string
	work := newProgress()
	err := wait.Until(ctx, id+" to show its tags", func(ctx context.Context) (bool, string, error) {
		shown, err := c.tags(ctx, id)
		lacking = nil
		for _, tag := range set {
			if !slices.Contains(shown, tag) {
				lacking = append(lacking, tag.Key)
			}
		}
		for _, tag := range dropped {
			if slices.Contains(shown, tag) {
				lacking = append(lacking, tag.Key)
			}
		}
		return len(lacking) == 0 || work.rolledBack(true), "the old tags", err
	})
	return lacking, err
}

// tags reads the object itself, as a refresh does. ReadTags would need one more permission.
func (c *Client) tags(ctx context.Context, id string) ([]osc.ResourceTag, error) {
	switch {
	case VMKind.Check(id) == nil:
		vm, err := c.VM(ctx, id)
		return vm.GetTags(), err
	case NICKind.Check(id) == nil:
		nic, err := c.NIC(ctx, id)
		return nic.GetTags(), err
	case SnapshotKind.Check(id) == nil:
		snapshot, err := c.Snapshot(ctx, id)
		return snapshot.GetTags(), err
	default:
		volume, err := c.Volume(ctx, id)
		return volume.GetTags(), err
	}
}

func (c *Client) createTags(ctx context.Context, id string, tags []osc.ResourceTag) error {
	if len(tags) == 0 {
		return nil
	}
	request := osc.CreateTagsRequest{ResourceIds: []string{id}, Tags: tags}
	prepared := c.sdk.TagApi.CreateTags(httpclient.Repeatable(ctx)).CreateTagsRequest(request)
	_, err := call(ctx, c, "CreateTags", prepared.Execute)
	return err
}

func (c *Client) deleteTags(ctx context.Context, id string, tags []osc.ResourceTag) error {
	if len(tags) == 0 {
		return nil
	}
	request := osc.DeleteTagsRequest{ResourceIds: []string{id}, Tags: tags}
	prepared := c.sdk.TagApi.DeleteTags(httpclient.Repeatable(ctx)).DeleteTagsRequest(request)
	_, err := call(ctx, c, "DeleteTags", prepared.Execute)
	return err
}

// probeByTag is the probe for volumes and snapshots, which no read names
// outside a filter. It deletes a tag with a random key, which nothing has.
func (c *Client) probeByTag(id string) func(context.Context) error {
	return func(ctx context.Context) error {
		return c.deleteTags(ctx, id, []osc.ResourceTag{{Key: "multidisk-probe-" + NewToken()}})
	}
}
