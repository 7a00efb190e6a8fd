package openstack

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// volumeSources maps a standalone volume's arguments to the kinds of source that they name.
var volumeSources = map[string]string{
	"image_id": "image", "snapshot_id": "snapshot", "source_vol_id": "volume", "backup_id": "backup",
}

// askAboutConfiguredVolume checks a new volume, or one that replaces the prior one.
func (pf preflight) askAboutConfiguredVolume(ctx context.Context, p *lifecycle.Plan) footprint {
	wanted := newVolume{
		gib: p.Config.Int("size"), zone: p.Config.String("availability_zone"),
		typeRef: p.Config.String("volume_type"), typePath: cty.GetAttrPath("volume_type"),
	}
	for argument, kind := range volumeSources {
		if p.Config.Given(argument) {
			wanted.kind, wanted.source, wanted.sourcePath = kind, p.Config.String(argument), cty.GetAttrPath(argument)
		}
	}
	if wanted.kind == "volume" && wanted.source != "" && wanted.source == p.PriorID() {
		pf.findings = append(pf.findings, finding{wanted.sourcePath, errors.New(
			"it names the volume that is replaced, which would be deleted before it is copied; " +
				"make the copy another resource")})
	}
	if wanted.zone != "" {
		pf.checkReference(ctx, api.Cinder, cty.GetAttrPath("availability_zone"), func(client *api.Client) error {
			offered, err := client.OffersZone(ctx, wanted.zone)
			if err == nil && !offered {
				return notYetf("Cinder has no availability zone %q in service", wanted.zone)
			}
			return err
		})
	}
	return footprint{volumes: []volumeUse{pf.askAboutNewVolume(ctx, wanted)}}
}

func priorVolume(p *lifecycle.Plan) footprint {
	return footprint{volumes: []volumeUse{{typeRef: p.Prior.String("volume_type"), gib: p.Prior.Int("size")}}}
}

func grownVolume(p *lifecycle.Plan) footprint {
	return footprint{volumes: []volumeUse{{
		typeRef: cmp.Or(p.Planned.String("volume_type"), p.Prior.String("volume_type")),
		gib:     max(p.Planned.Int("size"), p.Prior.Int("size")),
	}}}
}
