package opennebula

import (
	"context"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// updateNICs detaches the NICs that the plan does not keep, and attaches the new
// ones. A new block first takes a NIC that fits it, if it may claim one.
func (m *vmClient) updateNICs(ctx context.Context) error {
	op := m.op
	wanted := nicsOf(op.Planned)
	for _, old := range slices.Backward(nicsOf(op.Prior)) {
		kept := slices.ContainsFunc(wanted, func(n nic) bool { return n.kind == old.kind && n.id() == old.id() })
		if kept || isImported(op.Request) {
			continue
		}
		if err := m.detachNIC(ctx, old); err != nil {
			return fmt.Errorf("%s %d: %w", old.kind.block, old.id(), err)
		}
	}
	if !slices.ContainsFunc(wanted, func(n nic) bool { return n.id() < 0 }) {
		return nil
	}

	vm, err := m.waitStable(ctx)
	if err != nil {
		return err
	}
	pool := poolOf(vm)
	for _, kind := range nicKinds {
		pool.takeInherited(op.Prior, kind)
	}
	for _, n := range wanted {
		pool.take(n.kind, n.is)
	}
	for _, n := range wanted {
		claims := func(has api.Vector) bool { return n.fits(has) && n.mayClaim(op, has) }
		if n.id() >= 0 || pool.take(n.kind, claims) != nil {
			continue
		}
		marked := api.Attribute{Name: n.kind.name, Vector: overlaid(n.arguments, api.Vector{markerKey: "nic"})}
		count := len(m.last.Template.Vectors(n.kind.name))
		err := m.perform(ctx, asyncCall{
			what:   "attach a NIC",
			states: plugStates,
			done:   func(vm *api.VM) bool { return len(vm.Template.Vectors(n.kind.name)) > count },
			send:   func(ctx context.Context, _ *api.VM) error { return m.conn.AttachNIC(ctx, m.id, marked) },
		})
		if err != nil {
			return fmt.Errorf("new %s: %w", n.kind.block, err)
		}
	}
	return nil
}

// mayClaim reports whether a new block may take a NIC that has no block: one of a new
// or imported VM, one that an interrupted apply attached, or one that the block
// names by an address or a name. Any other is somebody else's.
func (n nic) mayClaim(op *lifecycle.Operation, has api.Vector) bool {
	// Where the private state does not tell of an import, its sign is the lack of disk_changes.
	if op.Prior.IsNull() || isImported(op.Request) || op.Prior.Get("disk_changes").IsNull() || has[markerKey] != "" {
		return true
	}
	return slices.ContainsFunc([]string{"NAME", "MAC", "IP", "IP6"}, func(key string) bool {
		return n.arguments[key] != "" && nicHas(has, key, n.arguments[key])
	})
}

func (m *vmClient) detachNIC(ctx context.Context, old nic) error {
	return m.perform(ctx, asyncCall{
		what:   "detach a NIC",
		states: plugStates,
		done:   func(vm *api.VM) bool { return poolOf(vm).take(old.kind, old.is) == nil },
		send:   func(ctx context.Context, _ *api.VM) error { return m.conn.DetachNIC(ctx, m.id, old.id()) },
	})
}
