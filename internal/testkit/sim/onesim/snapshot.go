package onesim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type snapshot struct {
	vector   vector
	contents string
}

func (d *disk) activate(id int) {
	for _, s := range d.snapshots {
		delete(s.vector, "ACTIVE")
	}
	d.snapshots[id].vector["ACTIVE"] = "YES"
}

func (c *Cloud) vmDiskSnapshot(q *call, v *vm) (any, error) {
	d := v.disk(q.int(1))
	transient, ok := map[State]State{Running: diskSnapshot, Poweroff: diskSnapshotPoweroff}[v.state]
	switch {
	case d == nil:
		return nil, refuse(codeAction, "VM disk does not exist")
	case isVolatile(d.vector):
		return nil, refuse(codeAction, "Cannot make snapshots on volatile disks")
	case !ok:
		return nil, refuse(codeAction, "Could not create a new disk snapshot for VM %d, wrong state %s.", v.id, v.state)
	case strings.Contains(q.string(2), cdataEnd):
		return nil, refuse(codeAction, "Invalid snapshot name")
	}
	id, total := len(d.snapshots), max(d.vector.int("DISK_SNAPSHOT_TOTAL_SIZE"), 0)
	s := vector{"NAME": q.string(2), "SIZE": d.vector["SIZE"], "DATE": fmt.Sprint(c.core.Now().Unix())}
	s.setInt("ID", id)
	s.setInt("PARENT", slices.IndexFunc(d.snapshots, func(s snapshot) bool { return s.vector.yes("ACTIVE") }))
	d.snapshots = append(d.snapshots, snapshot{s, d.data.contents})
	d.vector["DISK_SNAPSHOT_ACTIVE"] = "YES"
	d.vector.setInt("DISK_SNAPSHOT_ID", id)
	d.vector.setInt("DISK_SNAPSHOT_TOTAL_SIZE", total+d.size())
	c.operate(q, v, transient, "DISKSNAPSHOTCREATE", func(ok bool) {
		delete(d.vector, "DISK_SNAPSHOT_ACTIVE")
		delete(d.vector, "DISK_SNAPSHOT_ID")
		if ok {
			d.activate(id)
			return
		}
		d.snapshots = d.snapshots[:id]
		d.vector.setInt("DISK_SNAPSHOT_TOTAL_SIZE", total)
	})
	return id, nil
}

// vmDiskRevert puts back the size as well as the contents.
func (c *Cloud) vmDiskRevert(q *call, v *vm) (any, error) {
	d, id := v.disk(q.int(1)), q.int(2)
	switch {
	case d == nil:
		return nil, refuse(codeAction, "VM disk does not exist")
	case v.state != Poweroff:
		return nil, refuse(codeAction, "Could not revert to disk snapshot for VM %d, wrong state %s.", v.id, v.state)
	case id < 0 || id >= len(d.snapshots):
		return nil, refuse(codeAction, "Snapshot does not exist")
	}
	c.operate(q, v, diskRevertPoweroff, transferDriver, func(ok bool) {
		if s := d.snapshots[id]; ok {
			d.activate(id)
			d.vector["SIZE"] = s.vector["SIZE"]
			d.data.mib, d.data.contents = d.size(), s.contents
		}
	})
	return v.id, nil
}

// vmSnapshot takes a snapshot of the whole system, which bars no disk call.
func (c *Cloud) vmSnapshot(q *call, v *vm) (any, error) {
	if v.state != Running {
		return nil, refuse(codeAction, "Could not create a new snapshot for VM %d, wrong state %s.", v.id, v.state)
	}
	if strings.Contains(q.string(1), cdataEnd) {
		return nil, refuse(codeAction, "Invalid snapshot name")
	}
	id := len(v.template.vectors("SNAPSHOT"))
	c.operate(q, v, hotplugSnapshot, "SNAPSHOTCREATE", func(ok bool) {
		if ok {
			v.template.add("SNAPSHOT", vector{
				"HYPERVISOR_ID": "dummy-snap", "NAME": q.string(1), "SNAPSHOT_ID": strconv.Itoa(id),
				"SYSTEM_DISK_SIZE": v.template.get("MEMORY"), "TIME": fmt.Sprint(c.core.Now().Unix()),
			})
		}
	})
	return id, nil
}

// vmDiskSaveAs copies a disk to a new image. The VM is stable again one stage
// before the image is ready or has failed, so only the image tells the outcome.
func (c *Cloud) vmDiskSaveAs(q *call, v *vm) (any, error) {
	d, snapshotID := v.disk(q.int(1)), q.int(4)
	transient, ok := map[State]State{
		Running: saveAs, Poweroff: saveAsPoweroff, Suspended: saveAsSuspended,
		Undeployed: saveAsUndeployed, Stopped: saveAsStopped,
	}[v.state]
	switch {
	case !ok:
		return nil, refuse(codeInternal, "VM has to be RUNNING, POWEROFF or SUSPENDED to save disks.")
	case d == nil:
		return nil, refuse(codeInternal, "Cannot use DISK. DISK does not exist.")
	case d.image == nil:
		return nil, refuse(codeInternal, "Cannot use DISK. DISK does not have a valid IMAGE_ID.")
	case snapshotID < -1 || snapshotID >= len(d.snapshots):
		return nil, refuse(codeInternal, "Cannot use DISK. Snapshot does not exist.")
	case d.image.kind == imageCDROM:
		return nil, refuse(codeInternal, "Cannot save_as image of type CDROM")
	}
	kind, err := d.image.kind, c.checkImageName(q.user, q.string(2))
	if err == nil && q.string(3) != "" {
		kind, err = imageType(q.string(3))
	}
	if err != nil {
		return nil, coded(codeAllocate, imageAllocation, err)
	}
	if err := c.checkQuota(q.user, q.user, Quota{Images: 1, ImageMiB: d.size()}); err != nil {
		return nil, err
	}
	img := c.addImage(q.user, q.string(2), template{
		{name: "DEV_PREFIX", value: d.vector["DEV_PREFIX"]},
		{name: "SAVED_DISK_ID", value: d.vector["DISK_ID"]},
		{name: "SAVED_IMAGE_ID", value: d.vector["IMAGE_ID"]},
		{name: "SAVED_VM_ID", value: strconv.Itoa(v.id)},
		{name: "SAVE_AS_HOT", value: "YES"},
	})
	img.kind, img.size, img.format, img.datastore = kind, d.size(), "save_as", d.image.datastore
	d.vector["HOTPLUG_SAVE_AS_ACTIVE"] = "YES"
	d.vector.setInt("HOTPLUG_SAVE_AS_SNAPSHOT_ID", snapshotID)
	c.operate(q, v, transient, transferDriver, func(bool) {
		delete(d.vector, "HOTPLUG_SAVE_AS_ACTIVE")
		delete(d.vector, "HOTPLUG_SAVE_AS_SNAPSHOT_ID")
		contents := d.data.contents
		if snapshotID >= 0 {
			contents = d.snapshots[snapshotID].contents
		}
		c.later(q.kind, func() {
			img.format = d.vector["FORMAT"]
			img.template.remove("SAVE_AS_HOT")
			c.conclude(img, q.fault, transferDriver, contents)
		})
	})
	return img.id, nil
}
