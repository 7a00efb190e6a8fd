package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// serverKey is the metadata key under which an added volume names the server that it was made for.
const serverKey = "multidisk_server"

func (s serverDisks) link(volumeID string) api.Link {
	return api.Link{ServerID: s.id, VolumeID: volumeID}
}

// newSetting returns the value that a change gives a setting, or "".
func newSetting(change diskapply.Change, name string) string {
	for _, setting := range change.Settings {
		if setting.Setting == name {
			return setting.To
		}
	}
	return ""
}

// retype comes before a growth: there is less to move then, and the new size may fit only the new backend.
func retype(ctx context.Context, client *api.Client, id, ref, policy string) error {
	return client.Retype(ctx, id, ref, strings.ToLower(cmp.Or(policy, "never")))
}

// growOnline grows a volume where it is. Unless mayBeAttached, it refuses one that is attached.
func growOnline(
	ctx context.Context, op *lifecycle.Operation, client *api.Client, id string, gib int, mayBeAttached bool,
) error {
	err := client.Extend(ctx, id, gib, mayBeAttached)
	switch {
	case errors.Is(err, api.ErrGuestUnconfirmed):
		op.Warn("Growth of volume "+id+" is not confirmed in the guest", err.Error())
		return nil
	case errors.Is(err, api.ErrInUse):
		return errors.New(needsOnlineResize)
	}
	return err
}

// Add implements [tfdisk.VM].
func (s serverDisks) Add(ctx context.Context, disk tfdisk.NewDisk) (string, error) {
	server, err := s.client.Server(ctx, s.id)
	if err != nil {
		return "", err
	}
	switch {
	case disk.Existing != "":
		return disk.Existing, s.addExisting(ctx, server, disk)
	case disk.Source.Kind == diskdiff.Volume:
		if err := s.awaitBorrowed(ctx, disk.Source.ID); err != nil {
			return "", err
		}
		return disk.Source.ID, s.attach(ctx, server, disk.Source.ID, disk)
	}
	return s.addNew(ctx, server, disk)
}

func (s serverDisks) addNew(ctx context.Context, server api.Server, disk tfdisk.NewDisk) (string, error) {
	wanted := volumeFor(disk, s.op.Planned.String("name"))
	wanted.Metadata[serverKey] = s.id
	zone := func() (string, error) { return s.zoneFor(ctx, server, wanted.Type) }
	id, fresh, err := ensureVolume(ctx, s.client, wanted, zone)
	var volume api.Volume
	if err == nil {
		volume, err = s.client.AwaitVolume(ctx, id)
	}
	// An earlier try may have attached it since the plan was made.
	if _, attached := volume.On(s.id); err == nil && !attached {
		err = s.attach(ctx, server, id, disk)
	}
	if err != nil && fresh {
		s.discardUnused(ctx, id)
	}
	return id, err
}

func volumeFor(disk tfdisk.NewDisk, serverName string) api.NewVolume {
	wanted := api.NewVolume{
		GiB: int(disk.Size / diskdiff.GiB), Type: disk.Arguments["volume_type"], Marker: disk.Marker,
		Name: volumeName(disk, serverName), Metadata: newMetadata(disk),
	}
	if disk.Source.Kind == diskdiff.Snapshot {
		wanted.SnapshotID = disk.Source.ID
	} else {
		wanted.ImageID = disk.Source.ID
	}
	return wanted
}

// ensureVolume asks for a volume, or finds the one that an earlier try made with its marker.
func ensureVolume(
	ctx context.Context, client *api.Client, wanted api.NewVolume, zone func() (string, error),
) (id string, fresh bool, err error) {
	id, err = client.MarkedVolume(ctx, wanted.Marker)
	if err != nil {
		return "", false, err
	}
	if id != "" {
		earlier, err := client.IdleVolume(ctx, id)
		if err != nil || earlier.Status != "error" {
			return id, false, err
		}
		if err := client.DeleteVolume(ctx, id); err != nil {
			return "", false, err
		}
	}
	if wanted.SnapshotID == "" && wanted.SourceID == "" { // a copy is in its source's zone
		if wanted.Zone, err = zone(); err != nil {
			return "", false, err
		}
	}
	id, err = client.CreateVolume(ctx, wanted)
	return id, err == nil, err
}

