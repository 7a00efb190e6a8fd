package lifecycle

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
)

// This file is the protocol's entry points. None of them lets a panic end the provider.

type diagnostics = []*tfprotov5.Diagnostic

// guarded serves a request. It answers an error or a panic with what failed makes of its diagnostic.
func guarded[In, Out any](
	ctx context.Context, in In, serve func(context.Context, In) (*Out, error), failed func(diagnostics) *Out,
) (out *Out, err error) {
	crashed := crash.Catch(func() error {
		out, err = serve(ctx, in)
		return nil
	})
	report := &tfprotov5.Diagnostic{Severity: tfprotov5.DiagnosticSeverityError}
	switch {
	case crashed != nil:
		report.Summary, report.Detail = crash.Summary, crashed.Error()
	case err != nil:
		report.Summary, report.Detail = "Cannot serve Terraform's request", err.Error()
	default:
		return out, nil
	}
	return failed(diagnostics{report}), nil
}

// GetProviderSchema also asks Terraform to send destroy plans.
func (s *Server) GetProviderSchema(
	ctx context.Context, in *tfprotov5.GetProviderSchemaRequest,
) (*tfprotov5.GetProviderSchemaResponse, error) {
	out, err := s.GRPCProviderServer.GetProviderSchema(ctx, in)
	if err == nil {
		out.ServerCapabilities.PlanDestroy = true
	}
	return out, err
}

// GetMetadata also asks Terraform to send destroy plans.
func (s *Server) GetMetadata(
	ctx context.Context, in *tfprotov5.GetMetadataRequest,
) (*tfprotov5.GetMetadataResponse, error) {
	out, err := s.GRPCProviderServer.GetMetadata(ctx, in)
	if err == nil {
		out.ServerCapabilities.PlanDestroy = true
	}
	return out, err
}

// PrepareProviderConfig validates the provider's configuration.
func (s *Server) PrepareProviderConfig(
	ctx context.Context, in *tfprotov5.PrepareProviderConfigRequest,
) (*tfprotov5.PrepareProviderConfigResponse, error) {
	type response = tfprotov5.PrepareProviderConfigResponse
	failed := func(d diagnostics) *response { return &response{Diagnostics: d} }
	return guarded(ctx, in, s.GRPCProviderServer.PrepareProviderConfig, failed)
}

// ConfigureProvider keeps the settings for each cloud's first use.
func (s *Server) ConfigureProvider(
	ctx context.Context, in *tfprotov5.ConfigureProviderRequest,
) (*tfprotov5.ConfigureProviderResponse, error) {
	type response = tfprotov5.ConfigureProviderResponse
	failed := func(d diagnostics) *response { return &response{Diagnostics: d} }
	return guarded(ctx, in, s.configure, failed)
}

// ValidateResourceTypeConfig validates a resource's configuration.
func (s *Server) ValidateResourceTypeConfig(
	ctx context.Context, in *tfprotov5.ValidateResourceTypeConfigRequest,
) (*tfprotov5.ValidateResourceTypeConfigResponse, error) {
	type response = tfprotov5.ValidateResourceTypeConfigResponse
	failed := func(d diagnostics) *response { return &response{Diagnostics: d} }
	return guarded(ctx, in, s.GRPCProviderServer.ValidateResourceTypeConfig, failed)
}

// ValidateDataSourceConfig validates a data source's configuration.
func (s *Server) ValidateDataSourceConfig(
	ctx context.Context, in *tfprotov5.ValidateDataSourceConfigRequest,
) (*tfprotov5.ValidateDataSourceConfigResponse, error) {
	type response = tfprotov5.ValidateDataSourceConfigResponse
	failed := func(d diagnostics) *response { return &response{Diagnostics: d} }
	return guarded(ctx, in, s.GRPCProviderServer.ValidateDataSourceConfig, failed)
}

// UpgradeResourceState reads a resource from the state file.
func (s *Server) UpgradeResourceState(
	ctx context.Context, in *tfprotov5.UpgradeResourceStateRequest,
) (*tfprotov5.UpgradeResourceStateResponse, error) {
	type response = tfprotov5.UpgradeResourceStateResponse
	failed := func(d diagnostics) *response { return &response{Diagnostics: d} }
	return guarded(ctx, in, s.GRPCProviderServer.UpgradeResourceState, failed)
}

// ImportResourceState starts an import.
func (s *Server) ImportResourceState(
	ctx context.Context, in *tfprotov5.ImportResourceStateRequest,
) (*tfprotov5.ImportResourceStateResponse, error) {
	type response = tfprotov5.ImportResourceStateResponse
	failed := func(d diagnostics) *response { return &response{Diagnostics: d} }
	return guarded(ctx, in, s.importResource, failed)
}

// ReadDataSource reads a data source.
func (s *Server) ReadDataSource(
	ctx context.Context, in *tfprotov5.ReadDataSourceRequest,
) (*tfprotov5.ReadDataSourceResponse, error) {
	type response = tfprotov5.ReadDataSourceResponse
	failed := func(d diagnostics) *response { return &response{Diagnostics: d} }
	return guarded(ctx, in, s.readDataSource, failed)
}

// ReadResource refreshes a resource.
func (s *Server) ReadResource(
	ctx context.Context, in *tfprotov5.ReadResourceRequest,
) (*tfprotov5.ReadResourceResponse, error) {
	type response = tfprotov5.ReadResourceResponse
	failed := func(d diagnostics) *response {
		return &response{NewState: in.CurrentState, Private: in.Private, Diagnostics: d}
	}
	return guarded(ctx, in, s.refresh, failed)
}

// PlanResourceChange plans a create, an update, a replacement or a destroy.
func (s *Server) PlanResourceChange(
	ctx context.Context, in *tfprotov5.PlanResourceChangeRequest,
) (*tfprotov5.PlanResourceChangeResponse, error) {
	type response = tfprotov5.PlanResourceChangeResponse
	failed := func(d diagnostics) *response { return &response{Diagnostics: d} }
	return guarded(ctx, in, s.plan, failed)
}

// ApplyResourceChange applies a planned change.
func (s *Server) ApplyResourceChange(
	ctx context.Context, in *tfprotov5.ApplyResourceChangeRequest,
) (*tfprotov5.ApplyResourceChangeResponse, error) {
	type response = tfprotov5.ApplyResourceChangeResponse
	failed := func(d diagnostics) *response { return &response{Diagnostics: d} }
	return guarded(ctx, in, s.apply, failed)
}
