package tfdisk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

var errNeverRead = errors.New("the disks have not been read by this provider yet, so an edit to them cannot be planned; plan without -refresh=false")

// planning is a decision that waits for the SDK's part of the plan, which may
// replace the VM and so make a refusal moot.
type planning struct {
	in   diskdiff.Input
	plan diskdiff.Plan
	err  error
	// foretold holds steps that the cloud takes by itself.
	foretold []diskdiff.Step
	erasure  Erasure
}

// Plan decides what happens to the disks. stops lists the other planned edits
// that stop the VM, as in [diskdiff.Input]. Refusals are reported when the plan
// is complete. The result tells the cloud which of its own attributes will change.
func (l *Blocks) Plan(ctx context.Context, rules diskdiff.Rules, stops ...string) diskdiff.Plan {
	call := lifecycle.CallOf(ctx)
	work := progressOf(call)
	var wanted []entry
	blocks, known := l.list(call.Config)
	if known {
		wanted = l.entries(blocks)
		l.validate(call, wanted)
	}
	policy := policyOf(call, call.Config)
	work.memory.Edit = editKey(blocksOf(wanted), known, policy)
	// No user can write a disk's id. It is there if ignore_changes copied the block from state.
	work.memory.Ignored = nil
	for _, e := range wanted {
		if id := l.id(e); id != "" {
			work.memory.Ignored = append(work.memory.Ignored, id)
		}
	}
	p := &planning{in: l.input(call, work.memory, work.memory.Disks, wanted)}
	p.in.BlocksUnknown, p.in.Paired = !known, work.memory.resumed().pairs(p.in.Disks)
	p.in.Rules, p.in.Stops, p.in.Policy = rules, stops, policy
	l.acceptRestated(call, &p.in, wanted, work.memory)
	work.planning = p

	switch {
	case call.Prior.IsNull():
		p.plan, p.err = diskdiff.Create(p.in.Blocks, rules)
	case work.memory.Epoch != "":
		p.plan, p.err = diskdiff.Diff(p.in)
	case known && l.unedited(call):
		p.plan, p.err = diskdiff.Diff(diskdiff.Input{Stops: stops, Policy: p.in.Policy})
	default:
		p.err = errNeverRead
	}
	return p.plan
}

// Foretell adds to the preview that another planned edit takes a disk to a
// larger size, if the VM has that disk. It is called after [Blocks.Plan].
func (l *Blocks) Foretell(ctx context.Context, id string, size diskdiff.Size, cause string) {
	p := progressOf(lifecycle.CallOf(ctx)).planning
	for _, disk := range p.in.Disks {
		if disk.ID == id && disk.Size < size {
			p.foretold = append(p.foretold, diskdiff.Step{Action: diskdiff.Grow, Disk: id, Reason: fmt.Sprintf("%s -> %s, %s", disk.Size, size, cause)})
		}
	}
}

func (l *Blocks) validate(call *lifecycle.Call, wanted []entry) {
	if l.Validate == nil {
		return
	}
	for i, e := range wanted {
		if argument, err := l.Validate(e.arguments); err != nil {
			call.Fail(fmt.Sprintf("%s: %s", diskdiff.CauseInvalid, call.Title()), fmt.Sprintf("%s[%d], %s: %v.", l.Attribute, i, argument, err), l.path(i))
		}
	}
}

func (l *Blocks) path(block int) *tftypes.AttributePath {
	return tftypes.NewAttributePath().WithAttributeName(l.Attribute).WithElementKeyInt(block)
}

// unedited reports whether the configured blocks say what those in state do.
func (l *Blocks) unedited(call *lifecycle.Call) bool {
	return slices.EqualFunc(l.entriesOf(call.Config), l.entriesOf(call.Prior), func(wanted, prior entry) bool {
		for name, attribute := range l.attributes {
			if text := wanted.arguments[name]; isArgument(attribute) && text != prior.arguments[name] && (text != "" || !attribute.Computed) {
				return false
			}
		}
		return true
	})
}

