package tfdisk

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// preview is what an update does to one resource's disks, ready to be told.
type preview struct {
	in   diskdiff.Input // its disks with blocks come first, in their blocks' order
	plan diskdiff.Plan
	name stepNamer
	// size names the size argument, which counts in unit.
	size string
	unit diskdiff.Size
}

// warn gives the resource its one warning, if there is anything to say.
func (p preview) warn(req *request.Request) {
	disks := map[string]diskdiff.Disk{}
	for _, disk := range p.in.Disks {
		disks[disk.ID] = disk
	}
	eventful := len(allSteps(p.plan)) > 0 || !p.plan.Decided() || len(p.in.Stops) > 0
	remarks := map[string]string{}
	var outgrown table
	for _, remark := range p.plan.Remarks {
		if remark.Outgrown {
			disk := disks[remark.Disk]
			remark.Text += fmt.Sprintf("; write %s = %d", p.size, disk.Size/p.unit)
			outgrown.add(disk.Name(), "unchanged", remark.Text)
		} else {
			eventful = true
		}
		remarks[remark.Disk] += "; " + remark.Text
	}

	switch {
	case eventful && previewWanted(req):
		paragraphs := append([]string{p.rows(remarks)}, p.notes()...)
		req.AddWarning("Disk plan for "+req.Title(), strings.TrimLeft(strings.Join(paragraphs, "\n\n"), "\n"))
	case !outgrown.empty():
		req.AddWarning("A disk has outgrown the configuration of "+req.Title(),
			outgrown.String()+"\n\nWriting the real size makes no call to the cloud.")
	}
}

// rows gives each disk its lines: the resource's own first, then the new ones, then other people's.
func (p preview) rows(remarks map[string]string) string {
	steps := map[string][]diskdiff.Step{}
	for _, step := range allSteps(p.plan) {
		steps[step.Disk] = append(steps[step.Disk], step)
	}
	paired, undecided := map[string]bool{}, map[string]bool{}
	for _, pairing := range p.plan.Blocks {
		paired[pairing.Disk], undecided[pairing.Disk] = true, pairing.Undecided
	}
	for _, id := range p.plan.Undecided {
		undecided[id] = true
	}

	var own, others table
	listed := map[string]bool{}
	for _, disk := range p.in.Disks {
		listed[disk.ID] = true
		name, remark := labelled(disk.Name(), disk.Block.Label), remarks[disk.ID]
		for _, step := range steps[disk.ID] {
			own.add(name, actionWord(step), step.Reason+remark)
			remark = ""
		}
		switch {
		case undecided[disk.ID]:
			own.add(name, "undecided", disk.Size.String()+", decided at apply"+remark)
		case len(steps[disk.ID]) > 0:
		case paired[disk.ID] || disk.Standing == diskdiff.Builtin || disk.Boot:
			own.add(name, "unchanged", disk.Size.String()+remark)
		default:
			others.add(name, "unmanaged", disk.Size.String()+", left alone"+remark)
		}
	}
	for _, step := range allSteps(p.plan) {
		if !listed[step.Disk] {
			own.add(p.name(step), actionWord(step), step.Reason)
		}
	}
	for _, id := range p.plan.Undecided {
		if !listed[id] {
			own.add(id, "undecided", strings.TrimPrefix(remarks[id], "; "))
		}
	}
	own.rows = append(own.rows, others.rows...)
	return own.String()
}

// labelled is what a preview calls a disk that exists.
func labelled(name, label string) string {
	if label == "" {
		return name
	}
	return fmt.Sprintf("%s %q", name, label)
}

// notes returns the paragraphs that follow the rows.
func (p preview) notes() []string {
	var notes []string
	if !p.plan.Decided() {
		notes = append(notes, "Some values are not known yet, so those disks are decided at apply, under the same policy.")
	}
	if !p.plan.Decided() && p.in.BlocksUnknown {
		notes = append(notes, `If the blocks turn out to need a new VM, Terraform stops with "inconsistent final plan" `+
			"before it changes this one, and the next plan shows the replacement.")
	}
	kept := "every disk is kept"
	erases := func(effect diskdiff.SideEffect) bool { return effect.Kind == diskdiff.Erased }
	if slices.ContainsFunc(p.in.SideEffects, erases) {
		kept = "its ephemeral disks come back empty"
	}
	for _, stop := range p.in.Stops {
		notes = append(notes, "  DOWNTIME: "+stop+"; "+kept+".")
	}
	return notes
}

// actionWord is in capitals for a step that loses data.
func actionWord(step diskdiff.Step) string {
	if step.DataLost {
		return strings.ToUpper(step.Word())
	}
	return step.Word()
}

// table lays rows out in columns. Terraform wraps no line that starts with a space.
type table struct{ rows []string }

func (t *table) add(disk, action, detail string) {
	t.rows = append(t.rows, fmt.Sprintf("  %s\t%s\t%s", disk, action, detail))
}

func (t *table) empty() bool { return len(t.rows) == 0 }

func (t *table) String() string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(columns, strings.Join(t.rows, "\n"))
	_ = columns.Flush() // a strings.Builder takes every write
	return text.String()
}

var causesOfPolicy = []diskdiff.Cause{
	diskdiff.CauseShrink, diskdiff.CauseDiscard, diskdiff.CauseDowntime, diskdiff.CauseDestroy,
}

// refuse turns diskdiff's refusals into errors. Where blockPath is set, they point at their blocks.
func refuse(req *request.Request, title string, err error, blockPath func(block int) cty.Path) {
	var refusals diskdiff.Refusals
	if !errors.As(err, &refusals) {
		req.AddError("Cannot plan the disks of "+title, err.Error(), nil)
		return
	}
	for _, refusal := range refusals {
		var path cty.Path
		if refusal.Block != diskdiff.NoBlock && blockPath != nil {
			path = blockPath(refusal.Block)
		}
		if slices.Contains(causesOfPolicy, refusal.Cause) && !req.Config.Known(policyAttribute) {
			refusal.Message += "\n\nA value in disk_policy that is not known until apply counts as \"error\"."
		}
		req.AddError(fmt.Sprintf("%s: %s", refusal.Cause, title), refusal.Message, path)
	}
}
