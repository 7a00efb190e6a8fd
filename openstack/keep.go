package openstack

import (
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
)

// The functions here keep a configuration that only describes an object from replacing it.

// keepRegion accepts a region for a resource that has none in state, as on a cloud that has only one.
func keepRegion(p *lifecycle.Plan) {
	if edited(p.Request, "region") && p.Prior.String("region") == "" {
		p.Keep("region")
	}
}

// keepIfTrue keeps an edited argument that is left out, or whose new value the object has already.
func keepIfTrue(p *lifecycle.Plan, f *facts, name string) {
	if edited(p.Request, name) && (!p.Config.Given(name) || f.alreadyTrue[name]) {
		p.Keep(name)
	}
}

// draftOf copies a plan, so that a preflight step can see which edits are left once the others are kept.
func draftOf(p *lifecycle.Plan) *lifecycle.Plan {
	req := &request.Request{
		Type: p.Type, Phase: p.Phase, Provider: p.Provider, Private: p.Private,
		Prior: p.Prior, Config: p.Config, Planned: p.Planned,
	}
	draft := *p
	draft.Plan = &request.Plan{Request: req, RequiresReplace: slices.Clone(p.RequiresReplace)}
	return &draft
}
