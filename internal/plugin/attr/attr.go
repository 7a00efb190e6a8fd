// Package attr owns how the clouds declare their attributes, so that a schema
// reads as a table, and how they read values back, through an [Object]. Checks that
// only one cloud needs stay with that cloud, as traits of its own.
package attr

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// New declares an attribute of any type. Traits apply in order.
func New(kind schema.ValueType, description string, traits ...Trait) *schema.Schema {
	s := &schema.Schema{Type: kind, Description: description}
	for _, apply := range traits {
		apply(s)
	}
	return s
}

// String declares a string.
func String(description string, traits ...Trait) *schema.Schema {
	return New(schema.TypeString, description, traits...)
}

// Int declares a whole number.
func Int(description string, traits ...Trait) *schema.Schema {
	return New(schema.TypeInt, description, traits...)
}

// Bool declares a flag.
func Bool(description string, traits ...Trait) *schema.Schema {
	return New(schema.TypeBool, description, traits...)
}

// Strings declares a list, set or map of strings.
func Strings(kind schema.ValueType, description string, traits ...Trait) *schema.Schema {
	s := New(kind, description, traits...)
	s.Elem = &schema.Schema{Type: schema.TypeString}
	return s
}

// Blocks declares a list or set of nested blocks.
func Blocks(kind schema.ValueType, description string, fields map[string]*schema.Schema, traits ...Trait) *schema.Schema {
	s := New(kind, description, traits...)
	s.Elem = &schema.Resource{Schema: fields}
	return s
}
