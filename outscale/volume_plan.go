package outscale

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// volumeFacts is what the plan of a volume has asked the cloud.
type volumeFacts struct {
	// findings are about a new volume. Those about a replacement come with its second plan.
	findings
	// newVolume is one made from the configuration.
	newVolume   api.VolumeSpec
	quotas      quotas
	attachments []tfdisk.Attachment
}

func preflightVolume(ctx context.Context, p *lifecycle.Plan, connect connector, facts *volumeFacts) error {
	size := p.Config.Int("size")
	mayShrink := !p.Config.Known("size") || size > 0 && size < p.Prior.Int("size")
	mayReplace := p.Replacing() || mayShrink && p.Policy.OnShrink == diskdiff.ShrinkReplace
	if p.Destroying() || mayReplace {
		for _, link := range p.Prior.Blocks("linked_volumes") {
			running := mayRun(ctx, connect, link.String("vm_id"))
			facts.attachments = append(facts.attachments, attachmentOf(link, running))
		}
	}
	if p.Destroying() {
		if takesCopies(p) {
			facts.quotas = readQuotas(ctx, p, connect)
		}
		return nil
	}
	s := newSurvey(ctx, connect)
	if p.Creating() || mayReplace {
		facts.newVolume = s.newVolume(p)
	}
	if p.Creating() {
		facts.findings = s.findings
	}
	if p.Creating() || mayReplace || p.Changed("size", "volume_type", "iops") {
		facts.quotas = readQuotas(ctx, p, connect)
	}
	return s.err
}

func (s *survey) newVolume(p *lifecycle.Plan) api.VolumeSpec {
	s.subregion("subregion_name", p.Config.String("subregion_name"))
	id := p.Config.String("snapshot_id")
	gib := s.snapshot(cty.GetAttrPath("snapshot_id"), id, false)
	spec := s.sized(cty.GetAttrPath("size"), volumeSpecOf(p.Config), "size", id, gib)
	if !p.Config.Given("size") {
		s.checkIOPS(cty.GetAttrPath("iops"), spec)
	}
	return spec
}

func planVolume(p *lifecycle.Plan, facts *volumeFacts) error {
	p.Volume.Attachments = facts.attachments
	if p.Destroying() {
		countVolume(p, facts)
		return checkVolumeCopy(p)
	}
	if err := checkVolume(p); err != nil {
		return err
	}
	planTags(p)
	p.Volume.Decide(volumeRules(p.Prior))
	derivedAnew := p.Changed("volume_type") || p.Planned.String("volume_type") == api.GP2 && p.Changed("size")
	if !p.Creating() && p.Config.Get("iops").IsNull() && derivedAnew {
		p.SetUnknown("iops")
	}
	planOwnership(p)
	countVolume(p, facts)
	return cmp.Or(facts.report(p), checkVolumeCopy(p))
}

func checkVolumeCopy(p *lifecycle.Plan) error {
	if why := whyUncopyable(p.Prior.String("state")); why != "" && len(p.Volume.Copies()) > 0 {
		return fmt.Errorf("snapshot_before asks for a copy of the volume, and %s. %s", why, goWithoutCopy)
	}
	return nil
}

func countVolume(p *lifecycle.Plan, facts *volumeFacts) {
	var before, after lifecycle.Usage
	if !p.Creating() {
		before = volumeUsage(volumeSpecOf(p.Prior))
	}
	switch {
	case p.Creating() || p.Replacing():
		after = volumeUsage(facts.newVolume)
	case !p.Destroying():
		spec := volumeSpecOf(p.Planned)
		spec.GiB = max(spec.GiB, int32(p.Prior.Int("size"))) // for a size that is not known yet
		after = volumeUsage(spec)
	}
	facts.quotas.count(p, before, withCopies(after, p.Volume.Copies()))
}

func checkVolume(p *lifecycle.Plan) error {
	if p.Config.Get("size").IsNull() && !p.Config.Given("snapshot_id") {
		return errorAt("size", "size: a volume needs a size, unless it has a snapshot_id")
	}
	spec := volumeSpecOf(p.Planned)
	spec.IOPS = int32(p.Config.Int("iops"))
	// ignore_changes hands back the figure that gp2 derived.
	derived := spec.Type == api.GP2 && !p.Changed("iops", "volume_type")
	if p.Config.Known("iops", "volume_type") && !derived {
		if err := spec.CheckIOPS(); err != nil {
			return errorAt("iops", "iops: %s", err)
		}
	}
	return checkTags(p.Config)
}
