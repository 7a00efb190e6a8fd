package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// serverKey is the metadata key under which an added volume names the server that it was made for.
const serverKey = "multidisk_server"

func (m machine) link(volumeID string) api.Link { return api.Link{ServerID: m.id, VolumeID: volumeID} }

// Change implements [tfdisk.Machine].
func (m machine) Change(ctx context.Context, disk tfdisk.Found, change diskapply.Change) error {
	declared, _ := m.blocks.Declared(ctx)
	if err := changeVolume(ctx, m.client, change, true, declared[change.Block]["volume_retype_policy"]); err != nil {
		return err
	}
	for _, setting := range change.Settings {
		if setting.Setting == "delete_on_termination" {
			return m.client.SetDeleteOnTermination(ctx, m.link(disk.ID), setting.To == "true")
		}
	}
	return nil
}

// changeVolume makes Cinder's part of a change. It retypes first: there is less
// to move then, and the new size may fit only the new backend.
func changeVolume(ctx context.Context, client *api.Client, change diskapply.Change, online bool, retypePolicy string) error {
	for _, setting := range change.Settings {
		if setting.Setting == "volume_type" {
			if err := client.Retype(ctx, change.Disk, setting.To, strings.ToLower(cmp.Or(retypePolicy, "never"))); err != nil {
				return err
			}
		}
	}
	if change.Size == 0 {
		return nil
	}
	err := client.Extend(ctx, change.Disk, int(change.Size/diskdiff.GiB), online)
	switch {
	case errors.Is(err, api.ErrGuestUnconfirmed):
		lifecycle.Warn(ctx, "Growth of volume "+change.Disk+" is not confirmed in the guest", err.Error())
		return nil
	case errors.Is(err, api.ErrInUse):
		return errors.New(needsOnlineResize)
	}
	return err
}

// Add implements [tfdisk.Machine].
func (m machine) Add(ctx context.Context, disk tfdisk.Wanted) (string, error) {
	server, err := m.client.Server(ctx, m.id)
	if err != nil {
		return "", err
	}
	id, fresh := disk.Source.ID, false
	var volume api.Volume
	if disk.Source.Kind != diskdiff.Volume {
		if id, fresh, err = m.makeVolume(ctx, server, disk); err == nil {
			volume, err = m.client.AwaitVolume(ctx, id)
		}
	}
	// What an earlier try attached to an offloaded server has no tag, so the plan could not claim it.
	if _, attached := volume.On(m.id); err == nil && !attached {
		err = m.attach(ctx, server, id, disk)
	}
	if err != nil && fresh {
		m.discardUnused(ctx, id)
	}
	return id, err
}

// makeVolume makes a block's volume, or finds the one that an earlier try made.
func (m machine) makeVolume(ctx context.Context, server api.Server, disk tfdisk.Wanted) (id string, fresh bool, err error) {
	if id, err = m.client.MarkedVolume(ctx, disk.Marker); err != nil {
		return "", false, err
	} else if id != "" {
		earlier, err := m.client.IdleVolume(ctx, id)
		if err != nil || earlier.Status != "error" {
			return id, false, err
		}
		if err := m.client.DeleteVolume(ctx, id); err != nil {
			return "", false, err
		}
	}
	wanted := api.NewVolume{
		// This is Nova's own name for a blank volume.
		Name: m.id + "-" + disk.Arguments["source_type"] + "-vol", GiB: int(disk.Size / diskdiff.GiB), Type: disk.Arguments["volume_type"],
		Marker: disk.Marker, Metadata: map[string]string{serverKey: m.id},
	}
	if disk.Source.Kind == diskdiff.Snapshot {
		wanted.SnapshotID = disk.Source.ID // and the snapshot decides the zone
	} else if wanted.ImageID = disk.Source.ID; len(server.Volumes) > 0 {
		// Cinder's zones need not be Nova's, and a cloud may forbid attaching across them.
		sibling, err := m.client.Volume(ctx, server.Volumes[0].ID)
		if err != nil && !errors.Is(err, api.ErrNotFound) {
			return "", false, err
		}
		wanted.Zone = sibling.Zone
	} else if wanted.Zone, err = m.client.VolumeZone(ctx, server.Zone); err != nil {
		return "", false, err
	}
	id, err = m.client.CreateVolume(ctx, wanted)
	return id, err == nil, err
}

