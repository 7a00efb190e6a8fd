package openstack

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// askAboutNetworks looks for the interfaces that a server's edited network blocks describe.
func (pf preflight) askAboutNetworks(ctx context.Context) error {
	wanted, had := interfacesOf(pf.req.Config), interfacesOf(pf.req.Prior)
	if !pf.req.Config.Known("network") || len(wanted) == 0 || slices.EqualFunc(wanted, had, networkBlock.repeats) {
		return nil
	}
	found := ask(pf, func(client *api.Client) ([]networkBlock, error) {
		return describedInterfaces(ctx, client, pf.req.Prior.String("id"), wanted, had)
	})
	if found.err != nil {
		return fmt.Errorf("reading the server's interfaces: %w", found.err)
	}
	pf.interfaces = found.value
	return nil
}

// describedInterfaces returns an attached interface for each wanted block, or nil if they need a new server.
func describedInterfaces(
	ctx context.Context, client *api.Client, serverID string, wanted, had []networkBlock,
) ([]networkBlock, error) {
	server, err := client.Server(ctx, serverID)
	if err != nil {
		return nil, err
	}
	attached, err := discoverInterfaces(ctx, client, server)
	if err != nil {
		return nil, err
	}
	found := findInterfaces(wanted, had, attached)
	if found == nil || !slices.ContainsFunc(had, func(n networkBlock) bool { return !hasMAC(found, n.MAC) }) {
		return found, nil
	}
	// A block has gone. This provider attaches no port to a server that exists, so any such port is another tool's.
	later, err := client.PortsAttachedLater(ctx, serverID)
	if len(attached)-len(found) > later {
		return nil, err
	}
	return found, err
}

// keepNetworks spares a server whose network blocks describe interfaces that it has.
func keepNetworks(p *lifecycle.Plan, found []networkBlock) {
	wanted, had := interfacesOf(p.Config), interfacesOf(p.Prior)
	if !p.Config.Known("network") || len(wanted) == 0 {
		return
	}
	unchanged := func(now, before networkBlock) bool { return now.repeats(before) && now.access == before.access }
	shown := func(now, before networkBlock) bool {
		return now.MAC == before.MAC && now.Network == before.Network && now.access == before.access &&
			now.IPv4 == before.IPv4 && now.IPv6 == before.IPv6
	}
	switch {
	case slices.EqualFunc(wanted, had, unchanged):
		p.Keep("network")
	case found == nil:
	case len(found) <= len(had) && slices.EqualFunc(found, had[:len(found)], shown):
		p.Keep("network")
	default:
		p.Planned = p.Planned.WithElements("network", networkValues(found))
		p.UpdateInPlace("network")
	}
}

func hasMAC(all []networkBlock, mac string) bool {
	return slices.ContainsFunc(all, func(n networkBlock) bool { return n.MAC == mac })
}

// repeats reports whether every value that a configured block sets is the one in state.
func (n networkBlock) repeats(had networkBlock) bool {
	return n.isOn(had) && allows(n.IPv4, had.IPv4) && allows(n.IPv6, had.IPv6)
}

// describes reports whether a configured block is true of an attached interface.
func (n networkBlock) describes(attached networkBlock) bool {
	has := func(address string) bool {
		parsed, _ := netip.ParseAddr(address) // no interface has what does not parse
		return address == "" || slices.Contains(attached.Addresses, parsed.String())
	}
	return n.isOn(attached) && has(n.IPv4) && has(n.IPv6)
}

func (n networkBlock) isOn(other networkBlock) bool {
	return allows(n.networkID, other.networkID) && allows(n.Network, other.Network) && allows(n.port, other.port)
}

func allows(wanted, has string) bool { return wanted == "" || wanted == has }

// findInterfaces gives each configured block an attached interface of its own, or returns nil.
func findInterfaces(wanted, had, attached []networkBlock) []networkBlock {
	found := make([]networkBlock, len(wanted))
	// Blocks that name a port or an address choose first, and then each block keeps its interface if it can.
	for _, may := range []func(i int, nic networkBlock) bool{
		func(i int, _ networkBlock) bool { return wanted[i].port+wanted[i].IPv4+wanted[i].IPv6 != "" },
		func(i int, nic networkBlock) bool { return i < len(had) && had[i].MAC == nic.MAC },
		func(int, networkBlock) bool { return true },
	} {
		for i, block := range wanted {
			at := slices.IndexFunc(attached, func(nic networkBlock) bool {
				return found[i].MAC == "" && !hasMAC(found, nic.MAC) && may(i, nic) && block.describes(nic)
			})
			if at >= 0 {
				found[i] = attached[at]
				found[i].port, found[i].access = block.port, block.access
				found[i].keepAddresses(block.NIC)
			}
		}
	}
	if hasMAC(found, "") {
		return nil
	}
	return found
}

func networkValues(all []networkBlock) []cty.Value {
	var blocks []cty.Value
	for _, n := range all {
		blocks = append(blocks, cty.ObjectVal(map[string]cty.Value{
			"uuid": cty.StringVal(n.networkID), "name": cty.StringVal(n.Network), "port": cty.StringVal(n.port),
			"fixed_ip_v4": cty.StringVal(n.IPv4), "fixed_ip_v6": cty.StringVal(n.IPv6), "mac": cty.StringVal(n.MAC),
			"access_network": cty.BoolVal(n.access),
		}))
	}
	return blocks
}
