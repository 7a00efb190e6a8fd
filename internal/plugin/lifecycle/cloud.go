package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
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
	Connect     func(Settings) (C, error)
	Resources   map[string]Resource[C]
	DataSources map[string]DataSource[C]
}

// Part is a [Cloud] with any type of connection.
type Part interface{ mount(*Server) }

// DataSource is a data source of a cloud whose connection is C.
type DataSource[C any] struct {
	Description string
	Schema      map[string]*schema.Schema
	Read        Func[C]
}

func (c Cloud[C]) mount(s *Server) {
	s.provider.Schema[c.Name] = &schema.Schema{
		Type: schema.TypeList, Optional: true, MaxItems: 1, Elem: c.Settings, Description: c.Settings.Description,
	}
	connect := func() (C, error) {
		current := s.run.Load()
		once, _ := current.connections.LoadOrStore(c.Name, sync.OnceValues(func() (C, error) { return c.connect(current.settings) }))
		return once.(func() (C, error))()
	}
	for name, resource := range c.Resources {
		s.provider.ResourcesMap[name] = resource.build(connect)
		t := newResourceType(s.provider.ResourcesMap[name], resource.Keeper)
		t.review = resource.reviewer(connect)
		s.types[name] = t
	}
	for name, source := range c.DataSources {
		s.provider.DataSourcesMap[name] = &schema.Resource{
			Description: source.Description,
			Schema:      source.Schema,
			ReadContext: source.Read.sdk(connect, func(context.Context, *schema.ResourceData) string { return "Cannot read data source " + name }),
		}
	}
}

func (c Cloud[C]) connect(provider Settings) (conn C, err error) {
	// Falling back to the environment in place of an unknown value could reach another cloud.
	if err = ErrSettingsUnknown; provider.value.IsNull() || provider.value.GetAttr(c.Name).IsWhollyKnown() {
		conn, err = c.Connect(provider.Block(c.Name))
	}
	if err != nil {
		err = fmt.Errorf("cannot use %s: %w", c.Name, err)
	}
	return conn, err
}
