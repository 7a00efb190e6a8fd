package tfdisk

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const changesAttribute = "disk_changes"

var (
	changeType = cty.Object(map[string]cty.Type{
		"disk":      cty.String,
		"action":    cty.String,
		"from_mib":  cty.Number,
		"to_mib":    cty.Number,
		"data_lost": cty.Bool,
		"downtime":  cty.Bool,
	})
	noChanges = cty.ListValEmpty(changeType)
)

// addPolicyAndChanges adds what every resource with disks has.
func addPolicyAndChanges(attributes map[string]*schema.Schema) {
	attributes[policyAttribute] = policySchema(
		"Overrides the provider's `disk_policy` for this resource, field by field.")
	attributes[changesAttribute] = attr.Blocks(schema.TypeList,
		"The disk steps of the planned create or update, for CI policies to read. "+
			"A no-op plan repeats the last list, and a failed apply keeps the steps that finished.",
		map[string]*schema.Schema{
			"disk": attr.String(
				"The disk's device. For a new disk without one, its label or its block's address.", attr.Computed),
			"action":   attr.String("`add`, `grow`, `modify`, `rebuild`, `detach` or `delete`.", attr.Computed),
			"from_mib": attr.Int("The size before, in MiB; 0 for a new disk.", attr.Computed),
			"to_mib": attr.Int("The size after, in MiB; 0 for a removed disk, "+
				"and for a new one that takes its source's size.", attr.Computed),
			"data_lost": attr.Bool("Whether the step destroys data.", attr.Computed),
			"downtime":  attr.Bool("Whether the step takes the disk offline.", attr.Computed),
		}, attr.Computed)
}

// allSteps returns the steps that the provider takes, and those that the cloud takes by itself.
func allSteps(plan diskdiff.Plan) []diskdiff.Step { return slices.Concat(plan.Steps, plan.SideEffects) }

func changesValue(steps []diskdiff.Step, name stepNamer) cty.Value {
	changes := make([]cty.Value, len(steps))
	for i, step := range steps {
		changes[i] = cty.ObjectVal(map[string]cty.Value{
			"disk":      cty.StringVal(name(step)),
			"action":    cty.StringVal(string(step.Action)),
			"from_mib":  cty.NumberIntVal(int64(step.From / diskdiff.MiB)),
			"to_mib":    cty.NumberIntVal(int64(step.To / diskdiff.MiB)),
			"data_lost": cty.BoolVal(step.DataLost),
			"downtime":  cty.BoolVal(step.Downtime),
		})
	}
	return attr.ListOf(changeType, changes)
}

// planChanges plans disk_changes: afresh for a create or an update, and as it
// was if nothing else changes, since a new list would be a change itself.
func planChanges(p *request.Plan, result diskdiff.Plan, name stepNamer) {
	steps := allSteps(result)
	switch {
	case !result.Decided():
		p.SetUnknown(changesAttribute)
		return
	case len(steps) > 0 || p.Creating():
		p.Set(changesAttribute, changesValue(steps, name))
		return
	}

	last := p.Prior.Get(changesAttribute)
	differs, mayDiffer := compareOthers(p.Prior, p.Planned)
	switch {
	case !differs && !mayDiffer:
		p.Set(changesAttribute, last)
	case !differs && !p.Config.Value().IsWhollyKnown() && !last.RawEquals(noChanges):
		p.SetUnknown(changesAttribute) // the update may turn out to be none
	default:
		p.Set(changesAttribute, noChanges)
	}
}

// compareOthers tells whether a plan changes anything but disk_changes, for certain or perhaps.
func compareOthers(prior, planned attr.Object) (differs, mayDiffer bool) {
	for name, value := range planned.Value().AsValueMap() {
		switch {
		case name == changesAttribute:
		case !value.IsWhollyKnown():
			mayDiffer = true
		case !value.RawEquals(prior.Get(name)):
			differs = true
		}
	}
	return differs, mayDiffer
}

// lastChanges returns the list in a state, or an empty one if upstream wrote the state.
func lastChanges(state attr.Object) cty.Value {
	if state.IsSet(changesAttribute) {
		return state.Get(changesAttribute)
	}
	return noChanges
}
