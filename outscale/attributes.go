package outscale

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

type (
	attributes = map[string]*schema.Schema
	values     = map[string]any
)

// orZero lets a checked number be 0, which is how state and -generate-config-out write "not set".
var orZero = attr.OrExactly(0)

// checked validates a string. An optional one may be empty, which modules pass for "not set".
func checked(check func(string) error) attr.Trait {
	return func(s *schema.Schema) {
		attr.Checked(func(value string) error {
			if value == "" && !s.Required {
				return nil
			}
			return check(value)
		})(s)
	}
}

func checkVolumeType(name string) error {
	if types := []string{api.Standard, api.GP2, api.IO1}; !slices.Contains(types, name) {
		return fmt.Errorf("%q is not one of the volume types %q", name, types)
	}
	return nil
}

func requestIDSchema() *schema.Schema {
	return attr.String("The id of the API request that first read the object.", attr.Computed)
}

// requestID keeps the first id, since a new one would make each refresh look like drift.
func requestID(d *schema.ResourceData, latest string) string {
	return cmp.Or(d.Get("request_id").(string), latest)
}

// changes is HasChange that also counts a value that the plan does not know yet.
func changes(d *schema.ResourceDiff, name string) bool {
	return d.HasChange(name) || !d.NewValueKnown(name)
}

// column returns one attribute of each element of a list of objects.
func column(objects any, name string) (all []string) {
	for _, object := range objects.([]any) {
		if fields, ok := object.(values); ok {
			all = append(all, fields[name].(string))
		}
	}
	return all
}

// inOrder sorts what the cloud lists in any order: as state has it, and then
// by key. An index into such a list goes on meaning the same thing.
func inOrder[T any](items []T, before []string, key func(T) string) []T {
	rank := func(item T) int {
		if at := slices.Index(before, key(item)); at >= 0 {
			return at
		}
		return len(before)
	}
	return slices.SortedFunc(slices.Values(items), func(a, b T) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(key(a), key(b)))
	})
}

// elementsOf returns the elements of a list or set, or none if it is null or unknown.
func elementsOf(collection cty.Value) []cty.Value {
	if !collection.IsKnown() || collection.IsNull() {
		return nil
	}
	return collection.AsValueSlice()
}

// stringsIn returns the known elements of a list or set.
func stringsIn(collection cty.Value) (all []string) {
	for _, element := range elementsOf(collection) {
		if element.IsKnown() && !element.IsNull() {
			all = append(all, element.AsString())
		}
	}
	return all
}

// withElements returns an object with other elements in one of its sets.
func withElements(object cty.Value, name string, elements []cty.Value) cty.Value {
	set := cty.SetValEmpty(object.GetAttr(name).Type().ElementType())
	if len(elements) > 0 {
		set = cty.SetVal(elements)
	}
	return lifecycle.With(object, map[string]cty.Value{name: set})
}
