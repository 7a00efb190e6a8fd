package stacksim

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var floatingIPRoutes = []route{
	{"POST floatingips", sim.OtherWrite, 0, attributes("floatingip", "floating_network_id", "floating_ip_address", "subnet_id",
		"port_id", "fixed_ip_address", "description", "tenant_id", "project_id", "dns_name", "dns_domain"), (*Cloud).createFloatingIP},
	{"GET floatingips", sim.Read, 0, nil, func(c *Cloud, q *call) *answer {
		list := listed(q, c.floatingIPs, func(*floatingIP) bool { return true })
		return c.neutronList(q, "floatingips", each(list, c.showFloatingIP), c.showFloatingIP(&floatingIP{lease: lease{network: c.networks[0]}}))
	}},
	{"GET floatingips/*", sim.Read, 0, nil, onFloatingIP(func(c *Cloud, _ *call, f *floatingIP) *answer {
		return ok(doc{"floatingip": c.showFloatingIP(f)})
	})},
	{"PUT floatingips/*", sim.OtherWrite, 0, attributes("floatingip", "port_id", "fixed_ip_address", "description"),
		onFloatingIP((*Cloud).updateFloatingIP)},
	{"DELETE floatingips/*", sim.OtherWrite, 0, nil, onFloatingIP(func(c *Cloud, _ *call, f *floatingIP) *answer {
		f.bind(nil)
		f.giveBack()
		delete(c.floatingIPs, f.id)
		return noContent()
	})},
	{"GET floatingips/*/tags", sim.Read, 0, nil, onFloatingIP(func(_ *Cloud, _ *call, f *floatingIP) *answer {
		return ok(doc{"tags": f.tags})
	})},
	{"PUT floatingips/*/tags", sim.OtherWrite, 0, object(required("tags", arrayOf(shortText))),
		onFloatingIP(func(_ *Cloud, q *call, f *floatingIP) *answer {
			f.tags = tagSet(q.body.texts("tags"))
			return ok(doc{"tags": f.tags})
		})},
	{"DELETE floatingips/*/tags", sim.OtherWrite, 0, nil, onFloatingIP(func(_ *Cloud, _ *call, f *floatingIP) *answer {
		f.tags = tagSet(nil)
		return noContent()
	})},
}

type floatingIP struct {
	record
	lease
	description, dnsName, dnsDomain string
	port                            *port
	tags                            []string
	revision                        int
}

func onFloatingIP(handle func(*Cloud, *call, *floatingIP) *answer) handler {
	return func(c *Cloud, q *call) *answer {
		if f := find(q, c.floatingIPs, q.args[0]); f != nil {
			return handle(c, q, f)
		}
		return notFound("Floating IP %s could not be found", q.args[0]).as("FloatingIPNotFound")
	}
}

func (f *floatingIP) bind(p *port) {
	if f.port != nil {
		f.port.floating = nil
	}
	if f.port = p; p != nil {
		p.floating = f
	}
}

func disallowed(rule string) *answer {
	return refuse(http.StatusForbidden, "%s is disallowed by policy", rule).as("PolicyNotAuthorized")
}

