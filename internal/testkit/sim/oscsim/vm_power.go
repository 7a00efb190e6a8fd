package oscsim

import (
	"cmp"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	osc "github.com/outscale/osc-sdk-go/v2"
)

type transition struct{ CurrentState, PreviousState, VmId string }

// forVMs acts on all the named VMs, or on none if one fails the check.
func (c *call) forVMs(ids []string, check func(*vm) error, act func(*vm)) (reply, error) {
	if len(ids) == 0 {
		return nil, missing("VmIds")
	}
	for _, id := range ids {
		v, err := find(c.vms, "i", id)
		if err != nil {
			return nil, err
		}
		if err := check(v); err != nil {
			return nil, err
		}
	}
	var transitions []transition
	for _, id := range ids {
		v := c.vms[id]
		previous := v.State
		act(v)
		transitions = append(transitions, transition{v.State, previous, id})
	}
	return reply{"Vms": transitions}, nil
}

func (v *vm) checkVolumesIdle() error {
	for _, linked := range v.volumes {
		if err := linked.checkIdle(); err != nil {
			return err
		}
	}
	return nil
}

// damageUpdatingVolumes is what a guest's shutdown does to a volume that is being updated.
func (v *vm) damageUpdatingVolumes() {
	for _, linked := range v.volumes {
		if linked.task != nil {
			linked.contents = ""
		}
	}
}

func (c *call) startVMs(request osc.StartVmsRequest) (reply, error) {
	return c.forVMs(request.VmIds, func(v *vm) error {
		if v.State == running {
			return wrongState(codeConflict, v.VmId, v.State)
		}
		if err := v.checkState(stopped); err != nil {
			return err
		}
		root := v.volumeAt(rootDevice)
		if root == nil {
			return conflict("The VM '%s' has no root volume.", v.VmId)
		}
		return root.checkAttached()
	}, func(v *vm) {
		v.move(pending, "")
		c.then(v, sim.StartVM, func() {
			if c.failing() {
				c.halt(v, c.reason())
			} else {
				c.boot(v)
			}
		})
	})
}

// stopVMs honours VmInitiatedShutdownBehavior, which despite its name is
// documented as what a VM does when it is told to stop.
func (c *call) stopVMs(request osc.StopVmsRequest) (reply, error) {
	return c.forVMs(request.VmIds, func(v *vm) error {
		return cmp.Or(v.checkState(running, stopping, stopped), v.checkVolumesIdle())
	}, func(v *vm) {
		force := request.GetForceStop()
		if v.State == stopped || v.State == stopping && !force {
			return
		}
		v.move(stopping, byUser)
		c.then(v, sim.StopVM, func() {
			switch {
			case c.failing():
				v.move(running, c.reason())
			case force:
				v.damageMountedVolumes()
				c.shutDown(v, v.VmInitiatedShutdownBehavior)
			case !v.hung:
				c.shutDown(v, v.VmInitiatedShutdownBehavior)
			}
		})
	})
}

// damageMountedVolumes is what a stop without a shutdown does to the file systems in use.
func (v *vm) damageMountedVolumes() {
	for _, linked := range v.volumes {
		if linked.mounted {
			linked.contents = ""
		}
	}
}

func (a *account) shutDown(v *vm, behavior string) {
	v.stops++
	a.halt(v, byUser)
	switch {
	case behavior == "terminate" && !v.DeletionProtection:
		a.terminate(v, byUser)
	case behavior == "restart":
		v.move(pending, "")
		a.then(v, sim.StartVM, func() { a.boot(v) })
	}
}

func (c *call) rebootVMs(request osc.RebootVmsRequest) (reply, error) {
	_, err := c.forVMs(request.VmIds, func(v *vm) error {
		return cmp.Or(v.checkState(running), v.checkVolumesIdle())
	}, func(v *vm) {
		if !c.failing() {
			// ActionsOnNextBoot stays, since it takes a pass through the stopped state.
			c.then(v, sim.StopVM, func() { v.stops++ })
		}
	})
	return nil, err
}

func (c *call) deleteVMs(request osc.DeleteVmsRequest) (reply, error) {
	return c.forVMs(request.VmIds, func(v *vm) error {
		if v.DeletionProtection && v.State != terminated {
			return conflict("The VM '%s' has DeletionProtection.", v.VmId)
		}
		if v.State == pending || v.State == stopping {
			return v.checkSteady()
		}
		return nil
	}, func(v *vm) {
		if v.State == shuttingDown || v.State == terminated {
			return
		}
		wasRunning := v.State == running
		if wasRunning {
			v.damageUpdatingVolumes()
		}
		v.move(shuttingDown, byUser)
		c.then(v, sim.DeleteVM, func() {
			switch {
			case !c.failing():
				c.terminate(v, byUser)
			case wasRunning:
				v.move(running, c.reason())
			default:
				c.finishVolumes(v)
				c.halt(v, c.reason())
			}
		})
	})
}
