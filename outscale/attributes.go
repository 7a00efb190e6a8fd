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
func requestID(state attr.Object, latest string) string {
	return cmp.Or(state.String("request_id"), latest)
}

// column returns one attribute of each of an object's nested blocks.
func column(object attr.Object, blocks, name string) []string {
	var all []string
	for _, block := range object.Blocks(blocks) {
		all = append(all, block.String(name))
	}
	return all
}

// planValue plans a value for an argument, and no change if state says the same.
func planValue(p *lifecycle.Plan, name string, value cty.Value) {
	if attr.Same(p.Prior.Get(name), value) {
		p.Keep(name)
	} else {
		p.Set(name, value)
	}
}

// errorAt returns an error that points at an attribute.
func errorAt(name, format string, arguments ...any) error {
	return cty.GetAttrPath(name).NewErrorf(format, arguments...)
}

func unlessEmpty[T any](items []T) *[]T {
	if len(items) == 0 {
		return nil
	}
	return &items
}

func distinct(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// except returns the items that are not among others, in order.
func except(items, others []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(others, item) })
}

func stringValues(items []string) []cty.Value {
	all := make([]cty.Value, len(items))
	for i, item := range items {
		all[i] = cty.StringVal(item)
	}
	return all
}

func sameSet(a, b []string) bool { return slices.Equal(distinct(a), distinct(b)) }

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
