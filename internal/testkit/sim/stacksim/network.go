package stacksim

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var networkRoutes = []route{
	{"GET networks", sim.Read, 0, nil, func(c *Cloud, q *call) *answer {
		return c.neutronList(q, "networks", each(c.visibleNetworks(q), showNetwork), showNetwork(c.networks[0]))
	}},
	{"GET networks/*", sim.Read, 0, nil, func(c *Cloud, q *call) *answer {
		if n := c.findNetwork(q, q.args[0]); n != nil {
			return ok(doc{"network": showNetwork(n)})
		}
		return noNetwork(q.args[0])
	}},
	{"GET subnets", sim.Read, 0, nil, (*Cloud).listSubnets},
	{"GET ports", sim.Read, 0, nil, (*Cloud).listPorts},
	{"POST ports", sim.OtherWrite, 0, attributes("port", "network_id", "name", "admin_state_up", "fixed_ips", "security_groups"),
		(*Cloud).createPort},
	{"GET ports/*", sim.Read, 0, nil, onPort(func(_ *Cloud, p *port) *answer { return ok(doc{"port": showPort(p)}) })},
	{"PUT ports/*", sim.OtherWrite, 0, attributes("port", "name", "security_groups"), (*Cloud).updatePort},
	{"GET security-groups", sim.Read, 0, nil, (*Cloud).listSecurityGroups},
	{"DELETE ports/*", sim.OtherWrite, 0, nil, onPort(func(c *Cloud, p *port) *answer {
		p.diesWithServer = true
		c.unplug(p)
		return noContent()
	})},
}

type network struct {
	named
	project        string
	external       bool
	noPortSecurity bool
	subnets        []*subnet
}

type subnet struct {
	named
	prefix netip.Prefix
	last   netip.Addr // the address given out last
	used   map[netip.Addr]bool
}

// lease is an address in use.
type lease struct {
	network *network
	subnet  *subnet
	address netip.Addr
}

type port struct {
	record
	lease
	name           string
	tag            string // Nova's device tag
	groups         []*securityGroup
	server         *server
	diesWithServer bool
	floating       *floatingIP
}

func newSubnet(id, name, cidr string) *subnet {
	s := &subnet{named: named{id, name}, prefix: netip.MustParsePrefix(cidr), used: map[netip.Addr]bool{}}
	s.last = s.gateway()
	return s
}

func (s *subnet) gateway() netip.Addr { return s.prefix.Addr().Next() }

func (s *subnet) ipVersion() int {
	if s.prefix.Addr().Is4() {
		return 4
	}
	return 6
}

// full allows for the network's own address, the gateway and the broadcast.
func (s *subnet) full() bool {
	return len(s.used) >= 1<<min(s.prefix.Addr().BitLen()-s.prefix.Bits(), 30)-3
}

func (n *network) inUse(address string) bool {
	parsed, _ := netip.ParseAddr(address) // what does not parse is not in use
	return slices.ContainsFunc(n.subnets, func(s *subnet) bool { return s.used[parsed] })
}

// allocate leases the wanted address, or else the next free one, of the given
// subnet or else of any.
func (n *network) allocate(subnetID, wanted string) (lease, *answer) {
	address, _ := netip.ParseAddr(wanted) // what does not parse is in no subnet
	for _, s := range n.subnets {
		switch {
		case subnetID != "" && subnetID != s.id, wanted != "" && !s.prefix.Contains(address), wanted == "" && s.full():
			continue
		case s.used[address]:
			return lease{}, conflict("IP address %s already allocated in subnet %s", wanted, s.id).as("IpAddressAlreadyAllocated")
		}
		for wanted == "" && (!address.IsValid() || s.used[address]) {
			if s.last = s.last.Next(); !s.prefix.Contains(s.last.Next()) {
				s.last = s.gateway().Next()
			}
			address = s.last
		}
		s.used[address] = true
		return lease{n, s, address}, nil
	}
	if wanted != "" {
		return lease{}, badRequest("IP address %s is not a valid IP for any of the subnets on the specified network.", wanted).as("InvalidIpForNetwork")
	}
	return lease{}, conflict("No more IP addresses available on network %s.", n.id).as("IpAddressGenerationFailure")
}

func (l lease) giveBack() { delete(l.subnet.used, l.address) }

func (c *Cloud) visibleNetworks(q *call) []*network {
	return slices.DeleteFunc(slices.Clone(c.networks), func(n *network) bool {
		return !n.external && !q.admin && n.project != q.project
	})
}

func (c *Cloud) findNetwork(q *call, id string) *network { return byID(c.visibleNetworks(q), id) }

func noNetwork(id string) *answer {
	return notFound("Network %s could not be found.", id).as("NetworkNotFound")
}

func noPort(id string) *answer { return notFound("Port %s could not be found.", id).as("PortNotFound") }

