package tfdisk

import (
	"context"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Swapper is an optional interface of a [VM] whose blocks name their devices, and whose disks
// can exist apart from it. [diskapply.Swapper] gives the order of the calls.
type Swapper interface {
	// Prepare makes a disk without attaching it, so that [VM.Add] goes on with it.
	// It returns the id of the volume that it has made, if any, with an error too.
	Prepare(ctx context.Context, disk NewDisk) (id string, err error)
	// SetAside detaches a disk. Until the disk is removed or put back, every read must list it,
	// without a device. That keeps its block in state, however the apply ends.
	SetAside(ctx context.Context, disk Disk) error
	// PutBack attaches the disk as it was before SetAside.
	PutBack(ctx context.Context, disk Disk) error
}

// cloud returns what takes the update's steps.
func (u *update) cloud(req *request.Request) diskapply.Cloud {
	plain := logged{u, req, u.name}
	swapper, canSwap := u.vm.(Swapper)
	if !canSwap {
		return plain
	}
	return swapping{logged: plain, update: u, vm: swapper}
}

// swapping is the [diskapply.Swapper] of an update.
type swapping struct {
	logged
	update *update
	vm     Swapper
}

func (s swapping) Prepare(ctx context.Context, addition diskdiff.Step) error {
	return s.takePart(ctx, addition, "prepare", func(ctx context.Context) error {
		disk, err := s.update.beginAdd(ctx, addition)
		if err != nil || disk.Existing != "" {
			return err
		}
		id, err := s.vm.Prepare(ctx, disk)
		s.update.noteMade(disk, id)
		return err
	})
}

func (s swapping) SetAside(ctx context.Context, removal diskdiff.Step) error {
	return s.takePart(ctx, removal, "set aside", func(ctx context.Context) error {
		return s.vm.SetAside(ctx, s.update.disk(removal.Disk))
	})
}

func (s swapping) PutBack(ctx context.Context, removal diskdiff.Step) error {
	return s.takePart(ctx, removal, "put back", func(ctx context.Context) error {
		return s.vm.PutBack(ctx, s.update.disk(removal.Disk))
	})
}

// takePart runs a part of a step, and names the part in its log lines.
func (s swapping) takePart(
	ctx context.Context, step diskdiff.Step, part string, work func(context.Context) error,
) error {
	return s.take(tflog.SetField(ctx, "part", part), step, work)
}
