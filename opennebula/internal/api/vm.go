package api

import (
	"context"
	"encoding/xml"
	"strconv"
	"strings"
)

// VM is a virtual machine. One that has been terminated is [Done], and still lists its disks.
type VM struct {
	XMLName xml.Name `xml:"VM"`
	Object
	Major        int      `xml:"STATE"`
	LCM          int      `xml:"LCM_STATE"`
	Created      string   `xml:"STIME"`
	Template     Template `xml:"TEMPLATE"`
	UserTemplate Template `xml:"USER_TEMPLATE"`
	// Backups holds BACKUP_CONFIG, which is in neither template.
	Backups Template `xml:"BACKUPS"`
	// History numbers, from 0, the records that oned adds as the VM is deployed and changed.
	History []int `xml:"HISTORY_RECORDS>HISTORY>SEQ"`
}

// State returns the VM's state.
func (vm *VM) State() State { return StateOf(vm.Major, vm.LCM) }

// LastError returns the last words of a driver. They outlive later successes.
func (vm *VM) LastError() string { return withoutContext(vm.UserTemplate.Get("ERROR")) }

// Disks returns the disks, those being attached or detached included.
func (vm *VM) Disks() []Disk {
	var disks []Disk
	for _, v := range vm.Template.Vectors("DISK") {
		disks = append(disks, Disk{v})
	}
	return disks
}

// Disk is one of a VM's disks.
type Disk struct{ Vector }

// ID returns the disk's id, which oned reuses.
func (d Disk) ID() int { return d.Int("DISK_ID") }

// Image returns the id of the disk's image, or -1 for a volatile disk.
func (d Disk) Image() int { return d.Int("IMAGE_ID") }

// Copied reports whether the VM works on a copy of a persistent image, which
// oned moves back when the disk is detached or the VM ends in good order.
func (d Disk) Copied() bool {
	return d.Yes("PERSISTENT") && !strings.EqualFold(d.Vector["LN_TARGET"], "NONE")
}

// MiB returns the size that the disk has. SIZE shows a resize before it is made.
func (d Disk) MiB() int {
	if d.Yes("RESIZE") && d.Int("SIZE_PREV") >= 0 {
		return d.Int("SIZE_PREV")
	}
	return max(d.Int("SIZE"), 0)
}

// VM reads a VM.
func (c *Client) VM(ctx context.Context, id int) (*VM, error) {
	page := func(ctx context.Context, offset, size int) ([]packedVM, error) {
		return vmPage[packedVM](ctx, c, offset, size)
	}
	many := func(ctx context.Context, ids []int) ([]packedVM, error) { return vmSet[packedVM](ctx, c, ids) }
	packed, err := readAmongMany(ctx, c, "one.vm.info", id, &c.shared.vms, many, page)
	if err != nil {
		return nil, err
	}
	vm, err := packed.unpack()
	if err != nil {
		return nil, err
	}
	// Every VM has a template, so a document without one is no list of its disks.
	if vm.ID != id || vm.Created == "" || len(vm.Template) == 0 {
		return nil, wrongObject("VM", id, vm.ID)
	}
	return vm, nil
}

type vmPool[T VM | packedVM] struct {
	XMLName xml.Name `xml:"VM_POOL"`
	VMs     []T      `xml:"VM"`
}

func listVMs[T VM | packedVM](ctx context.Context, c *Client, method string, args ...any) ([]T, error) {
	pool, err := read[vmPool[T]](ctx, c, method, args...)
	if err != nil {
		return nil, err
	}
	return pool.VMs, nil
}

// vmPage lists, whole, some of the VMs that the caller may see and that are not done.
func vmPage[T VM | packedVM](ctx context.Context, c *Client, offset, size int) ([]T, error) {
	return listVMs[T](ctx, c, "one.vmpool.infoextended", int(Anyone), offset, -size, -1)
}

// VMSummaries lists the VMs that are not done, with only a part of their templates.
func (c *Client) VMSummaries(ctx context.Context, owners Owners) ([]VM, error) {
	return listVMs[VM](ctx, c, "one.vmpool.info", int(owners), -1, -1, -1)
}

// VMs reads several VMs whole. It leaves out those that are missing and those
// that the caller may not see, so absence proves nothing.
func (c *Client) VMs(ctx context.Context, ids []int) ([]VM, error) { return vmSet[VM](ctx, c, ids) }

func vmSet[T VM | packedVM](ctx context.Context, c *Client, ids []int) ([]T, error) {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.Itoa(id)
	}
	return listVMs[T](ctx, c, "one.vmpool.infoset", strings.Join(texts, ","), true)
}

type vmTemplate struct {
	XMLName  xml.Name `xml:"VMTEMPLATE"`
	ID       int      `xml:"ID"`
	Template Template `xml:"TEMPLATE"`
}

// VMTemplate reads the body of a VM template.
func (c *Client) VMTemplate(ctx context.Context, id int) (Template, error) {
	return c.vmTemplate(ctx, id, false)
}

