package openstack

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// The functions here keep a configuration that only describes an object from replacing it.

// reviewRegion accepts a region for a resource that has none in state, as on a cloud that has only one.
func reviewRegion(_ context.Context, r *lifecycle.Review, _ connector) error {
	if r.Edited("region") && lifecycle.Blank(r.Prior.GetAttr("region")) {
		r.Keep("region")
	}
	return nil
}

// keepIf keeps an edited argument that is left out, or whose new value the object has already.
func keepIf(cloud abilities, r *lifecycle.Review, name string, has func(*api.Client, string) (bool, error)) error {
	if !r.Edited(name) {
		return nil
	}
	wanted := attr.ObjectOf(r.Proposed).String(name)
	if wanted == "" {
		r.Keep(name)
		return nil
	}
	same, answered, err := ask(cloud, func(c *api.Client) (bool, error) { return has(c, wanted) })
	if answered && same {
		r.Keep(name)
	}
	return err
}

func reviewVolume(ctx context.Context, r *lifecycle.Review, connect connector) error {
	state := attr.ObjectOf(r.Prior)
	cloud := abilitiesIn(ctx, state, connect)
	errs := []error{reviewRegion(ctx, r, connect)}
	for _, name := range []string{"image_id", "snapshot_id", "source_vol_id", "backup_id", "consistency_group_id"} {
		errs = append(errs, keepIf(cloud, r, name, func(c *api.Client, wanted string) (bool, error) {
			volume, err := c.Volume(ctx, state.String("id"))
			if err != nil {
				return false, err
			}
			if name == "image_id" {
				return madeFromImage(ctx, c, volume, wanted)
			}
			has := map[string]string{
				"snapshot_id": volume.SnapshotID, "source_vol_id": volume.SourceID,
				"backup_id": volume.Metadata["src_backup_id"], "consistency_group_id": volume.Group(),
			}
			return wanted == has[name], nil
		}))
	}
	for _, name := range []string{"name", "description"} {
		// Cinder strips the white space around them, such as the newline that ends a heredoc.
		if r.Edited(name) && state.String(name) == strings.TrimSpace(attr.ObjectOf(r.Proposed).String(name)) {
			r.Keep(name)
		}
	}
	if r.Edited("source_replica") && lifecycle.Blank(r.Proposed.GetAttr("source_replica")) {
		r.Keep("source_replica")
	}
	// Cinder does not show hints, so only an edit of those on record is known to ask for something else.
	const hints = "scheduler_hints"
	if r.Edited(hints) && (lifecycle.Blank(r.Prior.GetAttr(hints)) || lifecycle.Blank(r.Proposed.GetAttr(hints))) {
		r.Keep(hints)
	}
	return errors.Join(errs...)
}

// madeFromImage takes the image's id, the name that it had then, or the name that it has now.
func madeFromImage(ctx context.Context, client *api.Client, volume api.Volume, ref string) (bool, error) {
	image := volume.ImageMetadata
	// A copy inherits the metadata of an image, and has other data.
	if image.ImageID == "" || volume.SnapshotID != "" {
		return false, nil
	}
	if volume.SourceID != "" {
		// The source is hidden if it is the backend's cached copy of the image.
		if _, err := client.Volume(ctx, volume.SourceID); !errors.Is(err, api.ErrNotFound) {
			return false, err
		}
	}
	if strings.EqualFold(ref, image.ImageID) || ref == image.ImageName {
		return true, nil
	}
	if isUUID(ref) {
		return false, nil
	}
	id, err := client.ImageNamed(ctx, ref)
	return id == image.ImageID, err
}

func reviewAttachment(ctx context.Context, r *lifecycle.Review, connect connector) error {
	state := attr.ObjectOf(r.Prior)
	err := keepIf(abilitiesIn(ctx, state, connect), r, "tag", func(c *api.Client, wanted string) (bool, error) {
		readable, err := c.Has(ctx, api.ReadableTags)
		if err != nil || !readable {
			return state.String("tag") == "", err // an import cannot have recorded it
		}
		attachment, err := c.Attachment(ctx, state.String("instance_id"), state.String("volume_id"))
		return attachment.Tag == wanted, err
	})
	return errors.Join(err, reviewRegion(ctx, r, connect))
}

func reviewFloatingIP(ctx context.Context, r *lifecycle.Review, connect connector) error {
	state, wanted := attr.ObjectOf(r.Prior), attr.ObjectOf(r.Proposed)
	cloud := abilitiesIn(ctx, state, connect)
	errs := []error{reviewRegion(ctx, r, connect)}
	for _, name := range []string{"dns_name", "dns_domain"} {
		// Neutron stores them in lower case.
		if r.Edited(name) && strings.EqualFold(state.String(name), wanted.String(name)) {
			r.Keep(name)
		}
	}
	if wanted.String("pool") != "" { // or else it comes from its variable
		errs = append(errs, keepIf(cloud, r, "pool", func(c *api.Client, name string) (bool, error) {
			ip, err := c.FloatingIP(ctx, state.String("id"))
			if err != nil {
				return false, err
			}
			pool, err := c.Network(ctx, ip.NetworkID)
			return pool.Name == name, err
		}))
	}
	if r.Edited("value_specs") {
		has, answered, err := ask(cloud, func(c *api.Client) (api.Attributes, error) {
			return c.FloatingIPAttributes(ctx, state.String("id"))
		})
		if answered && describes(wanted.Map("value_specs"), state.Map("value_specs"), has) {
			r.Keep("value_specs")
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// describes reports whether no wanted attribute is known to differ, by what Neutron shows or else by what state has.
func describes(wanted, recorded map[string]string, shown api.Attributes) bool {
	for key, value := range wanted {
		has, known := recorded[key]
		if known && has == value {
			continue
		}
		if now, shows := shown[key]; shows {
			has, known = fmt.Sprint(now), true
		}
		if known && has != value {
			return false
		}
	}
	return true
}
