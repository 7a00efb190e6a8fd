package outscale

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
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

// vmDisks is the [tfdisk.VM] of one VM.
type vmDisks struct {
	op     *lifecycle.Operation
	client *api.Client
	id     string
	// stopped is set once the VM has been told to stop for a new root.
	stopped *bool
}

func newVMDisks(op *lifecycle.Operation, client *api.Client) vmDisks {
	return vmDisks{op: op, client: client, id: op.ID(), stopped: new(false)}
}

// ownedVolumes lists the volumes of the mappings in state.
func ownedVolumes(op *lifecycle.Operation) (ids []string) {
	for _, mapping := range op.Prior.Blocks(mappingsAttribute) {
		if id := mapping.Block("bsu").String("volume_id"); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// namedTags returns the tags that a volume's mapping has, in state or in the plan.
func namedTags(op *lifecycle.Operation, id, device string) api.Tags {
	named := api.Tags{}
	for _, vm := range []attr.Object{op.Prior, op.Planned} {
		for _, mapping := range vm.Blocks(mappingsAttribute) {
			bsu := mapping.Block("bsu")
			own := bsu.String("volume_id")
			sameDevice := api.Slot(mapping.String("device_name")) == api.Slot(device)
			if own == id || own == "" && sameDevice {
				maps.Copy(named, tagsIn(bsu))
			}
		}
	}
	return named
}

// disksOf describes every volume that a VM holds.
func disksOf(op *lifecycle.Operation, vm api.VMWithVolumes) []tfdisk.Disk {
	var disks []tfdisk.Disk
	rest := maps.Clone(vm.Volumes)
	for _, mapping := range vm.Mappings() {
		id := mapping.Bsu.GetVolumeId()
		disks = append(disks, diskOf(op, rest[id], mapping.GetDeviceName(), mapping.Bsu.GetDeleteOnVmDeletion()))
		delete(rest, id)
	}
	for _, volume := range rest {
		link := volume.Link()
		tags := api.TagsOf(volume.GetTags())
		switch {
		case link == nil && swappedDevice(tags, op.ID()) != "":
			disks = append(disks, diskOf(op, volume, "", diedWithVM(op, volume.GetVolumeId())))
		case link == nil && tags[movingTag] == op.ID(), link.GetVmId() == op.ID():
			disks = append(disks, diskOf(op, volume, link.GetDeviceName(), link.GetDeleteOnVmDeletion()))
		}
	}
	markUnfinishedRootSwap(op, disks)
	return disks
}

// plainDisk describes a volume as far as that needs no mapping.
func plainDisk(volume api.Volume, device string) tfdisk.Disk {
	return tfdisk.Disk{
		ID:           volume.GetVolumeId(),
		Device:       device,
		Size:         diskdiff.Size(volume.GetSize()) * diskdiff.GiB,
		Boot:         device == api.RootDevice,
		Builtin:      device == api.RootDevice,
		KeepAs:       volume.Tag(keepTag),
		Label:        volume.Tag(labelTag),
		RestoredFrom: volume.Tag(restoredTag),
		Uncopyable:   whyUncopyable(volume.GetState()),
		Discarded:    volume.Deleting(),
	}
}

func diskOf(op *lifecycle.Operation, volume api.Volume, device string, deleteWithVM bool) tfdisk.Disk {
	tags := api.TagsOf(volume.GetTags())
	disk := plainDisk(volume, device)
	disk.DiesWithVM, disk.GuestPath, disk.Metadata = deleteWithVM, api.GuestPath(device), metadataOf(volume)
	disk.Settings = map[string]string{
		"volume_type":        volume.GetVolumeType(),
		"iops":               fmt.Sprint(volume.GetIops()),
		"snapshot_id":        volume.GetSnapshotId(),
		deleteWithVMArgument: strconv.FormatBool(deleteWithVM),
		"tags":               tagsText(tags.Only(namedTags(op, disk.ID, device))),
		allTags:              tagsText(tags),
		tfdisk.NameSetting:   tags[nameTag],
	}
	if api.Unusable(volume.GetState()) {
		disk.Settings[unusableState] = volume.GetState()
	}
	// The root's snapshot is its image's, which a mapping need not name.
	if !disk.Boot {
		disk.Source = snapshotSource(volume.GetSnapshotId())
	}
	marker, _, ours := strings.Cut(volume.GetClientToken(), "-"+op.ID()+"-")
	if ours && tfdisk.IsMarker(marker) {
		disk.Marker = marker
	}
	return disk
}

func (m vmDisks) Disks(ctx context.Context) ([]tfdisk.Disk, error) {
	vm, err := m.client.SettledVM(ctx, m.id, ownedVolumes(m.op)...)
	if err != nil {
		return nil, err
	}
	return disksOf(m.op, vm), nil
}

// specAfter returns what a change asks of the volume itself.
func specAfter(change diskapply.Change) api.VolumeSpec {
	to := newSettings(change)
	return api.VolumeSpec{GiB: int32(change.Size / diskdiff.GiB), Type: to["volume_type"], IOPS: int32(to.Int("iops"))}
}

func newSettings(change diskapply.Change) tfdisk.Arguments {
	to := tfdisk.Arguments{}
	for _, setting := range change.Settings {
		to[setting.Setting] = setting.To
	}
	return to
}

// Change never leaves a name on a volume that would die with its VM.
func (m vmDisks) Change(ctx context.Context, disk tfdisk.Disk, change diskapply.Change) error {
	name, renamed := newSettings(change)[diskdiff.KeepSetting]
	if renamed && name == "" {
		if err := m.unname(ctx, disk); err != nil {
			return err
		}
	}
	if err := m.changeSettings(ctx, disk, change); err != nil || name == "" {
		return err
	}
	return m.name(ctx, disk, name)
}

func (m vmDisks) changeSettings(ctx context.Context, disk tfdisk.Disk, change diskapply.Change) error {
	if err := m.client.UpdateVolume(ctx, disk.ID, specAfter(change)); err != nil {
		return err
	}
	if err := m.changeTags(ctx, disk, change); err != nil {
		return err
	}
	to := newSettings(change)
	deleteWithVM := disk.DiesWithVM
	if _, changed := to[deleteWithVMArgument]; changed {
		deleteWithVM = to.Bool(deleteWithVMArgument)
	}
	if device, moves := to[diskdiff.DeviceSetting]; moves {
		return m.move(ctx, disk, device, deleteWithVM)
	}
	if deleteWithVM != disk.DiesWithVM {
		return m.client.SetDeleteOnVMDeletion(ctx, disk.ID, m.id, deleteWithVM)
	}
	return nil
}

// move links a volume at another device, or else back where it was.
func (m vmDisks) move(ctx context.Context, disk tfdisk.Disk, device string, deleteWithVM bool) error {
	moving := api.Tags{movingTag: m.id}
	return wait.Restoring(ctx, func(ctx context.Context) error {
		if err := m.client.UpdateTags(ctx, disk.ID, nil, moving); err != nil {
			return err
		}
		if err := m.client.Unlink(ctx, disk.ID, m.id, false); err != nil {
			return err
		}
		return m.client.Link(ctx, disk.ID, m.id, device, deleteWithVM)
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
		return m.dropOwnTags(ctx, disk.ID)
	})
}

// dropOwnTags removes the tags that keep an unlinked volume with its mapping.
func (m vmDisks) dropOwnTags(ctx context.Context, id string) error {
	volume, err := m.client.Volume(ctx, id)
	if err != nil {
		return err
	}
	own := api.TagsOf(volume.GetTags()).Only(api.Tags{movingTag: "", swappedTag: ""})
	return m.client.UpdateTags(ctx, id, own, nil)
}

// Prepare makes and tags the volume of a new mapping.
func (m vmDisks) Prepare(ctx context.Context, disk tfdisk.NewDisk) (string, error) {
	a := disk.Arguments
	wanted := api.NewVolume{
		VolumeSpec: mappingSpecOf(a),
		Subregion:  m.op.State.String("placement_subregion_name"),
		SnapshotID: a["snapshot_id"],
	}
	volume, err := m.client.EnsureVolume(ctx, wanted, disk.Marker+"-"+m.id)
	if err != nil {
		return volume.GetVolumeId(), err
	}
	id := volume.GetVolumeId()
	return id, unfinished(id, m.tagNewVolume(ctx, volume, disk))
}

func (m vmDisks) Add(ctx context.Context, disk tfdisk.NewDisk) (string, error) {
	if disk.Existing != "" {
		return disk.Existing, m.attachExisting(ctx, disk)
	}
	id, err := m.Prepare(ctx, disk)
	if err != nil {
		return id, err
	}
	err = m.client.Link(ctx, id, m.id, disk.Device, disk.Arguments.Bool(deleteWithVMArgument))
	return id, unfinished(id, err)
}

// unfinished adds to an error, if there is one, what becomes of the new volume.
func unfinished(id string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; the volume %s was made, and the next apply of this mapping goes on with it", err, id)
}

// unattached returns the id of the volume that [vmDisks.Add] made with a marker, unless a VM has it.
func (m vmDisks) unattached(ctx context.Context, marker string) (string, error) {
	volume, found, err := m.client.VolumeByKey(ctx, marker+"-"+m.id)
	if !found || volume.Link() != nil {
		return "", err
	}
	return volume.GetVolumeId(), nil
}

func (m vmDisks) Remove(ctx context.Context, disk tfdisk.Disk, step diskdiff.Step) (string, error) {
	if err := m.checkSuccessor(ctx, disk, step); err != nil {
		return "", err
	}
	retag := m.noteLastVM
	if step.Restore != "" {
		retag = m.yieldName
	}
	if err := retag(ctx, disk); err != nil {
		return "", err
	}
	if err := m.readyToUnlink(ctx, disk); err != nil {
		return "", err
	}
	err := m.client.Unlink(ctx, disk.ID, m.id, false)
	if errors.Is(err, api.ErrNotFound) && step.Action == diskdiff.Delete {
		return "", nil // an earlier apply's deletion has finished
	}
	if errors.Is(err, api.ErrUnlisted) && step.Action == diskdiff.Delete {
		return "", m.client.DeleteVolume(ctx, disk.ID) // the cloud refuses that for a linked volume
	}
	if err != nil {
		return "", err
	}
	if step.Action == diskdiff.Detach {
		if err := m.dropOwnTags(ctx, disk.ID); err != nil {
			return "volume " + disk.ID, err
		}
		return "volume " + disk.ID, m.dropLabel(ctx, disk)
	}
	if err := m.client.DeleteVolume(ctx, disk.ID); err != nil {
		return "", fmt.Errorf(
			"%w; %s is unlinked but not deleted; if a second apply cannot delete it either, delete it by hand",
			err, disk.ID)
	}
	return "", nil
}
