package opennebula

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// actionPatience is how long a VM may show no sign of an action before it is first asked
// again: one that fails without a word can come and go between two polls.
const actionPatience = 3 * time.Second

// act takes the VM to a state. Unlike other calls, an action can leave the old
// state on show for a while after it is accepted.
func (m *vmClient) act(ctx context.Context, action string, goal api.State) error {
	before, err := m.waitStable(ctx, api.Pending, api.Cloning)
	if err != nil {
		return err
	}
	if err := m.liftLock(ctx); err != nil {
		return err
	}
	var asked time.Time
	moved, refusals, start := false, 0, time.Now()
	ask := func(ctx context.Context, vm *api.VM) error {
		err := m.sendAction(ctx, vm, action, goal)
		switch {
		case err == nil:
			asked = time.Now()
		case api.WrongState(err) && refusals < raceLimit:
			refusals++
		default:
			m.last = nil
			return err
		}
		return nil
	}
	if err := ask(ctx, before); err != nil {
		return err
	}
	return wait.Until(ctx, fmt.Sprintf("VM %d to be %s", m.id, goal), func(ctx context.Context) (bool, string, error) {
		vm, err := m.read(ctx)
		if err != nil {
			return false, "", err
		}
		state := vm.State()
		moved = moved || state != before.State()
		switch {
		case state == goal:
			m.mayStop = false
			return true, "", nil
		case !state.Stable():
		case asked.IsZero() && vm.LastError() == before.LastError():
			// It was someone else's work that had the action refused.
			before, moved = vm, false
		case moved || vm.LastError() != before.LastError():
			m.mayStop = false
			what := fmt.Sprintf("oned accepted %s, but the VM is %s", action, state)
			return false, "", failure(what, vm, before.LastError())
		}
		if !moved && time.Since(asked) > max(actionPatience, asked.Sub(start)) {
			err = ask(ctx, vm)
		}
		return false, state.String(), err
	})
}

// sendAction asks for an action on a VM that has just been read.
func (m *vmClient) sendAction(ctx context.Context, vm *api.VM, action string, goal api.State) error {
	if goal == api.Done && slices.ContainsFunc(vm.Disks(), api.Disk.Copied) {
		if err := checkTerminate(vm); err != nil {
			return err
		}
		// A blind repeat could find the VM in a failure state, so the next read decides on one.
		err := m.conn.Action(ctx, m.id, action)
		if errors.Is(err, httpclient.ErrOutcomeUnknown) {
			return nil
		}
		return err
	}
	// oned refuses or ignores an action that is under way, so it is harmless to repeat.
	err := m.conn.Action(httpclient.Repeatable(ctx), m.id, action)
	_, refused := errors.AsType[*api.Error](err)
	m.mayStop = goal == api.Poweroff && (m.mayStop || !refused)
	return err
}

// neverRan reports whether a VM failed on the way to its first boot.
func neverRan(vm *api.VM) bool {
	state := vm.State()
	return (state == api.PrologFailure || state == api.BootFailure) && slices.Equal(vm.History, []int{0})
}

// checkTerminate refuses a VM whose end would lose writes to a persistent image.
// In a failure state a terminate is a delete, which moves no disk back from the host.
func checkTerminate(vm *api.VM) error {
	state := vm.State()
	if !state.Failed() || neverRan(vm) {
		return nil
	}
	var images []string
	for _, disk := range vm.Disks() {
		if disk.Copied() {
			images = append(images, "image "+strconv.Itoa(disk.Image()))
		}
	}
	if len(images) == 0 {
		return nil
	}
	return fmt.Errorf("the VM is %s, and terminating it now would lose all that it has written to persistent %s, "+
		"whose working copy is not in the datastore. Mend the cause, "+
		"have an administrator run `onevm recover --retry %d`, "+
		"and try again. Terminating the VM by hand loses that data", state, strings.Join(images, ", "), vm.ID)
}

// terminate ends the VM, and keeps what it has written to persistent images.
func (m *vmClient) terminate(ctx context.Context, vm *api.VM) error {
	refusal := checkTerminate(vm)
	if refusal == nil || vm.State() != api.EpilogFailure {
		err := m.act(ctx, m.shutdown("terminate"), api.Done)
		if errors.Is(err, lifecycle.ErrGone) && vm.State().Failed() { // a read reports DONE as gone
			m.reviveImages(ctx, vm)
		}
		return err
	}
	// An earlier terminate failed while it moved the disks back, and a retry goes on with that.
	err := m.perform(ctx, asyncCall{
		what:   "move the disks back",
		states: []api.State{api.EpilogFailure},
		done:   func(vm *api.VM) bool { return vm.State() == api.Done },
		send:   func(ctx context.Context, _ *api.VM) error { return m.conn.Retry(ctx, m.id) },
	})
	if err != nil {
		return fmt.Errorf("%w.\n\nThe provider's own retry failed: %w", refusal, err)
	}
	return nil
}
