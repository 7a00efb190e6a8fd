package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func preflightAttachment(ctx context.Context, p *lifecycle.Plan, pf preflight) error {
	switch {
	case p.Destroying():
		askAboutEnds(ctx, pf, p.Prior)
		pf.askAboutDetach(ctx)
		return nil
	case p.Creating():
		if p.Config.Given("tag") {
			pf.askFeatures(ctx, api.TaggedAttach)
		}
		if p.Planned.Bool("multiattach") {
			pf.askFeatures(ctx, api.Multiattach)
		}
		askAboutEnds(ctx, pf, p.Planned)
		pf.askAboutNewEnds(ctx, p)
		pf.askWaking(p.Planned.String("instance_id"))
		return nil
	}
	err := pf.askIfTrue("tag", func(c *api.Client, wanted string) (bool, error) {
		readable, err := c.Has(ctx, api.ReadableTags)
		if err != nil || !readable {
			return p.Prior.String("tag") == "", err // an import cannot have recorded it
		}
		attachment, err := c.Attachment(ctx, p.Prior.String("instance_id"), p.Prior.String("volume_id"))
		return attachment.Tag == wanted, err
	})
	draft := draftOf(p)
	keepAttachment(draft, pf.facts)
	if draft.Replacing() {
		pf.askAboutDetach(ctx)
	}
	return err
}

// askAboutNewEnds checks that a new attachment's server and volume exist, and that the volume is free.
func (pf preflight) askAboutNewEnds(ctx context.Context, p *lifecycle.Plan) {
	link := linkIn(p.Planned)
	server := pf.servers[link.ServerID]
	if server.absent {
		missing := notYetf("the server %s does not exist", link.ServerID)
		pf.findings = append(pf.findings, finding{cty.GetAttrPath("instance_id"), missing})
	}
	if vendorOption(p.Planned, "ignore_volume_confirmation") {
		return
	}
	priorServer, _, _ := strings.Cut(p.PriorID(), "/")
	pf.askAboutNamedVolume(ctx, namedVolume{
		id: link.VolumeID, path: cty.GetAttrPath("volume_id"), zone: server.value.Zone,
		server: cmp.Or(priorServer, link.ServerID), mayBeFreed: priorServer == "",
	})
}

// askAboutEnds reads an attachment's server and, unless Cinder is not to be asked, its volume.
func askAboutEnds(ctx context.Context, pf preflight, attachment attr.Object) {
	pf.together(
		func(pf preflight) { pf.askServer(ctx, attachment.String("instance_id")) },
		func(pf preflight) {
			if !vendorOption(attachment, "ignore_volume_confirmation") {
				pf.askVolume(ctx, attachment.String("volume_id"))
			}
		},
	)
}

func planAttachment(p *lifecycle.Plan, f *facts) error {
	switch {
	case p.Destroying():
		if err := checkDetachable(p.Prior, f); err != nil {
			return err
		}
	case p.Creating():
		p.SetUnknown("device", "guest_path") // whatever uses the device must wait for the real one
		return checkAttachable(p.Planned, f)
	default:
		keepAttachment(p, f)
	}
	for _, unplug := range f.unplugs {
		tfdisk.PlanAttachment(p.Plan, unplug)
	}
	return nil
}

func keepAttachment(p *lifecycle.Plan, f *facts) {
	keepIfTrue(p, f, "tag")
	keepRegion(p)
	p.Keep("guest_path") // the SDK takes a null for a value that is yet to be computed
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
	if err := errors.Join(err, volume.Hindrance(), server.ShareHindrance(volume)); err != nil {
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
