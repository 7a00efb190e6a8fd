package openstack

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// reviewNetworks spares a server whose network blocks describe interfaces that it has.
func reviewNetworks(review *lifecycle.Review, cloud abilities) error {
	config := lifecycle.CallOf(cloud.ctx).Config.GetAttr("network")
	if !config.IsWhollyKnown() || lifecycle.Blank(config) {
		return nil
	}
	wanted, had := networkBlocks(config), networkBlocks(review.Prior.GetAttr("network"))
	if slices.EqualFunc(wanted, had, networkBlock.repeats) {
		if slices.EqualFunc(wanted, had, func(a, b networkBlock) bool { return a.access == b.access }) {
			review.Keep("network")
		}
		return nil
	}
	id := attr.ObjectOf(review.Prior).String("id")
	found, _, err := ask(cloud, func(client *api.Client) ([]networkBlock, error) {
		server, err := client.Server(cloud.ctx, id)
		if err != nil {
			return nil, err
		}
		attached, err := discoverInterfaces(cloud.ctx, client, server)
		if err != nil {
			return nil, err
		}
		found := findInterfaces(wanted, had, attached)
		if found == nil || !slices.ContainsFunc(had, func(n networkBlock) bool { return !hasMAC(found, n.MAC) }) {
			return found, nil
		}
		// A block has gone. This provider attaches no port to a server that exists, so any such port is another tool's.
		later, err := client.PortsAttachedLater(cloud.ctx, id)
		if len(attached)-len(found) > later {
			return nil, err
		}
		return found, err
	})
	if err != nil {
		return fmt.Errorf("reading the server's interfaces: %w", err)
	}
	if found == nil {
		return nil
	}

	shown := func(now, before networkBlock) bool {
		return now.MAC == before.MAC && now.Network == before.Network && now.access == before.access &&
			now.IPv4 == before.IPv4 && now.IPv6 == before.IPv6
	}
	if len(found) <= len(had) && slices.EqualFunc(found, had[:len(found)], shown) {
		review.Keep("network")
		return nil
	}
	review.Record("network", networkValue(found))
	review.Record("access_ip_v4", cty.UnknownVal(cty.String))
	review.Record("access_ip_v6", cty.UnknownVal(cty.String))
	return nil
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

func networkBlocks(list cty.Value) (all []networkBlock) {
	if list.IsNull() {
		return nil
	}
	for _, value := range list.AsValueSlice() {
		block := attr.ObjectOf(value)
		nic := api.NIC{
			Network: block.String("name"), MAC: block.String("mac"),
			IPv4: block.String("fixed_ip_v4"), IPv6: block.String("fixed_ip_v6"),
		}
		all = append(all, networkBlock{nic, block.String("uuid"), block.String("port"), block.Bool("access_network")})
	}
	return all
}

func networkValue(all []networkBlock) cty.Value {
	var blocks []cty.Value
	for _, n := range all {
		blocks = append(blocks, cty.ObjectVal(map[string]cty.Value{
			"uuid": cty.StringVal(n.networkID), "name": cty.StringVal(n.Network), "port": cty.StringVal(n.port),
			"fixed_ip_v4": cty.StringVal(n.IPv4), "fixed_ip_v6": cty.StringVal(n.IPv6), "mac": cty.StringVal(n.MAC),
			"access_network": cty.BoolVal(n.access),
		}))
	}
	return cty.ListVal(blocks)
}
