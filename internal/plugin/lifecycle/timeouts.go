package lifecycle

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/terraform"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

// planTimeouts gives a create or an update the configured timeouts, in its state and in
// the private data from which the SDK reads them. A new timeout alone is no update.
func (t *resourceType) planTimeouts(p *Plan, private sdkPrivate) {
	const name = schema.TimeoutsConfigKey
	if t.sdk.Timeouts == nil || p.Destroying() {
		return
	}
	block := p.Config.Get(name)
	refuseShortTimeouts(p, attr.ObjectOf(block))
	if p.Planned.Value().RawEquals(p.Prior.Value()) {
		return
	}
	p.Set(name, block)
	if !block.IsWhollyKnown() {
		return // the plan at apply will know them
	}

	var timeouts schema.ResourceTimeout
	config := terraform.NewResourceConfigShimmed(p.Config.Value(), t.sdk.CoreConfigSchema())
	if err := timeouts.ConfigDecode(t.sdk, config); err != nil {
		p.AddError("Invalid timeouts for "+p.Title(), err.Error(), cty.GetAttrPath(name))
		return
	}
	var diff terraform.InstanceDiff
	_ = timeouts.DiffEncode(&diff)                                             // it fails only for another type
	private[schema.TimeoutKey], _ = json.Marshal(diff.Meta[schema.TimeoutKey]) // it holds only numbers
}

// refuseShortTimeouts refuses a limit that would end an operation before its first request.
func refuseShortTimeouts(p *Plan, block attr.Object) {
	for _, operation := range slices.Sorted(maps.Keys(block.Value().Type().AttributeTypes())) {
		text := block.String(operation)
		limit, err := time.ParseDuration(text)
		if err != nil || limit > 0 {
			continue // the SDK reports text that is no duration
		}
		p.AddError("Invalid timeouts for "+p.Title(),
			fmt.Sprintf("%s is %q, and must be more than zero. Leave it out for the default.", operation, text),
			cty.GetAttrPath(schema.TimeoutsConfigKey).GetAttr(operation))
	}
}
