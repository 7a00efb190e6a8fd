package tfdisk

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const changesAttribute = "disk_changes"

var changeType = cty.Object(map[string]cty.Type{
	"disk": cty.String, "action": cty.String, "from_mib": cty.Number, "to_mib": cty.Number, "data_lost": cty.Bool, "downtime": cty.Bool,
})

// extend adds what every resource with disks has.
func extend(attributes map[string]*schema.Schema) {
	field := func(kind schema.ValueType, description string) *schema.Schema {
		return &schema.Schema{Type: kind, Computed: true, Description: description}
	}
	attributes[policyAttribute] = policySchema("Overrides the provider's `disk_policy` for this resource, field by field.")
	attributes[changesAttribute] = &schema.Schema{
		Type: schema.TypeList, Computed: true,
		Description: "The disk steps of the planned create or update, for CI policies to read. A no-op plan repeats the last list, " +
			"and a failed apply keeps the steps that finished.",
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"disk":      field(schema.TypeString, "The disk's device. For a new disk without one, its label or its block's address."),
			"action":    field(schema.TypeString, "`add`, `grow`, `modify`, `detach` or `delete`."),
			"from_mib":  field(schema.TypeInt, "The size before, in MiB; 0 for a new disk."),
			"to_mib":    field(schema.TypeInt, "The size after, in MiB; 0 for a removed disk, and for a new one that takes its source's size."),
			"data_lost": field(schema.TypeBool, "Whether the step destroys data."),
			"downtime":  field(schema.TypeBool, "Whether the step takes the disk offline."),
		}},
	}
}

// namer gives the name of a step's disk.
type namer func(diskdiff.Step) string

func changesValue(steps []diskdiff.Step, name namer) cty.Value {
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

// withChanges plans disk_changes: afresh for a create or an update, and as it
// was if nothing else changes, since a new list would be a change itself.
func withChanges(call *lifecycle.Call, planned cty.Value, plan diskdiff.Plan, name namer) cty.Value {
	changes := changesValue(plan.Steps, name)
	if !plan.Decided() {
		changes = cty.UnknownVal(changes.Type())
	} else if len(plan.Steps) == 0 && !call.Prior.IsNull() {
		last := call.Prior.GetAttr(changesAttribute)
		differs, mayDiffer := compare(call.Prior, planned)
		switch {
		case !differs && !mayDiffer:
			changes = last
		case !differs && !call.Config.IsWhollyKnown() && !last.RawEquals(changes):
			// The update may turn out to be none.
			changes = cty.UnknownVal(changes.Type())
		}
	}
	return lifecycle.With(planned, map[string]cty.Value{changesAttribute: changes})
}

// compare tells whether a plan changes anything but disk_changes, for certain or perhaps.
func compare(prior, planned cty.Value) (differs, mayDiffer bool) {
	for name, value := range planned.AsValueMap() {
		switch {
		case name == changesAttribute:
		case !value.IsWhollyKnown():
			mayDiffer = true
		case !value.RawEquals(prior.GetAttr(name)):
			differs = true
		}
	}
	return differs, mayDiffer
}

// lastChanges returns the list in a state, or an empty one if upstream wrote the state.
func lastChanges(state cty.Value) cty.Value {
	if last := state.GetAttr(changesAttribute); !last.IsNull() {
		return last
	}
	return cty.ListValEmpty(changeType)
}
