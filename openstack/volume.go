package openstack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const needsOnlineResize = "the volume is attached; set enable_online_resize = true to grow it online, " +
	"or detach it first"

// bookkeeping lists the metadata that Cinder and this provider write for themselves.
var bookkeeping = append(
	[]string{"readonly", "attached_mode", "src_backup_id", api.MarkerKey, api.SeatKey, serverKey}, blockKeys...)

// blockKeys lists the metadata that a volume has from its block, such as its keep_as name and its label.
var blockKeys = append([]string{api.LabelKey, api.RestoredKey, builtKey}, keepKeys...)

func volumeResource() resource {
	limit := schema.DefaultTimeout(10 * time.Minute)
	return resource{
		Description: "A Cinder volume, which grows and changes its type in place.",
		Schema:      volumeSchema(),
		Timeouts: &schema.ResourceTimeout{
			Create: limit,
			Update: schema.DefaultTimeout(30 * time.Minute),
			Delete: limit,
		},
		Volume: &tfdisk.Volume{Size: "size", Unit: diskdiff.GiB, Settings: []string{"volume_type"}},
		Origin: originIn(api.Cinder),
		Plan:   planner(preflightVolume, planVolume),
		Create: regional(createVolume),
		Read:   regional(readVolume),
		Update: regional(updateVolume),
		Delete: regional(deleteVolume),
		Import: importUUID,
	}
}

func createVolume(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	id, err := client.CreateVolume(ctx, api.NewVolume{
		Name:        op.State.String("name"),
		Description: op.State.String("description"),
		GiB:         op.State.Int("size"),
		Type:        op.State.String("volume_type"),
		Zone:        op.State.String("availability_zone"),
		ImageID:     op.State.String("image_id"),
		SnapshotID:  op.State.String("snapshot_id"),
		SourceID:    op.State.String("source_vol_id"),
		BackupID:    op.State.String("backup_id"),
		GroupID:     op.State.String("consistency_group_id"),
		Metadata:    op.State.Map("metadata"),
		Hints:       schedulerHints(op.State),
	})
	if err != nil {
		return err
	}
	op.SetID(id)
	made, err := client.AwaitVolume(ctx, id)
	if err != nil {
		return err
	}
	if err := dropInherited(ctx, client, made); err != nil {
		return err
	}
	// Upstream would show the marker as a change to the metadata. That is no reason to taint the volume.
	if err := client.Unmark(ctx, id); err != nil {
		op.Warn("The metadata key "+api.MarkerKey+" is left on volume "+id, err.Error())
	}
	return nil
}

// dropInherited is for a volume from a backup, which brings the metadata of the original.
// A name, a label and a snapshot's tags must stay with that.
func dropInherited(ctx context.Context, client *api.Client, volume api.Volume) error {
	none := map[string]string{}
	for key := range volume.Metadata {
		if slices.Contains(blockKeys, key) || strings.HasPrefix(key, api.TagPrefix) {
			none[key] = ""
		}
	}
	if len(none) == 0 {
		return nil
	}
	return client.Annotate(ctx, volume.ID, none)
}

func readVolume(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	v, err := client.Volume(ctx, op.ID())
	if err != nil {
		return err
	}
	if err := refuseSnapshot(v); err != nil && op.Importing {
		return err
	}
	metadata, wanted := maps.Clone(v.Metadata), op.State.Map("metadata")
	maps.DeleteFunc(metadata, func(key, _ string) bool {
		_, ours := wanted[key]
		return !ours && slices.Contains(bookkeeping, key)
	})
	values := map[string]any{
		"region":            client.Region,
		"size":              v.GiB,
		"name":              v.DisplayName(),
		"description":       v.Description,
		"availability_zone": v.Zone,
		"metadata":          metadata, "volume_type": v.Type, "attachment": flattenAttachments(v),
		"volume_retype_policy": cmp.Or(op.State.String("volume_retype_policy"), "never"),
		// Cinder may forget a source that is deleted, and a blank would replace the volume.
		"snapshot_id":   cmp.Or(op.State.String("snapshot_id"), v.SnapshotID),
		"source_vol_id": cmp.Or(op.State.String("source_vol_id"), v.SourceID),
		"backup_id":     op.State.String("backup_id"),
	}
	if op.State.String("image_id") != "" {
		// Some backends make a volume from an image by cloning a cached one.
		values["source_vol_id"], values["snapshot_id"] = "", ""
	}
	if ref := op.State.String("volume_type"); isUUID(ref) {
		same, err := client.IsType(ctx, ref, v.Type)
		if err != nil {
			return err
		}
		if same {
			values["volume_type"] = ref
		}
	}
	if op.Importing {
		values["backup_id"] = v.Metadata["src_backup_id"]
		if values["backup_id"] == "" && sourceOf(v).Kind == diskdiff.Image {
			values["image_id"] = v.ImageMetadata.ImageID
		}
	}
	return op.Set(values)
}

