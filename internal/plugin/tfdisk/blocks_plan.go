package tfdisk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

var errNeverRead = errors.New("the disks have not been read by this provider yet, " +
	"so an edit to them cannot be planned; plan without -refresh=false")

// BlocksPlan plans one VM's disks.
type BlocksPlan struct {
	vmDisks
	plan *request.Plan
	// claimsNames says that this is the one plan of its resource in which names are claimed.
	claimsNames bool

	// Decide sets the rest.
	decided bool
	mayStop bool
	in      diskdiff.Input
	result  diskdiff.Plan
	// unusable says, by id, what is wrong with each snapshot that a block cannot be restored from.
	unusable map[string]string
	// refusal waits for the end of the plan, since a replacement would make it moot.
	refusal error
}

// NewPlan starts the plan of a VM's disks.
func (l *Blocks) NewPlan(plan *request.Plan, env Env) *BlocksPlan {
	p := &BlocksPlan{vmDisks: l.load(plan.Request, env), plan: plan}
	p.record.EditKey = editKey(forDiff(p.wanted), p.wantedKnown, PolicyOf(p.req))
	// No user can write a disk's id. It is there if ignore_changes copied the block from state.
	p.record.Ignored, p.record.Stored, p.record.Snapshots = nil, nil, nil
	for _, b := range p.wanted {
		if id := l.diskID(b); id != "" {
			p.record.Ignored = append(p.record.Ignored, id)
		}
	}
	return p
}

// Effects is what the edits of a VM's other arguments do to its disks.
type Effects struct {
	// Stops and SideEffects are as in [diskdiff.Input].
	Stops       []string
	SideEffects []diskdiff.SideEffect
	// MayStop says that a value which is not known yet may turn out to stop the VM.
	MayStop bool
	// PendingDeletes holds the images that an earlier apply began to delete. Any update finishes that.
	PendingDeletes []PendingDelete
}

// PendingDelete is an image with a disk's data, which is deleted once no VM has it.
type PendingDelete struct {
	ID   string        `json:"id"`
	Size diskdiff.Size `json:"mib"`
}

// Edits returns the questions that [BlocksPlan.Decide] would put to these rules, which may
// lack their facts. The preflight step then asks the cloud only for what those need.
func (p *BlocksPlan) Edits(rules diskdiff.Rules) []diskdiff.Edit {
	creating := p.plan.Creating()
	if p.plan.Destroying() || !creating && !p.record.disksRead() {
		return nil
	}
	return editsOf(p.planInput(rules), creating)
}

// Draft returns what [BlocksPlan.Decide] would make of the blocks of a VM that exists, and
// plans nothing. It is for a preflight step that needs to know the steps, or of a replacement.
func (p *BlocksPlan) Draft(rules diskdiff.Rules, effects ...diskdiff.SideEffect) diskdiff.Plan {
	if p.plan.Creating() || p.plan.Destroying() || !p.record.disksRead() {
		return diskdiff.Plan{}
	}
	in := p.planInput(rules)
	in.SideEffects = effects
	draft, _ := diskdiff.Diff(in) // Decide reports a refusal
	return draft
}

func (p *BlocksPlan) planInput(rules diskdiff.Rules) diskdiff.Input {
	in := p.input(p.record.Disks, rules)
	in.Paired = p.record.retried().pairs(in.Disks)
	return in
}

// Decide pairs the blocks with the disks and works out the steps. It plans the blocks,
// and a replacement if they need one. The result, which is empty after a refusal, tells
// the cloud which of its own attributes will change. A destroy needs no call.
func (p *BlocksPlan) Decide(rules diskdiff.Rules, effects Effects) diskdiff.Plan {
	p.mayStop = effects.MayStop
	p.validate()
	p.decided = true
	p.in = p.planInput(rules)
	p.in.Stops, p.in.SideEffects = effects.Stops, effects.SideEffects

	switch {
	case p.plan.Creating():
		p.result, p.refusal = diskdiff.CreateFrom(p.in)
	case p.record.disksRead():
		p.result, p.refusal = diskdiff.Diff(p.in)
	case p.wantedKnown && p.unedited():
		others := diskdiff.Input{Stops: effects.Stops, SideEffects: effects.SideEffects, Policy: p.in.Policy}
		p.result, p.refusal = diskdiff.Diff(others)
	default:
		p.refusal = errNeverRead
	}

	p.showPendingDeletes(effects.PendingDeletes)

	p.record.Follows = map[int]string{}
	for i, pairing := range p.result.Blocks {
		if pairing.Follows != "" {
			p.record.Follows[i] = pairing.Follows
		}
	}
	switch {
	case len(p.result.Replace) > 0:
		p.planBlocks(diskdiff.Plan{}, false)
		p.plan.RequireReplace(p.spec.Attribute)
	case p.refusal == nil && (p.plan.Creating() || p.record.disksRead()):
		p.planBlocks(p.result, false)
	}
	return p.result
}

