package openstack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const needsOnlineResize = "the volume is attached; set enable_online_resize = true to grow it online, or detach it first"

// bookkeeping lists the metadata that Cinder and this provider write for themselves.
var bookkeeping = []string{"readonly", "attached_mode", "src_backup_id", api.MarkerKey, api.SeatKey, serverKey}

// volume is the resource type openstack_blockstorage_volume_v3.
type volume struct{ keeper *tfdisk.Volume }

func volumeResource() resource {
	v := volume{&tfdisk.Volume{Size: "size", Unit: diskdiff.GiB, Settings: []string{"volume_type"}}}
	limit := schema.DefaultTimeout(10 * time.Minute)
	return resource{
		Description: "A Cinder volume, which grows and changes its type in place.",
		Schema:      volumeSchema(),
		Timeouts:    &schema.ResourceTimeout{Create: limit, Update: schema.DefaultTimeout(30 * time.Minute), Delete: limit},
		Keeper:      v.keeper,
		Origin:      originIn(api.Cinder),
		Review:      reviewVolume,
		Plan:        v.plan,
		PlanDestroy: planVolumeDestroy,
		Create:      regional(createVolume),
		Read:        regional(readVolume),
		Update:      regional(v.update),
		Delete:      regional(v.delete),
		Import:      importUUID,
	}
}

func createVolume(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	id, err := client.CreateVolume(ctx, api.NewVolume{
		Name: text(d, "name"), Description: text(d, "description"), GiB: d.Get("size").(int), Type: text(d, "volume_type"),
		Zone: text(d, "availability_zone"), ImageID: text(d, "image_id"), SnapshotID: text(d, "snapshot_id"), SourceID: text(d, "source_vol_id"),
		BackupID: text(d, "backup_id"), GroupID: text(d, "consistency_group_id"), Metadata: attr.TextMap(d.Get("metadata")), Hints: schedulerHints(d),
	})
	if err != nil {
		return err
	}
	d.SetId(id)
	if _, err := client.AwaitVolume(ctx, id); err != nil {
		return err
	}
	// Upstream would show the marker as a change to the metadata. That is no reason to taint the volume.
	if err := client.Unmark(ctx, id); err != nil {
		lifecycle.Warn(ctx, "The metadata key "+api.MarkerKey+" is left on volume "+id, err.Error())
	}
	return nil
}

func readVolume(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	v, err := client.Volume(ctx, d.Id())
	if err != nil {
		return err
	}
	metadata, wanted := maps.Clone(v.Metadata), attr.TextMap(d.Get("metadata"))
	maps.DeleteFunc(metadata, func(key, _ string) bool {
		_, ours := wanted[key]
		return !ours && slices.Contains(bookkeeping, key)
	})
	values := map[string]any{
		"region": client.Region, "size": v.GiB, "name": v.DisplayName(), "description": v.Description, "availability_zone": v.Zone,
		"metadata": metadata, "volume_type": v.Type, "attachment": flattenAttachments(v),
		"volume_retype_policy": cmp.Or(text(d, "volume_retype_policy"), "never"),
		// Cinder may forget a source that is deleted, and a blank would replace the volume.
		"snapshot_id": cmp.Or(text(d, "snapshot_id"), v.SnapshotID), "source_vol_id": cmp.Or(text(d, "source_vol_id"), v.SourceID),
		"backup_id": text(d, "backup_id"),
	}
	if text(d, "image_id") != "" {
		// Some backends make a volume from an image by cloning a cached one.
		values["source_vol_id"], values["snapshot_id"] = "", ""
	}
	if ref := text(d, "volume_type"); isUUID(ref) {
		if same, err := client.IsType(ctx, ref, v.Type); err != nil {
			return err
		} else if same {
			values["volume_type"] = ref
		}
	}
	if lifecycle.CallOf(ctx).Importing {
		if values["backup_id"] = v.Metadata["src_backup_id"]; values["backup_id"] == "" && sourceOf(v).Kind == diskdiff.Image {
			values["image_id"] = v.ImageMetadata.ImageID
		}
	}
	return lifecycle.Set(d, values)
}

func (v volume) update(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	policy := text(d, "volume_retype_policy")
	rules := volumeRules(abilitiesOf(ctx, client), d, policy)
	err := v.keeper.Apply(ctx, rules, func(ctx context.Context, change diskapply.Change) error {
		if ref := newSetting(change, "volume_type"); ref != "" {
			if err := retype(ctx, client, d.Id(), ref, policy); err != nil {
				return err
			}
		}
		if change.Size == 0 {
			return nil
		}
		return growVolume(ctx, d, client, int(change.Size/diskdiff.GiB))
	})
	if err != nil || !d.HasChanges("name", "description", "metadata") {
		return err
	}
	var metadata map[string]string
	if d.HasChange("metadata") {
		// The call replaces the whole map, and "readonly" in it is not ours to drop.
		now, err := client.Volume(ctx, d.Id())
		if err != nil {
			return err
		}
		before, after := d.GetChange("metadata")
		metadata = maps.Collect(maps.All(now.Metadata))
		maps.DeleteFunc(metadata, func(key, _ string) bool {
			_, ours := attr.TextMap(before)[key]
			return ours || !slices.Contains(bookkeeping, key)
		})
		maps.Copy(metadata, attr.TextMap(after))
	}
	return client.DescribeVolume(ctx, d.Id(), text(d, "name"), text(d, "description"), metadata)
}

func growVolume(ctx context.Context, d *schema.ResourceData, client *api.Client, gib int) error {
	if !extendsOffline(ctx) {
		return growOnline(ctx, client, d.Id(), gib, d.Get("enable_online_resize").(bool))
	}
	before, err := client.IdleVolume(ctx, d.Id())
	if err != nil {
		return err
	}
	if unplanned := minus(before.Servers(), holders(d)); len(unplanned) > 0 {
		return fmt.Errorf("the volume has been attached to server %s since the plan was made, "+
			"and would need a stop that the plan did not show; plan again", unplanned[0])
	}
	boot, err := bootsServer(ctx, client, d.Id())
	if err != nil {
		return err
	}
	return client.WithDowntime(ctx, func(ctx context.Context, downtime *api.Downtime) error {
		if boot {
			return downtime.ExtendAttached(ctx, d.Id(), gib)
		}
		err := downtime.ExtendDetached(ctx, d.Id(), gib, "")
		for _, attachment := range before.Attachments {
			warnOfNewDevice(ctx, client, api.Link{ServerID: attachment.ServerID, VolumeID: d.Id()}, attachment.Device)
		}
		return err
	})
}

// delete first detaches the volume: Terraform destroys it before it updates a server whose block named it.
// State cannot narrow that to the planned servers, since Terraform 1.11 hands a removed resource's delete the state from before the refresh.
func (v volume) delete(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	if err := v.keeper.AllowDestroy(ctx); err != nil {
		return err
	}
	now, err := client.IdleVolume(ctx, d.Id())
	if err != nil {
		return err
	}
	if len(now.Attachments) > 0 {
		if err := client.RequireDeletable(ctx, now); err != nil {
			return err
		}
	}
	for _, attachment := range now.Attachments {
		if err := client.Detach(ctx, api.Link{ServerID: attachment.ServerID, VolumeID: now.ID}); err != nil {
			return err
		}
	}
	return client.DeleteVolume(ctx, now.ID)
}
