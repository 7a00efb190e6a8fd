package opennebula

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

type severity int

const (
	// doubtful may be no problem at all, and so never blocks a plan.
	doubtful severity = iota
	// mendable is one that another resource may see to in the same apply.
	mendable
	// held is one of something that only one object can have, and another has.
	held
	fatal
)

// problem is a reason for which oned would refuse what a plan asks for.
type problem struct {
	severity severity
	path     cty.Path
	text     string
	// holder is that other object's id.
	holder string
}

// question identifies a request whose answer the plans of one run share.
type question struct {
	kind string
	id   int
}

// answer holds a document, or oned's refusal to give it.
type answer struct {
	value   any
	refusal error
}

// checker asks oned about the things that one plan names.
type checker struct {
	conn *connection
	plan *lifecycle.Plan
	// fresh says not to go by earlier answers.
	fresh bool
	// makesVM says that the checks are those of a new VM.
	makesVM  bool
	problems []problem
	// err is the first request that failed. No other is made after it.
	err error
}

// findProblems runs a plan's checks.
func findProblems(p *lifecycle.Plan, connect lifecycle.Connect[*connection], run func(*checker)) ([]problem, error) {
	c, err := connect()
	if err != nil {
		return nil, err
	}
	k := &checker{conn: c, plan: p}
	run(k)
	// During an apply, another resource may have mended a problem since the answer was given.
	if len(k.problems) > 0 && k.err == nil && !p.CountsQuota() {
		c.ForgetReads()
		k = &checker{conn: c, plan: p, fresh: true}
		run(k)
	}
	return k.problems, k.err
}

// ask makes a request once in a run. It returns an error only for oned's refusal.
func ask[T any](ctx context.Context, k *checker, q question, fetch func() (T, error)) (value T, refusal error) {
	if k.err != nil {
		return value, k.err
	}
	if k.fresh {
		k.conn.answers.Forget(q, func(answer) bool { return true })
	}
	got, err := k.conn.answers.Get(ctx, q, func() (answer, error) {
		value, err := fetch()
		if api.Inaccessible(err) {
			return answer{refusal: err}, nil
		}
		return answer{value: value}, err
	})
	if err != nil {
		k.err = fmt.Errorf("checking the %s: %w", q.kind, err)
	}
	value, _ = got.value.(T) // there is none with an error
	return value, cmp.Or(err, got.refusal)
}

type reader[T any] func(ctx context.Context, id int) (T, error)

// peek returns an object, or the zero value if it is missing or may not be read.
func peek[T any](ctx context.Context, k *checker, kind string, id int, read reader[T]) T {
	value, _ := ask(ctx, k, question{kind, id}, func() (T, error) { return read(ctx, id) })
	return value
}

// require is peek for an object that an argument names.
func require[T any](ctx context.Context, k *checker, at argument, kind string, id int, read reader[T]) T {
	value, refusal := ask(ctx, k, question{kind, id}, func() (T, error) { return read(ctx, id) })
	switch {
	case api.NotFound(refusal):
		k.add(mendable, at, "%s %d does not exist", kind, id)
	case api.MayNotUse(refusal):
		k.add(doubtful, at, "%s %d could not be checked, and may be refused: %v", kind, id, refusal)
	}
	return value
}

// argument is where a problem is: its path, and its name in a message.
type argument struct {
	path cty.Path
	name string
}

func topArgument(name string) argument { return argument{cty.GetAttrPath(name), name} }

func blockArgument(block string, index int, name string) argument {
	return argument{cty.GetAttrPath(block).IndexInt(index), fmt.Sprintf("%s[%d], %s", block, index, name)}
}

func (k *checker) add(s severity, at argument, format string, args ...any) {
	text := at.name + ": " + fmt.Sprintf(format, args...)
	k.problems = append(k.problems, problem{severity: s, path: at.path, text: text})
}

// taken reports something that only one object can have, unless this resource's own has it.
func (k *checker) taken(at argument, holder, text string) {
	if holder == "" || holder != k.plan.PriorID() {
		k.problems = append(k.problems, problem{held, at.path, at.name + ": " + text, holder})
	}
}

// group checks the group of a VM or an image.
func (k *checker) group(ctx context.Context, isNew bool) {
	name := k.plan.Config.String("group")
	if name == "" || !isNew && !k.plan.Changed("group") {
		return
	}
	groups, refusal := ask(ctx, k, question{kind: "groups"}, func() ([]api.Group, error) { return k.conn.Groups(ctx) })
	for _, group := range groups {
		if group.Name == name {
			return
		}
	}
	if refusal == nil {
		k.add(mendable, topArgument("group"), "%s sees no group named %q", k.conn.Username(), name)
	}
}

// reportProblems returns the problems that nothing can mend, and hands the others to the plan.
func reportProblems(p *lifecycle.Plan, problems []problem) error {
	var errs []error
	for _, found := range problems {
		switch found.severity {
		case fatal:
			// A replacement's second plan finds this again, unless ignore_changes has copied the value from state.
			if !p.Replacing() {
				errs = append(errs, found.path.NewErrorf("%s", found.text))
			}
		case held:
			p.Taken(found.path, found.holder, found.text)
		case mendable:
			p.Missing(found.path, found.text)
		default:
			p.Warn("The apply may fail", found.text)
		}
	}
	return errors.Join(errs...)
}
