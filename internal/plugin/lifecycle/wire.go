package lifecycle

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// resourceType converts a resource's values between Terraform's view and the SDK's.
type resourceType struct {
	object func() cty.Type
	keeper Keeper
	hidden []string
	review func(ctx context.Context, proposed cty.Value) cty.Value
}

func newResourceType(resource *schema.Resource, keeper Keeper) resourceType {
	t := resourceType{keeper: keeper, hidden: []string{originAttribute}}
	t.object = sync.OnceValue(func() cty.Type { return resource.CoreConfigSchema().ImpliedType() })
	if keeper != nil {
		t.hidden = append(t.hidden, keeper.Hidden()...)
	}
	return t
}

// decode and encode fail only if Terraform or a keeper breaks the schema. They
// then record the error in the call and return a null.
func (t resourceType) decode(call *Call, wire *tfprotov5.DynamicValue) cty.Value {
	if wire == nil {
		return cty.NullVal(t.object())
	}
	value, err := msgpack.Unmarshal(wire.MsgPack, t.object())
	if err != nil {
		call.Fail("Cannot decode "+call.Type, err.Error(), nil)
		return cty.NullVal(t.object())
	}
	return value
}

func (t resourceType) encode(call *Call, value cty.Value) *tfprotov5.DynamicValue {
	packed, err := msgpack.Marshal(value, t.object())
	if err != nil {
		call.Fail("Cannot encode "+call.Type, err.Error(), nil)
		return nil
	}
	return &tfprotov5.DynamicValue{MsgPack: packed}
}

// forSDK encodes a value with its hidden attributes empty.
func (t resourceType) forSDK(call *Call, value cty.Value) *tfprotov5.DynamicValue {
	if value.IsNull() {
		return t.encode(call, value)
	}
	empty := make(map[string]cty.Value, len(t.hidden))
	for _, name := range t.hidden {
		switch kind := t.object().AttributeType(name); {
		case kind.IsMapType():
			empty[name] = cty.MapValEmpty(kind.ElementType())
		case kind.IsListType():
			empty[name] = cty.ListValEmpty(kind.ElementType())
		default:
			empty[name] = cty.Zero
		}
	}
	return t.encode(call, With(value, empty))
}

// memoryKey is where a keeper's memory stands among the SDK's private data.
const memoryKey = "multidisk"

func splitPrivate(private []byte) (map[string]json.RawMessage, error) {
	var keys map[string]json.RawMessage
	if len(private) > 0 {
		if err := json.Unmarshal(private, &keys); err != nil {
			return nil, fmt.Errorf("the resource's private state is not a JSON object: %w", err)
		}
	}
	return keys, nil
}

// withMemory returns the SDK's private data with the given memory, or with none.
func withMemory(call *Call, private []byte, memory json.RawMessage) []byte {
	keys, err := splitPrivate(private)
	if err == nil {
		if keys == nil {
			keys = map[string]json.RawMessage{}
		}
		call.storeImported(keys)
		if delete(keys, memoryKey); memory != nil {
			keys[memoryKey] = memory
		}
		if len(keys) == 0 {
			return nil
		}
		private, err = json.Marshal(keys)
	}
	if err != nil {
		call.Fail("Cannot store the private state of "+call.Title(), err.Error(), nil)
	}
	return private
}