// ExtendedTemplate is VMTemplate with an IMAGE_ID in each disk whose image exists, however the template names it.
func (c *Client) ExtendedTemplate(ctx context.Context, id int) (Template, error) {
	return c.vmTemplate(ctx, id, true)
}

func (c *Client) vmTemplate(ctx context.Context, id int, extended bool) (Template, error) {
	found, err := read[vmTemplate](ctx, c, "one.template.info", id, extended, false)
	if err != nil {
		return nil, err
	}
	if found.ID != id {
		return nil, wrongObject("template", id, found.ID)
	}
	return found.Template, nil
}

// AllocateVM makes a VM.
func (c *Client) AllocateVM(ctx context.Context, t Template, hold bool) (int, error) {
	text, err := t.encode()
	if err != nil {
		return 0, err
	}
	return c.create(ctx, "one.vm.allocate", text, hold)
}

// Instantiate makes a VM from a template. Each name in extra replaces all the
// template's attributes of that name.
func (c *Client) Instantiate(ctx context.Context, template int, extra Template, hold bool) (int, error) {
	text, err := extra.Without("NAME").encode()
	if err != nil {
		return 0, err
	}
	return c.create(ctx, "one.template.instantiate", template, extra.Get("NAME"), hold, text, false)
}

// Action starts an action such as "poweroff". The VM can show its old state afterwards.
func (c *Client) Action(ctx context.Context, vm int, action string) error {
	return c.write(ctx, "one.vm.action", action, vm)
}

// Retry starts again the work that left a VM in a failure state. By default it takes the ADMIN right.
func (c *Client) Retry(ctx context.Context, vm int) error {
	const retry = 2
	return c.write(ctx, "one.vm.recover", vm, retry)
}

// AttachDisk starts to attach a disk.
func (c *Client) AttachDisk(ctx context.Context, vm int, disk Vector) error {
	return c.attach(ctx, "one.vm.attach", vm, Attribute{Name: "DISK", Vector: disk})
}

// AttachNIC starts to attach a NIC or a NIC_ALIAS.
func (c *Client) AttachNIC(ctx context.Context, vm int, nic Attribute) error {
	return c.attach(ctx, "one.vm.attachnic", vm, nic)
}

func (c *Client) attach(ctx context.Context, method string, vm int, device Attribute) error {
	text, err := Template{device}.encode()
	if err != nil {
		return err
	}
	return c.write(ctx, method, vm, text)
}

// DetachDisk starts to detach a disk, which destroys it unless its image is persistent.
func (c *Client) DetachDisk(ctx context.Context, vm, disk int) error {
	return c.write(ctx, "one.vm.detach", vm, disk)
}

// DetachNIC starts to detach a NIC with its aliases, or one alias.
func (c *Client) DetachNIC(ctx context.Context, vm, nic int) error {
	return c.write(ctx, "one.vm.detachnic", vm, nic)
}

// AttachGroup adds a security group to a NIC or an alias. The host applies its rules later.
func (c *Client) AttachGroup(ctx context.Context, vm, nic, group int) error {
	return c.write(ctx, "one.vm.attachsg", vm, nic, group)
}

// DetachGroup takes a security group from a NIC or an alias.
func (c *Client) DetachGroup(ctx context.Context, vm, nic, group int) error {
	return c.write(ctx, "one.vm.detachsg", vm, nic, group)
}

// GrowDisk starts to grow a disk.
func (c *Client) GrowDisk(ctx context.Context, vm, disk, mib int) error {
	return c.write(ctx, "one.vm.diskresize", vm, disk, strconv.Itoa(mib))
}

// SaveDisk starts to copy a disk to a new image, and returns the image's id.
func (c *Client) SaveDisk(ctx context.Context, vm, disk int, name string) (int, error) {
	return c.create(ctx, "one.vm.disksaveas", vm, disk, name, "", -1)
}

// Resize sets CPU, VCPU and MEMORY, within the host's capacity. It is harmless to repeat.
func (c *Client) Resize(ctx context.Context, vm int, capacity Template) error {
	text, err := capacity.encode()
	if err != nil {
		return err
	}
	return c.set(ctx, "one.vm.resize", vm, text, true)
}

// RefusesETHUpdates reports whether oned says that it lets no ETH key of a context be added or changed.
// Versions without the setting say nothing.
func (c *Client) RefusesETHUpdates(ctx context.Context) (bool, error) {
	config, err := read[struct {
		Allow string `xml:"CONTEXT_ALLOW_ETH_UPDATES"`
	}](ctx, c, "one.system.config")
	if err != nil {
		return false, err
	}
	return config.Allow != "" && !strings.EqualFold(config.Allow, "YES"), nil
}

// Configure replaces the sections such as OS and GRAPHICS, and deletes those
// that are not sent, apart from CONTEXT. It is harmless to repeat.
func (c *Client) Configure(ctx context.Context, vm int, sections Template) error {
	text, err := sections.encode()
	if err != nil {
		return err
	}
	return c.set(ctx, "one.vm.updateconf", vm, text, 0)
}
