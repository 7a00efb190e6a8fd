package onesim

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// systemAttributes go to a VM's TEMPLATE, and all others to its USER_TEMPLATE.
var systemAttributes = strings.Fields(`CPU VCPU MEMORY VCPU_MAX MEMORY_MAX MEMORY_SLOTS MEMORY_RESIZE_MODE
	CPU_COST MEMORY_COST DISK_COST NIC NIC_ALIAS NIC_DEFAULT CONTEXT OS GRAPHICS FEATURES INPUT VIDEO RAW CPU_MODEL
	TOPOLOGY PCI VMGROUP TEMPLATE_ID SUBMIT_ON_HOLD`)

// maxNewDisks binds a new VM only. Any number can be attached later.
const maxNewDisks = 20

func (c *Cloud) vmAllocate(q *call) (any, error) {
	t, err := parseTemplate(q.string(0))
	if err != nil {
		return nil, err
	}
	if name := q.user.setsRestricted(t, c.restrictedInVM); name != "" {
		return nil, q.user.denied("VM Template includes a restricted attribute %s.", name)
	}
	v, err := c.createVM(q, t, q.bool(1))
	if err != nil {
		return nil, err
	}
	return v.id, nil
}

// createVM makes a VM of a template that it may change. Errors that are no
// refusal get their code from the method.
func (c *Cloud) createVM(q *call, t template, hold bool) (*vm, error) {
	name := t.take("NAME")
	if name == "" {
		name = fmt.Sprintf("one-%d", c.nextVM)
	}
	v := &vm{object: c.newObject("VM", c.nextVM, name, q.user), state: Pending}
	if err := c.build(v, t); err != nil {
		c.releaseAll(v)
		return nil, err
	}
	c.vms[v.id] = v
	c.nextVM++
	if hold {
		v.template.set("SUBMIT_ON_HOLD", "YES")
	}
	v.nextStart = start{prolog, boot, q.fault}
	v.state = cloning
	c.imagesChanged(v)
	return v, nil
}

func (c *Cloud) build(v *vm, t template) error {
	if err := checkName(v.name); err != nil {
		return err
	}
	if err := checkCapacity(t); err != nil {
		return err
	}
	if err := checkVideo(t.vector("VIDEO")); err != nil {
		return err
	}
	if !t.storable() {
		return invalid("Error transforming the VM to XML.")
	}
	for _, a := range t {
		switch {
		case slices.Contains([]string{"DISK", "NIC", "NIC_ALIAS", "BACKUP_CONFIG"}, a.name):
		case slices.Contains(systemAttributes, a.name):
			v.template = append(v.template, a)
		default:
			v.userTemplate = append(v.userTemplate, a)
		}
	}
	v.template.set("VMID", strconv.Itoa(v.id))
	if err := c.buildDisks(v, t.vectors("DISK")); err != nil {
		return err
	}
	needs := Quota{VMs: 1, CPU: v.cpu(), MemoryMiB: v.memory(), SystemDiskMiB: systemSize(v.disks...)}
	if err := c.checkQuota(v.owner, v.owner, needs); err != nil {
		return err
	}
	for _, name := range []string{"NIC", "NIC_ALIAS"} {
		for _, nic := range t.vectors(name) {
			if err := c.addNIC(v, name, nic); err != nil {
				return err
			}
		}
	}
	if !v.template.has("OS") {
		v.template.add("OS", vector{})
	}
	if os := v.template.vector("OS"); os != nil && os["UUID"] == "" {
		os["UUID"] = uuid.NewString()
	}
	if err := v.orderBoot(v.template.vector("OS")["BOOT"]); err != nil {
		return err
	}
	v.configureBackups(t.vector("BACKUP_CONFIG"), false)
	v.markBootDisk()
	v.setRequirements()
	v.setGraphicsPassword()
	if err := c.joinVMGroup(v.template.vector("VMGROUP")); err != nil {
		return err
	}
	if context := v.template.vector("CONTEXT"); context != nil {
		expanded, err := c.generateContext(v, context)
		clear(context)
		maps.Copy(context, expanded)
		return err
	}
	return nil
}

func checkCapacity(t template) error {
	if n, err := strconv.Atoi(t.get("MEMORY")); err != nil || n <= 0 {
		return invalid("MEMORY attribute must be a positive integer value.")
	}
	if n, err := strconv.ParseFloat(t.get("CPU"), 64); err != nil || n <= 0 {
		return invalid("CPU attribute must be a positive float or integer value.")
	}
	if n, err := strconv.Atoi(t.get("VCPU")); t.has("VCPU") && (err != nil || n <= 0) {
		return invalid("VCPU attribute must be a positive integer value.")
	}
	return nil
}

