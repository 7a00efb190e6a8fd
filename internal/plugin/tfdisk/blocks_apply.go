package tfdisk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Machine changes one VM's disks. Each change returns nil only once the cloud
// shows the result, and otherwise an error with the cloud's reason.
type Machine interface {
	// Disks waits out any disk work under way, and returns every attached disk.
	Disks(ctx context.Context) ([]Found, error)
	// Change grows a disk, changes its settings, or both.
	Change(ctx context.Context, disk Found, change diskapply.Change) error
	// Add makes and attaches a disk, and returns its id. If an earlier try with
	// the same marker left something behind, it goes on from there. With an
	// error it returns the id of the volume that it has made, if any.
	Add(ctx context.Context, disk Wanted) (id string, err error)
	// Remove takes a Detach or Delete step, or what is left of one. For a Detach it returns where the
	// data now is, such as "volume 1f3a" or "image 12".
	Remove(ctx context.Context, disk Found, step diskdiff.Step) (kept string, err error)
}

// applying is an apply that has passed its checks.
type applying struct {
	machine Machine
	memory  *record
	wanted  []entry
	before  []Found
	// disks and markers hold, for each block, its disk's id and the marker of its new disk.
	disks, markers []string
	released       []string
	outcomes       []diskapply.Outcome
	name           namer
}

// Apply takes the planned steps. It first checks them against the cloud, and
// takes none if the disks have changed so that the plan is no longer true.
// State gets the outcome on every exit path.
func (l *Blocks) Apply(ctx context.Context, rules diskdiff.Rules, machine Machine, options diskapply.Options) error {
	call := lifecycle.CallOf(ctx)
	work := progressOf(call)
	if last := work.memory.Handover; last != nil && last.Replacing {
		return errNotReplaced
	}
	if work.memory.Epoch == "" {
		return nil // the plan allowed no edit
	}
	a := &applying{machine: machine, memory: &work.memory, wanted: l.entriesOf(call.Planned), before: work.memory.Disks}
	paired := make([]string, len(a.wanted))
	for i, e := range a.wanted {
		paired[i] = l.id(e)
	}
	judge := func(found []Found) (diskdiff.Input, diskdiff.Plan, error) {
		in := l.input(call, work.memory, found, a.wanted)
		in.Paired, in.Rules, in.Policy = paired, rules, policyOf(call, call.Planned)
		l.acceptRestated(call, &in, a.wanted, work.memory)
		plan, err := diskdiff.Diff(in)
		return in, plan, err
	}
	in, plan, err := judge(a.before)
	if err != nil {
		return err
	}
	if len(plan.Replace) > 0 {
		return fmt.Errorf("%w: %s", errStale, strings.Join(plan.Replace, "; "))
	}
	a.name = l.namer(in.Disks, in.Blocks)
	if previewed := plan; len(previewed.Steps) > 0 {
		if a.before, err = machine.Disks(ctx); err != nil {
			return err
		}
		if err := stillAttached(paired, work.memory.Disks, a.before); err != nil {
			return err
		}
		in, plan, err = judge(a.before)
		if err := stillTrue(previewed, plan, err, l.namer(in.Disks, in.Blocks)); err != nil {
			return err
		}
	}

	a.released, a.markers = plan.Released, make([]string, len(a.wanted))
	owned := map[string]bool{}
	for _, disk := range in.Disks {
		owned[disk.ID] = disk.Standing.HasBlock()
	}
	var claimed []string
	for _, pairing := range plan.Blocks {
		a.disks = append(a.disks, pairing.Disk)
		if pairing.Disk != "" && !owned[pairing.Disk] {
			claimed = append(claimed, pairing.Disk)
		}
	}
	l.countClaims(a, claimed)
	work.applying = a
	call.Claim(l.Attribute)
	a.outcomes, err = diskapply.Run(ctx, a, plan.Steps, options)
	reportKept(ctx, a.outcomes, a.name)
	return describeFailure(a.outcomes, a.name, err)
}

var errNotReplaced = errors.New("the provider planned a replacement and Terraform asks for an update, so nothing was done; " +
	"this is a bug in the provider, so please report it")

var errStale = errors.New("the disks have changed since the plan was made, so nothing was done; plan again")

