package minitf

import (
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/zclconf/go-cty/cty"
)

// inconsistentBlock lists where the plan at apply departs from what the saved plan knew.
func inconsistentBlock(block *tfprotov5.SchemaBlock, path string, saved, final cty.Value) (found []string) {
	for _, attribute := range block.Attributes {
		name := attribute.Name
		found = append(found, inconsistentValue(path+"."+name, saved.GetAttr(name), final.GetAttr(name))...)
	}
	for _, nested := range block.BlockTypes {
		name := nested.TypeName
		before, after := saved.GetAttr(name), final.GetAttr(name)
		compare := func(path string, saved, final cty.Value) []string {
			return inconsistentBlock(nested.Block, path, saved, final)
		}
		switch {
		case before.Type().IsObjectType():
			found = append(found, inconsistentValue(path+"."+name, before, after)...)
		case before.IsKnown() && after.IsKnown() && !before.IsNull() && !after.IsNull():
			found = append(found, inconsistentElements(path+"."+name, before, after, compare)...)
		}
	}
	return found
}

func inconsistentValue(path string, saved, final cty.Value) (found []string) {
	switch {
	case !saved.IsKnown() || saved.RawEquals(final):
		return nil
	case !final.IsKnown() || saved.IsNull() || final.IsNull() || saved.Type().IsPrimitiveType():
		return departure(path, saved, final)
	case saved.Type().IsObjectType():
		for name, value := range saved.AsValueMap() {
			found = append(found, inconsistentValue(path+"."+name, value, final.GetAttr(name))...)
		}
		return found
	default:
		return inconsistentElements(path, saved, final, inconsistentValue)
	}
}

type comparison func(path string, saved, final cty.Value) []string

func inconsistentElements(path string, saved, final cty.Value, compare comparison) (found []string) {
	if saved.Type().IsSetType() {
		if !setsAgree(saved.AsValueSlice(), final.AsValueSlice(), compare) {
			return departure(path, saved, final)
		}
		return nil
	}
	if saved.LengthInt() != final.LengthInt() {
		return departure(path, saved, final)
	}
	for key, element := range saved.Elements() {
		if final.HasIndex(key).False() {
			return departure(path, saved, final)
		}
		found = append(found, compare(fmt.Sprintf("%s[%v]", path, plain(key)), element, final.Index(key))...)
	}
	return found
}

// setsAgree lets a set shrink, since unknown elements may turn out to be equal.
func setsAgree(saved, final []cty.Value, compare comparison) bool {
	for _, before := range saved {
		if !slices.ContainsFunc(final, func(after cty.Value) bool { return len(compare("", before, after)) == 0 }) {
			return false
		}
	}
	for _, after := range final {
		if !slices.ContainsFunc(saved, func(before cty.Value) bool { return len(compare("", before, after)) == 0 }) {
			return false
		}
	}
	return len(final) <= len(saved)
}

func departure(path string, saved, final cty.Value) []string {
	return []string{fmt.Sprintf("%s was %s, but now %s", path, encode(plain(saved)), encode(plain(final)))}
}
