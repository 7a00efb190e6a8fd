package oscsim

import (
	"cmp"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	osc "github.com/outscale/osc-sdk-go/v2"
)

// The states of a volume. Snapshots and NICs share some.
const (
	creating  = "creating"
	available = "available"
	inUse     = "in-use"
	deleting  = "deleting"
	inError   = "error"
)

type volume struct {
	volumePlan
	owner                       *account
	identity                    sim.Identity
	id, state, subregion, token string
	created                     string
	link                        *link
	lastLink                    *link // still listed, as detached, until a stage after the volume is free
	mounted                     bool  // the guest does not let it go
	task                        *task // the update in progress
	updatedAt                   time.Time
}

// volumePlan is a volume that has passed its checks.
type volumePlan struct {
	shape
	snapshotID, contents string
}

func (a *account) planVolume(bsu osc.BsuToCreate) (plan volumePlan, err error) {
	size := bsu.GetVolumeSize()
	if bsu.HasSnapshotId() {
		source, err := a.sourceSnapshot(bsu.GetSnapshotId())
		if err != nil {
			return plan, err
		}
		if size = valueOr(bsu.VolumeSize, source.VolumeSize); size < source.VolumeSize {
			return plan, invalid(codeTooSmall, "The volume is smaller than its snapshot of %d GiB.", source.VolumeSize)
		}
		plan.snapshotID, plan.contents = source.SnapshotId, source.contents
	} else if !bsu.HasVolumeSize() {
		return plan, missing("Size")
	}
	plan.shape, err = newShape(size, valueOr(bsu.VolumeType, standard), bsu.Iops)
	return plan, err
}

func (a *account) addVolume(plan volumePlan, subregion string) *volume {
	v := &volume{
		volumePlan: plan, owner: a, identity: a.core.NewIdentity(),
		id: a.newID("vol"), state: creating, subregion: subregion, created: a.timestamp(),
	}
	a.volumes[v.id], a.disks[v.identity] = v, v
	return v
}

// erase destroys a volume's data. The volume stays listed until removeVolume.
func (a *account) erase(v *volume) {
	v.state = deleting
	delete(a.disks, v.identity)
}

func (a *account) removeVolume(v *volume) {
	a.erase(v)
	delete(a.volumes, v.id)
	delete(a.tags, v.id)
}

func (c *call) createVolume(request osc.CreateVolumeRequest) (reply, error) {
	return c.once(func() (creation, error) {
		plan, err := c.planVolume(osc.BsuToCreate{
			Iops: request.Iops, SnapshotId: request.SnapshotId, VolumeSize: request.Size, VolumeType: request.VolumeType,
		})
		if err := cmp.Or(err, c.checkSubregion(request.SubregionName), c.checkQuota(usage{}.addVolumes(plan.shape, 1))); err != nil {
			return creation{}, err
		}
		v := c.addVolume(plan, request.SubregionName)
		v.token = c.ClientToken
		c.hideOnce(v.id)
		c.core.Later(sim.CreateDisk, func() {
			delete(c.unseen, v.id)
			switch {
			case v.state != creating:
			case c.fault == sim.WorkVanishes:
				c.removeVolume(v)
			case c.fault == sim.WorkFails:
				v.state, v.contents = inError, ""
			default:
				v.state = available
			}
		})
		return creation{
			reply: func() reply { return reply{"Volume": v.view()} },
			gone:  func() bool { return v.state == deleting },
		}, nil
	})
}

func (c *call) deleteVolume(request osc.DeleteVolumeRequest) (reply, error) {
	v, err := find(c.volumes, "vol", request.VolumeId)
	if err != nil {
		return nil, err
	}
	// A volume that is still being created is accepted while it has an update
	// task, because that case was recorded. Without one nothing is known.
	if v.link != nil || v.state == inUse || v.state == deleting || (v.state == creating && v.task == nil) {
		return nil, wrongState(codeWrongState, v.id, v.state)
	}
	ifKept := available
	if v.state == inError {
		ifKept = inError
	}
	v.state = deleting
	c.core.Later(sim.DeleteDisk, func() {
		if c.failing() {
			v.state = ifKept
		} else {
			c.removeVolume(v)
		}
	})
	return nil, nil
}
