package tfdisk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// copiesKey counts, in private state, the applies whose automatic snapshots no later try may supersede.
const copiesKey = request.KeyPrefix + "_copies"

// soundKey lists, in private state, the snapshots from before a step that failed and may have damaged its disk,
// or before a restore that is not finished.
// No later copy makes up for them, so retention leaves them until an update has succeeded.
const soundKey = request.KeyPrefix + "_sound_copies"

// copier takes one operation's automatic snapshots.
type copier struct {
	req *request.Request
	env Env
	// vm is empty for a standalone disk.
	vm    string
	disks map[string]Disk
	// named lists the snapshots that the resource or its successor names, as in [destroyPlan.Named].
	named []string
	// keep is the resource's own keep_snapshots.
	keep int
	// restoring holds the disks of restores that an earlier apply has left unfinished. The copy
	// from before such a restore is its undo, so a copy of the new disk displaces none.
	restoring map[string]bool

	cloud  Snapshots
	copies []Copy
}

func (o *BlocksOperation) newCopier(attached []Disk) *copier {
	c := &copier{req: o.req, env: o.env, vm: o.req.Prior.String("id"), named: o.namedSnapshots()}
	c.keep = ownRetention(policyHolder(o.req))
	c.disks = byID(slices.Concat(o.record.retried().ToDelete, attached))
	c.restoring = map[string]bool{}
	for _, disk := range attached {
		c.restoring[disk.ID] = disk.RestoredFrom != ""
	}
	for _, b := range o.prior {
		delete(c.restoring, o.spec.diskID(b))
		if disk, found := c.disks[o.spec.diskID(b)]; found {
			disk.Label = b.Label
			c.disks[disk.ID] = disk
		}
	}
	return c
}

// namedSnapshots returns every id in the blocks that could be a snapshot's.
func (v *vmDisks) namedSnapshots() (ids []string) {
	if !v.wantedKnown {
		ids = append(ids, diskdiff.Unknown)
	}
	for _, b := range slices.Concat(v.prior, v.wanted) {
		ids = append(ids, b.RestoreFrom, b.Source.ID)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

func (o *VolumeOperation) newCopier() *copier {
	return &copier{
		req: o.req, env: o.env, disks: byID(o.spec.disks(o.req.Prior)), keep: ownRetention(policyHolder(o.req)),
	}
}

// CopyBeforeDestroy takes the snapshots that the policy asks for. Delete calls it after every
// check and any clean stop, just before it deletes.
func (o *BlocksOperation) CopyBeforeDestroy(ctx context.Context, attached []Disk) error {
	return o.newCopier(attached).beforeDestroy(ctx, attached, o.record)
}

// PolicyOfDelete is the policy that CopyBeforeDestroy goes by, for a cloud that cannot list some disks.
func (o *BlocksOperation) PolicyOfDelete() diskdiff.Policy { return o.record.policyOfDelete(o.req) }

// CopyBeforeDestroy is as [BlocksOperation.CopyBeforeDestroy].
func (o *VolumeOperation) CopyBeforeDestroy(ctx context.Context) error {
	return o.newCopier().beforeDestroy(ctx, o.spec.disks(o.req.Prior), loadRecord(o.req))
}

func (c *copier) beforeDestroy(ctx context.Context, disks []Disk, r record) error {
	steps, err := diskdiff.Destroy(withoutBlocks(disks), r.policyOfDelete(c.req))
	if err != nil {
		return err
	}
	if r.Destroy != nil {
		c.named, c.keep = append(c.named, r.Destroy.Named...), r.Destroy.KeepSnapshots
	}
	if err := c.take(ctx, copiesIn(steps), steps); err != nil {
		return err
	}
	c.prune(ctx)
	return nil
}

func copiesIn(steps []diskdiff.Step) []diskdiff.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(step diskdiff.Step) bool { return step.Action != diskdiff.Copy })
}

