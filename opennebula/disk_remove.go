package opennebula

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Remove implements [tfdisk.VM].
func (m *vmClient) Remove(ctx context.Context, known tfdisk.Disk, step diskdiff.Step) (string, error) {
	m.mayDetach = false
	kept, err := m.remove(ctx, known, step)
	if err != nil && !m.mayDetach {
		err = tfdisk.UntouchedError{Err: err}
	}
	return kept, err
}

func (m *vmClient) remove(ctx context.Context, known tfdisk.Disk, step diskdiff.Step) (string, error) {
	if err := m.prepareRemoval(ctx, known, step); err != nil {
		return "", err
	}
	switch {
	case step.Save && step.KeepAs != "":
		return m.saveAndDetach(ctx, known, step.KeepAs)
	case step.Save:
		return m.rescue(ctx, known)
	case isOwned(known) && step.Action == diskdiff.Delete:
		return "", m.deleteOwned(ctx, known)
	case step.Restore != "" && known.Reattaches && !isOwned(known):
		return m.removeRestoredOver(ctx, known, step)
	case isOwned(known):
		if err := m.disown(ctx, known); err != nil {
			return "", err
		}
	case known.KeepAs != "":
		if err := m.noteHolder(ctx, known); err != nil {
			return "", err
		}
	}
	return known.Source.String(), m.detach(ctx, known)
}

// rescue saves a disk as an ordinary image, and detaches it.
func (m *vmClient) rescue(ctx context.Context, known tfdisk.Disk) (string, error) {
	now := time.Now().UTC().Format("20060102-150405")
	name := fmt.Sprintf("vm-%d-disk-%s-%s-%s", m.id, known.ID, now, strings.ToLower(rand.Text()[:6]))
	_, image, err := m.saveAs(ctx, known, name)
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
			err := m.conn.DetachDisk(ctx, m.id, disk.ID())
			m.mayDetach = m.mayDetach || !certainlyRefused(err)
			return err
		},
	})
}

// saveAs copies a disk to a new image, and returns that once it is ready. The VM
// is stable again before then, so only the image tells the outcome. Even with an
// error it returns the image's id, or -1 if there is none.
func (m *vmClient) saveAs(ctx context.Context, known tfdisk.Disk, name string) (int, *api.Image, error) {
	id, oldError := -1, ""
	err := m.perform(ctx, asyncCall{
		what:   "save the disk",
		states: saveStates,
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
		return id, nil, err
	}
	if err != nil {
		return id, nil, fmt.Errorf("%w; the unfinished copy is image %d", err, id)
	}
	image, err := m.conn.waitForImage(ctx, id, m.conn.Image)
	if err == nil {
		return id, image, nil
	}
	if reason := m.last.LastError(); reason != oldError && (image == nil || image.Template.Get("ERROR") == "") {
		err = fmt.Errorf("%w: %s", err, reason)
	}
	if image != nil && image.State == api.ImageError {
		err = errors.Join(err, m.conn.deleteImage(ctx, image, m.conn.Image))
	}
	return id, nil, err
}
