package attr

import (
	"maps"

	"github.com/hashicorp/go-cty/cty"
)

// Object is a resource, a provider's settings or a nested block. It is the one way
// to read arguments and attributes.
//
// A getter returns the zero value for whatever is null or not known yet. Where that
// difference matters, ask [Object.Known], [Object.IsSet] or [Object.Given]. The zero
// Object is an absent block, in which nothing is set.
type Object struct{ value cty.Value }

// ObjectOf wraps a value of an object type, which may be null or unknown.
func ObjectOf(value cty.Value) Object { return Object{value} }

// Value returns the whole object.
func (o Object) Value() cty.Value { return o.value }

// IsNull reports whether the object is absent, as the prior state of a new resource is.
func (o Object) IsNull() bool { return o.value.IsNull() }

// Has reports whether the object's type has an attribute of that name.
func (o Object) Has(name string) bool {
	return o.value.Type() != cty.NilType && o.value.Type().HasAttribute(name)
}

// Get returns an attribute's value. It is null in an absent object.
func (o Object) Get(name string) cty.Value {
	switch {
	case o.value.Type() == cty.NilType:
		return cty.NullVal(cty.DynamicPseudoType)
	case o.value.IsNull():
		return cty.NullVal(o.value.Type().AttributeType(name))
	default:
		return o.value.GetAttr(name)
	}
}

// Known reports whether all the named attributes are known, down to their last element.
func (o Object) Known(names ...string) bool {
	for _, name := range names {
		if !o.Get(name).IsWhollyKnown() {
			return false
		}
	}
	return true
}

// IsSet reports whether an attribute has a value: it is known and not null.
func (o Object) IsSet(name string) bool { return isSet(o.Get(name)) }

func isSet(value cty.Value) bool { return value.IsKnown() && !value.IsNull() }

// Given reports whether a configuration sets an argument, even to a value that
// is not known yet. Modules pass the empty string for "not set".
func (o Object) Given(name string) bool {
	value := o.Get(name)
	return !value.IsNull() && !value.RawEquals(cty.StringVal(""))
}

// String returns a string.
func (o Object) String(name string) string {
	if value := o.Get(name); isSet(value) {
		return value.AsString()
	}
	return ""
}

// Bool returns a flag.
func (o Object) Bool(name string) bool {
	value := o.Get(name)
	return isSet(value) && value.True()
}

// Int returns a whole number.
func (o Object) Int(name string) int {
	value := o.Get(name)
	if !isSet(value) {
		return 0
	}
	n, _ := value.AsBigFloat().Int64() // the SDK has checked that it is whole
	return int(n)
}

// Float returns a number.
func (o Object) Float(name string) float64 {
	value := o.Get(name)
	if !isSet(value) {
		return 0
	}
	n, _ := value.AsBigFloat().Float64() // the nearest will do
	return n
}

// Elements returns the elements of a list or a set.
func (o Object) Elements(name string) []cty.Value {
	if value := o.Get(name); isSet(value) {
		return value.AsValueSlice()
	}
	return nil
}

// Strings returns a list or set of strings, without those that are null, empty or not known yet.
func (o Object) Strings(name string) []string {
	var all []string
	for _, element := range o.Elements(name) {
		if isSet(element) && element.AsString() != "" {
			all = append(all, element.AsString())
		}
	}
	return all
}

// Map returns a map of strings, without the elements that are null or not known yet. It is never nil.
func (o Object) Map(name string) map[string]string {
	all := map[string]string{}
	value := o.Get(name)
	if !isSet(value) {
		return all
	}
	for key, element := range value.AsValueMap() {
		if isSet(element) {
			all[key] = element.AsString()
		}
	}
	return all
}

// Blocks returns the nested blocks of that name.
func (o Object) Blocks(name string) []Object {
	var blocks []Object
	for _, element := range o.Elements(name) {
		blocks = append(blocks, Object{element})
	}
	return blocks
}

// Block returns the first nested block of that name, or an absent one.
func (o Object) Block(name string) Object {
	if blocks := o.Blocks(name); len(blocks) > 0 {
		return blocks[0]
	}
	return Object{}
}

// With returns a copy of the object in which an attribute has another value.
func (o Object) With(name string, value cty.Value) Object {
	return o.WithAll(map[string]cty.Value{name: value})
}

// WithAll is [Object.With] for several attributes.
func (o Object) WithAll(values map[string]cty.Value) Object {
	types := o.value.Type().AttributeTypes()
	all := make(map[string]cty.Value, len(types))
	for name := range types { // AsValueMap would sort them
		all[name] = o.value.GetAttr(name)
	}
	maps.Copy(all, values)
	return Object{cty.ObjectVal(all)}
}

// WithUnknown returns a copy of the object in which some attributes are known only after apply.
func (o Object) WithUnknown(names ...string) Object {
	unknown := make(map[string]cty.Value, len(names))
	for _, name := range names {
		unknown[name] = cty.UnknownVal(o.value.Type().AttributeType(name))
	}
	return o.WithAll(unknown)
}

// WithElements returns a copy of the object in which a list or a set has these elements.
func (o Object) WithElements(name string, elements []cty.Value) Object {
	kind := o.value.Type().AttributeType(name)
	switch {
	case len(elements) == 0:
		return o.With(name, Zero(kind))
	case kind.IsSetType():
		return o.With(name, cty.SetVal(elements))
	default:
		return o.With(name, cty.ListVal(elements))
	}
}

// WithBlocks is [Object.WithElements] for nested blocks.
func (o Object) WithBlocks(name string, blocks []Object) Object {
	elements := make([]cty.Value, len(blocks))
	for i, block := range blocks {
		elements[i] = block.value
	}
	return o.WithElements(name, elements)
}
