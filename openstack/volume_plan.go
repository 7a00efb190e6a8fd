package openstack

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// volumeOrigins are the arguments that count only when a volume is made, and that Cinder shows afterwards.
var volumeOrigins = []string{"image_id", "snapshot_id", "source_vol_id", "backup_id", "consistency_group_id"}

func preflightVolume(ctx context.Context, p *lifecycle.Plan, pf preflight) error {
	id := p.Prior.String("id")
	switch {
	case p.Destroying():
		pf.askVolume(ctx, id)
		pf.askAboutHolders(ctx)
		pf.askAboutQuota(ctx, p, priorVolume(p), footprint{})
		return nil
	case p.Creating():
		if p.Config.Given("backup_id") {
			pf.askFeatures(ctx, api.VolumeFromBackup)
		}
		pf.askAboutQuota(ctx, p, footprint{}, pf.askAboutConfiguredVolume(ctx, p))
		return nil
	}

	for _, name := range volumeOrigins {
		err := pf.askIfTrue(name, func(c *api.Client, wanted string) (bool, error) {
			return hasOrigin(ctx, c, id, name, wanted)
		})
		if err != nil {
			return err
		}
	}
	pf.askAboutVolume(ctx, p.Volume.Edits(volumeRules(p.Request, pf.facts)))
	draft := draftOf(p)
	keepVolume(draft, pf.facts)
	if draft.Changed("name", "description", "metadata") {
		pf.askVolume(ctx, id)
	}
	replaced := draft.Replacing() || p.Volume.DraftReplaces(volumeRules(p.Request, pf.facts))
	if replaced {
		pf.askVolume(ctx, id)
		pf.askAboutHolders(ctx)
	}
	switch {
	case replaced && !mayChange(draft, "region"):
		// The new volume's own plan checks it too, but is not counted and shows no warning.
		pf.askAboutQuota(ctx, p, priorVolume(p), pf.askAboutConfiguredVolume(ctx, p))
	case !replaced && draft.Changed("size", "volume_type"):
		pf.askAboutQuota(ctx, p, priorVolume(p), grownVolume(draft))
	}
	return nil
}

func planVolume(p *lifecycle.Plan, f *facts) error {
	volume, readErr := f.volume(p.Prior.String("id"))
	p.Volume.Attachments = f.unplugs
	if p.Destroying() {
		// This leaves out the servers and the snapshots, which the same apply may destroy first.
		return cmp.Or(readErr, refuseKept(volume), volume.DeleteHindrance())
	}
	if !p.Creating() {
		keepVolume(p, f)
	}
	warnOfRetypes(p, f, p.Volume.Decide(volumeRules(p.Request, f)))
	if err := refuseKept(volume); err != nil && p.Replacing() {
		return err
	}

	if p.Changed("metadata") {
		if err := checkVolumeMetadata(p.Planned.Map("metadata")); err != nil {
			return invalid("metadata", err)
		}
	}
	if p.Changed("name", "description", "metadata") {
		if readErr != nil {
			return readErr
		}
		if volume.InMaintenance() {
			return volume.Hindrance()
		}
	}
	if p.Creating() && p.Config.Given("source_replica") {
		return invalid("source_replica", errors.New(
			"no release of Cinder since Queens makes a volume from a replica, and it would make a blank one"))
	}
	if err := f.require(api.VolumeFromBackup); err != nil {
		return invalid("backup_id", err)
	}
	return nil
}

// keepVolume takes out of an edit whatever only describes the volume as it is.
func keepVolume(p *lifecycle.Plan, f *facts) {
	keepRegion(p)
	for _, name := range volumeOrigins {
		keepIfTrue(p, f, name)
	}
	keepIfTrue(p, f, "source_replica")
	for _, name := range []string{"name", "description"} {
		// Cinder strips the white space around them, such as the newline that ends a heredoc.
		if edited(p.Request, name) && p.Prior.String(name) == strings.TrimSpace(p.Config.String(name)) {
			p.Keep(name)
		}
	}
	// Cinder does not show hints, so only an edit of those on record is known to ask for something else.
	const hints = "scheduler_hints"
	if edited(p.Request, hints) && (attr.IsZero(p.Prior.Get(hints)) || attr.IsZero(p.Config.Get(hints))) {
		p.Keep(hints)
	}
}

// hasOrigin reports whether a volume was made as one of [volumeOrigins] says.
func hasOrigin(ctx context.Context, client *api.Client, id, argument, wanted string) (bool, error) {
	volume, err := client.Volume(ctx, id)
	if err != nil {
		return false, err
	}
	if argument == "image_id" {
		return madeFromImage(ctx, client, volume, wanted)
	}
	has := map[string]string{
		"snapshot_id":          volume.SnapshotID,
		"source_vol_id":        volume.SourceID,
		"backup_id":            volume.Metadata["src_backup_id"],
		"consistency_group_id": volume.Group(),
	}
	return wanted == has[argument], nil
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
