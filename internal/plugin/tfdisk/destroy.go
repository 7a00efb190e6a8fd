package tfdisk

import (
	"errors"
	"fmt"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// destroyPlan is what destroying a resource would do. Every plan of an existing resource
// leaves one in its private data, since Terraform tells a provider nothing of -replace or
// replace_triggered_by. If Terraform does replace the resource, it hands that data to the
// plan of the new object, and from there to the Delete of the old one.
//
// Of the new object's plan, Terraform shows only the errors.
type destroyPlan struct {
	Title string `json:"title,omitempty"`
	// Disks holds the resource's disks, unless their destruction has had its preview.
	Disks []Disk `json:"unannounced,omitempty"`
	// Unread says that there has been no preview and that the disks are not known.
	Unread bool `json:"unread,omitempty"`
	// Saves names the disks that die with the resource, and that its previewed update would keep.
	Saves []string `json:"saves,omitempty"`
	// Replacing says that the plan is one for a replacement, whose blocks are paired with no disks.
	Replacing bool `json:"replacing,omitempty"`
	// OnDestroy is the resource's own on_destroy as the configuration has it, which state may not yet.
	OnDestroy string `json:"on_destroy,omitempty"`
}

// planDestruction previews or refuses the destruction of a resource, or of the one that a new
// object replaces. It reports whether the plan destroys the resource that it is about.
func planDestruction(p *request.Plan, r *record, disks []Disk, reasons []string) bool {
	predecessor := r.Destroy
	own := destroyPlan{
		Title:     p.Title(),
		Disks:     disks,
		Unread:    len(disks) == 0 && !r.disksRead(),
		OnDestroy: ownPolicy(p.Config, onDestroy),
	}
	switch {
	case p.Destroying():
		r.Destroy = nil
		own.preview(p.Request, "destroyed", nil)
		return true
	case p.Replacing():
		r.Destroy = &destroyPlan{OnDestroy: own.OnDestroy, Replacing: true}
		own.preview(p.Request, "replaced", reasons)
		return true
	case p.Creating():
		r.Destroy = &destroyPlan{OnDestroy: own.OnDestroy}
		if predecessor != nil {
			predecessor.preview(p.Request, "replaced", nil)
		}
	default:
		r.Destroy = &own
	}
	return false
}

// A provider is not told that an object is deposed, and no configuration reaches one.
const deposedWayOut = " An object that create_before_destroy has already replaced keeps the policy that it had: " +
	"delete it in the cloud, and the next plan forgets it."

// preview shows which disks die, or refuses the plan. how is "destroyed" or "replaced".
func (d destroyPlan) preview(req *request.Request, how string, reasons []string) {
	refusal := fmt.Sprintf("%s: %s", diskdiff.CauseDestroy, d.Title)
	if d.Unread {
		const unread = "its disks have not been read by this provider yet, " +
			"so the plan cannot say which of them die; plan without -refresh=false."
		if PolicyOf(req).OnDestroy == diskdiff.Refuse {
			req.AddError(refusal, `on_destroy is "error", and `+unread, nil)
		} else if previewWanted(req) {
			req.AddWarning("Disk plan for "+d.Title, "The resource is "+how+", and "+unread)
		}
		return
	}
	if len(d.Saves) > 0 {
		req.AddError(refusal, fmt.Sprintf("The edit would keep the data of %s, but -replace or replace_triggered_by "+
			"replaces the VM instead of editing it, and that data would be lost. "+
			"Apply the edit first and replace the VM after it, or undo the edit.", strings.Join(d.Saves, ", ")), nil)
		return
	}

	steps, err := diskdiff.Destroy(withoutBlocks(d.Disks), PolicyOf(req))
	if err != nil {
		var refusals diskdiff.Refusals
		if errors.As(err, &refusals) && req.Config.IsNull() && ownPolicy(req.Prior, onDestroy) != "" {
			refusals[0].Message += deposedWayOut
		}
		refuse(req, d.Title, err, nil)
		return
	}
	if len(steps) == 0 || !previewWanted(req) {
		return
	}
	text := "The resource is " + how
	if len(reasons) > 0 {
		text += ", because " + strings.Join(reasons, ", and because ")
	}
	req.AddWarning("Disk plan for "+d.Title, text+".\n\n"+d.render(steps))
}

func (d destroyPlan) render(steps []diskdiff.Step) string {
	disks := byID(d.Disks)
	var rows table
	for _, step := range steps {
		disk := disks[step.Disk]
		if disk.FinalCopy != "" {
			step.Action = diskdiff.Delete
			step.Reason = step.From.String() + ", once its data is kept as " + disk.FinalCopy
		}
		rows.add(disk.name(), actionWord(step), step.Reason)
	}
	return rows.String()
}

// allowDestroy enforces on_destroy at apply, since a taint never reaches a plan.
// Nor may a disk die that the plan did not know to die.
func allowDestroy(req *request.Request, r record, attached []Disk) error {
	policy := PolicyOf(req)
	if r.Destroy != nil {
		policy.OnDestroy = policyOver(req.Provider, map[string]string{onDestroy: r.Destroy.OnDestroy}).OnDestroy
	}
	if _, err := diskdiff.Destroy(withoutBlocks(attached), policy); err != nil {
		return err
	}
	if !r.disksRead() {
		return nil
	}
	previewed := byID(r.Disks)
	for _, now := range attached {
		then := previewed[now.ID]
		known := then.is(now) && then.DiesWithVM
		if now.DiesWithVM && !known {
			return fmt.Errorf("%w, with a refresh: the data of %s (%s) would now be lost too",
				errStale, now.name(), now.Size)
		}
	}
	return nil
}
