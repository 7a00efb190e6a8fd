package openstack

import (
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const (
	unshelveFirst   = `set power_state = "active" in an apply of its own first`
	needsUnshelving = "Cinder changes no volume while the server is shelved; " + unshelveFirst
)

// changer is a resource's old and new values, at plan or at apply.
type changer interface{ GetChange(string) (any, any) }

// diskRules says what each edit of a block_device takes.
func diskRules(cloud abilities, d changer) diskdiff.Rules {
	was, _ := d.GetChange("power_state")
	shelved := was == api.Offloaded
	return diskdiff.Rules{Cost: func(edit diskdiff.Edit) diskdiff.Cost {
		switch {
		case edit.Disk.Settings["destination_type"] == "local":
			return diskdiff.Cost{Method: diskdiff.Replace, Why: "a local disk belongs to the flavor, and cannot become a volume"}
		case edit.Action == diskdiff.Grow && shelved:
			return impossible(needsUnshelving)
		case edit.Action == diskdiff.Grow:
			return cloud.growthCost()
		case edit.Action == diskdiff.Modify:
			cost := cloud.settingCost(edit)
			if shelved && edit.Change.Setting == "volume_type" && cost.Method == diskdiff.Online && edit.Change.To != diskdiff.Unknown {
				return impossible(needsUnshelving)
			}
			return cost
		case edit.Action == diskdiff.Detach && shelved && edit.Disk.DiesWithVM && !edit.Disk.Boot:
			return cloud.onlineWith("without it Nova deletes a volume that it takes from a shelved server, so "+unshelveFirst, api.DeleteFlagUpdate)
		case edit.Action == diskdiff.Add:
			return cloud.additionCost(edit.Block)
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

func (cloud abilities) growthCost() diskdiff.Cost {
	return cloud.onlineWith("without it a volume grows only while it is detached", api.OnlineExtend, api.GuestExtend)
}

// retypeCost is the cost of giving a volume the type with a name or id.
func (cloud abilities) retypeCost(change diskdiff.Change, attached bool) diskdiff.Cost {
	if change.To == diskdiff.Unknown {
		return diskdiff.Cost{}
	}
	to, exists, err := cloud.volumeType(change.To)
	var from api.VolumeType
	if exists {
		from, exists, err = cloud.volumeType(change.From)
	}
	switch {
	case err != nil:
		return impossible("the volume types cannot be read: %v", err)
	case exists && from.ID == to.ID:
		return moot("")
	case exists && attached && from.Multiattach() != to.Multiattach():
		return impossible("Cinder changes whether a volume is multiattach only while it is detached; keep the type, or use a new volume")
	}
	return diskdiff.Cost{}
}

func (cloud abilities) settingCost(edit diskdiff.Edit) diskdiff.Cost {
	change := edit.Change
	switch change.Setting {
	case "volume_type":
		if edit.Block.Source.Kind != diskdiff.Volume {
			return cloud.retypeCost(change, true)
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
