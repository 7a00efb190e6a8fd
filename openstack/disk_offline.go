package openstack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// awayKey is a setting of a disk that an unfinished offline growth has left detached.
const awayKey = "away"

// extendsOffline reads the provider's choice, which may be known when the rest of its settings is not.
func extendsOffline(ctx context.Context) bool {
	return lifecycle.CallOf(ctx).Provider.Block("openstack").String("extend") == "offline"
}

// editor is a [machine] that may change the server's power state for the sake of its disks.
type editor struct {
	machine
	downtime *api.Downtime
	// resumes says that the server is suspended, and that this apply wakes it anyway.
	resumes bool
}

// applyDisks takes the planned disk steps. However many volumes grow offline, the server stops once.
func (i instance) applyDisks(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	return client.WithDowntime(ctx, func(ctx context.Context, downtime *api.Downtime) error {
		rules := diskRules(abilitiesOf(ctx, client), d)
		err := i.blocks.Apply(ctx, rules, editor{i.machine(client, d.Id()), downtime, resumes(d)}, diskapply.Options{})
		if err == nil && powerTarget(d) == api.Stopped {
			downtime.LeaveStopped(d.Id())
		}
		return err
	})
}

// resume is needed since Nova neither stops a suspended server nor changes its attachments.
func (e editor) resume(ctx context.Context) error {
	if !e.resumes {
		return nil
	}
	server, err := e.client.Server(ctx, e.id)
	if err != nil || server.State != api.Suspended {
		return err
	}
	return e.client.SetPower(ctx, e.id, api.Active)
}

// Add implements [tfdisk.VM].
func (e editor) Add(ctx context.Context, disk tfdisk.NewDisk) (string, error) {
	if err := e.resume(ctx); err != nil {
		return "", err
	}
	return e.machine.Add(ctx, disk)
}

// Remove implements [tfdisk.VM].
func (e editor) Remove(ctx context.Context, disk tfdisk.Disk, step diskdiff.Step) (string, error) {
	if err := e.resume(ctx); err != nil {
		return "", err
	}
	if disk.Settings[awayKey] != "" {
		if err := e.client.ForgetSeat(ctx, disk.ID); err != nil {
			return "", err
		}
	}
	return e.machine.Remove(ctx, disk, step)
}

// Change implements [tfdisk.VM].
func (e editor) Change(ctx context.Context, disk tfdisk.Disk, change diskapply.Change) error {
	if err := e.resume(ctx); err != nil {
		return err
	}
	if ref := newSetting(change, "volume_type"); ref != "" {
		// Nova moves no volume of a stopped server.
		if err := e.downtime.End(ctx); err != nil {
			return err
		}
		declared, _ := e.blocks.Declared(ctx)
		if err := retype(ctx, e.client, disk.ID, ref, declared[change.Block]["volume_retype_policy"]); err != nil {
			return err
		}
	}
	if change.Size != 0 {
		if err := e.grow(ctx, disk, int(change.Size/diskdiff.GiB)); err != nil {
			return err
		}
	}
	if dies := newSetting(change, "delete_on_termination"); dies != "" {
		return e.client.SetDeleteOnTermination(ctx, e.link(disk.ID), dies == "true")
	}
	return nil
}

func (e editor) grow(ctx context.Context, disk tfdisk.Disk, gib int) error {
	switch {
	case !extendsOffline(ctx) && disk.Settings[awayKey] == "":
		return growOnline(ctx, e.client, disk.ID, gib, true)
	case disk.Boot:
		return e.downtime.ExtendAttached(ctx, disk.ID, gib)
	}
	err := e.downtime.ExtendDetached(ctx, disk.ID, gib, e.id)
	if err == nil {
		warnOfNewDevice(ctx, e.client, e.link(disk.ID), disk.Device)
	}
	return err
}

// warnOfNewDevice follows an offline growth. With libvirt, Nova gives a volume the first free name.
func warnOfNewDevice(ctx context.Context, client *api.Client, link api.Link, was string) {
	now, err := client.Attachment(ctx, link.ServerID, link.VolumeID)
	if err == nil && now.Device != was {
		lifecycle.Warn(ctx, "Volume "+link.VolumeID+" is now attached as "+now.Device,
			"It was "+was+". In the guest, find the disk by the volume's id under /dev/disk/by-id.")
	}
}

// away returns the volumes that an offline growth took from the server and did not bring back. They keep
// their blocks and their old size, so that the next apply finishes the growth and adds no blank disk.
func (m machine) away(ctx context.Context, server api.Server) ([]held, error) {
	declared, _ := m.blocks.Declared(ctx)
	var volumes []held
	for _, block := range declared {
		id := block["volume_id"]
		if !isUUID(id) || slices.ContainsFunc(server.Volumes, func(v api.ServerVolume) bool { return v.ID == id }) {
			continue
		}
		volume, err := m.client.Volume(ctx, id)
		if err != nil && !errors.Is(err, api.ErrNotFound) {
			return nil, err
		}
		seat, away := volume.AwayFrom(server.ID)
		if !away {
			continue
		}
		if lifecycle.CallOf(ctx).Phase == lifecycle.Refreshing {
			lifecycle.Warn(ctx, "Volume "+id+" is detached", fmt.Sprintf("An offline growth from %d GiB did not finish, "+
				"and %s. An apply with the larger volume_size attaches it again.", seat.GiB, volume.Progress()))
		}
		volume.GiB = seat.GiB
		volumes = append(volumes, held{Volume: volume, device: seat.Device, dies: seat.Dies, declared: true, away: true})
	}
	return volumes, nil
}
