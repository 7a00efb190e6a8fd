package opennebula

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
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
	return m.conn.describeDisks(ctx, vm, listedDisks(m.prior, vm))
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

// Change implements [tfdisk.VM]. The rules let no setting change in place.
func (m *vmClient) Change(ctx context.Context, known tfdisk.Disk, change diskapply.Change) error {
	mib := int(change.Size / diskdiff.MiB)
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
	if id := wanted.Arguments.Int("image_id"); id >= 0 && !isAttached(vm) {
		image, err = m.waitForAttachableImage(ctx, id)
		if err != nil {
			return "", err
		}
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
			disk := expandDisk(wanted, image)
			if boot {
				disk = asBootDisk(vm, disk)
			}
			return m.conn.AttachDisk(ctx, m.id, disk)
		},
	})
	if err != nil {
		return "", m.conn.addImageUsers(ctx, err, api.ImageInUse(err))
	}
	found := describeDisk(made)
	if boot {
		if err := m.updateBootOrder(ctx); err != nil {
			return found.ID, err
		}
	}
	return found.ID, m.Change(ctx, found, diskapply.Change{Size: wanted.Size})
}

// waitForAttachableImage returns an image once it is written and, if it is persistent and
// has just been detached from this VM, given back.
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
	return image, err
}

// Remove implements [tfdisk.VM].
func (m *vmClient) Remove(ctx context.Context, known tfdisk.Disk, step diskdiff.Step) (string, error) {
	if err := m.prepareRemoval(ctx, known, step); err != nil {
		return "", err
	}
	if !step.Save {
		return known.Source.String(), m.detach(ctx, known)
	}
	image, err := m.save(ctx, known)
	if err != nil {
		return "", fmt.Errorf("saving the disk, which stays attached: %w", err)
	}
	kept := fmt.Sprintf("image %d (%s)", image.ID, image.Name)
	if err := m.detach(ctx, known); err != nil {
		// oned lists a disk whose removal from storage failed half way as it lists a sound one.
		return "", fmt.Errorf("%w. The disk's data is kept in %s. A failed detach can damage the disk, "+
			"so keep that image even after the next apply has made another", err, kept)
	}
	return kept, nil
}

func (m *vmClient) prepareRemoval(ctx context.Context, known tfdisk.Disk, step diskdiff.Step) error {
	if step.Boot {
		return m.beginRebuild(ctx, known)
	}
	if step.Downtime || tfdisk.PolicyOf(m.op.Request).OnDowntime != diskdiff.Refuse {
		return nil
	}
	vm, err := m.waitStable(ctx)
	if err == nil && vm.State() == api.Running {
		return errors.New(`the VM has been started since the plan, and on_downtime is "error"; plan again`)
	}
	return err
}

// checkSources reads the images of an update's new disks if it also removes a disk. The plan
// may have been refused that, or have been made long ago, and a detach cannot be undone.
func (m *vmClient) checkSources(ctx context.Context, edits []diskdiff.Edit) error {
	if !slices.ContainsFunc(edits, func(edit diskdiff.Edit) bool { return edit.Action == diskdiff.Detach }) {
		return nil
	}
	for _, edit := range edits {
		adds := edit.Action == diskdiff.Add || edit.Action == diskdiff.Rebuild
		if !adds || edit.Block.Source.Kind != diskdiff.Image {
			continue
		}
		id, err := parseID(edit.Block.Source.ID)
		if err == nil {
			_, err = m.conn.waitForImage(ctx, id, m.conn.Image)
		}
		if err != nil {
			return fmt.Errorf("no disk was changed, since %s cannot be used: %w", edit.Block.Source, err)
		}
	}
	return nil
}

func (m *vmClient) detach(ctx context.Context, known tfdisk.Disk) error {
	// The call names only an id, so it rests on no read older than it must.
	m.last = nil
	return m.perform(ctx, asyncCall{
		what:   "detach the disk",
		states: plugStates,
		done: func(vm *api.VM) bool {
			_, ok := attached(vm, known)
			return !ok
		},
		send: func(ctx context.Context, vm *api.VM) error {
			disk, _ := attached(vm, known) // done has just found it
			if err := m.recordSize(ctx, disk, false); err != nil {
				return err
			}
			return m.conn.DetachDisk(ctx, m.id, disk.ID())
		},
	})
}

// save copies a disk to a new image, and returns that once it is ready. The VM
// is stable again before then, so only the image tells the outcome.
func (m *vmClient) save(ctx context.Context, known tfdisk.Disk) (*api.Image, error) {
	now := time.Now().UTC().Format("20060102-150405")
	name := fmt.Sprintf("vm-%d-disk-%s-%s-%s", m.id, known.ID, now, strings.ToLower(rand.Text()[:6]))
	id, oldError := -1, ""
	err := m.perform(ctx, asyncCall{
		what:   "save the disk",
		states: plugStates,
		done:   func(*api.VM) bool { return id >= 0 },
		send: func(ctx context.Context, vm *api.VM) (err error) {
			disk, ok := attached(vm, known)
			if !ok {
				return errDetached
			}
			oldError = vm.LastError()
			isNew := func(*api.Image) bool { return true } // no other image has this name
			id, err = m.conn.makeImage(ctx, name, isNew, func(ctx context.Context) (int, error) {
				return m.conn.SaveDisk(ctx, m.id, disk.ID(), name)
			})
			if errors.Is(err, httpclient.ErrOutcomeUnknown) {
				return errors.New(err.Error()) // it has been looked up, and is not to be repeated
			}
			return err
		},
	})
	if err != nil && id < 0 {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w; the unfinished copy is image %d", err, id)
	}
	image, err := m.conn.waitForImage(ctx, id, m.conn.Image)
	if err == nil {
		return image, nil
	}
	if reason := m.last.LastError(); reason != oldError && (image == nil || image.Template.Get("ERROR") == "") {
		err = fmt.Errorf("%w: %s", err, reason)
	}
	if image != nil && image.State == api.ImageError {
		err = errors.Join(err, m.conn.deleteImage(ctx, image, m.conn.Image))
	}
	return nil, err
}
