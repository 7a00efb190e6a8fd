package opennebula

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// markerKey is the attribute that tells the disks and the VMs that this provider made from all others.
const markerKey = "MULTIDISK_KEY"

// labelKey holds the label of the block that a disk was attached for.
const labelKey = "MULTIDISK_LABEL"

// notedKey is YES on a disk whose image had a note when it was attached, and so may decide the disk's fate.
const notedKey = "MULTIDISK_NOTED"

// diskSettings maps the arguments that oned keeps as they are to its keys.
var diskSettings = map[string]string{
	"dev_prefix":      "DEV_PREFIX",
	"driver":          "DRIVER",
	"cache":           "CACHE",
	"discard":         "DISCARD",
	"io":              "IO",
	"volatile_format": "FORMAT",
}

func diskBlocks() *tfdisk.Blocks {
	shows := map[string]string{"computed_target": diskdiff.DeviceSetting}
	for name := range diskSettings {
		shows["computed_"+name] = name
	}
	return &tfdisk.Blocks{
		Attribute:       "disk",
		ID:              "disk_id",
		Size:            "size",
		Unit:            diskdiff.MiB,
		Device:          "target",
		SourceArguments: []string{"image_id", "volatile_type"},
		Computed:        shows,
		Describe:        func(a tfdisk.Arguments) diskdiff.Block { return diskdiff.Block{Source: blockSource(a)} },
		Validate:        validateDisk,
		Adopt:           adoptDisks,
		Import:          importDisk,
	}
}

// swapSource is a volatile swap disk. One with a file system is plainly blank.
var swapSource = diskdiff.Source{Kind: "volatile", ID: "swap"}

func source(image int, volatileType string) diskdiff.Source {
	switch {
	case image >= 0:
		return diskdiff.Source{Kind: diskdiff.Image, ID: strconv.Itoa(image)}
	case strings.EqualFold(volatileType, "swap"):
		return swapSource
	default:
		return diskdiff.Source{}
	}
}

func blockSource(a tfdisk.Arguments) diskdiff.Source {
	if !a.Known("image_id", "volatile_type") {
		return diskdiff.Source{Kind: diskdiff.Unknown, ID: diskdiff.Unknown}
	}
	return source(a.Int("image_id"), a["volatile_type"])
}

func validateDisk(a tfdisk.Arguments) (string, error) {
	if argument, err := validateNaming(a); err != nil {
		return argument, err
	}
	switch err := api.CheckValue(a["keep_as"]); {
	case !a.Known("keep_as"):
	case err != nil:
		return "keep_as", err
	case a["keep_as"] != "" && blockSource(a) == swapSource:
		return "keep_as", errors.New("a swap disk holds nothing to keep")
	case a["keep_as"] == "" && a["restore_from"] == "" && a.Int("datastore_id") > 0:
		return "datastore_id", errors.New("it says where the image of a disk with keep_as or restore_from is made, " +
			"and has no effect without that. Leave it out")
	}
	if a.Known("restore_from") && a["restore_from"] != "" && blockSource(a) == swapSource {
		return "restore_from", errors.New("a swap disk holds nothing to restore")
	}
	if !a.Known("image_id", "volatile_type", "volatile_format") {
		return "", nil
	}
	switch image := a.Int("image_id") >= 0; {
	case image && a["volatile_type"] != "":
		return "volatile_type", errors.New("a disk is volatile or comes from an image, so it cannot have image_id too")
	case image && a["volatile_format"] != "":
		return "volatile_format", errors.New("a disk with an image_id has its image's format")
	case !image && a["volatile_type"] == "":
		return "image_id", errors.New("a disk needs an image_id or a volatile_type")
	case !image && a["size"] == "0":
		return "size", errors.New("a volatile disk needs a size")
	}
	return "", nil
}

