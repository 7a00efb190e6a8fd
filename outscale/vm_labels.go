package outscale

import (
	"context"
	"maps"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

const (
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

// tagNewVolume gives a volume its mapping's tags and label. has holds the tags that it has now.
func tagNewVolume(ctx context.Context, client *api.Client, id string, has api.Tags, disk tfdisk.NewDisk) error {
	tags := parseTags(disk.Arguments["tags"])
	labelOnly := len(tags) == 0
	maps.Copy(tags, labelTags(disk))
	err := client.UpdateTags(ctx, id, has.Only(tags), tags)
	if labelOnly && api.Forbidden(err) {
		return nil // a label must work for keys that may not tag, too
	}
	return err
}

// dropLabel is for a volume that has left its mapping, whose label would mislead a snapshot of its next VM.
func (m vmDisks) dropLabel(ctx context.Context, disk tfdisk.Disk) error {
	err := m.client.UpdateTags(ctx, disk.ID, parseTags(disk.Settings[allTags]).Only(api.Tags{labelTag: ""}), nil)
	if api.Forbidden(err) {
		return nil // as in tagNewVolume
	}
	return err
}
