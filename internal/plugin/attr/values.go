package attr

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"
)

// Zero returns what the SDK stores for an attribute that is not set.
func Zero(kind cty.Type) cty.Value {
	switch {
	case kind == cty.String:
		return cty.StringVal("")
	case kind == cty.Number:
		return cty.Zero
	case kind == cty.Bool:
		return cty.False
	case kind.IsSetType():
		return cty.SetValEmpty(kind.ElementType())
	case kind.IsMapType():
		return cty.MapValEmpty(kind.ElementType())
	case kind.IsListType():
		return cty.ListValEmpty(kind.ElementType())
	default:
		return cty.NullVal(kind)
	}
}

// IsZero reports whether a value is known to be null, empty, 0 or false.
func IsZero(value cty.Value) bool {
	return value.IsNull() || value.RawEquals(Zero(value.Type()))
}

// Same reports whether two values are known to mean the same. The SDK, old states
// and ignore_changes all mix null up with the zero value, so those two do.
func Same(a, b cty.Value) bool {
	kind := a.Type()
	switch {
	case !a.IsKnown() || !b.IsKnown():
		return false
	case a.IsNull() || b.IsNull():
		return IsZero(a) && IsZero(b)
	case kind.IsObjectType():
		return sameAttributes(a, b)
	case kind.IsListType():
		return slices.EqualFunc(a.AsValueSlice(), b.AsValueSlice(), Same)
	case kind.IsSetType():
		return containsAll(a, b) && containsAll(b, a)
	default:
		return a.IsWhollyKnown() && a.RawEquals(b)
	}
}

func sameAttributes(a, b cty.Value) bool {
	for name := range a.Type().AttributeTypes() {
		if !Same(a.GetAttr(name), b.GetAttr(name)) {
			return false
		}
	}
	return true
}

func containsAll(set, others cty.Value) bool {
	elements := set.AsValueSlice()
	for _, other := range others.AsValueSlice() {
		if !slices.ContainsFunc(elements, func(element cty.Value) bool { return Same(element, other) }) {
			return false
		}
	}
	return true
}

// ListOf makes a list that may be empty.
func ListOf(element cty.Type, values []cty.Value) cty.Value {
	if len(values) == 0 {
		return cty.ListValEmpty(element)
	}
	return cty.ListVal(values)
}

// StringMap makes a map that may be empty.
func StringMap(texts map[string]string) cty.Value {
	if len(texts) == 0 {
		return cty.MapValEmpty(cty.String)
	}
	return cty.MapVal(ObjectOfStrings(texts).value.AsValueMap())
}

// ObjectOfStrings makes an object whose attributes are strings.
func ObjectOfStrings(texts map[string]string) Object {
	values := make(map[string]cty.Value, len(texts))
	for name, text := range texts {
		values[name] = cty.StringVal(text)
	}
	return Object{cty.ObjectVal(values)}
}
