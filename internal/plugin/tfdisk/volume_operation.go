package tfdisk

import (
	"context"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// VolumeOperation changes and records one standalone disk.
type VolumeOperation struct {
	spec     *Volume
	req      *request.Request
	env      Env
	outcomes []diskapply.Outcome
}

// NewOperation starts an operation on a standalone disk.
func (v *Volume) NewOperation(req *request.Request, env Env) *VolumeOperation {
	return &VolumeOperation{spec: v, req: req, env: env}
}

// Edits is as [BlocksOperation.Edits].
func (o *VolumeOperation) Edits(rules diskdiff.Rules) []diskdiff.Edit {
	return editsOf(o.spec.input(o.req, o.req.Planned, rules), o.req.Phase == request.Creating)
}

// ChangeFunc grows a standalone disk, changes its settings, or both. The disk may have
// changed since the plan, so it reads the disk first and does only what is left.
type ChangeFunc func(context.Context, diskapply.Change) error

// changeOnly is a diskapply.Cloud for plans that neither add nor remove a disk.
type changeOnly struct {
	diskapply.Cloud
	change ChangeFunc
}

func (c changeOnly) Change(ctx context.Context, change diskapply.Change) error {
	return crash.Catch(func() error { return c.change(ctx, change) })
}

// Apply takes the planned steps, in one call to change. Update calls it before any other change.
func (o *VolumeOperation) Apply(ctx context.Context, rules diskdiff.Rules, change ChangeFunc) error {
	plan, err := diskdiff.Diff(o.spec.input(o.req, o.req.Planned, rules))
	if err != nil {
		return err
	}
	copies := o.newCopier()
	if err := copies.take(ctx, plan.Copies, plan.Steps); err != nil {
		return err
	}
	cloud := logged{cloud: changeOnly{change: change}, req: o.req, name: volumeName}
	o.outcomes, err = diskapply.Run(ctx, cloud, plan.Steps, diskapply.Options{})
	copies.finish(ctx, o.outcomes)
	return describeFailure(o.outcomes, volumeName, err)
}

// AllowDestroy is for Delete to call before its first write.
func (o *VolumeOperation) AllowDestroy() error {
	return allowDestroy(o.req, loadRecord(o.req), o.spec.disks(o.req.Prior), o.spec.protected(o.req))
}

// Finish puts configured_size and disk_changes in the state after a refresh, a create or an update.
func (o *VolumeOperation) Finish(state attr.Object) attr.Object {
	delete(o.req.Private, recordKey) // a volume's record only passes from a plan to its apply
	prior, planned := o.req.Prior, o.req.Planned
	switch {
	case o.req.Phase == request.Refreshing:
		return o.withResult(state, prior, lastChanges(prior))
	case o.req.Failed() && o.req.Phase == request.Creating:
		return o.withResult(state, planned, noChanges)
	case o.req.Failed():
		return o.afterFailedUpdate(state)
	}
	wanted, has := o.spec.size(planned, o.spec.Size), o.spec.size(state, o.spec.Size)
	if has < wanted {
		reportNotShown(o.req, state.String("id"), tooSmall(has, wanted))
		return o.withResult(state, planned, noChanges)
	}
	return o.withResult(state, planned, planned.Get(changesAttribute))
}

// afterFailedUpdate keeps the steps that finished.
func (o *VolumeOperation) afterFailedUpdate(state attr.Object) attr.Object {
	applied := o.req.Prior
	size := o.spec.size(state, o.spec.Size)
	var finished []diskdiff.Step
	for _, step := range o.outcomes {
		grown := step.Action == diskdiff.Grow && (step.Done || size >= step.To)
		if grown {
			applied = o.req.Planned
			state = state.With(o.spec.Size, cty.NumberIntVal(int64(max(step.To, size)/o.spec.Unit)))
		}
		if grown || step.Done {
			finished = append(finished, step.Step)
		}
	}
	return o.withResult(state, applied, o.spec.changeLog().value(finished))
}

// withResult takes configured_size from the state or plan that is now applied. Where
// that has none, the size in upstream's state or else the real one stands in.
func (o *VolumeOperation) withResult(state, applied attr.Object, changes cty.Value) attr.Object {
	configured := state.Get(o.spec.Size)
	switch {
	case applied.IsSet(configuredSizeAttribute):
		configured = applied.Get(configuredSizeAttribute)
	case applied.IsSet(o.spec.Size):
		configured = applied.Get(o.spec.Size)
	}
	if !changes.IsKnown() {
		changes = noChanges
	}
	return state.With(configuredSizeAttribute, configured).With(changesAttribute, changes)
}