func (m machine) attach(ctx context.Context, server api.Server, id string, disk tfdisk.Wanted) error {
	asked := api.Attachment{DeleteOnTermination: disk.Arguments.Bool("delete_on_termination")}
	tagged, err := m.client.Has(ctx, api.ReadableTags)
	if err != nil {
		return err
	}
	// Nova refuses a tag for a server that is on no host.
	if tagged && server.State != api.Offloaded {
		asked.Tag = disk.Marker
	}
	return m.client.Attach(ctx, m.link(id), asked, func() {})
}

// discardUnused deletes a volume that this apply made and could not attach, and
// that no guest has therefore seen. If it stays, the next apply finds it by its marker.
func (m machine) discardUnused(ctx context.Context, id string) {
	volume, err := m.client.Volume(ctx, id)
	if _, attachErr := m.client.Attachment(ctx, m.id, id); err != nil || !errors.Is(attachErr, api.ErrNotFound) || volume.Busy() || len(volume.Attachments) > 0 {
		return
	}
	if err := m.client.DeleteVolume(ctx, id); err != nil {
		lifecycle.Warn(ctx, "The unused volume "+id+" is left behind", err.Error())
	}
}

// Remove implements [tfdisk.Machine].
func (m machine) Remove(ctx context.Context, disk tfdisk.Found, step diskdiff.Step) (string, error) {
	volume, err := m.client.Volume(ctx, disk.ID)
	if err != nil && !errors.Is(err, api.ErrNotFound) {
		return "", err
	}
	if step.Action == diskdiff.Delete {
		if len(volume.Attachments) > 1 {
			return "", fmt.Errorf("volume %s cannot be deleted while other servers have it too, so it stays attached", disk.ID)
		}
		if err := m.client.RequireNoSnapshots(ctx, disk.ID); err != nil {
			return "", err
		}
	} else if disk.Marker != "" && disk.Marker == volume.Metadata[api.MarkerKey] {
		// The volume is the user's from now on, even if it is attached here again.
		if err := m.forgetMarker(ctx, disk.ID); err != nil {
			return "", err
		}
	}
	if err := m.client.Detach(ctx, m.link(disk.ID)); err != nil || step.Action == diskdiff.Detach {
		return "volume " + disk.ID, err
	}
	if err := m.client.DeleteVolume(ctx, disk.ID); err != nil {
		return "", fmt.Errorf("volume %s is detached but not deleted; if a second apply cannot delete it either, delete it by hand: %w", disk.ID, err)
	}
	return "", nil
}

// forgetMarker is needed only where the marker is read from the volume's metadata.
func (m machine) forgetMarker(ctx context.Context, id string) error {
	if tagged, err := m.client.Has(ctx, api.ReadableTags); tagged || err != nil {
		return err
	}
	return m.client.Unmark(ctx, id)
}

// awaitRelease waits until Cinder has finished with the volumes of a deleted
// server. The server is gone whatever happens here, so nothing is an error.
func (m machine) awaitRelease(ctx context.Context, deleted api.Server) {
	for _, record := range deleted.Volumes {
		if !record.DeleteOnTermination {
			continue
		}
		volume, err := m.client.IdleVolume(ctx, record.ID)
		_, stillAttached := volume.On(m.id) // as after a soft delete
		switch {
		case errors.Is(err, api.ErrNotFound), err == nil && stillAttached:
		case err != nil:
			lifecycle.Warn(ctx, "Volume "+record.ID+" may be left behind", err.Error())
		default:
			lifecycle.Warn(ctx, "Volume "+record.ID+" is left behind", "It has delete_on_termination, but "+volume.Progress()+
				". Nova silently leaves a volume that Cinder will not delete, such as one with snapshots.")
		}
	}
}
