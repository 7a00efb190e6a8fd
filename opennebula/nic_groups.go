package opennebula

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// withoutGroups returns a block as if it named no security groups, which change in place.
func (n nic) withoutGroups() nic {
	n.arguments = maps.Clone(n.arguments)
	delete(n.arguments, groupsKey)
	return n
}

func (n nic) sameGroups(other nic) bool { return n.arguments[groupsKey] == other.arguments[groupsKey] }

// editsGroups reports whether a NIC that stays has other security groups in the configuration.
func editsGroups(p *lifecycle.Plan) bool {
	wanted := nicsOf(p.Config)
	for i, old := range pairNICs(nicsOf(p.Prior), wanted, p.Config.Bool("keep_nic_order")) {
		if old != nil && !old.sameGroups(wanted[i]) && !isImported(p.Request) {
			return true
		}
	}
	return false
}

// updateGroups attaches a NIC's new security groups, and then detaches those that its block has lost.
func (m *vmClient) updateGroups(ctx context.Context, old, n nic) error {
	if old.sameGroups(n) {
		return nil
	}
	wanted := groupIDs(n.arguments[groupsKey])
	for _, group := range wanted {
		if err := m.setGroup(ctx, old, group, true); err != nil {
			return err
		}
	}
	stays := func(id int) bool { return slices.Contains(wanted, id) }
	lost := slices.DeleteFunc(groupIDs(old.arguments[groupsKey]), stays)
	if len(lost) == 0 || isImported(m.op.Request) {
		return nil
	}
	inherited, err := m.networkGroups(ctx, old)
	if err != nil {
		return err
	}
	for _, group := range lost {
		if slices.Contains(inherited, group) {
			continue
		}
		if err := m.setGroup(ctx, old, group, false); err != nil {
			return err
		}
	}
	return nil
}

// networkGroups returns the groups that a NIC has from its network, whatever its block says.
func (m *vmClient) networkGroups(ctx context.Context, n nic) ([]int, error) {
	vm, err := m.waitStable(ctx)
	if err != nil {
		return nil, err
	}
	has := poolOf(vm).take(n.kind, n.is)
	if has.Int("NETWORK_ID") < 0 {
		return nil, nil
	}
	network, err := m.conn.Network(ctx, has.Int("NETWORK_ID"))
	if err != nil {
		return nil, fmt.Errorf("reading the network's own security groups: %w", err)
	}
	groups := groupIDs(network.Groups)
	for _, addresses := range network.Ranges {
		if addresses.ID == has.Int("AR_ID") {
			groups = append(groups, groupIDs(addresses.Groups)...)
		}
	}
	return groups, nil
}

func (m *vmClient) setGroup(ctx context.Context, n nic, group int, wanted bool) error {
	verb, send := "detach", m.conn.DetachGroup
	if wanted {
		verb, send = "attach", m.conn.AttachGroup
	}
	return m.perform(ctx, asyncCall{
		what: fmt.Sprintf("%s security group %d", verb, group),
		done: func(vm *api.VM) bool {
			return slices.Contains(groupIDs(poolOf(vm).take(n.kind, n.is)[groupsKey]), group) == wanted
		},
		send: func(ctx context.Context, vm *api.VM) error {
			if poolOf(vm).take(n.kind, n.is) == nil {
				return fmt.Errorf("the NIC is no longer attached, so it cannot get security group %d", group)
			}
			return send(ctx, m.id, n.id(), group)
		},
	})
}

// withUndetachedGroups adds to a block the groups of its last apply that a failed
// update has left on the NIC, so that the next plan still detaches them.
func (n nic) withUndetachedGroups(prior []nic, has api.Vector) nic {
	at := slices.IndexFunc(prior, func(old nic) bool { return old.kind == n.kind && old.is(has) })
	if at < 0 || prior[at].sameGroups(n) {
		return n
	}
	var groups []string
	for _, id := range groupIDs(n.arguments[groupsKey] + "," + prior[at].arguments[groupsKey]) {
		if text := strconv.Itoa(id); slices.Contains(groupIDs(has[groupsKey]), id) && !slices.Contains(groups, text) {
			groups = append(groups, text)
		}
	}
	n.arguments = overlaid(n.arguments, api.Vector{groupsKey: strings.Join(groups, ",")})
	return n
}
