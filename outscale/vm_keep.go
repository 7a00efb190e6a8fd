package outscale

import (
	"context"
	"errors"
	"maps"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

// nameTags returns the tags that give a volume of vm a name.
func nameTags(name, lastVM string, root bool, vm attr.Object) api.Tags {
	tags := api.Tags{keepTag: name, lastVMTag: lastVM}
	if root && rootFromImage(vm) {
		tags[imageTag] = vm.String("image_id")
	}
	return tags
}

// attachExisting makes a volume what its mapping says, and links it.
func (m vmDisks) attachExisting(ctx context.Context, disk tfdisk.NewDisk) error {
	id, a := disk.Existing, disk.Arguments
	if err := m.client.UpdateVolume(ctx, id, mappingSpecOf(a)); err != nil {
		return err
	}
	if err := m.client.Link(ctx, id, m.id, disk.Device, a.Bool(deleteWithVMArgument)); err != nil {
		return err
	}
	// The link decides between two VMs that want the volume, so only the winner writes its tags.
	volume, err := m.client.Volume(ctx, id)
	if err != nil {
		return err
	}
	tags := labelTags(disk)
	if awaitsFirstName(volume) {
		tags[nameTag] = m.defaultName(disk)
	}
	maps.Copy(tags, askedTags(a))
	if disk.KeepAs != "" {
		newRoot := disk.Boot && volume.Tag(keepTag) == ""
		maps.Copy(tags, nameTags(disk.KeepAs, m.id, newRoot, m.op.Planned))
	}
	touched := api.Tags{movingTag: "", swappedTag: "", labelTag: ""} // a VM that is gone may have left these
	maps.Copy(touched, tags)
	return m.client.UpdateTags(ctx, id, api.TagsOf(volume.GetTags()).Only(touched), tags)
}

// awaitsFirstName reports whether [store.Make] made a volume, and no VM has had it.
func awaitsFirstName(volume api.Volume) bool {
	ours := madeForName(volume) || tfdisk.IsMarker(volume.GetClientToken())
	return ours && volume.Tag(lastVMTag) == "" && volume.Tag(nameTag) == ""
}

// name gives a linked volume a name.
func (m vmDisks) name(ctx context.Context, disk tfdisk.Disk, name string) error {
	return m.client.UpdateTags(ctx, disk.ID, nameTagsOf(disk), nameTags(name, m.id, disk.Boot, m.op.Planned))
}

// unname takes the name off a linked volume.
func (m vmDisks) unname(ctx context.Context, disk tfdisk.Disk) error {
	return m.client.UpdateTags(ctx, disk.ID, nameTagsOf(disk), api.Tags{lastVMTag: m.id})
}

// yieldName takes the name off a volume whose restored successor has it. An earlier apply may have deleted the volume.
func (m vmDisks) yieldName(ctx context.Context, disk tfdisk.Disk) error {
	if disk.KeepAs == "" {
		return nil
	}
	volume, err := m.client.Volume(ctx, disk.ID)
	if errors.Is(err, api.ErrNotFound) || err == nil && (volume.Deleting() || volume.Tag(keepTag) == "") {
		return nil
	}
	if err != nil {
		return err
	}
	return m.unname(ctx, disk)
}

// noteLastVM is for a named volume that is about to leave its VM. The note is missing
// only if an apply was cut short after the link, or if the volume was named by hand.
func (m vmDisks) noteLastVM(ctx context.Context, disk tfdisk.Disk) error {
	if disk.KeepAs == "" {
		return nil
	}
	noted := api.Tags{lastVMTag: m.id}
	return m.client.UpdateTags(ctx, disk.ID, nameTagsOf(disk).Only(noted), noted)
}

func nameTagsOf(disk tfdisk.Disk) api.Tags {
	return parseTags(disk.Settings[allTags]).Only(api.Tags{keepTag: "", lastVMTag: "", imageTag: ""})
}
