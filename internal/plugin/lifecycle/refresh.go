package lifecycle

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/terraform"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
)

type readResponse = tfprotov5.ReadResourceResponse

// refresh serves ReadResource. In a large refresh the first read is answered from
// lists, and the cloud is asked directly only if that read finds a change.
func (s *Server) refresh(ctx context.Context, in *tfprotov5.ReadResourceRequest) (out *readResponse, err error) {
	s.session.Load().refresh.Load().Read(ctx, func(ctx context.Context) (unchanged func() bool) {
		out, unchanged, err = s.read(ctx, in)
		return unchanged
	})
	return out, err
}

// read has the SDK call the resource's Read. It also returns a check of whether nothing has changed.
func (s *Server) read(ctx context.Context, in *tfprotov5.ReadResourceRequest) (*readResponse, func() bool, error) {
	failed := func() bool { return false }
	t, req, private, err := s.decode(request.Refreshing, wireRequest{
		typeName: in.TypeName, prior: in.CurrentState, private: in.Private,
	})
	if err != nil {
		return nil, failed, err
	}
	if _, req.Importing = private[terraform.ImportBeforeReadMetaKey]; req.Importing {
		req.MarkImported()
	}
	op := t.newOperation(req)

	out, err := s.GRPCProviderServer.ReadResource(withOperation(ctx, op), &tfprotov5.ReadResourceRequest{
		TypeName:     in.TypeName,
		CurrentState: t.encodeForSDK(op.Prior),
		Private:      private.encode(nil),
	})
	if err != nil {
		return nil, failed, err
	}
	op.Add(out.Diagnostics...)
	state, err := t.decode(out.NewState)
	if err != nil {
		return nil, failed, err
	}
	if !op.Failed() {
		state = t.completeState(op, state)
	}
	out.Diagnostics = op.Diagnostics()
	if op.Failed() {
		out.NewState, out.Private = in.CurrentState, in.Private
		return out, failed, nil
	}

	if _, private, err = splitPrivate(out.Private); err != nil {
		return nil, failed, err
	}
	out.NewState, out.Private = t.encode(state), private.encode(op.Private)
	unchanged := func() bool {
		return attr.Same(op.Prior.Value(), state.Value()) && (op.Blocks == nil || op.Blocks.Unchanged())
	}
	return out, unchanged, nil
}

// importResource serves ImportResourceState. The refresh that follows completes the import.
func (s *Server) importResource(
	ctx context.Context, in *tfprotov5.ImportResourceStateRequest,
) (*tfprotov5.ImportResourceStateResponse, error) {
	t, req, _, err := s.decode(request.Refreshing, wireRequest{typeName: in.TypeName})
	if err != nil {
		return nil, err
	}
	op := t.newOperation(req)
	out, err := s.GRPCProviderServer.ImportResourceState(withOperation(ctx, op), in)
	if err != nil {
		return nil, err
	}
	out.Diagnostics = append(out.Diagnostics, op.Diagnostics()...)
	return out, nil
}

// readDataSource serves ReadDataSource.
func (s *Server) readDataSource(
	ctx context.Context, in *tfprotov5.ReadDataSourceRequest,
) (*tfprotov5.ReadDataSourceResponse, error) {
	t, known := s.dataSources[in.TypeName]
	if !known {
		return nil, fmt.Errorf("this provider has no data source %s", in.TypeName)
	}
	config, err := t.decode(in.Config)
	if err != nil {
		return nil, err
	}
	req := &request.Request{Type: in.TypeName, Provider: s.session.Load().settings, Config: config}
	op := &Operation{Request: req, State: config}
	out, err := s.GRPCProviderServer.ReadDataSource(withOperation(ctx, op), in)
	if err != nil {
		return nil, err
	}
	out.Diagnostics = append(out.Diagnostics, op.Diagnostics()...)
	return out, nil
}