func (c *Cloud) createFloatingIP(q *call) *answer {
	asked := q.body.doc("floatingip")
	networkID, subnetID := asked.text("floating_network_id"), asked.text("subnet_id")
	n, o := c.findNetwork(q, networkID), q.owner
	o.project = cmp.Or(asked.text("project_id"), asked.text("tenant_id"), o.project)
	switch {
	case !c.options.DNS && asked.has("dns_name"):
		return badRequest("Unrecognized attribute(s) 'dns_name'")
	case !c.options.DNS && asked.has("dns_domain"):
		return badRequest("Unrecognized attribute(s) 'dns_domain'")
	case o.project != q.project && !q.admin:
		return badRequest("Specifying 'project_id' or 'tenant_id' other than the authenticated project in request requires admin privileges")
	case asked.has("floating_ip_address") && !q.admin:
		return disallowed("(rule:create_floatingip and rule:create_floatingip:floating_ip_address)")
	case n == nil:
		return noNetwork(networkID)
	case !n.external:
		return badRequest("Bad floatingip request: Network %s is not a valid external network.", n.id).as("BadRequest")
	case subnetID != "" && byID(n.subnets, subnetID) == nil:
		return notFound("Subnet %s could not be found.", subnetID).as("SubnetNotFound")
	}
	l, refusal := n.allocate(subnetID, asked.text("floating_ip_address"))
	if refusal != nil {
		return refusal
	}
	f := &floatingIP{record: c.newRecord(o), lease: l, description: asked.text("description"),
		dnsName: strings.ToLower(asked.text("dns_name")), dnsDomain: strings.ToLower(asked.text("dns_domain")),
		tags: tagSet(nil)}
	if refusal := c.associate(q, f, asked); refusal != nil {
		l.giveBack()
		return refusal
	}
	c.floatingIPs[f.id], c.creates[f.id] = f, q.raw
	return created(doc{"floatingip": c.showFloatingIP(f)})
}

func (c *Cloud) associate(q *call, f *floatingIP, asked doc) *answer {
	portID, fixed := asked.text("port_id"), asked.text("fixed_ip_address")
	p := find(q, c.ports, portID)
	switch {
	case portID == "" && fixed != "":
		return badRequest("Bad floatingip request: fixed_ip_address cannot be specified without a port_id.").as("BadRequest")
	case asked["port_id"] == "":
		return badRequest("Invalid input for port_id. Reason: '' is not a valid UUID.")
	case portID == "":
	case p == nil:
		return noPort(portID)
	case fixed != "" && fixed != p.address.String():
		return badRequest("Bad floatingip request: Port %s does not have fixed ip %s.", p.id, fixed).as("BadRequest")
	case p.floating != nil && p.floating != f:
		return conflict("Cannot associate floating IP %s (%s) with port %s using fixed IP %s, as that fixed IP already has "+
			"a floating IP on external network %s.", f.address, f.id, p.id, p.address, f.network.id).as("FloatingIPPortAlreadyAssociated")
	}
	f.bind(p)
	return nil
}

func (c *Cloud) updateFloatingIP(q *call, f *floatingIP) *answer {
	asked := q.body.doc("floatingip")
	// An empty update disassociates.
	if len(asked) == 0 || asked.has("port_id") || asked.has("fixed_ip_address") {
		if refusal := c.associate(q, f, asked); refusal != nil {
			return refusal
		}
	}
	if asked.has("description") {
		f.description = asked.text("description")
	}
	f.revision, f.updated = f.revision+1, c.core.Now()
	return ok(doc{"floatingip": c.showFloatingIP(f)})
}

// showFloatingIP always says DOWN, as the lab does: a client must not wait for ACTIVE.
func (c *Cloud) showFloatingIP(f *floatingIP) doc {
	d := doc{"id": f.id, "tenant_id": f.project, "project_id": f.project, "floating_ip_address": f.address.String(),
		"floating_network_id": f.network.id, "router_id": nil, "port_id": nil, "fixed_ip_address": nil, "status": "DOWN",
		"description": f.description, "port_details": nil, "tags": f.tags,
		"created_at": zoned(f.created), "updated_at": zoned(f.updated), "revision_number": f.revision}
	if p := f.port; p != nil {
		device, role := p.device()
		d["router_id"], d["port_id"], d["fixed_ip_address"] = routerID, p.id, p.address.String()
		d["port_details"] = doc{"name": p.name, "network_id": p.network.id, "mac_address": p.mac(), "admin_state_up": true,
			"status": p.status(), "device_id": device, "device_owner": role}
	}
	if c.options.DNS {
		d["dns_name"], d["dns_domain"] = f.dnsName, f.dnsDomain
	}
	return d
}
