package stacksim

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
)

// check is a JSON schema of Nova's or Cinder's. It returns their words for
// what is wrong with the value of a field at a microversion, or "".
type check func(name string, value any, version int) string

// field is a property of an object.
type field struct {
	name  string
	check check
	// known and required say at which microversions; nil is all and none.
	known, required func(version int) bool
}

func optional(name string, c check) field { return field{name: name, check: c} }

func required(name string, c check) field { return field{name: name, check: c, required: from(0)} }

func (f field) when(known func(int) bool) field {
	f.known = known
	return f
}

func from(least int) func(int) bool { return func(version int) bool { return version >= least } }

func below(limit int) func(int) bool { return func(version int) bool { return version < limit } }

// object refuses unknown properties.
func object(fields ...field) check { return objectClosed(from(0), fields...) }

// openObject ignores unknown properties.
func openObject(fields ...field) check { return objectClosed(below(0), fields...) }

func objectClosed(closed func(int) bool, fields ...field) check {
	return func(name string, value any, version int) string {
		got, is := value.(map[string]any)
		if !is || got == nil {
			return wrongType(name, value, "object")
		}
		unknown := maps.Clone(got)
		for _, f := range fields {
			if f.known != nil && !f.known(version) {
				continue
			}
			delete(unknown, f.name)
			if inner, present := got[f.name]; present {
				if problem := f.check(f.name, inner, version); problem != "" {
					return problem
				}
			} else if f.required != nil && f.required(version) {
				return invalid(name, value, "'%s' is a required property", f.name)
			}
		}
		if len(unknown) == 0 || !closed(version) {
			return ""
		}
		verb := "was"
		if len(unknown) > 1 {
			verb = "were"
		}
		return invalid(name, value, "Additional properties are not allowed ('%s' %s unexpected)",
			strings.Join(slices.Sorted(maps.Keys(unknown)), "', '"), verb)
	}
}

// wrapped is a body with one key.
func wrapped(key string, fields ...field) check { return object(required(key, object(fields...))) }

func arrayOf(item check) check {
	return func(name string, value any, version int) string {
		items, is := value.([]any)
		if !is {
			return wrongType(name, value, "array")
		}
		for i, inner := range items {
			if problem := item(strconv.Itoa(i), inner, version); problem != "" {
				return problem
			}
		}
		return ""
	}
}

func metadataMap(name string, value any, version int) string {
	got, is := value.(map[string]any)
	if !is {
		return wrongType(name, value, "object")
	}
	for _, key := range slices.Sorted(maps.Keys(got)) {
		if !metadataKey.MatchString(key) {
			return invalid(name, value, "'%s' does not match any of the regexes: '%s'", key, metadataKey)
		}
		if problem := shortText(key, got[key], version); problem != "" {
			return problem
		}
	}
	return ""
}

func textOf(least, most int) check {
	return func(name string, value any, _ int) string {
		text, is := value.(string)
		switch length := utf8.RuneCountInString(text); {
		case !is:
			return wrongType(name, value, "string")
		case length < least:
			return invalid(name, value, "%s is too short", repr(value))
		case length > most:
			return invalid(name, value, "%s is too long", repr(value))
		}
		return ""
	}
}

// textThat is a string with a condition, and the words for failing it.
func textThat(holds func(string) bool, otherwise string) check {
	return func(name string, value any, _ int) string {
		if text, is := value.(string); !is {
			return wrongType(name, value, "string")
		} else if !holds(text) {
			return invalid(name, value, "%s %s", repr(value), otherwise)
		}
		return ""
	}
}

func matching(pattern string) check {
	return textThat(regexp.MustCompile(pattern).MatchString, "does not match '"+pattern+"'")
}

func oneOf(choices ...string) check {
	return textThat(func(text string) bool { return slices.Contains(choices, text) },
		"is not one of ['"+strings.Join(choices, "', '")+"']")
}

// integerFrom takes a number or its digits, as both services do.
func integerFrom(least int64) check {
	return func(name string, value any, _ int) string {
		number, err := strconv.ParseInt(fmt.Sprint(value), 10, 64)
		switch {
		case err != nil:
			return wrongType(name, value, "integer', 'string")
		case number < least:
			return invalid(name, value, "%d is less than the minimum of %d", number, least)
		case number > math.MaxInt32:
			return invalid(name, value, "%d is greater than the maximum of %d", number, math.MaxInt32)
		}
		return ""
	}
}

func boolean(name string, value any, _ int) string {
	if _, valid := parseFlag(value); !valid {
		return wrongType(name, value, "boolean', 'string")
	}
	return ""
}

func anything(string, any, int) string { return "" }

func nullable(c check) check { return orExactly(nil, c) }

func orExactly(allowed any, c check) check {
	return func(name string, value any, version int) string {
		if value == allowed {
			return ""
		}
		return c(name, value, version)
	}
}

var (
	metadataKey = regexp.MustCompile(`^[a-zA-Z0-9-_:. ]{1,255}$`)

	anyText    = textOf(0, math.MaxInt)
	shortText  = textOf(0, 255)
	uuidText   = textThat(func(text string) bool { return uuid.Validate(text) == nil }, "is not a 'uuid'")
	tagText    = matching(`^[^,/]{1,60}$`)
	deviceText = matching(`(^/dev/x{0,1}[a-z]{0,1}d{0,1})([a-z]+)[0-9]*$`)
	nameText   = textThat(func(text string) bool {
		return text != "" && utf8.RuneCountInString(text) <= 255 && text == strings.TrimSpace(text)
	}, "is not a 'name'")
	base64Text = textThat(func(text string) bool {
		_, err := base64.StdEncoding.DecodeString(text)
		return err == nil && len(text) <= math.MaxUint16
	}, "is not a 'base64'")
	addressText = textThat(func(text string) bool {
		_, err := netip.ParseAddr(text)
		return err == nil
	}, "is not valid under any of the given schemas")
)

func wrongType(name string, value any, want string) string {
	return invalid(name, value, "%s is not of type '%s'", repr(value), want)
}

func invalid(name string, value any, format string, args ...any) string {
	problem := fmt.Sprintf(format, args...)
	if name == "" {
		return problem
	}
	shown, is := value.(string)
	if !is {
		shown = repr(value)
	}
	return fmt.Sprintf("Invalid input for field/attribute %s. Value: %s. %s", name, shown, problem)
}

// repr shows a value as Python does, with passwords masked as Nova masks them.
func repr(value any) string {
	switch value := value.(type) {
	case string:
		return "'" + value + "'"
	case json.Number:
		return value.String()
	case bool:
		if value {
			return "True"
		}
		return "False"
	case []any:
		return "[" + strings.Join(each(value, repr), ", ") + "]"
	case map[string]any:
		return "{" + strings.Join(each(slices.Sorted(maps.Keys(value)), func(key string) string {
			if key == "adminPass" {
				return "'adminPass': '***'"
			}
			return repr(key) + ": " + repr(value[key])
		}), ", ") + "}"
	}
	return "None"
}
