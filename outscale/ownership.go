package outscale

import (
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
)

const ownershipKey = request.KeyPrefix + "_outscale_ownership"

// ownership says which of a resource's attachments are not its configuration's. It is
// kept in private state: fields may be added, and none may change its meaning.
type ownership struct {
	// External lists the attachments that are known to be someone else's.
	External []attachment `json:"external,omitempty"`
	// Uncertain lists those that came with an import or an older state, and may be anyone's.
	Uncertain []attachment `json:"uncertain,omitempty"`
}

func loadOwnership(req *request.Request) ownership {
	var o ownership
	if req.Prior.IsNull() || req.Private.Load(ownershipKey, &o) {
		return o
	}
	// Doubt must neither replace a VM, nor make adoption delete a tag. Any other attachment
	// in a state without this record was the configuration's at its last apply.
	for _, a := range attachmentsOf(req.Prior) {
		if a.Device != "" || a.Kind == tagKind && req.WrittenByUpstream {
			o.Uncertain = append(o.Uncertain, a)
		}
	}
	return o
}

func (o ownership) all() []attachment { return slices.Concat(o.External, o.Uncertain) }

func (o ownership) without(others []attachment) ownership {
	return ownership{External: without(o.External, others), Uncertain: without(o.Uncertain, others)}
}

// plannedOwnership leaves out the attachments that the configuration has, which are its own from now on.
func plannedOwnership(p *lifecycle.Plan) ownership {
	return loadOwnership(p.Request).without(declaredAttachments(p.Config, p.Prior))
}

// planTags plans the tags that stay beside those of the configuration.
func planTags(p *lifecycle.Plan) {
	others := tagsAmong(p.Prior, plannedOwnership(p).all())
	if len(others) == 0 || !p.Config.Get("tags").IsKnown() {
		return
	}
	tags := slices.Concat(others, p.Planned.Blocks("tags"))
	planValue(p, "tags", p.Planned.WithBlocks("tags", tags).Get("tags"))
}

// planOwnership ends a plan. Terraform stores the record only if the plan has a change.
func planOwnership(p *lifecycle.Plan) {
	o := plannedOwnership(p)
	if !p.Replacing() {
		warnOfLeftAlone(p, o)
	}
	// A tag that an applied configuration lacks is someone else's.
	tags := ofKind(tagKind, o.Uncertain)
	o.External = append(o.External, tags...)
	o.Uncertain = without(o.Uncertain, tags)
	p.Private.Store(ownershipKey, o)
}

// warnOfLeftAlone names what stays although the user may have meant to remove it. A security
// group is named even if it is someone else's, since it opens the VM to traffic.
func warnOfLeftAlone(p *lifecycle.Plan, o ownership) {
	var lines []string
	for _, a := range slices.Concat(o.Uncertain, ofKind(groupKind, o.External)) {
		if listsItsKind(p.Config, a) {
			lines = append(lines, "  "+a.String())
		}
	}
	if len(lines) == 0 {
		return
	}
	p.AddWarning("Left alone on "+p.Title(),
		"The configuration does not have these, and they may be another tool's:\n\n"+
			strings.Join(lines, "\n")+"\n\nIf one is not wanted, remove it in the cloud.")
}

// recordOwnership notes the attachments that have appeared without being planned, and forgets
// those that are gone. It leaves in state only the tags that were there before or are planned.
func recordOwnership(op *lifecycle.Operation, state attr.Object) attr.Object {
	if op.Importing {
		op.Private.Store(ownershipKey, ownership{Uncertain: attachmentsOf(state)})
		return state
	}
	o := loadOwnership(op.Request)
	own := slices.Concat(without(attachmentsOf(op.Prior), o.External), attachmentsOf(op.Planned))
	state = state.WithBlocks("tags", tagsAmong(state, own))

	if !op.Prior.IsNull() && !stillOmitted(op, state) {
		now := attachmentsOf(state)
		expected := slices.Concat(attachmentsOf(wholePrior(op.Request)), declaredAttachments(op.Planned, state))
		linked, broughtAlong := linkedAttachments(op, o, now)
		o.External = slices.Concat(o.External, without(now, slices.Concat(expected, linked)), broughtAlong)
		o = o.without(without(o.all(), now))
	}
	op.Private.Store(ownershipKey, o)
	return state
}

// linkedAttachments returns the attachments at the device numbers to which an update has linked
// interfaces, and those among them that a moved interface had from someone else.
func linkedAttachments(op *lifecycle.Operation, o ownership, now []attachment) (linked, others []attachment) {
	for _, edit := range loadNICEdits(op.Request) {
		for _, a := range ofKind(groupKind, now) {
			if !edit.links() || a.Device != deviceOf(edit.Wanted) {
				continue
			}
			linked = append(linked, a)
			before := attachment{Kind: groupKind, Name: a.Name, Device: deviceOf(edit.Had)}
			declared := slices.Contains(edit.Wanted.GetSecurityGroupIds(), a.Name)
			if edit.moves() && slices.Contains(o.all(), before) && !declared {
				others = append(others, a)
			}
		}
	}
	return linked, others
}
