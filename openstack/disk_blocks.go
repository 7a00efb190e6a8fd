package openstack

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func blockDevices() *tfdisk.Blocks {
	return &tfdisk.Blocks{
		Attribute:       "block_device",
		ID:              "volume_id",
		Size:            "volume_size",
		Unit:            diskdiff.GiB,
		DeleteWithVM:    "delete_on_termination",
		MayDrift:        []string{"volume_type", "delete_on_termination"},
		SourceArguments: []string{"source_type", "uuid"},
		Computed: map[string]string{
			"computed_device":                diskdiff.DeviceSetting,
			"computed_volume_type":           "volume_type",
			"computed_delete_on_termination": "delete_on_termination",
		},
		Describe:    describeBlock,
		Validate:    validateBlock,
		Adopt:       adopt,
		Import:      importBlock,
		AlreadyTrue: restatesLocalDisk,
	}
}

func describeBlock(a tfdisk.Arguments) diskdiff.Block {
	block := diskdiff.Block{Boot: a["boot_index"] == "0", Fixed: a["destination_type"] == "local"}
	if a["source_type"] != "blank" {
		block.Source = diskdiff.Source{Kind: diskdiff.SourceKind(a["source_type"]), ID: a["uuid"]}
	}
	return block
}

func validateBlock(a tfdisk.Arguments) (argument string, err error) {
	if argument, err := validateLook(a); err != nil {
		return argument, err
	}
	source, destination := a["source_type"], a["destination_type"]
	switch {
	case !slices.Contains([]string{"blank", "image", "snapshot", "volume", diskdiff.Unknown}, source):
		return "source_type", fmt.Errorf("it must be blank, image, snapshot or volume, and is %q", source)
	case !slices.Contains([]string{"volume", "local", diskdiff.Unknown}, destination):
		return "destination_type", fmt.Errorf("it must be volume or local, and is %q", destination)
	case !a.Known("source_type", "destination_type"):
	case source != "blank" && a["uuid"] == "":
		return "uuid", fmt.Errorf("it must name the %s", source)
	case source == "blank" && a["uuid"] != "" && a.Known("uuid"):
		return "uuid", errors.New("a blank disk has none")
	case a["volume_size"] == "0" && (source == "blank" || source == "image" && destination == "volume"):
		return "volume_size", errors.New("it must be set, to 1 or more")
	case knownText(a[diskdiff.RestoreSetting]) != "" && (source == "volume" || destination == "local"):
		return diskdiff.RestoreSetting, errors.New("only a volume that is made for its block can be restored, " +
			`and neither a local disk nor one with source_type = "volume"`)
	case destination == "volume":
	case a["volume_type"] != "":
		return "volume_type", errors.New("a local disk has none")
	case source != "blank" && (source != "image" || a.Int("boot_index") != 0):
		return "destination_type", errors.New("a local disk is either blank, or the boot disk made from an image")
	}
	return "", nil
}

// checkBootOrder catches the usual slip of leaving boot_index out of a data disk's block.
func checkBootOrder(declared []tfdisk.Arguments) error {
	first := -1
	for i, a := range declared {
		if a["boot_index"] != "0" {
			continue
		}
		if first >= 0 {
			return fmt.Errorf("the blocks at index %d and %d both have boot_index 0, which is its default; "+
				"set boot_index = -1 on a data disk", first, i)
		}
		first = i
	}
	return nil
}

// checkBootSequence applies Nova's rule for a new server: the disks that boot count up from 0 without a gap.
func checkBootSequence(declared []tfdisk.Arguments) error {
	var order []int
	for _, a := range declared {
		if !a.Known("boot_index") {
			return nil
		}
		if index := a.Int("boot_index"); index > 0 {
			order = append(order, index)
		}
	}
	slices.Sort(order)
	for i, index := range order {
		if index != i+1 {
			return fmt.Errorf("after 0, boot_index must count up without a gap or a repeat, and is %v; "+
				"set -1 on a disk that does not boot", order)
		}
	}
	return nil
}

func declaresRootVolume(declared []tfdisk.Arguments) bool {
	return slices.ContainsFunc(declared, func(a tfdisk.Arguments) bool {
		return a["boot_index"] == "0" && a["destination_type"] == "volume"
	})
}

// restatesLocalDisk takes a blank local block on trust after an import, since Nova does not show how a flavor's
// disks were laid out.
func restatesLocalDisk(a tfdisk.Arguments, disks []tfdisk.Disk, imported bool) bool {
	ephemeral := slices.ContainsFunc(disks, func(disk tfdisk.Disk) bool { return disk.ID == localEphemeral })
	return imported && a["source_type"] == "blank" && (ephemeral || a["guest_format"] == "swap")
}

func importBlock(disk tfdisk.Disk) tfdisk.Arguments {
	if disk.Builtin {
		return nil
	}
	a := tfdisk.Arguments{
		"source_type": string(disk.Source.Kind), "uuid": disk.Source.ID, "destination_type": "volume",
		"boot_index": "-1", "delete_on_termination": strconv.FormatBool(disk.DiesWithVM),
	}
	if disk.Source.Kind == diskdiff.Blank {
		a["source_type"] = "blank"
	}
	if disk.Settings[unusualTypeKey] != "" && disk.Source.Kind != diskdiff.Volume {
		a["volume_type"] = disk.Settings["volume_type"]
	}
	if disk.Boot {
		a["boot_index"] = "0"
	}
	return a
}
