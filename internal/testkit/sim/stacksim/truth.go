package stacksim

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// VMs lists the servers of all projects and regions, oldest first.
func (c *Cloud) VMs() (vms []sim.VM) {
	c.core.Do(func() {
		for _, s := range slices.SortedFunc(maps.Values(c.servers), func(a, b *server) int { return a.serial - b.serial }) {
			if s.state != "deleted" {
				vms = append(vms, sim.VM{ID: s.id, Name: s.name, Type: s.flavor.name, Running: s.running(), Stops: s.stops})
			}
		}
	})
	return vms
}

// Disks lists every volume, whatever its status, and every local disk, oldest
// first. A local disk has no ID and no Type. A volume has a VM only while
// Cinder shows the attachment. The provider's snapshots are left out.
func (c *Cloud) Disks() []sim.Disk { return c.listDisks(false) }

// Snapshots implements [sim.Snapshotter]. It lists the provider's clones, and none of Cinder's own snapshots.
func (c *Cloud) Snapshots() []sim.Disk { return c.listDisks(true) }

func (c *Cloud) listDisks(snapshots bool) (disks []sim.Disk) {
	c.core.Do(func() {
		for _, identity := range slices.Sorted(maps.Keys(c.disks)) {
			d := c.disks[identity]
			if isSnapshot := d.volume != nil && d.volume.metadata[snapshotKey] != ""; isSnapshot == snapshots {
				disks = append(disks, d.truth())
			}
		}
	})
	return disks
}

func (d *disk) truth() sim.Disk {
	truth := sim.Disk{Identity: d.identity, Contents: d.contents}
	m := d.local
	if v := d.volume; v != nil {
		truth.ID, truth.MiB, truth.Type = v.id, v.gib<<10, v.kind.name
		m = first(v.mappings, func(m *mapping) bool { return m.link == attached })
	} else {
		truth.MiB = m.mib
	}
	if m != nil {
		truth.VM, truth.Device, truth.Boot, truth.DiesWithVM = m.server.id, m.device, m.bootIndex == 0, m.deleteOnTermination
	}
	return truth
}

// with runs f under the lock on the object with a key, if there is one.
func with[K comparable, T any](c *Cloud, what string, all map[K]*T, key K, f func(*T) error) (err error) {
	c.core.Do(func() {
		if one := all[key]; one != nil {
			err = f(one)
		} else {
			err = fmt.Errorf("there is no %s %v", what, key)
		}
	})
	return err
}

func wholeGiB(mib int64) (int64, error) {
	if mib <= 0 || mib%1024 != 0 {
		return 0, fmt.Errorf("a volume has a whole number of GiB, not %d MiB", mib)
	}
	return mib >> 10, nil
}

var errLocalDisk = errors.New("a local disk belongs to its server's flavor")

// Write sets a disk's contents, as a guest would.
func (c *Cloud) Write(identity sim.Identity, contents string) error {
	return with(c, "disk", c.disks, identity, func(d *disk) error {
		d.contents = contents
		return nil
	})
}

// Shows implements [sim.Console]. A local disk shows nothing.
func (c *Cloud) Shows(identity sim.Identity) (name string, metadata map[string]string) {
	c.core.Do(func() {
		if d := c.disks[identity]; d != nil && d.volume != nil {
			name, metadata = d.volume.displayName(), maps.Clone(d.volume.metadata)
		}
	})
	return name, metadata
}

// GrowDisk gives a volume a larger size.
func (c *Cloud) GrowDisk(identity sim.Identity, mib int64) error {
	return with(c, "disk", c.disks, identity, func(d *disk) error {
		gib, err := wholeGiB(mib)
		switch {
		case err != nil:
			return err
		case d.volume == nil:
			return errLocalDisk
		case gib <= d.volume.gib:
			return fmt.Errorf("volume %s has %d GiB and cannot grow to %d", d.volume.id, d.volume.gib, gib)
		}
		d.volume.gib, d.volume.updated = gib, c.core.Now()
		return nil
	})
}

// AttachDisk attaches a new blank volume, which outlives the server.
func (c *Cloud) AttachDisk(vmID string, mib int64) (identity sim.Identity, err error) {
	err = with(c, "server", c.servers, vmID, func(s *server) error {
		gib, err := wholeGiB(mib)
		if err != nil {
			return err
		}
		if refusal := s.idleIn("attach_volume", attachableStates(20)...); refusal != nil {
			return errors.New(refusal.refusal)
		}
		v := c.addVolume(s.owner, &volume{gib: gib})
		c.attachAtOnce(newMapping(s, "volume", -1), v)
		identity = v.identity
		return nil
	})
	return identity, err
}

func (c *Cloud) attachAtOnce(m *mapping, v *volume) {
	m.device, _ = m.server.nameFor("", "")
	m.server.mappings = append(m.server.mappings, m)
	c.reserve(m, v)
	c.complete(m)
}

// DetachDisk detaches a data volume from all its servers. The volume lives on.
func (c *Cloud) DetachDisk(identity sim.Identity) error {
	return with(c, "disk", c.disks, identity, func(d *disk) error {
		switch v := d.volume; {
		case v == nil:
			return errLocalDisk
		case len(v.mappings) == 0:
			return fmt.Errorf("volume %s is not attached", v.id)
		case d.truth().Boot:
			return fmt.Errorf("volume %s is a root device", v.id)
		}
		for _, m := range slices.Clone(d.volume.mappings) {
			c.release(m)
			c.forget(m)
		}
		return nil
	})
}

// DeleteVM deletes a server and the disks that die with it.
func (c *Cloud) DeleteVM(vmID string) error {
	return with(c, "server", c.servers, vmID, func(s *server) error {
		c.dismantle(s, c.removeVolume)
		delete(c.servers, s.id)
		return nil
	})
}
