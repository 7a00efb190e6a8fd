package lifecycle

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
)

// resourceType is a registered [Resource] or [DataSource], without the type of its connection.
type resourceType struct {
	sdk        *schema.Resource
	objectType func() cty.Type
	blocks     *tfdisk.Blocks
	volume     *tfdisk.Volume
	env        func(*request.Request) tfdisk.Env
	plan       func(context.Context, *Plan) error
	amendState func(*Operation, attr.Object) attr.Object
}

func newResourceType(sdk *schema.Resource) *resourceType {
	return &resourceType{
		sdk:        sdk,
		objectType: sync.OnceValue(func() cty.Type { return sdk.CoreConfigSchema().ImpliedType() }),
	}
}

// hidden names the attributes that the SDK sees as empty at all times.
func (t *resourceType) hidden() []string {
	switch {
	case t.blocks != nil:
		return append(t.blocks.Hidden(), originAttribute)
	case t.volume != nil:
		return append(t.volume.Hidden(), originAttribute)
	default:
		return []string{originAttribute}
	}
}

func (t *resourceType) decode(wire *tfprotov5.DynamicValue) (attr.Object, error) {
	if wire == nil {
		return attr.ObjectOf(cty.NullVal(t.objectType())), nil
	}
	value, err := msgpack.Unmarshal(wire.MsgPack, t.objectType())
	if err != nil {
		return attr.Object{}, fmt.Errorf("decoding a resource: %w", err)
	}
	return attr.ObjectOf(value), nil
}

func (t *resourceType) encode(object attr.Object) *tfprotov5.DynamicValue {
	packed, err := msgpack.Marshal(object.Value(), t.objectType())
	if err != nil {
		panic(err) // only the provider's own code can break the schema
	}
	return &tfprotov5.DynamicValue{MsgPack: packed}
}

// encodeForSDK encodes an object with its hidden attributes empty.
func (t *resourceType) encodeForSDK(object attr.Object) *tfprotov5.DynamicValue {
	if object.IsNull() {
		return t.encode(object)
	}
	empty := map[string]cty.Value{}
	for _, name := range t.hidden() {
		empty[name] = attr.Zero(t.objectType().AttributeType(name))
	}
	return t.encode(object.WithAll(empty))
}

// sdkPrivate is the SDK's part of a resource's private state.
type sdkPrivate map[string]json.RawMessage

func splitPrivate(wire []byte) (request.Private, sdkPrivate, error) {
	var all map[string]json.RawMessage
	if len(wire) > 0 {
		if err := json.Unmarshal(wire, &all); err != nil {
			return nil, nil, fmt.Errorf("the resource's private state is not a JSON object: %w", err)
		}
	}
	ours, theirs := request.Private{}, sdkPrivate{}
	for key, value := range all {
		if strings.HasPrefix(key, request.KeyPrefix) {
			ours[key] = value
		} else {
			theirs[key] = value
		}
	}
	return ours, theirs, nil
}

// encode returns the private state that holds the SDK's part and ours, which may be nil.
func (p sdkPrivate) encode(ours request.Private) []byte {
	all := map[string]json.RawMessage{}
	maps.Copy(all, p)
	maps.Copy(all, ours)
	if len(all) == 0 {
		return nil
	}
	wire, _ := json.Marshal(all) // each value is JSON
	return wire
}
