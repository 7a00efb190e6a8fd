package opennebula

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// resizableStates are those in which the guest does not run and oned changes its capacity.
var resizableStates = []api.State{api.Hold, api.Poweroff, api.Undeployed}

// capacity returns, of the named arguments, those that are set, as CPU, VCPU and MEMORY.
func capacity(resource attr.Object, arguments []string) api.Template {
	var t api.Template
	for _, name := range arguments {
		if value := resource.Float(name); value > 0 {
			t.Add(strings.ToUpper(name), strconv.FormatFloat(value, 'f', -1, 64))
		}
	}
	return t
}

// changedCapacity names the capacity arguments that the plan changes, or may turn out to.
func changedCapacity(req *request.Request) []string {
	return slices.DeleteFunc(slices.Clone(capacityArguments), func(name string) bool { return !req.Changed(name) })
}

// resize changes the capacity with the guest stopped, since a running one takes
// a change only if it was made for that and has the drivers.
func (m *vmClient) resize(ctx context.Context, wanted api.Template) error {
	if len(wanted) == 0 {
		return nil
	}
	call := asyncCall{
		what:   "change its CPU or memory",
		states: resizableStates,
		done: func(vm *api.VM) bool {
			return !slices.ContainsFunc(wanted, func(a api.Attribute) bool {
				has, _ := strconv.ParseFloat(vm.Template.Get(a.Name), 32) // an absent value is 0
				value, _ := strconv.ParseFloat(a.Value, 32)
				return has != value
			})
		},
		send: func(ctx context.Context, _ *api.VM) error { return m.conn.Resize(ctx, m.id, wanted) },
	}
	vm, err := m.waitStable(ctx)
	switch {
	case err != nil:
		return err
	case vm.State() != api.Running || call.done(vm):
		return m.perform(ctx, call)
	case slices.Contains(resizableStates, stateOf(m.prior)):
		return errors.New("the VM has been started since the plan, which did not say that it would be stopped; " +
			"plan again")
	}
	if err := m.stop(ctx, m.shutdown("poweroff")); err != nil {
		return err
	}
	return m.perform(ctx, call)
}

// stop powers the VM off if it runs. The update starts it again when its work has ended.
func (m *vmClient) stop(ctx context.Context, action string) error {
	vm, err := m.waitStable(ctx)
	if err != nil || vm.State() != api.Running {
		return err
	}
	m.stopped = true
	if err := m.markStopped(ctx, "YES"); err != nil {
		return err
	}
	if err := m.act(ctx, action, api.Poweroff); err != nil {
		return fmt.Errorf("stopping the VM: %w", err)
	}
	return nil
}

// stoppedKey is YES in a VM's user template from before this provider stops it
// until it runs again. No argument asks for a running VM, so nothing else would
// tell the next apply that one was cut short in between.
const stoppedKey = "MULTIDISK_STOPPED"

func (m *vmClient) markStopped(ctx context.Context, answer string) error {
	m.last = nil
	return m.write(ctx, "setting "+stoppedKey, func() error {
		return m.handle.Update(ctx, api.Template{{Name: stoppedKey, Value: answer}}, true)
	})
}

// restart starts a VM that this provider has stopped.
func (m *vmClient) restart(ctx context.Context) error {
	if !m.stopped {
		return nil
	}
	m.last = nil
	vm, err := m.waitStable(ctx)
	switch {
	case err != nil:
	case vm.State() == api.Poweroff:
		err = m.act(ctx, "resume", api.Running)
	case m.mayStop:
		return errors.New("the VM may still stop, and then the next apply starts it")
	}
	if err != nil {
		return fmt.Errorf("starting the VM again, which the next apply also tries: %w", err)
	}
	return m.markStopped(ctx, "NO")
}

func needsRestart(vm *api.VM) bool { return vm.UserTemplate.Get(stoppedKey) == "YES" }

// mayNeedRestart reports whether a VM is powered off, or may be on its way there.
func mayNeedRestart(prior attr.Object) bool {
	state := stateOf(prior)
	return state == api.Poweroff || !state.Stable()
}

// planRestart plans an update for a VM that an earlier apply left stopped.
func planRestart(p *lifecycle.Plan, vm *api.VM) {
	if vm == nil || !mayNeedRestart(p.Prior) || !needsRestart(vm) {
		return
	}
	p.Warn("The VM will be started",
		"An earlier apply stopped it to change its CPU, memory or disks, and did not start it again.")
	p.SetUnknown("state", "lcmstate")
}

// release deploys a VM on hold once pending is turned off.
func (m *vmClient) release(ctx context.Context) error {
	if m.op.Planned.Bool("pending") || !m.prior.Bool("pending") {
		return nil
	}
	vm, err := m.waitStable(ctx)
	if err != nil || vm.State() != api.Hold {
		return err
	}
	return m.act(ctx, "release", api.Running)
}