// Copies returns the snapshots that the plan takes, for its quotas. It is called after Decide, if at all.
func (p *BlocksPlan) Copies() []diskdiff.Step { return plannedCopies(p.plan, p.record.Disks, p.result) }

// Copies is as [BlocksPlan.Copies].
func (p *VolumePlan) Copies() []diskdiff.Step {
	return plannedCopies(p.plan, p.spec.disks(p.plan.Prior), p.result)
}

func plannedCopies(p *request.Plan, disks []Disk, update diskdiff.Plan) []diskdiff.Step {
	if !p.Destroying() && !p.Replacing() {
		return update.Copies
	}
	steps, _ := diskdiff.Destroy(withoutBlocks(disks), PolicyOf(p.Request)) // Finish reports a refusal
	return copiesIn(steps)
}

// take returns once every copy is usable. steps are those that the copies come before.
//
// A copy from an earlier try is never used in place of a new one, since the guest may have written
// since. It is deleted instead, once the new one is there.
func (c *copier) take(ctx context.Context, wanted, steps []diskdiff.Step) (err error) {
	if len(wanted) == 0 {
		return nil
	}
	if c.cloud, err = c.env.Snapshots(); err != nil {
		return err
	}
	set := NewSetID()
	var superseded []Snapshot
	for _, step := range wanted {
		disk := c.disks[step.Disk]
		attempt, overwrites := c.attempt(disk, steps)
		earlier, err := c.cloud.Find(ctx, AttemptTag, attempt)
		if err != nil {
			return fmt.Errorf("looking for earlier snapshots of %s: %w", disk.name(), err)
		}
		for _, snapshot := range earlier {
			// If that try had begun to overwrite the disk, its copy is the only good one.
			if !overwrites || !snapshot.Ready {
				superseded = append(superseded, snapshot)
			}
		}
		c.copies = append(c.copies, Copy{Disk: disk, Tags: Tags{
			SetTag: set, KindTag: Automatic, AttemptTag: attempt, KeyTag: KeyOf(disk),
		}})
	}

	err = StartCopies(ctx, c.cloud, c.vm, c.copies)
	if err == nil {
		err = AwaitCopies(ctx, c.cloud, c.copies)
	}
	if err != nil {
		err = fmt.Errorf("snapshot_before asks for a copy first, so nothing was changed: %w", err)
		return errors.Join(err, DropCopies(ctx, c.cloud, c.copies))
	}
	c.report()
	c.remove(ctx, superseded)
	return nil
}

// KeyOf is what a set of snapshots calls a disk, unless the user has named it otherwise.
func KeyOf(disk Disk) string {
	if CheckStoredText(disk.Label) != nil {
		disk.Label = ""
	}
	return cmp.Or(disk.Label, disk.KeepAs, disk.name())
}

// attempt identifies the steps of one disk, and reports whether any overwrites it.
func (c *copier) attempt(disk Disk, steps []diskdiff.Step) (attempt string, overwrites bool) {
	var settled int
	c.req.Private.Load(copiesKey, &settled)
	var own []string
	for _, step := range steps {
		if step.Disk == disk.ID {
			own = append(own, fmt.Sprint(step.Action, step.From, step.To, step.Changes))
			overwrites = overwrites || step.Action == diskdiff.Rebuild
		}
	}
	if overwrites {
		own = nil // a later try may have fewer steps, or another image, and still meets the half-written disk
	}
	return AttemptOf(c.vm, c.req.Prior.Map("origin"), disk.ID, disk.Identity, own, settled), overwrites
}

func (c *copier) report() {
	var rows table
	for _, made := range c.copies {
		rows.add(made.Disk.name(), made.Disk.Size.String(), "snapshot "+made.ID)
	}
	c.req.Warn("Snapshots taken", rows.String()+"\n\nTo get a disk's contents back, put that id in a block's restore_from.")
}

// UntouchedError is the error of a removal that the cloud never began, so that the disk is sound.
type UntouchedError struct{ Err error }

