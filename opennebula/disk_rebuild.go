package opennebula

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// oned cannot move a disk to another device, so a rebuild detaches the old boot
// disk before it attaches the new one, which gets another id.
//
// bootKey bridges both gaps. In the VM's user template it describes the boot disk
// that was last detached, for whichever apply attaches the next. On that disk it
// lists the ids of its predecessors, by which a boot order may still name it.
const bootKey = "MULTIDISK_BOOT"

// vacantBoot returns the note on a boot disk whose device is still free, or nil.
func vacantBoot(vm *api.VM) api.Vector {
	note := vm.UserTemplate.Vector(bootKey)
	if _, taken := diskWhere(vm, func(f tfdisk.Disk) bool { return f.Device == note["TARGET"] }); taken {
		return nil
	}
	return note
}

// beginRebuild stops the VM, and notes what the boot disk's successor needs to know.
func (m *vmClient) beginRebuild(ctx context.Context, known tfdisk.Disk) error {
	if err := m.stop(ctx, m.shutdown("poweroff")); err != nil {
		return err
	}
	vm, err := m.waitStable(ctx)
	if err != nil {
		return err
	}
	disk, ok := attached(vm, known)
	if !ok {
		return errDetached
	}
	note := api.Template{{Name: bootKey, Vector: api.Vector{
		"TARGET": known.Device,
		"IDS":    strings.TrimPrefix(disk.Vector[bootKey]+","+known.ID, ","),
	}}}
	defer func() { m.last = nil }()
	return m.updateAttributes(ctx, note, []string{bootKey}, func() (api.Template, error) { return m.userTemplate(ctx) })
}

// fillsBoot reports whether a new disk takes the place of a boot disk that has been
// detached. After an interrupted rebuild, the plan shows it as a plain addition.
func fillsBoot(vm *api.VM, wanted tfdisk.NewDisk) bool {
	note := vacantBoot(vm)
	return note != nil && (wanted.Source.Kind == diskdiff.Image || wanted.RestoreFrom != "") &&
		(wanted.Device == "" || wanted.Device == note["TARGET"])
}

// asBootDisk gives a DISK the old boot disk's device and its place in the boot order.
// With ORDER the VM boots from it even if the apply ends before OS/BOOT is updated.
func asBootDisk(vm *api.VM, disk api.Vector) api.Vector {
	note := vacantBoot(vm)
	disk = overlaid(disk, api.Vector{"TARGET": note["TARGET"], bootKey: note["IDS"]})
	order := bootDevices(vm.Template.Vector("OS")["BOOT"])
	if at := slices.IndexFunc(order, func(device string) bool { return standsFor(disk, device) }); at >= 0 {
		disk["ORDER"] = strconv.Itoa(at + 1)
	}
	return disk
}

func bootDevices(order string) []string { return strings.Split(order, ",") }

// standsFor reports whether a disk has taken the place of a device such as "disk0".
func standsFor(disk api.Vector, device string) bool {
	id, isDisk := strings.CutPrefix(strings.ToLower(strings.TrimSpace(device)), "disk")
	return isDisk && id != "" && slices.Contains(strings.Split(disk[bootKey], ","), id)
}

// currentBootOrder returns a boot order with a rebuilt disk under the id that it has now.
func currentBootOrder(vm *api.VM, order string) string {
	devices := bootDevices(order)
	for i, device := range devices {
		for _, disk := range vm.Disks() {
			if standsFor(disk.Vector, device) {
				devices[i] = "disk" + strconv.Itoa(disk.ID())
			}
		}
	}
	return strings.Join(devices, ",")
}

// configure sends a VM's sections. oned refuses them all if the boot order names a disk that is gone.
func (m *vmClient) configure(ctx context.Context, vm *api.VM, t api.Template) error {
	if os := t.Vector("OS"); os["BOOT"] != "" {
		t = t.Without("OS")
		t.AddVector("OS", overlaid(os, api.Vector{"BOOT": currentBootOrder(vm, os["BOOT"])}))
	}
	return m.conn.Configure(ctx, m.id, t)
}

// updateBootOrder makes OS/BOOT name the new boot disk.
func (m *vmClient) updateBootOrder(ctx context.Context) error {
	err := m.perform(ctx, asyncCall{
		what: "update the boot order",
		done: func(vm *api.VM) bool {
			order := vm.Template.Vector("OS")["BOOT"]
			return order == currentBootOrder(vm, order)
		},
		send: func(ctx context.Context, vm *api.VM) error {
			return m.configure(ctx, vm, vm.Template.Named(configurable...))
		},
	})
	if err != nil {
		return fmt.Errorf("naming the new boot disk in OS/BOOT: %w", err)
	}
	return nil
}