func (c *Cloud) buildDisks(v *vm, requests []vector) error {
	if len(requests) > maxNewDisks {
		return invalid("Exceeded the maximum number of disks (%d)", maxNewDisks)
	}
	for id, request := range requests {
		d, err := c.newDisk(v.owner, request, true)
		if r := (*refusal)(nil); errors.As(err, &r) {
			return err
		} else if err != nil {
			return invalid("DISK %d: %v", id, err)
		}
		d.vector.setInt("DISK_ID", id)
		c.addDisk(v, d)
	}

	// The first OS image gets its letter first, then CD-ROMs, then the rest.
	var system, cdroms, others []vector
	used := map[string]bool{}
	for _, d := range v.disks {
		switch target := d.vector["TARGET"]; {
		case used[target]:
			return invalid("Two disks have defined the same target %s", target)
		case target != "":
			used[target] = true
		case d.image != nil && d.image.kind == imageOS && system == nil:
			system = append(system, d.vector)
		case d.image != nil && d.image.kind == imageCDROM:
			cdroms = append(cdroms, d.vector)
		default:
			others = append(others, d.vector)
		}
	}
	if context := v.template.vector("CONTEXT"); context != nil {
		context.setInt("DISK_ID", len(requests))
		switch target := context["TARGET"]; {
		case used[target]:
			return invalid("Two disks have defined the same target %s", target)
		case target != "":
			used[target] = true
		default:
			cdroms = append(cdroms, context)
		}
	}
	for _, d := range slices.Concat(system, cdroms, others) {
		assignTarget(d, used)
	}
	return nil
}

func checkVideo(video vector) error {
	kind := strings.ToLower(video["TYPE"])
	switch {
	case video == nil:
		return nil
	case kind == "":
		return invalid("Video TYPE is required")
	case !slices.Contains([]string{"none", "vga", "cirrus", "virtio"}, kind):
		return invalid("Invalid video TYPE, should be either: none, vga, cirrus, or virtio")
	}
	video["TYPE"] = kind
	return nil
}

// orderBoot numbers the devices that OS/BOOT names, as in "disk0,nic1".
func (v *vm) orderBoot(order string) error {
	devices := map[string]vector{}
	for _, d := range v.disks {
		devices["disk"+d.vector["DISK_ID"]] = d.vector
	}
	for _, nic := range v.template.vectors("NIC") {
		devices["nic"+nic["NIC_ID"]] = nic
	}
	names := strings.FieldsFunc(strings.ToLower(order), func(r rune) bool { return r == ',' })
	for _, name := range names {
		if devices[name] == nil {
			kind := strings.TrimRight(name, "0123456789")
			return invalid("Wrong OS/BOOT value. Device with %s_ID %s not found", strings.ToUpper(kind), name[len(kind):])
		}
	}
	for name, device := range devices {
		delete(device, "ORDER")
		if at := slices.Index(names, name); at >= 0 {
			device.setInt("ORDER", at+1)
		}
	}
	return nil
}

// markBootDisk notes the disk that is first in the boot order, or else the first.
func (v *vm) markBootDisk() {
	var first *disk
	for _, d := range v.disks {
		if order := d.vector.int("ORDER"); first == nil ||
			order > 0 && (first.vector.int("ORDER") < 0 || order < first.vector.int("ORDER")) {
			first = d
		}
	}
	if first != nil {
		first.boot = true
	}
}

func (v *vm) setGraphicsPassword() {
	graphics := v.template.vector("GRAPHICS")
	if graphics.yes("RANDOM_PASSWD") && graphics["PASSWD"] == "" {
		graphics["PASSWD"] = uuid.NewString()[:8]
	}
	longest := map[string]int{"vnc": 8, "spice": 59}[strings.ToLower(graphics["TYPE"])]
	if longest > 0 && len(graphics["PASSWD"]) > longest {
		graphics["PASSWD"] = graphics["PASSWD"][:longest]
	}
}

const inCluster = `("CLUSTERS/ID" @> 0)`

func (v *vm) setRequirements() {
	requirements := "!(PIN_POLICY = PINNED)"
	if len(v.disks) > 0 || v.template.has("NIC") {
		requirements = "(CLUSTER_ID = 0) & " + requirements
		v.template.set("AUTOMATIC_DS_REQUIREMENTS", inCluster)
		v.template.set("AUTOMATIC_NIC_REQUIREMENTS", inCluster)
	}
	v.template.set("AUTOMATIC_REQUIREMENTS", requirements)
}

type vmGroup struct {
	name  string
	roles []string
}

func (c *Cloud) joinVMGroup(request vector) error {
	if request == nil {
		return nil
	}
	id := request.int("VMGROUP_ID")
	if id < 0 {
		id = slices.IndexFunc(c.vmGroups, func(g vmGroup) bool { return g.name == request["VMGROUP_NAME"] })
	}
	if id < 0 || id >= len(c.vmGroups) {
		return invalid("Cannot find VM Group to associate the VM to")
	}
	if !slices.Contains(c.vmGroups[id].roles, request["ROLE"]) {
		return invalid("Role does not exist in VM Group")
	}
	request.setInt("VMGROUP_ID", id)
	return nil
}
