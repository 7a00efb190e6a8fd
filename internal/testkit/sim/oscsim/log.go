package oscsim

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// logEntry describes a request in the words that all clouds share.
func (c *Cloud) logEntry(name string, body []byte) sim.Request {
	var named struct {
		VmId, VolumeId, VmType string
		VmIds, ResourceIds     []string
		Size                   int32
		Filters                struct{ VmIds, VolumeIds, LinkVolumeVmIds []string }
		BlockDeviceMappings    []struct {
			DeviceName string
			Bsu        struct{ VolumeId string }
		}
	}
	_ = json.Unmarshal(body, &named) // a bad body names nothing, and is refused later
	ids := slices.Concat([]string{named.VmId, named.VolumeId}, named.VmIds, named.ResourceIds,
		named.Filters.VmIds, named.Filters.VolumeIds, named.Filters.LinkVolumeVmIds)
	first := func(prefix string) string {
		if i := slices.IndexFunc(ids, func(id string) bool { return prefixOf(id) == prefix }); i >= 0 {
			return ids[i]
		}
		return ""
	}
	entry := sim.Request{Kind: cmp.Or(routes[name].kind, sim.Read), Call: name, VM: first("i"), Disk: first("vol")}

	switch {
	case name == "UpdateVolume" && named.Size > 0:
		c.core.Do(func() {
			if v := c.main.volumes[entry.Disk]; v == nil || named.Size > v.Size {
				entry.Kind = sim.GrowDisk
			}
		})
	case name == "UpdateVm" && named.VmType != "":
		entry.Kind = sim.ResizeVM
	case name == "UpdateVm" && len(named.BlockDeviceMappings) > 0:
		mapping := named.BlockDeviceMappings[0]
		entry.Kind, entry.Disk = sim.ModifyDisk, mapping.Bsu.VolumeId
		c.core.Do(func() {
			if v := c.main.vms[entry.VM]; v != nil && v.volumeAt(mapping.DeviceName) != nil {
				entry.Disk = v.volumeAt(mapping.DeviceName).id
			}
		})
	}
	return entry
}
