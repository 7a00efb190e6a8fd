package openstack

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const (
	unshelveFirst   = `set power_state = "active" in an apply of its own first`
	needsUnshelving = "Cinder changes no volume while the server is shelved; " + unshelveFirst
)

// changer is a resource's old and new values, at plan or at apply.
type changer interface {
	reader
	Id() string
	GetChange(string) (any, any)
}

// resumes reports whether a server is suspended, and is to be so no longer.
func resumes(d changer) bool {
	was, _ := d.GetChange("power_state")
	return was == api.Suspended && slices.Contains([]string{api.Active, api.Stopped, api.Paused}, powerTarget(d))
}

// diskRules says what each edit of a block_device takes.
func diskRules(cloud abilities, d changer) diskdiff.Rules {
	was, _ := d.GetChange("power_state")
	shelved := was == api.Offloaded
	if d.Id() != "" && was != api.Active && powerTarget(d) == api.Active {
		cloud.expectWaking(d.Id())
	}
	attachable := sync.OnceValue(func() error {
		server, err := cloud.server(d.Id())
		if resumes(d) && server.State == api.Suspended {
			server.State = api.Active
		}
		return errors.Join(err, server.AttachHindrance())
	})
	return diskdiff.Rules{Cost: func(edit diskdiff.Edit) diskdiff.Cost {
		switch {
		case edit.Disk.Settings["destination_type"] == "local":
			return diskdiff.Cost{Method: diskdiff.Replace, Why: "a local disk belongs to the flavor, and cannot become a volume"}
		case edit.Action == diskdiff.Grow && shelved:
			return impossible(needsUnshelving)
		case edit.Action == diskdiff.Grow:
			return cloud.growthCost(edit.Disk, d)
		case edit.Action == diskdiff.Modify:
			cost := cloud.settingCost(edit)
			if shelved && edit.Change.Setting == "volume_type" && cost.Method == diskdiff.Online && edit.Change.To != diskdiff.Unknown {
				return impossible(needsUnshelving)
			}
			return cost
		case edit.Action == diskdiff.Detach && !edit.Disk.Boot:
			if err := attachable(); err != nil {
				return costOf(err)
			}
			return cloud.removalCost(edit.Disk, shelved)
		case edit.Action == diskdiff.Add:
			if cost := cloud.additionCost(edit.Block); cost.Method != diskdiff.Online || d.Id() == "" {
				return cost
			}
			if edit.Block.Source.Kind != diskdiff.Volume {
				return costOf(attachable())
			}
			volume, err := cloud.volume(edit.Block.Source.ID)
			return costOf(errors.Join(attachable(), err, volume.Hindrance()))
		}
		return diskdiff.Cost{}
	}}
}

func impossible(format string, args ...any) diskdiff.Cost {
	return diskdiff.Cost{Method: diskdiff.Impossible, Why: fmt.Sprintf(format, args...)}
}

func moot(why string) diskdiff.Cost { return diskdiff.Cost{Method: diskdiff.Moot, Why: why} }

// onlineWith is the cost of an edit that takes nothing but a recent enough cloud.
func (cloud abilities) onlineWith(wayOut string, features ...api.Feature) diskdiff.Cost {
	if err := cloud.require(features...); err != nil {
		return impossible("%v; %s", err, wayOut)
	}
	return diskdiff.Cost{}
}

func (cloud abilities) growthCost(disk diskdiff.Disk, server changer) diskdiff.Cost {
	volume, err := cloud.changeable(disk.ID)
	switch {
	case err != nil:
		return costOf(err)
	case !extendsOffline(cloud.ctx) && disk.Settings[awayKey] == "":
		return cloud.onlineGrowthCost()
	case len(volume.Attachments) > 1:
		return impossible(`other servers have the volume too, and extend = "offline" would have to stop them; detach it from them first`)
	}
	was, _ := server.GetChange("power_state")
	return cloud.offlineGrowthCost(offlineGrowth{
		volumeID: disk.ID, servers: []string{server.Id()}, boot: disk.Boot,
		stopped: was == "shutoff", resumes: resumes(server),
	})
}

func (cloud abilities) removalCost(disk diskdiff.Disk, shelved bool) diskdiff.Cost {
	volume, err := cloud.volume(disk.ID)
	if err != nil {
		return costOf(err)
	}
	if len(volume.Attachments) > 0 && volume.Hindrance() != nil {
		return costOf(volume.Hindrance())
	}
	deletable := disk.DiesWithVM && disk.Block.Source.Kind != diskdiff.Volume
	if deletable && volume.Group() != "" && tfdisk.Policy(cloud.ctx).OnDiscard == diskdiff.DiscardDelete {
		return costOf(volume.DeleteHindrance())
	}
	if shelved && disk.DiesWithVM {
		const loss = "without it Nova deletes a volume that it takes from a shelved server, so "
		return cloud.onlineWith(loss+unshelveFirst, api.DeleteFlagUpdate)
	}
	return diskdiff.Cost{}
}

func (cloud abilities) settingCost(edit diskdiff.Edit) diskdiff.Cost {
	change := edit.Change
	switch change.Setting {
	case "volume_type":
		if edit.Block.Source.Kind != diskdiff.Volume {
			return cloud.retypeCost(edit.Disk.ID, change, true, edit.Block.Settings["volume_retype_policy"])
		} else if change.To == edit.Disk.Block.Settings[change.Setting] {
			return moot("")
		}
		return moot("its type belongs to the volume's own resource")
	case "delete_on_termination":
		return cloud.onlineWith("without it the flag is fixed when the volume is attached", api.DeleteFlagUpdate)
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
			return diskdiff.Cost{Method: diskdiff.Replace, Why: "a volume cannot become a local disk"}
		}
	}
	return diskdiff.Cost{Method: diskdiff.Replace, Why: "Nova takes that only when it builds a server"}
}

func (cloud abilities) additionCost(block diskdiff.Block) diskdiff.Cost {
	settings := block.Settings
	if block.Boot {
		return diskdiff.Cost{Method: diskdiff.Replace, Why: "a server gets its boot disk when it is built"}
	}
	for _, name := range []string{"disk_bus", "device_type"} {
		if value := settings[name]; value != "" && value != "disk" && value != diskdiff.Unknown {
			return impossible("Nova takes %s only when it builds a server; leave it out, or taint the server to replace it", name)
		}
	}
	if settings["multiattach"] == "true" {
		if cost := cloud.onlineWith("multiattach is set", api.Multiattach); cost.Method != diskdiff.Online {
			return cost
		}
	}
	if settings["delete_on_termination"] == "true" {
		return cloud.onlineWith("set delete_on_termination = false on the new block", api.DeleteFlagOnAttach)
	}
	return diskdiff.Cost{}
}