func showNetwork(n *network) doc {
	return doc{"id": n.id, "name": n.name, "tenant_id": n.project, "project_id": n.project, "admin_state_up": true, "mtu": 1500,
		"status": "ACTIVE", "subnets": each(n.subnets, func(s *subnet) string { return s.id }), "shared": false,
		"availability_zone_hints": []string{}, "availability_zones": []string{}, "router:external": n.external,
		"description": "", "port_security_enabled": !n.noPortSecurity, "tags": []string{},
		"created_at": seededAt, "updated_at": seededAt, "revision_number": 2}
}

func (c *Cloud) listSubnets(q *call) *answer {
	show := func(n *network, s *subnet) doc {
		return doc{"id": s.id, "name": s.name, "tenant_id": n.project, "project_id": n.project, "network_id": n.id,
			"ip_version": s.ipVersion(), "enable_dhcp": !n.external, "gateway_ip": s.gateway().String(), "cidr": s.prefix.String(),
			"description": "", "tags": []string{}, "created_at": seededAt, "updated_at": seededAt, "revision_number": 0}
	}
	var list []doc
	for _, n := range c.networks {
		// A member sees an external network, but not its subnets.
		if q.admin || n.project == q.project {
			list = append(list, each(n.subnets, func(s *subnet) doc { return show(n, s) })...)
		}
	}
	return c.neutronList(q, "subnets", list, show(c.networks[0], c.networks[0].subnets[0]))
}

func (c *Cloud) addPort(o owner, n *network, address string, groups []*securityGroup) (*port, *answer) {
	l, refusal := n.allocate("", address)
	if refusal != nil {
		return nil, refusal
	}
	p := &port{record: c.newRecord(o), lease: l, groups: slices.Clone(groups)}
	if n.noPortSecurity {
		p.groups = nil
	}
	c.ports[p.id] = p
	return p, nil
}

func (c *Cloud) removePort(p *port) {
	if p.floating != nil {
		p.floating.bind(nil)
	}
	p.giveBack()
	delete(c.ports, p.id)
}

func onPort(handle func(*Cloud, *port) *answer) handler {
	return func(c *Cloud, q *call) *answer {
		if p := find(q, c.ports, q.args[0]); p != nil {
			return handle(c, p)
		}
		return noPort(q.args[0])
	}
}

func (c *Cloud) createPort(q *call) *answer {
	asked := q.body.doc("port")
	n := c.findNetwork(q, asked.text("network_id"))
	if n == nil {
		return noNetwork(asked.text("network_id"))
	}
	var address string
	for _, fixed := range asked.docs("fixed_ips") {
		address = fixed.text("ip_address")
	}
	groups := securityGroups[:1]
	if asked.has("security_groups") {
		groups = each(asked.texts("security_groups"), func(id string) *securityGroup { return byID(securityGroups, id) })
	}
	if at := slices.Index(groups, nil); at >= 0 {
		return notFound("Security group %s does not exist", asked.texts("security_groups")[at]).as("SecurityGroupNotFound")
	}
	p, refusal := c.addPort(q.owner, n, address, groups)
	if refusal != nil {
		return refusal
	}
	p.name = asked.text("name")
	return created(doc{"port": showPort(p)})
}

func (p *port) mac() string {
	return fmt.Sprintf("fa:16:3e:%02x:%02x:%02x", byte(p.serial>>16), byte(p.serial>>8), byte(p.serial))
}

func (p *port) status() string {
	if p.server == nil {
		return "DOWN"
	}
	return "ACTIVE"
}

func (p *port) device() (id, role string) {
	if p.server == nil {
		return "", ""
	}
	return p.server.id, "compute:" + p.server.zone()
}

func (p *port) fixedIPs() []doc {
	return []doc{{"subnet_id": p.subnet.id, "ip_address": p.address.String()}}
}

func showPort(p *port) doc {
	device, role := p.device()
	return doc{"id": p.id, "name": p.name, "network_id": p.network.id, "tenant_id": p.project, "project_id": p.project,
		"mac_address": p.mac(), "admin_state_up": true, "status": p.status(), "device_id": device, "device_owner": role,
		"fixed_ips": p.fixedIPs(), "allowed_address_pairs": []doc{}, "extra_dhcp_opts": []doc{},
		"security_groups": each(p.groups, func(g *securityGroup) string { return g.id }), "description": "",
		"binding:vnic_type": "normal", "port_security_enabled": !p.network.noPortSecurity, "tags": []string{},
		"created_at": zoned(p.created), "updated_at": zoned(p.updated), "revision_number": 1}
}

func (c *Cloud) listPorts(q *call) *answer {
	list := listed(q, c.ports, func(p *port) bool {
		device, _ := p.device()
		return q.allows("device_id", device) && q.allows("id", p.id) && !slices.ContainsFunc(q.query["fixed_ips"], func(term string) bool {
			return term != "ip_address="+p.address.String() && term != "subnet_id="+p.subnet.id
		})
	})
	delete(q.query, "fixed_ips")
	sample := &port{lease: lease{network: c.networks[0], subnet: c.networks[0].subnets[0]}}
	return c.neutronList(q, "ports", each(list, showPort), showPort(sample))
}
