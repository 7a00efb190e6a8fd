package openstack

import (
	"context"
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// The functions here give a server a volume that exists: [tfdisk.NewDisk.Existing], or one that a block names by id.

// addExisting attaches [tfdisk.NewDisk.Existing] to a server that has been built.
func (s serverDisks) addExisting(ctx context.Context, server api.Server, disk tfdisk.NewDisk) error {
	volume, err := s.ready(ctx, disk)
	if _, attached := volume.On(s.id); err == nil && !attached {
		err = s.attach(ctx, server, disk.Existing, disk)
	}
	if err == nil && disk.Device != "" {
		warnOfNewDevice(ctx, s.op, s.client, s.link(disk.Existing), disk.Device)
	}
	if err == nil && disk.KeepAs != "" {
		s.noteHolder(ctx, server, disk.Existing)
	}
	return err
}

// ready gives [tfdisk.NewDisk.Existing] its block's name, type and size, and returns it as it was before.
func (s serverDisks) ready(ctx context.Context, disk tfdisk.NewDisk) (api.Volume, error) {
	id := disk.Existing
	volume, err := s.client.AwaitVolume(ctx, id)
	if err != nil {
		return volume, err
	}
	// Nova would let two servers share a multiattach volume.
	if others := minus(volume.Servers(), []string{s.id}); len(others) > 0 {
		return volume, fmt.Errorf("volume %s has just been attached to server %s, and is not taken from it",
			id, others[0])
	}
	if ref := disk.Arguments["volume_type"]; ref != "" {
		if err := retype(ctx, s.client, id, ref, disk.Arguments["volume_retype_policy"]); err != nil {
			return volume, err
		}
	}
	if gibibytes(volume.GiB) < disk.Size {
		_, attached := volume.On(s.id)
		if err := growOnline(ctx, s.op, s.client, id, int(disk.Size/diskdiff.GiB), attached); err != nil {
			return volume, err
		}
	}
	// Nova boots from a blank volume that it makes itself, but from an existing one only if that is marked so.
	if disk.Boot && volume.Bootable != "true" {
		if err := s.client.MakeBootable(ctx, id); err != nil {
			return volume, err
		}
	}
	if err := s.client.SetLook(ctx, id, askedLook(disk.Arguments)); err != nil {
		return volume, err
	}
	if disk.KeepAs == "" {
		return volume, nil
	}
	// Without its marker the volume is never again taken for one that holds nothing.
	used := map[string]string{api.KeepKey: disk.KeepAs, api.MarkerKey: "", api.SeatKey: ""}
	used[api.LabelKey] = storedLabel(disk)
	return volume, s.client.Annotate(ctx, id, used)
}

// readyForCreate prepares the existing volumes of a server that is yet to be made.
func (s serverDisks) readyForCreate(ctx context.Context) error {
	disks := s.op.Blocks.NewDisks()
	for _, disk := range disks {
		if disk.Source.Kind != diskdiff.Volume {
			continue
		}
		if err := s.awaitBorrowed(ctx, disk.Source.ID); err != nil {
			return err
		}
	}
	for _, disk := range disks {
		if disk.Existing == "" {
			continue
		}
		if _, err := s.ready(ctx, disk); err != nil {
			return err
		}
	}
	return nil
}

// zoneOfExisting returns the zone to ask for so that a new server is where its existing volumes are, or "".
func (s serverDisks) zoneOfExisting(ctx context.Context) (string, error) {
	for _, disk := range s.op.Blocks.NewDisks() {
		if disk.Existing == "" {
			continue
		}
		volume, err := s.client.AwaitVolume(ctx, disk.Existing)
		if err != nil {
			return "", err
		}
		// A server that names a zone is bound to it for life, so none is named without need.
		chosen, err := s.client.OneOfSeveralZones(ctx, volume.Zone)
		if err != nil && !api.Withheld(err) {
			return "", err
		}
		if chosen {
			return volume.Zone, nil
		}
	}
	return "", nil
}

// awaitBorrowed waits for another server of this apply to give up a volume that a block names by id.
func (s serverDisks) awaitBorrowed(ctx context.Context, id string) error {
	return s.op.Blocks.AwaitRelease(ctx, "the volume "+id, func(ctx context.Context) (tfdisk.VMName, error) {
		volume, err := s.client.Volume(ctx, id)
		if isAbsent(err) || api.Withheld(err) || volume.Multiattach {
			return tfdisk.VMName{}, nil // Nova judges it
		}
		var holder api.Server
		if err == nil {
			holder, err = s.client.Holder(ctx, volume)
		}
		return tfdisk.VMName{ID: holder.ID, Name: holder.Name}, err
	})
}
