package onesim

import (
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func (c *Cloud) vmAttach(q *call, v *vm) (any, error) {
	t, err := parseTemplate(q.string(1))
	if err != nil {
		return nil, err
	}
	if key := q.user.setsRestricted(t, c.restrictedInVM); key != "" {
		return nil, q.user.denied("DISK includes a restricted attribute %s.", key)
	}
	if !v.placed {
		return nil, refuse(codeAction, "VM is not running in any host")
	}
	transient, ok := map[State]State{Running: hotplug, Poweroff: attachPoweroff}[v.state]
	if !ok {
		return nil, refuse(codeAction, "Could not attach a new disk to VM %d, wrong state %s.", v.id, v.state)
	}
	if t.vector("DISK") == nil || !t.storable() {
		return nil, refuse(codeAction, "Internal error parsing DISK attribute")
	}
	d, err := c.newDisk(q.user, t.vector("DISK"), false)
	if err == nil {
		err = c.checkQuota(q.user, v.owner, Quota{SystemDiskMiB: systemSize(d)})
	}
	if err == nil {
		err = c.plug(v, d)
	}
	if err != nil {
		return nil, coded(codeAction, "", err)
	}
	d.vector["ATTACH"] = "YES"
	c.operate(q, v, transient, "ATTACHDISK", func(ok bool) {
		delete(d.vector, "ATTACH")
		if !ok {
			v.removeDisk(d)
		}
	})
	return v.id, nil
}

// vmDetach protects nothing: not the boot disk, nor a disk with snapshots.
func (c *Cloud) vmDetach(q *call, v *vm) (any, error) {
	transient, ok := map[State]State{Running: hotplug, Poweroff: detachPoweroff}[v.state]
	if !ok {
		return nil, refuse(codeAction, "Could not detach disk from VM %d, wrong state %s.", v.id, v.state)
	}
	d := v.disk(q.int(1))
	if d == nil {
		return nil, refuse(codeAction, "Could not detach disk with DISK_ID %d, it does not exist.", q.int(1))
	}
	d.vector["ATTACH"] = "YES"
	c.operate(q, v, transient, "DETACHDISK", func(ok bool) {
		delete(d.vector, "ATTACH")
		if ok {
			v.removeDisk(d)
		} else if c.options.WipingDetach && !d.persistent() {
			d.data.contents = ""
		}
	})
	return v.id, nil
}

// vmDiskResize shows the new SIZE at once, long before the disk has it.
func (c *Cloud) vmDiskResize(q *call, v *vm) (any, error) {
	size, err := strconv.Atoi(q.string(2))
	if err != nil {
		return nil, refuse(codeAction, "Disk SIZE is not a valid integer")
	}
	d := v.disk(q.int(1))
	if d == nil {
		return nil, refuse(codeAction, "VM disk does not exist")
	}
	before := d.size()
	if size <= before {
		return nil, refuse(codeAction, "New disk size has to be greater than current one")
	}
	if d.persistent() {
		err = q.user.authorize(manage, &d.image.object)
	} else {
		err = c.checkQuota(q.user, v.owner, Quota{SystemDiskMiB: size - before})
	}
	if err != nil {
		return nil, err
	}
	transient, ok := map[State]State{Running: diskResize, Poweroff: diskResizePoweroff, Undeployed: diskResizeUndeployed}[v.state]
	if !ok {
		return nil, refuse(codeAction, "Could not resize disk for VM %d, wrong state %s.", v.id, v.state)
	}
	d.vector["RESIZE"] = "YES"
	d.vector.setInt("SIZE_PREV", before)
	d.vector.setInt("SIZE", size)
	// qemu-img, which resizes the disks of a VM that is off, refuses to shrink one.
	if size < d.data.mib && v.state != Running {
		q.fault = sim.WorkFails
	}
	c.operate(q, v, transient, "RESIZEDISK", func(ok bool) {
		delete(d.vector, "RESIZE")
		delete(d.vector, "SIZE_PREV")
		if !ok {
			d.vector.setInt("SIZE", before)
			return
		}
		// oned compares with SIZE alone, which can be less than the disk has.
		if size < d.data.mib {
			d.data.contents = ""
		}
		d.data.mib = size
		if img := d.image; d.persistent() && !c.options.CopyingDatastore {
			c.later(q.kind, func() { img.size = img.data.mib })
		}
	})
	return q.int(1), nil
}
