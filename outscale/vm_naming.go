package outscale

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const (
	// nameTag holds the name that the console shows.
	nameTag = "Name"
	// labelTag holds the label of the mapping that a volume was made for, or linked for by its name.
	labelTag = "multidisk-label"
	// restoredTag holds the restore_from that a volume was made for.
	restoredTag = "multidisk-restored-from"
)

func labelTags(disk tfdisk.NewDisk) api.Tags {
	if disk.Label == "" || tfdisk.CheckStoredText(disk.Label) != nil {
		return api.Tags{}
	}
	return api.Tags{labelTag: disk.Label}
}

// birthTags returns the tags that say which mapping a new volume is made for.
func birthTags(disk tfdisk.NewDisk) api.Tags {
	tags := labelTags(disk)
	if disk.RestoreFrom != "" {
		tags[restoredTag] = disk.RestoreFrom
	}
	return tags
}

// askedTags returns the tags that a mapping asks for, in all three of its arguments.
func askedTags(a tfdisk.Arguments) api.Tags {
	tags := parseTags(a["tags"])
	maps.Copy(tags, tfdisk.ParseMetadata(a[tfdisk.MetadataSetting]))
	if name := a[tfdisk.NameSetting]; name != "" {
		tags[nameTag] = name
	}
	return tags
}

// validateNaming gives each tag one argument, since two would undo each other's work.
func validateNaming(a tfdisk.Arguments) (argument string, err error) {
	tags, metadata := parseTags(a["tags"]), tfdisk.ParseMetadata(a[tfdisk.MetadataSetting])
	if _, tagged := tags[nameTag]; tagged && a[tfdisk.NameSetting] != "" && a.Known(tfdisk.NameSetting) {
		return tfdisk.NameSetting, fmt.Errorf("it is the tag %q, which bsu sets too; drop one of the two", nameTag)
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		_, tagged := tags[key]
		switch {
		case key == nameTag:
			err = fmt.Errorf("the tag %q is the volume's name; set %s instead", key, tfdisk.NameSetting)
		case tagged:
			err = fmt.Errorf("bsu sets the tag %q too; drop one of the two", key)
		default:
			err = cmp.Or(api.CheckTagText(key), api.CheckTagText(metadata[key]))
		}
		if err != nil {
			return tfdisk.MetadataSetting, err
		}
	}
	return "", nil
}

// metadataOf returns the tags that volume_metadata can have.
func metadataOf(volume api.Volume) map[string]string {
	tags := api.TagsOf(volume.GetTags())
	maps.DeleteFunc(tags, func(key, _ string) bool { return key == nameTag || isOwnTag(key) })
	return tags
}

// defaultName is the name of a new volume whose mapping gives it none.
func (m vmDisks) defaultName(disk tfdisk.NewDisk) string {
	return api.TagText(disk.VolumeName(cmp.Or(tagsIn(m.op.Planned)[nameTag], m.id)))
}

// newTags returns all the tags of a new volume. They are optional if its mapping
// asks for none: a label and a default name must not fail keys that may not tag.
func (m vmDisks) newTags(disk tfdisk.NewDisk) (tags api.Tags, optional bool) {
	asked := askedTags(disk.Arguments)
	tags = labelTags(disk)
	tags[nameTag] = m.defaultName(disk)
	maps.Copy(tags, asked)
	return tags, len(asked) == 0
}

func (m vmDisks) tagNewVolume(ctx context.Context, volume api.Volume, disk tfdisk.NewDisk) error {
	tags, optional := m.newTags(disk)
	err := m.client.UpdateTags(ctx, volume.GetVolumeId(), api.TagsOf(volume.GetTags()).Only(tags), tags)
	if optional && api.Forbidden(err) {
		return nil
	}
	return err
}

// tagNewVolumes tags the volumes that CreateVms has made for mappings.
func (m vmDisks) tagNewVolumes(ctx context.Context, vm api.VM) error {
	bySlot := map[string]tfdisk.NewDisk{}
	for _, disk := range m.op.Blocks.NewDisks() {
		if disk.Existing == "" {
			bySlot[api.Slot(disk.Device)] = disk
		}
	}
	written := map[string]api.Tags{}
	for _, mapping := range vm.Mappings() {
		disk, mapped := bySlot[api.Slot(mapping.GetDeviceName())]
		if !mapped {
			continue
		}
		id := mapping.Bsu.GetVolumeId()
		tags, optional := m.newTags(disk)
		switch err := m.client.StartTagging(ctx, id, tags); {
		case err == nil:
			written[id] = tags
		case !optional || !api.Forbidden(err):
			return fmt.Errorf("tagging %s: %w", mapping.GetDeviceName(), err)
		}
	}
	return m.client.AwaitVolumeTags(ctx, written)
}

// changeTags makes one write of the edits to tags, volume_name and volume_metadata.
func (m vmDisks) changeTags(ctx context.Context, disk tfdisk.Disk, change diskapply.Change) error {
	before := tfdisk.Arguments{}
	for _, setting := range change.Settings {
		before[setting.Setting] = setting.From
	}
	from := askedTags(before)
	if mappings, _ := m.op.Blocks.Declared(); change.Block != diskdiff.NoBlock {
		// A tag that passes from one argument to another stays.
		for key := range askedTags(mappings[change.Block]) {
			delete(from, key)
		}
	}
	to := askedTags(newSettings(change))
	maps.Copy(from, parseTags(disk.Settings[allTags]).Only(to))
	return m.client.UpdateTags(ctx, disk.ID, from, to)
}

// dropLabel is for a volume that has left its mapping, whose label would mislead a snapshot of its next VM.
func (m vmDisks) dropLabel(ctx context.Context, disk tfdisk.Disk) error {
	err := m.client.UpdateTags(ctx, disk.ID, parseTags(disk.Settings[allTags]).Only(api.Tags{labelTag: ""}), nil)
	if api.Forbidden(err) {
		return nil // as in newTags
	}
	return err
}
