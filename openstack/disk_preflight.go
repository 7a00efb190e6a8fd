package openstack

import (
	"context"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// storedSettings are those that Cinder only stores on a volume.
var storedSettings = []string{diskdiff.KeepSetting, tfdisk.NameSetting, tfdisk.MetadataSetting}

// askAboutDisks gathers what [blockRules] needs to judge the edits of a server's blocks.
func (pf preflight) askAboutDisks(ctx context.Context, edits []diskdiff.Edit) {
	serverID := pf.req.Prior.String("id")
	for _, edit := range edits {
		switch {
		case isLocal(edit.Disk):
		case edit.Action == diskdiff.Grow:
			pf.askChangeable(ctx, edit.Disk.ID)
			if growsOffline(pf.req, edit.Disk.Settings) {
				pf.askAboutOfflineGrowth(ctx, []string{serverID})
			} else {
				pf.askFeatures(ctx, api.OnlineExtend, api.GuestExtend)
			}
		case edit.Action == diskdiff.Modify && edit.Change.Setting == "delete_on_termination":
			pf.askFeatures(ctx, api.DeleteFlagUpdate)
		case edit.Action == diskdiff.Modify && edit.Change.Setting == "volume_type":
			if edit.Block.Source.Kind != diskdiff.Volume {
				pf.askAboutRetype(ctx, blockRetype(edit))
			}
		case edit.Action == diskdiff.Modify && slices.Contains(storedSettings, edit.Change.Setting):
			pf.askVolume(ctx, edit.Disk.ID)
		case edit.Action == diskdiff.Rebuild:
			pf.askServer(ctx, serverID)
			pf.askVolume(ctx, edit.Disk.ID)
			pf.askFeatures(ctx, api.RebuildBootVolume, api.Reimage)
		case edit.Action == diskdiff.Detach && !edit.Disk.Boot:
			pf.askServer(ctx, serverID)
			pf.askVolume(ctx, edit.Disk.ID)
			pf.askFeatures(ctx, api.DeleteFlagUpdate)
		case edit.Action == diskdiff.Add && !edit.Block.Boot:
			pf.askServer(ctx, serverID)
			pf.askFeatures(ctx, api.Multiattach, api.DeleteFlagOnAttach)
			if edit.Block.Source.Kind == diskdiff.Volume {
				pf.askVolume(ctx, edit.Block.Source.ID)
			}
		}
	}
}

// askAboutVolume gathers what [volumeRules] needs to judge the edits of a standalone volume.
func (pf preflight) askAboutVolume(ctx context.Context, edits []diskdiff.Edit) {
	id, servers := pf.req.Prior.String("id"), attachedServers(pf.req.Prior)
	for _, edit := range edits {
		if edit.Action == diskdiff.Modify {
			pf.askAboutRetype(ctx, volumeRetype(pf.req, edit))
		}
		if edit.Action != diskdiff.Grow {
			continue
		}
		pf.askChangeable(ctx, id)
		switch {
		case len(servers) == 0:
		case extendsOffline(pf.req):
			pf.volumeBoots = ask(pf, func(c *api.Client) (bool, error) { return bootsServer(ctx, c, id) })
			pf.askAboutOfflineGrowth(ctx, minus(servers, []string{""}))
		default:
			pf.askFeatures(ctx, api.OnlineExtend, api.GuestExtend)
		}
	}
}

func (pf preflight) askChangeable(ctx context.Context, id string) {
	pf.askVolume(ctx, id)
	volume := pf.volumes[id]
	if _, asked := pf.shelvedHolders[id]; asked || !volume.known {
		return
	}
	pf.shelvedHolders[id] = askAtPlan(pf, func(c *api.Client) (string, error) {
		return c.ShelvedHolder(ctx, volume.value)
	})
}

func (pf preflight) askAboutOfflineGrowth(ctx context.Context, servers []string) {
	pf.askFeatures(ctx, api.OnlineExtend, api.DeleteFlagOnAttach)
	for _, id := range servers {
		if _, asked := pf.serversToStop[id]; !asked {
			pf.serversToStop[id] = ask(pf, func(c *api.Client) (api.Server, error) { return c.ServerForPlan(ctx, id) })
		}
	}
}

func (pf preflight) askAboutRetype(ctx context.Context, r typeChange) {
	if r.to == diskdiff.Unknown {
		return
	}
	for _, ref := range []string{r.to, r.from} {
		pf.volumeTypes[ref] = ask(pf, func(c *api.Client) (api.VolumeType, error) { return c.VolumeType(ctx, ref) })
		if !pf.volumeTypes[ref].known {
			break
		}
	}
	from, to, bothExist := pf.typesOf(r)
	if bothExist && from.ID == to.ID {
		return
	}

	pf.askChangeable(ctx, r.volumeID)
	volume, err := pf.changeable(r.volumeID)
	if err != nil || volume.ID == "" {
		return
	}
	if bothExist && r.attached {
		pf.changesQoS[r.volumeID] = askAtPlan(pf, func(c *api.Client) (bool, error) {
			return c.ChangesFrontEndQoS(ctx, from, to)
		})
	}
	if _, mayMove := movesBackend(volume, from, to); mayMove && r.allowsMove() {
		pf.moveHindrances[r.volumeID] = askAtPlan(pf, func(c *api.Client) (string, error) {
			return c.MoveHindrance(ctx, volume)
		})
	}
}
