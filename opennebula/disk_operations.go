package opennebula

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Disks implements [tfdisk.VM].
func (m *vmClient) Disks(ctx context.Context) ([]tfdisk.Disk, error) {
	vm, err := m.waitStable(ctx)
	if err != nil {
		return nil, err
	}
	// Steps follow, and the copies before them are taken by a client that lifts no lock.
	if tfdisk.PolicyOf(m.op.Request).SnapshotBefore != diskdiff.SnapshotNever {
		if err := m.liftLock(ctx); err != nil {
			return nil, err
		}
	}
	disks, err := m.conn.describeDisks(ctx, vm, listedDisks(m.prior, vm))
	spellAsBlocks(disks, m.op.Prior, m.op.Planned)
	return disks, err
}

// attached returns the disk that was seen as known, and never another with its id.
func attached(vm *api.VM, known tfdisk.Disk) (api.Disk, bool) {
	return diskWhere(vm, func(f tfdisk.Disk) bool { return f.ID == known.ID && f.Identity == known.Identity })
}

func diskWhere(vm *api.VM, matches func(tfdisk.Disk) bool) (api.Disk, bool) {
	for _, disk := range vm.Disks() {
		if matches(describeDisk(disk)) {
			return disk, true
		}
	}
	return api.Disk{}, false
}

var errDetached = errors.New("the disk is no longer attached")

// Change implements [tfdisk.VM].
func (m *vmClient) Change(ctx context.Context, known tfdisk.Disk, change diskapply.Change) error {
	declared, _ := m.op.Blocks.Declared()
	for _, setting := range change.Settings {
		if err := m.changeSetting(ctx, known, declared[change.Block], setting); err != nil {
			return err
		}
	}
	if change.Size == 0 {
		return nil
	}
	return m.grow(ctx, known, change.Size)
}

// changeSetting makes one of the changes that the rules allow in place, all of which are to a disk's image.
func (m *vmClient) changeSetting(
	ctx context.Context, known tfdisk.Disk, block tfdisk.Arguments, change diskdiff.Change,
) error {
	image, err := parseID(known.Source.ID)
	switch {
	case err != nil:
		return err
	case change.Setting == tfdisk.NameSetting:
		return m.renameImage(ctx, image, change.To)
	case change.Setting == tfdisk.MetadataSetting:
		return m.conn.changeMetadata(ctx, image, change.From, change.To)
	default:
		return m.changeName(ctx, known, block, change.To)
	}
}

func (m *vmClient) grow(ctx context.Context, known tfdisk.Disk, size diskdiff.Size) error {
	mib := int(size / diskdiff.MiB)
	vm, err := m.waitStable(ctx)
	if err != nil {
		return err
	}
	if disk, ok := attached(vm, known); ok && disk.MiB() < mib {
		has, err := m.conn.diskMiB(ctx, m.id, disk)
		if err != nil || has >= mib {
			return err
		}
	}
	err = m.perform(ctx, asyncCall{
		what:   "grow the disk",
		states: growStates,
		done: func(vm *api.VM) bool {
			disk, ok := attached(vm, known)
			return ok && disk.MiB() >= mib
		},
		send: func(ctx context.Context, vm *api.VM) error {
			disk, ok := attached(vm, known)
			if !ok {
				return errDetached
			}
			return m.conn.GrowDisk(ctx, m.id, disk.ID(), mib)
		},
	})
	if err != nil {
		return err
	}
	grown, _ := attached(m.last, known) // done has just found it
	return m.recordSize(ctx, grown, true)
}

