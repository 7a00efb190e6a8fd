package oscsim

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

const maxPageSize = 1000

// filters gives, for each filter's name, the values that an object has for it.
type filters[View any] map[string]func(View) []string

// idFilters gives the prefix of the ids that a filter takes.
var idFilters = map[string]string{
	"VmIds": "i", "LinkVolumeVmIds": "i", "VolumeIds": "vol", "BlockDeviceMappingVolumeIds": "vol",
	"SnapshotIds": "snap", "ImageIds": "ami", "TaskIds": "vol-update",
}

// wanted returns a filter's values as text. An empty list filters nothing.
func (c *call) wanted(filter string) []string {
	switch value := c.Filters[filter].(type) {
	case nil:
		return nil
	case []any:
		return each(value, func(item any) any { return item })
	default:
		return one(value)
	}
}

// candidates returns the ids that a filter names, or else those of all objects.
func candidates[T any](c *call, filter string, objects ...map[string]T) []string {
	ids := c.wanted(filter)
	if len(ids) == 0 {
		for _, some := range objects {
			ids = slices.AppendSeq(ids, maps.Keys(some))
		}
	}
	return ids
}

// list answers a read with one page of the objects that pass all its filters.
// view renders the object with a key, if there is one.
func list[View any](c *call, field string, keys []string, view func(string) (View, bool), known filters[View]) (reply, error) {
	passes, err := compile(c, known)
	if err != nil {
		return nil, err
	}
	after, err := c.pageStart()
	if err != nil {
		return nil, err
	}
	if size := c.ResultsPerPage; size != nil && (*size < 1 || *size > maxPageSize) {
		return nil, invalid(codeBadValue, "ResultsPerPage must be between 1 and %d.", maxPageSize)
	}
	size := valueOr(c.ResultsPerPage, c.options.DefaultPageSize)
	if c.fault == sim.EmptyList {
		keys = nil
	}
	slices.Sort(keys)

	result, page := reply{}, []View{}
	for _, key := range slices.Compact(keys) {
		if key <= after {
			continue
		}
		object, ok := view(key)
		if !ok || !passes(object) {
			continue
		}
		if c.unseen[key] {
			delete(c.unseen, key)
			continue
		}
		if size > 0 && len(page) == size {
			result["NextPageToken"] = fmt.Appendf(nil, "%s %d %s", c.name, c.pageEpoch, after)
			break
		}
		page, after = append(page, object), key
	}
	result[field] = disorder(c.Cloud, page)
	return result, nil
}

// pageStart returns the key after which the wanted page starts.
func (c *call) pageStart() (string, error) {
	if c.NextPageToken == nil {
		return "", nil
	}
	token, err := base64.StdEncoding.DecodeString(*c.NextPageToken)
	parts := strings.SplitN(string(token), " ", 3)
	if err != nil || len(parts) != 3 || parts[0] != c.name {
		return "", invalid(codeBadPage, "The NextPageToken is not valid.")
	}
	if parts[1] != fmt.Sprint(c.pageEpoch) {
		return "", invalid(codeExpiredPage, "The NextPageToken has expired.")
	}
	if c.ResultsPerPage == nil {
		return "", missing("ResultsPerPage")
	}
	return parts[2], nil
}

// compile joins a call's filters: all must hold, each for any of its values.
func compile[View any](c *call, known filters[View]) (func(View) bool, error) {
	var tests []func(View) bool
	for name := range c.Filters {
		values, ok := known[name]
		if !ok {
			return nil, fmt.Errorf("the filter %s is not simulated", name)
		}
		wanted := c.wanted(name)
		for _, id := range wanted {
			if prefix, ok := idFilters[name]; ok && prefixOf(id) != prefix {
				return nil, malformed(codeMalformedFilter, id)
			}
		}
		if len(wanted) > 0 {
			matches := matcher(name, wanted)
			tests = append(tests, func(object View) bool { return slices.ContainsFunc(values(object), matches) })
		}
	}
	return func(object View) bool {
		return !slices.ContainsFunc(tests, func(test func(View) bool) bool { return !test(object) })
	}, nil
}

func matcher(filter string, wanted []string) func(string) bool {
	// A date stands for every time that starts with it.
	within := func(have string) bool {
		return slices.ContainsFunc(wanted, func(date string) bool { return strings.HasPrefix(have, strings.TrimSuffix(date, "Z")) })
	}
	switch {
	case filter == "Tags", filter == "TagKeys", filter == "TagValues":
		return withWildcards(wanted)
	case strings.HasSuffix(filter, "Dates"):
		return within
	case filter == "FromCreationDate":
		return func(have string) bool { return within(have) || have > wanted[0] }
	case filter == "ToCreationDate":
		return func(have string) bool { return within(have) || have < wanted[0] }
	}
	set := make(map[string]bool, len(wanted))
	for _, value := range wanted {
		set[value] = true
	}
	return func(have string) bool { return set[have] }
}

var wildcards = strings.NewReplacer(`\\\*`, `\*`, `\\\?`, `\?`, `\*`, ".*", `\?`, ".")

// withWildcards takes * and ? as wildcards unless a backslash comes first. No recording shows
// that, but it is the harsher reading for a client that looks for a user's text.
func withWildcards(patterns []string) func(string) bool {
	quoted := each(patterns, func(pattern string) any { return wildcards.Replace(regexp.QuoteMeta(pattern)) })
	return regexp.MustCompile("(?s)^(?:" + strings.Join(quoted, "|") + ")$").MatchString
}

func one(value any) []string { return []string{fmt.Sprint(value)} }

func each[T any](items []T, value func(T) any) []string {
	values := make([]string, len(items))
	for i, item := range items {
		values[i] = fmt.Sprint(value(item))
	}
	return values
}

// none is the filter for a feature that no simulated object has.
func none[View any](View) []string { return nil }

// withTags adds the three filters on tags.
func withTags[View any](tags func(View) []tag, known filters[View]) filters[View] {
	known["TagKeys"] = func(v View) []string { return each(tags(v), func(t tag) any { return t.Key }) }
	known["TagValues"] = func(v View) []string { return each(tags(v), func(t tag) any { return t.Value }) }
	known["Tags"] = func(v View) []string { return each(tags(v), func(t tag) any { return t.Key + "=" + t.Value }) }
	return known
}
