package oscsim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	osc "github.com/outscale/osc-sdk-go/v2"
)

func (c *Cloud) withDisk(disk sim.Identity, act func(*volume) error) (err error) {
	c.core.Do(func() {
		if v := c.disks[disk]; v != nil {
			err = act(v)
		} else {
			err = fmt.Errorf("there is no disk with the identity %d", disk)
		}
	})
	return err
}

func (c *Cloud) withVM(id string, act func(*account, *vm) error) (err error) {
	c.core.Do(func() {
		for _, a := range []*account{c.main, c.other} {
			if v := a.vms[id]; v != nil && v.State != terminated {
				err = act(a, v)
				return
			}
		}
		err = fmt.Errorf("there is no VM %s", id)
	})
	return err
}

func wholeGiB(mib int64) (int32, error) {
	if mib%mibPerGiB != 0 || mib < 1 || mib/mibPerGiB > maxVolumeGiB {
		return 0, fmt.Errorf("%d MiB is not a whole number of GiB between 1 and %d", mib, maxVolumeGiB)
	}
	return int32(mib / mibPerGiB), nil
}

// Write sets a disk's contents, as a guest would.
func (c *Cloud) Write(disk sim.Identity, contents string) error {
	return c.withDisk(disk, func(v *volume) error {
		v.contents = contents
		return nil
	})
}

// GrowDisk gives a disk a larger size, in whole GiB.
func (c *Cloud) GrowDisk(disk sim.Identity, mib int64) error {
	size, err := wholeGiB(mib)
	if err != nil {
		return err
	}
	return c.withDisk(disk, func(v *volume) error {
		grown, err := v.updated(&size, nil, nil)
		if err := cmp.Or(err, v.checkIdle()); err != nil {
			return err
		}
		v.shape = grown
		return nil
	})
}

// AttachDisk links a new standard volume at the first free /dev/xvdX. It
// outlives the VM, like any volume that is linked later.
func (c *Cloud) AttachDisk(vmID string, mib int64) (identity sim.Identity, err error) {
	size, err := wholeGiB(mib)
	if err != nil {
		return 0, err
	}
	err = c.withVM(vmID, func(a *account, holder *vm) (err error) {
		for _, prefix := range []string{"/dev/xvd", "/dev/xvdb"} {
			for letter := 'b'; letter <= 'z'; letter++ {
				device := prefix + string(letter)
				if err = holder.checkRoom(device); err == nil {
					v := a.addVolume(volumePlan{shape: shape{Size: size, VolumeType: standard}}, holder.Placement.SubregionName)
					a.attach(v, holder, device).state = attached
					v.state, identity = inUse, v.identity
					return nil
				}
			}
		}
		return err
	})
	return identity, err
}

// DetachDisk unlinks a volume, which keeps its data.
func (c *Cloud) DetachDisk(disk sim.Identity) error {
	return c.withDisk(disk, func(v *volume) error {
		if v.link == nil {
			return fmt.Errorf("the volume %s is not linked", v.id)
		}
		if err := v.checkNotBooted(); err != nil {
			return err
		}
		v.detach()
		return nil
	})
}

// DeleteVM terminates a VM, even a protected one. It stays readable.
func (c *Cloud) DeleteVM(vmID string) error {
	return c.withVM(vmID, func(a *account, v *vm) error {
		a.terminate(v, byUser)
		return nil
	})
}

// StartUpdate starts an update task in the main account, as another client
// would, and returns its id. The task runs at the pace of sim.GrowDisk or
// sim.ModifyDisk and ends as the fault says. The request log does not show it.
func (c *Cloud) StartUpdate(request osc.UpdateVolumeRequest, fault sim.Fault) (taskID string, err error) {
	c.core.Do(func() {
		var v *volume
		if v, err = c.main.startUpdate(request, fault); err == nil {
			taskID = v.task.TaskId
			delete(c.main.unseen, taskID)
		}
	})
	return taskID, err
}

