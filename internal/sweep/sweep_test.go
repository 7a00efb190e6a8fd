package sweep_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/multidisk/terraform-provider-multidisk/internal/acctest"
	"github.com/multidisk/terraform-provider-multidisk/provider"
)

var soak = os.Getenv("MULTIDISK_SOAK") != ""

func TestMain(m *testing.M) { acctest.InProcess(m) }

func TestArguments(t *testing.T) {
	schemas, err := provider.New().GetProviderSchema(t.Context(), &tfprotov5.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	fixtures := openStackFixtures()
	maps.Copy(fixtures, openNebulaFixtures())
	maps.Copy(fixtures, outscaleFixtures())
	for _, kind := range slices.Sorted(maps.Keys(schemas.ResourceSchemas)) {
		t.Run(kind, func(t *testing.T) {
			if fixtures[kind] == nil {
				t.Fatalf("%s needs a fixture beside those of its cloud in internal/sweep", kind)
			}
			sweepType(t, kind, fixtures[kind], argumentsOf(schemas.ResourceSchemas[kind].Block, "", nil))
		})
	}
}

func sweepType(t *testing.T, kind string, f *fixture, all []argument) {
	for path := range f.samples {
		if !slices.ContainsFunc(all, func(a argument) bool { return a.path == path }) {
			t.Errorf("there is a sample for %s, which is no argument", path)
		}
	}
	for _, a := range all {
		t.Run(a.path, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { newTrial(t, kind, f, all, a).run() })
		})
	}
}

func (t *trial) run() {
	created := t.create(t.one)
	if t.sample.refused != "" {
		if !strings.Contains(created.error(), t.sample.refused) {
			t.fault("set", created, "want an error with %q, got %q", t.sample.refused, created.errors)
		}
		t.leftOut(false)
		return
	}
	if created.failed() {
		t.needSample(created.error() + "\n\n" + created.config)
	}
	t.judge("set", created)

	edit := t.plan(t.render(t.other, ""))
	t.judge("changed", edit)
	replaces := edit.action == "replace" || t.plan(t.render(t.absent(t.one), "")).action == "replace"
	t.ignored()
	t.unknownUntilApply(edit)
	t.cleared()
	t.leftOut(replaces)
	if replaces {
		t.imported("made and imported with it", t.one, t.one)
	}
}

// ignored changes the argument under each ignore_changes that covers it.
func (t *trial) ignored() {
	reference, _ := t.reference(t.one)
	outermost, _, _ := strings.Cut(t.path, ".")
	for i, ignore := range slices.Compact([]string{"[" + reference + "]", "[" + outermost + "]", "all"}) {
		t.ignore(step{name: "changed", body: t.other, ignore: ignore, minor: i > 0})
	}
	if o := t.plan(t.render(t.sized(t.one), "")); o.failed() || o.action != "" {
		t.fault("no longer ignored", o, "the first value should give an empty plan: %s", t.describe(o))
	}
}

// ignore checks that a changed argument does nothing, and lets a disk edit beside it do only that.
func (t *trial) ignore(s step) {
	s.name += " under ignore_changes = " + s.ignore
	disksIgnored := s.ignore == "all" || s.ignore == "["+t.fixture.disks+"]"
	for _, s := range t.withAndWithoutDiskEdit(s) {
		t.render(s.body, "") // makes the other objects that it names
		before, vms := t.attributes().Get(t.statePath(t.one)), t.sim.VMs()
		o := t.take(s)
		if !t.succeeded(s, o, s.body) {
			return
		}
		want := ""
		if s.grow && !disksIgnored {
			want = "update"
		}
		after := t.attributes().Get(t.statePath(t.one))
		switch {
		case o.action != want || o.applied && o.grew() != (want == "update"):
			t.fault(s.String(), o, "the action is %q, want %q; the disks had %q", o.action, want, o.cloudSteps())
		case !slices.Equal(vms, t.sim.VMs()):
			t.fault(s.String(), o, "the VMs were %+v, and are now %+v", vms, t.sim.VMs())
		case t.block == nil && before.Raw != nil && before.String() != after.String():
			t.fault(s.String(), o, "state had %q, and now has %q", before, after)
		}
	}
}

// unknownUntilApply hides the argument from the plan. What the same edit does when it is known is the measure.
func (t *trial) unknownUntilApply(edit outcome) {
	for _, s := range t.withAndWithoutDiskEdit(step{name: "unknown, then the same", body: t.one}) {
		t.hide(s, outcome{})
	}
	if t.block == nil && t.other.String() != t.one.String() {
		for _, s := range t.withAndWithoutDiskEdit(step{name: "unknown, then another value", body: t.other}) {
			if soak {
				t.create(t.one)
			}
			t.hide(s, edit)
		}
	}
	t.restart()
	// What follows starts from this resource.
	if o := t.hide(step{name: "unknown at create", body: t.one}, outcome{}); !o.failed() {
		t.made = t.one
	}
}

func (t *trial) hide(s step, known outcome) outcome {
	value := s.body
	s.body = t.unknown(value)
	o := t.take(s)
	switch {
	case known.failed() && o.failed() && len(o.writes) == 0:
	case !t.succeeded(s, o, value):
	case known.action == "replace" && o.action != "replace":
		t.fault(s.String(), o, "the action is %q, and the known value replaces the resource", o.action)
	case s.grow && o.skippedGrowth():
		t.fault(s.String(), o, "the disk has not grown")
	}
	return o
}

// cleared makes the argument null, and empty.
func (t *trial) cleared() {
	for _, s := range []step{{name: "null", body: t.absent(t.one)}, {name: "empty", body: t.empty(t.one)}} {
		if s.name == "empty" && t.is(tftypes.Bool) {
			// It is one of the two values that the argument has had.
			s.minor = true
		}
		for _, s := range t.withAndWithoutDiskEdit(s) {
			t.create(t.one)
			o := t.take(s)
			if !t.rightlyRefused(s.name, o) && t.succeeded(s, o, s.body) && s.grow && o.skippedGrowth() {
				t.fault(s.String(), o, "the disk has not grown")
			}
		}
	}
	s := step{name: "empty at create", body: t.empty(t.one), minor: true}
	t.restart()
	if o := t.take(s); !t.rightlyRefused("empty", o) {
		t.succeeded(s, o, s.body)
	}
}

func (t *trial) rightlyRefused(value string, o outcome) bool {
	if !o.refused() {
		return false
	}
	lacksRequired := value == "null" && t.required()
	if t.block != nil && value == "empty" {
		lacksRequired = slices.ContainsFunc(t.block.Block.Attributes, func(a *tfprotov5.SchemaAttribute) bool { return a.Required })
	}
	if lacksRequired {
		return strings.Contains(o.error(), "Missing required argument")
	}
	return slices.ContainsFunc(slices.Concat(commonRefusals, t.fixture.refusals), func(r refusal) bool {
		return strings.Contains(r.values, value) && slices.Contains(strings.Fields(r.paths), t.path) && strings.Contains(o.error(), r.text)
	})
}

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
		reference, _ := t.reference(t.one)
		t.ignore(step{name: "added", body: t.one, ignore: "[" + reference + "]"})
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