func updateVolume(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	policy := op.State.String("volume_retype_policy")
	pf := updatePreflight(op, client)
	rules := volumeRules(op.Request, pf.facts)
	pf.askAboutVolume(ctx, op.Volume.Edits(rules))
	err := op.Volume.Apply(ctx, rules, func(ctx context.Context, change diskapply.Change) error {
		if ref := newSetting(change, "volume_type"); ref != "" {
			if err := retype(ctx, client, op.ID(), ref, policy); err != nil {
				return err
			}
		}
		if change.Size == 0 {
			return nil
		}
		return growVolume(ctx, op, client, int(change.Size/diskdiff.GiB))
	})
	if err != nil || !op.Changed("name", "description", "metadata") {
		return err
	}
	var metadata map[string]string
	if op.Changed("metadata") {
		// The call replaces the whole map, and "readonly" in it is not ours to drop.
		now, err := client.Volume(ctx, op.ID())
		if err != nil {
			return err
		}
		before, after := op.Prior.Map("metadata"), op.State.Map("metadata")
		metadata = maps.Collect(maps.All(now.Metadata))
		maps.DeleteFunc(metadata, func(key, _ string) bool {
			_, ours := before[key]
			return ours || !slices.Contains(bookkeeping, key)
		})
		maps.Copy(metadata, after)
	}
	return client.DescribeVolume(ctx, op.ID(), op.State.String("name"), op.State.String("description"), metadata)
}

func growVolume(ctx context.Context, op *lifecycle.Operation, client *api.Client, gib int) error {
	if !extendsOffline(op.Request) {
		return growOnline(ctx, op, client, op.ID(), gib, op.State.Bool("enable_online_resize"))
	}
	before, err := client.IdleVolume(ctx, op.ID())
	if err != nil {
		return err
	}
	if unplanned := minus(before.Servers(), attachedServers(op.Prior)); len(unplanned) > 0 {
		return fmt.Errorf("the volume has been attached to server %s since the plan was made, "+
			"and would need a stop that the plan did not show; plan again", unplanned[0])
	}
	boot, err := bootsServer(ctx, client, op.ID())
	if err != nil {
		return err
	}
	return client.WithDowntime(ctx, func(ctx context.Context, downtime *api.Downtime) error {
		if boot {
			return downtime.ExtendAttached(ctx, op.ID(), gib)
		}
		err := downtime.ExtendDetached(ctx, op.ID(), gib, "")
		for _, attachment := range before.Attachments {
			warnOfNewDevice(ctx, op, client, api.Link{
				ServerID: attachment.ServerID,
				VolumeID: op.ID(),
			}, attachment.Device)
		}
		return err
	})
}

// deleteVolume first detaches the volume: Terraform destroys it before it updates a server whose block named it.
// State cannot narrow that to the planned servers, since Terraform 1.11 hands a removed resource's delete the
// state from before the refresh.
func deleteVolume(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	if err := op.Volume.AllowDestroy(); err != nil {
		return err
	}
	now, err := client.IdleVolume(ctx, op.ID())
	if err != nil {
		return err
	}
	if err := refuseKept(now); err != nil {
		return err
	}
	if err := allowUnplug(ctx, op, client, now.ID, now.Servers()); err != nil {
		return err
	}
	if len(now.Attachments) > 0 {
		if err := client.RequireDeletable(ctx, now); err != nil {
			return err
		}
	}
	if err := op.Volume.CopyBeforeDestroy(ctx); err != nil {
		return err
	}
	for _, attachment := range now.Attachments {
		if err := client.Detach(ctx, api.Link{ServerID: attachment.ServerID, VolumeID: now.ID}); err != nil {
			return err
		}
	}
	return client.DeleteVolume(ctx, now.ID)
}

// bootsServer reports whether a volume is the boot volume of a server.
func bootsServer(ctx context.Context, client *api.Client, id string) (bool, error) {
	volume, err := client.Volume(ctx, id)
	if err != nil {
		return false, err
	}
	for _, serverID := range volume.Servers() {
		server, err := client.Server(ctx, serverID)
		if err != nil {
			return false, err
		}
		attachment, _ := volume.On(serverID)
		if rootVolume(server, []attachedVolume{{Volume: volume, device: attachment.Device}}, nil) == id {
			return true, nil
		}
	}
	return false, nil
}
