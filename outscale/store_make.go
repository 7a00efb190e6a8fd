package outscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Make cannot name a volume in the call that creates it. Until the tags are there, the
// client token stands in, which comes from the name: a new VM has other markers on each try.
func (s store) Make(ctx context.Context, disk tfdisk.NewDisk) (string, error) {
	wanted, err := s.newVolume(ctx, disk)
	if err != nil {
		return "", err
	}
	if disk.KeepAs == "" {
		return s.makeUnnamed(ctx, disk, wanted)
	}
	fits := func(volume api.Volume) bool { return s.fits(volume, wanted, disk.KeepAs) }
	volume, err := s.client.EnsureVolumeInSeries(ctx, wanted, nameKey(disk.KeepAs), fits)
	id := volume.GetVolumeId()
	if err != nil || volume.Tag(keepTag) == disk.KeepAs {
		return id, err
	}
	if !s.client.SawBeingMade(id) {
		s.req.Warn("Volume "+id+" is taken over", fmt.Sprintf(
			"It was made for the name %q within the last hour and has no tags, so an apply was probably cut short. "+
				"If instead its tags were removed after a VM had used it, it still has that VM's data.", disk.KeepAs))
	}
	tags := nameTags(disk.KeepAs, "", disk.Boot, s.wanted())
	maps.Copy(tags, birthTags(disk))
	return id, unfinished(id, s.client.UpdateTags(ctx, id, nil, tags))
}

// makeUnnamed makes a restored volume under the key that [vmDisks.Prepare] would use, so that reads show its marker.
func (s store) makeUnnamed(ctx context.Context, disk tfdisk.NewDisk, wanted api.NewVolume) (string, error) {
	volume, err := s.client.EnsureVolume(ctx, wanted, disk.Marker+"-"+cmp.Or(s.req.Prior.String("id"), "new"))
	id, tags := volume.GetVolumeId(), birthTags(disk)
	if err != nil {
		return id, err
	}
	return id, unfinished(id, s.client.UpdateTags(ctx, id, api.TagsOf(volume.GetTags()).Only(tags), tags))
}

// restored gives a volume the contents of its block's restore_from. If the
// block leaves the type open, that stays the type of the volume which it succeeds.
func (s store) restored(wanted api.NewVolume, disk tfdisk.NewDisk) api.NewVolume {
	wanted.SnapshotID, wanted.GiB = disk.RestoreFrom, max(wanted.GiB, int32(disk.Size/diskdiff.GiB))
	for _, mapping := range s.req.Prior.Blocks(mappingsAttribute) {
		bsu := mapping.Block("bsu")
		if wanted.Type != "" || api.Slot(mapping.String("device_name")) != api.Slot(disk.Device) {
			continue
		}
		if wanted.Type = bsu.String("computed_volume_type"); wanted.Type == api.IO1 {
			wanted.IOPS = int32(bsu.Int("computed_iops"))
		}
	}
	return wanted
}

// resumeWithin is how long a volume without tags may be taken for the unfinished one of its name.
const resumeWithin = time.Hour

// fits reports whether a volume that was made for a name has that name, or is still waiting for it.
func (s store) fits(volume api.Volume, wanted api.NewVolume, name string) bool {
	if len(volume.GetTags()) > 0 || volume.Link() != nil {
		return volume.Tag(keepTag) == name
	}
	if volume.GetSubregionName() == wanted.Subregion && volume.GetSnapshotId() == wanted.SnapshotID &&
		(wanted.GiB == 0 || volume.GetSize() <= wanted.GiB) && volume.YoungerThan(resumeWithin) {
		return true
	}
	// Nothing proves that it is empty: another tool may have taken the tags off a volume with data.
	s.req.Warn("Volume "+volume.GetVolumeId()+" is left behind", fmt.Sprintf(
		"An earlier apply made it for the name %q, but it has no tags, and it is over an hour old or its mapping "+
			"has changed since. If that apply did not finish, the volume is unused and you can delete it. "+
			"If its tags were removed, it may hold data.", name))
	return false
}

// newVolume describes a mapping's volume as CreateVms, or else an update, would make it.
func (s store) newVolume(ctx context.Context, disk tfdisk.NewDisk) (wanted api.NewVolume, err error) {
	wanted = api.NewVolume{VolumeSpec: mappingSpecOf(disk.Arguments), SnapshotID: disk.Arguments["snapshot_id"]}
	if wanted.Subregion, err = s.subregionToMakeIn(ctx); err != nil {
		return wanted, err
	}
	if disk.RestoreFrom != "" {
		return s.restored(wanted, disk), nil
	}
	if wanted.SnapshotID != "" || !disk.Boot && s.req.Phase != request.Creating {
		return wanted, nil
	}
	imageID := s.wanted().String("image_id")
	image, err := s.client.FindImage(ctx, imageID)
	if err != nil && (disk.Boot || !errors.Is(err, api.ErrForbidden)) {
		return wanted, fmt.Errorf("reading the volumes of the image %s: %w", imageID, err)
	}
	inherited := volumesOfImage(image)[api.Slot(disk.Device)]
	if disk.Boot && inherited.GetSnapshotId() == "" {
		return wanted, fmt.Errorf("the image %s shows no snapshot for its root. Make the VM without keep_as, "+
			"and then add it", imageID)
	}
	wanted.SnapshotID = inherited.GetSnapshotId()
	wanted.GiB = cmp.Or(wanted.GiB, inherited.GetVolumeSize())
	if wanted.Type == "" && inherited.GetVolumeType() == api.IO1 {
		wanted.IOPS = inherited.GetIops()
	}
	wanted.Type = cmp.Or(wanted.Type, inherited.GetVolumeType())
	return wanted, nil
}

func (s store) subregionToMakeIn(ctx context.Context) (string, error) {
	subregion, err := s.subregion(ctx, "")
	switch {
	case subregion != "" || err != nil:
		return subregion, err
	case inSubnet(s.req.Config):
		return "", errors.New("the subregion of the VM's subnet cannot be read; set placement_subregion_name")
	default:
		return s.client.Region() + "a", nil
	}
}

// volumesOfImage returns the volumes that an image brings, by slot.
func volumesOfImage(image osc.Image) map[string]osc.BsuToCreate {
	volumes := map[string]osc.BsuToCreate{}
	for _, mapping := range image.GetBlockDeviceMappings() {
		if mapping.HasBsu() {
			volumes[api.Slot(mapping.GetDeviceName())] = mapping.GetBsu()
		}
	}
	return volumes
}
