package apicheck

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
)

// schema is as much of JSON Schema as Outscale's document uses.
type schema struct {
	Ref                  string `json:"$ref"`
	Type, Format         string
	Nullable             bool
	Enum, Required       []string
	Items                *schema
	Properties           map[string]*schema
	AdditionalProperties *bool
}

// check returns every way in which a value departs from a schema. It names
// places and not values, which may be secret.
func (s *Spec) check(at string, want *schema, value any) error {
	if want.Ref != "" {
		name := path.Base(want.Ref)
		if want = s.Components.Schemas[name]; want == nil {
			return fmt.Errorf("%s: the document lacks the schema %s", at, name)
		}
	}
	if value == nil && want.Nullable {
		return nil
	}
	if got := typeOf(value); got != want.Type && (got != "integer" || want.Type != "number") {
		return fmt.Errorf("%s: got %s, want %s", at, got, want.Type)
	}

	var problems []error
	switch value := value.(type) {
	case string:
		if len(want.Enum) > 0 && !slices.Contains(want.Enum, value) {
			return fmt.Errorf("%s: not one of %v", at, want.Enum)
		}
		if want.Format == "byte" {
			if _, err := base64.StdEncoding.DecodeString(value); err != nil {
				return fmt.Errorf("%s: %w", at, err)
			}
		}
	case []any:
		for i, item := range value {
			problems = append(problems, s.check(fmt.Sprintf("%s[%d]", at, i), want.Items, item))
		}
	case map[string]any:
		for _, name := range want.Required {
			if _, ok := value[name]; !ok {
				problems = append(problems, fmt.Errorf("%s.%s: missing", at, name))
			}
		}
		for name, item := range value {
			if property, ok := want.Properties[name]; ok {
				problems = append(problems, s.check(at+"."+name, property, item))
			} else if want.AdditionalProperties != nil && !*want.AdditionalProperties {
				problems = append(problems, fmt.Errorf("%s.%s: unknown field", at, name))
			}
		}
	}
	return errors.Join(problems...)
}

func typeOf(value any) string {
	switch value := value.(type) {
	case bool:
		return "boolean"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	case float64:
		if value == math.Trunc(value) {
			return "integer"
		}
		return "number"
	}
	return "null"
}
