package minitf

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/dynblock"
	"github.com/hashicorp/hcl/v2/hcldec"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/multidisk/terraform-provider-multidisk/provider"
)

// resourceSchema is a resource type, or the provider's own settings.
type resourceSchema struct {
	block  *tfprotov5.SchemaBlock
	spec   hcldec.Spec
	object cty.Type
}

// schemas holds each resource type's schema, and the provider's under "".
var schemas = sync.OnceValue(func() map[string]resourceSchema {
	response := must(provider.New().GetProviderSchema(context.Background(), &tfprotov5.GetProviderSchemaRequest{}))
	all := map[string]resourceSchema{"": newSchema(response.Provider)}
	for name, schema := range response.ResourceSchemas {
		all[name] = newSchema(schema)
	}
	return all
})

func typeOf(address string) string {
	name, _, _ := strings.Cut(address, ".")
	return name
}

func schemaOf(address string) resourceSchema { return schemas()[typeOf(address)] }

func newSchema(schema *tfprotov5.Schema) resourceSchema {
	spec := specOf(schema.Block)
	return resourceSchema{schema.Block, spec, hcldec.ImpliedType(spec)}
}

// specOf requires nothing, since the provider's validation reports what is missing.
func specOf(block *tfprotov5.SchemaBlock) hcldec.Spec {
	spec := hcldec.ObjectSpec{}
	for _, attribute := range block.Attributes {
		kind := must(ctyjson.UnmarshalType(must(json.Marshal(attribute.Type))))
		spec[attribute.Name] = &hcldec.AttrSpec{Name: attribute.Name, Type: kind}
	}
	for _, nested := range block.BlockTypes {
		name, inner := nested.TypeName, specOf(nested.Block)
		switch nested.Nesting {
		case tfprotov5.SchemaNestedBlockNestingModeList:
			spec[name] = &hcldec.BlockListSpec{TypeName: name, Nested: inner}
		case tfprotov5.SchemaNestedBlockNestingModeSet:
			spec[name] = &hcldec.BlockSetSpec{TypeName: name, Nested: inner}
		default:
			spec[name] = &hcldec.BlockSpec{TypeName: name, Nested: inner}
		}
	}
	return spec
}

// Unknown returns an expression with the value of the given one, which no plan
// knows and the apply does. It means the same to the real Terraform.
func Unknown(expression string) string {
	return fmt.Sprintf(`[%s][timestamp() == "" ? 1 : 0]`, expression)
}

// The scopes differ in timestamp(), the one function there is.
var (
	planScope  = scopeAt(cty.UnknownVal(cty.String))
	applyScope = scopeAt(cty.StringVal("2000-01-01T00:00:00Z"))
)

func scopeAt(now cty.Value) *hcl.EvalContext {
	timestamp := function.New(&function.Spec{
		Type: function.StaticReturnType(cty.String),
		Impl: func([]cty.Value, cty.Type) (cty.Value, error) { return now, nil },
	})
	return &hcl.EvalContext{Functions: map[string]function.Function{"timestamp": timestamp}}
}

func parse(text string) *hclsyntax.Body {
	file, diagnostics := hclsyntax.ParseConfig([]byte(text), "main.tf", hcl.InitialPos)
	if diagnostics.HasErrors() {
		panic(fmt.Sprintf("%v in:\n%s", diagnostics, text))
	}
	return file.Body.(*hclsyntax.Body)
}

func (s resourceSchema) decode(body hcl.Body, scope *hcl.EvalContext) cty.Value {
	value, diagnostics := hcldec.Decode(dynblock.Expand(body, scope), s.spec, scope)
	check(diagnostics)
	return value
}

// resourceConfig is a resource block.
type resourceConfig struct {
	// atPlan is the value of the arguments at plan.
	atPlan    cty.Value
	arguments hcl.Body
	ignored   ignoreChanges
}

var metaArguments = &hcl.BodySchema{
	Attributes: []hcl.AttributeSchema{{Name: "provider"}},
	Blocks:     []hcl.BlockHeaderSchema{{Type: "lifecycle"}},
}

func (s resourceSchema) readResource(body hcl.Body) *resourceConfig {
	meta, arguments, diagnostics := body.PartialContent(metaArguments)
	check(diagnostics)
	config := &resourceConfig{atPlan: s.decode(arguments, planScope), arguments: arguments}
	for _, lifecycle := range meta.Blocks {
		config.ignored = readIgnoreChanges(lifecycle.Body)
	}
	return config
}

func check(diagnostics hcl.Diagnostics) {
	if diagnostics.HasErrors() {
		panic(diagnostics)
	}
}

// must is for errors that only a mistake in a test can cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
