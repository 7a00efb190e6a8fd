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

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const noImageOfItsOwn = "in OpenNebula only an image has a name and attributes that can change, and this disk has " +
	"none of its own. Give it one with keep_as, or leave the argument out. " +
	"A persistent image that a block names by id takes them from its own resource"

// meaningfulInImage are the attributes of an image that oned sets, or that change its disks.
var meaningfulInImage = strings.Fields(`DEV_PREFIX TARGET DRIVER FS PERSISTENT_TYPE READONLY SERIAL DISK_TYPE
	CACHE IO DISCARD LUKS_SECRET ISCSI_USER ISCSI_USAGE ISCSI_HOST ISCSI_IQN
	SAVED_VM_ID SAVED_DISK_ID SAVED_IMAGE_ID SAVE_AS_HOT`)

// validateNaming refuses what no image could store.
func validateNaming(a tfdisk.Arguments) (argument string, err error) {
	if name := a[tfdisk.NameSetting]; a.Known(tfdisk.NameSetting) {
		if hasOwnPrefix(name) {
			return tfdisk.NameSetting, errors.New("the provider's drafts and snapshots have such names")
		}
		if err := api.CheckName(name); err != nil {
			return tfdisk.NameSetting, err
		}
	}
	metadata := tfdisk.ParseMetadata(a[tfdisk.MetadataSetting])
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if err := checkMetadata(key, metadata[key]); err != nil {
			return tfdisk.MetadataSetting, err
		}
	}
	if len(upperKeys(metadata)) < len(metadata) {
		return tfdisk.MetadataSetting, errors.New("two keys differ only in case, and OpenNebula has keys in upper case")
	}
	return "", nil
}

func checkMetadata(key, value string) error {
	switch upper := strings.ToUpper(key); {
	case slices.Contains(reservedInImage, upper), slices.Contains(meaningfulInImage, upper), ioLimit.MatchString(upper):
		return fmt.Errorf("%s has a meaning of its own in an image, so choose another key", upper)
	case strings.TrimSpace(value) == "", strings.Contains(value, "\r"):
		return fmt.Errorf("OpenNebula may not keep the value of %q, which is blank or has a carriage return", key)
	default:
		return cmp.Or(api.CheckKey(key), api.CheckValue(value))
	}
}

// namingCost says what it takes to change a disk's name or metadata.
func namingCost(edit diskdiff.Edit) diskdiff.Cost {
	_, ownImage := edit.Disk.Settings[madeFromSetting]
	if ownImage || edit.Block.KeepAs != "" {
		return diskdiff.Cost{}
	}
	return impossible(noImageOfItsOwn)
}

// namingArgument returns one of the two arguments if a block is known to set it, or "".
func namingArgument(block tfdisk.Arguments) string {
	switch {
	case block.Known(tfdisk.NameSetting) && block[tfdisk.NameSetting] != "":
		return tfdisk.NameSetting
	case len(tfdisk.ParseMetadata(block[tfdisk.MetadataSetting])) > 0:
		return tfdisk.MetadataSetting
	default:
		return ""
	}
}

// checkNamingOfNewDisks refuses a name or metadata for a new disk that gets no image of its own.
func checkNamingOfNewDisks(p *lifecycle.Plan, disks diskdiff.Plan) error {
	declared, _ := p.Blocks.Declared()
	for i, block := range declared {
		plain := p.Creating() && block["restore_from"] == "" ||
			!p.Replacing() && slices.ContainsFunc(disks.Steps, func(step diskdiff.Step) bool {
				return step.Block == i && step.Action == diskdiff.Add && step.Restore == ""
			})
		if argument := namingArgument(block); argument != "" && plain && block["keep_as"] == "" {
			return cty.GetAttrPath("disk").IndexInt(i).NewErrorf("disk[%d], %s: %s", i, argument, noImageOfItsOwn)
		}
	}
	return nil
}

// volumeNames checks that no other image has a name that a block asks for.
func (k *checker) volumeNames(ctx context.Context) {
	declared, _ := k.plan.Blocks.Declared()
	for i, block := range declared {
		name, at := block[tfdisk.NameSetting], blockArgument("disk", i, tfdisk.NameSetting)
		if namingArgument(block) != tfdisk.NameSetting {
			continue
		}
		if slices.ContainsFunc(declared[:i], func(b tfdisk.Arguments) bool { return b[tfdisk.NameSetting] == name }) {
			k.add(fatal, at, "another block has the name %q, and OpenNebula gives no two images of a user one", name)
		}
		if slices.ContainsFunc(k.plan.Blocks.Recorded(), func(disk tfdisk.Disk) bool {
			return disk.Settings[tfdisk.NameSetting] == name
		}) {
			continue
		}
		images, _ := k.images(ctx) // a refusal skips the check
		for _, image := range images {
			if image.Name == name && image.UName == k.conn.Username() && !k.yieldsName(&image, block) {
				k.add(mendable, at, "image %d is named %q, and OpenNebula gives no two images of a user one name",
					image.ID, name)
			}
		}
	}
}

// namesInUse refuses a name that another of the VM's disks has, which would give it up too late or never.
func (k *checker) namesInUse(disks diskdiff.Plan) {
	declared, _ := k.plan.Blocks.Declared()
	renames := func(change diskdiff.Change) bool { return change.Setting == tfdisk.NameSetting }
	for _, step := range disks.Steps {
		adds := step.Action == diskdiff.Add && step.Restore == ""
		if !adds && !slices.ContainsFunc(step.Changes, renames) {
			continue
		}
		block := declared[step.Block]
		name := block[tfdisk.NameSetting]
		for _, disk := range k.plan.Blocks.Recorded() {
			comesBack := adds && disk.KeepAs != "" && disk.KeepAs == block["keep_as"]
			if name != "" && disk.Settings[tfdisk.NameSetting] == name && !comesBack {
				k.add(fatal, blockArgument("disk", step.Block, tfdisk.NameSetting),
					"the image of %s is named %q. Rename it in an earlier apply", disk.Device, name)
			}
		}
	}
}

// yieldsName reports whether an image is a block's own, or gives up its name in time.
func (k *checker) yieldsName(image *api.Image, block tfdisk.Arguments) bool {
	note, vm := noteOf(image), k.plan.PriorID()
	diesFirst := note.owner != "" && len(image.VMs) == 1 && strconv.Itoa(image.VMs[0]) == vm
	return image.State == api.ImageDeleting || diesFirst || !k.makesVM && isLeftBy(image, vm) ||
		note.keepAs != "" && note.keepAs == block["keep_as"]
}
