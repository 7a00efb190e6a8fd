package openstack

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func readNetworks(
	ctx context.Context, op *lifecycle.Operation, client *api.Client, server api.Server, values map[string]any,
) (err error) {
	all := append(interfacesOf(op.State), attachedBeforeFailure(op, server)...)
	if len(all) == 0 && len(server.NICs) > 0 && !networkRecordOf(op.Request).Emptied {
		all, err = discoverInterfaces(ctx, client, server)
		if err != nil {
			return err
		}
		if err := forgetNovasPorts(ctx, op, client, server, all); err != nil {
			return err
		}
	}
	if all, err = dropDetached(ctx, op, client, server, all, matchInterfaces(all, server.NICs)); err != nil {
		return err
	}
	v4, v6 := accessAddresses(all)
	// The groups are read next, and are those of these interfaces.
	op.State = op.State.WithElements("network", networkValues(all))
	values["network"] = flattenInterfaces(all)
	values["access_ip_v4"] = cmp.Or(v4, server.AccessIPv4)
	values["access_ip_v6"] = cmp.Or(v6, server.AccessIPv6)
	return nil
}

// accessAddresses returns the addresses of the last access network that has one, or else the first.
func accessAddresses(all []networkBlock) (v4, v6 string) {
	for _, n := range all {
		if n.IPv4 != "" && (v4 == "" || n.access) {
			v4 = n.IPv4
		}
		if n.IPv6 != "" && (v6 == "" || n.access) {
			v6 = n.IPv6
		}
	}
	return v4, v6
}

// attachedBeforeFailure returns a block for each interface that an update attached and could not put in state.
func attachedBeforeFailure(op *lifecycle.Operation, server api.Server) (blocks []networkBlock) {
	for _, a := range networkRecordOf(op.Request).Attached {
		shown := slices.ContainsFunc(server.NICs, func(nic api.NIC) bool { return nic.MAC == a.MAC })
		if shown && !hasMAC(interfacesOf(op.State), a.MAC) && !hasMAC(blocks, a.MAC) {
			nic := api.NIC{Network: a.Network, MAC: a.MAC}
			blocks = append(blocks, networkBlock{nic, a.NetworkID, a.Port, a.Access})
		}
	}
	// Only a refresh saves private state and attributes together or not at all.
	if op.Phase == request.Refreshing {
		editNetworkRecord(op.Request, func(r *networkRecord) { r.Attached = nil })
	}
	return blocks
}

// dropDetached takes out the lost blocks whose ports have left the server, so that a plan attaches them again.
func dropDetached(
	ctx context.Context, op *lifecycle.Operation, client *api.Client, server api.Server, all, lost []networkBlock,
) ([]networkBlock, error) {
	lost = slices.DeleteFunc(lost, func(n networkBlock) bool { return n.MAC == "" })
	if len(lost) == 0 || server.State == api.Failed || server.State == api.Building {
		return all, nil
	}
	ports, err := client.InterfacesOf(ctx, server)
	if err != nil && !api.Withheld(err) {
		return nil, err
	}
	for _, n := range lost {
		listed := slices.ContainsFunc(ports, func(port api.Interface) bool { return port.MAC == n.MAC })
		hadAddress := n.IPv4+n.IPv6 != ""
		// A server never shows a port without an address, so an empty list alone proves nothing of one.
		if err == nil && !listed && (hadAddress || len(ports) > 0) {
			all = slices.DeleteFunc(all, func(block networkBlock) bool { return block.MAC == n.MAC })
		}
		if hadAddress && op.Phase == request.Refreshing {
			op.Warn("A network interface is missing", fmt.Sprintf("Nova no longer shows %s.", n))
		}
	}
	editNetworkRecord(op.Request, func(r *networkRecord) { r.Emptied = len(all) == 0 && !isUnplugged(op.State) })
	return all, nil
}

// matchInterfaces gives each block the addresses of its interface, by the surest
// sign first, and returns the blocks that have none.
func matchInterfaces(all []networkBlock, nics []api.NIC) (lost []networkBlock) {
	free, matched := slices.Clone(nics), make([]bool, len(all))
	for _, same := range []func(block, nic api.NIC) bool{
		func(block, nic api.NIC) bool { return block.MAC != "" && block.MAC == nic.MAC },
		func(block, nic api.NIC) bool {
			return block.Network == nic.Network &&
				(block.IPv4 != "" && block.IPv4 == nic.IPv4 || block.IPv6 != "" && block.IPv6 == nic.IPv6)
		},
		func(block, nic api.NIC) bool {
			// If the block's own interface has gone, another on its network may be another tool's.
			return block.Network == nic.Network &&
				(block.MAC == "" || slices.ContainsFunc(nics, func(n api.NIC) bool { return n.MAC == block.MAC }))
		},
	} {
		for i := range all {
			if at := slices.IndexFunc(free, func(nic api.NIC) bool {
				return same(all[i].NIC, nic)
			}); at >= 0 && !matched[i] {
				last := all[i].NIC
				all[i].NIC, matched[i] = free[at], true
				all[i].Network = last.Network // renaming a network must not replace its servers
				all[i].keepAddresses(last)
				free = slices.Delete(free, at, at+1)
			}
		}
	}
	for i, block := range all {
		if !matched[i] {
			lost = append(lost, block)
		}
	}
	return lost
}

// keepAddresses prefers the addresses of last to any that the port has gained beside them.
func (n *networkBlock) keepAddresses(last api.NIC) {
	if slices.Contains(n.Addresses, last.IPv4) {
		n.IPv4 = last.IPv4
	}
	if slices.Contains(n.Addresses, last.IPv6) {
		n.IPv6 = last.IPv6
	}
}

// discoverInterfaces describes every interface that a server has.
func discoverInterfaces(ctx context.Context, client *api.Client, server api.Server) (all []networkBlock, err error) {
	ports, err := client.Interfaces(ctx, server.ID)
	for _, nic := range server.NICs {
		block := networkBlock{NIC: nic}
		if at := slices.IndexFunc(ports, func(port api.Interface) bool { return port.MAC == nic.MAC }); at >= 0 {
			block.networkID, block.port = ports[at].Network, ports[at].Port
		}
		all = append(all, block)
	}
	return all, err
}

// forgetNovasPorts leaves out the ports that Nova made for the server. They die with it,
// so a configuration that is generated from an import must not name them.
func forgetNovasPorts(
	ctx context.Context, op *lifecycle.Operation, client *api.Client, server api.Server, all []networkBlock,
) (err error) {
	var ports []api.Port
	if op.Importing {
		ports, err = client.PortsOf(ctx, server.ID)
	}
	for i := range all {
		// Nova gives its ports no name.
		if !slices.ContainsFunc(ports, func(port api.Port) bool {
			return port.ID == all[i].port && (port.Name != "" || port.Created.Before(server.Created))
		}) {
			all[i].port = ""
		}
	}
	return err
}