func stillAttached(ids []string, recorded, now []Found) error {
	then, attached := byID(recorded), byID(now)
	for _, id := range ids {
		if id != "" && !then[id].is(attached[id]) {
			return fmt.Errorf("%w: %s is no longer attached", errStale, then[id].disk().Name())
		}
	}
	return nil
}

// stillTrue checks that a plan made now holds nothing that was not previewed.
func stillTrue(previewed, now diskdiff.Plan, refusal error, name namer) error {
	if refusal != nil {
		return fmt.Errorf("%w: %w", errStale, refusal)
	}
	if len(now.Replace) > 0 {
		return fmt.Errorf("%w: %s", errStale, strings.Join(now.Replace, "; "))
	}
	for _, step := range now.Steps {
		if !slices.ContainsFunc(previewed.Steps, func(shown diskdiff.Step) bool { return covers(shown, step) }) {
			return fmt.Errorf("%w: it would now take an unplanned step (%s: %s %s)", errStale, name(step), step.Action, step.Reason)
		}
	}
	return nil
}

// covers reports whether a previewed step allows another. A disk that has
// grown a part of the way may grow the rest, but a changed disk is not removed.
func covers(shown, step diskdiff.Step) bool {
	if shown.Action != step.Action || shown.Disk != step.Disk || shown.Block != step.Block || shown.Save != step.Save || step.Downtime && !shown.Downtime {
		return false
	}
	switch step.Action {
	case diskdiff.Modify:
		return !slices.ContainsFunc(step.Changes, func(change diskdiff.Change) bool {
			return !slices.ContainsFunc(shown.Changes, func(c diskdiff.Change) bool { return c.Setting == change.Setting })
		})
	case diskdiff.Delete, diskdiff.Detach:
		return shown.From == step.From
	default:
		return shown.To == step.To
	}
}

func (a *applying) Change(ctx context.Context, change diskapply.Change) error {
	return crash.Catch(func() error { return a.machine.Change(ctx, byID(a.before)[change.Disk], change) })
}

func (a *applying) Add(ctx context.Context, step diskdiff.Step) (string, error) {
	e := a.wanted[step.Block]
	a.markers[step.Block] = addMarker(a.memory.Epoch, a.memory.Adds, e.block)
	a.memory.notePending(a.markers[step.Block], "")
	id, err := a.machine.Add(ctx, Wanted{e.block, e.arguments, a.markers[step.Block]})
	switch {
	case err == nil:
		a.disks[step.Block] = id
		a.memory.Adds++
		a.memory.Pending = slices.DeleteFunc(a.memory.Pending, func(p pendingDisk) bool { return p.Marker == a.markers[step.Block] })
	case e.block.Source.Kind != diskdiff.Volume:
		a.memory.notePending(a.markers[step.Block], id)
	}
	return id, err
}

func (a *applying) Remove(ctx context.Context, step diskdiff.Step) (string, error) {
	return a.machine.Remove(ctx, a.removed(step.Disk), step)
}

func (a *applying) removed(id string) Found {
	return byID(slices.Concat(a.memory.resumed().Doomed, a.before))[id]
}

func reportKept(ctx context.Context, outcomes []diskapply.Outcome, name namer) {
	var rows table
	for _, o := range outcomes {
		if o.Done && o.Action == diskdiff.Detach && !o.Downtime {
			rows.row(name(o.Step), o.From.String(), "kept as "+o.Kept)
		}
	}
	if rows.rows.Len() > 0 {
		lifecycle.Warn(ctx, "Disks detached and kept", rows.String()+"\n\nThis resource no longer manages them.")
	}
}

// describeFailure says which steps failed and which never started.
func describeFailure(outcomes []diskapply.Outcome, name namer, err error) error {
	if err == nil {
		return nil
	}
	var failures []error
	var skipped []string
	for i, o := range outcomes {
		what := fmt.Sprintf("%s %s", o.Action, name(o.Step))
		switch {
		case o.Err != nil && (i == 0 || outcomes[i-1].Err == nil || outcomes[i-1].Disk != o.Disk):
			failures = append(failures, fmt.Errorf("%s (%s): %w", what, o.Reason, o.Err))
		case o.Err == nil && !o.Done:
			skipped = append(skipped, what)
		}
	}
	if len(failures) > 0 {
		err = errors.Join(failures...)
	}
	if len(skipped) > 0 {
		return fmt.Errorf("%w\n\nNot started: %s", err, strings.Join(skipped, ", "))
	}
	return err
}
