package openstack

import (
	"cmp"
	"errors"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// typeChange is an edit of a volume's type. Each type is given by name or by id.
type typeChange struct {
	volumeID string
	from, to string
	attached bool
	// policy is the volume_retype_policy.
	policy string
}

func (r typeChange) allowsMove() bool { return strings.EqualFold(r.policy, "on-demand") }

func blockRetype(edit diskdiff.Edit) typeChange {
	return typeChange{
		volumeID: edit.Disk.ID,
		from:     edit.Change.From,
		to:       edit.Change.To,
		attached: true,
		policy:   edit.Block.Settings["volume_retype_policy"],
	}
}

func volumeRetype(req *request.Request, edit diskdiff.Edit) typeChange {
	policy := req.Planned.String("volume_retype_policy")
	if !req.Planned.Known("volume_retype_policy") {
		policy = diskdiff.Unknown
	}
	return typeChange{
		volumeID: edit.Disk.ID,
		from:     edit.Change.From,
		to:       edit.Change.To,
		attached: len(attachedServers(req.Prior)) > 0,
		policy:   policy,
	}
}

func (f *facts) typesOf(r typeChange) (from, to api.VolumeType, bothExist bool) {
	if !f.volumeTypes[r.to].known {
		return from, to, false
	}
	return f.volumeTypes[r.from].value, f.volumeTypes[r.to].value, f.volumeTypes[r.from].known
}

func (f *facts) retypeCost(r typeChange) diskdiff.Cost {
	if r.to == diskdiff.Unknown {
		return diskdiff.Cost{}
	}
	from, to, bothExist := f.typesOf(r)
	err := cmp.Or(f.volumeTypes[r.to].err, f.volumeTypes[r.from].err)
	switch {
	case err != nil && !errors.Is(err, api.ErrForbidden):
		return impossible("the volume types cannot be read: %v", err)
	case bothExist && from.ID == to.ID:
		return moot("")
	case bothExist && r.attached && from.Multiattach() != to.Multiattach():
		return impossible("Cinder changes whether a volume is multiattach only while it is detached; " +
			"keep the type, or use a new volume")
	}

	volume, err := f.changeable(r.volumeID)
	changesQoS := f.changesQoS[r.volumeID]
	switch {
	case err != nil || volume.ID == "":
		return costOf(err)
	case volume.Group() != "":
		return impossible("Cinder retypes no volume that is in a group; take it out of %s first", volume.Group())
	case changesQoS.err != nil:
		return costOf(changesQoS.err)
	case changesQoS.value:
		return impossible("the types differ in front-end QoS, which Cinder changes only while the volume is detached")
	}

	moves, _ := movesBackend(volume, from, to)
	hindrance := f.moveHindrances[r.volumeID]
	switch {
	case r.policy == diskdiff.Unknown:
		return diskdiff.Cost{}
	case moves && !r.allowsMove():
		return impossible(`the new type is on another backend; ` +
			`set volume_retype_policy = "on-demand" to let Cinder move the data`)
	case moves && hindrance.value != "":
		return impossible("the new type is on another backend, and %s", hindrance.value)
	}
	return costOf(hindrance.err)
}

// movesBackend reports whether a retype needs a migration. A member is not shown the types' backends.
func movesBackend(volume api.Volume, from, to api.VolumeType) (forCertain, perhaps bool) {
	backendsKnown := from.Backend() != "" && to.Backend() != ""
	forCertain = backendsKnown && from.Backend() != to.Backend() || !to.OfferedIn(volume.Zone)
	return forCertain, forCertain || !backendsKnown
}

// warnOfRetypes names the planned retypes that would fail if they turned out to need a migration.
func warnOfRetypes(p *lifecycle.Plan, f *facts, disks diskdiff.Plan) {
	for _, step := range disks.Steps {
		hindrance := f.moveHindrances[step.Disk].value
		if step.Action == diskdiff.Modify && hindrance != "" {
			p.Warn("The retype of volume "+step.Disk+" may fail",
				"It will if the new type is on another backend, which the cloud does not show: "+hindrance+".")
		}
	}
}
