package sweep_test

import (
	"os"
	"reflect"
	"runtime/debug"
	"testing"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/mitchellh/copystructure"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
)

var soak = os.Getenv("MULTIDISK_SOAK") != ""

func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	// The SDK copies a type's whole schema for each plan. By reflection, that is a third of the sweep's time.
	copystructure.Copiers[reflect.TypeFor[schema.Schema]()] = func(attribute any) (any, error) {
		return *copySchema(attribute.(schema.Schema)), nil
	}
	acctest.InProcess(m)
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
