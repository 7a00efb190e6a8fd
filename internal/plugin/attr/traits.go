package attr

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"
)

// Trait is one property of an attribute.
type Trait = func(*schema.Schema)

// Required is an argument that must be set.
func Required(s *schema.Schema) { s.Required = true }

// Optional is an argument that may be left out.
func Optional(s *schema.Schema) { s.Optional = true }

// OptionalComputed is an argument that the cloud chooses unless it is set.
func OptionalComputed(s *schema.Schema) { s.Optional, s.Computed = true, true }

// Computed is a result.
func Computed(s *schema.Schema) { s.Computed = true }

// Default is an optional argument with a value of its own.
func Default(value any) Trait { return func(s *schema.Schema) { s.Optional, s.Default = true, value } }

// ForceNew makes a change replace the resource.
func ForceNew(s *schema.Schema) { s.ForceNew = true }

// Sensitive hides the value in plans.
func Sensitive(s *schema.Schema) { s.Sensitive = true }

// Single allows one block at most.
func Single(s *schema.Schema) { s.MaxItems = 1 }

// Deprecated warns whoever sets the argument.
func Deprecated(advice string) Trait { return func(s *schema.Schema) { s.Deprecated = advice } }

// Conflicts refuses the argument beside any of the others.
func Conflicts(others ...string) Trait { return func(s *schema.Schema) { s.ConflictsWith = others } }

// Validated sets a validator in the SDK's form, which gives warnings and errors.
func Validated(validate func(value any, name string) ([]string, []error)) Trait {
	return func(s *schema.Schema) { s.ValidateFunc = validate }
}

// Checked validates a string, and names the argument in the error.
func Checked(check func(string) error) Trait {
	return Validated(func(value any, name string) ([]string, []error) {
		if err := check(value.(string)); err != nil {
			return nil, []error{fmt.Errorf("%s: %w", name, err)}
		}
		return nil, nil
	})
}

// OneOf allows only these strings.
func OneOf(allowed ...string) Trait { return Validated(validation.StringInSlice(allowed, false)) }

// OneOfAnyCase allows only these strings, in upper or lower case.
func OneOfAnyCase(allowed ...string) Trait { return Validated(validation.StringInSlice(allowed, true)) }

// Between allows the numbers from least to most.
func Between(least, most int) Trait { return Validated(validation.IntBetween(least, most)) }

// OrExactly lets one more number through the validator that an earlier trait set.
func OrExactly(n int) Trait {
	return func(s *schema.Schema) {
		s.ValidateFunc = validation.Any(s.ValidateFunc, validation.IntInSlice([]int{n}))
	}
}
