package lifecycle

import (
	"context"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// lastReadLimit bounds the read that follows a failure.
const lastReadLimit = 30 * time.Second

type applyResponse = tfprotov5.ApplyResourceChangeResponse

// apply serves ApplyResourceChange, and returns true state however it ends.
func (s *Server) apply(ctx context.Context, in *tfprotov5.ApplyResourceChangeRequest) (*applyResponse, error) {
	s.session.Load().refresh.Store(nil)
	defer s.session.Load().peers.Work()()
	t, req, private, err := s.decode(request.Updating, wireRequest{
		typeName: in.TypeName, prior: in.PriorState, config: in.Config, planned: in.PlannedState,
		private: in.PlannedPrivate,
	})
	if err != nil {
		return nil, err
	}
	switch {
	case req.Planned.IsNull():
		req.Phase = request.Deleting
	case req.Prior.IsNull():
		req.Phase = request.Creating
	}
	op := t.newOperation(req)
	if req.Phase == request.Creating {
		clear(req.Private) // it may be about the object that this one replaces
	}
	if err := takeReplacement(req); err != nil {
		op.AddError("Cannot delete "+op.Title(), err.Error(), nil)
		return untouched(op), nil
	}
	ctx = withOperation(wait.Interruptible(ctx), op)

	var out *applyResponse
	crashed := crash.Catch(func() error {
		out, err = s.applyOperation(ctx, t, op, private)
		return nil
	})
	if crashed != nil {
		op.AddError(crash.Summary, crashed.Error(), nil)
		return t.afterCrash(op), nil
	}
	return out, err
}

// applyOperation has the SDK call the resource's Create, Update or Delete.
func (s *Server) applyOperation(
	ctx context.Context, t *resourceType, op *Operation, private sdkPrivate,
) (*applyResponse, error) {
	out, err := s.GRPCProviderServer.ApplyResourceChange(ctx, &tfprotov5.ApplyResourceChangeRequest{
		TypeName:       op.Type,
		Config:         t.encode(op.Config),
		PriorState:     t.encodeForSDK(op.Prior),
		PlannedState:   t.encodeForSDK(op.Planned),
		PlannedPrivate: private.encode(nil),
	})
	if err != nil {
		return nil, err
	}
	op.Add(out.Diagnostics...)
	if op.Phase == request.Deleting {
		if op.Failed() {
			return untouched(op), nil
		}
		out.Diagnostics = op.Diagnostics()
		return out, nil
	}

	state, err := t.decode(out.NewState)
	if err != nil {
		return nil, err
	}
	if op.Failed() {
		if op.Phase == request.Updating {
			state = op.Prior // the SDK answers a failed update with the planned values
		}
		state = s.readAfterFailure(ctx, t, op, state, private)
	}
	out.NewState = t.encode(t.completeState(op, state))
	if _, private, err = splitPrivate(out.Private); err != nil {
		return nil, err
	}
	out.Private = private.encode(op.Private)
	out.Diagnostics = op.Diagnostics()
	return out, nil
}

// untouched is an error without a state, for which Terraform keeps the object as it
// was. The prior state would not do: a replacement's private data is its successor's.
func untouched(op *Operation) *applyResponse {
	return &applyResponse{Diagnostics: op.Diagnostics()}
}

// afterCrash keeps an object in state as it was, or puts a new one there by its id.
func (t *resourceType) afterCrash(op *Operation) *applyResponse {
	out := untouched(op)
	if op.Phase == request.Creating && op.ID() != "" {
		state := attr.ObjectOf(cty.UnknownAsNull(op.Planned.Value()))
		out.NewState = t.encode(state.With("id", cty.StringVal(op.ID())).With(originAttribute, op.originValue()))
	}
	return out
}

// readAfterFailure returns what the cloud shows, or state if it cannot be read.
func (s *Server) readAfterFailure(
	ctx context.Context, t *resourceType, op *Operation, state attr.Object, private sdkPrivate,
) attr.Object {
	if state.IsNull() {
		return state
	}
	ctx, release := wait.Outlive(ctx)
	defer release()
	ctx, cancel := context.WithTimeout(ctx, lastReadLimit)
	defer cancel()

	op.State = state
	out, err := s.GRPCProviderServer.ReadResource(ctx, &tfprotov5.ReadResourceRequest{
		TypeName:     op.Type,
		CurrentState: t.encodeForSDK(state),
		Private:      private.encode(nil),
	})
	if err != nil || request.HasError(out.Diagnostics) {
		return state
	}
	read, err := t.decode(out.NewState)
	// Terraform takes no null from a failed update. The next refresh sees to that.
	if err != nil || read.IsNull() && op.Phase == request.Updating {
		return state
	}
	return read
}

func (t *resourceType) newOperation(req *request.Request) *Operation {
	op := &Operation{Request: req, State: expectedState(req), id: req.Prior.String("id")}
	op.loadOrigin()
	if t.blocks != nil {
		op.Blocks = t.blocks.NewOperation(req, t.env(req))
	}
	if t.volume != nil {
		op.Volume = t.volume.NewOperation(req, t.env(req))
	}
	return op
}

// expectedState is the value of [Operation.State].
func expectedState(req *request.Request) attr.Object {
	if req.Planned.IsNull() {
		return req.Prior
	}
	last := map[string]cty.Value{}
	for name, value := range req.Planned.Value().AsValueMap() {
		if !value.IsKnown() {
			last[name] = req.Prior.Get(name)
		}
	}
	return req.Planned.WithAll(last)
}

// completeState adds the hidden attributes to a state that the SDK made.
func (t *resourceType) completeState(op *Operation, state attr.Object) attr.Object {
	if state.IsNull() {
		return state
	}
	state = state.With(originAttribute, op.originValue())
	if op.Blocks != nil {
		state = op.Blocks.Finish(state)
	}
	if op.Volume != nil {
		state = op.Volume.Finish(state)
	}
	if t.amendState != nil {
		state = t.amendState(op, state)
	}
	return state
}
