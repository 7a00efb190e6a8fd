package adopt

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/multidisk/terraform-provider-multidisk/provider"
)

// catalog is what the provider's schema says.
type catalog struct {
	// types gives the cloud of each type, by kind of block: "resource" or "data".
	types map[string]map[string]string
	// settings gives each cloud's block in the provider's configuration.
	settings map[string]*tfprotov5.SchemaBlock
	// sensitive holds the name of every argument that is marked so anywhere.
	sensitive map[string]bool
}

func readCatalog() (catalog, error) {
	c := catalog{map[string]map[string]string{}, map[string]*tfprotov5.SchemaBlock{}, map[string]bool{}}
	schema, err := provider.New().GetProviderSchema(context.Background(), &tfprotov5.GetProviderSchemaRequest{})
	if err != nil {
		return c, fmt.Errorf("reading the provider's schema: %w", err)
	}
	c.findSensitive(schema.Provider.Block)
	kinds := map[string]map[string]*tfprotov5.Schema{
		"resource": schema.ResourceSchemas,
		"data":     schema.DataSourceSchemas,
	}
	for kind, types := range kinds {
		c.types[kind] = map[string]string{}
		for name, typ := range types {
			cloud, _, _ := strings.Cut(name, "_")
			c.types[kind][name] = cloud
			c.settings[cloud] = nestedSchema(schema.Provider.Block, cloud)
			c.findSensitive(typ.Block)
		}
	}
	return c, nil
}

func (c catalog) findSensitive(block *tfprotov5.SchemaBlock) {
	for _, attribute := range block.Attributes {
		if attribute.Sensitive {
			c.sensitive[attribute.Name] = true
		}
	}
	for _, nested := range block.BlockTypes {
		c.findSensitive(nested.Block)
	}
}

func nestedSchema(block *tfprotov5.SchemaBlock, name string) *tfprotov5.SchemaBlock {
	for _, nested := range block.BlockTypes {
		if nested.TypeName == name {
			return nested.Block
		}
	}
	return nil
}
