package stacksim

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	pagingParameters = []string{"marker", "limit", "offset", "sort", "sort_key", "sort_dir", "all_tenants", "with_count"}
	// Cinder reads the metadata filter as a Python literal.
	metadataPair = regexp.MustCompile(`(?:'([^']*)'|"([^"]*)")\s*:\s*(?:'([^']*)'|"([^"]*)")`)
)

// checkFilters refuses unknown filters from 3.31 on. Before, they are ignored.
func checkFilters(q *call, known ...string) *answer {
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(q.query)), func(name string) bool {
		return slices.Contains(known, name) || slices.Contains(pagingParameters, name)
	})
	if q.version >= 31 && len(unknown) > 0 {
		return badRequest("Invalid filters %s are found in query options.", strings.Join(unknown, ","))
	}
	return nil
}

func metadataFilter(q *call) func(map[string]string) bool {
	pairs := metadataPair.FindAllStringSubmatch(q.query.Get("metadata"), -1)
	return func(metadata map[string]string) bool {
		return !slices.ContainsFunc(pairs, func(pair []string) bool {
			value, has := metadata[pair[1]+pair[2]]
			return !has || value != pair[3]+pair[4]
		})
	}
}

// allowsTime applies a filter such as created_at=gte:<time>,lt:<time>.
func (q *call) allowsTime(filter string, t time.Time) bool {
	if q.version < 60 || !q.query.Has(filter) {
		return true
	}
	for term := range strings.SplitSeq(q.query.Get(filter), ",") {
		operator, text, _ := strings.Cut(term, ":")
		bound, err := parseTime(text)
		holding := [][]string{{"lt", "lte", "neq"}, {"eq", "lte", "gte"}, {"gt", "gte", "neq"}}
		if err != nil || !slices.Contains(holding[t.Truncate(time.Second).Compare(bound)+1], operator) {
			return false
		}
	}
	return true
}

func (q *call) wantsDetail() bool { return strings.HasSuffix(q.URL.Path, "/detail") }

func (c *Cloud) listVolumes(q *call) *answer {
	if refusal := checkFilters(q, "availability_zone", "bootable", "created_at", "group_id", "metadata",
		"migration_status", "name", "size", "status", "updated_at"); refusal != nil {
		return refusal
	}
	hasMetadata := metadataFilter(q)
	bootable, byBootable := parseFlag(q.query.Get("bootable"))
	list := listed(q, c.volumes, func(v *volume) bool {
		return q.allows("name", v.displayName()) && q.allows("status", v.status) && hasMetadata(v.metadata) &&
			q.allows("size", strconv.FormatInt(v.gib, 10)) && q.allows("availability_zone", v.zone) &&
			q.allows("group_id", v.groupID) && q.allows("migration_status", "") && (!byBootable || v.bootable == bootable) &&
			q.allowsTime("created_at", v.created) && q.allowsTime("updated_at", v.updated)
	})
	if refusal := sortAsAsked(q, list, (*volume).displayName); refusal != nil {
		return refusal
	}
	page := pager[*volume]{key: "volumes", size: c.options.PageSize, id: idOf[*volume], lost: noVolume, show: func(v *volume) doc {
		if q.wantsDetail() {
			return c.showVolume(q, v)
		}
		return doc{"id": v.id, "name": v.name, "links": q.links("volumes", v.id)}
	}}.page(q, list)
	if count, _ := parseFlag(q.query.Get("with_count")); count && page.refusal == "" {
		q.since(45, page.body.(doc), doc{"count": len(list)})
	}
	return page
}
