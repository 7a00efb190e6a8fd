package sweep_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// trial is the test of one argument.
type trial struct {
	*world
	argument
	kind    string
	fixture *fixture
	sample  sample
	// one and other are the resource with each of two values. For a block, other is without it.
	one, other *body
	// made is the configuration that the resource was created with, until something changes it.
	made *body
	// grown counts the disk edits so far.
	grown int
}

func newTrial(t *testing.T, kind string, f *fixture, all []argument, a argument) *trial {
	tr := &trial{world: newWorld(t, f.cloud, kind), argument: a, kind: kind, fixture: f, sample: f.samples[a.path]}
	base := tr.surroundings(all)
	if a.block != nil {
		tr.one, tr.other = base, a.absent(base)
		return tr
	}
	values := tr.values(base, a)
	tr.one, tr.other = base.set(a.path, values[0]), base.set(a.path, values[len(values)-1])
	return tr
}

// surroundings returns the base with the blocks that hold the argument, and whatever else it needs.
func (t *trial) surroundings(all []argument) *body {
	base := parseResource(t.fixture.base)
	for _, outer := range all {
		if outer.block == nil || !strings.HasPrefix(t.path+".", outer.path+".") {
			continue
		}
		base = base.edited(outer.path+".any", func(*body, string) {})
		if outer.path != t.path {
			base = base.with(t.fixture.samples[outer.path].with)
		}
	}
	base = base.with(t.sample.with)
	for _, inner := range all {
		block := inner.path[:max(0, strings.LastIndex(inner.path, "."))]
		if inner.required() && strings.HasPrefix(t.path+".", block+".") && base.get(inner.path) == "" {
			base = base.set(inner.path, cmp.Or(t.fixture.samples[inner.path].one, inner.candidates()[0]))
		}
	}
	return base
}

// values returns the sample's expressions, or else the first two with which a create can be planned.
func (t *trial) values(base *body, a argument) (values []string) {
	if t.sample.one != "" {
		return []string{t.sample.one, cmp.Or(t.sample.other, t.sample.one)}
	}
	var refusal string
	for _, candidate := range slices.Concat([]string{base.get(a.path)}, a.candidates()) {
		if candidate == "" || slices.Contains(values, candidate) {
			continue
		}
		if o := t.plan(t.render(base.set(a.path, candidate), "")); o.failed() {
			refusal = o.error()
			continue
		}
		values = append(values, candidate)
		if len(values) == 2 {
			return values
		}
	}
	t.needSample(refusal)
	return nil
}

func (t *trial) needSample(why string) {
	t.Fatalf("%s needs values that work. Add %q: {one: ..., other: ...} to its samples in internal/tests/sweep/%s_test.go, "+
		"and `with` if it needs other arguments. The last attempt gave:\n%s",
		t.kind, t.path, strings.Split(t.kind, "_")[0], why)
}

func (t *trial) fault(name string, o outcome, format string, args ...any) {
	t.Helper()
	t.Errorf("%s %s [%s]: %s\n\n%s", t.kind, t.path, name, fmt.Sprintf(format, args...), o.config)
}

// restart moves to a new cloud.
func (t *trial) restart() { t.world, t.made, t.grown = newWorld(t.T, t.fixture.cloud, t.kind), nil, 0 }

// create makes the resource in a new cloud, unless it is still as that configuration made it.
func (t *trial) create(b *body) outcome {
	if t.made == b {
		return outcome{}
	}
	t.restart()
	o := t.apply(t.render(b, ""))
	if !o.failed() {
		t.made = b
	}
	return o
}

// startOver gives each step of a soak a resource with the first value. Otherwise each step goes on from the last.
func (t *trial) startOver() {
	if soak {
		t.create(t.one)
	}
}

