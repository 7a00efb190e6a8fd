package tfdisk

import (
	"cmp"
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
		"disk_id":   cty.String,
		"last_vm":   cty.String,
		"settings":  cty.List(cty.String),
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
			"disk_id": attr.String("The disk's id; empty for a new disk. "+
				"For `keep` and `reattach` it is the id of the volume or image.", attr.Computed),
			"settings": attr.Strings(schema.TypeList,
				"The arguments that a `grow`, a `modify` or a `rebuild` changes.", attr.Computed),
			"last_vm": attr.String("For `keep` and `reattach`, the id of the VM that had the disk last.", attr.Computed),
			"action": attr.String(
				"`add`, `grow`, `modify`, `rebuild`, `detach`, `delete`, `keep`, `reattach`, `restore` or `snapshot`.", attr.Computed),
			"from_mib": attr.Int("The size before, in MiB; 0 for a new disk.", attr.Computed),
			"to_mib": attr.Int("The size after, in MiB; 0 for a removed disk, "+
				"and for a new one that takes its source's size.", attr.Computed),
			"data_lost": attr.Bool("Whether the step destroys data.", attr.Computed),
			"downtime":  attr.Bool("Whether the step takes the disk offline.", attr.Computed),
		}, attr.Computed)
}

// allSteps returns the steps that the provider takes, and those that the cloud takes by itself.
func allSteps(plan diskdiff.Plan) []diskdiff.Step {
	return slices.Concat(plan.Copies, plan.Steps, plan.SideEffects)
}

// changeLog turns one resource's steps into disk_changes.
type changeLog struct {
	name   stepNamer
	vm     string
	stored map[string]StoredDisk
	// These name the arguments for the size and the device.
	sizeArgument, deviceArgument string
}

func (v *vmDisks) changeLog(name stepNamer) changeLog {
	return changeLog{
		name: name, vm: v.req.Prior.String("id"), stored: v.record.Stored,
		sizeArgument: v.spec.Size, deviceArgument: v.spec.Device,
	}
}

func (v *Volume) changeLog() changeLog { return changeLog{name: volumeName, sizeArgument: v.Size} }

func (c changeLog) settings(step diskdiff.Step) cty.Value {
	var names []cty.Value
	if step.Action == diskdiff.Grow && step.Block != diskdiff.NoBlock {
		names = append(names, cty.StringVal(c.sizeArgument))
	}
	for _, change := range step.Changes {
		if change.Setting == diskdiff.DeviceSetting {
			change.Setting = c.deviceArgument
		}
		names = append(names, cty.StringVal(change.Setting))
	}
	return attr.ListOf(cty.String, names)
}

func (c changeLog) lastVM(step diskdiff.Step) cty.Value {
	stored, elsewhere := c.stored[step.KeepAs]
	switch {
	case step.Word() != "keep" && step.Word() != "reattach":
		return cty.StringVal("")
	case !elsewhere:
		return cty.StringVal(c.vm)
	case stored.Holder.ID != "" && stored.Holder.ID != stored.LastHolder.ID:
		// The plan at apply must agree with this one, and will see only what is noted on the disk.
		return cty.UnknownVal(cty.String)
	default:
		return cty.StringVal(stored.LastHolder.ID)
	}
}

// size leaves open the sizes of a disk that the plan at apply may find larger.
func (c changeLog) size(step diskdiff.Step, size diskdiff.Size) cty.Value {
	if step.Action == diskdiff.Add && c.stored[step.KeepAs].Growing {
		return cty.UnknownVal(cty.Number)
	}
	return cty.NumberIntVal(int64(size / diskdiff.MiB))
}

func (c changeLog) value(steps []diskdiff.Step) cty.Value {
	changes := make([]cty.Value, len(steps))
	for i, step := range steps {
		changes[i] = cty.ObjectVal(map[string]cty.Value{
			"disk":      cty.StringVal(c.name(step)),
			"disk_id":   cty.StringVal(cmp.Or(step.Stored, step.Disk)),
			"last_vm":   c.lastVM(step),
			"settings":  c.settings(step),
			"action":    cty.StringVal(step.Word()),
			"from_mib":  c.size(step, step.From),
			"to_mib":    c.size(step, step.To),
			"data_lost": cty.BoolVal(step.DataLost),
			"downtime":  cty.BoolVal(step.Downtime),
		})
	}
	return attr.ListOf(changeType, changes)
}

// planChanges plans disk_changes: afresh for a create or an update, and as it
// was if nothing else changes, since a new list would be a change itself.
func planChanges(p *request.Plan, result diskdiff.Plan, log changeLog) {
	steps := allSteps(result)
	switch {
	case !result.Decided(), len(steps) > 0 && !p.Creating() && !copiesKnown(p.Request):
		p.SetUnknown(changesAttribute)
		return
	case len(steps) > 0 || p.Creating():
		p.Set(changesAttribute, log.value(steps))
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
