package api

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// SetFilter sets a field of one of the SDK's Filters structs by its name in snake case.
func SetFilter[Filters any](filters *Filters, name string, values []string) error {
	var known []string
	for field, value := range reflect.ValueOf(filters).Elem().Fields() {
		snake := strings.ToLower(wordStart.ReplaceAllString(field.Name, "_$0"))
		known = append(known, snake)
		if snake != name {
			continue
		}
		if !value.IsNil() {
			return fmt.Errorf("%q is given twice; put its values in one block", name)
		}
		if err := setValues(value.Addr().Interface(), values); err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
		return nil
	}
	return fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
}

func setValues(field any, values []string) error {
	if len(values) == 0 {
		return errors.New("it has no value, and would match everything")
	}
	switch field := field.(type) {
	case **[]string:
		*field = &values
		return nil
	case **[]int32:
		numbers := make([]int32, len(values))
		for i, value := range values {
			n, err := strconv.ParseInt(value, 10, 32)
			if err != nil {
				return fmt.Errorf("%q is not a whole number", value)
			}
			numbers[i] = int32(n)
		}
		*field = &numbers
		return nil
	}
	if len(values) > 1 {
		return fmt.Errorf("it takes one value, and has %d", len(values))
	}
	switch field := field.(type) {
	case **string:
		*field = &values[0]
	case **bool:
		flag, err := strconv.ParseBool(values[0])
		if err != nil {
			return fmt.Errorf("%q is neither true nor false", values[0])
		}
		*field = &flag
	default:
		return fmt.Errorf("its type %T is not supported", field)
	}
	return nil
}
