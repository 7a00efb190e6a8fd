package outscale

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

func tagsSchema(description string) *schema.Schema {
	return attr.Blocks(schema.TypeSet, description, attributes{
		"key": attr.String("The tag's key, of 1 to 255 characters.", attr.Required, checked(checkTagKey)),
		"value": attr.String("The tag's value, of up to 255 characters; empty by default.",
			attr.Optional, checked(api.CheckTagText)),
	}, attr.Optional)
}

// ownTags holds the keys of the provider's own tags, which no configuration or state has.
var ownTags = []string{keepTag, lastVMTag, imageTag, spareTag, movingTag, swappedTag, labelTag, restoredTag}

func isOwnTag(key string) bool {
	return slices.Contains(ownTags, key) || strings.HasPrefix(key, copyTagPrefix)
}

func checkTagKey(key string) error {
	if isOwnTag(key) {
		return fmt.Errorf("the provider uses the key %q itself", key)
	}
	if key == "" {
		return errors.New("a tag's key cannot be empty")
	}
	return api.CheckTagText(key)
}

func shownTagsSchema() *schema.Schema {
	return attr.Blocks(schema.TypeSet, "All its tags.", attributes{
		"key":   attr.String("The tag's key.", attr.Computed),
		"value": attr.String("The tag's value.", attr.Computed),
	}, attr.Computed)
}

func flattenTags(tags []osc.ResourceTag) []any {
	flat := []any{}
	for _, tag := range tags {
		if !isOwnTag(tag.Key) {
			flat = append(flat, values{"key": tag.Key, "value": tag.Value})
		}
	}
	return flat
}

func tagsIn(block attr.Object) api.Tags {
	tags := api.Tags{}
	for _, tag := range block.Blocks("tags") {
		tags[tag.String("key")] = tag.String("value")
	}
	return tags
}

// checkTags refuses two values for one key, of which the cloud would keep one.
func checkTags(block attr.Object) error {
	seen := map[string]bool{}
	for _, tag := range block.Blocks("tags") {
		key := tag.String("key")
		if seen[key] {
			return fmt.Errorf("tags: the key %q is given twice", key)
		}
		seen[key] = key != "" // which it is while unknown
	}
	return nil
}

// applyTags gives the resource its planned tags. has holds those that it has now.
func applyTags(ctx context.Context, op *lifecycle.Operation, client *api.Client, has []osc.ResourceTag) error {
	before, after := tagsIn(op.Prior), tagsIn(op.Planned)
	for _, tag := range ofKind(tagKind, loadOwnership(op.Request).all()) {
		delete(before, tag.Name)
		delete(after, tag.Name)
	}
	return client.UpdateTags(ctx, op.ID(), api.TagsOf(has).Only(before), after)
}

// tagsText gives tags the form that they have among a mapping's arguments.
func tagsText(tags api.Tags) string {
	if len(tags) == 0 {
		return "[]"
	}
	var elements []cty.Value
	for key, value := range tags {
		tag := map[string]cty.Value{"key": cty.StringVal(key), "value": cty.StringVal(value)}
		elements = append(elements, cty.ObjectVal(tag))
	}
	all := cty.SetVal(elements)
	encoded, _ := ctyjson.Marshal(all, all.Type()) // it holds only known strings
	return string(encoded)
}

// parseTags is the inverse of tagsText.
func parseTags(argument string) api.Tags {
	var tags []osc.ResourceTag
	_ = json.Unmarshal([]byte(argument), &tags) // unset and unknown give none
	return api.TagsOf(tags)
}
