// Package diskapply carries out the steps that diskdiff planned, through a small
// interface that each cloud implements, and reports which of them finished.
package diskapply

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Cloud changes one VM's disks. Each method returns nil only once the cloud
// shows the result, and otherwise an error with the cloud's reason.
type Cloud interface {
	// Change grows a disk, changes its settings, or both. A setting named
	// [diskdiff.SourceSetting] asks for a rebuild, which only the cloud's rules can allow.
	Change(ctx context.Context, change Change) error
	// Add makes and attaches the disk of step.Block, and returns its id.
	Add(ctx context.Context, step diskdiff.Step) (id string, err error)
	// Remove takes a Detach or Delete step. For a Detach it returns where the
	// data now is, such as "volume 1f3a" or "image 12".
	Remove(ctx context.Context, step diskdiff.Step) (kept string, err error)
}

// Change is all that happens to one disk that stays, since some clouds do it in one call.
type Change struct {
	Disk     string
	Block    int
	Size     diskdiff.Size // 0 unless it grows
	Settings []diskdiff.Change
}

// Options tunes [Run].
type Options struct {
	// Parallel is how many disks the cloud can change at once; the default is one.
	// Additions and removals always go one by one.
	Parallel int
}

// Outcome is what became of one step.
type Outcome struct {
	diskdiff.Step
	Done bool
	// Err is why the step failed. A step that is neither done nor failed never started.
	Err error
	// Added is the id of the disk that an Add made, and Kept is where a Detach left the data.
	Added, Kept string
}

// Run takes the steps in order and returns the outcome of each. Once a step has
// failed or ctx has ended, no further step starts. If the cloud is a [Swapper], a
// removal that makes room for an addition is finished only after that addition.
func Run(ctx context.Context, cloud Cloud, steps []diskdiff.Step, options Options) ([]Outcome, error) {
	outcomes := make([]Outcome, len(steps))
	for i, step := range steps {
		outcomes[i].Step = step
	}
	swapper, canSwap := cloud.(Swapper)
	rest := outcomes
	for len(rest) > 0 {
		err := stopped(ctx)
		if err != nil {
			return outcomes, err
		}
		taken := leadingChanges(rest)
		switch {
		case taken > 0:
			err = change(ctx, cloud, rest[:taken], max(options.Parallel, 1))
		case canSwap && startsWithSwap(rest):
			taken = 2
			err = swap(ctx, cloud, swapper, &rest[0], &rest[1])
		default:
			taken = 1
			err = addOrRemove(ctx, cloud, &rest[0])
		}
		if err != nil {
			return outcomes, err
		}
		rest = rest[taken:]
	}
	return outcomes, nil
}

// stopped returns an error if ctx has ended.
func stopped(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	return fmt.Errorf("stopped before all disk steps were taken: %w", context.Cause(ctx))
}

// leadingChanges counts the grow, modify and rebuild steps at the start.
func leadingChanges(outcomes []Outcome) int {
	for i, o := range outcomes {
		if o.Action != diskdiff.Grow && o.Action != diskdiff.Modify && o.Action != diskdiff.Rebuild {
			return i
		}
	}
	return len(outcomes)
}

func addOrRemove(ctx context.Context, cloud Cloud, o *Outcome) error {
	if o.Action == diskdiff.Add {
		o.Added, o.Err = cloud.Add(ctx, o.Step)
	} else {
		o.Kept, o.Err = cloud.Remove(ctx, o.Step)
	}
	o.Done = o.Err == nil
	return o.Err
}

// change takes grow and modify steps, in one call for each disk. Calls that are
// under way when another fails run to their end, so that their outcome is known.
func change(ctx context.Context, cloud Cloud, outcomes []Outcome, parallel int) error {
	var group errgroup.Group
	group.SetLimit(parallel)
	var failed atomic.Bool
	disks := splitByDisk(outcomes)
	errs := make([]error, len(disks))
	for i, steps := range disks {
		group.Go(func() error {
			if failed.Load() {
				return nil
			}
			err := context.Cause(ctx)
			if err == nil {
				err = cloud.Change(ctx, merge(steps))
			}
			if err != nil {
				failed.Store(true)
			}
			for j := range steps {
				steps[j].Done = err == nil
				steps[j].Err = err
			}
			errs[i] = err
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return errors.Join(errs...)
}

// splitByDisk cuts the outcomes into runs that each concern one disk.
func splitByDisk(outcomes []Outcome) (runs [][]Outcome) {
	start := 0
	for i, o := range outcomes {
		if o.Disk != outcomes[start].Disk {
			runs = append(runs, outcomes[start:i])
			start = i
		}
	}
	return append(runs, outcomes[start:])
}

// merge makes one call of a disk's steps.
func merge(steps []Outcome) Change {
	call := Change{Disk: steps[0].Disk, Block: steps[0].Block}
	for _, step := range steps {
		if step.Action == diskdiff.Grow {
			call.Size = step.To
		}
		call.Settings = append(call.Settings, step.Changes...)
	}
	return call
}
