package stacksim

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// serverFilters are the parameters that Nova's schema knows. Those that only
// an administrator may use, such as uuid, are silently ignored for a member.
var serverFilters = slices.Concat(tagFilters, strings.Fields(`name status flavor image ip ip6 changes-since changes-before
	reservation_id limit marker sort_key sort_dir all_tenants tenant_id project_id user_id uuid host node hostname deleted
	availability_zone key_name config_drive vm_state task_state power_state locked description display_name created_at`))

func (c *Cloud) listServers(q *call) *answer {
	for name := range q.query {
		if q.version >= 75 && !slices.Contains(serverFilters, name) {
			return badRequest("'%s' does not match any of the regexes: '^_'", name)
		}
	}
	name, nameErr := regexp.Compile("(?i)" + q.query.Get("name"))
	ip, ipErr := regexp.Compile(q.query.Get("ip"))
	if nameErr != nil || ipErr != nil {
		return badRequest("Invalid input for query parameters name. Value: %s. It is not a 'regex'", q.query.Get("name")+q.query.Get("ip"))
	}
	var since time.Time
	if text := q.query.Get("changes-since"); text != "" {
		var err error
		if since, err = parseTime(text); err != nil {
			return badRequest("Invalid input for query parameters changes-since. Value: %s. '%s' is not a 'date-time'", text, text)
		}
	}
	status := strings.ToUpper(q.query.Get("status"))
	list := listed(q, c.servers, func(s *server) bool {
		return s.state != "deleted" && name.MatchString(s.name) && (status == "" || status == s.status()) &&
			q.allows("flavor", s.flavor.id) && (!q.query.Has("image") || s.image != nil && q.allows("image", s.image.id)) &&
			(!q.query.Has("ip") || slices.ContainsFunc(s.ports, func(p *port) bool { return ip.MatchString(p.address.String()) })) &&
			!s.updated.Before(since) && (q.version < 26 || q.allowsTags(s.tags)) && (!q.admin || q.allows("uuid", s.id)) &&
			(q.version < 83 || q.allows("key_name", s.keyName) && q.allows("vm_state", s.state) && q.allows("availability_zone", s.zone()))
	})
	if refusal := sortAsAsked(q, list, func(s *server) string { return s.name }); refusal != nil {
		return refusal
	}
	return pager[*server]{key: "servers", size: c.options.PageSize, id: idOf[*server], lost: lostMarker, show: func(s *server) doc {
		if q.wantsDetail() {
			return c.showServer(q, s)
		}
		return doc{"id": s.id, "name": s.name, "links": q.links("servers", s.id)}
	}}.page(q, list)
}
