package openstack

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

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

func (n networkBlock) value() cty.Value {
	return cty.ObjectVal(map[string]cty.Value{
		"uuid": cty.StringVal(n.networkID), "name": cty.StringVal(n.Network), "port": cty.StringVal(n.port),
		"fixed_ip_v4": cty.StringVal(n.IPv4), "fixed_ip_v6": cty.StringVal(n.IPv6), "mac": cty.StringVal(n.MAC),
		"access_network": cty.BoolVal(n.access),
	})
}

func networkValues(all []networkBlock) (blocks []cty.Value) {
	for _, n := range all {
		blocks = append(blocks, n.value())
	}
	return blocks
}

// String names an attached interface in a message.
func (n networkBlock) String() string {
	address := cmp.Or(n.IPv4, n.IPv6, "no address")
	return fmt.Sprintf("the interface %s (%s) on the network %q", n.MAC, address, n.Network)
}

// resolveNetworks returns the interfaces to ask for a new server.
func resolveNetworks(ctx context.Context, op *lifecycle.Operation, client *api.Client) (plugs []api.Plug, err error) {
	all := interfacesOf(op.State)
	for i := range all {
		plug, err := all[i].resolve(ctx, client)
		if err != nil {
			return nil, fmt.Errorf("network[%d]: %w", i, err)
		}
		plugs = append(plugs, plug)
	}
	editNetworkRecord(op.Request, func(r *networkRecord) { r.Asked = askedAddresses(op.Config) })
	// The read that follows finds each interface by what is known of it now.
	op.State = op.State.WithElements("network", networkValues(all))
	return plugs, op.Set(map[string]any{"network": flattenInterfaces(all)})
}

// resolve returns the interface to ask for, and records its network by id
// and by name, since Nova takes the one and shows the other.
func (n *networkBlock) resolve(ctx context.Context, client *api.Client) (plug api.Plug, err error) {
	if n.port != "" {
		port, err := client.Port(ctx, n.port)
		if err != nil {
			return plug, err
		}
		for _, address := range n.asked() {
			if !port.Has(address.String()) {
				return plug, fmt.Errorf("port %s does not have the address %s", port.ID, address)
			}
		}
		n.networkID, n.MAC = port.NetworkID, port.MAC
	}
	network, err := n.lookUpNetwork(ctx, client)
	if err != nil {
		return plug, err
	}
	if !allows(n.Network, network.Name) {
		return plug, fmt.Errorf("network %s is named %q and not %q", network.ID, network.Name, n.Network)
	}
	n.networkID, n.Network = network.ID, network.Name
	plug = api.Plug{Network: n.networkID, Port: n.port}
	if n.port == "" {
		plug.FixedIP = cmp.Or(n.IPv4, n.IPv6) // Nova refuses an address beside a port, which has its own
	}
	return plug, nil
}

func (n networkBlock) lookUpNetwork(ctx context.Context, client *api.Client) (api.Network, error) {
	if n.networkID != "" {
		return client.Network(ctx, n.networkID)
	}
	return client.NetworkNamed(ctx, n.Network)
}
