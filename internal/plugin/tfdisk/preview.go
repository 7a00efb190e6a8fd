package tfdisk

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// preview is what a plan does to one resource's disks, ready to be told.
type preview struct {
	in   diskdiff.Input // its disks with blocks come first, in their blocks' order
	plan diskdiff.Plan
	name namer
	// argument gives the line that writes a size down, such as "size = 20480".
	argument func(diskdiff.Size) string
	// erased lists the devices of an [Erasure].
	erased []string
}

// table lays rows out in columns. Terraform wraps no line that starts with a space.
type table struct{ rows strings.Builder }

func (t *table) row(disk, action, detail string) {
	fmt.Fprintf(&t.rows, "  %s\t%s\t%s\n", disk, action, detail)
}

func (t *table) String() string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(columns, t.rows.String())
	_ = columns.Flush() // a strings.Builder takes every write
	return strings.TrimRight(text.String(), "\n")
}

func actionWord(step diskdiff.Step) string {
	if step.DataLost {
		return strings.ToUpper(string(step.Action))
	}
	return string(step.Action)
}

// warn gives the resource its one warning, if there is anything to say.
func (p preview) warn(call *lifecycle.Call) {
	var outgrown table
	eventful := len(p.plan.Steps) > 0 || !p.plan.Decided() || len(p.in.Stops) > 0
	steps, remarks := map[string][]diskdiff.Step{}, map[string]string{}
	for _, step := range p.plan.Steps {
		steps[step.Disk] = append(steps[step.Disk], step)
	}
	disks := map[string]diskdiff.Disk{}
	for _, disk := range p.in.Disks {
		disks[disk.ID] = disk
	}
	for _, remark := range p.plan.Remarks {
		if disk := disks[remark.Disk]; remark.Outgrown {
			remark.Text += "; write " + p.argument(disk.Size)
			outgrown.row(disk.Name(), "unchanged", remark.Text)
		} else {
			eventful = true
		}
		remarks[remark.Disk] += "; " + remark.Text
	}
	switch {
	case eventful && previewWanted(call):
		call.Warn("Disk plan for "+call.Title(), p.render(steps, remarks))
	case outgrown.rows.Len() > 0:
		call.Warn("A disk has outgrown the configuration of "+call.Title(), outgrown.String()+"\n\nWriting the real size makes no call to the cloud.")
	}
}

func (p preview) render(steps map[string][]diskdiff.Step, remarks map[string]string) string {
	state := map[string]string{}
	for _, pairing := range p.plan.Blocks {
		if state[pairing.Disk] = "unchanged"; pairing.Undecided {
			state[pairing.Disk] = "undecided"
		}
	}
	for _, id := range p.plan.Undecided {
		state[id] = "undecided"
	}

	var own, others table
	for _, disk := range p.in.Disks {
		name, remark := disk.Name(), remarks[disk.ID]
		if label := disk.Block.Label; label != "" {
			name += fmt.Sprintf(" %q", label)
		}
		for _, step := range steps[disk.ID] {
			own.row(name, actionWord(step), step.Reason+remark)
			remark = ""
		}
		switch word := state[disk.ID]; {
		case word == "undecided":
			own.row(name, word, disk.Size.String()+", decided at apply"+remark)
		case len(steps[disk.ID]) > 0:
		case word != "" || disk.Standing == diskdiff.Builtin || disk.Boot:
			own.row(name, "unchanged", disk.Size.String()+remark)
		default:
			others.row(name, "unmanaged", disk.Size.String()+", left alone"+remark)
		}
	}
	for _, device := range p.erased {
		if state[device] == "undecided" {
			own.row(device, "undecided", "ephemeral, data is lost if the VM stops")
		}
		for _, step := range steps[device] {
			own.row(device, actionWord(step), step.Reason)
		}
	}
	for _, step := range steps[""] {
		own.row(p.name(step), actionWord(step), step.Reason)
	}
	own.rows.WriteString(others.rows.String())

	paragraphs := []string{own.String()}
	if !p.plan.Decided() {
		paragraphs = append(paragraphs, "Some values are not known yet, so those disks are decided at apply, under the same policy.")
	}
	if p.in.BlocksUnknown && !p.plan.Decided() {
		paragraphs = append(paragraphs, `If the blocks turn out to need a new VM, Terraform stops with "inconsistent final plan" `+
			"before it changes this one, and the next plan shows the replacement.")
	}
	kept := "every disk is kept"
	if len(p.erased) > 0 {
		kept = "its ephemeral disks come back empty"
	}
	for _, stop := range p.in.Stops {
		paragraphs = append(paragraphs, "  DOWNTIME: "+stop+"; "+kept+".")
	}
	// Terraform shows this preview even then, and drops the replacement's.
	paragraphs = append(paragraphs, "This does not hold if Terraform replaces the resource, as for -replace or replace_triggered_by.")
	return strings.TrimLeft(strings.Join(paragraphs, "\n\n"), "\n")
}

var causesOfPolicy = []diskdiff.Cause{diskdiff.CauseShrink, diskdiff.CauseDiscard, diskdiff.CauseDowntime, diskdiff.CauseDestroy}

// refuse turns diskdiff's refusals into errors that point at their blocks.
func refuse(call *lifecycle.Call, title string, err error, path func(block int) *tftypes.AttributePath) {
	var refusals diskdiff.Refusals
	if !errors.As(err, &refusals) {
		call.Fail("Cannot plan the disks of "+title, err.Error(), nil)
	}
	for _, refusal := range refusals {
		var at *tftypes.AttributePath
		if refusal.Block != diskdiff.NoBlock {
			at = path(refusal.Block)
		}
		if slices.Contains(causesOfPolicy, refusal.Cause) && !call.Config.IsNull() && !call.Config.GetAttr(policyAttribute).IsWhollyKnown() {
			refusal.Message += "\n\nA value in disk_policy that is not known until apply counts as \"error\"."
		}
		call.Fail(fmt.Sprintf("%s: %s", refusal.Cause, title), refusal.Message, at)
	}
}
