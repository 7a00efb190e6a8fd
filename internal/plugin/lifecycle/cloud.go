package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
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
	Store       func(conn C, req *request.Request) tfdisk.Store
	Resources   map[string]Resource[C]
	DataSources map[string]DataSource[C]
}

// AnyCloud is a [Cloud] with any type of connection.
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
	for name, resource := range c.Resources {
		t := newResourceType(resource.forSDK(connect))
		t.blocks, t.volume, t.amendState = resource.Blocks, resource.Volume, resource.AmendState
		t.env = func(req *request.Request) tfdisk.Env { return c.env(s.session.Load(), req) }
		if resource.Plan != nil {
			t.plan = func(ctx context.Context, p *Plan) error { return resource.Plan(ctx, p, connect) }
		}
		s.resources[name] = t
		s.provider.ResourcesMap[name] = t.sdk
	}
	for name, source := range c.DataSources {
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
	return tfdisk.Env{Peers: &current.peers, Store: service(c, current, req, c.Store)}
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
