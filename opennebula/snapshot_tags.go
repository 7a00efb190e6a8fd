package opennebula

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// snapshotKey is the attribute that holds a snapshot's tags.
const snapshotKey = "MULTIDISK_SNAPSHOT"

// encodedSuffix ends the key of a tag whose text oned could not store as it is.
const encodedSuffix = "_BASE64"

// A copy takes no attributes when it is made, so until it has its tags only its name tells what it is.
func snapshotName(tags tfdisk.Tags, disk tfdisk.Disk) string {
	return fmt.Sprintf("multidisk-snapshot-%s-%s-%s-%s",
		tags[tfdisk.KindTag], tags[tfdisk.AttemptTag], tags[tfdisk.SetTag], disk.ID)
}

var snapshotNamed = regexp.MustCompile(`^multidisk-snapshot-(manual|automatic)-([0-9a-f]+)-(set-\w+)-\d+$`)

// isTagged is false for a clone, which inherits the attribute of an image that it is not.
func isTagged(image *api.Image) bool {
	return image.Template.Vector(snapshotKey).Int("IMAGE_ID") == image.ID
}

func isSnapshot(image *api.Image) bool { return tagsOf(image) != nil }

// tagsOf returns nil for an image that is no snapshot.
func tagsOf(image *api.Image) tfdisk.Tags {
	if !isTagged(image) {
		parts := snapshotNamed.FindStringSubmatch(image.Name)
		if parts == nil {
			return nil
		}
		return tfdisk.Tags{tfdisk.KindTag: parts[1], tfdisk.AttemptTag: parts[2], tfdisk.SetTag: parts[3]}
	}
	tags := tfdisk.Tags{}
	for key, value := range image.Template.Vector(snapshotKey) {
		key, encoded := strings.CutSuffix(key, encodedSuffix)
		if text, err := base64.StdEncoding.DecodeString(value); encoded && err == nil {
			value = string(text)
		}
		if key != "IMAGE_ID" {
			tags[strings.ToLower(key)] = value
		}
	}
	return tags
}

// isStorable reports whether oned gives a text back exactly as it got it.
func isStorable(text string) bool {
	return tfdisk.CheckStoredText(text) == nil && api.CheckValue(text) == nil
}

func tagsAttribute(image int, tags tfdisk.Tags) api.Attribute {
	v := api.Vector{"IMAGE_ID": strconv.Itoa(image)}
	for tag, value := range tags {
		if key := strings.ToUpper(tag); isStorable(value) {
			v[key] = value
		} else {
			v[key+encodedSuffix] = base64.StdEncoding.EncodeToString([]byte(value))
		}
	}
	return api.Attribute{Name: snapshotKey, Vector: v}
}

// writeTags returns once an image shows the tags, and nothing that it has inherited from a disk's image.
// mib is the size of its contents.
func (c *connection) writeTags(ctx context.Context, image *api.Image, tags tfdisk.Tags, mib int) error {
	t := api.Template{tagsAttribute(image.ID, tags)}
	if mib > image.MiB {
		t.AddVector(sizeKey, api.Vector{"MIB": strconv.Itoa(mib)})
	}
	if err := c.editImage(ctx, image, t, noteKey, markerKey, sizeKey); err != nil {
		return fmt.Errorf("setting %s on image %d: %w", snapshotKey, image.ID, err)
	}
	now, err := c.Image(ctx, image.ID)
	if err == nil && !maps.Equal(tagsOf(now), tags) {
		err = fmt.Errorf("oned accepted the update, and image %d does not show it", image.ID)
	}
	return err
}
