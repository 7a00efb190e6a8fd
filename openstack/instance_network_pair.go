package openstack

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

// attachedNIC is an interface that a server has.
type attachedNIC struct {
	networkBlock
	// marked says that this provider attached it.
	marked bool
}

// wantedNIC is a configured network block.
type wantedNIC struct {
	networkBlock
	config attr.Object
	// found is the interface that the block keeps, if any.
	found networkBlock
	// repeated says that the block repeats the state's, which may lack a MAC.
	repeated bool
}

// known reports whether all that says which interface the block means is known.
func (w wantedNIC) known() bool {
	return w.config.Known("uuid", "name", "port", "fixed_ip_v4", "fixed_ip_v6")
}

// exact reports whether at most one interface can be the block's.
func (w wantedNIC) exact() bool { return w.port+w.IPv4+w.IPv6 != "" }

func (w wantedNIC) paired() bool { return w.found.MAC != "" || w.repeated }

// pairing gives network blocks the interfaces that they describe.
type pairing struct {
	wanted []wantedNIC
	// had holds the blocks in state.
	had      []networkBlock
	attached []attachedNIC
	record   networkRecord
}

// pair takes the surest signs first. A block that names only a network never takes another tool's interface.
func (p pairing) pair() {
	own := func(nic attachedNIC) bool { return hasMAC(p.had, nic.MAC) }
	plain := func(nic attachedNIC) bool { return own(nic) && !p.record.wasAskedFor(withMAC(p.had, nic.MAC)) }
	stays := func(i int, nic attachedNIC) bool { return i < len(p.had) && p.had[i].MAC == nic.MAC }

	p.give(func(i int, _ attachedNIC) bool { return p.wanted[i].exact() })
	p.give(func(i int, nic attachedNIC) bool { return plain(nic) && stays(i, nic) })
	// The plan at apply must agree with this one, and a block that is not known yet may then choose first.
	if slices.ContainsFunc(p.wanted, func(w wantedNIC) bool { return !w.known() && !w.config.Given("port") }) {
		return
	}
	p.give(func(_ int, nic attachedNIC) bool { return plain(nic) })
	if p.undecided() {
		return
	}
	p.give(stays)
	p.give(func(_ int, nic attachedNIC) bool { return own(nic) })
	p.give(func(_ int, nic attachedNIC) bool { return nic.marked })
}

func (p pairing) undecided() bool {
	return slices.ContainsFunc(p.wanted, func(w wantedNIC) bool { return !w.known() })
}

func (p pairing) taken(mac string) bool {
	return slices.ContainsFunc(p.wanted, func(w wantedNIC) bool { return w.found.MAC == mac })
}

// give lets each block that has no interface yet take the first free one that it describes and may have.
func (p pairing) give(may func(i int, nic attachedNIC) bool) {
	for i := range p.wanted {
		w := &p.wanted[i]
		for _, nic := range p.attached {
			if w.paired() || !w.known() || p.taken(nic.MAC) || !may(i, nic) {
				continue
			}
			last, found := withMAC(p.had, nic.MAC), nic.networkBlock
			// State keeps the name that a network had when the block was written.
			if last.Network != "" && allows(w.Network, last.Network) {
				found.Network = last.Network
			}
			if w.describes(found) {
				found.port, found.access = cmp.Or(w.port, last.port), w.access
				found.keepAddresses(last.NIC)
				found.keepAddresses(w.NIC)
				w.found = found
			}
		}
	}
}

// left returns the attached interfaces that no block has taken: those that state has a block for, and the others.
func (p pairing) left() (own, others []attachedNIC) {
	for _, nic := range p.attached {
		switch {
		case p.taken(nic.MAC):
		case hasMAC(p.had, nic.MAC):
			own = append(own, nic)
		default:
			others = append(others, nic)
		}
	}
	return own, others
}

func hasMAC(all []networkBlock, mac string) bool {
	return slices.ContainsFunc(all, func(n networkBlock) bool { return n.MAC == mac })
}

// withMAC returns the block that has a MAC, or the zero block.
func withMAC(all []networkBlock, mac string) networkBlock {
	if at := slices.IndexFunc(all, func(n networkBlock) bool { return n.MAC == mac }); at >= 0 {
		return all[at]
	}
	return networkBlock{}
}

// asked returns the addresses that a configured block asks for.
func (n networkBlock) asked() (addresses []netip.Addr) {
	for _, text := range []string{n.IPv4, n.IPv6} {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// repeats reports whether every value that a configured block sets is the one in state.
func (n networkBlock) repeats(had networkBlock) bool {
	return n.isOn(had) && allows(n.IPv4, had.IPv4) && allows(n.IPv6, had.IPv6)
}

// describes reports whether a configured block is true of an attached interface.
func (n networkBlock) describes(attached networkBlock) bool {
	lacks := func(address netip.Addr) bool { return !slices.Contains(attached.Addresses, address.String()) }
	namesOne := n.networkID+n.Network+n.port != ""
	return namesOne && n.isOn(attached) && !slices.ContainsFunc(n.asked(), lacks)
}

func (n networkBlock) isOn(other networkBlock) bool {
	return allows(n.networkID, other.networkID) && allows(n.Network, other.Network) && allows(n.port, other.port)
}

func allows(wanted, has string) bool { return wanted == "" || wanted == has }
