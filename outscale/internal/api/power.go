package api

import (
	"context"
	"errors"
	"fmt"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

func (v VM) steady() bool { return v.GetState() == Running || v.GetState() == Stopped }

// Expect returns an error with the cloud's reason unless the VM is in that state.
func (v VM) Expect(state string) error {
	if v.GetState() != state {
		return fmt.Errorf("%s is %s and not %s: %s", v.id(), v.GetState(), state, because(v.GetStateReason()))
	}
	return nil
}

// SteadyVM waits until a VM is running or stopped, the states in which it can be changed.
func (c *Client) SteadyVM(ctx context.Context, id string) (vm VM, err error) {
	err = wait.Until(ctx, id+" to be running or stopped", func(ctx context.Context) (_ bool, _ string, err error) {
		vm, err = c.VM(ctx, id)
		if err == nil && vm.GetState() == Quarantine {
			err = vm.Expect(Running)
		}
		return vm.steady(), vm.GetState(), err
	})
	return vm, err
}

// OwnPower waits until no other resource of this run may stop or start the VM.
func (c *Client) OwnPower(ctx context.Context, id string) (release func(), err error) {
	if release, err = c.power.Lock(ctx, id); err != nil {
		return nil, fmt.Errorf("waiting for another resource that changes %s: %w", id, err)
	}
	return release, nil
}

// Start makes sure that a VM is running.
func (c *Client) Start(ctx context.Context, id string) error {
	if vm, err := c.SteadyVM(ctx, id); err != nil || vm.GetState() == Running {
		return err
	}
	return c.switchPower(ctx, id, Stopped, Running, func(ctx context.Context) error {
		request := osc.StartVmsRequest{VmIds: []string{id}}
		prepared := c.sdk.VmApi.StartVms(ctx).StartVmsRequest(request)
		_, err := call(ctx, c, "StartVms", prepared.Execute)
		return err
	})
}

// Stop makes sure that a VM is stopped. It first waits out the updates of its
// volumes, which a shutdown can damage.
func (c *Client) Stop(ctx context.Context, id string) error {
	vm, err := c.SettledVM(ctx, id)
	if err != nil || vm.GetState() == Stopped {
		return err
	}
	mayStop := false
	stop := func(ctx context.Context) error {
		return c.switchPower(ctx, id, Running, Stopped, func(ctx context.Context) error {
			request := osc.StopVmsRequest{VmIds: []string{id}}
			prepared := c.sdk.VmApi.StopVms(ctx).StopVmsRequest(request)
			_, err := call(ctx, c, "StopVms", prepared.Execute)
			mayStop = mayStop || err == nil || errors.Is(err, httpclient.ErrOutcomeUnknown)
			return err
		})
	}
	behavior := vm.GetVmInitiatedShutdownBehavior()
	if behavior == "" || behavior == "stop" {
		return stop(ctx)
	}
	// With any other behavior, a stop restarts the VM or terminates it.
	return wait.Restoring(ctx, func(ctx context.Context) error {
		if err := c.UpdateVM(ctx, osc.UpdateVmRequest{VmId: id, VmInitiatedShutdownBehavior: new("stop")}); err != nil {
			return err
		}
		return stop(ctx)
	}, func(ctx context.Context) error {
		vm, err := c.SteadyVM(ctx, id)
		if err == nil && mayStop {
			err = vm.Expect(Stopped) // reads may not show a stop that is under way
		}
		if err != nil {
			return fmt.Errorf(
				`VmInitiatedShutdownBehavior was %q and is left at "stop", since the VM may still stop: %w`,
				behavior, err)
		}
		return c.UpdateVM(ctx, osc.UpdateVmRequest{VmId: id, VmInitiatedShutdownBehavior: &behavior})
	})
}

func (c *Client) switchPower(ctx context.Context, id, from, to string, send func(context.Context) error) error {
	err := httpclient.Write(ctx, send, func(ctx context.Context) (bool, error) {
		vm, err := c.VM(ctx, id)
		return vm.GetState() != from, err
	})
	if err != nil {
		return err
	}
	work := newProgress()
	return wait.Until(ctx, id+" to be "+to, func(ctx context.Context) (bool, string, error) {
		vm, err := c.VM(ctx, id)
		if err == nil && (work.rolledBack(vm.GetState() == from) || vm.GetState() == Quarantine) {
			err = vm.Expect(to)
		}
		status := vm.GetState()
		if status == Stopping {
			status += "; the provider never forces a stop, which can lose data that the guest has not written yet"
		}
		return vm.GetState() == to, status, err
	})
}
