package sweep_test

import (
	"encoding/json"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// leftOut starts from a resource that was made without the argument.
func (t *trial) leftOut(replaces bool) {
	absent := t.absent(t.one)
	s := step{name: "null at create", body: absent}
	t.restart()
	o := t.take(s)
	if t.rightlyRefused("null", o) || !t.succeeded(s, o, absent) {
		return
	}
	t.made = absent
	t.writtenOut(absent)
	if t.sample.refused == "" {
		reference := t.reference(t.one)
		t.ignore(step{name: "added", body: t.one, ignore: "[" + reference + "]", minor: true})
	}
	if replaces {
		t.imported("made and imported without it", absent, absent)
		t.imported("made with it, and imported without", t.one, absent)
	}
}

// writtenOut plans the resource with the value that it already has.
func (t *trial) writtenOut(absent *body) {
	if t.block != nil {
		return
	}
	values := []string{t.sample.has}
	if shown := t.attributes().Get(t.statePath(absent)); shown.Raw != nil {
		expression, err := json.Marshal(shown.Raw)
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, string(expression))
	}
	empty := t.empty(absent).get(t.path)
	if !t.is(tftypes.Number) && !t.is(tftypes.Bool) {
		// Modules pass an empty value for "not set".
		values = append(values, empty)
	}
	for _, value := range slices.Compact(values) {
		if value == "" {
			continue
		}
		o := t.plan(t.render(absent.set(t.path, value), ""))
		t.judge("written out", o)
		if o.action == "replace" || o.failed() && value != empty {
			t.fault("written out", o, "%s describes what is there, and gives: %s", value, t.describe(o))
		}
	}
}

// imported takes over a resource that was made with one configuration, with another or the same.
func (t *trial) imported(name string, made, written *body) {
	t.create(made)
	t.made = nil
	if errors := t.reimport(); len(errors) > 0 {
		t.fault(name, outcome{}, "the import fails: %q", errors)
		return
	}
	if o := t.plan(t.render(written, "")); o.action == "replace" {
		t.fault(name, o, "the plan is: %s", t.describe(o))
		return
	}
	s := step{name: name, body: written}
	t.succeeded(s, t.take(s), written)
}
