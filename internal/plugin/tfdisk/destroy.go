package tfdisk

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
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
	// Saves names the disks that die with the resource, and that its edit would keep.
	Saves []string `json:"saves,omitempty"`
	// Protected lists the disks whose blocks have protect = true.
	Protected []string `json:"protected,omitempty"`
	// Needed lists the volumes that the new object names.
	Needed []string `json:"needed,omitempty"`
	// Unnamed names the disks that its edit would give a keep_as name.
	Unnamed []string `json:"unnamed,omitempty"`
	// Nameless outlines the resource's blocks whose disks have no such name.
	Nameless []outline `json:"nameless,omitempty"`
	// Successor outlines the new object's blocks, if any has one.
	Successor []outline `json:"successor,omitempty"`
	// Replacing says that the plan is one for a replacement, whose blocks are paired with no disks.
	Replacing bool `json:"replacing,omitempty"`
	// OnDestroy is the resource's own on_destroy as the configuration has it, which state may not yet.
	OnDestroy string `json:"on_destroy,omitempty"`

	// SnapshotBefore is the same for snapshot_before.
	SnapshotBefore string `json:"snapshot_before,omitempty"`
	// KeepSnapshots is the same for keep_snapshots.
	KeepSnapshots int `json:"keep_snapshots,omitempty"`
	// Named lists the snapshots that the new object may be made from. [diskdiff.Unknown] stands for any.
	Named []string `json:"named,omitempty"`
	// Uncopied says that the policy in state asks for no copies.
	Uncopied bool `json:"uncopied,omitempty"`

	// The rest is for the preview alone.
	reasons   []string
	labels    map[string]string // by disk
	successor table
	notes     []string
}

// planDestruction previews or refuses the destruction of a resource, or of the one that a new
// object replaces. It reports whether the plan destroys the resource that it is about.
func planDestruction(p *request.Plan, r *record, own destroyPlan) bool {
	predecessor := r.Destroy
	own.Title = p.Title()
	own.Unread = len(own.Disks) == 0 && !r.disksRead()
	own.OnDestroy, own.SnapshotBefore = ownPolicy(p.Config, onDestroy), ownPolicy(p.Config, snapshotBefore)
	applied := policyOver(p.Provider, map[string]string{snapshotBefore: ownPolicy(p.Prior, snapshotBefore)})
	own.Uncopied = applied.SnapshotBefore == diskdiff.SnapshotNever
	switch {
	case p.Destroying():
		r.Destroy = nil
		own.preview(p.Request, "destroyed")
		return true
	case p.Replacing():
		r.Destroy = &destroyPlan{
			OnDestroy: own.OnDestroy, SnapshotBefore: own.SnapshotBefore, Replacing: true, Nameless: own.Nameless,
		}
		if note := uncheckedNote(p.Config.Value()); note != "" {
			own.notes = append(own.notes, note)
		}
		own.preview(p.Request, "replaced")
		return true
	case p.Creating():
		r.Destroy = &destroyPlan{
			OnDestroy: own.OnDestroy, SnapshotBefore: own.SnapshotBefore, Needed: own.Needed, Successor: own.Successor,
			KeepSnapshots: ownRetention(p.Config), Named: own.Named,
		}
		if predecessor != nil {
			predecessor.preview(p.Request, "replaced")
		}
	default:
		r.Destroy = &own
	}
	return false
}

// A provider is not told that an object is deposed, and no configuration reaches one.
const deposedWayOut = " An object that create_before_destroy has already replaced keeps the policy that it had: " +
	"delete it in the cloud, which destroys that data, and the next plan forgets it."

// preview shows which disks die, or refuses the plan. how is "destroyed" or "replaced".
func (d destroyPlan) preview(req *request.Request, how string) {
	policy := PolicyOf(req)
	steps, err := d.judge(policy)
	if err != nil {
		var refusals diskdiff.Refusals
		byOwnPolicy := req.Config.IsNull() && ownPolicy(req.Prior, onDestroy) != ""
		if errors.As(err, &refusals) && byOwnPolicy && refusals[0].Cause == diskdiff.CauseDestroy {
			refusals[0].Message += deposedWayOut
		}
		refuse(req, d.Title, err, nil)
		return
	}
	text := "The resource is " + how
	if len(d.reasons) > 0 {
		text += ", because " + strings.Join(d.reasons, ", and because ")
	}
	switch {
	case d.Unread && policy.OnDestroy == diskdiff.Refuse:
		req.AddError(fmt.Sprintf("%s: %s", diskdiff.CauseDestroy, d.Title), `on_destroy is "error", and its`+unread, nil)
	case !previewWanted(req):
	case d.Unread:
		req.AddWarning("Disk plan for "+d.Title, text+". Its"+unread)
	case len(steps) > 0:
		paragraphs := append([]string{text + ".", d.render(steps)}, d.notes...)
		req.AddWarning("Disk plan for "+d.Title, strings.Join(paragraphs, "\n\n"))
	}
}

