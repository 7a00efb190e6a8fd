package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/crash"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// The SDK calls a resource's functions itself, and hands them nothing of ours but
// the context. This file takes the operation across that gap.

type operationKey struct{}

func withOperation(ctx context.Context, op *Operation) context.Context {
	return context.WithValue(ctx, operationKey{}, op)
}

func operationOf(ctx context.Context) *Operation { return ctx.Value(operationKey{}).(*Operation) }

type sdkFunc = func(context.Context, *schema.ResourceData, any) diag.Diagnostics

// forSDK declares the resource to the SDK.
func (r Resource[C]) forSDK(connect Connect[C]) *schema.Resource {
	attributes := maps.Clone(r.Schema)
	attributes[originAttribute] = originSchema()
	if r.Blocks != nil {
		r.Blocks.Extend(attributes)
	}
	if r.Volume != nil {
		r.Volume.Extend(attributes)
	}
	resource := &schema.Resource{
		Description:          r.Description,
		Schema:               attributes,
		Timeouts:             r.Timeouts,
		CreateWithoutTimeout: r.limited(schema.TimeoutCreate, sdkFuncOf("create", r.create, connect)),
		ReadContext:          sdkFuncOf("read", r.refresh, connect),
		DeleteWithoutTimeout: r.limited(schema.TimeoutDelete, sdkFuncOf("delete", r.delete, connect)),
	}
	if r.Update != nil {
		resource.UpdateWithoutTimeout = r.limited(schema.TimeoutUpdate, sdkFuncOf("update", r.update, connect))
	}
	if r.Import != nil {
		resource.Importer = &schema.ResourceImporter{
			StateContext: func(ctx context.Context, d *schema.ResourceData, _ any) ([]*schema.ResourceData, error) {
				return []*schema.ResourceData{d}, run(ctx, d, r.Import, connect)
			},
		}
	}
	return resource
}

// limited bounds the time of a create, an update or a delete.
func (r Resource[C]) limited(operation string, f sdkFunc) sdkFunc {
	return func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		limit := d.Timeout(operation)
		if r.TimeLimit != nil {
			limit = cmp.Or(r.TimeLimit(operationOf(ctx).State), limit)
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return f(ctx, d, meta)
	}
}

// sdkFuncOf gives the SDK a function whose error reads "Cannot <verb> <resource>".
func sdkFuncOf[C any](verb string, f Func[C], connect Connect[C]) sdkFunc {
	return func(ctx context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
		err := run(ctx, d, f, connect)
		if err == nil {
			return nil
		}
		summary := "Cannot " + verb + " " + operationOf(ctx).TitleWithID(d.Id())
		var crashed *crash.Error
		if errors.As(err, &crashed) {
			return diag.Diagnostics{{Severity: diag.Error, Summary: crash.Summary, Detail: summary + ": " + err.Error()}}
		}
		return diag.Diagnostics{{Severity: diag.Error, Summary: summary, Detail: err.Error()}}
	}
}

// run connects to the cloud and calls one of a resource's functions.
func run[C any](ctx context.Context, d *schema.ResourceData, f Func[C], connect Connect[C]) error {
	op := operationOf(ctx)
	op.data, op.id = d, d.Id()
	return crash.Catch(func() error {
		conn, err := connect()
		if err != nil {
			return err
		}
		return f(ctx, op, conn)
	})
}

func (r Resource[C]) create(ctx context.Context, op *Operation, conn C) error {
	if err := r.recordOrigin(ctx, op, conn); err != nil {
		return err
	}
	// The cloud has just answered, and an outage from here on would taint a healthy object.
	if err := r.createWithDisks(wait.ThroughOutages(ctx), op, conn); err != nil {
		return err
	}
	return r.readResult(ctx, op, conn)
}

// createWithDisks first gets the disks that must exist before their VM does.
func (r Resource[C]) createWithDisks(ctx context.Context, op *Operation, conn C) error {
	if op.Blocks == nil {
		return r.Create(ctx, op, conn)
	}
	err := op.Blocks.BeforeCreate(ctx)
	if err == nil {
		err = r.Create(ctx, op, conn)
	}
	if err != nil {
		ctx, release := wait.Outlive(ctx)
		defer release()
		op.Blocks.UndoCreate(ctx, op.ID() != "")
	}
	return err
}

func (r Resource[C]) update(ctx context.Context, op *Operation, conn C) error {
	if err := r.Update(ctx, op, conn); err != nil {
		return err
	}
	return r.readResult(ctx, op, conn)
}

func (r Resource[C]) readResult(ctx context.Context, op *Operation, conn C) error {
	ctx = wait.ThroughOutages(ctx)
	if err := r.Read(ctx, op, conn); err != nil {
		return fmt.Errorf("reading the result: %w", err)
	}
	return r.recordOrigin(ctx, op, conn)
}

func (r Resource[C]) refresh(ctx context.Context, op *Operation, conn C) error {
	if err := r.Read(ctx, op, conn); err != nil {
		return r.forgetIfGone(ctx, op, conn, err)
	}
	return r.recordOrigin(ctx, op, conn)
}

func (r Resource[C]) delete(ctx context.Context, op *Operation, conn C) error {
	if op.Blocks != nil {
		if err := op.Blocks.BeforeDelete(ctx); err != nil {
			return err
		}
	}
	return r.forgetIfGone(ctx, op, conn, r.Delete(ctx, op, conn))
}
