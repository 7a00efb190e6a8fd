package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Resource is a resource type of a cloud whose connection is C.
type Resource[C any] struct {
	Description string
	Schema      map[string]*schema.Schema
	Timeouts    *schema.ResourceTimeout
	// TimeLimit, if set, gives a limit for a create, an update or a delete that
	// overrides Timeouts, or 0 for none.
	TimeLimit func(state attr.Object) time.Duration

	// Blocks describes the disk blocks of a VM, and Volume a resource that is one disk.
	// A resource has one of them at most.
	Blocks *tfdisk.Blocks
	Volume *tfdisk.Volume

	// Plan, if set, completes the SDK's plan of a create, an update, a replacement or a destroy.
	Plan Planner[C]

	// Origin says where the connection looks for the resource.
	Origin func(ctx context.Context, op *Operation, conn C) (Origin, error)
	// Create sets the id before any wait. Neither it nor Update calls Read.
	Create, Update Func[C]
	// Read and Delete return [ErrGone] if the cloud says for certain that there is no such object.
	Read, Delete Func[C]
	// Import checks an import id, and may set what Read cannot.
	Import Func[C]
	// AmendState, if set, has the last word on the state after a refresh, a create or
	// an update. It gets that state with its disks in place.
	AmendState func(op *Operation, state attr.Object) attr.Object
}

// Plan is the argument of a resource's plan code.
type Plan struct {
	*request.Plan
	// Policy is the resource's disk_policy, laid over the provider's.
	Policy diskdiff.Policy
	// Blocks and Volume plan the disks. Each is nil unless the [Resource] has it.
	Blocks *tfdisk.BlocksPlan
	Volume *tfdisk.VolumePlan

	missing []missing
	taken   []taken
	// quotas is nil once an apply has begun to write.
	quotas *quotaLedger
}

// Connect returns a cloud's connection, or an error that wraps [ErrSettingsUnknown].
type Connect[C any] func() (C, error)

// Planner is a resource's plan code. [NewPlanner] and [OfflinePlanner] make one.
type Planner[C any] func(ctx context.Context, p *Plan, connect Connect[C]) error

// NewPlanner joins the two steps of a plan.
//
// preflight is the only place where a plan asks the cloud. It fills in the facts that
// this edit raises questions about, and changes nothing of the plan. While the
// provider's settings are unknown it ends with [ErrSettingsUnknown], and the plan goes
// on with the facts so far, since Terraform plans again at apply.
//
// decide is pure. An error made with cty.Path.NewErrorf points at that attribute.
func NewPlanner[C, Facts any](
	preflight func(ctx context.Context, p *Plan, connect Connect[C], facts *Facts) error,
	decide func(p *Plan, facts *Facts) error,
) Planner[C] {
	return func(ctx context.Context, p *Plan, connect Connect[C]) error {
		var facts Facts
		err := preflight(ctx, p, connect, &facts)
		if err != nil && !errors.Is(err, ErrSettingsUnknown) {
			return err
		}
		return decide(p, &facts)
	}
}

// OfflinePlanner is [NewPlanner] for a resource whose plan has nothing to ask the cloud.
func OfflinePlanner[C any](decide func(p *Plan) error) Planner[C] {
	return func(_ context.Context, p *Plan, _ Connect[C]) error { return decide(p) }
}

// Func is a create, read, update, delete or import on a cloud whose connection is C.
type Func[C any] func(ctx context.Context, op *Operation, conn C) error

// Operation is the argument of a resource's create, read, update, delete and import,
// and of a data source's read.
type Operation struct {
	*request.Request
	// State is the object as it is taken to be when the function starts. In a create or
	// an update, and in the read that follows, that is the planned state, with the prior
	// value of whatever was planned as unknown. In the read that follows a failed update
	// it is the prior state, and in a data source the configuration. [Operation.Set]
	// does not change it, so a Create assigns to it what it has resolved and its Read needs.
	State attr.Object
	// Blocks and Volume apply and record the disks. Each is nil unless the [Resource] has it.
	Blocks *tfdisk.BlocksOperation
	Volume *tfdisk.VolumeOperation

	// data is where the SDK collects the new state.
	data    *schema.ResourceData
	id      string
	origin  Origin
	created string
}

// ID returns the object's id, or "" while there is none.
func (op *Operation) ID() string { return op.id }

// SetID records the object's id. From then on the object stays in state, whatever fails.
func (op *Operation) SetID(id string) {
	op.id = id
	op.data.SetId(id)
}

// Set puts attributes in the new state, in the SDK's form: a nested block is a map in
// a slice. An attribute that is never set keeps the value that it has in State.
func (op *Operation) Set(attributes map[string]any) error {
	var errs []error
	for name, value := range attributes {
		if err := op.data.Set(name, value); err != nil {
			errs = append(errs, fmt.Errorf("setting %s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}
