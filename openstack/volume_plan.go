package openstack

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func volumeRules(cloud abilities, d changer, policy string) diskdiff.Rules {
	return diskdiff.Rules{Cost: func(edit diskdiff.Edit) diskdiff.Cost {
		switch edit.Action {
		case diskdiff.Modify:
			return cloud.retypeCost(edit.Disk.ID, edit.Change, len(holders(d)) > 0, policy)
		case diskdiff.Grow:
			return cloud.volumeGrowthCost(d)
		}
		return diskdiff.Cost{}
	}}
}

// holders returns the ids of the servers that state has the volume attached to.
func holders(d reader) (ids []string) {
	for _, attachment := range nested(d, "attachment") {
		id, _ := attachment["instance_id"].(string)
		ids = append(ids, id)
	}
	return ids
}

func (cloud abilities) volumeGrowthCost(d changer) diskdiff.Cost {
	servers := holders(d)
	if _, err := cloud.changeable(d.Id()); err != nil || len(servers) == 0 {
		return costOf(err)
	}
	if extendsOffline(cloud.ctx) {
		boot, _, err := ask(cloud, func(c *api.Client) (bool, error) { return bootsServer(cloud.ctx, c, d.Id()) })
		if err != nil {
			return costOf(err)
		}
		return cloud.offlineGrowthCost(offlineGrowth{volumeID: d.Id(), servers: minus(servers, []string{""}), boot: boot})
	}
	// While the setting is unknown, it is the plan at apply that judges.
	if plan, is := d.(*schema.ResourceDiff); d.Get("enable_online_resize") == false && (!is || plan.NewValueKnown("enable_online_resize")) {
		return impossible(needsOnlineResize)
	}
	return cloud.onlineGrowthCost()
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
		if rootVolume(server, []held{{Volume: volume, device: attachment.Device}}, nil) == id {
			return true, nil
		}
	}
	return false, nil
}

func (v volume) plan(ctx context.Context, d *schema.ResourceDiff, connect connector) error {
	cloud, creating := abilitiesAt(ctx, d, connect), lifecycle.CallOf(ctx).Prior.IsNull()
	if creating || d.Id() != "" {
		policy := text(d, "volume_retype_policy")
		if !d.NewValueKnown("volume_retype_policy") {
			policy = diskdiff.Unknown
		}
		v.keeper.Plan(ctx, volumeRules(cloud, d, policy))
	}
	if d.HasChange("metadata") {
		if err := checkVolumeMetadata(attr.TextMap(d.Get("metadata"))); err != nil {
			return invalid("metadata", err)
		}
	}
	if d.HasChanges("name", "description", "metadata") {
		now, err := cloud.volume(d.Id())
		if err != nil {
			return err
		}
		if now.InMaintenance() {
			return now.Hindrance()
		}
	}
	if creating && configured(d, "source_replica") {
		return invalid("source_replica", errors.New("no release of Cinder since Queens makes a volume from a replica, and it would make a blank one"))
	}
	if creating && configured(d, "backup_id") {
		if err := cloud.require(api.VolumeFromBackup); err != nil {
			return invalid("backup_id", err)
		}
	}
	return nil
}

// planVolumeDestroy leaves out the servers and the snapshots, which the same apply may destroy first.
func planVolumeDestroy(ctx context.Context, state attr.Object, connect connector) error {
	now, err := abilitiesIn(ctx, state, connect).volume(state.String("id"))
	if err != nil {
		return err
	}
	return now.DeleteHindrance()
}
