package tfdisk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// counterpart returns the wanted block that stands for a block of the state. diskdiff pairs
// nothing for a VM that is replaced, so this goes by label, by device, and else by position.
func (v *vmDisks) counterpart(position int) (block, bool) {
	return counterpartIn(v.wanted, v.prior[position], position)
}

func counterpartIn(wanted []block, prior block, position int) (block, bool) {
	for _, b := range wanted {
		if prior.KeepAs != "" && b.KeepAs == prior.KeepAs {
			return b, true
		}
	}
	for _, b := range wanted {
		if prior.Label != "" && b.Label == prior.Label || prior.Device != "" && b.Device == prior.Device {
			return b, true
		}
	}
	if position >= len(wanted) {
		return block{}, false
	}
	b := wanted[position]
	namedApart := prior.Label != "" && b.Label != "" || prior.Device != "" && b.Device != ""
	return b, !namedApart
}

// protected returns the ids of the disks whose blocks have protect = true, in state or from
// this plan on. For a fixed block, whose disk has no id, it returns the block's address.
func (v *vmDisks) protected() []string {
	var ids []string
	for i, b := range v.prior {
		wanted, stays := v.counterpart(i)
		switch {
		case !b.Protect && (!stays || !wanted.Protect):
		case b.Fixed:
			ids = append(ids, fmt.Sprintf("%s[%d]", v.spec.Attribute, i))
		default:
			ids = append(ids, v.spec.diskID(b))
		}
	}
	return ids
}

// borrowed returns the ids of the existing volumes that the wanted blocks name.
func (v *vmDisks) borrowed() []string {
	var ids []string
	for _, b := range v.wanted {
		if b.Source.Kind == diskdiff.Volume {
			ids = append(ids, b.Source.ID)
		}
	}
	return ids
}

// saved names the disks that die with their VM, and that the edit detaches or lets outlive it.
func (p *BlocksPlan) saved() []string {
	saves := map[string]bool{}
	for _, step := range p.result.Steps {
		if step.Action == diskdiff.Detach || changesSetting(step, p.spec.DeleteWithVM) {
			saves[step.Disk] = true
		}
	}
	// Where a block has gone under "keep", any undecided disk may be its.
	if p.in.Policy.OnDiscard.Keeps() && p.wantedKnown && len(p.wanted) < len(p.prior) {
		for _, id := range p.result.Undecided {
			saves[id] = true
		}
	}
	// There are no steps where the blocks themselves replace the VM.
	if flag := p.spec.DeleteWithVM; len(p.result.Steps) == 0 && p.plan.Replacing() && flag != "" {
		for i, b := range p.prior {
			wanted, stays := p.counterpart(i)
			// A block with a name is judged by unnamed, which allows for blocks that have shifted.
			if stays && wanted.KeepAs == "" && b.arguments.Bool(flag) && wanted.arguments[flag] == "false" {
				saves[p.spec.diskID(b)] = true
			}
		}
	}

	var names []string
	for _, disk := range p.record.Disks {
		if disk.DiesWithVM && saves[disk.ID] {
			names = append(names, disk.name())
		}
	}
	return names
}

// successorRows previews the disks of the VM that takes this one's place.
func (p *BlocksPlan) successorRows() table {
	var rows table
	successor, name := p.createPlan(p.storedForSuccessor())
	for _, step := range successor.Steps {
		rows.add(name(step), actionWord(step), step.Reason+", on the new VM")
	}
	return rows
}

// replacedBecause gives the reasons of a replacement: the arguments that force it, and what diskdiff found.
func replacedBecause(p *request.Plan, disks []string, explained string) []string {
	var reasons []string
	for _, name := range p.ReplacedBy() {
		switch {
		case name == explained && len(disks) > 0:
			reasons = append(reasons, name+" changes: "+strings.Join(disks, "; "))
		case p.Planned.Known(name):
			reasons = append(reasons, name+" changes")
		default:
			reasons = append(reasons, name+" is not known until apply")
		}
	}
	if !slices.Contains(p.ReplacedBy(), explained) {
		reasons = append(reasons, disks...)
	}
	return reasons
}

// uncheckedNote names the values that no plan can check before a replacement destroys the old object.
func uncheckedNote(config cty.Value) string {
	var paths []string
	_ = cty.Walk(config, func(path cty.Path, value cty.Value) (bool, error) { // the callback never fails
		if !value.IsKnown() {
			paths = append(paths, pathText(path))
		}
		return true, nil
	})
	if len(paths) == 0 {
		return ""
	}
	slices.Sort(paths)
	return "These values are not known until apply, so they could not be checked: " +
		strings.Join(slices.Compact(paths), ", ") + ". Unless create_before_destroy is set, " +
		"the old resource is already gone if one of them turns out to be wrong."
}

func pathText(path cty.Path) string {
	var text strings.Builder
	for _, step := range path {
		switch step := step.(type) {
		case cty.GetAttrStep:
			text.WriteString("." + step.Name)
		case cty.IndexStep:
			// The key of a map or a set is the user's data, which may be secret.
			if step.Key.Type() == cty.Number && step.Key.IsKnown() {
				fmt.Fprintf(&text, "[%s]", step.Key.AsBigFloat().String())
			}
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
