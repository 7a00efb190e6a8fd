package stacksim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// listed returns the caller's objects that pass a filter, newest first.
func listed[T recorded](q *call, all map[string]T, keep func(T) bool) (list []T) {
	allProjects, _ := parseFlag(q.query.Get("all_tenants"))
	for _, one := range all {
		if r := one.head(); q.sees(r) && (r.project == q.project || allProjects) && keep(one) {
			list = append(list, one)
		}
	}
	slices.SortFunc(list, func(a, b T) int { return b.head().serial - a.head().serial })
	return list
}

// sortAsAsked reorders a list that is newest first, by sort=key:dir or by
// sort_key and sort_dir. Of the real keys it knows creation, last change and name, and it
// refuses the others rather than ignore them.
func sortAsAsked[T recorded](q *call, list []T, name func(T) string) *answer {
	key, direction, _ := strings.Cut(q.query.Get("sort"), ":")
	switch key = cmp.Or(key, q.query.Get("sort_key")); key {
	case "", "created_at":
	case "updated_at":
		slices.SortStableFunc(list, func(a, b T) int { return b.head().updated.Compare(a.head().updated) })
	case "name", "display_name":
		slices.SortStableFunc(list, func(a, b T) int { return strings.Compare(name(b), name(a)) })
	default:
		return badRequest("Invalid input received: Invalid sort key %s", key)
	}
	if cmp.Or(direction, q.query.Get("sort_dir")) == "asc" {
		slices.Reverse(list)
	}
	return nil
}

// pager says how a collection is cut into pages.
type pager[T any] struct {
	key      string
	linksKey string // key_links if empty
	size     int
	id       func(T) string
	show     func(T) doc
	// lost answers a marker that is not in the list.
	lost func(marker string) *answer
}

func idOf[T recorded](one T) string { return one.head().id }

func lostMarker(marker string) *answer { return badRequest("marker [%s] not found", marker) }

// page answers with one page. A full one links to the next, even if that is empty.
func (p pager[T]) page(q *call, list []T) *answer {
	if q.fault == sim.EmptyList {
		return ok(doc{p.key: []doc{}})
	}
	if marker := q.query.Get("marker"); marker != "" {
		at := slices.IndexFunc(list, func(one T) bool { return p.id(one) == marker })
		if at < 0 {
			return p.lost(marker)
		}
		list = list[at+1:]
	}
	size := p.size
	for _, name := range []string{"offset", "limit"} {
		number, err := strconv.Atoi(cmp.Or(q.query.Get(name), "0"))
		switch {
		case err != nil || number < 0:
			return badRequest("Invalid input received: %s must be an integer >= 0", name)
		case name == "offset":
			list = list[min(number, len(list)):]
		case number > 0:
			size = min(size, number)
		}
	}
	list = list[:min(size, len(list))]
	body := doc{p.key: each(list, p.show)}
	if len(list) == size {
		next := maps.Clone(q.query)
		next.Del("offset")
		next.Set("marker", p.id(list[size-1]))
		body[cmp.Or(p.linksKey, p.key+"_links")] = []doc{{"rel": "next", "href": q.origin + q.URL.Path + "?" + next.Encode()}}
	}
	return ok(body)
}

// unordered answers with a whole list whose order the cloud does not promise.
func (c *Cloud) unordered(q *call, key string, list []doc) *answer {
	if q.fault == sim.EmptyList {
		list = []doc{}
	}
	sim.Shuffle(&c.core, list)
	return ok(doc{key: list})
}

// allows reports whether a value passes the exact filter of that name, if given.
func (q *call) allows(filter, value string) bool {
	return !q.query.Has(filter) || slices.Contains(q.query[filter], value)
}

var tagFilters = []string{"tags", "tags-any", "not-tags", "not-tags-any"}

// allowsTags applies the four tag filters that Nova and Neutron share.
func (q *call) allowsTags(tags []string) bool {
	for _, filter := range tagFilters {
		if !q.query.Has(filter) {
			continue
		}
		all, some := true, false
		for tag := range strings.SplitSeq(strings.Join(q.query[filter], ","), ",") {
			has := slices.Contains(tags, tag)
			all, some = all && has, some || has
		}
		matched := all
		if strings.HasSuffix(filter, "-any") {
			matched = some
		}
		if matched == strings.HasPrefix(filter, "not-") {
			return false
		}
	}
	return true
}

// tagSet is tags as they are stored: once each, in order, never nil.
func tagSet(tags []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(tags)))...)
}
