package tfdisk

import (
	"context"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// VolumePlan plans one standalone disk.
type VolumePlan struct {
	// Attachments is for the plan code to set, if destroying the volume takes it from any VM.
	Attachments []Attachment

	spec *Volume
	plan *request.Plan

	// Decide sets the rest.
	decided bool
	in      diskdiff.Input
	result  diskdiff.Plan
	// refusal waits for the end of the plan, since a replacement would make it moot.
	refusal error
}

// NewPlan starts the plan of a standalone disk, whose size never goes down in place.
func (v *Volume) NewPlan(plan *request.Plan) *VolumePlan {
	size := v.size(plan.Planned, v.Size)
	if size > 0 && size < v.size(plan.Prior, v.Size) {
		plan.Keep(v.Size)
	}
	return &VolumePlan{spec: v, plan: plan}
}

// Edits is as [BlocksPlan.Edits].
func (p *VolumePlan) Edits(rules diskdiff.Rules) []diskdiff.Edit {
	if p.plan.Destroying() {
		return nil
	}
	return editsOf(p.spec.input(p.plan.Request, p.plan.Config, rules), p.plan.Creating())
}

// DraftReplaces reports whether [VolumePlan.Decide] would replace a volume that exists, and plans nothing.
func (p *VolumePlan) DraftReplaces(rules diskdiff.Rules) bool {
	draft, _ := diskdiff.Diff(p.spec.input(p.plan.Request, p.plan.Config, rules)) // Decide reports a refusal
	return len(draft.Replace) > 0
}

// Decide works out what happens to the disk, and plans a replacement if it needs one.
// A destroy needs no call.
func (p *VolumePlan) Decide(rules diskdiff.Rules) diskdiff.Plan {
	p.decided = true
	p.in = p.spec.input(p.plan.Request, p.plan.Config, rules)
	if p.plan.Creating() {
		p.result, p.refusal = diskdiff.Create(p.in.Blocks, rules)
	} else {
		p.result, p.refusal = diskdiff.Diff(p.in)
	}
	if len(p.result.Replace) > 0 {
		p.planConfiguredSize()
		for _, name := range append([]string{p.spec.Size}, p.spec.Settings...) {
			if p.plan.Changed(name) {
				p.plan.RequireReplace(name)
				break
			}
		}
	}
	return p.result
}

// planConfiguredSize is for a replacement, which may be smaller.
func (p *VolumePlan) planConfiguredSize() {
	if size := p.plan.Config.Get(p.spec.Size); !size.IsNull() {
		p.plan.Set(p.spec.Size, size)
	}
}

// Finish is as [BlocksPlan.Finish].
func (p *VolumePlan) Finish(ctx context.Context) {
	req := p.plan.Request
	r := loadRecord(req)
	destruction := destroyPlan{Disks: p.spec.disks(req.Prior), Protected: p.spec.protected(req)}
	if p.plan.Creating() {
		destruction.Named = []string{diskdiff.Unknown} // its source may be a snapshot, by id or by name
	}
	if p.plan.Replacing() {
		destruction.reasons = replacedBecause(p.plan, p.result.Replace, p.spec.Size)
	}
	if len(p.Attachments) > 0 && (p.plan.Destroying() || p.plan.Replacing()) {
		rows, allowed := planUnplugs(p.plan, p.Attachments)
		if !allowed {
			return
		}
		destruction.notes = []string{"It is still attached:", rows.String()}
	}
	destroys := planDestruction(p.plan, &r, destruction)
	r.store(req)
	switch {
	case destroys:
		if p.plan.Replacing() {
			p.planConfiguredSize()
		}
		return
	case !p.decided:
		panic("the plan of " + req.Type + " has not decided on its disk")
	case p.refusal != nil:
		refuse(req, req.Title(), p.refusal, nil)
		return
	}

	logPlan(ctx, req, p.in, p.result, volumeName)
	if !p.plan.Creating() {
		preview{in: p.in, plan: p.result, name: volumeName, size: p.spec.Size, unit: p.spec.Unit}.warn(req)
	}
	p.plan.Set(configuredSizeAttribute, p.configuredSize())
	planChanges(p.plan, p.result, p.spec.changeLog())
}

func (p *VolumePlan) configuredSize() cty.Value {
	name := p.spec.Size
	if p.plan.Creating() {
		return p.plan.Planned.Get(name)
	}
	size := p.plan.Config.Get(name)
	adopting := p.plan.WrittenByUpstream && size.RawEquals(p.plan.Prior.Get(name))
	if size.IsNull() || adopting {
		return p.plan.Prior.Get(configuredSizeAttribute)
	}
	return size
}
