package opennebula

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// noteKey is the attribute that holds an [imageNote].
const noteKey = "MULTIDISK_DISK"

// imageNote is what the provider stores on a persistent image that it has made for a block.
// It is one attribute, so that one call changes it whole.
type imageNote struct {
	keepAs string
	// madeFrom is the id of the image that it is a copy of, or "" if it was blank.
	madeFrom string
	// restoredFrom is the snapshot that gave it its contents, and target the device that it was made for.
	restoredFrom, target string
	// lastVM and lastVMName are those of the VM that had it last.
	lastVM, lastVMName string
	// owner is the [ownerKey] of the disk that the image is deleted with.
	owner string
	// copyOfVM and copyOfDisk name the disk that it was saved from, until that is seen to be detached.
	copyOfVM, copyOfDisk string
}

func (n *imageNote) fields() map[string]*string {
	return map[string]*string{
		"KEEP_AS": &n.keepAs, "MADE_FROM": &n.madeFrom, "LAST_VM": &n.lastVM, "LAST_VM_NAME": &n.lastVMName,
		"OWNER": &n.owner, "COPY_OF_VM": &n.copyOfVM, "COPY_OF_DISK": &n.copyOfDisk,
		"RESTORED_FROM": &n.restoredFrom, "TARGET": &n.target,
	}
}

// hasNote is false for a clone, which inherits the attribute of an image that it is not.
func hasNote(image *api.Image) bool {
	return image != nil && image.Template.Vector(noteKey).Int("IMAGE_ID") == image.ID
}

func noteOf(image *api.Image) (note imageNote) {
	if hasNote(image) {
		stored := image.Template.Vector(noteKey)
		for key, field := range note.fields() {
			*field = stored[key]
		}
	}
	return note
}

// writeNote returns once the image is persistent and shows the note. The same call sets any other attributes.
func (c *connection) writeNote(ctx context.Context, image *api.Image, note imageNote, others ...api.Attribute) error {
	if !image.Persistent {
		if err := c.SetImagePersistent(ctx, image.ID, true); err != nil {
			return fmt.Errorf("making image %d persistent: %w", image.ID, err)
		}
	}
	v := api.Vector{"IMAGE_ID": strconv.Itoa(image.ID)}
	for key, field := range note.fields() {
		v[key] = *field
	}
	maps.DeleteFunc(v, func(_, value string) bool { return value == "" })
	set := append(api.Template{{Name: noteKey, Vector: v}}, others...)
	if err := c.editImage(ctx, image, set, snapshotKey); err != nil {
		return fmt.Errorf("setting %s on image %d: %w", noteKey, image.ID, err)
	}
	now, err := c.Image(ctx, image.ID)
	if err != nil {
		return err
	}
	// Two applies that race may both write it, and then the VM that it names can differ.
	if has := noteOf(now); !now.Persistent || has.keepAs != note.keepAs || has.owner != note.owner ||
		has.copyOfDisk != note.copyOfDisk {
		return fmt.Errorf("oned accepted the update, and image %d does not show it", image.ID)
	}
	return nil
}

// editImage sets some attributes of an image, and takes off the others that are named.
func (c *connection) editImage(ctx context.Context, image *api.Image, set api.Template, drop ...string) error {
	rest := image.Template
	for _, a := range set {
		rest = rest.Without(a.Name)
	}
	// Only a removal needs the whole template sent back, which could undo another client's edit.
	if len(rest.Named(drop...)) == 0 {
		return c.ImageHandle(image.ID).Update(ctx, set, true)
	}
	return c.ImageHandle(image.ID).Update(ctx, append(rest.Without(drop...), set...), false)
}

// Neither a clone nor a saved disk takes attributes when it is made. So a new image has a draft
// name until it has its note, by which the next try finds it. An owner's image names are
// unique, so two applies that race for one draft name also make only one image.
const draftPrefix = "multidisk-draft-"

func draftName(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%s%x", draftPrefix, sum[:10])
}

var notInName = regexp.MustCompile(`[^\w.]+`)

// leaveDraftName frees the draft name of an image that no block is waiting for.
func (c *connection) leaveDraftName(ctx context.Context, image *api.Image, keepAs string) error {
	if !strings.HasPrefix(image.Name, draftPrefix) {
		return nil
	}
	const longest = 100
	words := notInName.ReplaceAllString(keepAs, "-")
	name := fmt.Sprintf("multidisk-%d-%s", image.ID, words[:min(len(words), longest)])
	if err := c.ImageHandle(image.ID).Rename(ctx, strings.TrimRight(name, "-")); err != nil {
		return fmt.Errorf("renaming image %d: %w", image.ID, err)
	}
	return nil
}
