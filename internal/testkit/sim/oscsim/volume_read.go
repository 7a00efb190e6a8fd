package oscsim

import (
	"cmp"

	osc "github.com/outscale/osc-sdk-go/v2"
)

type volumeView struct {
	ClientToken          string `json:",omitempty"`
	CreationDate         string
	Iops                 *int32 `json:",omitempty"`
	LinkedVolumes        []linkView
	Size                 int32
	SnapshotId           string `json:",omitempty"`
	State, SubregionName string
	Tags                 []tag
	TaskId               string `json:",omitempty"`
	VolumeId, VolumeType string
}

type linkView struct {
	DeleteOnVmDeletion                bool
	DeviceName, State, VmId, VolumeId string

	date string
}

func (v *volume) view() volumeView {
	view := volumeView{
		ClientToken: v.token, CreationDate: v.created, Iops: v.Iops, LinkedVolumes: []linkView{},
		Size: v.Size, SnapshotId: v.snapshotID, State: v.state, SubregionName: v.subregion,
		Tags: v.owner.tagsOf(v.id), VolumeId: v.id, VolumeType: v.VolumeType,
	}
	if l := cmp.Or(v.link, v.lastLink); l != nil {
		view.LinkedVolumes = []linkView{{l.diesWithVM, l.device, l.state, l.vm.VmId, v.id, l.date}}
	}
	if t := v.task; t != nil {
		view.TaskId = t.TaskId
		// A cold update shows its type and IOPS at once, whatever its outcome.
		if t.cold {
			view.VolumeType, view.Iops = t.VolumeUpdate.Target.VolumeType, t.VolumeUpdate.Target.Iops
			if view.VolumeType == gp2 {
				view.Iops = gp2Iops(v.Size)
			}
		}
	}
	return view
}

func (c *call) readVolumes(osc.ReadVolumesRequest) (reply, error) {
	var ids []string
	if vmIDs := c.wanted("LinkVolumeVmIds"); len(vmIDs) == 0 {
		ids = candidates(c, "VolumeIds", c.volumes)
	} else {
		for _, id := range vmIDs {
			if holder := c.vms[id]; holder != nil {
				ids = append(ids, each(holder.volumes, func(v *volume) any { return v.id })...)
			}
		}
	}
	return list(c, "Volumes", ids, func(id string) (volumeView, bool) {
		if v := c.volumes[id]; v != nil {
			return v.view(), true
		}
		return volumeView{}, false
	}, volumeFilters)
}

func ofLinks(value func(linkView) any) func(volumeView) []string {
	return func(v volumeView) []string { return each(v.LinkedVolumes, value) }
}

var volumeFilters = withTags(func(v volumeView) []tag { return v.Tags }, filters[volumeView]{
	"ClientTokens":                 func(v volumeView) []string { return one(v.ClientToken) },
	"CreationDates":                func(v volumeView) []string { return one(v.CreationDate) },
	"LinkVolumeDeleteOnVmDeletion": ofLinks(func(l linkView) any { return l.DeleteOnVmDeletion }),
	"LinkVolumeDeviceNames":        ofLinks(func(l linkView) any { return l.DeviceName }),
	"LinkVolumeLinkDates":          ofLinks(func(l linkView) any { return l.date }),
	"LinkVolumeLinkStates":         ofLinks(func(l linkView) any { return l.State }),
	"LinkVolumeVmIds":              ofLinks(func(l linkView) any { return l.VmId }),
	"SnapshotIds":                  func(v volumeView) []string { return one(v.SnapshotId) },
	"SubregionNames":               func(v volumeView) []string { return one(v.SubregionName) },
	"VolumeIds":                    func(v volumeView) []string { return one(v.VolumeId) },
	"VolumeSizes":                  func(v volumeView) []string { return one(v.Size) },
	"VolumeStates":                 func(v volumeView) []string { return one(v.State) },
	"VolumeTypes":                  func(v volumeView) []string { return one(v.VolumeType) },
})
