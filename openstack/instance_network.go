package openstack

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// networkBlock is one network block.
type networkBlock struct {
	api.NIC
	networkID, port string
	access          bool
}

func interfacesOf(server attr.Object) []networkBlock {
	var all []networkBlock
	for _, block := range server.Blocks("network") {
		all = append(all, networkBlock{
			NIC: api.NIC{
				Network: block.String("name"),
				MAC:     block.String("mac"),
				IPv4:    block.String("fixed_ip_v4"),
				IPv6:    block.String("fixed_ip_v6"),
			},
			networkID: block.String("uuid"),
			port:      block.String("port"),
			access:    block.Bool("access_network"),
		})
	}
	return all
}

func flattenInterfaces(all []networkBlock) (flat []any) {
	for _, n := range all {
		flat = append(flat, map[string]any{
			"uuid":           n.networkID,
			"name":           n.Network,
			"port":           n.port,
			"fixed_ip_v4":    n.IPv4,
			"fixed_ip_v6":    n.IPv6,
			"mac":            n.MAC,
			"access_network": n.access,
		})
	}
	return flat
}

func checkNetworks(config attr.Object) error {
	for i, block := range config.Blocks("network") {
		switch {
		case block.Given("port"):
		case !block.Given("uuid") && !block.Given("name"):
			return fmt.Errorf("the block at index %d needs one of uuid, name and port", i)
		case block.String("fixed_ip_v4") != "" && block.String("fixed_ip_v6") != "":
			return fmt.Errorf("the block at index %d asks for two addresses, and Nova takes one; "+
				"make a port with both and name that", i)
		}
	}
	return nil
}

// resolveNetworks returns the interfaces to ask for, and records each one's
// network by id and by name, since Nova takes the one and shows the other.
func resolveNetworks(ctx context.Context, op *lifecycle.Operation, client *api.Client) (plugs []api.Plug, err error) {
	all := interfacesOf(op.State)
	for i := range all {
		n := &all[i]
		if n.port != "" {
			port, err := client.Port(ctx, n.port)
			if err != nil {
				return nil, err
			}
			for _, address := range []string{n.IPv4, n.IPv6} {
				if address != "" && !port.Has(address) {
					return nil, fmt.Errorf("network[%d]: port %s does not have the address %s", i, port.ID, address)
				}
			}
			n.networkID, n.MAC = port.NetworkID, port.MAC
		}
		var network api.Network
		if n.networkID != "" {
			network, err = client.Network(ctx, n.networkID)
		} else {
			network, err = client.NetworkNamed(ctx, n.Network)
		}
		if err != nil {
			return nil, err
		}
		if n.Network != "" && n.Network != network.Name {
			return nil,
				fmt.Errorf("network[%d]: network %s is named %q and not %q", i, network.ID, network.Name, n.Network)
		}
		n.networkID, n.Network = network.ID, network.Name
		plug := api.Plug{Network: n.networkID, Port: n.port}
		if n.port == "" {
			plug.FixedIP = cmp.Or(n.IPv4, n.IPv6) // Nova refuses an address beside a port, which has its own
		}
		plugs = append(plugs, plug)
	}
	// The read that follows finds each interface by what is known of it now.
	op.State = op.State.WithElements("network", networkValues(all))
	return plugs, op.Set(map[string]any{"network": flattenInterfaces(all)})
}

func readNetworks(
	ctx context.Context, op *lifecycle.Operation, client *api.Client, server api.Server, values map[string]any,
) (err error) {
	all := interfacesOf(op.State)
	if len(all) == 0 && len(server.NICs) > 0 {
		all, err = discoverInterfaces(ctx, client, server)
		if err != nil {
			return err
		}
		if err := forgetNovasPorts(ctx, op, client, server, all); err != nil {
			return err
		}
	}
	// A block is never dropped, since that would replace the server.
	for _, lost := range matchInterfaces(all, server.NICs) {
		if lost.MAC != "" && lost.IPv4+lost.IPv6 != "" && server.State != api.Failed {
			op.Warn("A network interface is missing",
				fmt.Sprintf("Nova no longer shows %s on network %q. Attach it again, or replace the server.", lost.MAC,
					lost.Network))
		}
	}
	var v4, v6 string
	for _, n := range all {
		if n.IPv4 != "" && (v4 == "" || n.access) {
			v4 = n.IPv4
		}
		if n.IPv6 != "" && (v6 == "" || n.access) {
			v6 = n.IPv6
		}
	}
	values["network"] = flattenInterfaces(all)
	values["access_ip_v4"] = cmp.Or(v4, server.AccessIPv4)
	values["access_ip_v6"] = cmp.Or(v6, server.AccessIPv6)
	return nil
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
		func(block, nic api.NIC) bool { return block.Network == nic.Network },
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
