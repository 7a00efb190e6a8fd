package opennebula

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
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

// text is an argument that goes into a template.
func text(description string, traits ...attr.Trait) *schema.Schema {
	return attr.String(description, append(traits, attr.Checked(api.CheckValue))...)
}

// filledText is a text that oned drops, or refuses, if it is empty.
func filledText(description string, traits ...attr.Trait) *schema.Schema {
	return attr.String(description, append(traits, attr.Checked(notEmpty(api.CheckValue)))...)
}

func notEmpty(check func(string) error) func(string) error {
	return func(value string) error {
		if value == "" {
			return errors.New("it cannot be empty")
		}
		return check(value)
	}
}

func checkPort(value string) error {
	if _, err := strconv.ParseUint(value, 10, 16); err != nil && value != "" {
		return errors.New("a port is a number up to 65535")
	}
	return nil
}

func atLeast(least int) attr.Trait { return attr.Between(least, math.MaxInt32) }

// countOrNone also takes the -1 that state has for an absent count, which -generate-config-out copies.
func countOrNone(s *schema.Schema) {
	atLeast(1)(s)
	attr.OrExactly(-1)(s)
	s.DiffSuppressFunc = func(_, _, written string, _ *schema.ResourceData) bool { return written == "-1" }
}

// reference is an id that may be left out. 0 is a real id, so "none" is -1.
func reference(description string, traits ...attr.Trait) *schema.Schema {
	return attr.Int(description, append(traits, attr.Default(-1), atLeast(-1))...)
}

// textMap is an argument whose elements become a template's attributes.
func textMap(description string, check func(string) error, traits ...attr.Trait) *schema.Schema {
	s := attr.Strings(schema.TypeMap, description, traits...)
	s.ValidateFunc = func(value any, name string) (_ []string, errs []error) {
		elements, spelled := value.(map[string]any), map[string]string{}
		for _, key := range slices.Sorted(maps.Keys(elements)) {
			text, _ := elements[key].(string) // a null element has no text
			if err := cmp.Or(api.CheckKey(key), check(text)); err != nil {
				errs = append(errs, fmt.Errorf("%s[%q]: %w", name, key, err))
			}
			if other, taken := spelled[strings.ToUpper(key)]; taken {
				errs = append(errs, fmt.Errorf("%s: %q and %q are one key to OpenNebula, "+
					"which stores keys in upper case", name, other, key))
			}
			spelled[strings.ToUpper(key)] = key
		}
		return nil, errs
	}
	return s
}

const (
	defaultMinutes = 20
	defaultTimeout = defaultMinutes * time.Minute
)

// objectSchema is what VMs and images have in common.
func objectSchema() attributes {
	octal := validation.StringMatch(regexp.MustCompile(`^[0-7]{3}$`), `must be three digits from 0 to 7, such as "660"`)
	permissions := attr.String("The rights of owner, group and others as three octal digits, of use (4), "+
		"manage (2) and admin (1).", attr.OptionalComputed,
		attr.Validated(octal))
	timeout := attr.Int("The minutes that an operation may take. Any value but 20 overrides `timeouts`.",
		attr.Default(defaultMinutes), atLeast(1),
		attr.Deprecated("Use the timeouts block instead."))
	return attributes{
		"description": text("Free text, stored as `DESCRIPTION`.", attr.Optional),
		"permissions": permissions,
		"group": attr.String("The name of the group that owns it. Defaults to the user's primary group.",
			attr.Optional),
		"lock": attr.String("The least kind of action that is barred: `USE`, `MANAGE`, `ADMIN` or `ALL`, "+
			"or `UNLOCK` for none. The lock is lifted for an update and then restored, "+
			"and never lifted for a destroy.",
			attr.Optional, attr.OneOf("USE", "MANAGE", "ADMIN", "ALL", unlock)),
		"timeout": timeout,
		"uid":     attr.Int("The id of the user who owns it.", attr.Computed),
		"uname":   attr.String("The name of the user who owns it.", attr.Computed),
		"gid":     attr.Int("The id of the group that owns it.", attr.Computed),
		"gname":   attr.String("The name of the group that owns it.", attr.Computed),
		"tags": textMap("Attributes of your own, whose keys are stored in upper case.",
			api.CheckValue, attr.Optional),
		"default_tags": attr.Strings(schema.TypeMap, "The provider's default tags.", attr.Computed),
		"tags_all":     attr.Strings(schema.TypeMap, "The default tags and `tags` together.", attr.Computed),
		"template_section": attr.Blocks(schema.TypeSet, "A vector attribute of your own.", attributes{
			"name": attr.String("The attribute's name, which is stored in upper case.",
				attr.Required, attr.Checked(api.CheckKey)),
			"elements": textMap("The attribute's keys and values.", api.CheckValue, attr.Optional),
		}, attr.Optional),
	}
}

// timeLimit gives the deprecated timeout argument its precedence.
func timeLimit(state attr.Object) time.Duration {
	minutes := state.Int("timeout")
	if minutes == defaultMinutes {
		return 0
	}
	return time.Duration(min(minutes, math.MaxInt64/int(time.Minute))) * time.Minute
}