// showPendingDeletes adds a step for each such image, unless the diff has seen its disk and so decided on it.
func (p *BlocksPlan) showPendingDeletes(images []PendingDelete) {
	for _, image := range images {
		source := diskdiff.Source{Kind: diskdiff.Image, ID: image.ID}
		if slices.ContainsFunc(p.in.Disks, func(disk diskdiff.Disk) bool { return disk.Source == source }) {
			continue
		}
		p.result.SideEffects = append(p.result.SideEffects, diskdiff.Step{
			Action: diskdiff.Delete, Disk: source.String(), Stored: image.ID, Block: diskdiff.NoBlock,
			From: image.Size, DataLost: true,
			Reason: image.Size.String() + ", data is lost: an earlier apply began to delete it",
		})
	}
}

func (p *BlocksPlan) validate() {
	for i, b := range p.wanted {
		argument, err := validateNaming(b)
		if err == nil && p.spec.Validate != nil {
			argument, err = p.spec.Validate(b.arguments)
		}
		if err != nil {
			summary := fmt.Sprintf("%s: %s", diskdiff.CauseInvalid, p.req.Title())
			detail := fmt.Sprintf("%s[%d], %s: %v.", p.spec.Attribute, i, argument, err)
			p.req.AddError(summary, detail, p.spec.path(i))
		}
	}
}

func (l *Blocks) path(block int) cty.Path { return cty.GetAttrPath(l.Attribute).IndexInt(block) }

// unedited reports whether the configured blocks say what those in state do.
func (p *BlocksPlan) unedited() bool {
	return slices.EqualFunc(p.wanted, p.prior, func(wanted, prior block) bool {
		for name, attribute := range p.spec.attributes {
			text := wanted.arguments[name]
			leftToCloud := text == "" && attribute.Computed
			if isArgument(attribute) && !leftToCloud && text != prior.arguments[name] {
				return false
			}
		}
		return true
	})
}

// Finish ends the plan, once it is certain whether the VM is replaced. It gives the
// preview or the refusals, and plans disk_changes.
func (p *BlocksPlan) Finish(ctx context.Context) {
	defer func() { p.record.store(p.req) }()
	if p.refuseForKeptDisks() {
		return
	}
	destruction := destroyPlan{
		Disks: p.record.Disks, Saves: p.saved(), Protected: p.protected(), Needed: p.borrowed(),
		Unnamed: p.unnamed(), Nameless: p.namelessBlocks(p.record.Disks), Successor: p.successorBlocks(),
		labels: p.priorLabels(),
	}
	if p.plan.Creating() {
		destruction.Named = p.namedSnapshots()
	}
	if p.plan.Replacing() {
		destruction.reasons = replacedBecause(p.plan, p.result.Replace, p.spec.Attribute)
		destruction.successor = p.successorRows()
	}
	if planDestruction(p.plan, &p.record, destruction) {
		if p.plan.Replacing() {
			p.planBlocks(diskdiff.Plan{}, false)
			p.plan.SetUnknown(changesAttribute, idsAttribute, pathsAttribute, fatesAttribute)
		}
		return
	}
	if !p.decided {
		panic("the plan of " + p.req.Type + " has not decided on its disks")
	}
	if p.refusal != nil {
		refuse(p.req, p.req.Title(), p.refusal, p.spec.path)
		return
	}

	name := p.spec.stepNamer(p.in)
	logPlan(ctx, p.req, p.in, p.result, name)
	if !p.plan.Creating() || len(p.record.Stored) > 0 {
		preview{in: p.in, plan: p.result, name: name, size: p.spec.Size, unit: p.spec.Unit}.warn(p.req)
	}
	p.warnOfSecondRestores(name)
	planChanges(p.plan, p.result, p.changeLog(name))
	if p.in.BlocksUnknown {
		p.plan.SetUnknown(changesAttribute)
	}
	if len(p.result.Steps) > 0 && p.plan.Planned.Value().RawEquals(p.plan.Prior.Value()) {
		p.planBlocks(p.result, true)
	}
	p.planOverview()
	p.shareLabels()
}

// Removes reports whether the plan takes a disk from the VM, or overwrites one.
func (p *BlocksPlan) Removes() bool {
	return slices.ContainsFunc(allSteps(p.result), func(step diskdiff.Step) bool {
		return step.DataLost || step.Action == diskdiff.Detach
	})
}

func changesSetting(step diskdiff.Step, setting string) bool {
	return slices.ContainsFunc(step.Changes, func(change diskdiff.Change) bool { return change.Setting == setting })
}
