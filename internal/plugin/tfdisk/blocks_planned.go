package tfdisk

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// planBlocks plans the configured blocks, each computed value either right or unknown.
// A block that result does not pair gets a new disk.
//
// force is for a plan that has steps and is otherwise just the prior state, which
// Terraform would not apply. It makes the real size of their disks unknown.
func (p *BlocksPlan) planBlocks(result diskdiff.Plan, force bool) {
	attribute := p.spec.Attribute
	if configured := p.req.Config.Get(attribute); !configured.IsKnown() {
		p.plan.Set(attribute, configured)
		return
	}
	recorded := byID(p.record.Disks)
	steps := map[int][]diskdiff.Step{}
	for _, step := range result.Steps {
		steps[step.Block] = append(steps[step.Block], step)
	}

	values := p.req.Config.Elements(attribute)
	for i, value := range values {
		// While any block's shape is unknown, so is every block's disk.
		planned := plannedBlock{spec: p.spec, pairing: diskdiff.Pairing{Undecided: !p.wantedKnown}}
		if i < len(p.wanted) {
			planned.block = p.wanted[i].Block
		}
		if i < len(result.Blocks) {
			planned.pairing = result.Blocks[i]
			planned.disk = recorded[planned.pairing.Disk]
			planned.steps = steps[i]
			planned.force = force && len(steps[i]) > 0
		}
		values[i] = p.spec.rewrite(value, planned.value)
	}
	p.plan.Planned = p.plan.Planned.WithElements(attribute, values)
	// A state that has not been refreshed since an upgrade has null for a newer argument.
	if !p.plan.Creating() && !p.plan.Changed(attribute) {
		p.plan.Set(attribute, p.plan.Prior.Get(attribute))
	}
}

// plannedBlock is what the plan holds for one block.
type plannedBlock struct {
	spec    *Blocks
	block   diskdiff.Block
	pairing diskdiff.Pairing
	disk    Disk
	steps   []diskdiff.Step
	force   bool
}

// value returns the planned value of one of the block's attributes.
func (b plannedBlock) value(name string, configured cty.Value) cty.Value {
	attribute, kind := b.spec.attributes[name], configured.Type()
	paired := b.pairing.Disk != ""
	if isArgument(attribute) {
		switch {
		case !attribute.Computed || !configured.IsNull():
			return stored(attribute, configured)
		case name == b.spec.DeleteWithVM && b.block.KeepAs != "" && b.block.KeepAs != diskdiff.Unknown:
			return cty.False
		case b.pairing.Undecided && !paired:
			return cty.UnknownVal(kind)
		default:
			return fromText(b.disk.Settings[name], kind)
		}
	}

	key := b.spec.Computed[name]
	if name == pathAttribute {
		key = diskdiff.DeviceSetting // which it may follow from
	}
	switch {
	case b.block.Fixed && name == pathAttribute:
		return GuestPathValue("")
	case b.block.Fixed:
		return attr.Zero(kind)
	case !paired:
		return cty.UnknownVal(kind)
	case name == realSizeAttribute:
		return b.realSize()
	case name != b.spec.ID && (b.changes(key) || b.derivedAnew(key)):
		return cty.UnknownVal(kind) // the cloud may spell the new value its own way
	default:
		return b.spec.computedValue(name, b.disk, kind)
	}
}

func (b plannedBlock) realSize() cty.Value {
	size := b.disk.Size
	switch {
	case b.block.Size == diskdiff.UnknownSize:
		return cty.UnknownVal(cty.Number)
	case len(b.steps) > 0 && b.steps[0].Action == diskdiff.Grow:
		size = b.steps[0].To
	case b.force:
		return cty.UnknownVal(cty.Number)
	}
	return cty.NumberIntVal(int64(size / b.spec.Unit))
}

// derivedAnew reports whether anything that a computed value is derived from changes or may change.
func (b plannedBlock) derivedAnew(key string) bool {
	if b.spec.DerivedFrom == nil {
		return false
	}
	return slices.ContainsFunc(b.spec.DerivedFrom(key, b.disk), func(argument string) bool {
		if argument == b.spec.Size {
			return b.block.Size == diskdiff.UnknownSize || b.block.Size > b.disk.Size
		}
		return b.changes(argument)
	})
}

// changes reports whether a setting, or the device, changes or may change.
func (b plannedBlock) changes(setting string) bool {
	wanted := b.block.Settings[setting]
	if setting == diskdiff.DeviceSetting {
		wanted = b.block.Device
	}
	if wanted == diskdiff.Unknown {
		return true
	}
	return slices.ContainsFunc(b.steps, func(step diskdiff.Step) bool { return changesSetting(step, setting) })
}
