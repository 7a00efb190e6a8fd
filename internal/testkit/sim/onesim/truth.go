package onesim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// VMs lists the VMs that are not DONE, oldest first.
func (c *Cloud) VMs() (list []sim.VM) {
	c.core.Do(func() {
		for _, id := range slices.Sorted(maps.Keys(c.vms)) {
			if v := c.vms[id]; v.state != done {
				list = append(list, sim.VM{
					ID: strconv.Itoa(id), Name: v.name, Type: v.template.get("MEMORY"),
					Running: v.state.guestRuns(), Stops: v.stops,
				})
			}
		}
	})
	return list
}

// Disks lists the disks of VMs under their DISK_ID, and the images that clients
// made under the image's id. A persistent image in use is listed once, as its
// VM's disk, and keeps its identity when it is detached.
func (c *Cloud) Disks() (list []sim.Disk) {
	c.core.Do(func() {
		for _, v := range c.vms {
			for _, d := range v.disks {
				if d.data != nil {
					list = append(list, sim.Disk{
						Identity: d.data.identity, ID: d.vector["DISK_ID"], VM: strconv.Itoa(v.id),
						Device: d.vector["TARGET"], MiB: int64(d.data.mib), Type: d.vector["CACHE"],
						Boot: d.boot, DiesWithVM: !d.persistent(), Contents: d.data.contents,
					})
				}
			}
		}
		for _, img := range c.images {
			if img.seeded || isSnapshotName(img.name) {
				continue
			}
			if d := img.data; d != nil && (!img.persistent || img.holds == 0) {
				list = append(list, sim.Disk{Identity: d.identity, ID: strconv.Itoa(img.id), MiB: int64(d.mib), Contents: d.contents})
			}
		}
	})
	slices.SortFunc(list, func(a, b sim.Disk) int { return int(a.Identity - b.Identity) })
	return list
}

// isSnapshotName tells the provider's snapshots from other images, which oned does not.
func isSnapshotName(name string) bool { return strings.HasPrefix(name, "multidisk-snapshot-") }

// Snapshots implements [sim.Snapshotter].
func (c *Cloud) Snapshots() (list []sim.Disk) {
	c.core.Do(func() {
		for _, id := range slices.Sorted(maps.Keys(c.images)) {
			img := c.images[id]
			if !isSnapshotName(img.name) {
				continue
			}
			disk := sim.Disk{ID: strconv.Itoa(id), MiB: int64(img.size)}
			if img.data != nil {
				disk.Identity, disk.Contents = img.data.identity, img.data.contents
			}
			list = append(list, disk)
		}
	})
	return list
}

// Shows implements [sim.Console]. Only a disk that is an image has a name and attributes.
func (c *Cloud) Shows(disk sim.Identity) (name string, metadata map[string]string) {
	metadata = map[string]string{}
	c.core.Do(func() {
		img := c.holderOf(disk).image
		if img == nil {
			return
		}
		name = img.name
		for _, a := range img.template {
			if a.vector == nil {
				metadata[a.name] = a.value
			}
		}
	})
	return name, metadata
}

// holder is where a disk's data is: on a VM, in an image, or both.
type holder struct {
	data  *data
	vm    *vm
	disk  *disk
	image *image
}

func (c *Cloud) holderOf(identity sim.Identity) (h holder) {
	for _, img := range c.images {
		if img.data != nil && img.data.identity == identity {
			h.data, h.image = img.data, img
		}
	}
	for _, v := range c.vms {
		for _, d := range v.disks {
			if d.data != nil && d.data.identity == identity {
				return holder{d.data, v, d, h.image}
			}
		}
	}
	return h
}

// withDisk calls f under the lock. If f is to change what oned knows, the work
// in flight on the disk's VM finishes first.
func (c *Cloud) withDisk(identity sim.Identity, finish bool, f func(holder) error) (err error) {
	c.core.Do(func() {
		h := c.holderOf(identity)
		if finish && h.vm != nil && h.vm.job != nil {
			h.vm.finish()
			h = c.holderOf(identity)
		}
		if h.data == nil {
			err = fmt.Errorf("disk %d does not exist", identity)
			return
		}
		err = f(h)
	})
	return err
}

// withVM calls f under the lock, once the work in flight on the VM is finished.
func (c *Cloud) withVM(id string, f func(*vm) error) (err error) {
	c.core.Do(func() {
		v := c.vmByText(id)
		if v != nil {
			v.finish()
		}
		if v == nil || v.state == done {
			err = fmt.Errorf("VM %q does not exist", id)
			return
		}
		err = f(v)
	})
	return err
}

func (c *Cloud) vmByText(id string) *vm {
	n, err := strconv.Atoi(id)
	if err != nil {
		return nil
	}
	return c.vms[n]
}

// Write sets a disk's contents, as a guest would.
func (c *Cloud) Write(disk sim.Identity, contents string) error {
	return c.withDisk(disk, false, func(h holder) error {
		h.data.contents = contents
		return nil
	})
}

// GrowDisk gives a disk a larger size. An image that no VM holds cannot grow.
func (c *Cloud) GrowDisk(disk sim.Identity, mib int64) error {
	return c.withDisk(disk, true, func(h holder) error {
		if h.disk == nil {
			return fmt.Errorf("disk %d is not attached, and OpenNebula cannot resize an image", disk)
		}
		if int(mib) <= h.data.mib {
			return fmt.Errorf("disk %d has %d MiB and cannot grow to %d", disk, h.data.mib, mib)
		}
		h.data.mib = int(mib)
		h.disk.vector.setInt("SIZE", h.data.mib)
		if h.image != nil && !c.options.CopyingDatastore {
			h.image.size = h.data.mib
		}
		return nil
	})
}

// AttachDisk attaches a new volatile disk at the first free vd device.
func (c *Cloud) AttachDisk(vmID string, mib int64) (identity sim.Identity, err error) {
	err = c.withVM(vmID, func(v *vm) error {
		d, err := c.newDisk(c.admin, vector{"TYPE": "fs", "DEV_PREFIX": "vd", "SIZE": fmt.Sprint(mib)}, false)
		if err != nil {
			return err
		}
		if err := c.plug(v, d); err != nil {
			return err
		}
		identity = d.data.identity
		return nil
	})
	return identity, err
}

// DetachDisk detaches a disk, which destroys it unless its image is persistent.
func (c *Cloud) DetachDisk(disk sim.Identity) error {
	return c.withDisk(disk, true, func(h holder) error {
		if h.disk == nil {
			return fmt.Errorf("disk %d is not attached", disk)
		}
		h.vm.removeDisk(h.disk)
		return nil
	})
}

// DeleteVM terminates a VM. It stays readable, as DONE.
func (c *Cloud) DeleteVM(vmID string) error {
	return c.withVM(vmID, func(v *vm) error {
		c.end(v)
		return nil
	})
}
