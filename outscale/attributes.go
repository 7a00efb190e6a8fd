package outscale

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

type (
	attributes = map[string]*schema.Schema
	values     = map[string]any
	// trait adjusts an attribute.
	trait = func(*schema.Schema)
)

const (
	text    = schema.TypeString
	number  = schema.TypeInt
	boolean = schema.TypeBool
	list    = schema.TypeList
	set     = schema.TypeSet
)

func attribute(s schema.Schema, traits []trait) *schema.Schema {
	for _, apply := range traits {
		apply(&s)
	}
	return &s
}

func required(kind schema.ValueType, description string, traits ...trait) *schema.Schema {
	return attribute(schema.Schema{Type: kind, Required: true, Description: description}, traits)
}

func optional(kind schema.ValueType, description string, traits ...trait) *schema.Schema {
	return attribute(schema.Schema{Type: kind, Optional: true, Description: description}, traits)
}

// chosen is an argument that the cloud chooses unless it is set.
func chosen(kind schema.ValueType, description string, traits ...trait) *schema.Schema {
	return attribute(schema.Schema{Type: kind, Optional: true, Computed: true, Description: description}, traits)
}

func computed(kind schema.ValueType, description string, traits ...trait) *schema.Schema {
	return attribute(schema.Schema{Type: kind, Computed: true, Description: description}, traits)
}

func replaces(s *schema.Schema)  { s.ForceNew = true }
func secret(s *schema.Schema)    { s.Sensitive = true }
func single(s *schema.Schema)    { s.MaxItems = 1 }
func ofStrings(s *schema.Schema) { s.Elem = &schema.Schema{Type: text} }

func of(nested attributes) trait {
	return func(s *schema.Schema) { s.Elem = &schema.Resource{Schema: nested} }
}

func byDefault(value any) trait { return func(s *schema.Schema) { s.Default = value } }

func deprecated(advice string) trait { return func(s *schema.Schema) { s.Deprecated = advice } }

func conflictsWith(names ...string) trait { return func(s *schema.Schema) { s.ConflictsWith = names } }

func between(least, most int) trait {
	return func(s *schema.Schema) { s.ValidateFunc = validation.IntBetween(least, most) }
}

// orZero lets a checked number be 0, which is how state and -generate-config-out write "not set".
func orZero(s *schema.Schema) {
	s.ValidateFunc = validation.Any(s.ValidateFunc, validation.IntInSlice([]int{0}))
}

func oneOf(allowed ...string) trait {
	return func(s *schema.Schema) { s.ValidateFunc = validation.StringInSlice(allowed, false) }
}

// checked validates a string. An optional one may be empty, which modules pass for "not set".
func checked(check func(string) error) trait {
	return func(s *schema.Schema) {
		s.ValidateFunc = func(value any, name string) ([]string, []error) {
			if err := check(value.(string)); err != nil && (value != "" || s.Required) {
				return nil, []error{fmt.Errorf("%s: %w", name, err)}
			}
			return nil, nil
		}
	}
}

func checkVolumeType(name string) error {
	if types := []string{api.Standard, api.GP2, api.IO1}; !slices.Contains(types, name) {
		return fmt.Errorf("%q is not one of the volume types %q", name, types)
	}
	return nil
}

func requestIDSchema() *schema.Schema {
	return computed(text, "The id of the API request that first read the object.")
}

// requestID keeps the first id, since a new one would make each refresh look like drift.
func requestID(d *schema.ResourceData, latest string) string {
	return cmp.Or(d.Get("request_id").(string), latest)
}

func stringsOf(collection any) (all []string) {
	if s, isSet := collection.(*schema.Set); isSet {
		collection = s.List()
	}
	for _, element := range collection.([]any) {
		if s, _ := element.(string); s != "" {
			all = append(all, s)
		}
	}
	return all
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
