package opennebula

import (
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// The states in which oned attaches and detaches devices, and grows disks.
var (
	plugStates = []api.State{api.Running, api.Poweroff}
	growStates = []api.State{api.Running, api.Poweroff, api.Undeployed}
)

// diskRules says what oned can do to the disks of a VM. wanted is its configuration or its plan.
func diskRules(prior, wanted attr.Object) diskdiff.Rules {
	fromTemplate := !prior.IsNull() && prior.Int("template_id") >= 0
	noBlocks := wanted.Known("disk") && len(wanted.Blocks("disk")) == 0
	costs := diskCosts{state: stateOf(prior), templateOnly: fromTemplate && noBlocks}
	return diskdiff.Rules{
		Cost:          costs.of,
		ClaimByDevice: true,
		NeverSwap:     strings.EqualFold(wanted.String("on_disk_change"), "RECREATE"),
		// A guest may be running in any passing state, such as a backup.
		Running: costs.state == api.Running || !costs.state.Stable(),
	}
}

type diskCosts struct {
	state api.State
	// templateOnly says that the configuration leaves all disks to the VM's template.
	templateOnly bool
}

func (c diskCosts) of(edit diskdiff.Edit) diskdiff.Cost {
	switch edit.Action {
	case diskdiff.Add:
		return c.needs("attach a disk", plugStates)
	case diskdiff.Grow:
		if !edit.Disk.DiesWithVM && !edit.Disk.Reattaches {
			return impossible("a CD-ROM has the size of its image, so leave size out")
		}
		return c.needs("grow a disk", growStates)
	case diskdiff.Modify:
		if edit.Change.Setting == diskdiff.KeepSetting {
			return c.name(edit)
		}
		return settingCost(edit)
	case diskdiff.Rebuild:
		return c.rebuild(edit)
	case diskdiff.Restore:
		return c.restore(edit)
	default:
		if !edit.Disk.Boot {
			return c.needs("detach a disk", plugStates)
		}
		if c.templateOnly {
			return diskdiff.Cost{Method: diskdiff.Moot}
		}
		return diskdiff.Cost{}
	}
}

func (c diskCosts) rebuild(edit diskdiff.Edit) diskdiff.Cost {
	switch device := edit.Block.Device; {
	case edit.Disk.Standing == diskdiff.Builtin:
		return impossible("it came with the template, so first apply a block with the image_id that it has")
	case edit.Block.Source.Kind != diskdiff.Image:
		return impossible("a volatile disk has nothing to boot")
	case device != "" && device != diskdiff.Unknown && device != edit.Disk.Device:
		return impossible("the new disk must have the same target")
	}
	if cost := c.needs("swap a disk", plugStates); cost.Method == diskdiff.Impossible {
		return cost
	}
	return diskdiff.Cost{Method: diskdiff.Swap}
}

// name says what it takes to give a disk a keep_as name, or to take it off.
func (c diskCosts) name(edit diskdiff.Edit) diskdiff.Cost {
	switch disk := edit.Disk; {
	case edit.Change.To == "":
		return diskdiff.Cost{}
	case disk.Reattaches && !disk.DiesWithVM && edit.Block.Source == disk.Source:
		return impossible(borrowedImage)
	case disk.Reattaches:
		return diskdiff.Cost{}
	case disk.Rescue == diskdiff.NoRescue:
		return impossible("OpenNebula cannot save a volatile disk. Add a second block with keep_as, " +
			"copy the data to its disk in the guest, and then remove this block")
	case !disk.DiesWithVM:
		return impossible("a CD-ROM holds no data of the VM's, so drop keep_as")
	}
	if cost := c.needs("swap a disk for its copy", plugStates); cost.Method == diskdiff.Impossible {
		return cost
	}
	return diskdiff.Cost{Method: diskdiff.Swap, Why: "the VM is powered off while the disk becomes a persistent image"}
}

// needs refuses an edit in a state that will not pass by itself.
func (c diskCosts) needs(what string, states []api.State) diskdiff.Cost {
	if c.state.Stable() && !slices.Contains(states, c.state) {
		return impossible(wrongState(what, c.state, states) + ", so bring it there first")
	}
	return diskdiff.Cost{}
}

func settingCost(edit diskdiff.Edit) diskdiff.Cost {
	moot := func(why string) diskdiff.Cost { return diskdiff.Cost{Method: diskdiff.Moot, Why: why} }
	disk, change := edit.Disk, edit.Change
	switch change.Setting {
	case tfdisk.NameSetting, tfdisk.MetadataSetting:
		return namingCost(edit)
	case "driver":
		return moot("OpenNebula takes the driver from the disk's format")
	case "datastore_id":
		return moot("it counts only when a disk's image is made, and OpenNebula cannot move an image")
	case "volatile_format":
		if disk.KeepAs != "" || disk.RestoredFrom != "" {
			return moot("a kept or restored disk has the format that it was made with")
		}
		applied := disk.Block.Settings[change.Setting]
		overridden := applied != "" && applied != change.From
		if disk.Source == swapSource || overridden {
			return moot("OpenNebula or the datastore decides this disk's format")
		}
	case "dev_prefix":
		if edit.Block.Device != "" || strings.HasPrefix(disk.Device, change.To) {
			return moot("the prefix only picks a device, and the disk has the one that it should")
		}
	}
	return diskdiff.Cost{Method: diskdiff.Swap, Why: "OpenNebula can change that only by detaching the disk"}
}

func impossible(why string) diskdiff.Cost {
	return diskdiff.Cost{Method: diskdiff.Impossible, Why: why}
}
