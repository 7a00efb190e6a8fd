package openstack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// awayKey is a setting of a disk that an unfinished offline growth has left detached.
const awayKey = "away"

// extendsOffline reads the provider's choice, which may be known when the rest of its settings is not.
func extendsOffline(req *request.Request) bool {
	return req.Provider.Block("openstack").String("extend") == "offline"
}

// growsOffline also counts a disk whose earlier offline growth is unfinished.
func growsOffline(req *request.Request, diskSettings map[string]string) bool {
	return extendsOffline(req) || diskSettings[awayKey] != ""
}

// diskUpdate is a [serverDisks] that may change the server's power state for the sake of its disks.
type diskUpdate struct {
	serverDisks
	downtime *api.Downtime
	// offline guards downtime, and keeps offline growths apart, even those that the record of the disks did not foretell.
	offline *sync.Mutex
	// resumes says that the server is suspended, and that this apply wakes it anyway.
	resumes bool
}

// applyDisks takes the planned disk steps. However many volumes grow offline, the server stops once.
func applyDisks(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	pf := updatePreflight(op, client)
	rules := diskRules(op.Request, pf.facts)
	pf.announceWaking()
	edits := op.Blocks.Edits(rules)
	pf.askAboutDisks(ctx, edits)
	options := diskapply.Options{Parallel: changesAtOnce(op.Request, edits)}

	return client.WithDowntime(ctx, func(ctx context.Context, downtime *api.Downtime) error {
		update := diskUpdate{
			serverDisks: disksOf(op, client), downtime: downtime, offline: &sync.Mutex{}, resumes: resumes(op.Request),
		}
		err := op.Blocks.Apply(ctx, rules, update, options)
		if err == nil && powerTarget(op.Request) == api.Stopped {
			downtime.LeaveStopped(op.ID())
		}
		return err
	})
}

// changesAtOnce returns how many disks can change at a time. Whatever involves the server's state goes one by one.
func changesAtOnce(req *request.Request, edits []diskdiff.Edit) int {
	const most = 16
	involvesServer := func(edit diskdiff.Edit) bool {
		return edit.Action == diskdiff.Rebuild ||
			edit.Action == diskdiff.Grow && growsOffline(req, edit.Disk.Settings) ||
			edit.Action == diskdiff.Modify && edit.Change.Setting == "volume_type"
	}
	if resumes(req) || slices.ContainsFunc(edits, involvesServer) {
		return 1
	}
	return most
}

// resume is needed since Nova neither stops a suspended server nor changes its attachments.
func (u diskUpdate) resume(ctx context.Context) error {
	if !u.resumes {
		return nil
	}
	server, err := u.client.Server(ctx, u.id)
	if err != nil || server.State != api.Suspended {
		return err
	}
	return u.client.SetPower(ctx, u.id, api.Active)
}

// ownPower keeps other resources from stopping or starting the server until its downtime ends.
func (u diskUpdate) ownPower(ctx context.Context) error {
	u.offline.Lock()
	defer u.offline.Unlock()
	return u.downtime.OwnPower(ctx, u.id)
}

// unpause wakes a paused server that this apply wakes anyway.
func (u diskUpdate) unpause(ctx context.Context) error {
	if !unpauses(u.op.Request) {
		return nil
	}
	if err := u.ownPower(ctx); err != nil {
		return err
	}
	return u.client.SetPower(ctx, u.id, api.Active)
}

// Add implements [tfdisk.VM].
func (u diskUpdate) Add(ctx context.Context, disk tfdisk.NewDisk) (string, error) {
	if err := u.resume(ctx); err != nil {
		return "", err
	}
	return u.serverDisks.Add(ctx, disk)
}

// Remove implements [tfdisk.VM].
func (u diskUpdate) Remove(ctx context.Context, disk tfdisk.Disk, step diskdiff.Step) (string, error) {
	if err := u.resume(ctx); err != nil {
		return "", err
	}
	// The guest has to run to give up a disk.
	if err := u.unpause(ctx); err != nil {
		return "", err
	}
	if disk.Settings[awayKey] != "" {
		if err := u.client.ForgetSeat(ctx, disk.ID); err != nil {
			return "", err
		}
	}
	return u.serverDisks.Remove(ctx, disk, step)
}