func (e UntouchedError) Error() string { return e.Err.Error() }
func (e UntouchedError) Unwrap() error { return e.Err }

// finish follows an update's steps.
func (c *copier) finish(ctx context.Context, outcomes []diskapply.Outcome) {
	if len(c.copies) == 0 {
		return
	}
	failed := slices.ContainsFunc(outcomes, func(o diskapply.Outcome) bool { return !o.Done })
	// Where a detach destroys the disk, one that fails may have damaged it.
	damaged := slices.ContainsFunc(outcomes, func(o diskapply.Outcome) bool {
		_, untouched := errors.AsType[UntouchedError](o.Err)
		return o.Err != nil && !untouched && o.DataLost && c.disks[o.Disk].Rescue != diskdiff.ByDetaching
	})
	halfWritten := slices.ContainsFunc(outcomes, func(o diskapply.Outcome) bool {
		return o.Action == diskdiff.Rebuild && !o.Done
	})
	halfRestored := failed && slices.ContainsFunc(outcomes, func(o diskapply.Outcome) bool {
		return o.Restore != "" && o.Done
	})
	if !failed || damaged {
		var settled int
		c.req.Private.Load(copiesKey, &settled)
		c.req.Private.Store(copiesKey, settled+1)
	}
	if damaged || halfWritten || halfRestored {
		sound := c.sound()
		for _, made := range c.copies {
			sound = append(sound, made.ID)
		}
		c.req.Private.Store(soundKey, sound)
	}
	if !failed {
		c.prune(ctx)
		delete(c.req.Private, soundKey)
	}
}

func (c *copier) sound() (ids []string) {
	c.req.Private.Load(soundKey, &ids)
	return ids
}

// prune deletes the oldest automatic snapshots of the disks just copied, as keep_snapshots says.
func (c *copier) prune(ctx context.Context) {
	keep := cmp.Or(c.keep, c.req.Provider.Block(policyAttribute).Int(keepSnapshots))
	if keep == 0 || len(c.copies) == 0 {
		return
	}
	all, err := c.cloud.Find(ctx, KindTag, Automatic)
	if err != nil {
		c.req.Warn("Old snapshots are not deleted", err.Error())
		return
	}
	slices.SortFunc(all, NewestFirst)
	for _, made := range c.copies {
		if c.restoring[made.Disk.ID] {
			continue
		}
		older := slices.DeleteFunc(slices.Clone(all), func(s Snapshot) bool {
			return !s.Ready || s.Tags[AttemptTag] == made.Tags[AttemptTag] || !c.isOf(s, made.Disk)
		})
		c.remove(ctx, older[min(keep-1, len(older)):])
	}
}

// isOf reports whether a snapshot is of a disk, or of one whose place that disk has taken.
func (c *copier) isOf(s Snapshot, disk Disk) bool {
	sameVM := s.Tags[VMTag] == c.vm
	switch {
	case disk.KeepAs != "" && s.Tags[KeepAsTag] == disk.KeepAs:
		return true
	// Under another name it is another disk, which may live on without the label.
	case sameVM && disk.Label != "" && s.Tags[LabelTag] != "" && s.Tags[KeepAsTag] == "":
		return s.Tags[LabelTag] == disk.Label
	default:
		return sameVM && s.Tags[DiskTag] == disk.StoredID() && s.Tags[IdentityTag] == identityTag(disk)
	}
}

// remove deletes automatic snapshots, except those that a block names. None of that can fail an apply.
func (c *copier) remove(ctx context.Context, snapshots []Snapshot) {
	spared := slices.Concat(c.named, c.sound())
	for _, s := range snapshots {
		mayBeNamed := s.Ready && slices.Contains(spared, diskdiff.Unknown)
		if mayBeNamed || slices.Contains(spared, s.ID) || s.Tags[PinnedTag] != "" {
			continue
		}
		if err := c.cloud.Delete(ctx, s.ID); err != nil {
			c.req.Warn("The old snapshot "+s.ID+" is not deleted", err.Error())
		}
	}
}
