package check

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/tfjson"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// report is the preview of a whole plan.
type report struct {
	options
	plan      tfjson.Plan
	resources []resource

	// actions counts the steps by their action, and losses and outages those with each risk.
	actions         map[string]int
	losses, outages int
	lost            diskdiff.Size
	// lostUnsized says that lost leaves out a disk whose size is not told.
	lostUnsized bool
}

func review(input io.Reader, o options) (r *report, err error) {
	r = &report{options: o, actions: map[string]int{}}
	r.plan, err = tfjson.ReadPlan(input, func(c tfjson.Change) {
		if k, hasDisks := kinds[c.Type]; hasDisks && c.Mode != "data" {
			r.add(change{c, o.allowUndecidedNew}.describe(k), c.Importing)
		}
	})
	return r, err
}

func (r *report) add(one resource, imported bool) {
	if len(one.steps) == 0 && one.movedFrom == "" && !imported {
		return
	}
	r.resources = append(r.resources, one)
	for _, s := range one.steps {
		r.actions[s.action]++
		if s.risks&dataLoss != 0 {
			r.losses++
			r.lost += s.from
			r.lostUnsized = r.lostUnsized || s.from == 0
		}
		if s.risks&downtime != 0 {
			r.outages++
		}
	}
}

// totals returns a few sentences that sum up the steps.
func (r *report) totals() []string {
	if len(r.actions) == 0 {
		return []string{"The plan lists no step for any disk."}
	}
	var counts []string
	for _, action := range slices.Sorted(maps.Keys(r.actions)) {
		counts = append(counts, fmt.Sprintf("%d %s", r.actions[action], action))
	}
	loss := count(r.losses, "step")
	switch {
	case r.lost > 0 && r.lostUnsized:
		loss += ", at least " + r.lost.String()
	case r.lost > 0:
		loss += ", " + r.lost.String()
	}
	return []string{
		fmt.Sprintf("Steps in %s: %s.", count(len(r.resources), "resource"), join(", ", counts...)),
		fmt.Sprintf("Data loss: %s. Downtime: %s.", loss, count(r.outages, "step")),
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// verdict returns the exit status, and its reason. A step that is denied is so whatever else is open.
func (r *report) verdict() (status int, sentence string) {
	if r.plan.Errored != nil && *r.plan.Errored {
		return exitUnjudged, "Cannot judge: the plan has errors, so changes are missing from it."
	}
	found := riskIf(r.losses > 0, dataLoss) | riskIf(r.outages > 0, downtime)
	gap := r.gap()
	switch {
	case found&r.deny != 0:
		return exitDenied, fmt.Sprintf("Denied: the plan has %s.", found&r.deny)
	case gap != "" && !r.allowIncomplete:
		return exitUnjudged, "Cannot judge: " + gap + ". To judge the changes that it has, use -allow-incomplete."
	case r.actions[undecided] > 0:
		return exitUnjudged,
			fmt.Sprintf("Cannot judge: the steps of %s are undecided.", count(r.actions[undecided], "resource"))
	}
	allowed := map[risks]string{0: "no -deny was given", dataLoss | downtime: "no data loss and no downtime"}[r.deny]
	return exitAllowed, "Allowed: " + join(", although ", cmp.Or(allowed, "no "+r.deny.String()), gap) + "."
}

// gap says why the plan is or may be incomplete, if it is. A plan with errored but without
// complete is from a version that defers nothing, and does not tell of -target.
func (r *report) gap() string {
	switch {
	case r.plan.Errored == nil:
		return "the plan does not say whether it has errors, as with Terraform 1.5"
	case r.plan.Deferred > 0:
		return "the plan defers " + count(r.plan.Deferred, "change")
	case r.plan.Complete != nil && !*r.plan.Complete:
		return "the plan is incomplete, as with -target"
	}
	return ""
}
