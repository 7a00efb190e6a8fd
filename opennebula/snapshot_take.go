package opennebula

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// saveStates are those in which oned saves a disk as an image.
var saveStates = []api.State{api.Running, api.Poweroff, api.Suspended, api.Stopped, api.Undeployed}

// equalsItsImage reports whether a disk has never been written to, so that a clone of its image is a copy of it.
func equalsItsImage(vm *api.VM, disk api.Disk) bool {
	waits := slices.Contains([]api.State{api.Hold, api.Pending, api.Cloning}, vm.State()) && len(vm.History) == 0
	return (waits || neverRan(vm)) && !disk.Yes("PERSISTENT")
}

// uncopyableDisk says why no snapshot can be taken of a VM's disk, or returns "".
func uncopyableDisk(vm *api.VM, disk api.Disk) string {
	switch state := vm.State(); {
	case disk.Image() < 0:
		return "OpenNebula cannot save a volatile disk"
	case isCDROM(disk):
		return "a CD-ROM holds no data of the VM's"
	case state.Stable() && !slices.Contains(saveStates, state) && !equalsItsImage(vm, disk):
		return wrongState("save a disk", state, saveStates)
	default:
		return ""
	}
}

// uncopyableImage is the same for a standalone image.
func uncopyableImage(image *api.Image) string {
	switch kind := image.Type(); {
	case kind != "OS" && kind != "DATABLOCK":
		return "an image of the type " + kind + " holds no disk's data"
	case image.State == api.ImageError, image.State == api.ImageDisabled:
		return "OpenNebula copies no image in the state " + image.State.String()
	case len(image.Snapshots) > 0 && len(image.VMs) == 0:
		return "OpenNebula clones no image that has snapshots of its own"
	default:
		return ""
	}
}

// aboutAnother keeps a VM that is gone from passing for the request's own resource.
func aboutAnother(err error) error {
	if errors.Is(err, lifecycle.ErrGone) {
		return errors.New(err.Error())
	}
	return err
}

// WhileStopped implements [tfdisk.Snapshots].
func (s imageSnapshots) WhileStopped(ctx context.Context, text string, work func(context.Context) error) error {
	id, err := parseID(text)
	if err != nil {
		return err
	}
	m := otherVMClient(s.conn, id)
	release, err := m.ownPower(ctx)
	if err != nil {
		return err
	}
	defer release()
	vm, err := m.waitStable(ctx)
	if err != nil {
		return aboutAnother(err)
	}
	m.stopped = needsRestart(vm)
	return aboutAnother(wait.Restoring(ctx, func(ctx context.Context) error {
		if err := m.stop(ctx, "poweroff"); err != nil {
			return err
		}
		if err := work(ctx); err != nil {
			return err
		}
		m.last = nil
		vm, err := m.waitStable(ctx)
		if err == nil && vm.State() == api.Running {
			err = errors.New("someone started the VM during the copies, so they may not be consistent")
		}
		return err
	}, m.restart))
}

// Start implements [tfdisk.Snapshots]. A disk is read until its copy has ended, so it waits for that.
func (s imageSnapshots) Start(ctx context.Context, vm string, disk tfdisk.Disk, tags tfdisk.Tags) (string, error) {
	c := &imageCopy{conn: s.conn, name: snapshotName(tags, disk), tags: maps.Clone(tags), id: -1}
	var err error
	if vm == "" {
		err = c.ofImage(ctx, disk.ID)
	} else {
		err = c.ofDisk(ctx, vm, disk)
	}
	if c.id < 0 {
		return "", aboutAnother(err)
	}
	return strconv.Itoa(c.id), aboutAnother(err)
}

// imageCopy takes one snapshot.
type imageCopy struct {
	conn *connection
	name string
	tags tfdisk.Tags
	// id is -1 until oned has made the image.
	id int
}

func (c *imageCopy) ofDisk(ctx context.Context, text string, known tfdisk.Disk) error {
	id, err := parseID(text)
	if err != nil {
		return err
	}
	// oned saves one disk of a VM at a time.
	release, err := c.conn.turns.Lock(ctx, fmt.Sprint("save ", id))
	if err != nil {
		return err
	}
	defer release()
	m := otherVMClient(c.conn, id)
	vm, err := m.waitStable(ctx, api.Pending, api.Cloning)
	if err != nil {
		return err
	}
	c.tags[tfdisk.TimeTag] = time.Now().UTC().Format(time.RFC3339Nano)
	if disk, ok := attached(vm, known); ok && equalsItsImage(vm, disk) {
		return c.ofImage(ctx, known.Source.ID)
	}
	var image *api.Image
	if c.id, image, err = m.saveAs(ctx, known, c.name); err != nil {
		return err
	}
	return c.finish(ctx, image, int(known.Size/diskdiff.MiB))
}

// ofImage clones an image, unless it is persistent and a VM has it, which oned refuses.
func (c *imageCopy) ofImage(ctx context.Context, text string) error {
	id, err := parseID(text)
	if err != nil {
		return err
	}
	from, err := c.conn.waitForImage(ctx, id, c.conn.Image)
	if err != nil {
		return err
	}
	if from.Persistent && len(from.VMs) > 0 {
		m := otherVMClient(c.conn, from.VMs[0])
		vm, err := m.waitStable(ctx)
		if err != nil && !errors.Is(err, lifecycle.ErrGone) {
			return fmt.Errorf("image %d is persistent, and can be copied only through VM %d: %w", id, m.id, err)
		}
		if err == nil && slices.ContainsFunc(vm.Disks(), func(disk api.Disk) bool { return disk.Image() == id }) {
			return c.throughVM(ctx, vm, from)
		}
		if _, err := m.releasedImage(ctx, text); err != nil {
			return err
		}
	}
	return c.clone(ctx, from)
}

func (c *imageCopy) throughVM(ctx context.Context, vm *api.VM, image *api.Image) error {
	disk, _ := diskWhere(vm, func(disk tfdisk.Disk) bool { return disk.Source == source(image.ID, "") })
	known := describeDisk(disk)
	known.Size = diskdiff.Size(persistentMiB(vm.ID, disk, image)) * diskdiff.MiB
	return c.ofDisk(ctx, strconv.Itoa(vm.ID), known)
}

func (c *imageCopy) clone(ctx context.Context, from *api.Image) (err error) {
	isNew := func(*api.Image) bool { return true } // no other image has this name
	c.id, err = c.conn.makeImage(ctx, c.name, isNew, func(ctx context.Context) (int, error) {
		return c.conn.CloneImage(ctx, from.ID, c.name, from.Datastore)
	})
	if err != nil {
		return err
	}
	image, err := c.conn.waitForImage(ctx, c.id, c.conn.Image)
	if err != nil {
		return err
	}
	return c.finish(ctx, image, imageMiB(from))
}

// finish makes a copy a snapshot. That is never persistent, so that no VM can write to it.
func (c *imageCopy) finish(ctx context.Context, image *api.Image, mib int) error {
	if image.Persistent {
		if err := c.conn.SetImagePersistent(ctx, image.ID, false); err != nil {
			return fmt.Errorf("protecting image %d from writes: %w", image.ID, err)
		}
	}
	return c.conn.writeTags(ctx, image, c.tags, mib)
}
