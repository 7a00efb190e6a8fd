package lifecycle

import (
	"fmt"
	"os"
	"strconv"

	"github.com/hashicorp/go-cty/cty"
)

// Settings is one block of configuration. The zero value is an absent block, in
// which nothing is set. The SDK's defaults are no use here, because it applies
// none inside an absent block; variables are named to the getters instead.
type Settings struct{ value cty.Value }

// SettingsOf reads an object as a block of settings.
func SettingsOf(object cty.Value) Settings { return Settings{object} }

func (s Settings) get(name string) (cty.Value, bool) {
	if s.value.IsNull() || !s.value.IsKnown() {
		return cty.NilVal, false
	}
	value := s.value.GetAttr(name)
	return value, value.IsKnown() && !value.IsNull()
}

// IsSet reports whether the block gives the argument a value.
func (s Settings) IsSet(name string) bool {
	_, set := s.get(name)
	return set
}

// String returns the argument, or else the first of the variables that is not empty.
func (s Settings) String(name string, variables ...string) string {
	if value, set := s.get(name); set && value.AsString() != "" {
		return value.AsString()
	}
	for _, variable := range variables {
		if text := os.Getenv(variable); text != "" {
			return text
		}
	}
	return ""
}

// IsTrue reports whether the block sets the argument to true.
func (s Settings) IsTrue(name string) bool {
	value, set := s.get(name)
	return set && value.True()
}

// Bool returns the argument, or else the first of the variables that is not empty, or else fallback.
func (s Settings) Bool(name string, fallback bool, variables ...string) (bool, error) {
	if value, set := s.get(name); set {
		return value.True(), nil
	}
	for _, variable := range variables {
		if text := os.Getenv(variable); text != "" {
			value, err := strconv.ParseBool(text)
			if err != nil {
				return false, fmt.Errorf("%s is %q, and must be true or false", variable, text)
			}
			return value, nil
		}
	}
	return fallback, nil
}

// Int returns the argument, or 0.
func (s Settings) Int(name string) int {
	value, set := s.get(name)
	if !set {
		return 0
	}
	n, _ := value.AsBigFloat().Int64() // the SDK has checked that it is whole
	return int(n)
}

// Map returns an argument that is a map of strings, without its null elements.
func (s Settings) Map(name string) map[string]string {
	result := map[string]string{}
	if value, set := s.get(name); set {
		for key, element := range value.AsValueMap() {
			if element.IsKnown() && !element.IsNull() {
				result[key] = element.AsString()
			}
		}
	}
	return result
}

// Blocks returns the nested blocks of that name.
func (s Settings) Blocks(name string) (blocks []Settings) {
	if value, set := s.get(name); set {
		for _, element := range value.AsValueSlice() {
			blocks = append(blocks, Settings{element})
		}
	}
	return blocks
}

// Block returns the first nested block of that name, or an absent one.
func (s Settings) Block(name string) Settings {
	if blocks := s.Blocks(name); len(blocks) > 0 {
		return blocks[0]
	}
	return Settings{}
}
