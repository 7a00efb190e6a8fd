package outscale

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// movingTag holds a VM's id on a volume that is between two of its devices. If
// the move is cut short, the tag keeps the unlinked volume with its mapping,
// which would otherwise get a new, blank one.
const movingTag = "multidisk-moving-on"

// machine is the [tfdisk.VM] of one VM.
type machine struct {
	client    *api.Client
	id        string
	subregion string
}

// ownedVolumes lists the volumes of the mappings in state.
func ownedVolumes(ctx context.Context) (ids []string) {
	for _, mapping := range attr.ObjectOf(lifecycle.CallOf(ctx).Prior).Blocks(mappingsAttribute) {
		if id := mapping.Block("bsu").String("volume_id"); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// namedTags returns the tags that a volume's mapping has, in state or in the plan.
func namedTags(ctx context.Context, id, device string) api.Tags {
	call, named := lifecycle.CallOf(ctx), api.Tags{}
	for _, vm := range []cty.Value{call.Prior, call.Planned} {
		for _, mapping := range attr.ObjectOf(vm).Blocks(mappingsAttribute) {
			bsu := mapping.Block("bsu")
			if own := bsu.String("volume_id"); own == id || own == "" && api.Slot(mapping.String("device_name")) == api.Slot(device) {
				maps.Copy(named, tagsIn(bsu))
			}
		}
	}
	return named
}

// disksOf describes every volume that a VM holds.
func disksOf(ctx context.Context, vm api.Machine) (disks []tfdisk.Disk) {
	describe := func(volume api.Volume, device string, dies bool) {
		id, tags := volume.GetVolumeId(), api.TagsOf(volume.GetTags())
		disk := tfdisk.Disk{
			ID: id, Device: device, Size: diskdiff.Size(volume.GetSize()) * diskdiff.GiB, DiesWithVM: dies,
			Boot: device == api.RootDevice, Builtin: device == api.RootDevice,
			Settings: map[string]string{
				"volume_type": volume.GetVolumeType(), "iops": fmt.Sprint(volume.GetIops()), "snapshot_id": volume.GetSnapshotId(),
				diesArgument: strconv.FormatBool(dies), "tags": tagsText(tags.Only(namedTags(ctx, id, device))), allTags: tagsText(tags),
			},
		}
		if api.Unusable(volume.GetState()) {
			disk.Settings[unusableState] = volume.GetState()
		}
		// The root's snapshot is its image's, which a mapping need not name.
		if !disk.Boot {
			disk.Source = snapshotSource(volume.GetSnapshotId())
		}
		if marker, _, ours := strings.Cut(volume.GetClientToken(), "-"+vm.GetVmId()+"-"); ours && tfdisk.IsMarker(marker) {
			disk.Marker = marker
		}
		disks = append(disks, disk)
	}
	rest := maps.Clone(vm.Volumes)
	for _, mapping := range vm.Mappings() {
		describe(rest[mapping.Bsu.GetVolumeId()], mapping.GetDeviceName(), mapping.Bsu.GetDeleteOnVmDeletion())
		delete(rest, mapping.Bsu.GetVolumeId())
	}
	for _, volume := range rest {
		if link := volume.Link(); link.GetVmId() == vm.GetVmId() {
			describe(volume, link.GetDeviceName(), link.GetDeleteOnVmDeletion())
		} else if link == nil && api.TagsOf(volume.GetTags())[movingTag] == vm.GetVmId() {
			describe(volume, "", false)
		}
	}
	return disks
}

func (m machine) Disks(ctx context.Context) ([]tfdisk.Disk, error) {
	vm, err := m.client.SettledMachine(ctx, m.id, ownedVolumes(ctx)...)
	if err != nil {
		return nil, err
	}
	return disksOf(ctx, vm), nil
}

// shapeAfter returns what a change asks of the volume itself.
func shapeAfter(change diskapply.Change) api.Shape {
	to := newSettings(change)
	return api.Shape{GiB: int32(change.Size / diskdiff.GiB), Type: to["volume_type"], IOPS: int32(to.Int("iops"))}
}

func newSettings(change diskapply.Change) tfdisk.Arguments {
	to := tfdisk.Arguments{}
	for _, setting := range change.Settings {
		to[setting.Setting] = setting.To
	}
	return to
}

func (m machine) Change(ctx context.Context, disk tfdisk.Disk, change diskapply.Change) error {
	if err := m.client.Reshape(ctx, disk.ID, shapeAfter(change)); err != nil {
		return err
	}
	to := newSettings(change)
	if tags, changed := to["tags"]; changed {
		if err := m.client.Retag(ctx, disk.ID, parseTags(disk.Settings["tags"]), parseTags(tags)); err != nil {
			return err
		}
	}
	dies := disk.DiesWithVM
	if _, changed := to[diesArgument]; changed {
		dies = to.Bool(diesArgument)
	}
	if device, moves := to[diskdiff.DeviceSetting]; moves {
		return m.move(ctx, disk, device, dies)
	}
	if dies != disk.DiesWithVM {
		return m.client.SetDeletion(ctx, disk.ID, m.id, dies)
	}
	return nil
}

// move links a volume at another device, or else back where it was.
func (m machine) move(ctx context.Context, disk tfdisk.Disk, device string, dies bool) error {
	moving := api.Tags{movingTag: m.id}
	return wait.Restoring(ctx, func(ctx context.Context) error {
		if err := m.client.Retag(ctx, disk.ID, nil, moving); err != nil {
			return err
		}
		if err := m.client.Unlink(ctx, disk.ID, m.id, false); err != nil {
			return err
		}
		return m.client.Link(ctx, disk.ID, m.id, device, dies)
	}, func(ctx context.Context) error {
		volume, err := m.client.IdleVolume(ctx, disk.ID)
		if err == nil && volume.Link() == nil {
			if disk.Device == "" {
				return nil // an earlier move left it so
			}
			err = m.client.Link(ctx, disk.ID, m.id, disk.Device, disk.DiesWithVM)
		}
		if err != nil {
			return fmt.Errorf("%s keeps its data and its mapping, and the next apply links it: %w", disk.ID, err)
		}
		return m.client.Retag(ctx, disk.ID, moving, nil)
	})
}

func (m machine) Add(ctx context.Context, disk tfdisk.NewDisk) (string, error) {
	a := disk.Arguments
	volume, err := m.client.EnsureVolume(ctx, api.NewVolume{Shape: shapeOf(a), Subregion: m.subregion, SnapshotID: a["snapshot_id"]}, disk.Marker+"-"+m.id)
	if err != nil {
		return volume.GetVolumeId(), err
	}
	id, tags := volume.GetVolumeId(), parseTags(a["tags"])
	if err = m.client.Retag(ctx, id, api.TagsOf(volume.GetTags()).Only(tags), tags); err == nil {
		err = m.client.Link(ctx, id, m.id, disk.Device, a.Bool(diesArgument))
	}
	if err != nil {
		return id, fmt.Errorf("%w; the volume %s was made, and the next apply of this mapping goes on with it", err, id)
	}
	return id, nil
}

// unattached returns the id of the volume that [machine.Add] made with a marker, unless a VM has it.
func (m machine) unattached(ctx context.Context, marker string) (string, error) {
	volume, found, err := m.client.VolumeMadeUnder(ctx, marker+"-"+m.id)
	if !found || volume.Link() != nil {
		return "", err
	}
	return volume.GetVolumeId(), nil
}

func (m machine) Remove(ctx context.Context, disk tfdisk.Disk, step diskdiff.Step) (string, error) {
	if err := m.client.Unlink(ctx, disk.ID, m.id, false); errors.Is(err, api.ErrNotFound) && step.Action == diskdiff.Delete {
		return "", nil // an earlier apply's deletion has finished
	} else if err != nil {
		return "", err
	}
	if step.Action == diskdiff.Detach {
		return "volume " + disk.ID, m.client.Retag(ctx, disk.ID, parseTags(disk.Settings[allTags]).Only(api.Tags{movingTag: ""}), nil)
	}
	if err := m.client.DeleteVolume(ctx, disk.ID); err != nil {
		return "", fmt.Errorf("%w; %s is unlinked but not deleted; if a second apply cannot delete it either, delete it by hand", err, disk.ID)
	}
	return "", nil
}