// sized returns the body with the disk edits so far. They go to the data disk,
// or to the boot disk if the argument could take the data disk's size with it.
func (t *trial) sized(b *body) *body {
	if t.grown == 0 {
		return b
	}
	c := b.clone()
	c.unknown = b.unknown
	disk := c
	if blocks := c.blocks[t.fixture.disks]; len(blocks) > 0 {
		disk = blocks[t.editedDisk()]
	}
	holder, name := disk.holder(t.fixture.size)
	size, err := strconv.Atoi(holder.expressions[name])
	if err != nil {
		t.Fatalf("the disk's size is not a number in:\n%s", b)
	}
	holder.expressions[name] = strconv.Itoa(size + t.grown*t.fixture.gib)
	return c
}

func (t *trial) editedDisk() int {
	size := t.fixture.disks + "." + t.fixture.size + "."
	if t.sample.editBootDisk || strings.HasPrefix(size, t.path+".") || len(t.one.blocks[t.fixture.disks]) == 1 {
		return 0
	}
	return 1
}

// withAndWithoutDiskEdit returns the step, and then the same beside a disk edit if there is a disk to edit.
func (t *trial) withAndWithoutDiskEdit(s step) []step {
	if t.fixture.size == "" || t.fixture.size == t.path || t.sample.noDiskEdit {
		return []step{s}
	}
	beside := s
	beside.grow, s.minor = true, true
	return []step{s, beside}
}

// step is one edit of the configuration.
type step struct {
	name   string
	body   *body
	ignore string
	// grow puts a disk edit beside it.
	grow bool
	// minor says that only a soak goes on from its plan to an apply.
	minor bool
}

func (s step) String() string {
	if s.grow {
		return s.name + ", with a disk edit"
	}
	return s.name
}

// take applies a step and checks what holds for every step. The caller judges any error.
func (t *trial) take(s step) outcome {
	t.Helper()
	if s.grow {
		t.grown++
	}
	run := t.apply
	if s.minor && !soak {
		run = t.plan
	}
	o := run(t.render(t.sized(s.body), s.ignore))
	if s.grow && (o.failed() || o.action == "" || !o.applied) {
		t.grown--
	}
	if o.applied && o.action != "" {
		t.made = nil
	}
	t.judge(s.String(), o)
	return o
}

func (t *trial) judge(name string, o outcome) {
	t.Helper()
	for _, never := range []string{"The provider crashed", "Provider produced"} {
		if strings.Contains(o.error(), never) && !t.stoppedToReplan(o) {
			t.fault(name, o, "%s", o.error())
		}
	}
	if o.failed() {
		return
	}
	if fault := cmp.Or(o.previewFault(), o.diskFault(t.attributes())); fault != "" {
		t.fault(name, o, "%s", fault)
	}
}

// succeeded reports whether a step did, and checks that the next plan, of that body with known values, is empty.
func (t *trial) succeeded(s step, o outcome, known *body) bool {
	t.Helper()
	if o.failed() {
		t.fault(s.String(), o, "it fails (planned action %q, %d writes):\n%s", o.action, len(o.writes), o.error())
		return false
	}
	if !o.applied || o.action == "" && s.body == known {
		return true
	}
	next := t.plan(t.render(t.sized(known), s.ignore))
	t.judge(s.String()+", the next plan", next)
	if next.failed() || next.action != "" {
		t.fault(s.String(), o, "the next plan is not empty: %s", t.describe(next))
	}
	return true
}

func (t *trial) describe(plan outcome) string {
	if plan.failed() {
		return plan.error()
	}
	if plan.action == "replace" {
		return fmt.Sprint("a replacement for ", plan.replacePaths)
	}
	return fmt.Sprint(plan.action, " ", differences("", t.attributes().Raw, plan.planned.Raw))
}

// stoppedToReplan reports whether a run has ended as [sample.replansWhenUnknown] allows.
func (t *trial) stoppedToReplan(o outcome) bool {
	return t.sample.replansWhenUnknown && len(o.writes) == 0 && strings.Contains(o.config, "timestamp()") &&
		strings.Contains(o.error(), "changed the planned action from update to replace")
}
