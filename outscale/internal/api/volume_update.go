package api

import (
	"cmp"
	"context"
	"fmt"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// missing returns the part of wanted that the volume does not show.
func (v Volume) missing(wanted VolumeSpec) (rest VolumeSpec) {
	if wanted.GiB > v.GetSize() {
		rest.GiB = wanted.GiB
	}
	if wanted.Type != v.GetVolumeType() {
		rest.Type = wanted.Type
	}
	if wanted.IOPS != v.GetIops() {
		rest.IOPS = wanted.IOPS
	}
	return rest
}

// UpdateVolume gives a volume a larger size, another type or other IOPS, in one call.
// It waits out a task that is already running, and asks only for what is left.
func (c *Client) UpdateVolume(ctx context.Context, id string, wanted VolumeSpec) error {
	if wanted == (VolumeSpec{}) {
		return nil
	}
	var task string
	var rest VolumeSpec
	err := wait.Until(ctx, id+" to accept an update", func(ctx context.Context) (bool, string, error) {
		volume, err := c.ReadyVolume(ctx, id)
		rest = volume.missing(wanted)
		if err != nil || rest == (VolumeSpec{}) {
			return true, "", err
		}
		if rest.Type == IO1 {
			// The call needs them even if gp2 had derived the same figure.
			rest.IOPS = cmp.Or(wanted.IOPS, volume.GetIops())
		}
		task, err = c.startUpdate(ctx, id, rest)
		if isConflict(err) {
			return false, err.Error(), nil // another task came first, or there is a cool-down
		}
		return true, "", err
	})
	if err != nil || rest == (VolumeSpec{}) {
		return err
	}
	return c.awaitUpdate(ctx, id, task, rest)
}

// startUpdate returns the task's id, which is empty if the task is already over.
func (c *Client) startUpdate(ctx context.Context, id string, wanted VolumeSpec) (task string, err error) {
	request := osc.UpdateVolumeRequest{
		VolumeId:   id,
		Size:       Optional(wanted.GiB),
		VolumeType: Optional(wanted.Type),
		Iops:       Optional(wanted.IOPS),
	}
	err = httpclient.Write(ctx, func(ctx context.Context) error {
		prepared := c.sdk.VolumeApi.UpdateVolume(ctx).UpdateVolumeRequest(request)
		reply, err := call(ctx, c, "UpdateVolume", prepared.Execute)
		task = reply.Volume.GetTaskId()
		return err
	}, func(ctx context.Context) (bool, error) {
		volume, err := c.Volume(ctx, id)
		task = volume.GetTaskId()
		return task != "" || volume.missing(wanted) == VolumeSpec{}, err
	})
	return task, err
}

// awaitUpdate waits for both the task and the volume. Either may be first, and
// a volume can show a new type while a task that will fail is running.
func (c *Client) awaitUpdate(ctx context.Context, id, taskID string, wanted VolumeSpec) error {
	completed := taskID == ""
	lastTrace := time.Now()
	return wait.Until(ctx, "the update of "+id, func(ctx context.Context) (bool, string, error) {
		if !completed {
			task, err := c.task(ctx, taskID)
			switch state := task.GetState(); {
			case err != nil:
				return false, "", err
			case state == "failed", state == "canceled":
				return false, "", fmt.Errorf("the task %s that updates %s is %s: %s",
					taskID, id, state, because(task.GetComment()))
			case state == "completed":
				completed = true
			case state != "":
				lastTrace = time.Now()
				return false, fmt.Sprintf("the task %s is %s at %d%%", taskID, state, task.GetProgress()), nil
			}
		}
		// A task that is not listed may be too new, or over and forgotten. The volume tells.
		volume, err := c.Volume(ctx, id)
		switch {
		case err != nil:
			return false, "", err
		case volume.broken():
			return false, "", fmt.Errorf("the update of %s left it in the state %q", id, volume.GetState())
		case volume.GetTaskId() != "" && volume.GetTaskId() == taskID, volume.GetState() == updating:
			lastTrace = time.Now()
		case volume.missing(wanted) == VolumeSpec{}:
			return true, "", nil
		case !completed && time.Since(lastTrace) > readLag:
			return false, "", fmt.Errorf("the task %s is over and no longer listed, and the update did not happen (%s)",
				taskID, volume.status())
		}
		return false, volume.status(), nil
	})
}

// task returns the zero value for a task that is not listed.
func (c *Client) task(ctx context.Context, id string) (osc.VolumeUpdateTask, error) {
	if task, ok := c.joinedTask(ctx, id); ok {
		return task, nil
	}
	tasks, err := pages(ctx, c.tasks(&[]string{id}))
	for _, task := range tasks {
		if task.GetTaskId() == id {
			return task, err
		}
	}
	return osc.VolumeUpdateTask{}, err
}

func (c *Client) tasks(ids *[]string) pager[osc.VolumeUpdateTask] {
	return func(ctx context.Context, page *string, size *int32) ([]osc.VolumeUpdateTask, *string, error) {
		filters := osc.FiltersReadVolumeUpdateTask{TaskIds: ids}
		request := osc.ReadVolumeUpdateTasksRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
		prepared := c.sdk.VolumeApi.ReadVolumeUpdateTasks(ctx).ReadVolumeUpdateTasksRequest(request)
		reply, err := call(ctx, c, "ReadVolumeUpdateTasks", prepared.Execute)
		return reply.GetVolumeUpdateTasks(), reply.NextPageToken, err
	}
}
