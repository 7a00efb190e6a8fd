package oscsim

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	osc "github.com/outscale/osc-sdk-go/v2"
)

const mibPerGiB = 1024

// VMs lists both accounts' VMs that are not terminated, oldest first. A VM's
// name is its Name tag.
func (c *Cloud) VMs() (vms []sim.VM) {
	c.core.Do(func() {
		for _, a := range []*account{c.main, c.other} {
			for id, v := range a.vms {
				if v.State != terminated {
					vms = append(vms, sim.VM{ID: id, Name: a.tags[id]["Name"], Type: v.VmType, Running: v.State == running, Stops: v.stops})
				}
			}
		}
	})
	slices.SortFunc(vms, func(x, y sim.VM) int { return cmp.Compare(x.ID, y.ID) })
	return vms
}

// Disks lists both accounts' volumes, oldest first. Snapshots are not disks.
func (c *Cloud) Disks() (disks []sim.Disk) {
	c.core.Do(func() {
		for _, identity := range slices.Sorted(maps.Keys(c.disks)) {
			v := c.disks[identity]
			disk := sim.Disk{Identity: identity, ID: v.id, MiB: int64(v.Size) * mibPerGiB, Type: v.VolumeType, Contents: v.contents}
			if l := v.link; l != nil {
				disk.VM, disk.Device, disk.Boot, disk.DiesWithVM = l.vm.VmId, l.device, l.device == rootDevice, l.diesWithVM
			}
			disks = append(disks, disk)
		}
	})
	return disks
}

// Shows implements [sim.Console] for the main account. A volume's name is its Name tag.
func (c *Cloud) Shows(disk sim.Identity) (name string, metadata map[string]string) {
	c.core.Do(func() {
		if v := c.disks[disk]; v != nil {
			metadata = maps.Clone(c.main.tags[v.id])
		}
	})
	name = metadata["Name"]
	delete(metadata, "Name")
	return name, metadata
}

// Snapshot is a snapshot as it really is.
type Snapshot struct {
	osc.Snapshot
	Contents string
}

// Snapshots implements [sim.Snapshotter] for the main account.
func (c *Cloud) Snapshots() (copies []sim.Disk) {
	for _, s := range c.SnapshotDetails() {
		copies = append(copies, sim.Disk{ID: s.GetSnapshotId(), MiB: int64(s.GetVolumeSize()) * mibPerGiB, Contents: s.Contents})
	}
	return copies
}

// SnapshotDetails lists the main account's snapshots, oldest first.
func (c *Cloud) SnapshotDetails() (snapshots []Snapshot) {
	c.core.Do(func() {
		for _, id := range slices.Sorted(maps.Keys(c.main.snapshots)) {
			s := c.main.snapshots[id]
			snapshots = append(snapshots, Snapshot{asSDK[osc.Snapshot](c.main.snapshotView(s)), s.contents})
		}
	})
	return snapshots
}

// VM returns a VM of the main account as ReadVms would, even a terminated one.
func (c *Cloud) VM(id string) (stored osc.Vm, ok bool) {
	c.core.Do(func() {
		if v := c.main.readable(id); v != nil {
			stored, ok = asSDK[osc.Vm](c.main.vmView(v)), true
		}
	})
	return stored, ok
}

// Volume returns a volume of the main account as ReadVolumes would.
func (c *Cloud) Volume(id string) (stored osc.Volume, ok bool) {
	c.core.Do(func() {
		if v := c.main.volumes[id]; v != nil {
			stored, ok = asSDK[osc.Volume](v.view()), true
		}
	})
	return stored, ok
}

// asSDK copies a view into the SDK's type for it.
func asSDK[T any](view any) (copied T) {
	text, err := json.Marshal(view)
	if err := cmp.Or(err, json.Unmarshal(text, &copied)); err != nil {
		panic(err) // the views are this package's own, so this is a bug in it
	}
	return copied
}
