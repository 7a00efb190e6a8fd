package acctest

import (
	"reflect"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/mitchellh/copystructure"
)

// copySchemasDirectly speeds up tests in process. The SDK copies a type's whole schema for each plan.
// By reflection, that is a third of their time.
func copySchemasDirectly() {
	copystructure.Copiers[reflect.TypeFor[schema.Schema]()] = func(attribute any) (any, error) {
		return *copySchema(attribute.(schema.Schema)), nil
	}
}

func copySchema(attribute schema.Schema) *schema.Schema {
	switch element := attribute.Elem.(type) {
	case *schema.Schema:
		attribute.Elem = copySchema(*element)
	case *schema.Resource:
		block := *element
		block.Schema = make(map[string]*schema.Schema, len(element.Schema))
		for name, nested := range element.Schema {
			block.Schema[name] = copySchema(*nested)
		}
		attribute.Elem = &block
	}
	return &attribute
}
