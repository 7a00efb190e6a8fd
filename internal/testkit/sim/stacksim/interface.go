package stacksim

import (
	"net/http"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var interfaceRoutes = []route{
	{"GET servers/*/os-interface", sim.Read, 0, nil, onServer(func(c *Cloud, q *call, s *server) *answer {
		return c.unordered(q, "interfaceAttachments", each(s.ports, q.showInterface))
	})},
	{"GET servers/*/os-interface/*", sim.Read, 0, nil, onInterface(func(_ *Cloud, q *call, p *port) *answer {
		return ok(doc{"interfaceAttachment": q.showInterface(p)})
	})},
	{"POST servers/*/os-interface", sim.OtherWrite, 0, wrapped("interfaceAttachment", optional("net_id", uuidText),
		optional("port_id", uuidText), optional("fixed_ips", arrayOf(object(required("ip_address", addressText)))),
		optional("tag", tagText).when(from(49))),
		onServer((*Cloud).attachInterface)},
	{"DELETE servers/*/os-interface/*", sim.OtherWrite, 0, nil, onInterface((*Cloud).detachInterface)},
	{"GET servers/*/os-security-groups", sim.Read, 0, nil, onServer(func(c *Cloud, q *call, s *server) *answer {
		groups := slices.DeleteFunc(slices.Clone(securityGroups), func(g *securityGroup) bool { return !s.inGroup(g) })
		return c.unordered(q, "security_groups", each(groups, func(g *securityGroup) doc {
			return doc{"id": g.id, "name": g.name, "description": "", "tenant_id": s.project, "rules": []doc{}}
		}))
	})},
	groupRoute("addSecurityGroup", true),
	groupRoute("removeSecurityGroup", false),
}

// plug is a request for an interface: a port, or a network and perhaps an address.
type plug struct {
	port    *port
	network *network
	address string
}

func (c *Cloud) askedPlugs(q *call, asked doc) (plugs []plug, refusal *answer) {
	if asked["networks"] == "none" {
		return nil, nil
	}
	for _, entry := range asked.docs("networks") {
		p, refusal := c.askedPlug(q, entry.text("uuid"), entry.text("port"), entry.text("fixed_ip"))
		if refusal != nil {
			return nil, refusal
		}
		plugs = append(plugs, p)
	}
	if plugs != nil {
		return plugs, nil
	}
	for _, n := range c.networks {
		if n.project == q.project && !n.external {
			plugs = append(plugs, plug{network: n})
		}
	}
	switch {
	case len(plugs) > 1:
		return nil, conflict("Multiple possible networks found, use a Network ID to be more specific.")
	case len(plugs) == 0 && asked["networks"] == "auto":
		return nil, badRequest("Unable to automatically allocate a network for project %s", q.project)
	}
	return plugs, nil
}

func (c *Cloud) askedPlug(q *call, networkID, portID, address string) (plug, *answer) {
	p := plug{find(q, c.ports, portID), c.findNetwork(q, networkID), address}
	switch {
	case portID != "" && address != "":
		return p, badRequest("Specified Fixed IP '%s' cannot be used with port '%s': the two cannot be specified together.", address, portID)
	case portID != "" && p.port == nil:
		return p, badRequest("Port id %s could not be found.", portID)
	case portID != "" && p.port.server != nil:
		return p, conflict("Port %s is still in use.", portID)
	case portID != "":
	case networkID == "":
		return p, badRequest("Bad network format: missing 'uuid'")
	case p.network == nil:
		return p, badRequest("Network %s could not be found.", networkID)
	case len(p.network.subnets) == 0:
		return p, badRequest("Network %s requires a subnet in order to boot instances on.", networkID)
	case p.network.external && !q.admin:
		return p, refuse(http.StatusForbidden, "It is not allowed to create an interface on external network %s", networkID)
	case p.network.inUse(address):
		return p, badRequest("Fixed IP address %s is already in use on instance.", address)
	}
	return p, nil
}

// plugIn gives a server an interface. A port that exists keeps its own groups.
func (c *Cloud) plugIn(s *server, asked plug, groups []*securityGroup) (p *port, refusal *answer) {
	if p = asked.port; p == nil {
		if asked.network.noPortSecurity && slices.ContainsFunc(groups, func(g *securityGroup) bool { return g != securityGroups[0] }) {
			return nil, badRequest("Network requires port_security_enabled and subnet associated in order to apply security groups.")
		}
		if p, refusal = c.addPort(s.owner, asked.network, asked.address, groups); refusal != nil {
			return nil, refusal
		}
		p.diesWithServer = true
	} else if p.server != nil || c.ports[p.id] == nil {
		return nil, conflict("Port %s is still in use.", p.id)
	}
	p.server, s.ports = s, append(s.ports, p)
	return p, nil
}

func (c *Cloud) unplug(p *port) {
	if p.server != nil {
		p.server.ports, p.server, p.tag = without(p.server.ports, p), nil, ""
	}
	if p.diesWithServer {
		c.removePort(p)
	}
}

func onInterface(handle func(*Cloud, *call, *port) *answer) handler {
	return onServer(func(c *Cloud, q *call, s *server) *answer {
		if p := c.ports[q.args[1]]; p != nil && p.server == s {
			return handle(c, q, p)
		}
		return notFound("Port id %s could not be found.", q.args[1])
	})
}

func (q *call) showInterface(p *port) doc {
	d := doc{"net_id": p.network.id, "port_id": p.id, "mac_addr": p.mac(), "port_state": p.status(), "fixed_ips": p.fixedIPs()}
	q.since(70, d, doc{"tag": orNull(p.tag)})
	return d
}

// attachInterface answers only when the work is done. Nova asks for no group, so a new port has the default one.
func (c *Cloud) attachInterface(q *call, s *server) *answer {
	asked, j := q.body.doc("interfaceAttachment"), q.job(sim.OtherWrite)
	switch {
	case asked.has("net_id") && asked.has("port_id"):
		return badRequest("Must not input both network_id and port_id")
	case asked.has("fixed_ips") && !asked.has("net_id"):
		return badRequest("Must input network_id when request IP address")
	}
	if refusal := s.idleIn("attach_interface", "active", "paused", "stopped"); refusal != nil {
		return refusal
	}
	a := c.begin(s, q.owner, j, "attach_interface", "compute_attach_interface")
	p, refusal := c.hotplug(q, s, asked)
	if refusal == nil && (j.fault == sim.WorkFails || j.vanishes()) {
		c.unplug(p)
		refusal = refuse(http.StatusInternalServerError, "Failed to attach network adapter device to %s", s.id)
	}
	if refusal != nil {
		c.finish(a, refusal.refusal)
		return refusal
	}
	p.tag = asked.text("tag")
	c.finish(a, "")
	return ok(doc{"interfaceAttachment": q.showInterface(p)})
}

func (c *Cloud) hotplug(q *call, s *server, asked doc) (*port, *answer) {
	networkID, portID := asked.text("net_id"), asked.text("port_id")
	var address string
	for _, fixed := range asked.docs("fixed_ips") {
		address = fixed.text("ip_address")
	}
	switch n := c.findNetwork(q, networkID); {
	case asked.has("tag") && c.options.NoDeviceTags:
		return nil, badRequest("Tagged network interface attachment is not supported for this server instance.")
	case portID != "" && find(q, c.ports, portID) == nil:
		return nil, notFound("Port id %s could not be found.", portID)
	case networkID != "" && n == nil:
		return nil, notFound("Network %s could not be found.", networkID)
	case n != nil && n.inUse(address):
		return nil, conflict("Fixed IP address %s is already in use on instance %s.", address, s.id)
	}
	wanted, refusal := c.askedPlug(q, networkID, portID, address)
	if refusal != nil {
		return nil, refusal
	}
	return c.plugIn(s, wanted, securityGroups[:1])
}

func (c *Cloud) detachInterface(q *call, p *port) *answer {
	s, j := p.server, q.job(sim.OtherWrite)
	if refusal := s.idleIn("detach_interface", "active", "paused", "stopped"); refusal != nil {
		return refusal
	}
	a := c.begin(s, q.owner, j, "detach_interface", "compute_detach_interface")
	c.drive(j, "", nil, func(failure string) {
		if s.state == "paused" {
			failure = "the guest did not release the device"
		}
		if c.finish(a, failure); failure == "" && p.server == s {
			c.unplug(p)
		}
	})
	return accepted(nil)
}

func (s *server) inGroup(g *securityGroup) bool {
	return slices.ContainsFunc(s.ports, func(p *port) bool { return slices.Contains(p.groups, g) })
}

func groupRoute(key string, add bool) route {
	schema := object(required(key, openObject(required("name", nameText))))
	return route{"POST servers/*/action " + key, sim.OtherWrite, 0, schema, onServer(func(_ *Cloud, q *call, s *server) *answer {
		name := q.body.doc(key).text("name")
		g := byIDOrName(securityGroups, name)
		switch {
		case g == nil:
			return notFound("Security group %s is not found for project %s", name, s.project)
		case !add && !s.inGroup(g):
			return notFound("Security group %s not associated with the instance %s", name, s.id)
		}
		for _, p := range s.ports {
			if p.groups = without(p.groups, g); add {
				p.groups = append(p.groups, g)
			}
		}
		return accepted(nil)
	})}
}

// addresses are hidden while the server builds.
func (s *server) addresses() map[string][]doc {
	addresses := map[string][]doc{}
	if s.state == "building" {
		return addresses
	}
	for _, p := range s.ports {
		add := func(kind, address string, version int) {
			addresses[p.network.name] = append(addresses[p.network.name],
				doc{"version": version, "addr": address, "OS-EXT-IPS:type": kind, "OS-EXT-IPS-MAC:mac_addr": p.mac()})
		}
		add("fixed", p.address.String(), p.subnet.ipVersion())
		if p.floating != nil {
			add("floating", p.floating.address.String(), 4)
		}
	}
	return addresses
}
