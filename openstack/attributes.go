package openstack

import (
	"fmt"
	"regexp"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"
)

type attributes = map[string]*schema.Schema

// trait is one property of an attribute, so that a schema reads as a table.
type trait func(*schema.Schema)

func required(s *schema.Schema)  { s.Required = true }
func optional(s *schema.Schema)  { s.Optional = true }
func computed(s *schema.Schema)  { s.Computed = true }
func replaces(s *schema.Schema)  { s.ForceNew = true }
func sensitive(s *schema.Schema) { s.Sensitive = true }
func single(s *schema.Schema)    { s.MaxItems = 1 }

func defaults(value any) trait {
	return func(s *schema.Schema) { s.Optional, s.Default = true, value }
}

func conflicts(others ...string) trait { return func(s *schema.Schema) { s.ConflictsWith = others } }

func checked(check func(any, string) ([]string, []error)) trait {
	return func(s *schema.Schema) { s.ValidateFunc = check }
}

func oneOf(values ...string) trait { return checked(validation.StringInSlice(values, true)) }

// unchangedIf tells which differences between state and configuration are none.
func unchangedIf(same func(state, wanted string) bool) trait {
	return func(s *schema.Schema) {
		s.DiffSuppressFunc = func(_, state, wanted string, d *schema.ResourceData) bool { return d.Id() != "" && same(state, wanted) }
	}
}

var uuidPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func isUUID(id string) bool { return uuidPattern.MatchString(id) }

// anID accepts the empty string, which modules pass for "not set".
func anID(s *schema.Schema) {
	s.ValidateFunc = func(value any, name string) (_ []string, errs []error) {
		if id := value.(string); !isUUID(id) && (id != "" || s.Required) {
			errs = append(errs, fmt.Errorf("%s must be a UUID in lower case, and is %q", name, id))
		}
		return nil, errs
	}
}

// attribute describes a value. A collection holds strings.
func attribute(kind schema.ValueType, description string, traits ...trait) *schema.Schema {
	s := &schema.Schema{Type: kind, Description: description}
	if kind == schema.TypeList || kind == schema.TypeSet || kind == schema.TypeMap {
		s.Elem = &schema.Schema{Type: schema.TypeString}
	}
	for _, apply := range traits {
		apply(s)
	}
	return s
}

func str(description string, traits ...trait) *schema.Schema {
	return attribute(schema.TypeString, description, traits...)
}

func flag(description string, traits ...trait) *schema.Schema {
	return attribute(schema.TypeBool, description, traits...)
}

func blocks(kind schema.ValueType, description string, inner attributes, traits ...trait) *schema.Schema {
	s := attribute(kind, description, traits...)
	s.Elem = &schema.Resource{Description: description, Schema: inner}
	return s
}

func regionAttribute() *schema.Schema {
	return str("The region that the resource lives in; the default is the provider's.", optional, computed, replaces)
}
