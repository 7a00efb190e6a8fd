package outscale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

// CreateVms cannot map a volume that exists. So a VM that gets any is made without
// booting, and is started once they are linked.

// spareTag holds "<VM id>:<id of its successor>" on a root that the image brought and that no
// guest has booted. If its deletion is cut short, the tag lets a later create or delete finish it.
const spareTag = "multidisk-spare-root"

func existingDisks(op *lifecycle.Operation) []tfdisk.NewDisk {
	return slices.DeleteFunc(op.Blocks.NewDisks(), func(disk tfdisk.NewDisk) bool { return disk.Existing == "" })
}

// makeRoomFor changes the request for a new VM so that it can get the disks that exist.
func makeRoomFor(ctx context.Context, client *api.Client, disks []tfdisk.NewDisk, vm *osc.CreateVmsRequest) error {
	if len(disks) == 0 {
		return nil
	}
	vm.BootOnCreation = new(false)
	if placement := vm.GetPlacement(); !placement.HasSubregionName() && !vm.HasSubnetId() && !vm.HasNics() {
		volume, err := client.Volume(ctx, disks[0].Existing)
		if err != nil {
			return err
		}
		placement.SubregionName = volume.SubregionName
		vm.Placement = &placement
	}
	image, err := client.FindImage(ctx, vm.ImageId)
	unread := errors.Is(err, api.ErrForbidden)
	if err != nil && !unread {
		return fmt.Errorf("reading the volumes of the image %s: %w", vm.ImageId, err)
	}
	mappings := vm.GetBlockDeviceMappings()
	for _, disk := range disks {
		mapping := osc.BlockDeviceMappingVmCreation{DeviceName: &disk.Device}
		_, inImage := volumesOfImage(image)[api.Slot(disk.Device)]
		switch {
		case disk.Boot: // a VM cannot be made without a root
			mapping.Bsu = &osc.BsuToCreate{DeleteOnVmDeletion: new(true)}
			if err := deleteSpareRoots(ctx, client, disk.Existing); err != nil {
				return err
			}
		case inImage || unread:
			mapping.NoDevice = new("true")
		default:
			continue
		}
		mappings = append(mappings, mapping)
	}
	vm.BlockDeviceMappings = unlessEmpty(mappings)
	return nil
}

// equip links the disks that exist to a new VM, which has not booted, and starts it if it is to run.
func (m vmDisks) equip(ctx context.Context, disks []tfdisk.NewDisk) error {
	for _, disk := range disks {
		if disk.Boot {
			if err := m.dropImageRoot(ctx, disk.Existing); err != nil {
				return err
			}
		}
		if err := m.attachExisting(ctx, disk); err != nil {
			return fmt.Errorf("linking %s at %s: %w", disk.Existing, disk.Device, err)
		}
	}
	if len(disks) == 0 || m.op.State.String("state") != api.Running {
		return nil
	}
	return m.client.Start(ctx, m.id)
}

func (m vmDisks) dropImageRoot(ctx context.Context, successor string) error {
	root, linked, err := m.volumeAt(ctx, api.RootDevice)
	if err != nil || !linked {
		return err
	}
	id := root.GetVolumeId()
	if err := m.client.UpdateTags(ctx, id, nil, api.Tags{spareTag: m.id + ":" + successor}); err != nil {
		return err
	}
	err = wait.Restoring(ctx, func(ctx context.Context) error {
		return m.client.Unlink(ctx, id, m.id, false)
	}, func(ctx context.Context) error { return deleteSpareRoot(ctx, m.client, id) })
	if err != nil {
		return fmt.Errorf("removing the image's own root %s, which the next apply or destroy deletes: %w", id, err)
	}
	return nil
}

// deleteSpareRoots deletes the spare roots whose tag names a VM or a volume.
func deleteSpareRoots(ctx context.Context, client *api.Client, named string) error {
	volumes, err := client.VolumesWithKey(ctx, spareTag)
	if err != nil {
		return err
	}
	for _, volume := range volumes {
		if !slices.Contains(strings.Split(volume.Tag(spareTag), ":"), named) {
			continue
		}
		if err := deleteSpareRoot(ctx, client, volume.GetVolumeId()); err != nil {
			return fmt.Errorf("deleting the unused root %s of an earlier apply: %w", volume.GetVolumeId(), err)
		}
	}
	return nil
}

// deleteSpareRoot leaves one that is linked, which dies with its VM.
func deleteSpareRoot(ctx context.Context, client *api.Client, id string) error {
	volume, err := client.IdleVolume(ctx, id)
	if errors.Is(err, api.ErrNotFound) || err == nil && volume.Link() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	return client.DeleteVolume(ctx, id)
}
