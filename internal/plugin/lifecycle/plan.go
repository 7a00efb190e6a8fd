package lifecycle

import (
	"context"
	"errors"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-log/tflog"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
)

// plan serves PlanResourceChange. The SDK plans the ordinary arguments, the cloud's
// resource completes that plan, and tfdisk previews or refuses what it does to the disks.
func (s *Server) plan(
	ctx context.Context, in *tfprotov5.PlanResourceChangeRequest,
) (*tfprotov5.PlanResourceChangeResponse, error) {
	t, req, private, err := s.decode(request.Planning, wireRequest{
		typeName: in.TypeName, prior: in.PriorState, config: in.Config, planned: in.ProposedNewState,
		private: in.PriorPrivate,
	})
	if err != nil {
		return nil, err
	}
	p := &Plan{Plan: &request.Plan{Request: req}}
	if current := s.session.Load(); current.refresh.Load() != nil {
		p.quotas = &current.quotas
	}

	out, err := s.planWithSDK(ctx, t, p, in)
	if err != nil {
		return nil, err
	}
	if !p.Failed() {
		t.completePlan(s.session.Load().refresh.Load().ForPlan(ctx), p)
	}
	if !p.Failed() {
		t.planTimeouts(p, private)
	}
	tflog.Debug(ctx, "Planned", map[string]any{"resource": p.Title(), "replaced_by": p.ReplacedBy()})

	out.PlannedState = t.encode(p.Planned)
	out.PlannedPrivate = private.encode(p.Private)
	out.Diagnostics = p.Diagnostics()
	out.RequiresReplace = nil
	for _, path := range p.RequiresReplace {
		out.RequiresReplace = append(out.RequiresReplace, request.WirePath(path))
	}
	return out, nil
}

// planWithSDK turns Terraform's proposal into the SDK's plan. The hidden attributes
// come out as they were, or as unknown on a new resource.
func (s *Server) planWithSDK(
	ctx context.Context, t *resourceType, p *Plan, in *tfprotov5.PlanResourceChangeRequest,
) (*tfprotov5.PlanResourceChangeResponse, error) {
	out, err := s.GRPCProviderServer.PlanResourceChange(ctx, &tfprotov5.PlanResourceChangeRequest{
		TypeName:         in.TypeName,
		Config:           in.Config,
		PriorState:       t.encodeForSDK(p.Prior),
		ProposedNewState: t.encodeForSDK(withoutUnknownTimeouts(p.Planned)),
	})
	if err != nil {
		return nil, err
	}
	p.Add(out.Diagnostics...)
	if p.Failed() || p.Destroying() {
		return out, nil
	}

	if p.Planned, err = t.decode(out.PlannedState); err != nil {
		return nil, err
	}
	for _, path := range out.RequiresReplace {
		p.RequiresReplace = append(p.RequiresReplace, request.PathOf(path))
	}
	if p.Creating() {
		p.SetUnknown(t.hidden()...)
		return out, nil
	}
	for _, name := range t.hidden() {
		p.Set(name, p.Prior.Get(name))
	}
	for name, argument := range t.sdk.Schema {
		correctSDK(p, name, argument)
	}
	return out, nil
}

// correctSDK mends the two ways in which the SDK's plan of an argument is wrong.
func correctSDK(p *Plan, name string, argument *schema.Schema) {
	_, isBlock := argument.Elem.(*schema.Resource)
	switch {
	case argument.StateFunc != nil, argument.ForceNew && argument.Default != nil:
		// ignore_changes arrives as a configuration that repeats the state. The SDK hashes a
		// stored hash once more, or gives an absent value its default, and plans a replacement.
		if p.Config.Get(name).RawEquals(p.Prior.Get(name)) {
			p.Keep(name)
		}
	case argument.Type == schema.TypeSet && argument.Computed && !isBlock:
		// The SDK plans the state's value, which the plan at apply then contradicts.
		if !p.Config.Known(name) {
			p.SetUnknown(name)
		}
	}
}

// completePlan runs the cloud's plan code, and then has the disks previewed or refused.
func (t *resourceType) completePlan(ctx context.Context, p *Plan) {
	if t.blocks != nil {
		p.Blocks, p.Policy = t.blocks.NewPlan(p.Plan, t.env(p.Request)), tfdisk.PolicyOf(p.Request)
		if err := lookUpDisks(ctx, p); err != nil {
			reportPlanError(p, err)
			return
		}
	}
	if t.volume != nil {
		p.Volume, p.Policy = t.volume.NewPlan(p.Plan), tfdisk.PolicyOf(p.Request)
	}
	if t.plan != nil {
		if err := t.plan(ctx, p); err != nil {
			reportPlanError(p, err)
			return
		}
	}
	if p.Blocks != nil {
		p.Blocks.Finish(ctx)
		p.Blocks.ReportUnusable(p.Missing)
	}
	if p.Volume != nil {
		p.Volume.Finish(ctx)
	}
	p.reportMissing()
}

// lookUpDisks is the part of the preflight step that all clouds share.
func lookUpDisks(ctx context.Context, p *Plan) error {
	if p.CountsQuota() { // which holds once for each resource
		p.Blocks.ClaimNames()
	}
	err := p.Blocks.LookUp(ctx)
	if errors.Is(err, ErrSettingsUnknown) {
		p.Blocks.PostponeLookUp()
		return nil
	}
	return err
}

func reportPlanError(p *Plan, err error) {
	verb := "plan"
	if p.Destroying() {
		verb = "destroy"
	}
	var atPath cty.PathError
	errors.As(err, &atPath) // without a path, the error points at the resource
	p.AddError("Cannot "+verb+" "+p.Title(), err.Error(), atPath.Path)
}

// withoutUnknownTimeouts hides timeouts that are not known yet from the SDK, which would try to parse them.
func withoutUnknownTimeouts(proposed attr.Object) attr.Object {
	const name = schema.TimeoutsConfigKey
	if !proposed.Has(name) || proposed.Known(name) {
		return proposed
	}
	return proposed.With(name, cty.NullVal(proposed.Get(name).Type()))
}
