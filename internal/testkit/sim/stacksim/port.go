package stacksim

import (
	"slices"

	"github.com/google/uuid"
)

func (c *Cloud) updatePort(q *call) *answer {
	p, asked := find(q, c.ports, q.args[0]), q.body.doc("port")
	if p == nil {
		return noPort(q.args[0])
	}
	ids := asked.texts("security_groups")
	groups := each(ids, func(id string) *securityGroup { return byID(securityGroups, id) })
	switch at := slices.Index(groups, nil); {
	case len(groups) > 0 && p.network.noPortSecurity:
		return badRequest("Port security must be enabled and port must have an IP address in order to use " +
			"security groups.").as("PortSecurityAndIPRequiredForSecurityGroups")
	case at >= 0:
		return notFound("Security group %s does not exist", ids[at]).as("SecurityGroupNotFound")
	case asked.has("security_groups"):
		p.groups = groups
	}
	if asked.has("name") {
		p.name = asked.text("name")
	}
	p.updated = c.core.Now()
	return ok(doc{"port": showPort(p)})
}

// listSecurityGroups shows each project the seeded groups as its own.
func (c *Cloud) listSecurityGroups(q *call) *answer {
	show := func(g *securityGroup) doc {
		return doc{"id": g.id, "name": g.name, "tenant_id": q.project, "project_id": q.project, "description": "",
			"shared": false, "stateful": true, "security_group_rules": []doc{}, "tags": []string{}}
	}
	return c.neutronList(q, "security_groups", each(securityGroups, show), show(securityGroups[0]))
}

// AddBareNetwork gives Project a network without a subnet, and returns its id.
func (c *Cloud) AddBareNetwork(name string) string {
	n := &network{named: named{uuid.NewString(), name}, project: ProjectID}
	c.core.Do(func() { c.networks = append(c.networks, n) })
	return n.id
}

// DisablePortSecurity makes a network one whose ports take no security groups.
func (c *Cloud) DisablePortSecurity(networkID string) {
	c.core.Do(func() { byID(c.networks, networkID).noPortSecurity = true })
}

// Port is a port as it really is.
type Port struct {
	ID, Server, Network, MAC, Address string
	// Groups holds the names of its security groups.
	Groups []string
}

// Ports lists all ports, oldest first. Network is a name.
func (c *Cloud) Ports() (all []Port) {
	c.core.Do(func() {
		var ports []*port
		for _, p := range c.ports {
			ports = append(ports, p)
		}
		slices.SortFunc(ports, func(a, b *port) int { return a.serial - b.serial })
		all = each(ports, func(p *port) Port {
			server, _ := p.device()
			groups := each(p.groups, func(g *securityGroup) string { return g.name })
			return Port{p.id, server, p.network.name, p.mac(), p.address.String(), groups}
		})
	})
	return all
}
