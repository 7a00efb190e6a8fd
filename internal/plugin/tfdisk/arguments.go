package tfdisk

import (
	"fmt"
	"math/big"
	"strconv"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/convert"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Arguments holds one block's attributes as text, those of its inner block
// included. A number is decimal, a bool is "true" or "false", a collection is
// JSON, and a value not known yet is [diskdiff.Unknown]. An argument that is not
// set has its default or zero value, as upstream stores it; one that is also
// computed is "".
type Arguments map[string]string

// Int returns a number, or 0.
func (a Arguments) Int(name string) int {
	n, _ := strconv.Atoi(a[name]) // unset and unknown are 0
	return n
}

// Bool returns a bool, or false.
func (a Arguments) Bool(name string) bool { return a[name] == "true" }

// Known reports whether all the named values are known.
func (a Arguments) Known(names ...string) bool {
	for _, name := range names {
		if a[name] == diskdiff.Unknown {
			return false
		}
	}
	return true
}

func (a Arguments) size(name string, unit diskdiff.Size) diskdiff.Size {
	if !a.Known(name) {
		return diskdiff.UnknownSize
	}
	return diskdiff.Size(a.Int(name)) * unit
}

func toText(value cty.Value) string {
	switch {
	case !value.IsWhollyKnown():
		return diskdiff.Unknown
	case value.IsNull():
		return ""
	case value.Type() == cty.String:
		return value.AsString()
	case value.Type() == cty.Number:
		// A big.Float is slow to print, and a plan prints each block's numbers several times.
		if n, accuracy := value.AsBigFloat().Int64(); accuracy == big.Exact {
			return strconv.FormatInt(n, 10)
		}
	}
	encoded, _ := ctyjson.Marshal(value, value.Type()) // every known value has a JSON form
	return string(encoded)
}

// fromText is the inverse of toText. Text that does not fit gives the zero value.
func fromText(text string, kind cty.Type) cty.Value {
	if kind == cty.String {
		return cty.StringVal(text)
	}
	value, err := ctyjson.Unmarshal([]byte(text), kind)
	if err != nil {
		return attr.Zero(kind)
	}
	return value
}

// stored gives an argument the form that state keeps it in, which has no nulls.
// So "" and null, which ignore_changes and old states mix up, never differ.
func stored(attribute *schema.Schema, value cty.Value) cty.Value {
	switch {
	case value.IsNull() && attribute.Default != nil:
		text := cty.StringVal(fmt.Sprint(attribute.Default))
		value, _ = convert.Convert(text, value.Type()) // a default has its attribute's type
	case value.IsNull():
		value = attr.Zero(value.Type())
	case !value.Type().IsPrimitiveType():
		value, _ = cty.Transform(value, zeroIfNull) // that never fails
	}
	return value
}

func zeroIfNull(_ cty.Path, value cty.Value) (cty.Value, error) {
	if value.IsNull() && value.Type().IsPrimitiveType() {
		return attr.Zero(value.Type()), nil
	}
	return value, nil
}
