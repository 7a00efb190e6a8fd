package openstack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// storedLabel returns the label to store on a disk's volume, or "" if it has none that Cinder is sure to take.
func storedLabel(disk tfdisk.NewDisk) string {
	const lastInThreeBytes = 0xFFFF // MySQL's "utf8" holds no longer character
	tooWide := strings.ContainsFunc(disk.Label, func(r rune) bool { return r > lastInThreeBytes })
	if tooWide || tfdisk.CheckStoredText(disk.Label) != nil {
		return ""
	}
	return disk.Label
}

func needsLabelAfterBuild(disk tfdisk.NewDisk) bool {
	return storedLabel(disk) != "" && !disk.Fixed && disk.Existing == "" && disk.Source.Kind != diskdiff.Volume
}

// labelBuilt labels the volumes that Nova has made for a new server, since Nova takes no metadata for them.
// Only a snapshot needs the labels, so a failure is no reason to taint the server.
func (s serverDisks) labelBuilt(ctx context.Context, server api.Server) {
	disks := slices.DeleteFunc(s.op.Blocks.NewDisks(), func(disk tfdisk.NewDisk) bool { return disk.Fixed })
	if !slices.ContainsFunc(disks, needsLabelAfterBuild) {
		return
	}
	ids, err := s.builtVolumes(ctx, server, disks)
	for i, id := range ids {
		if id != "" && needsLabelAfterBuild(disks[i]) {
			err = errors.Join(err, s.client.Annotate(ctx, id, map[string]string{api.LabelKey: disks[i].Label}))
		}
	}
	if err != nil {
		s.op.Warn("The volumes of server "+server.ID+" may lack their labels",
			err.Error()+"\n\nA multidisk_snapshot that names such a label needs disk_ids.")
	}
}

// builtVolumes pairs a new server's blocks with its volumes, as the read that follows will.
func (s serverDisks) builtVolumes(ctx context.Context, server api.Server, disks []tfdisk.NewDisk) ([]string, error) {
	attached, err := s.list(ctx, server, false)
	if err != nil {
		return nil, err
	}
	blocks := make([]tfdisk.Arguments, len(disks))
	for i, disk := range disks {
		blocks[i] = maps.Clone(disk.Arguments)
		blocks[i]["volume_id"] = disk.Existing
	}
	return adopt(blocks, attached)
}
