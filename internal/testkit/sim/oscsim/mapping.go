package oscsim

import (
	"cmp"
	"regexp"
	"slices"

	osc "github.com/outscale/osc-sdk-go/v2"
)

// mappingPlan is one device of a new VM.
type mappingPlan struct {
	device     string
	volume     *volumePlan // nil for a virtual device
	diesWithVM bool
}

var virtualDevice = regexp.MustCompile(`^ephemeral\d+$`)

// planMappings lays a request's mappings over those of its image.
func (a *account) planMappings(source *image, mappings []osc.BlockDeviceMappingVmCreation) ([]mappingPlan, error) {
	named := map[string]bool{}
	for _, m := range mappings {
		if err := checkDevice(m.GetDeviceName()); err != nil {
			return nil, err
		}
		slot := slotOf(m.GetDeviceName())
		if named[slot] {
			return nil, invalid(codeBadDevice, "The device '%s' is mapped twice.", m.GetDeviceName())
		}
		named[slot] = true
	}
	inherited := map[string]imageBsu{}
	for _, m := range slices.Backward(source.BlockDeviceMappings) {
		inherited[slotOf(m.DeviceName)] = m.Bsu
		if !named[slotOf(m.DeviceName)] {
			mappings = slices.Concat([]osc.BlockDeviceMappingVmCreation{{DeviceName: &m.DeviceName, Bsu: &osc.BsuToCreate{}}}, mappings)
		}
	}

	var plans []mappingPlan
	for _, m := range mappings {
		device := m.GetDeviceName()
		switch {
		case m.HasBsu() && !m.HasVirtualDeviceName():
			bsu := m.GetBsu()
			if base, ok := inherited[slotOf(device)]; ok && !m.HasNoDevice() {
				bsu.SnapshotId, bsu.VolumeType = cmp.Or(bsu.SnapshotId, &base.SnapshotId), cmp.Or(bsu.VolumeType, &base.VolumeType)
			}
			planned, err := a.planVolume(bsu)
			if err != nil {
				return nil, err
			}
			plans = append(plans, mappingPlan{device, &planned, valueOr(bsu.DeleteOnVmDeletion, true)})
		case device == rootDevice:
			return nil, invalid(codeBadDevice, "The root device must be a volume.")
		case !m.HasBsu() && virtualDevice.MatchString(m.GetVirtualDeviceName()):
			plans = append(plans, mappingPlan{device: device})
		case !m.HasNoDevice() || m.HasVirtualDeviceName():
			return nil, invalid(codeBadValue, "The device '%s' needs one of Bsu, NoDevice and a VirtualDeviceName like ephemeral0.", device)
		}
	}
	if countVolumes(plans) > maxVolumesPerVM {
		return nil, tooMany(codeLimit, "volumes per VM")
	}
	return plans, nil
}

func countVolumes(plans []mappingPlan) (n int) {
	for _, plan := range plans {
		if plan.volume != nil {
			n++
		}
	}
	return n
}

// mappedVolume finds the volume that an entry of UpdateVm means. A device must
// be spelled as it was linked, and an empty VolumeId counts as none.
func (a *account) mappedVolume(v *vm, m osc.BlockDeviceMappingVmUpdate) (*volume, error) {
	if !m.HasBsu() {
		return nil, missing("Bsu")
	}
	linked := v.volumeAt(m.GetDeviceName())
	if id := m.Bsu.GetVolumeId(); id != "" {
		named, err := find(a.volumes, "vol", id)
		if err != nil {
			return nil, err
		}
		if named.link == nil || named.link.vm != v || (m.HasDeviceName() && named != linked) {
			return nil, invalid(codeBadValue, "The volume '%s' is not linked to that device of the VM '%s'.", id, v.VmId)
		}
		linked = named
	}
	if linked == nil {
		return nil, invalid(codeBadDevice, "The VM '%s' has no volume at '%s'.", v.VmId, m.GetDeviceName())
	}
	return linked, linked.checkAttached()
}
