package sweep_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/multidisk/terraform-provider-multidisk/provider"
)

func TestArguments(t *testing.T) {
	schemas, err := provider.New().GetProviderSchema(t.Context(), &tfprotov5.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	fixtures := openStackFixtures()
	maps.Copy(fixtures, openNebulaFixtures())
	maps.Copy(fixtures, outscaleFixtures())
	fixtures["multidisk_snapshot"] = snapshotFixture()
	for _, kind := range slices.Sorted(maps.Keys(schemas.ResourceSchemas)) {
		t.Run(kind, func(t *testing.T) {
			if fixtures[kind] == nil {
				t.Fatalf("%s needs a fixture beside those of its cloud in internal/tests/sweep", kind)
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
	if t.sample.refused != "" {
		if created := t.create(t.one); !strings.Contains(created.error(), t.sample.refused) {
			t.fault("set", created, "want an error with %q, got %q", t.sample.refused, created.errors)
		}
		t.leftOut(false)
		return
	}
	first := step{name: "unknown at create", body: t.unknown(t.one)}
	if o := t.take(first); o.failed() {
		if known := t.create(t.one); known.failed() {
			t.needSample(known.error() + "\n\n" + known.config)
		}
		t.fault(first.name, o, "it fails:\n%s", o.error())
	}
	t.made = t.one

	edit := t.plan(t.render(t.other, ""))
	t.judge("changed", edit)
	replaces := t.clear(step{name: "null", body: t.absent(t.one), minor: true}) || edit.action == "replace"
	t.ignored()
	t.unknownUntilApply(edit)
	// An empty flag is one of the two values that it has had.
	t.clear(step{name: "empty", body: t.empty(t.one), minor: t.is(tftypes.Bool)})
	if soak {
		t.emptyAtCreate()
	}
	t.leftOut(replaces)
	if replaces {
		t.imported("made and imported with it", t.one, t.one)
	}
}

// ignored changes the argument under each ignore_changes that covers it.
func (t *trial) ignored() {
	t.startOver()
	reference := t.reference(t.one)
	outermost, _, _ := strings.Cut(t.path, ".")
	for i, ignore := range slices.Compact([]string{"[" + reference + "]", "[" + outermost + "]", "all"}) {
		t.ignore(step{name: "changed", body: t.other, ignore: ignore, minor: i > 0})
	}
	if !soak {
		return
	}
	if o := t.plan(t.render(t.sized(t.one), "")); o.failed() || o.action != "" {
		t.fault("no longer ignored", o, "the first value should give an empty plan: %s", t.describe(o))
	}
}

// ignore checks that a changed argument does nothing, and lets a disk edit beside it do only that.
func (t *trial) ignore(s step) {
	s.name += " under ignore_changes = " + s.ignore
	disksIgnored := s.ignore == "all" || s.ignore == "["+t.fixture.disks+"]"
	steps := t.withAndWithoutDiskEdit(s)
	if s.minor && !soak {
		steps = steps[len(steps)-1:]
	}
	for _, s := range steps {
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
	hasOther := t.block == nil && t.other.String() != t.one.String()
	if soak || !hasOther {
		for _, s := range t.withAndWithoutDiskEdit(step{name: "unknown, then the same", body: t.one}) {
			t.hide(s, outcome{})
		}
	}
	if hasOther {
		for _, s := range t.withAndWithoutDiskEdit(step{name: "unknown, then another value", body: t.other}) {
			t.startOver()
			t.hide(s, edit)
		}
	}
}

func (t *trial) hide(s step, known outcome) {
	value := s.body
	s.body = t.unknown(value)
	o := t.take(s)
	switch {
	case known.failed() && o.failed() && len(o.writes) == 0:
	case t.stoppedToReplan(o):
	case !t.succeeded(s, o, value):
	case known.action == "replace" && o.action != "replace":
		t.fault(s.String(), o, "the action is %q, and the known value replaces the resource", o.action)
	case s.grow && o.skippedGrowth():
		t.fault(s.String(), o, "the disk has not grown")
	}
}

// clear takes the step "null" or "empty", and reports whether that replaces the resource.
func (t *trial) clear(s step) (replaces bool) {
	for _, s := range t.withAndWithoutDiskEdit(s) {
		t.startOver()
		o := t.take(s)
		if !t.rightlyRefused(s.name, o) && t.succeeded(s, o, s.body) && s.grow && o.skippedGrowth() {
			t.fault(s.String(), o, "the disk has not grown")
		}
		replaces = replaces || o.action == "replace"
	}
	return replaces
}

func (t *trial) emptyAtCreate() {
	s := step{name: "empty at create", body: t.empty(t.one)}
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
		required := func(a *tfprotov5.SchemaAttribute) bool { return a.Required }
		lacksRequired = slices.ContainsFunc(t.block.Block.Attributes, required)
	}
	if lacksRequired {
		return strings.Contains(o.error(), "Missing required argument")
	}
	return slices.ContainsFunc(slices.Concat(commonRefusals, t.fixture.refusals), func(r refusal) bool {
		return strings.Contains(r.values, value) && slices.Contains(strings.Fields(r.paths), t.path) &&
			strings.Contains(o.error(), r.text)
	})
}
