package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/tfjson"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// change is one object's change, and the user's say in how it is read.
type change struct {
	tfjson.Change
	allowUndecidedNew bool
}

// resource is one object's part of the preview.
type resource struct {
	address, movedFrom string
	// fate is what happens to the object itself.
	fate  string
	steps []step
}

var (
	fates = map[string]string{
		"create": "created", "update": "updated in place", "delete": "destroyed", "forget": "forgotten",
		"delete,create": "replaced", "create,delete": "replaced, the new one first",
		"forget,create": "forgotten and made anew", "create,forget": "forgotten and made anew",
	}
	reasons = map[string]string{
		"replace_because_tainted": "tainted", "replace_by_request": "-replace",
		"replace_by_triggers": "replace_triggered_by",
	}
)

// describe gives the steps in the order of Terraform's actions.
func (c change) describe(k kind) resource {
	r := resource{address: c.Address, movedFrom: c.MovedFrom, fate: c.fate()}
	for _, action := range c.Actions {
		r.steps = append(r.steps, c.steps(k, action)...)
	}
	if slices.ContainsFunc(k.shown, c.sensitive) {
		hide(r.steps)
	}
	return r
}

func (c change) steps(k kind, action string) []step {
	var read func(change) []step
	switch action {
	case "no-op":
	case "create":
		read = k.create
	case "delete":
		read = k.destroy
	case "forget":
		return []step{{action: "forget", note: "it leaves state, and stays in the cloud as it is"}}
	case "update":
		if c.Before.Equal(c.After) && !c.Unknown.Marked() {
			return nil // only the marks of sensitivity change, and disk_changes is that of the last apply
		}
		if !c.ours() {
			return []step{{action: undecided, note: c.whoseIs()}}
		}
		read = k.update
	default:
		return []step{{action: undecided, note: "this release does not know the action " + action}}
	}
	if read == nil {
		return nil
	}
	return read(c)
}

func (c change) fate() string {
	fate := fates[strings.Join(c.Actions, ",")]
	if c.Importing {
		fate = join(" and ", "imported", fate)
	}
	reason := reasons[c.Reason]
	if c.Deposed != "" {
		reason = "deposed object " + c.Deposed
	}
	if reason != "" {
		fate += " (" + reason + ")"
	}
	return fate
}

// ours goes by the schema, in which every type of this provider has an origin, since a mirror may give it any address.
func (c change) ours() bool {
	return c.Before.Has("origin") || c.After.Has("origin") || c.Unknown.Has("origin")
}

func (c change) whoseIs() string {
	return "its provider, " + cmp.Or(c.Provider, "which the plan does not name") + ", does not tell about disks"
}

// sensitive reports whether any part of an attribute is so, before or after.
func (c change) sensitive(name string) bool {
	return c.SensitiveBefore.Bool() || c.SensitiveBefore.Get(name).Marked() ||
		c.SensitiveAfter.Bool() || c.SensitiveAfter.Get(name).Marked()
}

// hide works on all of a resource's steps, since disk_changes repeats the arguments without their marks.
func hide(steps []step) {
	for i, s := range steps {
		if s.disk != "" || s.id != "" {
			s.disk, s.id = "(sensitive)", ""
		}
		s.from, s.to = 0, 0
		steps[i] = s
	}
}

// planned returns the steps in disk_changes, and whether those are all.
func (c change) planned() (steps []step, decided bool) {
	list := c.After.Get("disk_changes")
	decided = list.IsList() && !c.Unknown.Get("disk_changes").Bool()
	for _, entry := range list.List() {
		lost, offline, action := entry.Get("data_lost"), entry.Get("downtime"), entry.Get("action").String()
		decided = decided && lost.IsBool() && offline.IsBool() && action != ""
		if action == "" {
			continue
		}
		var settings []string
		for _, setting := range entry.Get("settings").List() {
			settings = append(settings, setting.String())
		}
		steps = append(steps, step{
			disk: entry.Get("disk").String(), id: entry.Get("disk_id").String(), action: action,
			from: size(entry.Get("from_mib"), diskdiff.MiB), to: size(entry.Get("to_mib"), diskdiff.MiB),
			note:  join(", ", settings...),
			risks: riskIf(lost.Bool(), dataLoss) | riskIf(offline.Bool(), downtime),
		})
	}
	return steps, decided
}

const decidedAtApply = "its disks depend on a value that is not known until apply"

func createDisks(c change) []step {
	steps, decided := c.planned()
	if decided {
		return steps
	}
	why := decidedAtApply
	if !c.ours() {
		why = c.whoseIs()
	}
	if c.allowUndecidedNew {
		return append(steps, step{action: "create", note: why})
	}
	return append(steps, step{action: undecided, note: why + "; see -allow-undecided-new"})
}

func updateDisks(c change) []step {
	steps, decided := c.planned()
	if !decided {
		steps = append(steps, step{action: undecided, note: decidedAtApply})
	}
	return steps
}
