package openstack

import (
	"context"
	"errors"
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func preflightAttachment(ctx context.Context, p *lifecycle.Plan, pf preflight) error {
	switch {
	case p.Destroying():
		askAboutEnds(ctx, pf, p.Prior)
		return nil
	case p.Creating():
		if p.Config.Given("tag") {
			pf.askFeatures(ctx, api.TaggedAttach)
		}
		if p.Planned.Bool("multiattach") {
			pf.askFeatures(ctx, api.Multiattach)
		}
		askAboutEnds(ctx, pf, p.Planned)
		pf.askWaking(p.Planned.String("instance_id"))
		return nil
	}
	return pf.askIfTrue("tag", func(c *api.Client, wanted string) (bool, error) {
		readable, err := c.Has(ctx, api.ReadableTags)
		if err != nil || !readable {
			return p.Prior.String("tag") == "", err // an import cannot have recorded it
		}
		attachment, err := c.Attachment(ctx, p.Prior.String("instance_id"), p.Prior.String("volume_id"))
		return attachment.Tag == wanted, err
	})
}

// askAboutEnds reads an attachment's server and, unless Cinder is not to be asked, its volume.
func askAboutEnds(ctx context.Context, pf preflight, attachment attr.Object) {
	pf.askServer(ctx, attachment.String("instance_id"))
	if !vendorOption(attachment, "ignore_volume_confirmation") {
		pf.askVolume(ctx, attachment.String("volume_id"))
	}
}

func planAttachment(p *lifecycle.Plan, f *facts) error {
	switch {
	case p.Destroying():
		return checkDetachable(p.Prior, f)
	case p.Creating():
		p.SetUnknown("device") // whatever uses the device must wait for the real one
		return checkAttachable(p.Planned, f)
	}
	keepIfTrue(p, f, "tag")
	keepRegion(p)
	return nil
}

func checkAttachable(attachment attr.Object, f *facts) error {
	if err := f.require(api.TaggedAttach); err != nil {
		return invalid("tag", err)
	}
	if err := f.require(api.Multiattach); err != nil {
		return invalid("multiattach", err)
	}
	server, err := f.server(attachment.String("instance_id"))
	if f.serverWakes {
		server.State = api.Active
	}
	if err := errors.Join(err, server.AttachHindrance()); err != nil {
		return invalid("instance_id", err)
	}
	if server.State == api.Offloaded && attachment.String("tag") != "" {
		err := fmt.Errorf("server %s is in state %s, in which Nova refuses a tag", server.ID, server.State)
		return invalid("tag", err)
	}
	volume, err := f.volume(attachment.String("volume_id"))
	if err := errors.Join(err, volume.Hindrance()); err != nil {
		return invalid("volume_id", err)
	}
	return nil
}

func checkDetachable(attachment attr.Object, f *facts) error {
	server, err := f.server(attachment.String("instance_id"))
	unplug := server.UnplugHindrance(attachment.String("device"))
	if err := errors.Join(err, server.AttachHindrance(), unplug); err != nil {
		return err
	}
	volume, err := f.volume(attachment.String("volume_id"))
	if err != nil || len(volume.Attachments) == 0 {
		return err
	}
	return volume.Hindrance()
}