// ShutDownGuest powers a running VM off from inside, which stops or terminates
// it as its GuestAction says. A volume that is being updated loses its contents.
func (c *Cloud) ShutDownGuest(vmID string) error {
	return c.withVM(vmID, func(a *account, v *vm) error {
		if err := v.checkState(running); err != nil {
			return err
		}
		v.damageUpdatingVolumes()
		a.shutDown(v, v.ShutdownBehaviorConfiguration.GuestAction)
		return nil
	})
}

// Mount says whether the guest has a file system on a linked volume in use. An unlink then
// stays at "detaching", and a forced unlink or a forced stop destroys the contents.
func (c *Cloud) Mount(disk sim.Identity, mounted bool) error {
	return c.withDisk(disk, func(v *volume) error {
		if v.link == nil || v.link.vm.State != running {
			return fmt.Errorf("no running VM has the volume %s", v.id)
		}
		if mounted {
			v.mounted = true
		} else {
			c.unmount(v)
		}
		return nil
	})
}

// HangGuest makes a VM ignore a shutdown, so that it stays at "stopping" until a stop is forced.
func (c *Cloud) HangGuest(vmID string) error {
	return c.withVM(vmID, func(_ *account, v *vm) error {
		v.hung = true
		return nil
	})
}

// Quarantine puts a VM in the state in which it can only be read and deleted.
func (c *Cloud) Quarantine(vmID string) error {
	return c.withVM(vmID, func(a *account, v *vm) error {
		a.finishVolumes(v)
		v.move(quarantine, "")
		return nil
	})
}

// WriteEphemeral sets the contents of a VM's ephemeral disks, which a stop erases.
func (c *Cloud) WriteEphemeral(vmID, contents string) error {
	return c.withVM(vmID, func(_ *account, v *vm) error {
		if len(v.ephemeral) == 0 {
			return fmt.Errorf("the VM %s has no ephemeral disk", vmID)
		}
		v.scratch = contents
		return nil
	})
}

// Ephemeral returns the contents of a VM's ephemeral disks.
func (c *Cloud) Ephemeral(vmID string) (contents string, err error) {
	err = c.withVM(vmID, func(_ *account, v *vm) error {
		contents = v.scratch
		return nil
	})
	return contents, err
}

// LinkNIC links a free NIC to a VM in the Net, at its next device number. The NIC outlives the VM.
func (c *Cloud) LinkNIC(vmID, nicID string) error {
	return c.withVM(vmID, func(a *account, v *vm) error {
		n, err := a.freeNIC(osc.NicForVmCreation{NicId: &nicID})
		if err != nil {
			return err
		}
		if len(v.nics) == 0 {
			return fmt.Errorf("the VM %s is not in a Net", vmID)
		}
		device := v.nics[len(v.nics)-1].LinkNic.DeviceNumber + 1
		n.State, n.LinkNic = inUse, nicLink{false, device, a.newID("eni-attach"), attached}
		v.nics = append(v.nics, n)
		return nil
	})
}

// BreakDisk puts a volume in the state "error".
func (c *Cloud) BreakDisk(disk sim.Identity) error {
	return c.withDisk(disk, func(v *volume) error {
		v.state = inError
		return nil
	})
}

// SetCapacity says whether VMs can boot. Without capacity they end up stopped.
func (c *Cloud) SetCapacity(enough bool) { c.core.Do(func() { c.noCapacity = !enough }) }

// PassAnHour does what time would: terminated VMs are no longer listed, page
// tokens expire and locked accounts open. It finishes no asynchronous work.
func (c *Cloud) PassAnHour() {
	c.core.Do(func() {
		c.pageEpoch++
		for _, a := range []*account{c.main, c.other} {
			a.lockedUntil = time.Time{}
			for _, v := range a.vms {
				if v.State == terminated {
					a.forget(v)
				}
			}
		}
	})
}
