package lifecycle

import (
	"context"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func (s *Server) plan(ctx context.Context, req *tfprotov5.PlanResourceChangeRequest) (*tfprotov5.PlanResourceChangeResponse, error) {
	ctx, call, private := s.begin(ctx, Planning, req.TypeName, req.PriorState, req.PriorPrivate)
	if call.Failed() {
		return &tfprotov5.PlanResourceChangeResponse{Diagnostics: call.diagnostics}, nil
	}
	t := s.types[req.TypeName]
	call.Config = t.decode(call, req.Config)
	s.checkTimeouts(call)
	proposed := withoutUnknownTimeouts(t.decode(call, req.ProposedNewState))
	proposed = t.review(ctx, keepChosen(s.provider.ResourcesMap[req.TypeName].Schema, call.Prior, proposed))
	if t.keeper != nil && !proposed.IsNull() {
		proposed = t.keeper.Propose(call, proposed)
	}

	inner := *req
	inner.PriorState, inner.ProposedNewState, inner.PriorPrivate = t.forSDK(call, call.Prior), t.forSDK(call, proposed), private
	resp, err := s.GRPCProviderServer.PlanResourceChange(ctx, &inner)
	if err != nil {
		return nil, err
	}
	if call.add(resp.Diagnostics...); !call.Failed() {
		t.completePlan(call, resp)
		s.planTimeouts(call, resp)
	}
	resp.Diagnostics = call.diagnostics
	return resp, nil
}

func (t resourceType) completePlan(call *Call, resp *tfprotov5.PlanResourceChangeResponse) {
	planned := t.decode(call, resp.PlannedState)
	if !planned.IsNull() {
		origin := cty.UnknownVal(cty.Map(cty.String))
		if !call.Prior.IsNull() {
			origin = call.Prior.GetAttr(originAttribute)
		}
		planned = With(planned, map[string]cty.Value{originAttribute: origin})
	}
	if t.keeper != nil {
		// Terraform replaces a resource only for an attribute that has changed.
		replacing := !call.Prior.IsNull() && slices.ContainsFunc(resp.RequiresReplace, func(path *tftypes.AttributePath) bool {
			return differsAt(call.Prior, planned, path)
		})
		var replaceFor string
		if planned, replaceFor = t.keeper.Planned(call, planned, replacing); replaceFor != "" {
			resp.RequiresReplace = append(resp.RequiresReplace, tftypes.NewAttributePath().WithAttributeName(replaceFor))
		}
	}
	if len(call.recorded) > 0 {
		planned = With(planned, call.recorded)
	}
	resp.PlannedState, resp.PlannedPrivate = t.encode(call, planned), withMemory(call, resp.PlannedPrivate, call.Memory)
}

func differsAt(prior, planned cty.Value, wire *tftypes.AttributePath) bool {
	var path cty.Path
	for _, step := range wire.Steps() {
		switch step := step.(type) {
		case tftypes.AttributeName:
			path = path.GetAttr(string(step))
		case tftypes.ElementKeyInt:
			path = path.IndexInt(int(step))
		case tftypes.ElementKeyString:
			path = path.IndexString(string(step))
		}
	}
	before, errBefore := path.Apply(prior)
	after, errAfter := path.Apply(planned)
	if errBefore != nil || errAfter != nil {
		return errBefore == nil && !before.IsNull() || errAfter == nil && !after.IsNull()
	}
	return !before.RawEquals(after)
}
