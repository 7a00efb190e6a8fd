package openstack

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/hashicorp/go-cty/cty"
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

// reader is a resource's values, at plan or at apply.
type reader interface{ Get(string) any }

func text(d reader, name string) string { return d.Get(name).(string) }

// texts reads a list or set of strings, without its nulls.
func texts(value any) (all []string) {
	if set, is := value.(*schema.Set); is {
		return slices.Sorted(slices.Values(texts(set.List())))
	}
	items, _ := value.([]any)
	for _, item := range items {
		if s, _ := item.(string); s != "" {
			all = append(all, s)
		}
	}
	return all
}

func textMap(value any) map[string]string {
	all := map[string]string{}
	items, _ := value.(map[string]any)
	for key, item := range items {
		all[key], _ = item.(string)
	}
	return all
}

// nested reads a list or set of blocks. The SDK gives nil for one that is empty.
func nested(d reader, name string) (all []map[string]any) {
	value := d.Get(name)
	if set, is := value.(*schema.Set); is {
		value = set.List()
	}
	for _, item := range value.([]any) {
		block, _ := item.(map[string]any)
		all = append(all, block)
	}
	return all
}

func vendorOption(d reader, name string) bool {
	return slices.ContainsFunc(nested(d, "vendor_options"), func(options map[string]any) bool { return options[name] == true })
}

// schedulerHints merges the scheduler_hints blocks, whose arguments have the services' own names.
func schedulerHints(d reader) map[string]any {
	hints := map[string]any{}
	for _, block := range nested(d, "scheduler_hints") {
		for name, value := range block {
			switch value := value.(type) {
			case string:
				if value != "" {
					hints[name] = value
				}
			case []any:
				if earlier, _ := hints[name].([]string); len(value) > 0 {
					hints[name] = append(earlier, texts(value)...)
				}
			case map[string]any:
				for key, extra := range value {
					hints[key] = extra
				}
			}
		}
	}
	return hints
}

func minus(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}

// editedTags applies the edit of `tags` to an object's tags, which may hold other people's too.
func editedTags(d *schema.ResourceData, has []string) []string {
	before, after := d.GetChange("tags")
	return append(minus(minus(has, texts(before)), texts(after)), texts(after)...)
}

// tagAttributes shows all tags in all_tags, and drops from tags those that the object has lost.
func tagAttributes(d *schema.ResourceData, has []string, values map[string]any) {
	values["all_tags"] = has
	wanted := texts(d.Get("tags"))
	if lost := minus(wanted, has); len(lost) > 0 {
		values["tags"] = minus(wanted, lost)
	}
}

// edited is HasChange that also counts a value that is not known yet.
func edited(d *schema.ResourceDiff, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return d.HasChange(name) || !d.GetRawConfig().GetAttr(name).IsWhollyKnown()
	})
}

func configured(d *schema.ResourceDiff, name string) bool {
	value := d.GetRawConfig().GetAttr(name)
	return !value.IsNull() && !value.RawEquals(cty.StringVal(""))
}

// invalid makes a plan error that points at an attribute and names it.
func invalid(name string, err error) error {
	return cty.GetAttrPath(name).NewErrorf("%s: %s", name, err)
}
