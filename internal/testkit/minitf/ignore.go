package minitf

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/zclconf/go-cty/cty"
)

// ignoreChanges is a resource's ignore_changes.
type ignoreChanges struct {
	all   bool
	paths []cty.Path
}

func readIgnoreChanges(lifecycle hcl.Body) (ignored ignoreChanges) {
	schema := &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "ignore_changes", Required: true}}}
	content, diagnostics := lifecycle.Content(schema)
	check(diagnostics)
	written := content.Attributes["ignore_changes"].Expr
	if hcl.ExprAsKeyword(written) == "all" {
		return ignoreChanges{all: true}
	}
	entries, diagnostics := hcl.ExprList(written)
	check(diagnostics)
	for _, entry := range entries {
		traversal, diagnostics := hcl.RelTraversalForExpr(entry)
		check(diagnostics)
		var path cty.Path
		for _, step := range traversal {
			switch step := step.(type) {
			case hcl.TraverseAttr:
				path = path.GetAttr(step.Name)
			case hcl.TraverseIndex:
				path = path.Index(step.Key)
			}
		}
		ignored.paths = append(ignored.paths, path)
	}
	return ignored
}

// inConfig returns the configuration that a provider's plan gets.
func (c ignoreChanges) inConfig(block *tfprotov5.SchemaBlock, prior, config cty.Value) cty.Value {
	if c.all && !prior.IsNull() {
		return withoutComputed(block, prior)
	}
	return c.restore(prior, config)
}

// restore puts the prior values back at the ignored paths. Terraform does so
// to the configuration, and again to what an SDKv2 provider plans.
func (c ignoreChanges) restore(prior, value cty.Value) cty.Value {
	if prior.IsNull() || value.IsNull() {
		return value
	}
	if c.all {
		return prior
	}
	for _, path := range c.paths {
		value = restoreAt(path, prior, value)
	}
	return value
}

// restoreAt leaves the value alone if either side lacks the path, unless what is lacking is a map's key.
func restoreAt(path cty.Path, prior, value cty.Value) cty.Value {
	last, indexed := path[len(path)-1].(cty.IndexStep)
	byKey := indexed && last.Key.Type() == cty.String
	if byKey {
		path = path[:len(path)-1]
	}
	before, err := path.Apply(prior)
	if err != nil {
		return value
	}
	return must(cty.Transform(value, func(at cty.Path, now cty.Value) (cty.Value, error) {
		switch {
		case !at.Equals(path), now.Type().IsMapType() && !now.IsKnown():
			return now, nil
		case byKey && now.Type().IsMapType():
			return restoreKey(last.Key.AsString(), before, now), nil
		default:
			return before, nil
		}
	}))
}

func restoreKey(key string, before, now cty.Value) cty.Value {
	elements := map[string]cty.Value{}
	if !now.IsNull() {
		maps.Copy(elements, now.AsValueMap())
	}
	delete(elements, key)
	if !before.IsNull() && before.HasIndex(cty.StringVal(key)).True() {
		elements[key] = before.Index(cty.StringVal(key))
	}
	switch {
	case len(elements) > 0:
		return cty.MapVal(elements)
	case now.IsNull():
		return now
	default:
		return cty.MapValEmpty(now.Type().ElementType())
	}
}

// withoutComputed makes a configuration of a state.
func withoutComputed(block *tfprotov5.SchemaBlock, state cty.Value) cty.Value {
	values := state.AsValueMap()
	for _, attribute := range block.Attributes {
		if attribute.Computed && !attribute.Optional {
			values[attribute.Name] = cty.NullVal(values[attribute.Name].Type())
		}
	}
	for _, nested := range block.BlockTypes {
		values[nested.TypeName] = mapBlocks(values[nested.TypeName], func(_ int, element cty.Value) cty.Value {
			return withoutComputed(nested.Block, element)
		})
	}
	return cty.ObjectVal(values)
}
