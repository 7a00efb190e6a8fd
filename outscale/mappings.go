package outscale

import (
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const (
	mappingsAttribute    = "block_device_mappings"
	deleteWithVMArgument = "delete_on_vm_deletion"
	// allTags is the setting of a disk that holds every tag, while "tags" holds
	// only those whose keys its mapping names. The rest are other people's.
	allTags = "all_tags"
	// unusableState is the setting of a disk that holds its volume's state, if that rules out an update.
	unusableState = "unusable_state"
)

func mappingsSchema() *schema.Schema {
	return attr.Blocks(schema.TypeList,
		"A device of the VM, whose volume is grown, changed, added and removed in place.", attributes{
			"device_name": attr.String(
				"The device: `/dev/sda1` for the root, else `/dev/sdX` or `/dev/xvdX`, which are one device.",
				attr.Optional),
			"no_device": attr.String(
				"Any text leaves out the volume that the image has at this device; a change replaces the VM.",
				attr.Optional),
			"virtual_device_name": attr.String(
				"The ephemeral disk to put at this device, such as `ephemeral0`; a stop erases it, "+
					"and a change replaces the VM.", attr.Optional),
			"bsu": attr.Blocks(schema.TypeList, "The volume.", attributes{
				"volume_size": attr.Int("The size in GiB, by default that of the snapshot or the image.",
					attr.Optional, attr.Between(1, api.MaxVolumeGiB)),
				"volume_type": attr.String("`standard`, `gp2` or `io1`.", attr.Optional, checked(checkVolumeType)),
				"iops": attr.Int("The IOPS, which `io1` needs and no other type takes. 0 means none.",
					attr.Optional, attr.Between(api.MinIOPS, api.MaxIOPS), orZero),
				"snapshot_id": attr.String("The snapshot to make the volume from.",
					attr.Optional, checked(api.SnapshotKind.Check)),
				deleteWithVMArgument: attr.Bool(
					"Whether the volume dies with the VM; left out, "+
						"it is false for a new volume and unchanged for an existing one.", attr.OptionalComputed),
				"tags": tagsSchema("A tag of the volume; tags with other keys are left alone."),

				"volume_id":            attr.String("The volume's id.", attr.Computed),
				"computed_volume_type": attr.String("The type that the volume really has.", attr.Computed),
				"computed_iops": attr.Int(
					"The IOPS that the volume really has, which `gp2` derives from its size; 0 for `standard`.",
					attr.Computed),
			}, attr.Optional, attr.Single),
		}, attr.Optional)
}

func newMappings() *tfdisk.Blocks {
	return &tfdisk.Blocks{
		Attribute:       mappingsAttribute,
		Inner:           "bsu",
		ID:              "volume_id",
		Size:            "volume_size",
		Unit:            diskdiff.GiB,
		Device:          "device_name",
		DeleteWithVM:    deleteWithVMArgument,
		MayDrift:        []string{"device_name", "volume_type", "iops", "tags"},
		SourceArguments: []string{"snapshot_id"},
		Computed:        map[string]string{"computed_volume_type": "volume_type", "computed_iops": "iops"},
		DerivedFrom:     iopsDerivedFrom,
		Describe:        describeMapping,
		Validate:        validateMapping,
		Adopt:           adoptMappings,
		Import:          importMapping,
		AlreadyTrue:     mappingAlreadyTrue,
	}
}

func iopsDerivedFrom(setting string, disk tfdisk.Disk) []string {
	switch {
	case setting != "iops":
		return nil
	case disk.Settings["volume_type"] == api.GP2:
		return []string{"volume_type", "volume_size"}
	default:
		return []string{"volume_type"}
	}
}

func snapshotSource(id string) diskdiff.Source {
	if id == "" {
		return diskdiff.Source{}
	}
	return diskdiff.Source{Kind: diskdiff.Snapshot, ID: id}
}

func describeMapping(a tfdisk.Arguments) diskdiff.Block {
	return diskdiff.Block{
		Source: snapshotSource(a["snapshot_id"]),
		Boot:   a["device_name"] == api.RootDevice,
		Fixed:  a["no_device"] != "" || a["virtual_device_name"] != "",
	}
}

func hasVolume(a tfdisk.Arguments) bool {
	_, has := a["volume_size"]
	return has
}

func mappingSpecOf(a tfdisk.Arguments) api.VolumeSpec {
	return api.VolumeSpec{GiB: int32(a.Int("volume_size")), Type: a["volume_type"], IOPS: int32(a.Int("iops"))}
}

func validateMapping(a tfdisk.Arguments) (argument string, err error) {
	if err := api.CheckDevice(a["device_name"]); err != nil && a.Known("device_name") {
		return "device_name", err
	}
	if argument, err := validateNaming(a); err != nil {
		return argument, err
	}
	isRoot := a["device_name"] == api.RootDevice
	hasSize := a.Int("volume_size") != 0 || a["snapshot_id"] != ""
	switch {
	case !hasVolume(a) && !describeMapping(a).Fixed:
		return "bsu", errors.New("a mapping needs a bsu block, no_device or virtual_device_name")
	case !hasVolume(a):
		return "", nil
	case a.Known("device_name", "volume_size") && !isRoot && !hasSize:
		return "volume_size", errors.New("a volume needs a size, unless it is the root or has a snapshot_id")
	case a.Known("volume_type", "iops"):
		return "iops", mappingSpecOf(a).CheckIOPS()
	}
	return "", nil
}

// adoptMappings goes by device, which is all that joins a mapping to its volume
// in upstream's state and on a new VM.
func adoptMappings(blocks []tfdisk.Arguments, disks []tfdisk.Disk) ([]string, error) {
	ids := make([]string, len(blocks))
	for i, a := range blocks {
		at := slices.IndexFunc(disks, func(disk tfdisk.Disk) bool {
			if id := a["volume_id"]; id != "" {
				return disk.ID == id
			}
			return api.Slot(disk.Device) == api.Slot(a["device_name"])
		})
		if at >= 0 {
			ids[i] = disks[at].ID
		}
	}
	return ids, nil
}

func importMapping(disk tfdisk.Disk) tfdisk.Arguments {
	a := tfdisk.Arguments{"volume_type": disk.Settings["volume_type"], "snapshot_id": disk.Settings["snapshot_id"]}
	if a["volume_type"] == api.IO1 {
		a["iops"] = disk.Settings["iops"]
	}
	return a
}

// mappingAlreadyTrue takes a mapping without a volume at its word where its device is
// free. No read shows an ephemeral disk, so only an import can have missed one.
func mappingAlreadyTrue(a tfdisk.Arguments, disks []tfdisk.Disk, imported bool) bool {
	taken := slices.ContainsFunc(disks, func(disk tfdisk.Disk) bool {
		return api.Slot(disk.Device) == api.Slot(a["device_name"])
	})
	known := a.Known("device_name", "no_device", "virtual_device_name")
	return known && !taken && !hasVolume(a) && (imported || a["virtual_device_name"] == "")
}

// ephemeralDevices lists the devices that a VM's state or configuration gives ephemeral disks.
func ephemeralDevices(p *lifecycle.Plan) []string {
	return distinct(slices.Concat(ephemeralIn(p.Prior), ephemeralIn(p.Config)))
}

func expandMapping(a tfdisk.Arguments) osc.BlockDeviceMappingVmCreation {
	mapping := osc.BlockDeviceMappingVmCreation{
		DeviceName:        new(a["device_name"]),
		NoDevice:          api.Optional(a["no_device"]),
		VirtualDeviceName: api.Optional(a["virtual_device_name"]),
	}
	if spec := mappingSpecOf(a); hasVolume(a) {
		mapping.Bsu = &osc.BsuToCreate{
			VolumeSize: api.Optional(spec.GiB),
			VolumeType: api.Optional(spec.Type),
			Iops:       api.Optional(spec.IOPS),
			SnapshotId: api.Optional(a["snapshot_id"]),
			// Always sent: the API's default is true, and would destroy volumes that survive under upstream.
			DeleteOnVmDeletion: new(a.Bool(deleteWithVMArgument)),
		}
	}
	return mapping
}

func mappingRules(prior attr.Object) diskdiff.Rules {
	return diskdiff.Rules{Slot: api.Slot, Cost: mappingCost, Running: !halted(prior.String("state"))}
}

func mappingCost(edit diskdiff.Edit) diskdiff.Cost {
	if cost := costInState(edit.Disk.Settings[unusableState], edit); cost.Method == diskdiff.Impossible {
		return cost
	}
	switch change := edit.Change; {
	case edit.Action == diskdiff.Restore:
		return diskdiff.Cost{Method: diskdiff.Swap}
	case edit.Action == diskdiff.Rebuild:
		return rootSwapCost(edit)
	case edit.Action == diskdiff.Detach && edit.Disk.Boot:
		return diskdiff.Cost{Method: diskdiff.Moot}
	case edit.Action == diskdiff.Add && edit.Block.Boot:
		return diskdiff.Cost{
			Method: diskdiff.Impossible,
			Why: "the VM has no root volume, and a mapping makes one only with a new VM; " +
				"link a bootable volume at " + api.RootDevice,
		}
	case change.Setting == diskdiff.DeviceSetting:
		return diskdiff.Cost{Method: diskdiff.Offline, Why: "the volume is unlinked and linked again"}
	case change.Setting == "iops" && change.To != diskdiff.Unknown && edit.Block.Size == 0:
		// A mapping without a size could not be checked against one.
		spec := api.VolumeSpec{
			GiB:  int32(edit.Disk.Size / diskdiff.GiB),
			Type: api.IO1,
			IOPS: int32(tfdisk.Arguments(edit.Block.Settings).Int("iops")),
		}
		if err := spec.CheckIOPS(); err != nil && spec.IOPS != 0 {
			return diskdiff.Cost{
				Method: diskdiff.Impossible,
				Why:    err.Error() + "; lower iops, or set a larger volume_size",
			}
		}
	case change.Setting == "tags" && change.To != diskdiff.Unknown:
		// The volume may have had a tag before its mapping named it.
		wanted, named := parseTags(change.To), parseTags(change.From)
		maps.Copy(named, wanted)
		if maps.Equal(parseTags(edit.Disk.Settings[allTags]).Only(named), wanted) {
			return diskdiff.Cost{Method: diskdiff.Moot}
		}
	}
	return diskdiff.Cost{}
}
