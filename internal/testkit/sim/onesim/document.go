package onesim

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// document builds the XML that the info methods return.
type document struct {
	strings.Builder
	decrypt bool
}

func (d *document) write(parts ...string) {
	for _, part := range parts {
		d.WriteString(part)
	}
}

func (d *document) element(name string, body func()) {
	d.write("<", name, ">")
	body()
	d.write("</", name, ">")
}

// fields writes pairs of a name and a value.
func (d *document) fields(pairs ...any) {
	for pair := range slices.Chunk(pairs, 2) {
		name := pair[0].(string)
		d.write("<", name, ">", escape(fmt.Sprint(pair[1])), "</", name, ">")
	}
}

func (d *document) cdata(name, value string) {
	d.write("<", name, "><![CDATA[", value, "]]></", name, ">")
}

func (d *document) ids(name string, ids []int) {
	d.element(name, func() {
		for _, id := range ids {
			d.fields("ID", id)
		}
	})
}

// template writes attributes by name, and those of one name in their order.
func (d *document) template(name string, t template) {
	t = slices.Clone(t)
	slices.SortStableFunc(t, func(a, b attribute) int { return strings.Compare(a.name, b.name) })
	d.element(name, func() {
		for _, a := range t {
			if a.vector == nil {
				d.cdata(a.name, a.value)
			} else {
				d.vector(a.name, a.vector, slices.Sorted(maps.Keys(a.vector)))
			}
		}
	})
}

func (d *document) vector(name string, v vector, keys []string) {
	d.element(name, func() {
		for _, key := range keys {
			value, ok := v[key]
			if name == "CONTEXT" && key == "PASSWORD" && value != "" && !d.decrypt {
				value = encrypted(value)
			}
			if ok {
				d.cdata(key, value)
			}
		}
	})
}

// encrypted stands in for oned's cipher: of the same look, and as repeatable.
func encrypted(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return base64.StdEncoding.EncodeToString(sum[:16])
}

func (c *Cloud) writeOwner(d *document, o *object) {
	d.fields("ID", o.id, "UID", o.owner.id, "GID", o.group, "UNAME", o.owner.name, "GNAME", c.groups[o.group], "NAME", o.name)
}

var modeNames = [9]string{
	"OWNER_U", "OWNER_M", "OWNER_A", "GROUP_U", "GROUP_M", "GROUP_A", "OTHER_U", "OTHER_M", "OTHER_A",
}

func (c *Cloud) writeObject(d *document, o *object) {
	c.writeOwner(d, o)
	d.element("PERMISSIONS", func() {
		for i, name := range modeNames {
			d.fields(name, o.mode[i])
		}
	})
	if l := o.lock; l.level != 0 {
		d.element("LOCK", func() { d.fields("LOCKED", l.level, "OWNER", l.owner, "TIME", l.time, "REQ_ID", 0) })
	}
}

func (c *Cloud) writeVM(d *document, v *vm) {
	d.element("VM", func() {
		c.writeObject(d, &v.object)
		d.fields("LAST_POLL", 0, "STATE", v.state.major(), "LCM_STATE", v.state.lcm(),
			"PREV_STATE", v.state.major(), "PREV_LCM_STATE", v.state.lcm(), "RESCHED", 0,
			"STIME", v.created, "ETIME", v.ended, "DEPLOY_ID", v.deployID, "MONITORING", "", "SCHED_ACTIONS", "")
		d.template("TEMPLATE", v.fullTemplate())
		d.template("USER_TEMPLATE", v.userTemplate)
		writeHistory(d, v)
		for _, disk := range v.disks {
			writeSnapshots(d, disk)
		}
		d.element("BACKUPS", func() {
			d.vector("BACKUP_CONFIG", v.backup, slices.Sorted(maps.Keys(v.backup)))
			d.ids("BACKUP_IDS", nil)
		})
	})
}

