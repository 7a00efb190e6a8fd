package tfjson

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
)

// Value is a decoded JSON value. Whatever is not there, or is of another type, reads as null or zero.
type Value struct{ raw any }

// Get follows a path of keys. A list stands for its first element, as with a block that occurs once.
func (v Value) Get(path ...string) Value {
	for _, key := range path {
		if _, list := v.raw.([]any); list {
			v = v.At(0)
		}
		object, _ := v.raw.(map[string]any)
		v = Value{object[key]}
	}
	return v
}

// Has reports whether an object has a key, even if its value is null.
func (v Value) Has(key string) bool {
	object, _ := v.raw.(map[string]any)
	_, has := object[key]
	return has
}

// Keys returns an object's keys in order.
func (v Value) Keys() []string {
	object, _ := v.raw.(map[string]any)
	return slices.Sorted(maps.Keys(object))
}

// At returns an element of a list.
func (v Value) At(i int) Value {
	if list, _ := v.raw.([]any); i < len(list) {
		return Value{list[i]}
	}
	return Value{}
}

// List returns a list's elements.
func (v Value) List() []Value {
	list, _ := v.raw.([]any)
	elements := make([]Value, len(list))
	for i, element := range list {
		elements[i] = Value{element}
	}
	return elements
}

// IsNull reports whether the value is null or absent.
func (v Value) IsNull() bool { return v.raw == nil }

// IsList tells an empty list from what is none.
func (v Value) IsList() bool {
	_, is := v.raw.([]any)
	return is
}

// IsBool tells false from what is no boolean.
func (v Value) IsBool() bool {
	_, is := v.raw.(bool)
	return is
}

// IsNumber tells a number from a string of digits.
func (v Value) IsNumber() bool {
	_, is := v.raw.(json.Number)
	return is
}

// Bool reports whether the value is true.
func (v Value) Bool() bool { return v.raw == true }

// String returns a string, or a number's digits.
func (v Value) String() string {
	if number, is := v.raw.(json.Number); is {
		return number.String()
	}
	text, _ := v.raw.(string)
	return text
}

// Int returns a whole number, which another tool may have rewritten as 1.0 or as "1".
func (v Value) Int() int64 {
	if number, err := strconv.ParseFloat(v.String(), 64); err == nil && math.Abs(number) < 1<<53 {
		return int64(number)
	}
	return 0
}

// Equal compares two values in depth.
func (v Value) Equal(other Value) bool { return reflect.DeepEqual(v.raw, other.raw) }

// Marked reports whether true occurs anywhere in a mask of unknown or sensitive values.
func (v Value) Marked() bool {
	if object, is := v.raw.(map[string]any); is {
		for _, member := range object {
			if (Value{member}).Marked() {
				return true
			}
		}
	}
	return v.Bool() || slices.ContainsFunc(v.List(), Value.Marked)
}
