package diskapply

import (
	"context"
	"errors"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Swapper is an optional interface of a [Cloud] that can hold a disk apart from its VM. Where a
// new disk takes the device of an old one, [Run] then calls Prepare, SetAside, Add and Remove,
// in that order. So the old disk is given up only once the new one is attached.
type Swapper interface {
	// Prepare makes the disk of an Add step without attaching it. Add goes on with that disk.
	Prepare(ctx context.Context, addition diskdiff.Step) error
	// SetAside detaches the disk of a removal and keeps its data. Remove finishes the step.
	SetAside(ctx context.Context, removal diskdiff.Step) error
	// PutBack undoes SetAside after Add has failed. It is not called once ctx has ended.
	PutBack(ctx context.Context, removal diskdiff.Step) error
}

func startsWithSwap(outcomes []Outcome) bool {
	return len(outcomes) > 1 && outcomes[0].MakesRoom && outcomes[1].Action == diskdiff.Add
}

func swap(ctx context.Context, cloud Cloud, swapper Swapper, removal, addition *Outcome) error {
	addition.Err = swapper.Prepare(ctx, addition.Step)
	if addition.Err != nil {
		return addition.Err
	}
	if err := stopped(ctx); err != nil {
		return err
	}
	removal.Err = swapper.SetAside(ctx, removal.Step)
	if removal.Err != nil {
		return removal.Err
	}
	if err := stopped(ctx); err != nil {
		return err
	}
	if err := addOrRemove(ctx, cloud, addition); err != nil {
		if ctx.Err() == nil {
			addition.Err = errors.Join(err, swapper.PutBack(ctx, removal.Step))
		}
		return addition.Err
	}
	if err := stopped(ctx); err != nil {
		return err
	}
	return addOrRemove(ctx, cloud, removal)
}
