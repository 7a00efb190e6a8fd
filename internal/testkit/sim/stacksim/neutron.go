package stacksim

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// attributes is Neutron's check of a body: one key, and only known attributes.
func attributes(key string, known ...string) check {
	return func(_ string, value any, _ int) string {
		body, _ := value.(map[string]any)
		asked := doc(body).doc(key)
		if asked == nil {
			return "Unable to find '" + key + "' in request body"
		}
		unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(asked)), func(name string) bool { return slices.Contains(known, name) })
		if len(unknown) > 0 {
			return "Unrecognized attribute(s) '" + strings.Join(unknown, ", ") + "'"
		}
		return ""
	}
}

// neutronList filters by any attribute that the sample has. It pages only when
// asked to, and promises no order otherwise.
func (c *Cloud) neutronList(q *call, key string, list []doc, sample doc) *answer {
	for name, wanted := range q.query {
		switch {
		case slices.Contains([]string{"limit", "marker", "fields", "sort_key", "sort_dir"}, name) || slices.Contains(tagFilters, name):
		case !sample.has(name):
			return badRequest("['%s'] is invalid attribute for filtering", name)
		default:
			list = slices.DeleteFunc(list, func(d doc) bool {
				return !slices.ContainsFunc(wanted, func(value string) bool {
					if flag, is := d[name].(bool); is {
						return strings.EqualFold(value, fmt.Sprint(flag))
					}
					return value == fmt.Sprint(d[name])
				})
			})
		}
	}
	list = slices.DeleteFunc(list, func(d doc) bool { return !q.allowsTags(d["tags"].([]string)) })
	if !q.query.Has("limit") {
		sim.Shuffle(&c.core, list)
	}
	return pager[doc]{key: key, size: math.MaxInt, id: func(d doc) string { return d.text("id") }, lost: lostMarker,
		show: func(d doc) doc {
			maps.DeleteFunc(d, func(name string, _ any) bool { return name != "id" && !q.allows("fields", name) })
			return d
		}}.page(q, list)
}
