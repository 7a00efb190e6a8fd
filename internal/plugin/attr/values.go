package attr

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Elements reads a list or set, in the SDK's order.
func Elements(collection any) []any {
	if set, isSet := collection.(*schema.Set); isSet {
		return set.List()
	}
	elements, _ := collection.([]any) // a null list has none
	return elements
}

// Texts reads a list or set of strings, without those that are null or empty.
func Texts(collection any) (all []string) {
	for _, element := range Elements(collection) {
		if text, _ := element.(string); text != "" {
			all = append(all, text)
		}
	}
	return all
}

// TextMap reads a map of strings, in which a null is empty. The result is never nil.
func TextMap(value any) map[string]string {
	all := map[string]string{}
	elements, _ := value.(map[string]any) // a null map has none
	for key, element := range elements {
		all[key], _ = element.(string)
	}
	return all
}

// Given reports whether a configuration sets an argument, even to a value that
// is not known yet. Modules pass the empty string for "not set".
func Given(config cty.Value, name string) bool {
	value := config.GetAttr(name)
	return !value.IsNull() && !value.RawEquals(cty.StringVal(""))
}

// ListOf makes a list that may be empty.
func ListOf(element cty.Type, values []cty.Value) cty.Value {
	if len(values) == 0 {
		return cty.ListValEmpty(element)
	}
	return cty.ListVal(values)
}
