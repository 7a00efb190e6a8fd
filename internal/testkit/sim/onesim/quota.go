package onesim

import (
	"fmt"
	"strconv"
)

// Quota limits what the regular user, or that user's group, takes. A zero is no limit.
type Quota struct {
	VMs       int
	CPU       float64
	MemoryMiB int
	// SystemDiskMiB counts all disks but the persistent images that a VM uses where they are.
	SystemDiskMiB int
	// Images and ImageMiB are on the image datastore.
	Images, ImageMiB int
}

type metric struct {
	section, name string
	amount        float64
}

func (q Quota) metrics() []metric {
	return []metric{
		{"VM", "VMS", float64(q.VMs)}, {"VM", "CPU", q.CPU}, {"VM", "MEMORY", float64(q.MemoryMiB)},
		{"VM", "SYSTEM_DISK_SIZE", float64(q.SystemDiskMiB)},
		{"DATASTORE", "IMAGES", float64(q.Images)}, {"DATASTORE", "SIZE", float64(q.ImageMiB)},
	}
}

func (v *vm) cpu() float64 {
	cpu, _ := strconv.ParseFloat(v.template.get("CPU"), 64) // checked when it was set
	return cpu
}

// usedBy is also what the user's group takes, which has no other member.
func (c *Cloud) usedBy(u *user) (used Quota) {
	for _, v := range c.vms {
		if v.owner == u && v.state != done {
			used.VMs++
			used.CPU += v.cpu()
			used.MemoryMiB += v.memory()
			used.SystemDiskMiB += systemSize(v.disks...)
		}
	}
	for _, img := range c.images {
		if img.owner == u {
			used.Images++
			used.ImageMiB += img.size
		}
	}
	return used
}

// checkQuota refuses the caller if the owner u, or its group, has no room for more.
func (c *Cloud) checkQuota(caller, u *user, more Quota) error {
	if u.quota == (Quota{}) && u.groupQuota == (Quota{}) {
		return nil
	}
	used, wanted := c.usedBy(u).metrics(), more.metrics()
	holders := []string{fmt.Sprintf("user [%d]", u.id), fmt.Sprintf("group [%d]", u.group)}
	for h, quota := range []Quota{u.quota, u.groupQuota} {
		for i, limit := range quota.metrics() {
			if limit.amount == 0 || wanted[i].amount <= 0 || used[i].amount+wanted[i].amount <= limit.amount {
				continue
			}
			where := limit.section
			if where == "DATASTORE" {
				where += fmt.Sprintf(" with ID: %d", imageDatastore)
			}
			return caller.denied("%s limit of %g reached for %s quota in %s.",
				holders[h], limit.amount, limit.name, where)
		}
	}
	return nil
}

// writeLimits writes the quotas of a user or a group. A limit of -1 is the default, of which there are none.
func writeLimits(d *document, defaults string, quota, used Quota) {
	sections := map[string]vector{"VM": {}, "DATASTORE": {"ID": strconv.Itoa(imageDatastore)}}
	for i, limit := range quota.metrics() {
		if limit.amount == 0 {
			limit.amount = -1
		}
		sections[limit.section][limit.name] = strconv.FormatFloat(limit.amount, 'f', -1, 64)
		sections[limit.section][limit.name+"_USED"] = strconv.FormatFloat(used.metrics()[i].amount, 'f', -1, 64)
	}
	for _, name := range []string{"DATASTORE", "VM"} {
		d.template(name+"_QUOTA", template{{name: name, vector: sections[name]}})
	}
	d.fields("NETWORK_QUOTA", "", "IMAGE_QUOTA", "")
	d.element(defaults, func() {
		d.fields("DATASTORE_QUOTA", "", "NETWORK_QUOTA", "", "VM_QUOTA", "", "IMAGE_QUOTA", "")
	})
}
