package openstack

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const (
	unshelveFirst   = `set power_state = "active" in an apply of its own first`
	needsUnshelving = "Cinder changes no volume while the server is shelved; " + unshelveFirst
)

// resumes reports whether a server is suspended, and is to be so no longer.
func resumes(req *request.Request) bool {
	suspended := req.Prior.String("power_state") == api.Suspended
	return suspended && slices.Contains([]string{api.Active, api.Stopped, api.Paused}, powerTarget(req))
}

// unpauses reports whether a server is paused, and is to run again. Nova stops only a server that runs.
func unpauses(req *request.Request) bool {
	paused := req.Prior.String("power_state") == api.Paused
	return paused && slices.Contains([]string{api.Active, api.Stopped}, powerTarget(req))
}

func isLocal(disk diskdiff.Disk) bool { return disk.Settings["destination_type"] == "local" }

// blockRules says what each edit of a block_device takes.
type blockRules struct {
	*facts
	req *request.Request
}

func diskRules(req *request.Request, f *facts) diskdiff.Rules {
	return diskdiff.Rules{Cost: blockRules{f, req}.cost, Running: holdsDisks(novaState(req.Prior.String("power_state")))}
}

// holdsDisks reports whether the guest of a server in some state may have disks mounted, as a paused one has.
func holdsDisks(state string) bool {
	return !slices.Contains([]string{api.Stopped, api.Shelved, api.Offloaded}, state)
}

func (r blockRules) cost(edit diskdiff.Edit) diskdiff.Cost {
	switch {
	case isLocal(edit.Disk):
		return replacement("a local disk belongs to the flavor, and cannot become a volume")
	case edit.Action == diskdiff.Grow:
		return r.growthCost(edit.Disk)
	case edit.Action == diskdiff.Rebuild:
		return r.rebuildCost(edit)
	case edit.Action == diskdiff.Restore:
		return r.restoreCost(edit)
	case edit.Action == diskdiff.Modify:
		return r.settingCost(edit)
	case edit.Action == diskdiff.Detach && !edit.Disk.Boot:
		return r.removalCost(edit.Disk)
	case edit.Action == diskdiff.Add:
		return r.additionCost(edit.Block)
	}
	return diskdiff.Cost{}
}

func (r blockRules) shelved() bool { return r.req.Prior.String("power_state") == api.Offloaded }

// attachHindrance says why Nova would neither attach nor detach a volume.
func (r blockRules) attachHindrance() error {
	server, err := r.server(r.req.Prior.String("id"))
	if resumes(r.req) && server.State == api.Suspended {
		server.State = api.Active
	}
	return errors.Join(err, server.AttachHindrance())
}

// unplugHindrance says why the guest could not give up a disk.
func (r blockRules) unplugHindrance(disk diskdiff.Disk) error {
	server, err := r.server(r.req.Prior.String("id"))
	if err != nil || unpauses(r.req) {
		return err
	}
	return server.UnplugHindrance(disk.Device)
}

func replacement(why string) diskdiff.Cost { return diskdiff.Cost{Method: diskdiff.Replace, Why: why} }

func impossible(format string, args ...any) diskdiff.Cost {
	return diskdiff.Cost{Method: diskdiff.Impossible, Why: fmt.Sprintf(format, args...)}
}

func moot(why string) diskdiff.Cost { return diskdiff.Cost{Method: diskdiff.Moot, Why: why} }

// onlineWith is the cost of an edit that takes nothing but a recent enough cloud.
func (f *facts) onlineWith(wayOut string, features ...api.Feature) diskdiff.Cost {
	if err := f.require(features...); err != nil {
		return impossible("%v; %s", err, wayOut)
	}
	return diskdiff.Cost{}
}

func (r blockRules) growthCost(disk diskdiff.Disk) diskdiff.Cost {
	if r.shelved() {
		return impossible(needsUnshelving)
	}
	volume, err := r.changeable(disk.ID)
	switch {
	case err != nil:
		return costOf(err)
	case !growsOffline(r.req, disk.Settings):
		return r.onlineGrowthCost()
	case len(volume.Attachments) > 1:
		return impossible(`other servers have the volume too, and extend = "offline" would have to stop them; ` +
			`detach it from them first`)
	}
	return r.offlineGrowthCost(offlineGrowth{
		volumeID: disk.ID, servers: []string{r.req.Prior.String("id")}, boot: disk.Boot,
		stopped: r.req.Prior.String("power_state") == "shutoff", resumes: resumes(r.req),
	})
}

