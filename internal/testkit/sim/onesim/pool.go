package onesim

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// The filters of the pools. Any other is a user's id.
const (
	filterGroup        = -4
	filterMine         = -3
	filterAll          = -2
	filterMineAndGroup = -1
)

// visible returns what the caller may see of a list, newest first.
func visible[T owned](q *call, list []T) []T {
	list = slices.DeleteFunc(list, func(item T) bool {
		return q.fault == sim.EmptyList || q.user.authorize(inspect, item.base()) != nil
	})
	slices.SortFunc(list, func(a, b T) int { return b.base().id - a.base().id })
	return list
}

// selected applies a pool's first three arguments. The last two are a range of
// ids or, if end is below -1, an offset and a negated page size.
func selected[T owned](q *call, list []T) ([]T, error) {
	filter, start, end := q.int(0), q.int(1), q.int(2)
	if filter < filterGroup {
		return nil, refuse(codeAPI, "Incorrect filter_flag")
	}
	paged := end < -1
	list = visible(q, slices.DeleteFunc(list, func(item T) bool {
		o := item.base()
		if !paged && start != -1 && (o.id < start || end != -1 && o.id > end) {
			return true
		}
		switch filter {
		case filterAll:
			return false
		case filterMine:
			return o.owner != q.user
		case filterGroup:
			return o.group != q.user.group
		case filterMineAndGroup:
			return o.owner != q.user && o.group != q.user.group
		}
		return o.owner.id != filter
	}))
	if paged {
		list = list[min(max(start, 0), len(list)):]
		list = list[:min(-end, len(list))]
	}
	return list, nil
}

func writePool[T any](c *Cloud, name string, list []T, write func(*document, T)) string {
	sim.Shuffle(&c.core, list)
	var d document
	d.element(name, func() {
		for _, item := range list {
			write(&d, item)
		}
	})
	return d.String()
}

func (c *Cloud) writeVMPool(list []*vm, extended bool) string {
	if extended {
		return writePool(c, "VM_POOL", list, c.writeVM)
	}
	return writePool(c, "VM_POOL", list, c.writeShortVM)
}

func vmPool(extended bool) handler {
	const anyState, notDone = -2, -1
	return func(c *Cloud, q *call) (any, error) {
		state := q.int(3)
		if state < anyState || state > cloningFailure.major() {
			return nil, refuse(codeAPI, "Incorrect filter_flag, state")
		}
		if q.string(4) != "" {
			return nil, refuse(codeInternal, "JSON query search is not supported by the SQL backend")
		}
		var list []*vm
		for _, v := range c.vms {
			if state == anyState || state == notDone && v.state != done || state == v.state.major() {
				list = append(list, v)
			}
		}
		list, err := selected(q, list)
		return c.writeVMPool(list, extended), err
	}
}

// vmSet says nothing of ids that are missing, or that the caller may not see.
func (c *Cloud) vmSet(q *call) (any, error) {
	var list []*vm
	for field := range strings.SplitSeq(q.string(0), ",") {
		if id, err := strconv.Atoi(strings.TrimSpace(field)); err == nil && c.vms[id] != nil {
			list = append(list, c.vms[id])
		}
	}
	return c.writeVMPool(slices.Compact(visible(q, list)), q.bool(1)), nil
}

func (c *Cloud) imagePool(q *call) (any, error) {
	list, err := selected(q, slices.Collect(maps.Values(c.images)))
	return writePool(c, "IMAGE_POOL", list, c.writeImage), err
}

func (c *Cloud) templatePool(q *call) (any, error) {
	list, err := selected(q, slices.Clone(c.templates))
	return writePool(c, "VMTEMPLATE_POOL", list, func(d *document, t *vmTemplate) { c.writeTemplate(d, t, t.body) }), err
}
