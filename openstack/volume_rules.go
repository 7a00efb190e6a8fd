package openstack

import (
	"errors"
	"fmt"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// costOf refuses an edit for a reason, or else calls it online.
func costOf(hindrance error) diskdiff.Cost {
	if hindrance != nil {
		return impossible("%v", hindrance)
	}
	return diskdiff.Cost{}
}

// changeable reads a volume at plan, and says why Cinder would neither grow nor retype it.
// The volume is empty if the cloud has not been asked.
func (cloud abilities) changeable(id string) (api.Volume, error) {
	volume, err := cloud.volume(id)
	if err != nil || volume.ID == "" {
		return volume, err
	}
	holder, err := foresee(cloud, func(c *api.Client) (string, error) { return c.ShelvedHolder(cloud.ctx, volume) })
	if holder != "" {
		return volume, fmt.Errorf("the shelved server %s has it, and %s", holder, needsUnshelving)
	}
	return volume, errors.Join(err, volume.Hindrance())
}

// onlineGrowthCost is the cost of growing a volume under a running guest.
func (cloud abilities) onlineGrowthCost() diskdiff.Cost {
	const wayOut = `without it a volume grows only while it is detached, which extend = "offline" in the openstack block arranges`
	return cloud.onlineWith(wayOut, api.OnlineExtend, api.GuestExtend)
}

// offlineGrowth is a volume that is to grow while its servers are stopped.
type offlineGrowth struct {
	volumeID string
	servers  []string
	boot     bool
	// stopped says that state has the server stopped. The cloud alone cannot tell, since
	// the growth of another volume may have stopped it by the time of the plan at apply.
	stopped bool
	// resumes says that a suspended server is resumed first.
	resumes bool
}

func (cloud abilities) offlineGrowthCost(growth offlineGrowth) diskdiff.Cost {
	cost := diskdiff.Cost{Method: diskdiff.Offline, Why: "the server is stopped, and the volume detached, while it grows"}
	if growth.boot {
		cost.Why = "the server is stopped while it grows; a boot volume stays attached, " +
			"so generic NFS fails and leaves it in error_extending"
		if refusal := cloud.onlineWith("a boot volume cannot be detached", api.OnlineExtend); refusal.Why != "" {
			return refusal
		}
	}
	running := !growth.stopped
	for _, id := range growth.servers {
		server, answered, err := ask(cloud, func(c *api.Client) (api.Server, error) { return c.Server(cloud.ctx, id) })
		if err != nil {
			return impossible("server %s cannot be read: %v", id, err)
		}
		running = running || server.State != api.Stopped
		if !answered {
			continue
		}
		if growth.resumes && server.State == api.Suspended {
			server.State = api.Active
		}
		if err := server.DowntimeHindrance(); err != nil {
			return costOf(err)
		}
		if !growth.boot && server.Deletes(growth.volumeID) {
			const why = "without it the volume would lose delete_on_termination when it is attached again"
			if refusal := cloud.onlineWith(why, api.DeleteFlagOnAttach); refusal.Why != "" {
				return refusal
			}
		}
	}
	if !running {
		return diskdiff.Cost{}
	}
	return cost
}

// retypeCost is the cost of giving a volume the type with a name or id, under a volume_retype_policy.
func (cloud abilities) retypeCost(id string, change diskdiff.Change, attached bool, policy string) diskdiff.Cost {
	if change.To == diskdiff.Unknown {
		return diskdiff.Cost{}
	}
	to, exists, err := cloud.volumeType(change.To)
	var from api.VolumeType
	if exists {
		from, exists, err = cloud.volumeType(change.From)
	}
	switch {
	case err != nil && !errors.Is(err, api.ErrForbidden):
		return impossible("the volume types cannot be read: %v", err)
	case exists && from.ID == to.ID:
		return moot("")
	case exists && attached && from.Multiattach() != to.Multiattach():
		return impossible("Cinder changes whether a volume is multiattach only while it is detached; keep the type, or use a new volume")
	}
	volume, err := cloud.changeable(id)
	switch {
	case err != nil || volume.ID == "":
		return costOf(err)
	case volume.Group() != "":
		return impossible("Cinder retypes no volume that is in a group; take it out of %s first", volume.Group())
	}
	if exists && attached {
		changes, err := foresee(cloud, func(c *api.Client) (bool, error) { return c.ChangesFrontEndQoS(cloud.ctx, from, to) })
		if err != nil {
			return costOf(err)
		}
		if changes {
			return impossible("the types differ in front-end QoS, which Cinder changes only while the volume is detached")
		}
	}
	return costOf(cloud.checkMove(volume, from, to, policy))
}

// checkMove refuses a retype that is known to need a migration which cannot be made.
// A member is not shown the types' backends, and gets a warning in its place.
func (cloud abilities) checkMove(volume api.Volume, from, to api.VolumeType, policy string) error {
	backendsKnown := from.Backend() != "" && to.Backend() != ""
	moves := backendsKnown && from.Backend() != to.Backend() || !to.OfferedIn(volume.Zone)
	switch {
	case policy == diskdiff.Unknown, backendsKnown && !moves:
		return nil
	case !strings.EqualFold(policy, "on-demand") && moves:
		return errors.New(`the new type is on another backend; set volume_retype_policy = "on-demand" to let Cinder move the data`)
	case !strings.EqualFold(policy, "on-demand"):
		return nil
	}
	hindrance, err := foresee(cloud, func(c *api.Client) (string, error) { return c.MoveHindrance(cloud.ctx, volume) })
	if err != nil || hindrance == "" {
		return err
	}
	if moves {
		return errors.New("the new type is on another backend, and " + hindrance)
	}
	lifecycle.Warn(cloud.ctx, "The retype of volume "+volume.ID+" may fail",
		"It will if the new type is on another backend, which the cloud does not show: "+hindrance+".")
	return nil
}
