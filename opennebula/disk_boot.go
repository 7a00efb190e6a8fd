package opennebula

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// bootDisk returns the id of the first disk in the boot order, or else of one that a rebuild
// has attached, or else of the first that has an OS image, or else of the first. It is -1 if the VM's
// very first disk has no image or is gone. A disk with the letter a comes before the others.
func (c *connection) bootDisk(ctx context.Context, vm *api.VM) (int, error) {
	disks := slices.DeleteFunc(vm.Disks(), isCDROM)
	if vacantBoot(vm) != nil {
		return -1, nil
	}
	for _, device := range bootDevices(strings.ToLower(currentBootOrder(vm, vm.Template.Vector("OS")["BOOT"]))) {
		for _, disk := range disks {
			if strings.TrimSpace(device) == "disk"+strconv.Itoa(disk.ID()) {
				return disk.ID(), nil
			}
		}
	}
	if at := slices.IndexFunc(disks, func(disk api.Disk) bool { return disk.Vector[bootKey] != "" }); at >= 0 {
		return disks[at].ID(), nil
	}
	disks = slices.DeleteFunc(disks, func(disk api.Disk) bool { return disk.Image() < 0 })
	slices.SortFunc(disks, func(a, b api.Disk) int { return a.ID() - b.ID() })
	if len(disks) == 0 {
		return -1, nil
	}
	hasVeryFirst := disks[0].ID() == 0
	first := func(disk api.Disk) bool { return strings.HasSuffix(disk.Vector["TARGET"], "da") }
	later := slices.DeleteFunc(slices.Clone(disks), first)
	disks = append(slices.DeleteFunc(disks, func(disk api.Disk) bool { return !first(disk) }), later...)
	// A disk does not show its image's type. But oned gives the first OS image the
	// letter a, so no lookup is needed where only the first disk has that.
	if disks[0].ID() != 0 || !first(disks[0]) || slices.ContainsFunc(disks[1:], first) {
		for _, disk := range disks {
			if isOS, err := c.mayBeOS(ctx, disk.Image()); isOS || err != nil {
				return disk.ID(), err
			}
		}
	}
	if hasVeryFirst {
		return disks[0].ID(), nil
	}
	return -1, nil
}
