package tfdisk

import (
	"context"
	"errors"
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// BeforeCreate finds or makes the disks that a new VM gets as [NewDisk.Existing].
// It makes none until all that exist are free.
func (o *BlocksOperation) BeforeCreate(ctx context.Context) error {
	plan, _ := o.createPlan(o.record.Stored)
	if err := o.awaitStored(ctx, plan.Steps); err != nil {
		return err
	}
	disks := o.NewDisks()
	for _, step := range plan.Steps {
		disk := disks[step.Block]
		disk.Size = max(disk.Size, step.To)
		if _, err := o.obtain(ctx, step, disk); err != nil {
			return err
		}
	}
	return nil
}

type madeDisk struct {
	id    string
	named bool
}

// UndoCreate deletes the disks that BeforeCreate made and that a failed create has not used.
// If the VM exists, those with a name wait for its successor.
func (o *BlocksOperation) UndoCreate(ctx context.Context, vmExists bool) {
	for _, disk := range o.made {
		if disk.named && vmExists {
			continue
		}
		store, err := o.env.Store()
		if err == nil {
			err = store.Discard(ctx, disk.id)
		}
		if err != nil && !errors.Is(err, ErrHeld) {
			o.req.Warn("The new disk "+disk.id+" is left behind", err.Error())
		}
	}
}

// awaitStored waits until no other VM has the disks that the plan found.
func (o *BlocksOperation) awaitStored(ctx context.Context, steps []diskdiff.Step) error {
	for _, step := range steps {
		if step.Action != diskdiff.Add || step.Stored == "" {
			continue
		}
		if _, err := o.obtain(ctx, step, NewDisk{}); err != nil {
			return err
		}
	}
	return nil
}

// obtain returns the id of the disk that exists for an addition, and is free for this VM.
// It returns "" for a disk that the VM's own code makes.
func (o *BlocksOperation) obtain(ctx context.Context, step diskdiff.Step, disk NewDisk) (string, error) {
	if id, done := o.existing[step.Block]; done || step.KeepAs == "" && step.Restore == "" {
		return id, nil
	}
	store, err := o.env.Store()
	if err != nil {
		return "", err
	}
	if err := o.pin(ctx, step.Restore); err != nil {
		return "", err
	}
	if step.Restore != "" && disk.KeepAs == "" {
		return o.makeRestored(ctx, store, step, disk)
	}
	if step.Stored == "" && !step.Reattached {
		if err := o.ensureKept(ctx, store, disk); err != nil {
			return "", err
		}
	}
	var stored StoredDisk
	err = o.AwaitRelease(ctx, fmt.Sprintf("the disk %q", step.KeepAs), func(ctx context.Context) (VMName, error) {
		stored, err = mustFindKept(ctx, store, step)
		return stored.Holder, err
	})
	if err != nil {
		return "", err
	}
	if stored.Obstacle != "" {
		return "", fmt.Errorf("the disk %q (id %s) cannot be attached: %s", step.KeepAs, stored.ID, stored.Obstacle)
	}
	o.existing[step.Block] = stored.ID
	return stored.ID, nil
}

// mustFindKept never lets a blank disk, or any other, stand in for the one that was planned.
func mustFindKept(ctx context.Context, store Store, step diskdiff.Step) (StoredDisk, error) {
	disk, found, err := findKept(ctx, store, step.KeepAs)
	switch {
	case err != nil:
		return disk, err
	case !found:
		return disk, fmt.Errorf("the cloud no longer lists a disk that is kept as %q; plan again", step.KeepAs)
	case step.Stored != "" && disk.ID != step.Stored:
		return disk, fmt.Errorf("the name %q has passed from %s to %s; plan again", step.KeepAs, step.Stored, disk.ID)
	}
	return disk, nil
}

// ensureKept makes a disk with a name unless there is one. No cloud can do both in one call, so
// another apply may make one too. Each then looks again, and whoever made the younger deletes it.
func (o *BlocksOperation) ensureKept(ctx context.Context, store Store, disk NewDisk) error {
	if _, found, err := findKept(ctx, store, disk.KeepAs); found || err != nil {
		return err
	}
	id, err := store.Make(ctx, disk)
	if err != nil {
		return fmt.Errorf("making the disk %q: %w", disk.KeepAs, err)
	}
	defer o.env.Peers.pause()()
	what := fmt.Sprintf("%s to be the one disk that is kept as %q", id, disk.KeepAs)
	return wait.Until(ctx, what, func(ctx context.Context) (bool, string, error) {
		all, err := store.Kept(ctx, disk.KeepAs)
		switch {
		case err != nil:
			return false, "", err
		case len(all) > 0 && all[0].ID != id:
			return true, "", store.Discard(ctx, id)
		case len(all) == 1:
			o.made = append(o.made, madeDisk{id, true})
			return true, "", nil
		case len(all) == 0 && o.env.Peers.quiet():
			// A list that does not show this disk may be hiding an older one too.
			unlisted := fmt.Errorf("the cloud does not list the new disk %s, so another may be kept as %q already; "+
				"try again when its list of disks works", id, disk.KeepAs)
			return false, "", errors.Join(unlisted, store.Discard(ctx, id))
		}
		// After that, the next look reports what is wrong.
		return len(all) > 0 && o.env.Peers.quiet(), fmt.Sprintf("%d are listed", len(all)), nil
	})
}

// AwaitRelease waits until no other VM has a disk, for as long as another resource of this apply
// could still let it go. what names the disk, and holder asks the cloud who has it.
func (o *BlocksOperation) AwaitRelease(
	ctx context.Context, what string, holder func(context.Context) (VMName, error),
) error {
	defer o.env.Peers.pause()()
	return wait.Until(ctx, what+" to be free", func(ctx context.Context) (bool, string, error) {
		quiet := o.env.Peers.quiet()
		vm, err := holder(ctx)
		switch {
		case err != nil:
			return false, "", err
		case vm.ID == "" || vm.ID == o.req.Prior.String("id"):
			return true, "", nil
		case quiet:
			return false, "", errors.New(what + " is attached to " + vm.String() + ", and is not taken from it. " +
				"If this apply takes the disk from that VM later on, apply again. " +
				"With create_before_destroy it never does, since the old VM still runs")
		}
		return false, "attached to " + vm.String(), nil
	})
}
