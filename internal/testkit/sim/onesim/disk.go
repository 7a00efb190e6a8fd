package onesim

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// data is what storage really holds, whatever oned says of it.
type data struct {
	identity sim.Identity
	mib      int
	contents string
}

type disk struct {
	vector    vector
	image     *image // nil for a volatile disk
	data      *data  // a persistent image's own; nil once destroyed
	original  data   // what a persistent image held when it was attached
	boot      bool
	snapshots []snapshot
}

func (d *disk) size() int        { return d.vector.int("SIZE") }
func (d *disk) persistent() bool { return d.vector.yes("PERSISTENT") }

// copied reports whether the VM works on a copy of a persistent image.
func (d *disk) copied() bool { return d.persistent() && d.vector["LN_TARGET"] != "NONE" }

func (v *vm) hasHostCopies() bool { return slices.ContainsFunc(v.disks, (*disk).copied) }

// systemSize is what disks count for in the SYSTEM_DISK_SIZE quota.
func systemSize(disks ...*disk) (mib int) {
	for _, d := range disks {
		if d.image == nil || d.vector.yes("CLONE") || d.copied() {
			mib += d.size()
		}
	}
	return mib
}

func (v *vm) disk(id int) *disk {
	for _, d := range v.disks {
		if d.vector.int("DISK_ID") == id {
			return d
		}
	}
	return nil
}

func isVolatile(request vector) bool {
	return strings.EqualFold(request["TYPE"], "fs") || strings.EqualFold(request["TYPE"], "swap")
}

// newDisk checks a DISK attribute and completes it. It acquires nothing yet.
// Only a new VM can wait for an image that is still being made.
func (c *Cloud) newDisk(u *user, request vector, canWait bool) (*disk, error) {
	d := &disk{vector: request}
	if request["IMAGE_ID"] == "" && request["IMAGE"] == "" {
		if !isVolatile(request) {
			return nil, invalid("A DISK needs an IMAGE or IMAGE_ID, or a TYPE of fs or swap.")
		}
		if d.size() <= 0 {
			return nil, invalid("SIZE attribute must be a positive integer value.")
		}
		request["DEV_PREFIX"] = cmp.Or(request["DEV_PREFIX"], "sd")
		return d, nil
	}

	img, err := c.imageOf(u, request)
	if err != nil {
		return nil, err
	}
	if err := u.authorize(use, &img.object); err != nil {
		return nil, err
	}
	_, sized := request["SIZE"]
	switch state := img.state(); {
	case img.kind > imageDatablock:
		return nil, invalid("Image %d (%s) of type %s cannot be used as DISK.", img.id, img.name, imageTypes[img.kind])
	case img.phase == imageLocked && !canWait:
		return nil, invalid("Cannot acquire image %d, it is locked", img.id)
	case img.persistent && img.holds > 0:
		return nil, invalid("Cannot acquire image %d, it is persistent and already in use", img.id)
	case state == imageError, state == imageDeleting, state == imageCloning:
		return nil, invalid("Cannot acquire image %d, it is in state: %s", img.id, imageStates[state])
	case sized && d.size() < 0:
		return nil, invalid("SIZE attribute must be a positive integer value.")
	case sized && img.persistent && d.size() != img.size:
		return nil, invalid("SIZE attribute is not supported for persistent image [%d].", img.id)
	case sized && img.kind == imageCDROM && d.size() != img.size:
		return nil, invalid("SIZE attribute is not supported for CDROM image [%d].", img.id)
	case sized && d.size() < img.size:
		return nil, invalid("SIZE of %dMB is less than the image [%d] size of %dMB.", d.size(), img.id, img.size)
	}
	d.image = img
	c.describeImage(request, img)
	return d, nil
}

func (c *Cloud) imageOf(u *user, request vector) (*image, error) {
	if id := request["IMAGE_ID"]; id != "" {
		if img := c.images[request.int("IMAGE_ID")]; img != nil {
			return img, nil
		}
		return nil, invalid("Image with ID: %s does not exist", id)
	}
	for _, other := range c.users() {
		if other.name == request["IMAGE_UNAME"] || other.id == request.int("IMAGE_UID") {
			u = other
		}
	}
	if img := c.imageNamed(u, request["IMAGE"]); img != nil {
		return img, nil
	}
	return nil, invalid("User %d does not own an image with name: %s . Set IMAGE_UNAME or IMAGE_UID of owner in DISK.", u.id, request["IMAGE"])
}

var storageAttributes = vector{
	"ALLOW_ORPHANS": "NO", "CLUSTER_ID": "0", "DISK_TYPE": "FILE", "PERSISTENT_SNAPSHOTS": "YES", "TM_MAD": "dummy",
}

