package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/inventory"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
)

// ErrSettingsUnknown is the error of connecting while the cloud's provider
// settings depend on values that are not known until apply.
var ErrSettingsUnknown = errors.New("its provider settings are not known until apply")

// Cloud is everything that one cloud adds to the provider. C is its connection.
type Cloud[C any] struct {
	// Name is the name of its block in the provider's configuration.
	Name     string
	Settings *schema.Resource
	// Connect builds the connection, once, on first use. It sends no request.
	Connect func(settings attr.Object) (C, error)
	// Store gives one VM's request the disks that exist apart from any VM. It sends no request.
	Store func(conn C, req *request.Request) tfdisk.Store
	// Snapshots does the same for copies of disks, and for a request about any type.
	Snapshots func(conn C, req *request.Request) tfdisk.Snapshots
	// Inventory, if set, lets the audit command read a region, which is "" for the default. It sends no request.
	Inventory   func(conn C, region string) inventory.Inventory
	Resources   map[string]Resource[C]
	DataSources map[string]DataSource[C]
}

// AnyCloud is a [Cloud] with any type of connection, or the [Common] types.
type AnyCloud interface{ register(*Server) }

// DataSource is a data source of a cloud whose connection is C.
type DataSource[C any] struct {
	Description string
	Schema      map[string]*schema.Schema
	Read        Func[C]
}

func (c Cloud[C]) register(s *Server) {
	s.provider.Schema[c.Name] = &schema.Schema{
		Type:        schema.TypeList,
		Optional:    true,
		MaxItems:    1,
		Elem:        c.Settings,
		Description: c.Settings.Description,
	}
	connect := func() (C, error) { return c.connection(s.session.Load()) }
	s.clouds[c.Name] = func(req *request.Request) tfdisk.Env { return c.env(s.session.Load(), req) }
	registerTypes(s, c.Resources, c.DataSources, connect, s.clouds[c.Name])
	c.registerInventory(s)
}

// Clouds gives a request the environment of each cloud, by the cloud's name.
type Clouds map[string]func(*request.Request) tfdisk.Env

// Common holds the types that work on whichever cloud they name.
type Common struct {
	Resources   map[string]Resource[Clouds]
	DataSources map[string]DataSource[Clouds]
}

func (c Common) register(s *Server) {
	registerTypes(s, c.Resources, c.DataSources, func() (Clouds, error) { return s.clouds, nil }, nil)
}

func registerTypes[C any](
	s *Server, resources map[string]Resource[C], sources map[string]DataSource[C],
	connect Connect[C], env func(*request.Request) tfdisk.Env,
) {
	for name, resource := range resources {
		t := newResourceType(resource.forSDK(connect))
		t.blocks, t.volume, t.amendState = resource.Blocks, resource.Volume, resource.AmendState
		t.env = env
		if resource.Plan != nil {
			t.plan = func(ctx context.Context, p *Plan) error { return resource.Plan(ctx, p, connect) }
		}
		s.resources[name] = t
		s.provider.ResourcesMap[name] = t.sdk
	}
	for name, source := range sources {
		t := newResourceType(&schema.Resource{
			Description: source.Description,
			Schema:      source.Schema,
			ReadContext: sdkFuncOf("read data source", source.Read, connect),
		})
		s.dataSources[name] = t
		s.provider.DataSourcesMap[name] = t.sdk
	}
}

func (c Cloud[C]) env(current *session, req *request.Request) tfdisk.Env {
	return tfdisk.Env{
		Cloud:     c.Name,
		Peers:     &current.peers,
		Store:     service(c, current, req, c.Store),
		Snapshots: service(c, current, req, c.Snapshots),
	}
}

// service returns a function that connects, and builds one of the cloud's services for a request.
func service[C, S any](
	c Cloud[C], current *session, req *request.Request, build func(C, *request.Request) S,
) func() (S, error) {
	return func() (built S, err error) {
		if build == nil {
			return built, fmt.Errorf("%s does not support this", c.Name)
		}
		conn, err := c.connection(current)
		if err != nil {
			return built, err
		}
		return build(conn, req), nil
	}
}

// connection connects once in a session, and then returns that result.
func (c Cloud[C]) connection(current *session) (C, error) {
	once, _ := current.connections.LoadOrStore(c.Name, sync.OnceValues(func() (C, error) {
		conn, err := c.connect(current.settings)
		if err != nil {
			return conn, fmt.Errorf("cannot use %s: %w", c.Name, err)
		}
		return conn, nil
	}))
	return once.(func() (C, error))()
}

func (c Cloud[C]) connect(provider attr.Object) (C, error) {
	// Falling back to the environment in place of an unknown value could reach another cloud.
	if !provider.Known(c.Name) {
		var none C
		return none, ErrSettingsUnknown
	}
	return c.Connect(provider.Block(c.Name))
}
