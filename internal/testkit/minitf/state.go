package minitf

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

// KnownAfterApply stands for an unknown value among the attributes of a planned object.
const KnownAfterApply = "(known after apply)"

// Object is a resource in state, or in a plan.
type Object struct {
	value   cty.Value
	private []byte
	Tainted bool
}

// Attributes returns the resource's attributes as decoded JSON, or nil for the zero Object.
func (o Object) Attributes() any { return plain(o.value) }

func plain(value cty.Value) any {
	switch kind := value.Type(); {
	case value.IsNull():
		return nil
	case !value.IsKnown():
		return KnownAfterApply
	case kind == cty.String:
		return value.AsString()
	case kind == cty.Bool:
		return value.True()
	case kind == cty.Number:
		number, _ := value.AsBigFloat().Float64()
		return number
	case kind.IsObjectType() || kind.IsMapType():
		fields := map[string]any{}
		for key, element := range value.Elements() {
			fields[key.AsString()] = plain(element)
		}
		return fields
	default:
		elements := []any{}
		for _, element := range value.Elements() {
			elements = append(elements, plain(element))
		}
		return elements
	}
}

func encode(value any) []byte { return must(json.Marshal(value)) }

// State holds resources by address. A run never changes the one that it is given.
type State map[string]Object

// File returns the state as a terraform.tfstate, which is a quick way to a large one.
func (s State) File() []byte {
	type object = map[string]any
	var resources []object
	for address, o := range s {
		kind, name, _ := strings.Cut(address, ".")
		resources = append(resources, object{
			"mode": "managed", "type": kind, "name": name, "provider": fmt.Sprintf("provider[%q]", tfcli.Address),
			"instances": []object{{"schema_version": 0, "attributes": o.Attributes(), "private": o.private}},
		})
	}
	return encode(object{"version": 4, "serial": 1, "lineage": "minitf", "resources": resources})
}