// describeImage adds to a DISK what it gets from its image. The image's format
// overrides the DRIVER that was asked for.
func (c *Cloud) describeImage(v vector, img *image) {
	maps.Copy(v, storageAttributes)
	maps.Copy(v, vector{
		"CLONE": "YES", "SAVE": "NO", "READONLY": cmp.Or(v["READONLY"], "NO"), "TYPE": "FILE",
		"CLONE_TARGET": "SYSTEM", "LN_TARGET": "NONE", "DATASTORE": c.datastores[img.datastore].name,
		"DISK_SNAPSHOT_TOTAL_SIZE": "0",
		"DRIVER":                   img.format, "FORMAT": img.format, "IMAGE": img.name, "SOURCE": img.source(),
		"DEV_PREFIX": cmp.Or(v["DEV_PREFIX"], img.template.get("DEV_PREFIX"), "sd"),
	})
	v.setInt("DATASTORE_ID", img.datastore)
	v.setInt("IMAGE_ID", img.id)
	v.setInt("IMAGE_STATE", img.state())
	v.setInt("ORIGINAL_SIZE", img.size)
	if v["SIZE"] == "" {
		v.setInt("SIZE", img.size)
	}
	for _, key := range []string{"TARGET", "SERIAL"} {
		if value := img.template.get(key); value != "" && v[key] == "" {
			v[key] = value
		}
	}
	if c.options.CopyingDatastore {
		v["LN_TARGET"] = "SYSTEM"
	}
	delete(v, "PERSISTENT")
	switch {
	case img.kind == imageCDROM:
		maps.Copy(v, vector{"TYPE": "CDROM", "READONLY": "YES", "CLONE": "NO"})
	case img.persistent:
		maps.Copy(v, vector{"PERSISTENT": "YES", "SAVE": "YES", "CLONE": "NO"})
	}
}

// place completes a volatile disk once its VM has a system datastore.
func (d *disk) place() {
	if !isVolatile(d.vector) {
		return
	}
	format := d.vector["FORMAT"]
	if format == "" || strings.EqualFold(d.vector["TYPE"], "swap") {
		format = "raw"
	}
	maps.Copy(d.vector, storageAttributes)
	maps.Copy(d.vector, vector{"DATASTORE": "system", "DRIVER": format, "FORMAT": format})
	d.vector.setInt("DATASTORE_ID", systemDatastore)
}

// addDisk gives a disk to a VM and acquires its image.
func (c *Cloud) addDisk(v *vm, d *disk) {
	v.disks = append(v.disks, d)
	if img := d.image; img != nil {
		img.holds++
		img.vms[v.id]++
		d.vector.setInt("IMAGE_STATE", img.state())
		if img.phase == imageLocked {
			d.vector["CLONING"] = "YES"
			return
		}
	}
	c.giveData(d)
}

func (c *Cloud) giveData(d *disk) {
	if d.persistent() {
		d.data, d.original = d.image.data, *d.image.data
		return
	}
	d.data = &data{identity: c.core.NewIdentity(), mib: d.size()}
	if d.image != nil {
		d.data.contents = d.image.data.contents
	}
}

// release destroys a disk's data, unless a persistent image keeps it.
func (d *disk) release(v *vm) {
	if img := d.image; img != nil {
		img.holds--
		if img.vms[v.id]--; img.vms[v.id] == 0 {
			delete(img.vms, v.id)
		}
	}
	d.data = nil
}

func (v *vm) removeDisk(d *disk) {
	d.release(v)
	v.disks = slices.DeleteFunc(v.disks, func(other *disk) bool { return other == d })
}

// assignTarget takes the first free letter. A CONTEXT has no prefix of its own.
func assignTarget(v vector, used map[string]bool) {
	for i := 0; v["TARGET"] == ""; i++ {
		letters := ""
		for n := i; n >= 0; n = n/26 - 1 {
			letters = string(rune('a'+n%26)) + letters
		}
		if target := cmp.Or(v["DEV_PREFIX"], "hd") + letters; !used[target] {
			v["TARGET"], used[target] = target, true
		}
	}
}

// plug adds a disk to a deployed VM, under the highest id plus one. So the id
// and the target of a detached disk come back.
func (c *Cloud) plug(v *vm, d *disk) error {
	id, used := 0, map[string]bool{}
	for _, other := range v.fullTemplate().vectors("DISK", "CONTEXT") {
		id, used[other["TARGET"]] = max(id, other.int("DISK_ID")+1), true
	}
	if target := d.vector["TARGET"]; used[target] {
		return invalid("Target %s is already in use.", target)
	}
	assignTarget(d.vector, used)
	d.vector.setInt("DISK_ID", id)
	d.vector["TM_MAD_SYSTEM"] = "dummy"
	d.place()
	d.boot = v.bootsFrom(d)
	c.addDisk(v, d)
	return nil
}

// bootsFrom reports whether a VM that has lost its boot disk would start from a new one. The
// hypervisor goes by ORDER, which oned does not renumber at an attach, and else by the device.
func (v *vm) bootsFrom(d *disk) bool {
	order := d.vector.int("ORDER")
	for _, other := range v.disks {
		if has := other.vector.int("ORDER"); other.boot || has > 0 && (order < 0 || has < order) {
			return false
		}
	}
	return order > 0 || strings.HasSuffix(d.vector["TARGET"], "da")
}
