package openstack

import (
	"errors"
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// volumeRules says what each edit of a standalone volume takes.
func volumeRules(req *request.Request, f *facts) diskdiff.Rules {
	return diskdiff.Rules{Cost: func(edit diskdiff.Edit) diskdiff.Cost {
		switch edit.Action {
		case diskdiff.Modify:
			return f.retypeCost(volumeRetype(req, edit))
		case diskdiff.Grow:
			return f.volumeGrowthCost(req)
		}
		return diskdiff.Cost{}
	}}
}

// attachedServers returns the ids of the servers that state has a volume attached to.
func attachedServers(volume attr.Object) []string {
	var ids []string
	for _, attachment := range volume.Blocks("attachment") {
		ids = append(ids, attachment.String("instance_id"))
	}
	return ids
}

func (f *facts) volumeGrowthCost(req *request.Request) diskdiff.Cost {
	id, servers := req.Prior.String("id"), attachedServers(req.Prior)
	_, err := f.changeable(id)
	switch {
	case err != nil || len(servers) == 0:
		return costOf(err)
	case f.volumeBoots.err != nil:
		return costOf(f.volumeBoots.err)
	case extendsOffline(req):
		growth := offlineGrowth{volumeID: id, servers: minus(servers, []string{""}), boot: f.volumeBoots.value}
		return f.offlineGrowthCost(growth)
	case req.Config.Known("enable_online_resize") && !req.Planned.Bool("enable_online_resize"):
		// While the setting is unknown, it is the plan at apply that judges.
		return impossible(needsOnlineResize)
	}
	return f.onlineGrowthCost()
}

// costOf refuses an edit for a reason, or else calls it online.
func costOf(hindrance error) diskdiff.Cost {
	if hindrance != nil {
		return impossible("%v", hindrance)
	}
	return diskdiff.Cost{}
}

// changeable returns a volume, and says why Cinder would neither grow nor retype it.
// The volume is empty if the cloud has not been asked.
func (f *facts) changeable(id string) (api.Volume, error) {
	volume, err := f.volume(id)
	if err != nil || volume.ID == "" {
		return volume, err
	}
	holder := f.shelvedHolders[id]
	if holder.value != "" {
		return volume, fmt.Errorf("the shelved server %s has it, and %s", holder.value, needsUnshelving)
	}
	return volume, errors.Join(holder.err, volume.Hindrance())
}

// onlineGrowthCost is the cost of growing a volume under a running guest.
func (f *facts) onlineGrowthCost() diskdiff.Cost {
	const wayOut = `without it a volume grows only while it is detached, ` +
		`which extend = "offline" in the openstack block arranges`
	return f.onlineWith(wayOut, api.OnlineExtend, api.GuestExtend)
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

func (f *facts) offlineGrowthCost(growth offlineGrowth) diskdiff.Cost {
	cost := diskdiff.Cost{
		Method: diskdiff.Offline,
		Why:    "the server is stopped, and the volume detached, while it grows",
	}
	if growth.boot {
		cost.Why = "the server is stopped while it grows; a boot volume stays attached, " +
			"so generic NFS fails and leaves it in error_extending"
		if refusal := f.onlineWith("a boot volume cannot be detached", api.OnlineExtend); refusal.Why != "" {
			return refusal
		}
	}
	running := !growth.stopped
	for _, id := range growth.servers {
		reply := f.serversToStop[id]
		if reply.err != nil {
			return impossible("server %s cannot be read: %v", id, reply.err)
		}
		server := reply.value
		running = running || server.State != api.Stopped
		if !reply.known {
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
			if refusal := f.onlineWith(why, api.DeleteFlagOnAttach); refusal.Why != "" {
				return refusal
			}
		}
	}
	if !running {
		return diskdiff.Cost{}
	}
	return cost
}
