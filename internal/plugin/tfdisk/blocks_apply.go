package tfdisk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// VM changes one VM's disks. Each change returns nil only once the cloud
// shows the result, and otherwise an error with the cloud's reason.
type VM interface {
	// Disks waits out any disk work under way, and returns every attached disk.
	Disks(ctx context.Context) ([]Disk, error)
	// Change grows a disk, changes its settings, or both. A setting named
	// [diskdiff.SourceSetting] asks for a rebuild in place, which comes last.
	Change(ctx context.Context, disk Disk, change diskapply.Change) error
	// Add makes and attaches a disk, and returns its id. If an earlier try with
	// the same marker left something behind, it goes on from there. With an
	// error it returns the id of the volume that it has made, if any.
	Add(ctx context.Context, disk NewDisk) (id string, err error)
	// Remove takes a Detach or Delete step, or what is left of one. For a Detach it
	// returns where the data now is, such as "volume 1f3a" or "image 12".
	Remove(ctx context.Context, disk Disk, step diskdiff.Step) (kept string, err error)
}

var (
	errStale       = errors.New("the disks have changed since the plan was made, so nothing was done; plan again")
	errNotReplaced = errors.New("the provider planned a replacement and Terraform asks for an update, " +
		"so nothing was done; this is a bug in the provider, so please report it")
)

// Edits returns the questions that [BlocksOperation.Apply] would put to these rules,
// as [BlocksPlan.Edits] does for a plan.
func (o *BlocksOperation) Edits(rules diskdiff.Rules) []diskdiff.Edit {
	if !o.record.disksRead() {
		return nil
	}
	return editsOf(o.applyInput(o.record.Disks, rules), o.req.Phase == request.Creating)
}

// applyInput is the input with the pairs that the plan has made: each planned block has its disk's id.
func (o *BlocksOperation) applyInput(attached []Disk, rules diskdiff.Rules) diskdiff.Input {
	in := o.input(attached, rules)
	// Only the plan can judge the fixed blocks, since it knows of a rebuild.
	in.Fixed = slices.DeleteFunc(slices.Clone(in.Blocks), func(b diskdiff.Block) bool { return !b.Fixed })
	in.Paired = make([]string, len(o.wanted))
	for i, b := range o.wanted {
		in.Paired[i] = cmp.Or(o.spec.diskID(b), o.record.Follows[i])
	}
	return in
}

// Apply takes the planned steps. It first checks them against the cloud, and takes none
// if the disks have changed so that the plan is no longer true. State gets the outcome
// on every exit path.
func (o *BlocksOperation) Apply(ctx context.Context, rules diskdiff.Rules, vm VM, options diskapply.Options) error {
	if o.record.Destroy != nil && o.record.Destroy.Replacing {
		return errNotReplaced
	}
	if !o.record.disksRead() {
		return nil // the plan allowed no edit
	}

	// The recorded disks give the steps that the plan showed.
	attached := o.record.Disks
	in := o.applyInput(attached, rules)
	plan, err := diskdiff.Diff(in)
	if err != nil {
		return err
	}
	if len(plan.Replace) > 0 {
		return fmt.Errorf("%w: %s", errStale, strings.Join(plan.Replace, "; "))
	}

	if len(plan.Steps) > 0 {
		if err := o.awaitStored(ctx, plan.Steps); err != nil {
			return err
		}
		if attached, err = vm.Disks(ctx); err != nil {
			return err
		}
		if err := stillAttached(stillNeeded(in, plan, attached), o.record.Disks, attached); err != nil {
			return err
		}
		in = o.applyInput(attached, rules)
		if plan, err = stillPlanned(plan, in, o.spec.stepNamer(in)); err != nil {
			return err
		}
	}

	copies := o.newCopier(attached)
	if err := copies.take(ctx, plan.Copies, plan.Steps); err != nil {
		return err
	}
	u := o.newUpdate(vm, attached, in, plan)
	if err := u.prepareRestores(ctx, plan.Steps); err != nil {
		return err
	}
	o.update = u
	o.req.MarkConfigured(o.spec.Attribute)
	u.outcomes, err = diskapply.Run(ctx, u.cloud(o.req), plan.Steps, options)
	reportKept(o.req, u.outcomes, u.name)
	copies.finish(ctx, u.outcomes)
	return describeFailure(u.outcomes, u.name, err)
}

// stillNeeded returns the paired disks, apart from any that a restore was to remove and that has gone:
// an earlier try may have been detaching it during the plan. One with a name would come back under that.
func stillNeeded(in diskdiff.Input, plan diskdiff.Plan, attached []Disk) []string {
	now := byID(attached)
	return slices.DeleteFunc(slices.Clone(in.Paired), func(id string) bool {
		named := slices.ContainsFunc(in.Disks, func(d diskdiff.Disk) bool { return d.ID == id && d.KeepAs != "" })
		return now[id].ID == "" && !named && slices.ContainsFunc(plan.Steps, func(step diskdiff.Step) bool {
			return step.Disk == id && step.Restore != "" && step.Action != diskdiff.Rebuild
		})
	})
}

func stillAttached(ids []string, recorded, attached []Disk) error {
	then, now := byID(recorded), byID(attached)
	for _, id := range ids {
		if id != "" && !then[id].is(now[id]) {
			return fmt.Errorf("%w: %s is no longer attached", errStale, then[id].name())
		}
	}
	return nil
}

