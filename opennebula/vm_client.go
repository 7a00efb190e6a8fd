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

// vmClient changes one VM. oned queues nothing and reports no outcome, so each
// change waits for the VM to rest, makes its call, waits again and looks.
type vmClient struct {
	objectClient
	id      int
	created creationCheck
	// last is the VM as last read, or nil if a write has been made since.
	last *api.VM
	// mayStop says that a poweroff was sent, and its outcome not seen.
	mayStop bool
	// mayDetach says that the current removal has sent a detach which oned did not refuse.
	mayDetach bool
	// stopped says that this apply or an earlier one has set out to stop the VM, and owes it a start.
	stopped bool
}

func newVMClient(op *lifecycle.Operation, c *connection) (*vmClient, error) {
	id, err := parseID(op.ID())
	if err != nil {
		return nil, err
	}
	return &vmClient{objectClient: newObjectClient(op, c, c.VMHandle(id)), id: id, created: op.RecordCreationTime}, nil
}

// otherVMClient can stop, start and copy a VM for any resource. It has no operation, and lifts no lock.
func otherVMClient(c *connection, id int) *vmClient {
	return &vmClient{objectClient: objectClient{conn: c, handle: c.VMHandle(id)}, id: id, created: anyCreationTime}
}

// ownPower waits until no other resource of this run may stop or start the VM.
func (m *vmClient) ownPower(ctx context.Context) (release func(), err error) {
	if release, err = m.conn.turns.Lock(ctx, fmt.Sprint("power ", m.id)); err != nil {
		return nil, fmt.Errorf("waiting for another resource that changes VM %d: %w", m.id, err)
	}
	return release, nil
}

func (m *vmClient) read(ctx context.Context) (vm *api.VM, err error) {
	m.last, err = m.conn.findVM(ctx, m.id, m.created)
	return m.last, err
}

// waitStable returns the VM once it is in a stable state, or in one of those given.
func (m *vmClient) waitStable(ctx context.Context, also ...api.State) (*api.VM, error) {
	isStable := func() bool {
		return m.last != nil && (m.last.State().Stable() || slices.Contains(also, m.last.State()))
	}
	if isStable() {
		return m.last, nil
	}
	what := fmt.Sprintf("VM %d to leave a passing state", m.id)
	err := wait.Until(ctx, what, func(ctx context.Context) (bool, string, error) {
		vm, err := m.read(ctx)
		if err != nil {
			return false, "", err
		}
		status := vm.State().String()
		if why := vm.UserTemplate.Get("SCHED_MESSAGE"); why != "" && vm.State() == api.Pending {
			status += ", " + why
		}
		return isStable(), status, nil
	})
	return m.last, err
}

// asyncCall is a call that oned accepts first and carries out later.
type asyncCall struct {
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
	return fmt.Sprintf("the VM is %s, and OpenNebula can %s only when it is %s",
		state, what, strings.Join(names, " or "))
}

var errNotDone = errors.New("oned accepted the call but did not")

// perform makes a call unless the VM shows its result already, and waits for that result.
func (m *vmClient) perform(ctx context.Context, call asyncCall) error {
	for attempt := 1; ; attempt++ {
		before, err := m.waitStable(ctx, call.states...)
		switch {
		case err != nil:
			return err
		case call.done(before):
			return nil
		case call.states != nil && !slices.Contains(call.states, before.State()):
			return errors.New(wrongState(call.what, before.State(), call.states))
		}

		err = m.send(ctx, call, before)
		if api.WrongState(err) && attempt < raceLimit {
			continue
		}
		if err != nil {
			return err
		}

		after, err := m.waitStable(ctx, call.states...)
		if err != nil || call.done(after) {
			return err
		}
		return fmt.Errorf("%w %w", errNotDone, failure(call.what, after, before.LastError()))
	}
}

// send makes a call. If its reply is lost, any change in the VM shows that it has arrived.
func (m *vmClient) send(ctx context.Context, call asyncCall, before *api.VM) error {
	if err := m.liftLock(ctx); err != nil {
		return err
	}
	arrived := func(ctx context.Context) (bool, error) {
		vm, err := m.read(ctx)
		if err != nil {
			return false, err
		}
		return vm.State() != before.State() || call.done(vm) || vm.LastError() != before.LastError(), nil
	}
	err := httpclient.Write(ctx, func(ctx context.Context) error { return call.send(ctx, before) }, arrived)
	m.last = nil
	return err
}

// failure adds the driver's reason, unless that is an old one.
func failure(what string, vm *api.VM, oldError string) error {
	if reason := vm.LastError(); reason != "" && reason != oldError {
		return fmt.Errorf("%s: %s", what, reason)
	}
	return fmt.Errorf("%s, and it gives no reason; the VM's log on the front end may have one", what)
}

// shutdown returns an action in the form that hard_shutdown asks for.
func (m *vmClient) shutdown(action string) string {
	if m.op.State.Bool("hard_shutdown") {
		return action + "-hard"
	}
	return action
}
