package outscale

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const (
	// keepTag holds a volume's keep_as name.
	keepTag = "multidisk-keep-as"
	// lastVMTag holds the id of the last VM that had a named volume, or nothing if none has. It stays
	// when the name is given up, which tells such a volume from a new one that has no tags yet.
	lastVMTag = "multidisk-last-vm"
	// imageTag holds the image that a named root was made from.
	imageTag = "multidisk-image"
)

// store is the [tfdisk.Store] of one VM's request.
type store struct {
	client *api.Client
	req    *request.Request
}

func newStore(client *api.Client, req *request.Request) tfdisk.Store { return store{client, req} }

// wanted returns the VM as it is to be. At apply, only the plan has had ignore_changes applied.
func (s store) wanted() attr.Object {
	if s.req.Phase == request.Planning {
		return s.req.Config
	}
	return s.req.Planned
}

// nameKey starts the client tokens of the volumes that are made for a name.
func nameKey(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s%x", nameKeyPrefix, sum[:16])
}

const nameKeyPrefix = "keep-"

func madeForName(volume api.Volume) bool {
	return strings.HasPrefix(volume.GetClientToken(), nameKeyPrefix)
}

// rootMapping returns a VM's mapping for the root, or an absent one.
func rootMapping(vm attr.Object) attr.Object {
	for _, mapping := range vm.Blocks(mappingsAttribute) {
		if mapping.String("device_name") == api.RootDevice {
			return mapping
		}
	}
	return attr.Object{}
}

// rootFromImage reports whether a VM leaves the source of its root to image_id.
func rootFromImage(vm attr.Object) bool { return !rootMapping(vm).Block("bsu").Given("snapshot_id") }

func (s store) Scope() string { return s.client.Endpoint() }

func (s store) Kept(ctx context.Context, name string) ([]tfdisk.StoredDisk, error) {
	volumes, err := s.client.VolumesTagged(ctx, keepTag, name)
	if err != nil || len(volumes) == 0 {
		return nil, err
	}
	subregion, err := s.subregion(ctx, name)
	if err != nil {
		return nil, err
	}
	disks := make([]tfdisk.StoredDisk, len(volumes))
	for i, volume := range volumes {
		disks[i] = s.describe(volume, subregion)
		if disks[i].Holder, err = s.holder(ctx, volume); err != nil {
			return nil, err
		}
	}
	return disks, nil
}

func (s store) describe(volume api.Volume, subregion string) tfdisk.StoredDisk {
	disk := tfdisk.StoredDisk{
		ID:         volume.GetVolumeId(),
		Size:       diskdiff.Size(volume.GetSize()) * diskdiff.GiB,
		Growing:    volume.GetTaskId() != "",
		Source:     snapshotSource(volume.GetSnapshotId()),
		LastHolder: tfdisk.VMName{ID: volume.Tag(lastVMTag)},

		RestoredFrom: volume.Tag(restoredTag),
	}
	vm, image := s.wanted(), volume.Tag(imageTag)
	// A mapping has no way to name an image, so the shared check of a boot disk's source cannot see this one.
	byImage := image != "" && rootMapping(vm).String(diskdiff.KeepSetting) == volume.Tag(keepTag) && rootFromImage(vm)
	if byImage || disk.RestoredFrom != "" {
		disk.Source = diskdiff.Source{}
	}
	switch wantedImage := vm.String("image_id"); {
	case api.Unusable(volume.GetState()):
		disk.Obstacle = fmt.Sprintf("it is in the state %q. Have Outscale's support look at it, "+
			"or take the tag %s off it to get a new volume", volume.GetState(), keepTag)
	case subregion != "" && subregion != volume.GetSubregionName():
		disk.Obstacle = fmt.Sprintf("it is in the subregion %s, and the VM is in %s. Put the VM in %[1]s, "+
			"or make a volume in %[2]s from a snapshot of it, and move the tag %s to that one",
			volume.GetSubregionName(), subregion, keepTag)
	case byImage && wantedImage != "" && wantedImage != image:
		disk.Obstacle = fmt.Sprintf("it is a root that was made from the image %s, and image_id now says %s. "+
			"Choose one: to go on booting from that disk, put image_id back; to boot from the new image, "+
			"give keep_as another name or remove it. The old disk then stays under its name", image, wantedImage)
	}
	return disk
}

