package opennebula

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// volume_name and volume_metadata are the name and the attributes of a disk's own image.

// metadataOf returns the plain attributes of an image, without the provider's.
func metadataOf(image *api.Image) map[string]string {
	values := image.Template.Values()
	maps.DeleteFunc(values, func(key, _ string) bool { return strings.HasPrefix(key, "MULTIDISK") })
	return values
}

// spellAsBlocks also lists the disks' attributes as the blocks spell them, since oned has them in upper case.
func spellAsBlocks(disks []tfdisk.Disk, resources ...attr.Object) {
	for _, resource := range resources {
		for _, block := range resource.Blocks("disk") {
			for key := range block.Map(tfdisk.MetadataSetting) {
				for _, disk := range disks {
					if value, has := disk.Metadata[strings.ToUpper(key)]; has {
						disk.Metadata[key] = value
					}
				}
			}
		}
	}
}

// metadataAttributes returns a [tfdisk.MetadataSetting] as oned keeps it.
func metadataAttributes(setting string) (t api.Template) {
	values := upperKeys(tfdisk.ParseMetadata(setting))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		t.Add(key, values[key])
	}
	return t
}

// changeMetadata sets the attributes of one setting, and removes the others of an older one.
func (c *connection) changeMetadata(ctx context.Context, id int, from, to string) error {
	wanted := metadataAttributes(to)
	names := editedNames(nil, slices.Concat(metadataAttributes(from), wanted))
	o := objectClient{conn: c, handle: c.ImageHandle(id)}
	return o.updateAttributes(ctx, wanted, names, func() (api.Template, error) {
		image, err := c.Image(ctx, id)
		if err != nil {
			return nil, err
		}
		return image.Template, nil
	})
}

// renameImage returns once the image of one of the VM's disks shows a name.
func (m *vmClient) renameImage(ctx context.Context, id int, name string) error {
	image, err := m.conn.Image(ctx, id)
	if err != nil || image.Name == name {
		return err
	}
	err = m.conn.ImageHandle(id).Rename(ctx, name)
	if holder := api.NameTakenBy(err); holder >= 0 {
		if err = m.freeName(ctx, holder, err); err == nil {
			err = m.conn.ImageHandle(id).Rename(ctx, name)
		}
	}
	if err != nil {
		return fmt.Errorf("renaming image %d: %w", id, err)
	}
	if image, err = m.conn.Image(ctx, id); err == nil && image.Name != name {
		err = fmt.Errorf("oned accepted the new name, and image %d does not show it", id)
	}
	return err
}

// freeName renames an image that this VM has left behind, such as the one before a restore.
// For any other it returns the refusal.
func (m *vmClient) freeName(ctx context.Context, id int, refusal error) error {
	image, err := m.conn.Image(ctx, id)
	if err != nil {
		return errors.Join(refusal, err)
	}
	if !isLeftBy(image, m.op.ID()) {
		return refusal
	}
	return m.conn.ImageHandle(id).Rename(ctx, withID(image.Name, id))
}

func isLeftBy(image *api.Image, vm string) bool {
	note := noteOf(image)
	return vm != "" && note.lastVM == vm && note.keepAs == "" && len(image.VMs) == 0
}

// applyNaming gives an image that has just been attached what its block asks for.
func (m *vmClient) applyNaming(ctx context.Context, id int, block tfdisk.Arguments) error {
	if err := m.conn.changeMetadata(ctx, id, "", block[tfdisk.MetadataSetting]); err != nil {
		return err
	}
	if name := block[tfdisk.NameSetting]; name != "" {
		return m.renameImage(ctx, id, name)
	}
	return nil
}

// longestStem leaves room for an id within the 128 bytes of a name.
const longestStem = 116

func stemOf(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), longestStem)], "")
}

func withID(name string, id int) string { return fmt.Sprintf("%s-%d", stemOf(name), id) }

// imageNameFor returns the name for a new image of a disk, in a form that oned takes.
func imageNameFor(disk tfdisk.NewDisk, vm string) string {
	if name := disk.Arguments[tfdisk.NameSetting]; name != "" {
		return name
	}
	if vm == "" {
		vm = "vm" // oned has yet to make one up
	}
	name := notInName.ReplaceAllString(disk.VolumeName(vm), "-")
	if hasOwnPrefix(name) {
		name = "vm-" + name
	}
	return strings.TrimRight(stemOf(name), "-")
}

// hasOwnPrefix reports whether a name could pass for that of a draft or a snapshot.
func hasOwnPrefix(name string) bool {
	return strings.HasPrefix(name, draftPrefix) || strings.HasPrefix(name, "multidisk-snapshot-")
}

// nameDraft gives a finished draft a name, with its id at the end if another image has that.
// Nothing goes by the name, so the lack of the right to rename is no error here.
func (c *connection) nameDraft(ctx context.Context, req *request.Request, image *api.Image, name string) error {
	if !strings.HasPrefix(image.Name, draftPrefix) {
		return nil
	}
	handle := c.ImageHandle(image.ID)
	err := handle.Rename(ctx, name)
	if api.NameTakenBy(err) >= 0 {
		err = handle.Rename(ctx, withID(name, image.ID))
	}
	switch {
	case api.Inaccessible(err):
		req.Warn(fmt.Sprintf("Image %d keeps the name %s", image.ID, image.Name),
			"It is finished and holds a disk, so do not delete it. It could not be renamed: "+err.Error())
	case err != nil:
		return fmt.Errorf("renaming image %d: %w", image.ID, err)
	}
	return nil
}

// keptImageName returns the name for the image that an attached disk is saved as.
func (m *vmClient) keptImageName(keepAs string) string {
	disk := tfdisk.NewDisk{}
	disk.KeepAs = keepAs
	declared, _ := m.op.Blocks.Declared()
	for _, block := range declared {
		if block["keep_as"] == keepAs {
			disk.Label, disk.Arguments = block["label"], block
		}
	}
	return imageNameFor(disk, m.op.State.String("name"))
}
