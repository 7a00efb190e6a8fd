package outscale

import (
	"context"
	"fmt"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// swappedTag holds "<VM id>:<device>" on a volume that has given up that device for a new
// volume. If the swap is cut short, the tag keeps the unlinked volume with its mapping, so
// that the next apply can either finish the swap or link the volume again.
const swappedTag = "multidisk-swapped-on"

var _ tfdisk.Swapper = vmDisks{}

// swappedDevice returns the device of a VM that a volume with these tags has given up, or "".
func swappedDevice(tags api.Tags, vmID string) string {
	vm, device, _ := strings.Cut(tags[swappedTag], ":")
	if vm != vmID {
		return ""
	}
	return device
}

// diedWithVM returns what state says of a volume's fate, since the cloud forgets that with the link.
func diedWithVM(op *lifecycle.Operation, id string) bool {
	for _, mapping := range op.Prior.Blocks(mappingsAttribute) {
		bsu := mapping.Block("bsu")
		if bsu.String("volume_id") == id {
			return bsu.Bool(deleteWithVMArgument)
		}
	}
	return false
}

func (m vmDisks) SetAside(ctx context.Context, disk tfdisk.Disk) error {
	if err := m.readyToUnlink(ctx, disk); err != nil {
		return err
	}
	err := m.client.UpdateTags(ctx, disk.ID, nil, api.Tags{swappedTag: m.id + ":" + disk.Device})
	if err != nil {
		return err
	}
	return m.client.Unlink(ctx, disk.ID, m.id, false)
}

func (m vmDisks) PutBack(ctx context.Context, disk tfdisk.Disk) error {
	successor, taken, err := m.volumeAt(ctx, disk.Device)
	if taken {
		err = fmt.Errorf("%s has its device", successor.GetVolumeId())
	}
	if err == nil {
		err = m.client.Link(ctx, disk.ID, m.id, disk.Device, disk.DiesWithVM)
	}
	if err != nil {
		return fmt.Errorf("the old volume %s keeps its data and its mapping, but is not linked again: %w", disk.ID, err)
	}
	return m.dropOwnTags(ctx, disk.ID)
}

// checkSuccessor refuses to give up a swapped volume while the one in its place is of no use.
func (m vmDisks) checkSuccessor(ctx context.Context, disk tfdisk.Disk, step diskdiff.Step) error {
	device := disk.Device
	if !step.MakesRoom {
		device = swappedDevice(parseTags(disk.Settings[allTags]), m.id)
	}
	if device == "" {
		return nil
	}
	if step.Restore != "" {
		device = m.restoredAt(step.Restore, device)
	}
	successor, linked, err := m.volumeAt(ctx, device)
	switch {
	case err != nil:
		return err
	case !linked && step.MakesRoom:
		return fmt.Errorf("%s keeps its data, because the new volume is no longer linked at %s", disk.ID, device)
	case successor.GetVolumeId() != disk.ID && api.Unusable(successor.GetState()):
		return fmt.Errorf("%s keeps its data, because the new volume %s is in the state %q; "+
			"unlink that one in the cloud, and apply again", disk.ID, successor.GetVolumeId(), successor.GetState())
	}
	return nil
}

// restoredAt returns the device of the volume that is restored from a snapshot. That
// is the old volume's, unless the same edit moves the mapping.
func (m vmDisks) restoredAt(snapshot, old string) string {
	device := old
	for _, mapping := range m.op.Planned.Blocks(mappingsAttribute) {
		if mapping.String(diskdiff.RestoreSetting) != snapshot {
			continue
		}
		if device = mapping.String("device_name"); api.Slot(device) == api.Slot(old) {
			break
		}
	}
	return device
}

// volumeAt returns the volume that the VM has at a device, once no work is under way.
func (m vmDisks) volumeAt(ctx context.Context, device string) (volume api.Volume, linked bool, err error) {
	vm, err := m.client.SettledVM(ctx, m.id)
	if err != nil {
		return volume, false, err
	}
	for _, mapping := range vm.Mappings() {
		if api.Slot(mapping.GetDeviceName()) == api.Slot(device) {
			return vm.Volumes[mapping.Bsu.GetVolumeId()], true, nil
		}
	}
	return volume, false, nil
}

// warnOfUnlinked names the volumes of a deleted VM that an unfinished swap or move had unlinked.
func warnOfUnlinked(op *lifecycle.Operation, vm api.VMWithVolumes) {
	for _, disk := range op.Blocks.Recorded() {
		_, linked := vm.Volumes[disk.ID]
		if disk.Device == "" && !linked {
			op.Warn("Volume "+disk.ID+" is left behind",
				"An apply that did not finish had unlinked it, so it was not deleted with the VM. "+
					"It keeps its data, and no resource manages it.")
		}
	}
}
