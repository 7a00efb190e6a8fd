package oscsim

import (
	"cmp"
	"net/url"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	osc "github.com/outscale/osc-sdk-go/v2"
)

const inQueue = "in-queue"

type snapshot struct {
	AccountAlias              string `json:",omitempty"`
	AccountId                 string
	ClientToken               string `json:",omitempty"`
	CreationDate, Description string
	PermissionsToCreateVolume permissions
	Progress                  int
	SnapshotId, State         string
	Tags                      []tag
	VolumeId                  string `json:",omitempty"`
	VolumeSize                int32

	contents string
}

func (a *account) snapshotView(s *snapshot) snapshot {
	view := *s
	view.Tags = a.tagsOf(s.SnapshotId)
	return view
}

// sourceSnapshot finds a snapshot to make a volume or a copy from.
func (a *account) sourceSnapshot(id string) (*snapshot, error) {
	s := cmp.Or(a.snapshots[id], a.public[id])
	switch {
	case prefixOf(id) != "snap":
		return nil, malformed(codeBadSnapshotID, id)
	case s == nil:
		return nil, resourceKinds["snap"].absent(id)
	case s.State != completed:
		return nil, wrongState(codeWrongState, id, s.State)
	}
	return s, nil
}

func (c *call) createSnapshot(request osc.CreateSnapshotRequest) (reply, error) {
	return c.once(func() (creation, error) {
		s, err := c.snapshotOf(request)
		if err != nil {
			return creation{}, err
		}
		if err := c.checkQuota(usage{"snapshot_limit": 1}); err != nil {
			return creation{}, err
		}
		s.SnapshotId, s.State, s.AccountId, s.CreationDate = c.newID("snap"), inQueue, c.id, c.timestamp()
		s.ClientToken, s.Description = c.ClientToken, request.GetDescription()
		s.PermissionsToCreateVolume.AccountIds = []string{}
		c.snapshots[s.SnapshotId] = s
		c.takeSnapshot(s, c.volumes[request.GetVolumeId()])
		return creation{
			reply: func() reply { return reply{"Snapshot": c.snapshotView(s)} },
			gone:  func() bool { return s.State == deleting },
		}, nil
	})
}

// snapshotOf returns a snapshot with the data of the request's one source.
func (a *account) snapshotOf(request osc.CreateSnapshotRequest) (*snapshot, error) {
	taking := request.HasVolumeId()
	copying := request.HasSourceSnapshotId() || request.HasSourceRegionName()
	importing := request.HasFileLocation() || request.HasSnapshotSize()
	switch {
	case taking && !copying && !importing:
		v, err := find(a.volumes, "vol", request.GetVolumeId())
		switch {
		case err != nil:
			return nil, err
		case v.state == creating:
			return nil, wrongState(codeVolumeCreating, v.id, v.state)
		case v.state != available && v.state != inUse:
			return nil, wrongState(codeWrongState, v.id, v.state)
		}
		return &snapshot{VolumeId: v.id, VolumeSize: v.Size, contents: v.contents}, v.checkIdle()

	case copying && !taking && !importing:
		if request.GetSourceRegionName() != a.options.Region {
			return nil, invalid(codeBadValue, "SourceRegionName must be '%s'.", a.options.Region)
		}
		source, err := a.sourceSnapshot(request.GetSourceSnapshotId())
		if err != nil {
			return nil, err
		}
		return &snapshot{VolumeId: source.VolumeId, VolumeSize: source.VolumeSize, contents: source.contents}, nil

	case importing && !taking && !copying:
		// The location is never fetched. It stands in for the data.
		location, bytes := request.GetFileLocation(), request.GetSnapshotSize()
		if parsed, err := url.Parse(location); err != nil || parsed.Host == "" {
			return nil, invalid(codeBadValue, "FileLocation must be a pre-signed URL.")
		}
		if bytes < 1 || bytes > maxVolumeGiB<<30 {
			return nil, invalid(codeSnapshotSize, "SnapshotSize is missing or out of range.")
		}
		return &snapshot{VolumeSize: int32((bytes + 1<<30 - 1) >> 30), contents: location}, nil
	}
	return nil, badRequest("Give exactly one of VolumeId, SourceSnapshotId and FileLocation.")
}

// takeSnapshot runs a snapshot's stages. It fails if its volume, when it has
// one, is deleted first.
func (c *call) takeSnapshot(s *snapshot, source *volume) {
	c.hideOnce(s.SnapshotId)
	c.core.Later(sim.SaveDisk, func() {
		delete(c.unseen, s.SnapshotId)
		if s.State == inQueue {
			s.State, s.Progress = pending, 50
		}
		c.core.Later(sim.SaveDisk, func() {
			switch {
			case s.State != pending:
			case c.fault == sim.WorkVanishes:
				c.removeSnapshot(s)
			case c.fault == sim.WorkFails || (source != nil && source.state == deleting):
				s.State, s.contents = inError, ""
			default:
				s.State, s.Progress = completed, 100
			}
		})
	})
}

func (a *account) removeSnapshot(s *snapshot) {
	s.State = deleting
	delete(a.snapshots, s.SnapshotId)
	delete(a.tags, s.SnapshotId)
}

func (c *call) deleteSnapshot(request osc.DeleteSnapshotRequest) (reply, error) {
	s, err := find(c.snapshots, "snap", request.SnapshotId)
	if err != nil {
		return nil, err
	}
	if s.State == deleting {
		return nil, wrongState(codeWrongState, s.SnapshotId, s.State)
	}
	ifKept := inError // an unfinished snapshot does not resume
	if s.State == completed {
		ifKept = completed
	}
	s.State = deleting
	c.core.Later(sim.OtherWrite, func() {
		if c.failing() {
			s.State = ifKept
		} else {
			c.removeSnapshot(s)
		}
	})
	return nil, nil
}

func (c *call) readSnapshots(osc.ReadSnapshotsRequest) (reply, error) {
	return list(c, "Snapshots", candidates(c, "SnapshotIds", c.snapshots, c.public), func(id string) (snapshot, bool) {
		if s := cmp.Or(c.snapshots[id], c.public[id]); s != nil {
			return c.snapshotView(s), true
		}
		return snapshot{}, false
	}, snapshotFilters)
}

var snapshotFilters = withTags(func(s snapshot) []tag { return s.Tags }, filters[snapshot]{
	"AccountAliases":         func(s snapshot) []string { return one(s.AccountAlias) },
	"AccountIds":             func(s snapshot) []string { return one(s.AccountId) },
	"ClientTokens":           func(s snapshot) []string { return one(s.ClientToken) },
	"Descriptions":           func(s snapshot) []string { return one(s.Description) },
	"EffectiveSnapshotModes": none[snapshot],
	"FromCreationDate":       func(s snapshot) []string { return one(s.CreationDate) },
	"Progresses":             func(s snapshot) []string { return one(s.Progress) },
	"SnapshotIds":            func(s snapshot) []string { return one(s.SnapshotId) },
	"States":                 func(s snapshot) []string { return one(s.State) },
	"ToCreationDate":         func(s snapshot) []string { return one(s.CreationDate) },
	"VolumeIds":              func(s snapshot) []string { return one(s.VolumeId) },
	"VolumeSizes":            func(s snapshot) []string { return one(s.VolumeSize) },

	"PermissionsToCreateVolumeAccountIds":       func(s snapshot) []string { return s.PermissionsToCreateVolume.AccountIds },
	"PermissionsToCreateVolumeGlobalPermission": func(s snapshot) []string { return one(s.PermissionsToCreateVolume.GlobalPermission) },
})
