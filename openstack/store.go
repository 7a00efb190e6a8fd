package openstack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// volumeStore finds and makes volumes apart from the server whose request it serves.
type volumeStore struct {
	client *api.Client
	req    *request.Request
}

func newStore(session *api.Session, req *request.Request) tfdisk.Store { return storeFor(session, req) }

func storeFor(session *api.Session, req *request.Request) volumeStore {
	server := req.Prior
	if server.IsNull() {
		server = req.Config
	}
	return volumeStore{client: session.In(server.String("region")), req: req}
}

func (s volumeStore) regionKnown() bool { return !s.req.Prior.IsNull() || s.req.Config.Known("region") }

// Scope implements [tfdisk.Store].
func (s volumeStore) Scope() string {
	if !s.regionKnown() {
		return fmt.Sprintf("%p", s.req) // it may differ from every other
	}
	return s.client.Region
}

// serverZone returns the zone that the server is in, or else the one that it asks for, or "".
func (s volumeStore) serverZone() string {
	if !s.req.Prior.IsNull() {
		return s.req.Prior.String("availability_zone")
	}
	asked := s.req.Config.String("availability_zone") + s.req.Config.String("availability_zone_hints")
	zone, _, _ := strings.Cut(asked, ":")
	return zone
}

// Kept implements [tfdisk.Store].
func (s volumeStore) Kept(ctx context.Context, name string) (disks []tfdisk.StoredDisk, err error) {
	if !s.regionKnown() {
		return nil, lifecycle.ErrSettingsUnknown
	}
	kept, err := s.client.KeptVolumes(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, volume := range slices.DeleteFunc(kept, failedToBeMade) {
		disk, err := s.describe(ctx, volume)
		if err != nil {
			return nil, err
		}
		disks = append(disks, disk)
	}
	return disks, nil
}

// failedToBeMade reports whether a volume with a name holds nothing, and so has no claim to it.
func failedToBeMade(volume api.Volume) bool {
	return volume.Unused() && (volume.Status == "error" || volume.Status == "error_deleting")
}

func (s volumeStore) describe(ctx context.Context, volume api.Volume) (tfdisk.StoredDisk, error) {
	holder, err := s.client.Holder(ctx, volume)
	if err != nil {
		return tfdisk.StoredDisk{}, err
	}
	disk := tfdisk.StoredDisk{
		ID:         volume.ID,
		Size:       gibibytes(volume.GiB),
		Growing:    volume.Status == "extending",
		Holder:     tfdisk.VMName{ID: holder.ID, Name: holder.Name},
		LastHolder: tfdisk.VMName{ID: volume.Metadata[api.LastServerKey]},

		RestoredFrom: volume.Metadata[api.RestoredKey],
	}
	if source := blockSource(volume); source.Kind != diskdiff.Volume {
		disk.Source = source
	}
	disk.Obstacle, err = s.obstacle(ctx, volume)
	return disk, err
}

func (s volumeStore) obstacle(ctx context.Context, volume api.Volume) (string, error) {
	if hindrance := volume.Hindrance(); hindrance != nil {
		return hindrance.Error(), nil //nolint:nilerr // the hindrance is the answer
	}
	if len(volume.Attachments) > len(volume.Servers()) {
		return "it is attached to a host outside Nova; detach it there first", nil
	}
	return s.zoneObstacle(ctx, volume)
}

func (s volumeStore) zoneObstacle(ctx context.Context, volume api.Volume) (string, error) {
	// No call shows whether Nova attaches across zones, but an earlier attachment proves it.
	zone := s.serverZone()
	if zone == "" || zone == volume.Zone || zone == volume.Metadata[api.LastZoneKey] {
		return "", nil
	}
	// Where Cinder could have no such volume in the server's zone, the two services' zones are unrelated.
	offered, err := s.client.VolumeZone(ctx, zone, volume.Type)
	if offered == "" {
		return "", err
	}
	return fmt.Sprintf("it is in the zone %q and the server in %q, and Cinder moves no volume to another zone. "+
		"Put the server in the volume's zone. If your cloud attaches across zones, "+
		"set the volume's metadata key %s to %[2]q", volume.Zone, zone, api.LastZoneKey), nil
}

// Make implements [tfdisk.Store].
func (s volumeStore) Make(ctx context.Context, disk tfdisk.NewDisk) (id string, err error) {
	wanted := volumeFor(disk, s.req.Planned.String("name"))
	if disk.RestoreFrom != "" {
		if wanted, err = s.restoring(ctx, wanted, disk.RestoreFrom); err != nil {
			return "", err
		}
	}
	if disk.KeepAs != "" {
		wanted.Metadata[api.KeepKey] = disk.KeepAs
		if err := s.clearFailures(ctx, disk.KeepAs); err != nil {
			return "", err
		}
	}
	id, _, err = ensureVolume(ctx, s.client, wanted, func() (string, error) { return s.zoneFor(ctx, wanted.Type) })
	if err != nil {
		return "", err
	}
	volume, err := s.client.AwaitVolume(ctx, id)
	if failedToBeMade(volume) {
		err = errors.Join(err, s.client.DeleteVolume(ctx, id))
	}
	if err == nil && disk.RestoreFrom != "" {
		err = s.finishRestoring(ctx, id, disk)
	}
	return id, err
}

// clearFailures deletes what earlier applies have failed to make under a name.
func (s volumeStore) clearFailures(ctx context.Context, name string) error {
	kept, err := s.client.KeptVolumes(ctx, name)
	for _, volume := range kept {
		if failedToBeMade(volume) && volume.Status == "error" {
			err = errors.Join(err, s.client.DeleteVolume(ctx, volume.ID))
		}
	}
	return err
}

// zoneFor returns the zone for a new volume of a type, or "" to let Cinder choose.
// A server that names no zone goes where its other kept volumes are, and so must this one.
func (s volumeStore) zoneFor(ctx context.Context, typeRef string) (string, error) {
	zone := s.serverZone()
	for _, block := range s.req.Planned.Blocks("block_device") {
		name := block.String(diskdiff.KeepSetting)
		if zone != "" || name == "" {
			continue
		}
		siblings, err := s.client.KeptVolumes(ctx, name)
		if err != nil {
			return "", err
		}
		if len(siblings) > 0 {
			zone = siblings[0].Zone
		}
	}
	return s.client.VolumeZone(ctx, zone, typeRef)
}

// Discard implements [tfdisk.Store].
func (s volumeStore) Discard(ctx context.Context, id string) error {
	volume, err := s.client.Volume(ctx, id)
	if err == nil && volume.Status == "creating" {
		volume, err = s.client.IdleVolume(ctx, id)
	}
	beingTaken := volume.Status == "reserved" || volume.Status == "attaching"
	switch {
	case errors.Is(err, api.ErrNotFound):
		return nil
	case err != nil:
		return err
	case beingTaken || len(volume.Attachments) > 0 || volume.Metadata[api.LastServerKey] != "":
		return fmt.Errorf("volume %s is not deleted: %w", id, tfdisk.ErrHeld)
	}
	return s.client.DeleteVolume(ctx, id) // which Cinder refuses once a server has reserved it
}
