package tfdisk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// handover passes from the plan of an existing resource to the plan of its
// successor, which Terraform makes next if it replaces the resource, and from
// there to Delete. Terraform tells a provider nothing else of -replace or
// replace_triggered_by. Of the successor's plan, Terraform 1.11 shows only the errors.
type handover struct {
	Title string `json:"title,omitempty"`
	// Unannounced holds the disks of a resource whose end has had no preview.
	Unannounced []Found `json:"unannounced,omitempty"`
	// Unread says that there has been no preview and that the disks are not known.
	Unread bool `json:"unread,omitempty"`
	// Saves names the disks that die with the resource, and that its previewed update would keep.
	Saves []string `json:"saves,omitempty"`
	// Replacing says that the plan is one for a replacement, whose blocks are paired with no disks.
	Replacing bool `json:"replacing,omitempty"`
	// OnDestroy is the resource's own on_destroy as the configuration has it, which state may not yet.
	OnDestroy string `json:"on_destroy,omitempty"`
}

// A provider is not told that an object is deposed, and no configuration reaches one.
const deposedWayOut = " An object that create_before_destroy has already replaced keeps the policy that it had: " +
	"delete it in the cloud, and the next plan forgets it."

// announceEnd previews, or refuses, the end of a resource.
func announceEnd(call *lifecycle.Call, end handover, how string, reasons []string, policy diskdiff.Policy) {
	title, disks := end.Title, unowned(end.Unannounced)
	if end.Unread {
		announceUnread(call, title, how, policy)
		return
	}
	if len(end.Saves) > 0 {
		call.Fail(fmt.Sprintf("%s: %s", diskdiff.CauseDestroy, title), fmt.Sprintf(
			"The edit would keep the data of %s, but -replace or replace_triggered_by replaces the VM instead of editing it, and that data would be lost. "+
				"Apply the edit first and replace the VM after it, or undo the edit.", strings.Join(end.Saves, ", ")), nil)
		return
	}
	steps, err := diskdiff.Destroy(disks, policy)
	if err != nil {
		var refusals diskdiff.Refusals
		if errors.As(err, &refusals) && call.Config.IsNull() && ownPolicy(call.Prior, onDestroy) != "" {
			refusals[0].Message += deposedWayOut
		}
		refuse(call, title, err, nil)
		return
	}
	if len(steps) == 0 || !previewWanted(call) {
		return
	}
	names := map[string]string{}
	for _, disk := range disks {
		names[disk.ID] = disk.Name()
	}
	found := byID(end.Unannounced)
	var rows table
	for _, step := range steps {
		if keptAs := found[step.Disk].KeptAs; keptAs != "" {
			step.Action, step.Reason = diskdiff.Delete, step.From.String()+", once its data is kept as "+keptAs
		}
		rows.row(names[step.Disk], actionWord(step), step.Reason)
	}
	text := "The resource is " + how + "."
	if len(reasons) > 0 {
		text = "The resource is " + how + ", because " + strings.Join(reasons, ", and because ") + "."
	}
	call.Warn("Disk plan for "+title, text+"\n\n"+rows.String())
}

func announceUnread(call *lifecycle.Call, title, how string, policy diskdiff.Policy) {
	const unread = "its disks have not been read by this provider yet, so the plan cannot say which of them die; plan without -refresh=false."
	if policy.OnDestroy == diskdiff.Refuse {
		call.Fail(fmt.Sprintf("%s: %s", diskdiff.CauseDestroy, title), `on_destroy is "error", and `+unread, nil)
	} else if previewWanted(call) {
		call.Warn("Disk plan for "+title, "The resource is "+how+", and "+unread)
	}
}

// planEnd sees to everything in a plan that concerns the end of the resource or
// of its predecessor. It reports whether the resource ends.
func planEnd(call *lifecycle.Call, memory *record, found []Found, planned cty.Value, replacing bool, reasons []string) bool {
	last := memory.Handover
	end := handover{Title: call.Title(), Unannounced: found, Unread: len(found) == 0 && memory.Epoch == ""}
	if planned.IsNull() {
		memory.Handover = nil
		announceEnd(call, end, "destroyed", nil, policyOf(call, call.Prior))
		return true
	}
	policy := policyOf(call, call.Config)
	end.OnDestroy = ownPolicy(call.Config, onDestroy)
	memory.Handover = &handover{OnDestroy: end.OnDestroy}
	switch {
	case call.Prior.IsNull():
		if last != nil {
			announceEnd(call, *last, "replaced", nil, policy)
		}
	case replacing || len(reasons) > 0:
		announceEnd(call, end, "replaced", reasons, policy)
		return true
	default:
		memory.Handover = &end
	}
	return false
}

// saved names the disks that die with their VM, and that a plan detaches or lets
// outlive it. Where a block has gone under "keep", any undecided disk may be its.
func (l *Blocks) saved(p *planning) (names []string) {
	owned := 0
	for _, disk := range p.in.Disks {
		if disk.Standing.HasBlock() {
			owned++
		}
	}
	keepsOne := p.in.Policy.OnDiscard == diskdiff.DiscardKeep && !p.in.BlocksUnknown && len(p.in.Blocks) < owned+len(p.in.Fixed)
	for _, disk := range p.in.Disks {
		saves := func(step diskdiff.Step) bool {
			return step.Disk == disk.ID && (step.Action == diskdiff.Detach ||
				slices.ContainsFunc(step.Changes, func(c diskdiff.Change) bool { return c.Setting == l.Fate }))
		}
		if disk.DiesWithVM && (slices.ContainsFunc(p.plan.Steps, saves) || keepsOne && slices.Contains(p.plan.Undecided, disk.ID)) {
			names = append(names, disk.Name())
		}
	}
	return names
}

// AllowDestroy is for Delete to call, with the disks that the cloud shows, before
// its first write. A taint never reaches a plan, so on_destroy is enforced here
// too. Nor may a disk die that the plan did not know to die.
func AllowDestroy(ctx context.Context, found []Found) error {
	call := lifecycle.CallOf(ctx)
	memory, policy := recall(call), policyOf(call, call.Prior)
	if last := memory.Handover; last != nil {
		policy.OnDestroy = overProvider(call, func(string) string { return last.OnDestroy }).OnDestroy
	}
	if _, err := diskdiff.Destroy(unowned(found), policy); err != nil || memory.Epoch == "" {
		return err
	}
	previewed := byID(memory.Disks)
	for _, now := range found {
		if then := previewed[now.ID]; now.DiesWithVM && (!then.is(now) || !then.DiesWithVM) {
			return fmt.Errorf("%w, with a refresh: the data of %s (%s) would now be lost too", errStale, now.disk().Name(), now.Size)
		}
	}
	return nil
}
