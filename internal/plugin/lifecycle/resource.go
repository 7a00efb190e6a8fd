package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// Func is one operation on a resource of a cloud whose connection is C.
type Func[C any] func(ctx context.Context, d *schema.ResourceData, conn C) error

// Resource is a resource type of a cloud whose connection is C.
type Resource[C any] struct {
	Description string
	Schema      map[string]*schema.Schema
	Timeouts    *schema.ResourceTimeout
	Keeper      Keeper
	// TimeLimit, if set, gives a limit for a create, an update or a delete that
	// overrides Timeouts, or 0 for none.
	TimeLimit func(*schema.ResourceData) time.Duration

	// Origin says where the connection looks for the resource.
	Origin func(ctx context.Context, d *schema.ResourceData, conn C) (Origin, error)
	// Plan is the SDK's CustomizeDiff. It may [Warn]. An error made with
	// cty.Path.NewErrorf points at that attribute.
	Plan func(ctx context.Context, d *schema.ResourceDiff, connect func() (C, error)) error
	// Review comes before Plan for a resource that exists, and may take back edits that are none.
	Review func(ctx context.Context, review *Review, connect func() (C, error)) error
	// PlanDestroy may refuse a destroy that is bound to fail. A replacement does not come here.
	PlanDestroy func(ctx context.Context, state Settings, connect func() (C, error)) error
	// Create sets the id before any wait. Neither it nor Update calls Read.
	Create, Update Func[C]
	// Read and Delete return [ErrGone] if the cloud says for certain that there
	// is no such object.
	Read, Delete Func[C]
	// Import checks an import id, and may set what Read cannot.
	Import Func[C]
}

func (r Resource[C]) build(connect func() (C, error)) *schema.Resource {
	attributes := maps.Clone(r.Schema)
	for name, attribute := range attributes {
		keepUnchanged(name, attribute)
	}
	attributes[originAttribute] = originSchema()
	if r.Keeper != nil {
		r.Keeper.Extend(attributes)
	}
	cannot := func(verb string) func(context.Context, *schema.ResourceData) string {
		return func(ctx context.Context, d *schema.ResourceData) string {
			return "Cannot " + verb + " " + CallOf(ctx).title(d.Id())
		}
	}
	resource := &schema.Resource{
		Description:   r.Description,
		Schema:        attributes,
		Timeouts:      r.Timeouts,
		CreateContext: Func[C](r.create).sdk(connect, cannot("create")),
		ReadContext:   Func[C](r.refresh).sdk(connect, cannot("read")),
		DeleteContext: Func[C](r.delete).sdk(connect, cannot("delete")),
	}
	if r.Update != nil {
		resource.UpdateContext = Func[C](r.update).sdk(connect, cannot("update"))
	}
	if r.TimeLimit != nil {
		resource.CreateWithoutTimeout, resource.CreateContext = r.limited(schema.TimeoutCreate, resource.CreateContext), nil
		resource.UpdateWithoutTimeout, resource.UpdateContext = r.limited(schema.TimeoutUpdate, resource.UpdateContext), nil
		resource.DeleteWithoutTimeout, resource.DeleteContext = r.limited(schema.TimeoutDelete, resource.DeleteContext), nil
	}
	if r.Plan != nil {
		resource.CustomizeDiff = func(ctx context.Context, d *schema.ResourceDiff, _ any) error {
			if err := planUnknownSets(r.Schema, CallOf(ctx).Config, d); err != nil {
				return err
			}
			return r.Plan(ctx, d, connect)
		}
	}
	if r.Import != nil {
		resource.Importer = &schema.ResourceImporter{StateContext: func(ctx context.Context, d *schema.ResourceData, _ any) ([]*schema.ResourceData, error) {
			conn, err := connect()
			if err != nil {
				return nil, err
			}
			return []*schema.ResourceData{d}, r.Import(ctx, d, conn)
		}}
	}
	return resource
}

type sdkFunc = func(context.Context, *schema.ResourceData, any) diag.Diagnostics

func (r Resource[C]) limited(operation string, f sdkFunc) sdkFunc {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.TimeLimit(d), d.Timeout(operation)))
		defer cancel()
		return f(ctx, d, meta)
	}
}

func (f Func[C]) sdk(connect func() (C, error), summary func(context.Context, *schema.ResourceData) string) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return func(ctx context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
		err := crash.Catch(func() error {
			conn, err := connect()
			if err != nil {
				return err
			}
			return f(ctx, d, conn)
		})
		if crashed := (*crash.Error)(nil); errors.As(err, &crashed) {
			return diag.Diagnostics{{Severity: diag.Error, Summary: crash.Summary, Detail: summary(ctx, d) + ": " + err.Error()}}
		}
		if err != nil {
			return diag.Diagnostics{{Severity: diag.Error, Summary: summary(ctx, d), Detail: err.Error()}}
		}
		return nil
	}
}

func (r Resource[C]) create(ctx context.Context, d *schema.ResourceData, conn C) error {
	if err := r.recordOrigin(ctx, d, conn); err != nil {
		return err
	}
	defer func() { CallOf(ctx).newID = d.Id() }()
	// The cloud has just answered, and an outage from here on would taint a healthy object.
	if err := r.Create(wait.ThroughOutages(ctx), d, conn); err != nil {
		return err
	}
	return r.readBack(ctx, d, conn)
}

func (r Resource[C]) update(ctx context.Context, d *schema.ResourceData, conn C) error {
	if err := r.Update(ctx, d, conn); err != nil {
		return err
	}
	return r.readBack(ctx, d, conn)
}

func (r Resource[C]) readBack(ctx context.Context, d *schema.ResourceData, conn C) error {
	ctx = wait.ThroughOutages(ctx)
	if err := r.Read(ctx, d, conn); err != nil {
		return fmt.Errorf("reading the result: %w", err)
	}
	return r.recordOrigin(ctx, d, conn)
}

func (r Resource[C]) refresh(ctx context.Context, d *schema.ResourceData, conn C) error {
	if err := r.Read(ctx, d, conn); err != nil {
		return r.forgetIfGone(ctx, d, conn, err)
	}
	return r.recordOrigin(ctx, d, conn)
}

func (r Resource[C]) delete(ctx context.Context, d *schema.ResourceData, conn C) error {
	return r.forgetIfGone(ctx, d, conn, r.Delete(ctx, d, conn))
}

func (r Resource[C]) recordOrigin(ctx context.Context, d *schema.ResourceData, conn C) error {
	origin, err := r.Origin(ctx, d, conn)
	if err == nil {
		CallOf(ctx).origin = origin
	}
	return err
}

func (r Resource[C]) forgetIfGone(ctx context.Context, d *schema.ResourceData, conn C, err error) error {
	if !errors.Is(err, ErrGone) {
		return err
	}
	asked, originErr := r.Origin(ctx, d, conn)
	if originErr != nil {
		return originErr
	}
	if call := CallOf(ctx); !call.Importing && asked != call.origin {
		return notFoundElsewhere(err, asked, call.origin)
	}
	d.SetId("")
	return nil
}

// Set sets attributes, and returns the errors of those that do not fit the schema.
func Set(d *schema.ResourceData, attributes map[string]any) error {
	var errs []error
	for name, value := range attributes {
		if err := d.Set(name, value); err != nil {
			errs = append(errs, fmt.Errorf("setting %s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}
