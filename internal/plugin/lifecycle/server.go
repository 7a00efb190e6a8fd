package lifecycle

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/inventory"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
)

// Server is the SDK's protocol server, wrapped.
type Server struct {
	*schema.GRPCProviderServer
	provider               *schema.Provider
	resources, dataSources map[string]*resourceType
	clouds                 Clouds
	inventories            map[string]func(region string) (inventory.Inventory, error)
	// session is replaced whenever the provider is configured, which under -debug is once for each command.
	session atomic.Pointer[session]
}

// session is what lasts from one configuration of the provider to the next.
type session struct {
	settings    attr.Object
	connections sync.Map // by cloud, a function that connects once
	// refresh is nil while a change is applied, and after.
	refresh atomic.Pointer[fleet.Refresh]
	quotas  quotaLedger
	peers   tfdisk.Peers
}

// NewServer assembles a provider from its own settings and its clouds.
func NewServer(settings map[string]*schema.Schema, clouds ...AnyCloud) *Server {
	provider := &schema.Provider{
		Schema:         settings,
		ResourcesMap:   map[string]*schema.Resource{},
		DataSourcesMap: map[string]*schema.Resource{},
	}
	s := &Server{
		GRPCProviderServer: schema.NewGRPCProviderServer(provider),
		provider:           provider,
		clouds:             Clouds{},
		inventories:        map[string]func(string) (inventory.Inventory, error){},
		resources:          map[string]*resourceType{},
		dataSources:        map[string]*resourceType{},
	}
	s.session.Store(&session{})
	for _, cloud := range clouds {
		cloud.register(s)
	}
	return s
}

// Provider returns the SDK's view of the provider, for checking its schema.
// Its resources work only through the server.
func (s *Server) Provider() *schema.Provider { return s.provider }

func (s *Server) configure(
	ctx context.Context, in *tfprotov5.ConfigureProviderRequest,
) (*tfprotov5.ConfigureProviderResponse, error) {
	kind := schema.InternalMap(s.provider.Schema).CoreConfigSchema().ImpliedType()
	config, err := msgpack.Unmarshal(in.Config.MsgPack, kind)
	if err != nil {
		return nil, err
	}
	next := &session{settings: attr.ObjectOf(config)}
	next.refresh.Store(&fleet.Refresh{})
	s.session.Store(next)
	return s.GRPCProviderServer.ConfigureProvider(ctx, in)
}

// wireRequest is what the protocol's requests about a resource have in common.
type wireRequest struct {
	typeName               string
	prior, config, planned *tfprotov5.DynamicValue
	private                []byte
}

// decode turns a request about a resource into its typed form.
func (s *Server) decode(phase request.Phase, in wireRequest) (*resourceType, *request.Request, sdkPrivate, error) {
	t, known := s.resources[in.typeName]
	if !known {
		return nil, nil, nil, fmt.Errorf("this provider has no resource type %s", in.typeName)
	}
	req := &request.Request{Type: in.typeName, Phase: phase, Provider: s.session.Load().settings}
	var err error
	if req.Prior, err = t.decode(in.prior); err != nil {
		return nil, nil, nil, err
	}
	if req.Config, err = t.decode(in.config); err != nil {
		return nil, nil, nil, err
	}
	if req.Planned, err = t.decode(in.planned); err != nil {
		return nil, nil, nil, err
	}
	var private sdkPrivate
	if req.Private, private, err = splitPrivate(in.private); err != nil {
		return nil, nil, nil, err
	}
	req.WrittenByUpstream = !req.Prior.IsNull() && !req.Prior.IsSet(originAttribute)
	// Another provider passes private data on without keeping it true. An apply's comes from our own plan.
	if req.WrittenByUpstream && (phase == request.Refreshing || phase == request.Planning) {
		clear(req.Private)
	}
	return t, req, private, nil
}
