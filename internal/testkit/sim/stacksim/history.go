package stacksim

import (
	"slices"
	"time"
)

// action is an entry of a server's os-instance-actions, with its one event.
type action struct {
	owner
	job
	name, event       string
	started, finished time.Time
	failed            bool
}

func (c *Cloud) begin(s *server, by owner, j job, name, event string) *action {
	a := &action{owner: by, job: j, name: name, event: event, started: c.core.Now()}
	s.actions = append(s.actions, a)
	return a
}

func (c *Cloud) finish(a *action, failure string) {
	a.finished, a.failed = c.core.Now(), failure != "" && !a.vanishes()
}

func (a *action) updated() time.Time {
	if a.finished.IsZero() {
		return a.started
	}
	return a.finished
}

func showAction(q *call, s *server, a *action) doc {
	d := doc{"action": a.name, "instance_uuid": s.id, "request_id": a.requestID, "user_id": a.user,
		"project_id": a.project, "start_time": stamp(a.started), "message": nil}
	if a.failed {
		d["message"] = "Error"
	}
	q.since(58, d, doc{"updated_at": stamp(a.updated())})
	return d
}

func (c *Cloud) listActions(q *call, s *server) *answer {
	list := slices.Clone(s.actions)
	slices.Reverse(list)
	size := c.options.PageSize
	if q.version < 58 {
		clear(q.query)
		size = len(list) + 1
	}
	if text := q.query.Get("changes-since"); text != "" {
		since, err := parseTime(text)
		if err != nil {
			return badRequest("Invalid input for query parameters changes-since. Value: %s. '%s' is not a 'date-time'", text, text)
		}
		list = slices.DeleteFunc(list, func(a *action) bool { return a.updated().Before(since) })
	}
	return pager[*action]{key: "instanceActions", linksKey: "links", size: size, lost: lostMarker,
		id: func(a *action) string { return a.requestID }, show: func(a *action) doc { return showAction(q, s, a) }}.page(q, list)
}

func (c *Cloud) getAction(q *call, s *server) *answer {
	a := first(s.actions, func(a *action) bool { return a.requestID == q.args[1] })
	if a == nil {
		return notFound("Action %s not found", q.args[1])
	}
	event := doc{"event": a.event, "start_time": stamp(a.started), "finish_time": stamp(a.finished), "result": nil}
	if a.failed {
		event["result"] = "Error"
	} else if !a.finished.IsZero() {
		event["result"] = "Success"
	}
	q.since(62, event, doc{"hostId": hexID(s.project + Hypervisor)})
	d := showAction(q, s, a)
	if q.version >= 51 || q.admin {
		d["events"] = []doc{event}
	}
	return ok(doc{"instanceAction": d})
}