// Add implements [tfdisk.VM].
func (m *vmClient) Add(ctx context.Context, wanted tfdisk.NewDisk) (string, error) {
	var made api.Disk
	isAttached := func(vm *api.VM) (ok bool) {
		made, ok = diskWhere(vm, func(f tfdisk.Disk) bool { return f.Marker == wanted.Marker })
		return ok
	}
	vm, err := m.waitStable(ctx)
	if err != nil {
		return "", err
	}
	var image *api.Image
	if id := imageToAttach(wanted); id >= 0 && !isAttached(vm) {
		image, err = m.waitForAttachableImage(ctx, id)
		if err != nil {
			return "", err
		}
		if err := m.conn.nameRestored(ctx, image, wanted); err != nil {
			return "", err
		}
		wanted.Device = cmp.Or(wanted.Device, restoredDevice(vm, image))
	}
	serial, err := m.conn.serialFor(ctx, wanted)
	if err != nil {
		return "", err
	}
	boot := !isAttached(vm) && fillsBoot(vm, wanted)
	if boot {
		// Without a boot disk there is no guest to answer a request to shut down.
		if err := m.stop(ctx, "poweroff-hard"); err != nil {
			return "", err
		}
	}
	err = m.perform(ctx, asyncCall{
		what:   "attach the disk",
		states: plugStates,
		done:   isAttached,
		send: func(ctx context.Context, vm *api.VM) error {
			disk := expandDisk(wanted, image, serial)
			if boot {
				disk = asBootDisk(vm, disk)
			}
			return m.attachDisk(ctx, disk)
		},
	})
	if err != nil {
		return "", m.conn.addImageUsers(ctx, err, api.ImageInUse(err))
	}
	found := describeDisk(made)
	return found.ID, m.finishAdd(ctx, found, wanted, boot)
}

// finishAdd does what has to wait until a new disk is attached.
func (m *vmClient) finishAdd(ctx context.Context, found tfdisk.Disk, wanted tfdisk.NewDisk, boot bool) error {
	if boot {
		if err := m.updateBootOrder(ctx); err != nil {
			return err
		}
	}
	if wanted.Existing != "" {
		if err := m.noteHolder(ctx, found); err != nil {
			return err
		}
		if err := m.applyNaming(ctx, imageToAttach(wanted), wanted.Arguments); err != nil {
			return err
		}
	}
	return m.grow(ctx, found, wanted.Size)
}

// imageToAttach returns the id of a new disk's image, or -1 for a volatile disk.
func imageToAttach(disk tfdisk.NewDisk) int {
	if id, err := parseID(disk.Existing); err == nil {
		return id
	}
	return disk.Arguments.Int("image_id")
}

// waitForAttachableImage returns an image once it is written and, if it is persistent and
// has just been detached from this VM or another, given back.
func (m *vmClient) waitForAttachableImage(ctx context.Context, id int) (image *api.Image, err error) {
	_, stillAttached := diskWhere(m.last, func(f tfdisk.Disk) bool { return f.Source == source(id, "") })
	err = wait.Until(ctx, fmt.Sprintf("image %d to be ready", id), func(ctx context.Context) (bool, string, error) {
		image, err = m.conn.Image(ctx, id)
		if err != nil {
			return false, "", err
		}
		returning := image.Persistent && !stillAttached && slices.Contains(image.VMs, m.id)
		return !image.State.Unfinished() && !returning, image.State.String(), nil
	})
	if err != nil {
		return nil, err
	}
	return image, m.conn.awaitImage(ctx, m.op, image)
}

// checkSources reads the images of an update's new disks if it also removes a disk. The plan
// may have been refused that, or have been made long ago, and a detach cannot be undone.
func (m *vmClient) checkSources(ctx context.Context, edits []diskdiff.Edit) error {
	if !slices.ContainsFunc(edits, func(edit diskdiff.Edit) bool { return edit.Action == diskdiff.Detach }) {
		return nil
	}
	for _, edit := range edits {
		adds := edit.Action == diskdiff.Add || edit.Action == diskdiff.Rebuild
		_, _, kept := keptImage(m.op.Blocks, edit.Block.KeepAs)
		if !adds || kept || edit.Block.RestoreFrom != "" || edit.Block.Source.Kind != diskdiff.Image {
			continue
		}
		if err := m.checkSource(ctx, edit.Block.Source); err != nil {
			return fmt.Errorf("no disk was changed, since %s cannot be used: %w", edit.Block.Source, err)
		}
	}
	return nil
}

func (m *vmClient) checkSource(ctx context.Context, from diskdiff.Source) error {
	id, err := parseID(from.ID)
	if err != nil {
		return err
	}
	image, err := m.conn.waitForImage(ctx, id, m.conn.Image)
	if err != nil {
		return err
	}
	return m.conn.awaitImage(ctx, m.op, image)
}