// Change implements [tfdisk.VM].
func (u diskUpdate) Change(ctx context.Context, disk tfdisk.Disk, change diskapply.Change) error {
	if err := u.resume(ctx); err != nil {
		return err
	}
	if ref := newSetting(change, "volume_type"); ref != "" {
		// Nova moves no volume of a stopped server.
		if err := u.downtime.End(ctx); err != nil {
			return err
		}
		if err := u.ownPower(ctx); err != nil {
			return err
		}
		declared, _ := u.op.Blocks.Declared()
		if err := retype(ctx, u.client, disk.ID, ref, declared[change.Block]["volume_retype_policy"]); err != nil {
			return err
		}
	}
	if change.Size != 0 {
		if err := u.grow(ctx, disk, int(change.Size/diskdiff.GiB)); err != nil {
			return err
		}
	}
	if err := u.client.SetLook(ctx, disk.ID, changedLook(change)); err != nil {
		return err
	}
	if err := u.changeFate(ctx, disk, change); err != nil {
		return err
	}
	if image := newSetting(change, diskdiff.SourceSetting); image != "" {
		return u.rebuild(ctx, disk, image)
	}
	return nil
}

func (u diskUpdate) grow(ctx context.Context, disk tfdisk.Disk, gib int) error {
	if !growsOffline(u.op.Request, disk.Settings) {
		return growOnline(ctx, u.op, u.client, disk.ID, gib, true)
	}
	u.offline.Lock()
	defer u.offline.Unlock()
	if disk.Boot {
		return u.downtime.ExtendAttached(ctx, disk.ID, gib)
	}
	err := u.downtime.ExtendDetached(ctx, disk.ID, gib, u.id)
	if err == nil {
		warnOfNewDevice(ctx, u.op, u.client, u.link(disk.ID), disk.Device)
	}
	return err
}

// warnOfNewDevice follows an offline growth or a restore. With libvirt, Nova gives a volume the first free name.
func warnOfNewDevice(ctx context.Context, op *lifecycle.Operation, client *api.Client, link api.Link, was string) {
	now, err := client.Attachment(ctx, link.ServerID, link.VolumeID)
	if err == nil && now.Device != was {
		op.Warn("Volume "+link.VolumeID+" is now attached as "+now.Device,
			"It was "+was+". In the guest, find the disk by the volume's id under /dev/disk/by-id.")
	}
}

// away returns the volumes that an offline growth took from the server and did not bring back. They keep
// their blocks and their old size, so that the next apply finishes the growth and adds no blank disk.
func (s serverDisks) away(ctx context.Context, server api.Server) ([]attachedVolume, error) {
	declared, _ := s.op.Blocks.Declared()
	var volumes []attachedVolume
	for _, block := range declared {
		id := block["volume_id"]
		if !isUUID(id) || slices.ContainsFunc(server.Volumes, func(v api.ServerVolume) bool { return v.ID == id }) {
			continue
		}
		volume, err := s.client.Volume(ctx, id)
		if err != nil && !errors.Is(err, api.ErrNotFound) {
			return nil, err
		}
		seat, away := volume.AwayFrom(server.ID)
		if !away {
			continue
		}
		if s.op.Phase == request.Refreshing {
			s.op.Warn("Volume "+id+" is detached", fmt.Sprintf("An offline growth from %d GiB did not finish, "+
				"and %s. An apply with the larger volume_size attaches it again.", seat.GiB, volume.Progress()))
		}
		volume.GiB = seat.GiB
		volumes = append(volumes, attachedVolume{
			Volume:   volume,
			device:   seat.Device,
			dies:     seat.Dies,
			declared: true,
			away:     true,
		})
	}
	return volumes, nil
}
