package openstack

import (
	"context"
	"errors"
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// clones makes the provider's snapshots. Each is a volume with tags in its metadata, since
// Cinder neither deletes nor moves a volume that has snapshots of Cinder's own kind.
type clones struct {
	client *api.Client
	store  volumeStore
}

func newSnapshots(session *api.Session, req *request.Request) tfdisk.Snapshots {
	store := storeFor(session, req)
	return clones{client: store.client, store: store}
}

func isSnapshot(volume api.Volume) bool { return volume.Tags()[tfdisk.SetTag] != "" }

// refuseSnapshot keeps a snapshot from being used as a disk, which would change it.
func refuseSnapshot(volume api.Volume) error {
	if !isSnapshot(volume) {
		return nil
	}
	return fmt.Errorf("the volume %s is a snapshot; to use its contents, "+
		"put its id in a block's restore_from or in a new volume's source_vol_id", volume.ID)
}

// Where implements [tfdisk.Snapshots].
func (c clones) Where(ctx context.Context) (endpoint, scope string, err error) {
	endpoint, project, err := c.client.Where(ctx, api.Cinder)
	return endpoint, "project " + project, err
}

// Disks implements [tfdisk.Snapshots].
func (c clones) Disks(ctx context.Context, vm string) ([]tfdisk.Disk, error) {
	if !isUUID(vm) {
		return nil, fmt.Errorf("a server's id is a UUID in lower case, and this is %q", vm)
	}
	server, err := c.client.Server(ctx, vm)
	if err != nil {
		return nil, err
	}
	flavor, err := c.client.FlavorOf(ctx, server)
	if err != nil {
		return nil, err
	}
	var volumes []attachedVolume
	var disks []tfdisk.Disk
	for _, record := range server.Volumes {
		volume, err := c.client.Volume(ctx, record.ID)
		if err != nil {
			return nil, err
		}
		attachment, _ := volume.On(vm)
		volumes = append(volumes, attachedVolume{Volume: volume, device: attachment.Device})
		disks = append(disks, volumeDisk(volume, server, attachment.Device))
	}
	return append(localDisks(server, flavor, rootVolume(server, volumes, nil)), disks...), nil
}

// Volume implements [tfdisk.Snapshots].
func (c clones) Volume(ctx context.Context, id string) (tfdisk.Disk, error) {
	if !isUUID(id) {
		return tfdisk.Disk{}, fmt.Errorf("a volume's id is a UUID in lower case, and this is %q", id)
	}
	volume, err := c.client.Volume(ctx, id)
	return volumeDisk(volume, api.Server{}, ""), err
}

// whyUncopyable goes by Cinder, which copies only a volume that is available or in use.
func whyUncopyable(volume api.Volume, server api.Server) string {
	if hindrance := volume.Hindrance(); hindrance != nil {
		return hindrance.Error()
	}
	if server.State == api.Offloaded && volume.Status == "reserved" {
		return "Cinder copies no volume while its server is shelved; " + unshelveFirst
	}
	return ""
}

// WhileStopped implements [tfdisk.Snapshots].
func (c clones) WhileStopped(ctx context.Context, vm string, work func(context.Context) error) error {
	return c.client.WhileStopped(ctx, vm, work)
}

// Start implements [tfdisk.Snapshots].
func (c clones) Start(ctx context.Context, _ string, disk tfdisk.Disk, tags tfdisk.Tags) (string, error) {
	return c.client.CloneVolume(ctx, disk.ID, tags)
}

// snapshotVolume reads the volume that is the snapshot with an id.
func snapshotVolume(ctx context.Context, client *api.Client, id string) (api.Volume, error) {
	if !isUUID(id) {
		return api.Volume{}, tfdisk.ErrNoSnapshot
	}
	volume, err := client.Volume(ctx, id)
	if errors.Is(err, api.ErrNotFound) || err == nil && !isSnapshot(volume) {
		return api.Volume{}, tfdisk.ErrNoSnapshot
	}
	return volume, err
}

func describeSnapshot(volume api.Volume) tfdisk.Snapshot {
	return tfdisk.Snapshot{
		ID: volume.ID, Size: gibibytes(volume.GiB), Tags: volume.Tags(), Status: volume.Progress(),
		Ready:  volume.Status == "available" || volume.Status == "in-use",
		Failed: volume.Status == "error" || volume.Status == "deleting" || volume.Status == "error_deleting",
	}
}

// Get implements [tfdisk.Snapshots].
func (c clones) Get(ctx context.Context, id string) (tfdisk.Snapshot, error) {
	if !c.store.regionKnown() {
		return tfdisk.Snapshot{}, lifecycle.ErrSettingsUnknown
	}
	volume, err := snapshotVolume(ctx, c.client, id)
	if err != nil {
		return tfdisk.Snapshot{}, err
	}
	snapshot := describeSnapshot(volume)
	if req := c.store.req; req.Phase == request.Planning && req.Config.Has("block_device") {
		snapshot.Obstacle, err = c.store.zoneObstacle(ctx, volume)
	}
	return snapshot, err
}

// Find implements [tfdisk.Snapshots].
func (c clones) Find(ctx context.Context, tag, value string) (found []tfdisk.Snapshot, err error) {
	volumes, err := c.client.TaggedVolumes(ctx, tag, value)
	for _, volume := range volumes {
		if isSnapshot(volume) {
			found = append(found, describeSnapshot(volume))
		}
	}
	return found, err
}

// SetTag implements [tfdisk.Snapshots].
func (c clones) SetTag(ctx context.Context, id, tag, value string) error {
	return c.client.Annotate(ctx, id, map[string]string{api.TagPrefix + tag: value})
}

// Delete implements [tfdisk.Snapshots].
func (c clones) Delete(ctx context.Context, id string) error {
	volume, err := snapshotVolume(ctx, c.client, id)
	if err == nil && volume.Busy() {
		_, err = c.client.IdleVolume(ctx, id)
	}
	switch {
	case errors.Is(err, tfdisk.ErrNoSnapshot), errors.Is(err, api.ErrNotFound):
		return nil
	case err != nil:
		return err
	}
	return c.client.DeleteVolume(ctx, id)
}
