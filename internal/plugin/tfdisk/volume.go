package tfdisk

import (
	"context"
	"fmt"
	"math"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const configuredSizeAttribute = "configured_size"

// Volume is the [lifecycle.Keeper] of a resource that is one disk. The cloud's
// Read sets the size and the settings to their real values, as for any argument.
// Its Plan calls [Volume.Plan], its Update [Volume.Apply] before any other
// change, and its Delete [Volume.AllowDestroy].
type Volume struct {
	// Size names the size argument, which counts in Unit.
	Size string
	Unit diskdiff.Size
	// Settings names the other arguments that change the disk itself.
	Settings []string
	// KeptAs, if set, says from the resource's state where its data goes when it
	// is deleted, as in `a snapshot named "last"`, or returns "" if it is lost.
	KeptAs func(state lifecycle.Settings) string

	attributes map[string]*schema.Schema
}

// volumeWork is what passes between the functions of one call.
type volumeWork struct {
	planning
	outcomes []diskapply.Outcome
}

func volumeWorkOf(call *lifecycle.Call) *volumeWork {
	if call.Work == nil {
		call.Work = &volumeWork{}
	}
	return call.Work.(*volumeWork)
}

// Extend implements [lifecycle.Keeper].
func (v *Volume) Extend(attributes map[string]*schema.Schema) {
	extend(attributes)
	v.attributes = attributes
	if size := attributes[v.Size]; size.ValidateFunc == nil && size.ValidateDiagFunc == nil {
		size.ValidateFunc = validation.IntBetween(1, math.MaxInt32)
	}
	attributes[configuredSizeAttribute] = &schema.Schema{
		Type: schema.TypeInt, Computed: true,
		Description: "`" + v.Size + "` as it was last applied. It tells growth outside Terraform from an edit that lowers the size.",
	}
}

// Hidden implements [lifecycle.Keeper].
func (v *Volume) Hidden() []string { return []string{changesAttribute, configuredSizeAttribute} }

func (v *Volume) size(resource cty.Value, name string) diskdiff.Size {
	return Arguments{name: toText(resource.GetAttr(name))}.size(name, v.Unit)
}

func (v *Volume) block(resource cty.Value) diskdiff.Block {
	// To diskdiff, the disk that cannot be swapped without its resource is the boot disk.
	block := diskdiff.Block{Boot: true, Size: v.size(resource, v.Size), Settings: map[string]string{}}
	for _, name := range v.Settings {
		value := resource.GetAttr(name)
		if attribute := v.attributes[name]; attribute.Default != nil {
			value = stored(attribute, value) // a configuration comes without its defaults
		}
		if text := toText(value); text != "" && text != "0" {
			block.Settings[name] = text
		}
	}
	return block
}

func (v *Volume) found(state cty.Value) Found {
	block := v.block(state)
	var keptAs string
	if v.KeptAs != nil {
		keptAs = v.KeptAs(lifecycle.SettingsOf(state))
	}
	return Found{
		ID: state.GetAttr("id").AsString(), Size: block.Size, Settings: block.Settings, Boot: true,
		DiesWithVM: keptAs == "", KeptAs: keptAs,
	}
}

func (v *Volume) input(call *lifecycle.Call, wanted cty.Value, rules diskdiff.Rules) diskdiff.Input {
	in := diskdiff.Input{Blocks: []diskdiff.Block{v.block(wanted)}, Rules: rules, Policy: policyOf(call, wanted)}
	if !call.Prior.IsNull() {
		disk := v.found(call.Prior).disk()
		disk.Standing, disk.Block = diskdiff.Managed, diskdiff.Block{Boot: true, Size: disk.Size}
		if !call.Prior.GetAttr(configuredSizeAttribute).IsNull() {
			disk.Block.Size = v.size(call.Prior, configuredSizeAttribute)
		}
		in.Disks = []diskdiff.Disk{disk}
	}
	return in
}

func volumeName(step diskdiff.Step) string {
	if step.Disk == "" {
		return "new"
	}
	return step.Disk
}

// Propose implements [lifecycle.Keeper]. A size never goes down in place.
func (v *Volume) Propose(call *lifecycle.Call, proposed cty.Value) cty.Value {
	if size := v.size(proposed, v.Size); !call.Prior.IsNull() && size > 0 && size < v.size(call.Prior, v.Size) {
		return lifecycle.With(proposed, map[string]cty.Value{v.Size: call.Prior.GetAttr(v.Size)})
	}
	return proposed
}

// Plan decides what happens to the disk. Refusals are reported when the plan is complete.
func (v *Volume) Plan(ctx context.Context, rules diskdiff.Rules) diskdiff.Plan {
	call := lifecycle.CallOf(ctx)
	p := volumeWorkOf(call)
	if p.in = v.input(call, call.Config, rules); call.Prior.IsNull() {
		p.plan, p.err = diskdiff.Create(p.in.Blocks, rules)
	} else {
		p.plan, p.err = diskdiff.Diff(p.in)
	}
	return p.plan
}

// Planned implements [lifecycle.Keeper].
func (v *Volume) Planned(call *lifecycle.Call, planned cty.Value, replacing bool) (cty.Value, string) {
	p, memory := volumeWorkOf(call), recall(call)
	var found []Found
	if !call.Prior.IsNull() {
		found = []Found{v.found(call.Prior)}
	}
	ends := planEnd(call, &memory, found, planned, replacing, p.plan.Replace)
	memory.store(call)
	switch {
	case planned.IsNull():
		return planned, ""
	case ends:
		return v.replacement(call, planned, len(p.plan.Replace) > 0)
	case p.err != nil:
		refuse(call, call.Title(), p.err, func(int) *tftypes.AttributePath { return nil })
		return planned, ""
	}

	configured := call.Config.GetAttr(v.Size)
	if call.Prior.IsNull() {
		configured = planned.GetAttr(v.Size)
	} else {
		argument := func(size diskdiff.Size) string { return fmt.Sprintf("%s = %d", v.Size, size/v.Unit) }
		preview{p.in, p.plan, volumeName, argument, nil}.warn(call)
		if configured.IsNull() || call.Foreign() && configured.RawEquals(call.Prior.GetAttr(v.Size)) {
			configured = call.Prior.GetAttr(configuredSizeAttribute)
		}
	}
	return withChanges(call, lifecycle.With(planned, map[string]cty.Value{configuredSizeAttribute: configured}), p.plan, volumeName), ""
}

// replacement names the changed argument for which diskdiff replaces the resource.
func (v *Volume) replacement(call *lifecycle.Call, planned cty.Value, ours bool) (cty.Value, string) {
	if size := call.Config.GetAttr(v.Size); !size.IsNull() {
		planned = lifecycle.With(planned, map[string]cty.Value{v.Size: size})
	}
	for _, name := range append([]string{v.Size}, v.Settings...) {
		if ours && !planned.GetAttr(name).RawEquals(call.Prior.GetAttr(name)) {
			return planned, name
		}
	}
	return planned, ""
}

type changeFunc func(context.Context, diskapply.Change) error

// changer is a diskapply.Cloud for plans that neither add nor remove a disk.
type changer struct {
	diskapply.Cloud
	change changeFunc
}

func (c changer) Change(ctx context.Context, change diskapply.Change) error {
	return crash.Catch(func() error { return c.change(ctx, change) })
}

// Apply takes the planned steps, in one call to change. The volume may have
// changed since the plan, so change reads it first and does only what is left.
func (v *Volume) Apply(ctx context.Context, rules diskdiff.Rules, change func(context.Context, diskapply.Change) error) error {
	call := lifecycle.CallOf(ctx)
	plan, err := diskdiff.Diff(v.input(call, call.Planned, rules))
	if err != nil {
		return err
	}
	work := volumeWorkOf(call)
	work.outcomes, err = diskapply.Run(ctx, changer{change: change}, plan.Steps, diskapply.Options{})
	return describeFailure(work.outcomes, volumeName, err)
}

// AllowDestroy is for Delete to call before its first write.
func (v *Volume) AllowDestroy(ctx context.Context) error {
	return AllowDestroy(ctx, []Found{v.found(lifecycle.CallOf(ctx).Prior)})
}

// Settle implements [lifecycle.Keeper].
func (v *Volume) Settle(call *lifecycle.Call, state cty.Value) cty.Value {
	call.Memory = nil
	applied, changes := call.Prior, cty.ListValEmpty(changeType)
	switch {
	case call.Phase == lifecycle.Refreshing:
		changes = lastChanges(call.Prior)
	case !call.Failed():
		applied, changes = call.Planned, call.Planned.GetAttr(changesAttribute)
		if wanted, has := v.size(call.Planned, v.Size), v.size(state, v.Size); has < wanted {
			notShown(call, state.GetAttr("id").AsString(), fmt.Sprintf("it has %s and not %s", has, wanted))
			changes = cty.ListValEmpty(changeType)
		}
	case call.Phase == lifecycle.Creating:
		applied = call.Planned
	default:
		var finished []diskdiff.Step
		for _, o := range volumeWorkOf(call).outcomes {
			grown := o.Action == diskdiff.Grow && (o.Done || v.size(state, v.Size) >= o.To)
			if grown {
				applied = call.Planned
				state = lifecycle.With(state, map[string]cty.Value{v.Size: cty.NumberIntVal(int64(max(o.To, v.size(state, v.Size)) / v.Unit))})
			}
			if grown || o.Done {
				finished = append(finished, o.Step)
			}
		}
		changes = changesValue(finished, volumeName)
	}

	// Where none is on record, the size in upstream's state or else the real one stands in.
	configured := state.GetAttr(v.Size)
	for _, size := range []cty.Value{applied.GetAttr(v.Size), applied.GetAttr(configuredSizeAttribute)} {
		if size.IsKnown() && !size.IsNull() {
			configured = size
		}
	}
	if !changes.IsKnown() {
		changes = cty.ListValEmpty(changeType)
	}
	return lifecycle.With(state, map[string]cty.Value{configuredSizeAttribute: configured, changesAttribute: changes})
}