var (
	shortDisk = strings.Fields(`DISK_ID DATASTORE DATASTORE_ID IMAGE IMAGE_ID SIZE TYPE CLONE CLONE_TARGET LN_TARGET
		DISK_SNAPSHOT_TOTAL_SIZE`)
	shortNIC = strings.Fields("IP MAC NETWORK NETWORK_ID NIC_ID SECURITY_GROUPS")
)

// writeShortVM writes the form of the pools, which lacks targets and custom attributes.
func (c *Cloud) writeShortVM(d *document, v *vm) {
	d.element("VM", func() {
		c.writeOwner(d, &v.object)
		d.fields("LAST_POLL", 0, "STATE", v.state.major(), "LCM_STATE", v.state.lcm(), "RESCHED", 0,
			"STIME", v.created, "ETIME", v.ended, "DEPLOY_ID", v.deployID)
		d.element("TEMPLATE", func() {
			d.fields("CPU", v.template.get("CPU"), "MEMORY", v.template.get("MEMORY"), "VCPU", v.template.get("VCPU"))
			for _, disk := range v.disks {
				d.vector("DISK", disk.vector, shortDisk)
			}
			for _, nic := range v.template.vectors("NIC") {
				d.vector("NIC", nic, shortNIC)
			}
		})
		d.write("<MONITORING/><USER_TEMPLATE/>")
		writeHistory(d, v)
	})
}

func writeHistory(d *document, v *vm) {
	if !v.placed {
		d.write("<HISTORY_RECORDS/>")
		return
	}
	d.element("HISTORY_RECORDS", func() {
		d.element("HISTORY", func() {
			d.fields("OID", v.id, "SEQ", v.stops, "HOSTNAME", hostName, "HID", 0, "CID", 0, "STIME", v.created, "ETIME", v.ended,
				"VM_MAD", "dummy", "TM_MAD", "dummy", "DS_ID", systemDatastore, "ACTION", 0)
		})
	})
}

func writeSnapshots(d *document, disk *disk) {
	if len(disk.snapshots) == 0 {
		return
	}
	t := template{
		{name: "ALLOW_ORPHANS", value: "NO"},
		{name: "CURRENT_BASE", value: "-1"},
		{name: "DISK_ID", value: disk.vector["DISK_ID"]},
		{name: "NEXT_SNAPSHOT", value: fmt.Sprint(len(disk.snapshots))},
	}
	for _, s := range disk.snapshots {
		t.add("SNAPSHOT", s.vector)
	}
	d.template("SNAPSHOTS", t)
}

func (c *Cloud) writeImage(d *document, img *image) {
	d.element("IMAGE", func() {
		c.writeObject(d, &img.object)
		d.fields("TYPE", img.kind, "DISK_TYPE", 0, "PERSISTENT", bit(img.persistent), "REGTIME", img.created, "MODTIME", img.created)
		d.cdata("SOURCE", img.source())
		d.cdata("PATH", img.path)
		d.cdata("FORMAT", img.format)
		d.cdata("FS", img.filesystem)
		d.fields("SIZE", img.size, "STATE", img.state(), "PREV_STATE", img.state(), "RUNNING_VMS", img.holds,
			"CLONING_OPS", len(img.clones), "CLONING_ID", img.cloneOf, "TARGET_SNAPSHOT", -1,
			"DATASTORE_ID", img.datastore, "DATASTORE", c.datastores[img.datastore].name)
		d.ids("VMS", slices.Sorted(maps.Keys(img.vms)))
		d.ids("CLONES", img.clones)
		d.ids("APP_CLONES", nil)
		d.template("TEMPLATE", img.template)
		d.element("SNAPSHOTS", func() { d.fields("ALLOW_ORPHANS", "NO", "CURRENT_BASE", -1, "NEXT_SNAPSHOT", 0) })
		d.fields("BACKUP_INCREMENTS", "", "BACKUP_DISK_IDS", "")
	})
}
