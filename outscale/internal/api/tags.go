package api

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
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

// UpdateTags turns an object's tags from into to, and leaves its other tags alone.
// from holds real values, since the cloud deletes a tag only by key and value.
func (c *Client) UpdateTags(ctx context.Context, id string, from, to Tags) error {
	ctx = httpclient.Repeatable(ctx)
	set := to.list(func(key string) bool {
		value, had := from[key]
		return had && value == to[key]
	})
	if len(set) > 0 {
		request := osc.CreateTagsRequest{ResourceIds: []string{id}, Tags: set}
		prepared := c.sdk.TagApi.CreateTags(ctx).CreateTagsRequest(request)
		if _, err := call(ctx, c, "CreateTags", prepared.Execute); err != nil {
			return err
		}
	}
	dropped := from.list(func(key string) bool {
		_, stays := to[key]
		return stays
	})
	if len(dropped) == 0 {
		return nil
	}
	request := osc.DeleteTagsRequest{ResourceIds: []string{id}, Tags: dropped}
	_, err := call(ctx, c, "DeleteTags", c.sdk.TagApi.DeleteTags(ctx).DeleteTagsRequest(request).Execute)
	return err
}

// probeByTag is the probe for volumes and snapshots, which no read names
// outside a filter. It deletes a tag with a random key, which nothing has.
func (c *Client) probeByTag(id string) func(context.Context) error {
	return func(ctx context.Context) error {
		return c.UpdateTags(ctx, id, Tags{"multidisk-probe-" + NewToken(): ""}, nil)
	}
}
