package lifecycle

import (
	"context"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
)

func (s *Server) refresh(ctx context.Context, req *tfprotov5.ReadResourceRequest) (resp *tfprotov5.ReadResourceResponse, err error) {
	s.run.Load().refresh.Load().Read(ctx, func(ctx context.Context) (unchanged func() bool) {
		ctx, call, private := s.begin(ctx, Refreshing, req.TypeName, req.CurrentState, req.Private)
		remembered := call.Memory
		var state cty.Value
		resp, state, err = s.read(ctx, call, req, private)
		return func() bool {
			keeper := s.types[req.TypeName].keeper
			return err == nil && !call.Failed() && sameState(call.Prior, state) && (keeper == nil || keeper.Confirms(call, remembered))
		}
	})
	return resp, err
}

func (s *Server) read(ctx context.Context, call *Call, req *tfprotov5.ReadResourceRequest, private []byte) (*tfprotov5.ReadResourceResponse, cty.Value, error) {
	if call.Failed() {
		return &tfprotov5.ReadResourceResponse{Diagnostics: call.diagnostics}, cty.NilVal, nil
	}
	t, inner := s.types[req.TypeName], *req
	inner.CurrentState, inner.Private = t.forSDK(call, call.Prior), private
	resp, err := s.GRPCProviderServer.ReadResource(ctx, &inner)
	if err != nil {
		return nil, cty.NilVal, err
	}
	var state cty.Value
	if call.add(resp.Diagnostics...); !call.Failed() {
		state = t.settle(call, t.decode(call, resp.NewState))
		resp.NewState, resp.Private = t.encode(call, state), withMemory(call, resp.Private, call.Memory)
	}
	if resp.Diagnostics = call.diagnostics; call.Failed() {
		resp.NewState, resp.Private = req.CurrentState, req.Private
	}
	return resp, state, nil
}

// sameState allows for the SDK, whose first refresh turns the nulls of an apply into empty values.
func sameState(before, after cty.Value) bool {
	switch kind := after.Type(); {
	case after.IsNull():
		return before.IsNull()
	case before.IsNull():
		return kind.IsCollectionType() && after.LengthInt() == 0 || after.RawEquals(cty.StringVal("")) || after.RawEquals(cty.Zero) || after.RawEquals(cty.False)
	case kind.IsObjectType():
		for name := range kind.AttributeTypes() {
			if !sameState(before.GetAttr(name), after.GetAttr(name)) {
				return false
			}
		}
		return true
	case kind.IsListType(), kind.IsSetType():
		return slices.EqualFunc(before.AsValueSlice(), after.AsValueSlice(), sameState)
	default:
		return before.RawEquals(after)
	}
}
