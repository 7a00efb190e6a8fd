package openstack

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// restoreCost is the cost of a new restore_from. The detach and the attach of a swap are judged like any others.
func (r blockRules) restoreCost(edit diskdiff.Edit) diskdiff.Cost {
	switch {
	case edit.Disk.Boot && edit.Disk.KeepAs != "" && edit.Block.KeepAs != "":
		return impossible("Nova detaches no boot volume, and a new server would get this one back by its name; " +
			"remove keep_as in an apply of its own first")
	case edit.Disk.Boot:
		return replacement("Nova detaches no boot volume")
	case tfdisk.PolicyOf(r.req).OnDiscard != diskdiff.DiscardDelete:
		return diskdiff.Cost{Method: diskdiff.Swap}
	}
	volume, _ := r.volume(edit.Disk.ID) // the cost of its removal has any error
	if len(volume.Attachments) > 1 {
		return impossible(`other servers have the volume too; detach it from them, or set on_discard = "keep"`)
	}
	if err := volume.DeleteHindrance(); err != nil {
		return costOf(err)
	}
	return diskdiff.Cost{Method: diskdiff.Swap}
}

// askAboutRestored checks a block whose volume is made from its restore_from, and not from its source.
func (pf preflight) askAboutRestored(ctx context.Context, p *lifecycle.Plan, index int, least diskdiff.Size) volumeUse {
	declared, _ := p.Blocks.Declared()
	a := declared[index]
	return pf.askAboutNewVolume(ctx, newVolume{
		kind: "volume", gib: max(a.Int("volume_size"), int(least/diskdiff.GiB), 0),
		typeRef: knownText(a["volume_type"]), typePath: blockPath(index),
	})
}

// askAboutOwnSnapshot refuses to make a block's volume from a Cinder snapshot of a volume that the
// same plan deletes. That snapshot must stay until the end, and keeps its volume from being deleted.
func (pf preflight) askAboutOwnSnapshot(ctx context.Context, p *lifecycle.Plan, index int, steps []diskdiff.Step) {
	declared, _ := p.Blocks.Declared()
	id := knownText(declared[index]["uuid"])
	if declared[index]["source_type"] != "snapshot" || id == "" {
		return
	}
	snapshot := ask(pf, func(c *api.Client) (api.Source, error) { return c.Source(ctx, "snapshot", id) }).value
	deletesItsVolume := func(s diskdiff.Step) bool { return s.Action == diskdiff.Delete && s.Disk == snapshot.VolumeID }
	if slices.ContainsFunc(steps, deletesItsVolume) {
		pf.findings = append(pf.findings, finding{blockPath(index), fmt.Errorf(
			"the snapshot %s is of the volume %s, which this plan deletes, and Cinder deletes no volume that has a "+
				`snapshot. Set on_discard = "keep" in disk_policy, or use multidisk_snapshot and restore_from`,
			id, snapshot.VolumeID)})
	}
}

// askAboutDeleted refuses to delete a volume that has snapshots of Cinder's own kind.
func (pf preflight) askAboutDeleted(ctx context.Context, steps []diskdiff.Step) {
	for _, step := range steps {
		if step.Action != diskdiff.Delete || !isUUID(step.Disk) {
			continue
		}
		pf.checkReference(ctx, api.Cinder, cty.GetAttrPath("block_device"), func(client *api.Client) error {
			found, err := client.SnapshotsInTheWay(ctx, step.Disk)
			if len(found) == 0 {
				return err
			}
			return fmt.Errorf("volume %s cannot be deleted while it has snapshots (%d, among them %s). "+
				`Delete them first, or set on_discard = "keep" in disk_policy`, step.Disk, len(found), found[0].ID)
		})
	}
}

// restoring turns a request for a block's volume into one for a clone of its snapshot. Cinder
// clones only within a backend, so the clone starts out with the snapshot's type and zone.
func (s volumeStore) restoring(ctx context.Context, wanted api.NewVolume, id string) (api.NewVolume, error) {
	snapshot, err := snapshotVolume(ctx, s.client, id)
	if err != nil {
		return wanted, err
	}
	wanted.SourceID, wanted.ImageID, wanted.SnapshotID, wanted.Type = id, "", "", ""
	wanted.GiB = max(wanted.GiB, snapshot.GiB)
	wanted.Metadata[api.RestoredKey] = id
	if zone := snapshot.Metadata[api.LastZoneKey]; zone != "" {
		wanted.Metadata[api.LastZoneKey] = zone
	}
	if server := s.req.Prior.String("id"); server != "" {
		wanted.Metadata[serverKey] = server
	}
	return wanted, nil
}

// finishRestoring gives a restored volume its block's type, and the name that an earlier try may not have given.
func (s volumeStore) finishRestoring(ctx context.Context, id string, disk tfdisk.NewDisk) error {
	if ref := disk.Arguments["volume_type"]; ref != "" {
		// No guest has the volume yet, so a move to another backend disturbs none.
		if err := retype(ctx, s.client, id, ref, "on-demand"); err != nil {
			return err
		}
	}
	if disk.KeepAs == "" {
		return nil
	}
	return s.client.Annotate(ctx, id, map[string]string{api.KeepKey: disk.KeepAs})
}

// madeFor reports whether a volume's marker is from an apply of this server. One that
// is restored for a new server names that server only once it has been built.
func madeFor(volume api.Volume, serverID string) bool {
	owner := volume.Metadata[serverKey]
	return owner == serverID || owner == "" && volume.Metadata[api.RestoredKey] != ""
}

// noteRestored records on a volume that it was restored for this new server.
func (s serverDisks) noteRestored(ctx context.Context, id string) {
	if err := s.client.Annotate(ctx, id, map[string]string{serverKey: s.id}); err != nil {
		s.op.Warn("Volume "+id+" does not record that it was made for server "+s.id, err.Error())
	}
}

// blockSource is the source that a block would name for a volume. A restored one stands in for the original.
func blockSource(volume api.Volume) diskdiff.Source {
	if volume.Metadata[api.RestoredKey] != "" {
		volume.SourceID = ""
	}
	return sourceOf(volume)
}