func (r blockRules) removalCost(disk diskdiff.Disk) diskdiff.Cost {
	if err := cmp.Or(r.attachHindrance(), r.unplugHindrance(disk)); err != nil {
		return costOf(err)
	}
	volume, err := r.volume(disk.ID)
	if err != nil {
		return costOf(err)
	}
	if len(volume.Attachments) > 0 && volume.Hindrance() != nil {
		return costOf(volume.Hindrance())
	}
	deletable := disk.DiesWithVM && disk.Block.Source.Kind != diskdiff.Volume
	if deletable && volume.Group() != "" && tfdisk.PolicyOf(r.req).OnDiscard == diskdiff.DiscardDelete {
		return costOf(volume.DeleteHindrance())
	}
	if r.shelved() && disk.DiesWithVM {
		const loss = "without it Nova deletes a volume that it takes from a shelved server, so "
		return r.onlineWith(loss+unshelveFirst, api.DeleteFlagUpdate)
	}
	return diskdiff.Cost{}
}

func (r blockRules) settingCost(edit diskdiff.Edit) diskdiff.Cost {
	change := edit.Change
	switch change.Setting {
	case "volume_type":
		return r.typeCost(edit)
	case "delete_on_termination":
		return r.onlineWith("without it the flag is fixed when the volume is attached", api.DeleteFlagUpdate)
	case diskdiff.KeepSetting, tfdisk.NameSetting, tfdisk.MetadataSetting:
		return r.namingCost(edit.Disk)
	case "volume_retype_policy":
		return moot("it counts when the type next changes")
	case "multiattach":
		return moot("it is the volume's type that lets servers share it")
	case "guest_format":
		return moot("Nova formats only local disks")
	case "boot_index":
		return moot("Nova reads the order of the disks after the first only when it builds a server")
	case "device_type":
		if change.From == "" && change.To == "disk" {
			return moot("")
		}
	case "destination_type":
		if change.To == diskdiff.Unknown {
			return replacement("a volume cannot become a local disk")
		}
	}
	return replacement("Nova takes that only when it builds a server")
}

func (r blockRules) typeCost(edit diskdiff.Edit) diskdiff.Cost {
	if edit.Block.Source.Kind == diskdiff.Volume {
		if edit.Change.To == edit.Disk.Block.Settings["volume_type"] {
			return moot("")
		}
		return moot("its type belongs to the volume's own resource")
	}
	cost := r.retypeCost(blockRetype(edit))
	if r.shelved() && cost.Method == diskdiff.Online && edit.Change.To != diskdiff.Unknown {
		return impossible(needsUnshelving)
	}
	return cost
}

func (r blockRules) additionCost(block diskdiff.Block) diskdiff.Cost {
	settings := block.Settings
	if block.Boot {
		return replacement("a server gets its boot disk when it is built")
	}
	for _, name := range []string{"disk_bus", "device_type"} {
		if value := settings[name]; value != "" && value != "disk" && value != diskdiff.Unknown {
			return impossible(
				"Nova takes %s only when it builds a server; leave it out, or taint the server to replace it", name)
		}
	}
	if settings["multiattach"] == "true" {
		if cost := r.onlineWith("multiattach is set", api.Multiattach); cost.Method != diskdiff.Online {
			return cost
		}
	}
	if settings["delete_on_termination"] == "true" {
		cost := r.onlineWith("set delete_on_termination = false on the new block", api.DeleteFlagOnAttach)
		if cost.Method != diskdiff.Online {
			return cost
		}
	}
	if block.Source.Kind != diskdiff.Volume {
		return costOf(r.attachHindrance())
	}
	volume, err := r.volume(block.Source.ID)
	server := r.servers[r.req.Prior.String("id")].value
	return costOf(errors.Join(r.attachHindrance(), err, volume.Hindrance(), server.ShareHindrance(volume)))
}
