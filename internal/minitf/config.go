package minitf

import (
	"encoding/json"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	hcljson "github.com/zclconf/go-cty/cty/json"
)

// resourceSchema is a resource type, or the provider's own settings.
type resourceSchema struct {
	block  *tfprotov5.SchemaBlock
	object cty.Type
}

func newSchema(schema *tfprotov5.Schema) resourceSchema {
	return resourceSchema{schema.Block, must(ctyjson.UnmarshalType(must(json.Marshal(schema.ValueType()))))}
}

func parse(text string) *hclsyntax.Body {
	file, diagnostics := hclsyntax.ParseConfig([]byte(text), "main.tf", hcl.InitialPos)
	if diagnostics.HasErrors() {
		panic(fmt.Sprintf("%v in:\n%s", diagnostics, text))
	}
	return file.Body.(*hclsyntax.Body)
}

func (s resourceSchema) decode(body *hclsyntax.Body) cty.Value {
	return must(ctyjson.Unmarshal(must(json.Marshal(toJSON(body, s.block))), s.object))
}

func toJSON(body *hclsyntax.Body, block *tfprotov5.SchemaBlock) map[string]any {
	object := map[string]any{}
	for name, attribute := range body.Attributes {
		if name == "provider" {
			continue
		}
		value, diagnostics := attribute.Expr.Value(nil)
		if diagnostics.HasErrors() {
			panic(diagnostics)
		}
		object[name] = hcljson.SimpleJSONValue{Value: value}
	}
	for _, nested := range block.BlockTypes {
		list := []any{}
		for _, written := range body.Blocks {
			if written.Type == nested.TypeName {
				list = append(list, toJSON(written.Body, nested.Block))
			}
		}
		if nested.Nesting != tfprotov5.SchemaNestedBlockNestingModeSingle {
			object[nested.TypeName] = list
		} else if len(list) > 0 {
			object[nested.TypeName] = list[0]
		}
	}
	return object
}

// propose fills a configuration's unset computed attributes from the prior
// state. Like Terraform, it pairs the blocks of a list by position.
func propose(block *tfprotov5.SchemaBlock, prior, config cty.Value) cty.Value {
	if prior.IsNull() || config.IsNull() {
		return config
	}
	values := config.AsValueMap()
	for _, attribute := range block.Attributes {
		if attribute.Computed && values[attribute.Name].IsNull() {
			values[attribute.Name] = prior.GetAttr(attribute.Name)
		}
	}
	for _, nested := range block.BlockTypes {
		before := prior.GetAttr(nested.TypeName)
		if nested.Nesting != tfprotov5.SchemaNestedBlockNestingModeList || before.IsNull() || values[nested.TypeName].LengthInt() == 0 {
			continue
		}
		blocks := values[nested.TypeName].AsValueSlice()
		for i, last := range before.AsValueSlice() {
			if i < len(blocks) {
				blocks[i] = propose(nested.Block, last, blocks[i])
			}
		}
		values[nested.TypeName] = cty.ListVal(blocks)
	}
	return cty.ObjectVal(values)
}

// must is for errors that only a mistake in a test can cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
