package attr

import (
	"fmt"
	"os"
	"strconv"
)

// The SDK applies no default inside an absent block, so a provider's settings name
// their environment variables to these getters instead.

// StringOrEnv returns the argument, or else the first of the variables that is not empty.
func (o Object) StringOrEnv(name string, variables ...string) string {
	if text := o.String(name); text != "" {
		return text
	}
	for _, variable := range variables {
		if text := os.Getenv(variable); text != "" {
			return text
		}
	}
	return ""
}

// BoolOrEnv returns the argument, or else the first of the variables that is not empty, or else fallback.
func (o Object) BoolOrEnv(name string, fallback bool, variables ...string) (bool, error) {
	if o.IsSet(name) {
		return o.Bool(name), nil
	}
	for _, variable := range variables {
		text := os.Getenv(variable)
		if text == "" {
			continue
		}
		value, err := strconv.ParseBool(text)
		if err != nil {
			return false, fmt.Errorf("%s is %q, and must be true or false", variable, text)
		}
		return value, nil
	}
	return fallback, nil
}