// stillPlanned returns the plan for the disks as they are now, if it holds nothing that was not previewed.
func stillPlanned(previewed diskdiff.Plan, now diskdiff.Input, name stepNamer) (diskdiff.Plan, error) {
	plan, err := diskdiff.Diff(now)
	if err != nil {
		return plan, fmt.Errorf("%w: %w", errStale, err)
	}
	if len(plan.Replace) > 0 {
		return plan, fmt.Errorf("%w: %s", errStale, strings.Join(plan.Replace, "; "))
	}
	for _, step := range plan.Steps {
		allowed := slices.ContainsFunc(previewed.Steps, func(shown diskdiff.Step) bool { return covers(shown, step) })
		if !allowed {
			return plan, fmt.Errorf("%w: it would now take an unplanned step (%s: %s %s)",
				errStale, name(step), step.Action, step.Reason)
		}
	}
	return plan, nil
}

// covers reports whether a previewed step allows another. A disk that has
// grown a part of the way may grow the rest, but a changed disk is not removed.
func covers(shown, step diskdiff.Step) bool {
	if shown.Action != step.Action || shown.Disk != step.Disk || shown.Block != step.Block {
		return false
	}
	if shown.Save != step.Save || step.Downtime && !shown.Downtime {
		return false
	}
	switch step.Action {
	case diskdiff.Modify, diskdiff.Rebuild:
		notShown := func(change diskdiff.Change) bool { return !changesSetting(shown, change.Setting) }
		return !slices.ContainsFunc(step.Changes, notShown)
	case diskdiff.Delete, diskdiff.Detach:
		return shown.From == step.From
	default:
		return shown.To == step.To
	}
}

// update is an update whose steps have passed their checks. It is the [diskapply.Cloud]
// that hands each step to the cloud's [VM], and it keeps track of what became of them.
type update struct {
	vm VM
	// obtain returns the disk that exists for an addition, or "" if the VM is to make one.
	obtain func(context.Context, diskdiff.Step, NewDisk) (string, error)
	record *record
	wanted []block
	// before is every attached disk before the first step.
	before []Disk
	// disks and markers hold, for each block, its disk's id and the marker of its new disk.
	disks, markers []string
	// released lists the disks that lose their block and stay attached.
	released []string
	copied   []diskdiff.Step
	outcomes []diskapply.Outcome
	name     stepNamer
}

func (o *BlocksOperation) newUpdate(vm VM, attached []Disk, in diskdiff.Input, plan diskdiff.Plan) *update {
	u := &update{
		vm:       vm,
		obtain:   o.obtain,
		record:   &o.record,
		wanted:   o.wanted,
		before:   attached,
		markers:  make([]string, len(o.wanted)),
		released: plan.Released,
		copied:   plan.Copies,
		name:     o.spec.stepNamer(in),
	}
	hasBlock := map[string]bool{}
	for _, disk := range in.Disks {
		hasBlock[disk.ID] = disk.Standing.HasBlock()
	}
	var claimed []Disk
	for _, pairing := range plan.Blocks {
		u.disks = append(u.disks, pairing.Disk)
		if pairing.Disk != "" && !hasBlock[pairing.Disk] {
			claimed = append(claimed, u.disk(pairing.Disk))
		}
	}
	o.countClaims(claimed)
	return u
}

// disk returns a disk as it was before the first step.
func (u *update) disk(id string) Disk {
	return byID(slices.Concat(u.record.retried().ToDelete, u.before))[id]
}

// Change implements [diskapply.Cloud]. It may run in a goroutine of its own.
func (u *update) Change(ctx context.Context, change diskapply.Change) error {
	return crash.Catch(func() error { return u.vm.Change(ctx, u.disk(change.Disk), change) })
}

// Add implements [diskapply.Cloud].
func (u *update) Add(ctx context.Context, step diskdiff.Step) (string, error) {
	disk, err := u.beginAdd(ctx, step)
	if err != nil {
		return "", err
	}
	id, err := u.vm.Add(ctx, disk)
	if err != nil {
		u.noteMade(disk, id)
		return id, err
	}
	u.disks[step.Block] = id
	u.record.Added++
	u.record.forgetPending(disk.Marker)
	return id, nil
}

// beginAdd describes the disk of an Add step, and records that it may exist from now on.
func (u *update) beginAdd(ctx context.Context, step diskdiff.Step) (disk NewDisk, err error) {
	disk = u.newDisk(step, u.record.Added)
	u.markers[step.Block] = disk.Marker
	u.noteMade(disk, "")
	disk.Existing, err = u.obtain(ctx, step, disk)
	return disk, err
}

// newDisk describes the disk of an Add step, if that many disks were added before it.
func (u *update) newDisk(step diskdiff.Step, added int) NewDisk {
	b := u.wanted[step.Block]
	marker := addMarker(u.record.MarkerSeed, added, b.Block)
	b.Boot = b.Boot || step.Boot
	b.Device = cmp.Or(step.Device, b.Device)
	if step.Restore != "" {
		b.Size = step.To
	}
	return NewDisk{Block: b.Block, Arguments: b.arguments, Marker: marker}
}

// noteMade records the volume that was made for a disk which is not attached yet.
// One with a name is never a leftover.
func (u *update) noteMade(disk NewDisk, id string) {
	if disk.Source.Kind == diskdiff.Volume {
		id = ""
	}
	if disk.KeepAs == "" {
		u.record.notePending(disk.Marker, id)
	}
}

// Remove implements [diskapply.Cloud].
func (u *update) Remove(ctx context.Context, step diskdiff.Step) (string, error) {
	return u.vm.Remove(ctx, u.disk(step.Disk), step)
}
