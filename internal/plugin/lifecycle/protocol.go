package lifecycle

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
)

type diagnostics = []*tfprotov5.Diagnostic

// guarded serves a request. After a panic it answers with what failed makes of the diagnostic.
func guarded[Request, Response any](
	ctx context.Context, req Request, serve func(context.Context, Request) (*Response, error), failed func(diagnostics) *Response,
) (resp *Response, err error) {
	panicked := crash.Catch(func() error {
		resp, err = serve(ctx, req)
		return nil
	})
	if panicked != nil {
		return failed(diagnostics{{
			Severity: tfprotov5.DiagnosticSeverityError, Summary: crash.Summary, Detail: panicked.Error(),
		}}), nil
	}
	return resp, err
}

// PrepareProviderConfig validates the provider's configuration.
func (s *Server) PrepareProviderConfig(ctx context.Context, req *tfprotov5.PrepareProviderConfigRequest) (*tfprotov5.PrepareProviderConfigResponse, error) {
	return guarded(ctx, req, s.GRPCProviderServer.PrepareProviderConfig, func(d diagnostics) *tfprotov5.PrepareProviderConfigResponse {
		return &tfprotov5.PrepareProviderConfigResponse{Diagnostics: d}
	})
}

// ConfigureProvider keeps the settings for each cloud's first use.
func (s *Server) ConfigureProvider(ctx context.Context, req *tfprotov5.ConfigureProviderRequest) (*tfprotov5.ConfigureProviderResponse, error) {
	return guarded(ctx, req, s.configure, func(d diagnostics) *tfprotov5.ConfigureProviderResponse {
		return &tfprotov5.ConfigureProviderResponse{Diagnostics: d}
	})
}

// ValidateResourceTypeConfig validates a resource's configuration.
func (s *Server) ValidateResourceTypeConfig(ctx context.Context, req *tfprotov5.ValidateResourceTypeConfigRequest) (*tfprotov5.ValidateResourceTypeConfigResponse, error) {
	return guarded(ctx, req, s.GRPCProviderServer.ValidateResourceTypeConfig, func(d diagnostics) *tfprotov5.ValidateResourceTypeConfigResponse {
		return &tfprotov5.ValidateResourceTypeConfigResponse{Diagnostics: d}
	})
}

// ValidateDataSourceConfig validates a data source's configuration.
func (s *Server) ValidateDataSourceConfig(ctx context.Context, req *tfprotov5.ValidateDataSourceConfigRequest) (*tfprotov5.ValidateDataSourceConfigResponse, error) {
	return guarded(ctx, req, s.GRPCProviderServer.ValidateDataSourceConfig, func(d diagnostics) *tfprotov5.ValidateDataSourceConfigResponse {
		return &tfprotov5.ValidateDataSourceConfigResponse{Diagnostics: d}
	})
}

// UpgradeResourceState reads a resource from the state file.
func (s *Server) UpgradeResourceState(ctx context.Context, req *tfprotov5.UpgradeResourceStateRequest) (*tfprotov5.UpgradeResourceStateResponse, error) {
	return guarded(ctx, req, s.GRPCProviderServer.UpgradeResourceState, func(d diagnostics) *tfprotov5.UpgradeResourceStateResponse {
		return &tfprotov5.UpgradeResourceStateResponse{Diagnostics: d}
	})
}

// ImportResourceState starts an import, which a refresh completes.
func (s *Server) ImportResourceState(ctx context.Context, req *tfprotov5.ImportResourceStateRequest) (*tfprotov5.ImportResourceStateResponse, error) {
	ctx, call := s.beginWithoutState(ctx, req.TypeName)
	resp, err := guarded(ctx, req, s.GRPCProviderServer.ImportResourceState, func(d diagnostics) *tfprotov5.ImportResourceStateResponse {
		return &tfprotov5.ImportResourceStateResponse{Diagnostics: d}
	})
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, call.diagnostics...)
	}
	return resp, err
}

// ReadDataSource reads a data source.
func (s *Server) ReadDataSource(ctx context.Context, req *tfprotov5.ReadDataSourceRequest) (*tfprotov5.ReadDataSourceResponse, error) {
	ctx, call := s.beginWithoutState(ctx, req.TypeName)
	resp, err := guarded(ctx, req, s.GRPCProviderServer.ReadDataSource, func(d diagnostics) *tfprotov5.ReadDataSourceResponse {
		return &tfprotov5.ReadDataSourceResponse{Diagnostics: d}
	})
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, call.diagnostics...)
	}
	return resp, err
}

// ReadResource refreshes a resource.
func (s *Server) ReadResource(ctx context.Context, req *tfprotov5.ReadResourceRequest) (*tfprotov5.ReadResourceResponse, error) {
	return guarded(ctx, req, s.refresh, func(d diagnostics) *tfprotov5.ReadResourceResponse {
		return &tfprotov5.ReadResourceResponse{NewState: req.CurrentState, Private: req.Private, Diagnostics: d}
	})
}

// PlanResourceChange lets the SDK plan what it sees, and the keeper the rest.
func (s *Server) PlanResourceChange(ctx context.Context, req *tfprotov5.PlanResourceChangeRequest) (*tfprotov5.PlanResourceChangeResponse, error) {
	return guarded(ctx, req, s.plan, func(d diagnostics) *tfprotov5.PlanResourceChangeResponse {
		return &tfprotov5.PlanResourceChangeResponse{Diagnostics: d}
	})
}