const unread = " disks have not been read by this provider yet, " +
	"so the plan cannot say which of them die; plan without -refresh=false."

// judge returns the fate of each disk, or the reasons why the resource must not be destroyed.
func (d destroyPlan) judge(policy diskdiff.Policy) ([]diskdiff.Step, error) {
	refusal := func(format string, args ...any) error {
		message := fmt.Sprintf(format, args...)
		return diskdiff.Refusals{{Cause: diskdiff.CauseDestroy, Block: diskdiff.NoBlock, Message: message}}
	}
	for _, disk := range d.Disks {
		if disk.DiesWithVM && slices.Contains(d.Needed, disk.ID) {
			return nil, refusal("The new VM needs the volume %s (%s), which would be deleted with the old VM. "+
				"First apply, by itself, an edit that lets the volume outlive its VM. Then replace the VM.",
				disk.ID, disk.name())
		}
	}
	if len(d.Unnamed) > 0 {
		return nil, unnamedRefusal(d.Unnamed)
	}
	if len(d.Saves) > 0 {
		return nil, refusal("The edit would keep the data of %s, but Terraform replaces the VM instead of editing it, "+
			"and that data would be lost. Apply the edit first and replace the VM after it, or undo the edit.",
			strings.Join(d.Saves, ", "))
	}

	disks := withoutBlocks(d.Disks)
	for _, id := range d.Protected {
		at := slices.IndexFunc(disks, func(disk diskdiff.Disk) bool { return disk.ID == id })
		if at < 0 && !isAddress(id) {
			continue // the disk is gone already
		}
		if at < 0 {
			at, disks = len(disks), append(disks, diskdiff.Disk{ID: id, DiesWithVM: true})
		}
		disks[at].Standing = diskdiff.Managed
		disks[at].Block.Protect = true
	}
	steps, err := diskdiff.Destroy(disks, policy)
	if err == nil && d.Uncopied && len(copiesIn(steps)) > 0 {
		return nil, refusal("snapshot_before is new in this plan, which also replaces the resource, and the delete " +
			"may go by the policy in state. Apply snapshot_before first, by itself.")
	}
	return steps, err
}

// isAddress tells the address of a fixed block from a disk's id.
func isAddress(id string) bool { return strings.HasSuffix(id, "]") }

func (d destroyPlan) render(steps []diskdiff.Step) string {
	disks := byID(d.Disks)
	var rows table
	for _, step := range steps {
		disk := disks[step.Disk]
		if disk.FinalCopy != "" {
			step.Action = diskdiff.Delete
			step.Reason = step.From.String() + ", once its data is kept as " + disk.FinalCopy
		}
		if id := cmp.Or(step.Stored, disk.ID); id != disk.name() {
			step.Reason += " (id " + id + ")"
		}
		rows.add(labelled(disk.name(), d.labels[disk.ID]), actionWord(step), step.Reason)
	}
	rows.rows = append(rows.rows, d.successor.rows...)
	return rows.String()
}

// policyOfDelete is the configuration's policy if that has reached the delete of a replacement, and else the state's.
func (r record) policyOfDelete(req *request.Request) diskdiff.Policy {
	if r.Destroy == nil {
		return PolicyOf(req)
	}
	return policyOver(req.Provider, map[string]string{onDestroy: r.Destroy.OnDestroy, snapshotBefore: r.Destroy.SnapshotBefore})
}

// allowDestroy enforces protect and on_destroy at apply, since a taint never reaches a plan.
// Nor may a disk die that the plan did not know to die, or that the new object needs.
func allowDestroy(req *request.Request, r record, attached []Disk, protected []string) error {
	policy := r.policyOfDelete(req)
	now := destroyPlan{Disks: attached, Protected: protected}
	if r.Destroy != nil {
		now.Needed = r.Destroy.Needed
	}
	if _, err := now.judge(policy); err != nil {
		return err
	}
	if !r.disksRead() || r.Unseen {
		return nil
	}
	previewed := byID(r.Disks)
	for _, disk := range attached {
		then := previewed[disk.ID]
		known := then.is(disk) && then.DiesWithVM
		if disk.DiesWithVM && !known {
			return fmt.Errorf("%w, with a refresh: the data of %s (%s) would now be lost too",
				errStale, disk.name(), disk.Size)
		}
	}
	return nil
}
