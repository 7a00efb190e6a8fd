package opennebula

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

type attributes = map[string]*schema.Schema

func merged(parts ...attributes) attributes {
	all := attributes{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

func optional(kind schema.ValueType, description string) *schema.Schema {
	return &schema.Schema{Type: kind, Optional: true, Description: description}
}

func computed(kind schema.ValueType, description string) *schema.Schema {
	return &schema.Schema{Type: kind, Computed: true, Description: description}
}

func required(s *schema.Schema) *schema.Schema {
	s.Optional, s.Required = false, true
	return s
}

func orComputed(s *schema.Schema) *schema.Schema {
	s.Computed = true
	return s
}

func forceNew(s *schema.Schema) *schema.Schema {
	s.ForceNew = true
	return s
}

func sensitive(s *schema.Schema) *schema.Schema {
	s.Sensitive = true
	return s
}

func withDefault(value any, s *schema.Schema) *schema.Schema {
	s.Default = value
	return s
}

func conflicting(s *schema.Schema, with ...string) *schema.Schema {
	s.ConflictsWith = with
	return s
}

func checked(description string, check func(string) error) *schema.Schema {
	s := optional(schema.TypeString, description)
	s.ValidateFunc = func(value any, name string) ([]string, []error) {
		if err := check(value.(string)); err != nil {
			return nil, []error{fmt.Errorf("%s: %w", name, err)}
		}
		return nil, nil
	}
	return s
}

// text is an argument that goes into a template.
func text(description string) *schema.Schema { return checked(description, api.CheckValue) }

func oneOf(description string, values ...string) *schema.Schema {
	s := optional(schema.TypeString, description)
	s.ValidateFunc = validation.StringInSlice(values, false)
	return s
}

func atLeast(least int, description string) *schema.Schema {
	s := optional(schema.TypeInt, description)
	s.ValidateFunc = validation.IntBetween(least, math.MaxInt32)
	return s
}

// countOrNone also takes the -1 that state has for an absent count, which -generate-config-out copies.
func countOrNone(description string) *schema.Schema {
	s := atLeast(1, description)
	s.ValidateFunc = validation.Any(s.ValidateFunc, validation.IntInSlice([]int{-1}))
	s.DiffSuppressFunc = func(_, _, written string, _ *schema.ResourceData) bool { return written == "-1" }
	return s
}

// reference is an id that may be left out. 0 is a real id, so "none" is -1.
func reference(description string) *schema.Schema { return withDefault(-1, atLeast(-1, description)) }

// textMap is an argument whose elements become a template's attributes.
func textMap(description string, check func(string) error) *schema.Schema {
	s := optional(schema.TypeMap, description)
	s.Elem = &schema.Schema{Type: schema.TypeString}
	s.ValidateFunc = func(value any, name string) (_ []string, errs []error) {
		elements, spelled := value.(map[string]any), map[string]string{}
		for _, key := range slices.Sorted(maps.Keys(elements)) {
			text, _ := elements[key].(string) // a null element has no text
			if err := cmp.Or(api.CheckKey(key), check(text)); err != nil {
				errs = append(errs, fmt.Errorf("%s[%q]: %w", name, key, err))
			}
			if other, taken := spelled[strings.ToUpper(key)]; taken {
				errs = append(errs, fmt.Errorf("%s: %q and %q are one key to OpenNebula, which stores keys in upper case", name, other, key))
			}
			spelled[strings.ToUpper(key)] = key
		}
		return nil, errs
	}
	return s
}

func of(element schema.ValueType, s *schema.Schema) *schema.Schema {
	s.Elem = &schema.Schema{Type: element}
	return s
}

func blocks(description string, fields attributes) *schema.Schema {
	return &schema.Schema{Type: schema.TypeList, Optional: true, Description: description, Elem: &schema.Resource{Schema: fields}}
}

func block(description string, fields attributes) *schema.Schema {
	s := blocks(description, fields)
	s.MaxItems = 1
	return s
}

func computedList(description string, fields attributes) *schema.Schema {
	return &schema.Schema{Type: schema.TypeList, Computed: true, Description: description, Elem: &schema.Resource{Schema: fields}}
}

const (
	defaultMinutes = 20
	defaultTimeout = defaultMinutes * time.Minute
)

// objectSchema is what VMs and images have in common.
func objectSchema() attributes {
	permissions := orComputed(optional(schema.TypeString, "The rights of owner, group and others as three octal digits, of use (4), manage (2) and admin (1)."))
	permissions.ValidateFunc = validation.StringMatch(regexp.MustCompile(`^[0-7]{3}$`), `must be three digits from 0 to 7, such as "660"`)
	timeout := withDefault(defaultMinutes, atLeast(1, "The minutes that an operation may take. Any value but 20 overrides `timeouts`."))
	timeout.Deprecated = "Use the timeouts block instead."
	return attributes{
		"description": text("Free text, stored as `DESCRIPTION`."),
		"permissions": permissions,
		"group":       optional(schema.TypeString, "The name of the group that owns it. Defaults to the user's primary group."),
		"lock": oneOf("The least kind of action that is barred: `USE`, `MANAGE`, `ADMIN` or `ALL`, or `UNLOCK` for none. "+
			"The lock is lifted for an update and then restored, and never lifted for a destroy.", "USE", "MANAGE", "ADMIN", "ALL", unlock),
		"timeout":      timeout,
		"uid":          computed(schema.TypeInt, "The id of the user who owns it."),
		"uname":        computed(schema.TypeString, "The name of the user who owns it."),
		"gid":          computed(schema.TypeInt, "The id of the group that owns it."),
		"gname":        computed(schema.TypeString, "The name of the group that owns it."),
		"tags":         textMap("Attributes of your own, whose keys are stored in upper case.", api.CheckValue),
		"default_tags": of(schema.TypeString, computed(schema.TypeMap, "The provider's default tags.")),
		"tags_all":     of(schema.TypeString, computed(schema.TypeMap, "The default tags and `tags` together.")),
		"template_section": {
			Type: schema.TypeSet, Optional: true, Description: "A vector attribute of your own.",
			Elem: &schema.Resource{Schema: attributes{
				"name":     required(checked("The attribute's name, which is stored in upper case.", api.CheckKey)),
				"elements": textMap("The attribute's keys and values.", api.CheckValue),
			}},
		},
	}
}

// timeLimit gives the deprecated timeout argument its precedence.
func timeLimit(d *schema.ResourceData) time.Duration {
	if minutes := d.Get("timeout").(int); minutes != defaultMinutes {
		return time.Duration(min(minutes, math.MaxInt64/int(time.Minute))) * time.Minute
	}
	return 0
}
