package lifecycle

import (
	"context"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// lastReadLimit bounds the read that follows a failure.
const lastReadLimit = 30 * time.Second

// ApplyResourceChange applies a change, and returns true state however it ends.
func (s *Server) ApplyResourceChange(ctx context.Context, req *tfprotov5.ApplyResourceChangeRequest) (*tfprotov5.ApplyResourceChangeResponse, error) {
	s.run.Load().refresh.Store(nil)
	ctx, call, private := s.begin(wait.Interruptible(ctx), Updating, req.TypeName, req.PriorState, req.PlannedPrivate)
	apply := func(ctx context.Context, req *tfprotov5.ApplyResourceChangeRequest) (*tfprotov5.ApplyResourceChangeResponse, error) {
		return s.apply(ctx, call, req, private)
	}
	return guarded(ctx, req, apply, func(crashed diagnostics) *tfprotov5.ApplyResourceChangeResponse {
		call.add(crashed...)
		return s.afterCrash(call)
	})
}

// afterCrash keeps an object in state as it was, or puts a new one there by its id.
func (s *Server) afterCrash(call *Call) *tfprotov5.ApplyResourceChangeResponse {
	resp := untouched(call)
	if call.newID != "" {
		known := map[string]cty.Value{"id": cty.StringVal(call.newID), originAttribute: call.originValue()}
		resp.NewState = s.types[call.Type].encode(call, With(cty.UnknownAsNull(call.Planned), known))
	}
	return resp
}

func (s *Server) apply(ctx context.Context, call *Call, req *tfprotov5.ApplyResourceChangeRequest, private []byte) (*tfprotov5.ApplyResourceChangeResponse, error) {
	t := s.types[req.TypeName]
	if !call.Failed() {
		call.Planned = t.decode(call, req.PlannedState)
	}
	// A plan that failed to decode is null, and must not pass for a destroy.
	if call.Failed() {
		return untouched(call), nil
	}
	switch {
	case call.Planned.IsNull():
		call.Phase = Deleting
	case call.Prior.IsNull():
		call.Phase = Creating
	}

	inner := *req
	inner.PriorState, inner.PlannedState, inner.PlannedPrivate = t.forSDK(call, call.Prior), t.forSDK(call, call.Planned), private
	resp, err := s.GRPCProviderServer.ApplyResourceChange(ctx, &inner)
	if err != nil {
		return nil, err
	}
	call.add(resp.Diagnostics...)
	if call.Phase == Deleting {
		if resp.Diagnostics = call.diagnostics; call.Failed() {
			return untouched(call), nil
		}
		return resp, nil
	}

	state := t.decode(call, resp.NewState)
	if call.Failed() {
		// The SDK answers a failed update with the planned values.
		if call.Phase == Updating {
			state = call.Prior
		}
		state = s.lastRead(ctx, call, state, private)
	}
	resp.NewState = t.encode(call, t.settle(call, state))
	resp.Private = withMemory(call, resp.Private, call.Memory)
	resp.Diagnostics = call.diagnostics
	return resp, nil
}

// untouched is an error without a state, for which Terraform keeps the object as it
// was. The prior state would not do: a replacement's private data is its successor's.
func untouched(call *Call) *tfprotov5.ApplyResourceChangeResponse {
	return &tfprotov5.ApplyResourceChangeResponse{Diagnostics: call.diagnostics}
}

// lastRead returns what the cloud shows after a failure, or state if it cannot be read.
func (s *Server) lastRead(ctx context.Context, call *Call, state cty.Value, private []byte) cty.Value {
	if state.IsNull() {
		return state
	}
	detached, release := wait.Outlive(ctx)
	defer release()
	detached, cancel := context.WithTimeout(detached, lastReadLimit)
	defer cancel()

	t := s.types[call.Type]
	resp, err := s.GRPCProviderServer.ReadResource(detached, &tfprotov5.ReadResourceRequest{
		TypeName: call.Type, CurrentState: t.forSDK(call, state), Private: private,
	})
	if err != nil || hasError(resp.Diagnostics) {
		return state
	}
	// Terraform takes no null from a failed update. The next refresh sees to that.
	if read := t.decode(call, resp.NewState); !read.IsNull() || call.Phase == Creating {
		return read
	}
	return state
}
