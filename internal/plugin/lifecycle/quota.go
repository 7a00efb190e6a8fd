package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Quota is a limit and how much of it is in use.
type Quota struct{ Limit, Used int }

// Usage holds amounts by the names of their quotas, such as "gigabytes" or "cores".
type Usage map[string]int

// quotaLedger adds up what the resources of one plan take and free.
type quotaLedger struct {
	mu      sync.Mutex
	byScope map[string]Usage
}

func (l *quotaLedger) add(scope string, before, after Usage) Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byScope == nil {
		l.byScope = map[string]Usage{}
	}
	if l.byScope[scope] == nil {
		l.byScope[scope] = Usage{}
	}
	total := l.byScope[scope]
	for name, amount := range after {
		total[name] += amount
	}
	for name, amount := range before {
		total[name] -= amount
	}
	return maps.Clone(total)
}

// CountsQuota reports whether [Plan.CountQuota] would count this plan, so that a preflight step
// can spare its requests. The second plan of a replacement is not counted, since the first was.
// Nor is a plan made once an apply has begun to write, when the cloud's figures are on the move.
func (p *Plan) CountsQuota() bool { return p.quotas != nil && !p.ReplacesAnother() }

// CountQuota adds a resource's usage before and after the plan to that of all the resources
// planned so far in one scope, such as a project and region. It warns of each quota that the
// resource takes more of, and that the total exceeds. A name that quotas lacks has no limit.
func (p *Plan) CountQuota(scope string, quotas map[string]Quota, before, after Usage) {
	if !p.CountsQuota() {
		return
	}
	total := p.quotas.add(scope, before, after)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(after)) {
		quota, limited := quotas[name]
		own := after[name] - before[name]
		if limited && own > 0 && quota.Used+total[name] > quota.Limit {
			lines = append(lines, fmt.Sprintf("  %s: the limit is %d, %d is in use, and the plan so far needs %d more (%d for this resource)",
				name, quota.Limit, quota.Used, total[name], own))
		}
	}
	if len(lines) == 0 {
		return
	}
	detail := strings.Join(lines, "\n") + "\n\nThe apply fails unless something else frees enough first."
	if p.Replacing() {
		detail += " This resource is replaced, so the old one may be gone by then."
	}
	p.Warn("The plan does not fit the quota", detail)
}
