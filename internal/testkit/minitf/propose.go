package minitf

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/zclconf/go-cty/cty"
)

// propose fills a configuration's unset computed attributes from the prior state. Like
// Terraform, it pairs the blocks of a list by position, and those of a set by their arguments.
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
		before := blocksOf(prior.GetAttr(nested.TypeName))
		values[nested.TypeName] = mapBlocks(values[nested.TypeName], func(at int, written cty.Value) cty.Value {
			isSet := nested.Nesting == tfprotov5.SchemaNestedBlockNestingModeSet
			if isSet {
				at = slices.IndexFunc(before, func(last cty.Value) bool { return describes(nested.Block, written, last) })
			}
			if at < 0 || at >= len(before) {
				return written
			}
			proposed := propose(nested.Block, before[at], written)
			if isSet {
				before = slices.Delete(before, at, at+1)
			}
			return proposed
		})
	}
	return cty.ObjectVal(values)
}

// describes reports whether a block in state differs from a written one only by what the provider computed.
func describes(block *tfprotov5.SchemaBlock, written, stored cty.Value) bool {
	for _, attribute := range block.Attributes {
		value := written.GetAttr(attribute.Name)
		leftToProvider := attribute.Computed && value.IsNull() && !value.Type().IsSetType()
		if !leftToProvider && !value.RawEquals(stored.GetAttr(attribute.Name)) {
			return false
		}
	}
	for _, nested := range block.BlockTypes {
		here, there := written.GetAttr(nested.TypeName), stored.GetAttr(nested.TypeName)
		same := func(a, b cty.Value) bool { return describes(nested.Block, a, b) }
		if nested.Nesting == tfprotov5.SchemaNestedBlockNestingModeSet {
			same = cty.Value.RawEquals
		}
		if !slices.EqualFunc(blocksOf(here), blocksOf(there), same) {
			return false
		}
	}
	return true
}

// blocksOf returns the known blocks of a list, a set or a single block.
func blocksOf(blocks cty.Value) []cty.Value {
	switch {
	case blocks.IsNull() || !blocks.IsKnown():
		return nil
	case blocks.Type().IsObjectType():
		return []cty.Value{blocks}
	default:
		return blocks.AsValueSlice()
	}
}

// mapBlocks puts each of the blocks through a function.
func mapBlocks(blocks cty.Value, change func(index int, block cty.Value) cty.Value) cty.Value {
	elements := blocksOf(blocks)
	for i, element := range elements {
		elements[i] = change(i, element)
	}
	switch {
	case len(elements) == 0:
		return blocks
	case blocks.Type().IsListType():
		return cty.ListVal(elements)
	case blocks.Type().IsSetType():
		return cty.SetVal(elements)
	default:
		return elements[0]
	}
}