// Planned implements [lifecycle.Keeper].
func (l *Blocks) Planned(call *lifecycle.Call, planned cty.Value, replacing bool) (cty.Value, string) {
	work := progressOf(call)
	defer func() { work.memory.store(call) }()
	if planned.IsNull() {
		planEnd(call, &work.memory, work.memory.Disks, planned, false, nil)
		return planned, ""
	}
	p := work.planning
	if planEnd(call, &work.memory, work.memory.Disks, planned, replacing, p.plan.Replace) {
		work.memory.Handover.Replacing = true
		planned = lifecycle.With(l.withPlannedBlocks(call, planned, diskdiff.Plan{}, false), map[string]cty.Value{changesAttribute: cty.UnknownVal(cty.List(changeType))})
		if len(p.plan.Replace) == 0 {
			return planned, ""
		}
		return planned, l.Attribute
	}
	if p.err != nil {
		refuse(call, call.Title(), p.err, l.path)
		return planned, ""
	}

	told, name := p.withErasure(l.namer(p.in.Disks, p.in.Blocks))
	if !call.Prior.IsNull() {
		argument := func(size diskdiff.Size) string { return fmt.Sprintf("%s = %d", l.Size, size/l.Unit) }
		work.memory.Handover.Saves = l.saved(p)
		shown := told
		shown.Steps = slices.Concat(shown.Steps, p.foretold)
		preview{p.in, shown, name, argument, p.erasure.Devices}.warn(call)
	}
	if !call.Prior.IsNull() && work.memory.Epoch == "" {
		planned = lifecycle.With(planned, map[string]cty.Value{l.Attribute: call.Prior.GetAttr(l.Attribute)})
	} else {
		planned = l.withPlannedBlocks(call, planned, p.plan, false)
	}
	if len(p.plan.Steps) > 0 && !call.Prior.IsNull() && withChanges(call, planned, p.plan, name).RawEquals(call.Prior) {
		planned = l.withPlannedBlocks(call, planned, p.plan, true)
	}
	if p.in.BlocksUnknown {
		return lifecycle.With(planned, map[string]cty.Value{changesAttribute: cty.UnknownVal(cty.List(changeType))}), ""
	}
	return withChanges(call, planned, told, name), ""
}

// withPlannedBlocks plans the configured blocks, each computed value either
// right or unknown. A block that the plan does not pair gets a new disk.
func (l *Blocks) withPlannedBlocks(call *lifecycle.Call, planned cty.Value, plan diskdiff.Plan, unseen bool) cty.Value {
	configured := call.Config.GetAttr(l.Attribute)
	if !configured.IsKnown() {
		return lifecycle.With(planned, map[string]cty.Value{l.Attribute: configured})
	}
	work := progressOf(call)
	recorded, steps := byID(work.memory.Disks), map[int][]diskdiff.Step{}
	for _, step := range plan.Steps {
		steps[step.Block] = append(steps[step.Block], step)
	}
	in := work.planning.in
	blocks, _ := l.list(call.Config)
	for i, block := range blocks {
		// While any block's shape is unknown, so is every block's disk.
		f := forecast{pairing: diskdiff.Pairing{Undecided: in.BlocksUnknown}}
		if i < len(in.Blocks) {
			f.block = in.Blocks[i]
		}
		if i < len(plan.Blocks) {
			f.pairing, f.disk, f.steps = plan.Blocks[i], recorded[plan.Blocks[i].Disk], steps[i]
			f.unseen = unseen && len(f.steps) > 0
		}
		blocks[i] = l.rewrite(block, func(name string, attribute *schema.Schema, value cty.Value) cty.Value {
			return l.plannedValue(f, name, attribute, value)
		})
	}
	return l.withList(planned, blocks)
}

// forecast is what the plan holds for one block.
type forecast struct {
	block   diskdiff.Block
	pairing diskdiff.Pairing
	disk    Found
	steps   []diskdiff.Step
	// unseen says that the block has steps and that nothing else in the plan
	// differs from the state, so that Terraform would not apply them.
	unseen bool
}

func (l *Blocks) plannedValue(f forecast, name string, attribute *schema.Schema, value cty.Value) cty.Value {
	unknown, paired := cty.UnknownVal(value.Type()), f.pairing.Disk != ""
	if isArgument(attribute) {
		if !attribute.Computed || !value.IsNull() {
			return stored(attribute, value)
		}
		if f.pairing.Undecided && !paired {
			return unknown
		}
		return fromText(f.disk.Settings[name], value.Type())
	}
	switch key := l.Shows[name]; {
	case f.block.Fixed:
		return zero(value.Type())
	case !paired:
		return unknown
	case name == realSizeAttribute:
		if f.block.Size == diskdiff.UnknownSize {
			return unknown
		}
		if len(f.steps) > 0 && f.steps[0].Action == diskdiff.Grow {
			f.disk.Size = f.steps[0].To
		} else if f.unseen {
			return unknown
		}
	case name != l.ID && (f.changes(key) || l.derivedAnew(f, key)):
		// The cloud may spell the new value its own way.
		return unknown
	}
	return l.shown(name, f.disk, value.Type())
}

// derivedAnew reports whether anything that a shown value follows changes or may change.
func (l *Blocks) derivedAnew(f forecast, key string) bool {
	return l.Follows != nil && slices.ContainsFunc(l.Follows(key, f.disk), func(argument string) bool {
		if argument == l.Size {
			return f.block.Size == diskdiff.UnknownSize || f.block.Size > f.disk.Size
		}
		return f.changes(argument)
	})
}

// changes reports whether a setting, or the device, changes or may change.
func (f forecast) changes(setting string) bool {
	if f.block.Settings[setting] == diskdiff.Unknown || setting == diskdiff.DeviceSetting && f.block.Device == diskdiff.Unknown {
		return true
	}
	return slices.ContainsFunc(f.steps, func(step diskdiff.Step) bool {
		return slices.ContainsFunc(step.Changes, func(c diskdiff.Change) bool { return c.Setting == setting })
	})
}
