package opennebula

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// raceLimit is how often a call is made that other clients keep beating to the VM.
const raceLimit = 5

// machine changes one VM. oned queues nothing and reports no outcome, so each
// change waits for the VM to rest, makes its call, waits again and looks.
type machine struct {
	object
	id int
	// last is the VM as last read, or nil if a write has been made since.
	last *api.VM
	// mayStop says that a poweroff was sent, and its outcome not seen.
	mayStop bool
}

func newMachine(op *lifecycle.Operation, c *connection) (*machine, error) {
	id, err := parseID(op.ID())
	if err != nil {
		return nil, err
	}
	return &machine{object: newObject(op, c, c.VMHandle(id)), id: id}, nil
}

func (m *machine) read(ctx context.Context) (vm *api.VM, err error) {
	m.last, err = m.conn.findVM(ctx, m.id, m.op.RecordCreationTime)
	return m.last, err
}

// settle returns the VM once it is in a lasting state, or in one of those given.
func (m *machine) settle(ctx context.Context, also ...api.State) (*api.VM, error) {
	rests := func() bool {
		return m.last != nil && (m.last.State().Lasting() || slices.Contains(also, m.last.State()))
	}
	if rests() {
		return m.last, nil
	}
	err := wait.Until(ctx, fmt.Sprintf("VM %d to leave a passing state", m.id), func(ctx context.Context) (bool, string, error) {
		vm, err := m.read(ctx)
		if err != nil {
			return false, "", err
		}
		status := vm.State().String()
		if why := vm.UserTemplate.Get("SCHED_MESSAGE"); why != "" && vm.State() == api.Pending {
			status += ", " + why
		}
		return rests(), status, nil
	})
	return m.last, err
}

// operation is a call that oned accepts first and carries out later.
type operation struct {
	// what completes "cannot", as in "attach a disk".
	what string
	// states lists where oned allows it. Without any, that is left to oned to say.
	states []api.State
	// done reports whether a VM at rest shows the result.
	done func(*api.VM) bool
	send func(context.Context, *api.VM) error
}

func wrongState(what string, state api.State, allowed []api.State) string {
	names := make([]string, len(allowed))
	for i, s := range allowed {
		names[i] = s.String()
	}
	return fmt.Sprintf("the VM is %s, and OpenNebula can %s only when it is %s", state, what, strings.Join(names, " or "))
}

func (m *machine) perform(ctx context.Context, op operation) error {
	for attempt := 1; ; attempt++ {
		before, err := m.settle(ctx, op.states...)
		switch {
		case err != nil:
			return err
		case op.done(before):
			return nil
		case op.states != nil && !slices.Contains(op.states, before.State()):
			return errors.New(wrongState(op.what, before.State(), op.states))
		}
		if err := m.writable(ctx); err != nil {
			return err
		}
		err = httpclient.Write(ctx, func(ctx context.Context) error { return op.send(ctx, before) }, func(ctx context.Context) (bool, error) {
			vm, err := m.read(ctx)
			return err == nil && (vm.State() != before.State() || op.done(vm) || vm.LastError() != before.LastError()), err
		})
		if m.last = nil; api.WrongState(err) && attempt < raceLimit {
			continue
		} else if err != nil {
			return err
		}
		after, err := m.settle(ctx, op.states...)
		if err != nil || op.done(after) {
			return err
		}
		return failure("oned accepted the call but did not "+op.what, after, before.LastError())
	}
}

// failure adds the driver's reason, unless that is an old one.
func failure(what string, vm *api.VM, oldError string) error {
	if reason := vm.LastError(); reason != "" && reason != oldError {
		return fmt.Errorf("%s: %s", what, reason)
	}
	return fmt.Errorf("%s, and it gives no reason; the VM's log on the front end may have one", what)
}

// shutdown returns an action in the form that hard_shutdown asks for.
func (m *machine) shutdown(action string) string {
	if m.op.State.Bool("hard_shutdown") {
		return action + "-hard"
	}
	return action
}
