package lifecycle

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/terraform"
)

// checkTimeouts refuses a limit that would end an operation before its first request.
func (s *Server) checkTimeouts(call *Call) {
	if s.provider.ResourcesMap[call.Type].Timeouts == nil || call.Config.IsNull() {
		return
	}
	block := call.Config.GetAttr(schema.TimeoutsConfigKey)
	for _, operation := range slices.Sorted(maps.Keys(block.Type().AttributeTypes())) {
		text := Settings{block}.String(operation)
		// The SDK reports text that is no duration.
		if limit, err := time.ParseDuration(text); err == nil && limit <= 0 {
			call.Fail("Invalid timeouts for "+call.Title(),
				fmt.Sprintf("%s is %q, and must be more than zero. Leave it out for the default.", operation, text),
				tftypes.NewAttributePath().WithAttributeName(schema.TimeoutsConfigKey).WithAttributeName(operation))
		}
	}
}

// withoutUnknownTimeouts hides timeouts that are not known yet from the SDK, which would try to parse them.
func withoutUnknownTimeouts(proposed cty.Value) cty.Value {
	if proposed.IsNull() || !proposed.Type().HasAttribute(schema.TimeoutsConfigKey) {
		return proposed
	}
	block := proposed.GetAttr(schema.TimeoutsConfigKey)
	if block.IsWhollyKnown() {
		return proposed
	}
	return With(proposed, map[string]cty.Value{schema.TimeoutsConfigKey: cty.NullVal(block.Type())})
}

// planTimeouts gives an update the configured timeouts. The SDK keeps those of
// the last apply if it sees no change, as when only a keeper's attributes change.
func (s *Server) planTimeouts(call *Call, resp *tfprotov5.PlanResourceChangeResponse) {
	t, resource := s.types[call.Type], s.provider.ResourcesMap[call.Type]
	if resource.Timeouts == nil || call.Config.IsNull() || call.Failed() {
		return
	}
	planned := t.decode(call, resp.PlannedState)
	if planned.IsNull() || planned.RawEquals(call.Prior) {
		return
	}
	block := call.Config.GetAttr(schema.TimeoutsConfigKey)
	resp.PlannedState = t.encode(call, With(planned, map[string]cty.Value{schema.TimeoutsConfigKey: block}))
	// The SDK has seen to those of a create, and the plan at apply will know the rest.
	if call.Prior.IsNull() || !block.IsWhollyKnown() {
		return
	}
	var timeouts schema.ResourceTimeout
	var diff terraform.InstanceDiff
	err := timeouts.ConfigDecode(resource, terraform.NewResourceConfigShimmed(call.Config, resource.CoreConfigSchema()))
	if err == nil {
		err = timeouts.DiffEncode(&diff)
	}
	if err != nil {
		call.Fail("Invalid timeouts for "+call.Title(), err.Error(), nil)
		return
	}
	private, _ := splitPrivate(resp.PlannedPrivate) // withMemory has just written it
	if private == nil {
		private = map[string]json.RawMessage{}
	}
	private[schema.TimeoutKey], _ = json.Marshal(diff.Meta[schema.TimeoutKey]) // it holds only numbers
	resp.PlannedPrivate, _ = json.Marshal(private)                             // each value is JSON
}
