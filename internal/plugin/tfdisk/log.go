package tfdisk

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// logPlan logs each block's disk with the rule that chose it, and each step.
func logPlan(ctx context.Context, req *request.Request, in diskdiff.Input, plan diskdiff.Plan, name stepNamer) {
	for i, pairing := range plan.Blocks {
		if pairing.Disk == "" {
			continue
		}
		tflog.Debug(ctx, "Paired a block with a disk", map[string]any{
			"resource": req.Title(),
			"block":    i,
			"label":    in.Blocks[i].Label,
			"disk_id":  pairing.Disk,
			"rule":     plan.PairedBy[i],
		})
	}
	for _, step := range allSteps(plan) {
		tflog.Debug(ctx, "Planned a disk step", map[string]any{
			"resource": req.Title(),
			"disk":     name(step),
			"action":   string(step.Action),
			"reason":   step.Reason,
		})
	}
}

// logged logs the start and the end of each step that a cloud takes.
type logged struct {
	cloud diskapply.Cloud
	req   *request.Request
	name  stepNamer
}

func (l logged) Change(ctx context.Context, change diskapply.Change) error {
	step := diskdiff.Step{Action: diskdiff.Modify, Disk: change.Disk}
	if change.Size > 0 {
		step.Action = diskdiff.Grow
	}
	return l.take(ctx, step, func(ctx context.Context) error { return l.cloud.Change(ctx, change) })
}

func (l logged) Add(ctx context.Context, step diskdiff.Step) (id string, err error) {
	err = l.take(ctx, step, func(ctx context.Context) error {
		id, err = l.cloud.Add(ctx, step)
		return err
	})
	return id, err
}

func (l logged) Remove(ctx context.Context, step diskdiff.Step) (kept string, err error) {
	err = l.take(ctx, step, func(ctx context.Context) error {
		kept, err = l.cloud.Remove(ctx, step)
		return err
	})
	return kept, err
}

// take runs a step with a context whose log lines, those of its waits and requests too, name the disk.
func (l logged) take(ctx context.Context, step diskdiff.Step, work func(context.Context) error) error {
	ctx = tflog.SetField(ctx, "resource", l.req.Title())
	ctx = tflog.SetField(ctx, "disk", l.name(step))
	ctx = tflog.SetField(ctx, "action", string(step.Action))
	tflog.Info(ctx, "Starting a disk step")
	start := time.Now()
	err := work(ctx)
	tflog.Info(ctx, "Ended a disk step", map[string]any{"succeeded": err == nil, "took": time.Since(start).String()})
	return err
}
