package oscsim

import (
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	osc "github.com/outscale/osc-sdk-go/v2"
)

// The states of an update task, after pending.
const (
	active    = "active"
	completed = "completed"
	failed    = "failed"
	canceled  = "canceled"
)

const defaultTaskPageSize = 100

type task struct {
	Comment          string
	CompletionDate   string `json:",omitempty"`
	Progress         int
	StartDate, State string
	Tags             []tag
	TaskId, VolumeId string
	VolumeUpdate     struct{ Origin, Target shape }

	cold bool // no running VM held the volume
}

// checkIdle refuses to go on while a volume is being updated.
func (v *volume) checkIdle() error {
	if v.task != nil {
		return conflict("The volume '%s' is being updated by the task '%s'.", v.id, v.task.TaskId)
	}
	return nil
}

func (c *call) updateVolume(request osc.UpdateVolumeRequest) (reply, error) {
	v, err := c.startUpdate(request, c.fault)
	if err != nil {
		return nil, err
	}
	return reply{"Volume": v.view()}, nil
}

func (a *account) startUpdate(request osc.UpdateVolumeRequest, fault sim.Fault) (*volume, error) {
	v, err := find(a.volumes, "vol", request.VolumeId)
	if err != nil {
		return nil, err
	}
	if !request.HasSize() && !request.HasVolumeType() && !request.HasIops() {
		return nil, missing("Size, VolumeType or Iops")
	}
	target, err := v.updated(request.Size, request.VolumeType, request.Iops)
	switch {
	case v.task != nil:
		return nil, v.checkIdle()
	case err != nil:
		return nil, err
	case v.state == deleting || v.state == inError:
		return nil, wrongState(codeWrongState, v.id, v.state)
	case a.options.UpdateCoolDown > 0 && a.core.Now().Sub(v.updatedAt) < a.options.UpdateCoolDown:
		return nil, conflict("The volume '%s' was updated too recently.", v.id)
	}
	if err := a.checkQuota(usage{}.addVolumes(target, 1).addVolumes(v.shape, -1)); err != nil {
		return nil, err
	}
	t := &task{
		StartDate: a.timestamp(), State: pending, TaskId: a.newID("vol-update"), VolumeId: v.id,
		cold: v.link == nil || v.link.vm.State == stopped,
	}
	t.VolumeUpdate.Origin, t.VolumeUpdate.Target = v.shape, target
	v.task, a.tasks[t.TaskId] = t, t
	a.runTask(t, v, fault)
	return v, nil
}

func (a *account) runTask(t *task, v *volume, fault sim.Fault) {
	kind := sim.ModifyDisk
	if t.VolumeUpdate.Target.Size > v.Size {
		kind = sim.GrowDisk
	}
	end := func(state, comment string) {
		t.State, t.Comment, t.CompletionDate = state, comment, a.timestamp()
		if a.options.ForgetFinishedTasks {
			delete(a.tasks, t.TaskId)
			delete(a.tags, t.TaskId)
		}
	}
	first := func() {
		t.Progress = 100
		end(completed, "Update of volume "+v.id) // a comment is no sign of failure
	}
	second := func() { v.shape, v.updatedAt = t.VolumeUpdate.Target, a.core.Now() }
	if a.options.VolumeChangesFirst {
		first, second = second, first
	}

	a.hideOnce(t.TaskId)
	a.core.Later(kind, func() {
		delete(a.unseen, t.TaskId)
		t.State, t.Progress = active, 50
		a.core.Later(kind, func() {
			switch {
			case fault == sim.WorkFails:
				end(failed, sim.FailureText)
			case fault == sim.WorkVanishes || v.state == deleting || v.state == inError:
				end(canceled, "")
			default:
				first()
				a.core.Later(kind, func() {
					second()
					v.task = nil
				})
				return
			}
			v.task = nil
		})
	})
}

func (c *call) readTasks(osc.ReadVolumeUpdateTasksRequest) (reply, error) {
	c.ResultsPerPage = new(valueOr(c.ResultsPerPage, defaultTaskPageSize))
	return list(c, "VolumeUpdateTasks", candidates(c, "TaskIds", c.tasks), func(id string) (task, bool) {
		t := c.tasks[id]
		if t == nil {
			return task{}, false
		}
		view := *t
		view.Tags = c.tagsOf(id)
		return view, true
	}, taskFilters)
}

var taskFilters = filters[task]{
	"TaskIds":   func(t task) []string { return one(t.TaskId) },
	"VolumeIds": func(t task) []string { return one(t.VolumeId) },
}
