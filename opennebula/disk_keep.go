package opennebula

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// changeName gives a disk whose image is persistent a keep_as name, or takes its name off.
func (m *vmClient) changeName(ctx context.Context, known tfdisk.Disk, block tfdisk.Arguments, name string) error {
	vm, err := m.waitStable(ctx)
	if err != nil {
		return err
	}
	disk, ok := attached(vm, known)
	if !ok {
		return errDetached
	}
	image, err := m.conn.Image(ctx, disk.Image())
	if err != nil {
		return err
	}
	note := heldBy(vm, noteOf(image))
	note.keepAs, note.owner = name, ""
	// A block that names the image itself only borrows it.
	if name == "" && blockSource(block) != known.Source {
		note.owner = ownerKey(vm.ID, disk)
	}
	return m.conn.writeNote(ctx, image, note)
}

func heldBy(vm *api.VM, note imageNote) imageNote {
	note.lastVM, note.lastVMName = strconv.Itoa(vm.ID), vm.Name
	return note
}

// noteHolder notes a VM on the image of a kept disk. Only messages use that, so a
// refusal, such as that of a locked image, is no error.
func (m *vmClient) noteHolder(ctx context.Context, disk tfdisk.Disk) error {
	vm, err := m.waitStable(ctx, api.Pending, api.Cloning)
	if err != nil {
		return err
	}
	image, err := m.conn.imageIfAny(ctx, disk.Source.ID)
	if note := noteOf(image); hasNote(image) && note != heldBy(vm, note) {
		err = m.conn.writeNote(ctx, image, heldBy(vm, note))
	}
	if api.Inaccessible(err) {
		m.op.Warn("A later plan may not say which VM had "+disk.Source.String(), err.Error())
		return nil
	}
	return err
}

// saveAndDetach turns a disk into a persistent image with a name. The VM is off for that, so that
// no write comes after the copy. The copy counts as the kept disk from the moment of the detach.
func (m *vmClient) saveAndDetach(ctx context.Context, known tfdisk.Disk, name string) (string, error) {
	if err := m.stop(ctx, m.shutdown("poweroff")); err != nil {
		return "", err
	}
	image, err := m.saveUnderName(ctx, known, name)
	if err != nil {
		return "", fmt.Errorf("saving the disk, which stays attached: %w", err)
	}
	if vm, err := m.read(ctx); err != nil || vm.State() != api.Poweroff {
		return "", errors.Join(err, errors.New("the disk stays attached, since the VM may have run after its copy"))
	}

	// A detach that fails may have damaged the disk, so the best outcome is still to finish it.
	err = m.detach(ctx, known)
	if !errors.Is(err, errNotDone) {
		return fmt.Sprint("image ", image.ID), m.thenSweep(ctx, err)
	}
	if err = m.detach(ctx, known); err == nil {
		return fmt.Sprint("image ", image.ID), m.sweep(ctx)
	}
	return "", errors.Join(fmt.Errorf("%w. The disk's data is kept in image %d. A failed detach can damage the disk, "+
		"so keep that image even after the next apply has made another", err, image.ID), m.spareCopy(ctx, image, known))
}

// spareCopy makes a copy an ordinary image, which is neither the kept disk nor a leftover.
func (m *vmClient) spareCopy(ctx context.Context, image *api.Image, of tfdisk.Disk) error {
	vm, err := m.waitStable(ctx)
	if err != nil {
		return err
	}
	if _, stays := attached(vm, of); !stays {
		return m.sweep(ctx)
	}
	if err := m.conn.writeNote(ctx, image, imageNote{}); err != nil {
		return err
	}
	return m.thenSweep(ctx, m.conn.leaveDraftName(ctx, image, "rescued"))
}

func (m *vmClient) saveUnderName(ctx context.Context, known tfdisk.Disk, name string) (*api.Image, error) {
	note := imageNote{
		keepAs: name, madeFrom: known.Source.ID, copyOfVM: strconv.Itoa(m.id), copyOfDisk: diskKey(known),
	}
	draft := draftName(name, note.copyOfVM, note.copyOfDisk)
	old, err := m.conn.finishedDraft(ctx, draft)
	switch {
	case old == nil:
	case hasNote(old):
		err = m.conn.leaveDraftName(ctx, old, "rescued")
	default:
		err = m.conn.deleteImage(ctx, old, m.conn.Image) // the guest may have written since
	}
	if err != nil {
		return nil, err
	}
	_, image, err := m.saveAs(ctx, known, draft)
	if err != nil {
		return nil, err
	}
	if err := m.listForSweep(ctx, strconv.Itoa(image.ID)); err != nil {
		return nil, err
	}
	return image, m.conn.writeNote(ctx, image, note)
}

// diskKey tells a disk from all others that its VM has had.
func diskKey(disk tfdisk.Disk) string { return disk.ID + " " + disk.Identity }

// isStaleCopy reports whether an image was saved from a disk that was not detached after that, and
// may have been written to since. A VM that has been terminated still lists its disks.
func (c *connection) isStaleCopy(ctx context.Context, image *api.Image) (bool, error) {
	note := noteOf(image)
	if note.copyOfVM == "" {
		return false, nil
	}
	id, err := parseID(note.copyOfVM)
	if err != nil {
		return false, err
	}
	vm, err := c.VM(ctx, id)
	if api.Inaccessible(err) {
		return false, fmt.Errorf("image %d is a copy of a disk of VM %d, and only that VM shows whether it is the "+
			"latest. If it is, remove COPY_OF_VM from its attribute %s, and else delete it: %w",
			image.ID, id, noteKey, err)
	}
	if err != nil {
		return false, err
	}
	_, stale := diskWhere(vm, func(disk tfdisk.Disk) bool { return diskKey(disk) == note.copyOfDisk })
	return stale, nil
}

// acceptCopy makes a copy the kept disk for good, once the disk that it was saved from is detached.
func (m *vmClient) acceptCopy(ctx context.Context, image *api.Image) error {
	note := noteOf(image)
	note.lastVM, note.copyOfVM, note.copyOfDisk = note.copyOfVM, "", ""
	if err := m.conn.nameDraft(ctx, m.op.Request, image, m.keptImageName(note.keepAs)); err != nil {
		return err
	}
	return m.conn.writeNote(ctx, image, note)
}
