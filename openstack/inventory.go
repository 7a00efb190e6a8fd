package openstack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/inventory"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// regionInventory is the [inventory.Inventory] of one project in one region.
type regionInventory struct {
	client  *api.Client
	servers map[string]api.Server
	volumes map[string]api.Volume
	// recorded holds the volumes that Nova has on some server. Cinder shows no attachment to a shelved one.
	recorded map[string]bool
}

func newInventory(session *api.Session, region string) inventory.Inventory {
	return &regionInventory{
		client:  session.In(region),
		servers: map[string]api.Server{}, volumes: map[string]api.Volume{}, recorded: map[string]bool{},
	}
}

func (r *regionInventory) Where(ctx context.Context, ofVM bool) (endpoint, scope string, err error) {
	service := api.Cinder
	if ofVM {
		service = api.Nova
	}
	endpoint, project, err := r.client.Where(ctx, service)
	return endpoint, "project " + project, err
}

func (r *regionInventory) List(ctx context.Context) (stored []inventory.Stored, err error) {
	servers, err := r.client.AllServers(ctx)
	if err != nil {
		return nil, err
	}
	for _, server := range servers {
		r.servers[server.ID] = server
		for _, record := range server.Volumes {
			r.recorded[record.ID] = true
		}
	}
	volumes, err := r.client.Volumes(ctx, api.VolumeFilter{})
	for _, volume := range volumes {
		if volume.Status != "deleting" {
			r.volumes[volume.ID] = volume
			stored = append(stored, r.describeStored(volume))
		}
	}
	return stored, err
}

func (r *regionInventory) Stored(ctx context.Context, id string) (inventory.Stored, error) {
	volume, err := r.client.Volume(ctx, id)
	if errors.Is(err, api.ErrNotFound) {
		err = goneError{err}
	}
	if volume.Status == "deleting" {
		err = lifecycle.ErrGone
	}
	return r.describeStored(volume), err
}

func (r *regionInventory) describeStored(volume api.Volume) inventory.Stored {
	moving := slices.Contains([]string{"reserved", "attaching", "detaching"}, volume.Status)
	stored := inventory.Stored{
		ID: volume.ID, Size: gibibytes(volume.GiB), KeepAs: volume.KeptAs(),
		Held: len(volume.Attachments) > 0 || moving || r.recorded[volume.ID],
	}
	switch {
	case isSnapshot(volume):
		stored.Snapshot = new(describeSnapshot(volume))
	case volume.Metadata[api.SeatKey] != "":
		stored.Unfinished = "an offline growth detached it and did not attach it again; it holds data"
	case volume.Unused():
		stored.Unfinished = inventory.Marked
	}
	return stored
}

func (r *regionInventory) ListedVM(ctx context.Context, id string, blocks []tfdisk.Arguments) (inventory.VM, error) {
	server, listed := r.servers[id]
	if !listed {
		return inventory.VM{}, inventory.ErrUnlisted
	}
	return r.describeVM(ctx, server, blocks)
}

func (r *regionInventory) VM(ctx context.Context, id string, blocks []tfdisk.Arguments) (inventory.VM, error) {
	server, err := r.client.Server(ctx, id)
	if errors.Is(err, api.ErrNotFound) {
		err = goneError{err}
	}
	if err != nil {
		return inventory.VM{}, err
	}
	r.servers[id] = server
	return r.describeVM(ctx, server, blocks)
}

func (r *regionInventory) describeVM(
	ctx context.Context, server api.Server, blocks []tfdisk.Arguments,
) (vm inventory.VM, err error) {
	flavor, err := r.client.FlavorOf(ctx, server)
	if err != nil {
		return vm, err
	}
	volumes, err := r.volumesOf(ctx, server, blocks)
	if err != nil {
		return vm, err
	}
	root := rootVolume(server, volumes, blocks)
	for _, disk := range localDisks(server, flavor, root) {
		vm.Disks = append(vm.Disks, inventory.Disk{Disk: disk})
	}
	for _, v := range volumes {
		disk := volumeDisk(v.Volume, server, v.device)
		disk.Marker, disk.DiesWithVM, disk.Boot = v.marker, v.dies, v.ID == root
		disk.Builtin = disk.Boot && server.Image.ID != "" && v.SnapshotID != "" && !declaresRootVolume(blocks)
		disk.Settings = map[string]string{
			"volume_type": v.Type,
			createdKey:    time.Time(v.Created).Format(time.DateTime),
			provenanceKey: provenance(server, v, false),
		}
		vm.Disks = append(vm.Disks, inventory.Disk{Disk: disk, Volume: v.ID})
	}
	pairBlocks(&vm, blocks)
	return vm, nil
}

// pairBlocks is more doubtful than an adoption: a block without an id has not lost its volume
// for certain while one that fits it is attached.
func pairBlocks(vm *inventory.VM, blocks []tfdisk.Arguments) {
	vm.Pair(blocks, func(a tfdisk.Arguments) bool { return !describeBlock(a).Fixed }, adopt)
	paired := slices.Collect(maps.Values(vm.Pairs))
	for i, disk := range vm.Disks {
		fits := false
		for at, a := range blocks {
			block := describeBlock(a)
			alike := block.Source == disk.Source && gibibytes(a.Int("volume_size")) == disk.Size
			fits = fits || !block.Fixed && vm.Pairs[at] == "" && (alike || a["uuid"] == disk.ID)
		}
		evident := vm.Ambiguous && (disk.Boot || disk.Settings[provenanceKey] != "")
		if disk.Volume != "" && (fits || evident) && !slices.Contains(paired, disk.ID) {
			vm.Disks[i].Builtin, vm.Ambiguous = true, true
		}
	}
	if vm.Ambiguous {
		maps.DeleteFunc(vm.Pairs, func(_ int, id string) bool { return id == "" })
	}
}

// volumesOf leaves out a volume that Nova has a record of and Cinder does not know.
func (r *regionInventory) volumesOf(
	ctx context.Context, server api.Server, blocks []tfdisk.Arguments,
) (volumes []attachedVolume, err error) {
	for _, record := range server.Volumes {
		volume, listed := r.volumes[record.ID]
		if !listed {
			volume, err = r.client.Volume(ctx, record.ID)
			if errors.Is(err, api.ErrNotFound) {
				continue
			}
			if err != nil {
				return nil, err
			}
			r.volumes[record.ID] = volume
		}
		attachment, _ := volume.On(server.ID)
		at := slices.IndexFunc(blocks, func(a tfdisk.Arguments) bool { return a["volume_id"] == record.ID })
		v := attachedVolume{
			Volume: volume, device: attachment.Device, dies: record.DeleteOnTermination,
			declared: at >= 0, boots: at >= 0 && blocks[at]["boot_index"] == "0",
		}
		if madeFor(volume, server.ID) {
			v.marker = volume.Metadata[api.MarkerKey]
		}
		volumes = append(volumes, v)
	}
	return volumes, nil
}
