package opennebula

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// updateNICs changes the groups of the NICs that the plan keeps, detaches the others, and
// attaches the new ones. A new block first takes a NIC that fits it, if it may claim one.
func (m *vmClient) updateNICs(ctx context.Context) error {
	wanted := nicsOf(m.op.Planned)
	var leaving []nic
	for _, old := range nicsOf(m.op.Prior) {
		at := slices.IndexFunc(wanted, func(n nic) bool { return n.kind == old.kind && n.id() == old.id() })
		if at >= 0 {
			if err := m.updateGroups(ctx, old, wanted[at]); err != nil {
				return fmt.Errorf("%s %d: %w", old.kind.block, old.id(), err)
			}
		} else if !isImported(m.op.Request) {
			leaving = append(leaving, old)
		}
	}
	heirs := inheritAddresses(leaving, wanted)
	for i, old := range slices.Backward(leaving) {
		if slices.Contains(heirs, &leaving[i]) {
			continue
		}
		if err := m.detachNIC(ctx, old); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(wanted, func(n nic) bool { return n.id() < 0 }) {
		return nil
	}
	return m.attachNICs(ctx, wanted, heirs)
}

// inheritAddresses returns, for each new block, the leaving NIC whose address it asks for, or nil.
func inheritAddresses(leaving, wanted []nic) []*nic {
	from := make([]*nic, len(wanted))
	for _, exact := range []bool{true, false} {
		for i, n := range wanted {
			for j, old := range leaving {
				free := n.id() < 0 && from[i] == nil && !slices.Contains(from, &leaving[j])
				if free && (!exact || maps.Equal(old.arguments, n.arguments)) && n.mayInherit(old, wanted) {
					from[i] = &leaving[j]
				}
			}
		}
	}
	return from
}

// mayInherit reports whether a block is an old NIC's successor on the same network, and no block asks for its address.
func (n nic) mayInherit(old nic, wanted []nic) bool {
	differs := func(key string) bool { return n.arguments[key] != old.arguments[key] }
	asked := func(key string) bool {
		return n.arguments[key] != "" || slices.ContainsFunc(wanted, func(other nic) bool {
			return other.arguments[key] != "" && nicHas(old.computed, key, other.arguments[key])
		})
	}
	return n.kind == old.kind && old.computed["IP"] != "" &&
		!slices.ContainsFunc([]string{"NETWORK_ID", "NETWORK", "NAME"}, differs) &&
		!slices.ContainsFunc([]string{"IP", "IP6", "MAC"}, asked)
}

// attachNICs detaches a block's predecessor only at its turn, lest an earlier block get the address.
func (m *vmClient) attachNICs(ctx context.Context, wanted []nic, predecessors []*nic) error {
	vm, err := m.waitStable(ctx)
	if err != nil {
		return err
	}
	pool := poolOf(vm)
	for _, kind := range nicKinds {
		pool.takeInherited(m.op.Prior, kind)
	}
	for i, n := range wanted {
		if predecessors[i] != nil {
			n = *predecessors[i]
		}
		pool.take(n.kind, n.is)
	}
	for i, n := range wanted {
		address := ""
		if old := predecessors[i]; old != nil {
			if err := m.detachNIC(ctx, *old); err != nil {
				return err
			}
			address = old.computed["IP"]
		}
		claims := func(has api.Vector) bool { return n.fits(has) && n.mayClaim(m.op, has) }
		if n.id() >= 0 || pool.take(n.kind, claims) != nil {
			continue
		}
		err := m.attachNIC(ctx, n, address)
		if address != "" && api.NoLease(err) {
			m.op.Warn("A NIC has a new address", address+" was taken while its NIC was detached.")
			err = m.attachNIC(ctx, n, "")
		}
		if err != nil {
			return fmt.Errorf("new %s: %w", n.kind.block, err)
		}
	}
	return nil
}

func (m *vmClient) attachNIC(ctx context.Context, n nic, address string) error {
	vm, err := m.waitStable(ctx)
	if err != nil {
		return err
	}
	marked := api.Attribute{Name: n.kind.name, Vector: overlaid(n.arguments, api.Vector{markerKey: "nic"})}
	if address != "" {
		marked.Vector["IP"] = address
	}
	count := len(vm.Template.Vectors(n.kind.name))
	return m.perform(ctx, asyncCall{
		what:   "attach a NIC",
		states: plugStates,
		done:   func(vm *api.VM) bool { return len(vm.Template.Vectors(n.kind.name)) > count },
		send:   func(ctx context.Context, _ *api.VM) error { return m.conn.AttachNIC(ctx, m.id, marked) },
	})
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
	err := m.perform(ctx, asyncCall{
		what:   "detach a NIC",
		states: plugStates,
		done:   func(vm *api.VM) bool { return poolOf(vm).take(old.kind, old.is) == nil },
		send:   func(ctx context.Context, _ *api.VM) error { return m.conn.DetachNIC(ctx, m.id, old.id()) },
	})
	if err != nil {
		return fmt.Errorf("%s %d: %w", old.kind.block, old.id(), err)
	}
	return nil
}
