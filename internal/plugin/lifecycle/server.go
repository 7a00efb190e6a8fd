package lifecycle

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/terraform"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
)

// Server is the SDK's protocol server, wrapped.
type Server struct {
	*schema.GRPCProviderServer
	provider *schema.Provider
	types    map[string]resourceType
	// run is replaced whenever the provider is configured, which under -debug is once for each command.
	run atomic.Pointer[run]
}

// run is what lasts from one configuration of the provider to the next.
type run struct {
	settings    Settings
	connections sync.Map // by cloud, a function that connects once
	// refresh is nil while a change is applied, and after.
	refresh atomic.Pointer[fleet.Refresh]
}

// NewServer assembles a provider from its own settings and its clouds.
func NewServer(settings map[string]*schema.Schema, clouds ...Part) *Server {
	provider := &schema.Provider{Schema: settings, ResourcesMap: map[string]*schema.Resource{}, DataSourcesMap: map[string]*schema.Resource{}}
	s := &Server{GRPCProviderServer: schema.NewGRPCProviderServer(provider), provider: provider, types: map[string]resourceType{}}
	s.run.Store(&run{})
	for _, cloud := range clouds {
		cloud.mount(s)
	}
	return s
}

// Provider returns the SDK's view of the provider, for checking its schema.
// Its resources work only through the server.
func (s *Server) Provider() *schema.Provider { return s.provider }

// GetProviderSchema also asks Terraform to send destroy plans.
func (s *Server) GetProviderSchema(ctx context.Context, req *tfprotov5.GetProviderSchemaRequest) (*tfprotov5.GetProviderSchemaResponse, error) {
	resp, err := s.GRPCProviderServer.GetProviderSchema(ctx, req)
	if err == nil {
		resp.ServerCapabilities.PlanDestroy = true
	}
	return resp, err
}

// GetMetadata also asks Terraform to send destroy plans.
func (s *Server) GetMetadata(ctx context.Context, req *tfprotov5.GetMetadataRequest) (*tfprotov5.GetMetadataResponse, error) {
	resp, err := s.GRPCProviderServer.GetMetadata(ctx, req)
	if err == nil {
		resp.ServerCapabilities.PlanDestroy = true
	}
	return resp, err
}

func (s *Server) configure(ctx context.Context, req *tfprotov5.ConfigureProviderRequest) (*tfprotov5.ConfigureProviderResponse, error) {
	config, err := msgpack.Unmarshal(req.Config.MsgPack, schema.InternalMap(s.provider.Schema).CoreConfigSchema().ImpliedType())
	if err != nil {
		return nil, err
	}
	next := &run{settings: Settings{config}}
	next.refresh.Store(&fleet.Refresh{})
	s.run.Store(next)
	return s.GRPCProviderServer.ConfigureProvider(ctx, req)
}

// begin starts a call, which for any apply is Updating at first. It returns the SDK's share of the private data.
func (s *Server) begin(ctx context.Context, phase Phase, typeName string, prior *tfprotov5.DynamicValue, private []byte) (context.Context, *Call, []byte) {
	call := &Call{Type: typeName, Phase: phase, Provider: s.run.Load().settings}
	t, known := s.types[typeName]
	if !known {
		call.Fail("Unknown resource type", "This provider has no resource type "+typeName+".", nil)
		return ctx, call, nil
	}
	call.Prior = t.decode(call, prior)
	call.loadOrigin()
	keys, _ := splitPrivate(private) // withMemory reports the error
	_, call.Importing = keys[terraform.ImportBeforeReadMetaKey]
	call.loadImported(keys)
	// Another provider passes private data on without keeping it true. An apply's comes from our own plan.
	if !call.Foreign() || phase == Updating {
		call.Memory = keys[memoryKey]
	}
	return context.WithValue(ctx, callKey{}, call), call, withMemory(call, private, nil)
}

// beginWithoutState starts a call about a data source, or about a resource that is not in state yet.
func (s *Server) beginWithoutState(ctx context.Context, typeName string) (context.Context, *Call) {
	call := &Call{Type: typeName, Phase: Refreshing, Provider: s.run.Load().settings}
	return context.WithValue(ctx, callKey{}, call), call
}

// settle completes a state that the SDK made.
func (t resourceType) settle(call *Call, state cty.Value) cty.Value {
	if !state.IsNull() {
		state = With(state, map[string]cty.Value{originAttribute: call.originValue()})
		if t.keeper != nil {
			state = t.keeper.Settle(call, state)
		}
	}
	return state
}
