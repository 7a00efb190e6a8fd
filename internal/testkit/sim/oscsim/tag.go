package oscsim

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	osc "github.com/outscale/osc-sdk-go/v2"
)

const maxTagLength = 255

// TagAnswer is a reading of what no recording shows: the answer of a tag call
// that names a missing volume or snapshot.
type TagAnswer int

// The readings.
const (
	// TagsNameTheKind refuses with the code that other calls have for that kind of object.
	TagsNameTheKind TagAnswer = iota
	// TagsRefuseVaguely refuses with a code that says nothing of the object.
	TagsRefuseVaguely
	// TagsSucceed makes DeleteTags succeed, since the tag is not there.
	TagsSucceed
)

type tag struct{ Key, Value string }

type tagView struct{ Key, ResourceId, ResourceType, Value string }

func (a *account) tagsOf(id string) []tag {
	tags := []tag{}
	for _, key := range slices.Sorted(maps.Keys(a.tags[id])) {
		tags = append(tags, tag{key, a.tags[id][key]})
	}
	return disorder(a.Cloud, tags)
}

func (a *account) checkTagging(ids []string, tags []osc.ResourceTag) error {
	if len(ids) == 0 {
		return missing("ResourceIds")
	}
	if len(tags) == 0 {
		return missing("Tags")
	}
	for _, id := range ids {
		kind, ok := resourceKinds[prefixOf(id)]
		if !ok {
			return malformed(codeMalformedID, id)
		}
		if a.owns(id) {
			continue
		}
		if prefixOf(id) != "i" && a.options.MissingTagTarget == TagsRefuseVaguely {
			return invalid(codeBadValue, "The ResourceIds are not valid.")
		}
		return kind.absent(id)
	}
	for _, t := range tags {
		if t.Key == "" || utf8.RuneCountInString(t.Key) > maxTagLength || utf8.RuneCountInString(t.Value) > maxTagLength {
			return invalid(codeBadValue, "A tag's key takes 1 to %d characters, and its value at most as many.", maxTagLength)
		}
	}
	return nil
}

func (a *account) owns(id string) bool {
	return a.vms[id] != nil || a.volumes[id] != nil || a.snapshots[id] != nil || a.tasks[id] != nil ||
		a.nics[id] != nil || a.groups[id] != nil || a.subnets[id] != nil || (id == Net && a == a.main)
}

func (c *call) createTags(request osc.CreateTagsRequest) (reply, error) {
	if err := c.checkTagging(request.ResourceIds, request.Tags); err != nil {
		return nil, err
	}
	c.writeTags(request.ResourceIds, func(tags map[string]string) {
		for _, t := range request.Tags {
			tags[t.Key] = t.Value
		}
	})
	return nil, nil
}

// writeTags does the work of a tag call that has been accepted.
func (c *call) writeTags(ids []string, edit func(tags map[string]string)) {
	write := func() {
		for _, id := range ids {
			if !c.owns(id) {
				continue
			}
			if c.tags[id] == nil {
				c.tags[id] = map[string]string{}
			}
			edit(c.tags[id])
		}
	}
	switch {
	case c.failing():
	case c.options.LateTags:
		c.core.Later(sim.OtherWrite, write)
	default:
		write()
	}
}

// deleteTags silently leaves a tag whose value is not the one given.
func (c *call) deleteTags(request osc.DeleteTagsRequest) (reply, error) {
	unrecorded := func(id string) bool { return !c.owns(id) && prefixOf(id) != "i" }
	if c.options.MissingTagTarget == TagsSucceed && slices.ContainsFunc(request.ResourceIds, unrecorded) {
		return nil, nil
	}
	if err := c.checkTagging(request.ResourceIds, request.Tags); err != nil {
		return nil, err
	}
	c.writeTags(request.ResourceIds, func(tags map[string]string) {
		for _, t := range request.Tags {
			if tags[t.Key] == t.Value {
				delete(tags, t.Key)
			}
		}
	})
	return nil, nil
}

func (c *call) readTags(osc.ReadTagsRequest) (reply, error) {
	var keys []string
	for _, id := range candidates(c, "ResourceIds", c.tags) {
		for key := range c.tags[id] {
			keys = append(keys, id+" "+key)
		}
	}
	return list(c, "Tags", keys, func(joined string) (tagView, bool) {
		id, key, _ := strings.Cut(joined, " ")
		return tagView{key, id, resourceKinds[prefixOf(id)].tagType, c.tags[id][key]}, true
	}, tagFilters)
}

var tagFilters = filters[tagView]{
	"Keys":          func(t tagView) []string { return one(t.Key) },
	"ResourceIds":   func(t tagView) []string { return one(t.ResourceId) },
	"ResourceTypes": func(t tagView) []string { return one(t.ResourceType) },
	"Values":        func(t tagView) []string { return one(t.Value) },
}
