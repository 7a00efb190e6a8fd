package outscale

import (
	"context"
	"errors"
	"fmt"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/inventory"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// accountInventory is the [inventory.Inventory] of one account in the region of its credentials.
type accountInventory struct {
	client  *api.Client
	vms     map[string]api.VM
	volumes map[string]api.Volume
}

func newInventory(client *api.Client, _ string) inventory.Inventory {
	return &accountInventory{client: client, vms: map[string]api.VM{}, volumes: map[string]api.Volume{}}
}

func (a *accountInventory) Where(ctx context.Context, _ bool) (endpoint, scope string, err error) {
	return copies{client: a.client}.Where(ctx)
}

func (a *accountInventory) List(ctx context.Context) (stored []inventory.Stored, err error) {
	vms, err := a.client.AllVMs(ctx)
	if err != nil {
		return nil, err
	}
	for _, vm := range vms {
		a.vms[vm.GetVmId()] = vm
	}
	volumes, err := a.client.Volumes(ctx, osc.FiltersVolume{})
	if err != nil {
		return nil, err
	}
	for _, volume := range volumes {
		if !volume.Deleting() {
			a.volumes[volume.GetVolumeId()] = volume
			stored = append(stored, storedVolume(volume))
		}
	}
	snapshots, err := a.client.AllSnapshots(ctx)
	for _, snapshot := range snapshots {
		stored = append(stored, storedSnapshot(snapshot))
	}
	return stored, err
}

func (a *accountInventory) Stored(ctx context.Context, id string) (inventory.Stored, error) {
	if api.SnapshotKind.Check(id) == nil {
		snapshot, err := a.client.PeekSnapshot(ctx, id)
		return storedSnapshot(snapshot), goneIfUnlisted(err)
	}
	volume, err := a.client.PeekVolume(ctx, id)
	if volume.Deleting() {
		err = lifecycle.ErrGone
	}
	return storedVolume(volume), goneIfUnlisted(err)
}

func goneIfUnlisted(err error) error {
	if errors.Is(err, api.ErrUnlisted) {
		return errors.Join(lifecycle.ErrGone, inventory.ErrUnconfirmed)
	}
	return err
}

func storedVolume(volume api.Volume) inventory.Stored {
	stored := inventory.Stored{
		ID: volume.GetVolumeId(), Size: diskdiff.Size(volume.GetSize()) * diskdiff.GiB,
		Held: volume.Link() != nil, KeepAs: volume.Tag(keepTag),
	}
	token := volume.GetClientToken()
	switch {
	case volume.Tag(movingTag) != "", volume.Tag(swappedTag) != "":
		stored.Unfinished = "a move or a swap unlinked it and did not finish; it holds data"
	case volume.Tag(spareTag) != "":
		stored.Unfinished = "it is an image's root that no guest has booted"
	case stored.KeepAs != "", volume.Tag(lastVMTag) != "":
	case tfdisk.IsMarker(token), madeForName(volume) && len(volume.GetTags()) == 0:
		stored.Unfinished = inventory.Marked
	}
	return stored
}

func storedSnapshot(snapshot api.Snapshot) inventory.Stored {
	described := describeCopy(snapshot)
	stored := inventory.Stored{ID: described.ID, Size: described.Size}
	if described.Tags[tfdisk.SetTag] != "" {
		stored.Snapshot = &described
	}
	return stored
}

func (a *accountInventory) ListedVM(ctx context.Context, id string, blocks []tfdisk.Arguments) (inventory.VM, error) {
	vm, listed := a.vms[id]
	if !listed {
		return inventory.VM{}, inventory.ErrUnlisted
	}
	return a.describeVM(ctx, vm, blocks)
}

func (a *accountInventory) VM(ctx context.Context, id string, blocks []tfdisk.Arguments) (inventory.VM, error) {
	vm, err := a.client.VM(ctx, id)
	if errors.Is(err, api.ErrNotFound) {
		err = gone(err)
	}
	if err != nil {
		return inventory.VM{}, err
	}
	a.vms[id] = vm
	return a.describeVM(ctx, vm, blocks)
}

func (a *accountInventory) describeVM(
	ctx context.Context, vm api.VM, blocks []tfdisk.Arguments,
) (described inventory.VM, err error) {
	for _, mapping := range vm.Mappings() {
		id := mapping.Bsu.GetVolumeId()
		volume, listed := a.volumes[id]
		if !listed {
			if volume, err = a.client.PeekVolume(ctx, id); err != nil {
				return described, fmt.Errorf("its volume %s: %w", id, err)
			}
			a.volumes[id] = volume
		}
		disk := plainDisk(volume, mapping.GetDeviceName())
		disk.DiesWithVM = mapping.Bsu.GetDeleteOnVmDeletion()
		disk.Builtin = disk.Builtin || cameWithImage(vm, volume)
		if token := volume.GetClientToken(); tfdisk.IsMarker(token) {
			disk.Marker = token
		}
		described.Disks = append(described.Disks, inventory.Disk{Disk: disk, Volume: id})
	}
	described.Pair(blocks, hasVolume, adoptMappings)
	return described, nil
}

// cameWithImage goes by the signs, since the image may be gone: CreateVms made the volume from a snapshot.
func cameWithImage(vm api.VM, volume api.Volume) bool {
	born, vmErr := time.Parse(time.RFC3339, vm.GetCreationDate())
	made, volumeErr := time.Parse(time.RFC3339, volume.GetCreationDate())
	return vmErr == nil && volumeErr == nil && made.Sub(born).Abs() < time.Minute &&
		volume.GetSnapshotId() != "" && !tfdisk.IsMarker(volume.GetClientToken())
}