// expandDisk returns the DISK to ask for. image is nil if it has not been read.
func expandDisk(disk tfdisk.NewDisk, image *api.Image, serial string) api.Vector {
	v := api.Vector{
		markerKey: disk.Marker, "TARGET": disk.Device, "TYPE": disk.Arguments["volatile_type"], "SERIAL": serial,
	}
	for name, key := range diskSettings {
		v[key] = disk.Arguments[name]
	}
	// A final backslash would force the whole request into the syntax that drops empty values.
	if isStorable(disk.Label) && !strings.HasSuffix(disk.Label, `\`) {
		v[labelKey] = disk.Label
	}
	if disk.Source.Kind == diskdiff.Image {
		v["IMAGE_ID"] = disk.Source.ID
	}
	// oned refuses a persistent image any size but its own, so that grows once it is attached.
	if disk.Size > 0 && (image == nil || !image.Persistent) {
		v["SIZE"] = strconv.Itoa(int(disk.Size / diskdiff.MiB))
	}
	if disk.Existing != "" {
		v["IMAGE_ID"], v["TYPE"], v["FORMAT"], v["SIZE"] = disk.Existing, "", "", ""
		v[notedKey] = "YES"
	}
	maps.DeleteFunc(v, func(_, value string) bool { return value == "" })
	return v
}

func isCDROM(disk api.Disk) bool { return strings.HasSuffix(disk.Vector["TYPE"], "CDROM") }

// describeDisk describes a disk, apart from its place among the VM's others.
func describeDisk(disk api.Disk) tfdisk.Disk {
	persistent := disk.Yes("PERSISTENT")
	f := tfdisk.Disk{
		ID:         strconv.Itoa(disk.ID()),
		Marker:     disk.Vector[markerKey],
		Label:      disk.Vector[labelKey],
		Device:     disk.Vector["TARGET"],
		Source:     source(disk.Image(), disk.Vector["TYPE"]),
		Size:       diskdiff.Size(disk.MiB()) * diskdiff.MiB,
		Settings:   map[string]string{tfdisk.NameSetting: ""},
		Metadata:   map[string]string{},
		GuestPath:  guestPath(disk),
		DiesWithVM: !persistent && !isCDROM(disk),
		Reattaches: persistent,
		Rescue:     diskdiff.BySaving,
	}
	f.Identity = fmt.Sprintf("%s at %s %s", f.Source, f.Device, f.Marker)
	if disk.Image() < 0 {
		f.Rescue = diskdiff.NoRescue
	}
	for name, key := range diskSettings {
		f.Settings[name] = disk.Vector[key]
	}
	return f
}

// madeFromSetting is the image_id of the block that a persistent image was made for, or -1.
const madeFromSetting = "made_from"

// describeWithImage adds what only a persistent image tells of its disk, since
// oned changes no attribute of a disk that is attached.
func (c *connection) describeWithImage(ctx context.Context, vm *api.VM, disk api.Disk) (tfdisk.Disk, error) {
	f := describeDisk(disk)
	f.Uncopyable = uncopyableDisk(vm, disk)
	if !f.Reattaches {
		return f, nil
	}
	image, err := c.Image(ctx, disk.Image())
	if api.Inaccessible(err) && !disk.Yes(notedKey) {
		return f, nil // someone else's image
	}
	if err != nil {
		return f, fmt.Errorf("reading image %d, which says whether %s is kept: %w", disk.Image(), f.Device, err)
	}
	if disk.Copied() {
		f.Size = diskdiff.Size(persistentMiB(vm.ID, disk, image)) * diskdiff.MiB
	}
	if image.UID != vm.UID && image.UName != c.Username() {
		return f, nil // a name counts only for the image's owner
	}
	note := noteOf(image)
	f.KeepAs, f.RestoredFrom = note.keepAs, note.restoredFrom
	if note.owner == ownerKey(vm.ID, disk) {
		f.DiesWithVM, f.Rescue = true, diskdiff.ByDetaching
	}
	if f.KeepAs != "" || f.DiesWithVM {
		f.Settings[madeFromSetting] = cmp.Or(note.madeFrom, "-1")
		f.Settings[tfdisk.NameSetting], f.Metadata = image.Name, metadataOf(image)
	}
	return f, nil
}

// describeDisks describes all of a VM's disks. One that is being attached or
// detached counts, since it is attached unless that work succeeds or fails.
func (c *connection) describeDisks(ctx context.Context, vm *api.VM, fromTemplate []api.Disk) ([]tfdisk.Disk, error) {
	var found []tfdisk.Disk
	for _, disk := range vm.Disks() {
		f, err := c.describeWithImage(ctx, vm, disk)
		if err != nil {
			return nil, err
		}
		f.Builtin = slices.ContainsFunc(fromTemplate, func(other api.Disk) bool { return other.ID() == disk.ID() })
		found = append(found, f)
	}
	boot, err := c.bootDisk(ctx, vm)
	if err != nil {
		return nil, err
	}
	for i := range found {
		found[i].Boot = found[i].ID == strconv.Itoa(boot)
	}
	return found, nil
}

// adoptDisks finds the disks of the blocks in a state that upstream wrote. After
// a failed apply such a state holds planned values: a block without a disk shows
// disk_id 0, and a block can show its neighbour's id. So an id counts only if the
// disk still has the device shown beside it, and the block's source.
func adoptDisks(blocks []tfdisk.Arguments, disks []tfdisk.Disk) ([]string, error) {
	ids := make([]string, len(blocks))
	adopt := func(matches func(tfdisk.Arguments, tfdisk.Disk) bool) {
		for i, block := range blocks {
			for _, disk := range disks {
				free := ids[i] == "" && !slices.Contains(ids, disk.ID)
				if free && disk.Device != "" && blockSource(block) == disk.Source && matches(block, disk) {
					ids[i] = disk.ID
				}
			}
		}
	}
	adopt(func(block tfdisk.Arguments, disk tfdisk.Disk) bool {
		return block["disk_id"] == disk.ID && block["computed_target"] == disk.Device
	})
	adopt(func(block tfdisk.Arguments, disk tfdisk.Disk) bool { return block["target"] == disk.Device })
	return ids, nil
}

func importDisk(disk tfdisk.Disk) tfdisk.Arguments {
	if from, noted := disk.Settings[madeFromSetting]; noted {
		id, _ := strconv.Atoi(from) // the provider has written it
		disk.Source = source(id, "")
	}
	arguments := tfdisk.Arguments{}
	switch {
	case disk.Source.Kind == diskdiff.Image:
		arguments["image_id"] = disk.Source.ID
	case disk.Source == swapSource:
		arguments["volatile_type"] = "swap"
	default:
		arguments["volatile_type"] = "fs"
		if disk.Settings["volatile_format"] == "qcow2" {
			arguments["volatile_format"] = "qcow2"
		}
	}
	for _, name := range []string{"cache", "discard", "io"} {
		if disk.Settings[name] != "" {
			arguments[name] = disk.Settings[name]
		}
	}
	return arguments
}