// holder returns the VM that has a volume linked, or that has unlinked it for an unfinished move or swap.
func (s store) holder(ctx context.Context, volume api.Volume) (tfdisk.VMName, error) {
	linked := volume.Link().GetVmId()
	swappedOn, _, _ := strings.Cut(volume.Tag(swappedTag), ":")
	id := cmp.Or(linked, volume.Tag(movingTag), swappedOn)
	if id == "" {
		return tfdisk.VMName{}, nil
	}
	vm, listed, err := s.client.ListedVM(ctx, id)
	if !listed {
		return tfdisk.VMName{ID: linked}, err
	}
	return tfdisk.VMName{ID: id, Name: api.TagsOf(vm.GetTags())[nameTag]}, nil
}

// subregion returns where the VM is or will be, or "" if nothing says. A new VM that is
// free to be anywhere goes to the first of its named volumes, among those before the name until.
func (s store) subregion(ctx context.Context, until string) (string, error) {
	if named := s.wanted().String("placement_subregion_name"); named != "" {
		return named, nil
	}
	if inSubnet(s.req.Config) {
		return s.subregionOfNetwork(ctx)
	}
	if !s.req.Prior.IsNull() || s.req.Phase == request.Planning && !s.req.Config.Known("placement_subregion_name") {
		return s.present(), nil
	}
	for _, mapping := range s.wanted().Blocks(mappingsAttribute) {
		name := mapping.String(diskdiff.KeepSetting)
		if name == "" {
			continue
		}
		if name == until {
			break
		}
		volumes, err := s.client.VolumesTagged(ctx, keepTag, name)
		if err != nil {
			return "", err
		}
		if len(volumes) > 0 {
			return volumes[0].GetSubregionName(), nil
		}
	}
	return "", nil
}

// present returns the subregion of a VM that exists, unless a value that is not known yet may move it.
func (s store) present() string {
	if !s.req.Config.Known("placement_subregion_name") {
		return ""
	}
	return s.req.Prior.String("placement_subregion_name")
}

// inSubnet reports whether a configuration puts a VM in a Net, whose subnet then decides the subregion.
func inSubnet(config attr.Object) bool {
	return !unset(config, "subnet_id") || !unset(config, "nics") || !unset(config, "primary_nic")
}

func (s store) subregionOfNetwork(ctx context.Context) (string, error) {
	survey := newSurvey(ctx, func() (*api.Client, error) { return s.client, nil })
	subnetID, nicID := s.req.Config.String("subnet_id"), ""
	for _, nic := range newNICs(s.req.Config) {
		subnetID, nicID = cmp.Or(subnetID, nic.GetSubnetId()), cmp.Or(nicID, nic.GetNicId())
	}
	if subnet, found, _ := ask(survey, (*api.Client).FindSubnet, subnetID); found {
		return subnet.GetSubregionName(), nil
	}
	nic, _, _ := ask(survey, (*api.Client).FindNIC, nicID)
	return nic.GetSubregionName(), survey.err
}

func (s store) Discard(ctx context.Context, id string) error {
	volume, err := s.client.IdleVolume(ctx, id)
	if err != nil {
		return err
	}
	// Two applies that ask for one name at once send the same client token, and so get the same volume.
	if vm := cmp.Or(volume.Link().GetVmId(), volume.Tag(lastVMTag)); vm != "" {
		return fmt.Errorf("%s stays, because %w (%s)", id, tfdisk.ErrHeld, vm)
	}
	if madeForName(volume) && !s.client.SawBeingMade(id) {
		return fmt.Errorf("%s stays, with the tag %s, because it was taken over and may hold data", id, keepTag)
	}
	return s.client.DeleteVolume(ctx, id)
}