// zoneFor returns the zone for a new volume of a type, or "" to let Cinder choose.
func (s serverDisks) zoneFor(ctx context.Context, server api.Server, typeRef string) (string, error) {
	zone := server.Zone
	// Nova may show no zone for an offloaded server, which comes back where its volumes are.
	if zone == "" && len(server.Volumes) > 0 {
		sibling, err := s.client.Volume(ctx, server.Volumes[0].ID)
		if err != nil && !errors.Is(err, api.ErrNotFound) {
			return "", err
		}
		zone = sibling.Zone
	}
	return s.client.VolumeZone(ctx, zone, typeRef)
}

func (s serverDisks) attach(ctx context.Context, server api.Server, id string, disk tfdisk.NewDisk) error {
	asked := api.Attachment{Device: disk.Device, DeleteOnTermination: disk.Arguments.Bool("delete_on_termination")}
	tagged, err := s.client.Has(ctx, api.ReadableTags)
	if err != nil {
		return err
	}
	// A volume that is made for a block has the marker in its metadata. One that exists is the user's and
	// stays as it is, so a tag marks it, where the hypervisor takes one. An offloaded server has none.
	if tagged && disk.Source.Kind == diskdiff.Volume && server.State != api.Offloaded {
		marked := asked
		marked.Tag = disk.Marker
		if err := s.client.Attach(ctx, s.link(id), marked, func() {}); !api.RefusesTags(err) {
			return err
		}
	}
	return s.client.Attach(ctx, s.link(id), asked, func() {})
}

// discardUnused deletes a volume that this apply made and could not attach, and
// that no guest has therefore seen. If it stays, the next apply finds it by its marker.
func (s serverDisks) discardUnused(ctx context.Context, id string) {
	volume, err := s.client.Volume(ctx, id)
	_, attachErr := s.client.Attachment(ctx, s.id, id)
	if err != nil || !errors.Is(attachErr, api.ErrNotFound) || volume.Busy() || len(volume.Attachments) > 0 {
		return
	}
	if err := s.client.DeleteVolume(ctx, id); err != nil {
		s.op.Warn("The unused volume "+id+" is left behind", err.Error())
	}
}

// Remove implements [tfdisk.VM].
func (s serverDisks) Remove(ctx context.Context, disk tfdisk.Disk, step diskdiff.Step) (string, error) {
	volume, err := s.client.Volume(ctx, disk.ID)
	if err != nil && !errors.Is(err, api.ErrNotFound) {
		return "", err
	}
	if step.Action == diskdiff.Delete {
		if len(volume.Attachments) > 1 {
			return "",
				fmt.Errorf("volume %s cannot be deleted while other servers have it too, so it stays attached", disk.ID)
		}
		volume.ID = disk.ID // even if Cinder no longer knows it
		if err := s.client.RequireDeletable(ctx, volume); err != nil {
			return "", err
		}
	} else if disk.Marker != "" && disk.Marker == volume.Metadata[api.MarkerKey] {
		// The volume is the user's from now on, even if it is attached here again.
		if err := s.client.Unmark(ctx, disk.ID); err != nil {
			return "", err
		}
	}
	if volume.KeptAs() != "" && step.Restore != "" {
		// The name passes to the restored volume.
		if err := dropName(ctx, s.client, disk.ID); err != nil {
			return "", err
		}
	} else if volume.KeptAs() != "" && volume.Metadata[api.LastServerKey] != s.id {
		s.noteHolder(ctx, api.Server{ID: s.id, Zone: s.op.Prior.String("availability_zone")}, disk.ID)
	}
	if err := s.client.Detach(ctx, s.link(disk.ID)); err != nil || step.Action == diskdiff.Detach {
		return "volume " + disk.ID, err
	}
	if err := s.client.DeleteVolume(ctx, disk.ID); err != nil {
		return "", fmt.Errorf("volume %s is detached but not deleted; if a second apply cannot delete it either, "+
			"delete it by hand: %w", disk.ID, err)
	}
	return "", nil
}

// awaitRelease waits until Cinder has finished with the volumes of a deleted
// server. The server is gone whatever happens here, so nothing is an error.
func (s serverDisks) awaitRelease(ctx context.Context, deleted api.Server) {
	for _, record := range deleted.Volumes {
		if !record.DeleteOnTermination {
			continue
		}
		volume, err := s.client.IdleVolume(ctx, record.ID)
		_, stillAttached := volume.On(s.id) // as after a soft delete
		switch {
		case errors.Is(err, api.ErrNotFound), err == nil && stillAttached:
		case err != nil:
			s.op.Warn("Volume "+record.ID+" may be left behind", err.Error())
		default:
			s.op.Warn("Volume "+record.ID+" is left behind", "It has delete_on_termination, but "+volume.Progress()+
				". Nova silently leaves a volume that Cinder will not delete, such as one with snapshots.")
		}
	}
}
