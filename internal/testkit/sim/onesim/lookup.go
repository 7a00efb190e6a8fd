package onesim

import (
	"maps"
	"slices"
	"strconv"
)

// Everyone may use the networks, security groups, VM groups and datastores.

func (c *Cloud) networkInfo(q *call) (any, error) {
	id := q.int(0)
	if id < 0 || id >= len(c.networks) {
		return nil, missing("virtual network", id)
	}
	var d document
	c.writeNetwork(&d, id, func() { d.element("LEASES", func() { c.writeLeases(&d, q.user, id) }) })
	return d.String(), nil
}

func (c *Cloud) networkPool(*call) (any, error) {
	var d document
	d.element("VNET_POOL", func() {
		for id := range slices.Backward(c.networks) {
			c.writeNetwork(&d, id, func() {})
		}
	})
	return d.String(), nil
}

func (c *Cloud) writeNetwork(d *document, id int, leases func()) {
	n := c.networks[id]
	d.element("VNET", func() {
		d.fields("ID", id, "UID", c.admin.id, "UNAME", c.admin.name, "NAME", n.name, "STATE", 1,
			"USED_LEASES", len(n.leased))
		d.template("TEMPLATE", template{{name: "SECURITY_GROUPS", value: "0"}})
		d.element("AR_POOL", func() {
			d.element("AR", func() {
				d.fields("AR_ID", 0, "IP", n.ip(firstHost), "SIZE", lastHost-firstHost+1, "TYPE", "IP4")
				leases()
			})
		})
	})
}

// writeLeases leaves out the VMs that the user may not see.
func (c *Cloud) writeLeases(d *document, u *user, network int) {
	for _, id := range slices.Sorted(maps.Keys(c.vms)) {
		v := c.vms[id]
		for _, nic := range v.template.vectors("NIC", "NIC_ALIAS") {
			if v.state != done && nic.int("NETWORK_ID") == network && u.authorize(inspect, &v.object) == nil {
				d.element("LEASE", func() { d.fields("IP", nic["IP"], "MAC", nic["MAC"], "VM", id) })
			}
		}
	}
}

func (c *Cloud) securityGroupInfo(q *call) (any, error) {
	id := q.int(0)
	if id < 0 || id >= len(c.securityGroups) {
		return nil, missing("security group", id)
	}
	var d document
	d.element("SECURITY_GROUP", func() { d.fields("ID", id, "NAME", c.securityGroups[id]) })
	return d.String(), nil
}

func (c *Cloud) vmGroupInfo(q *call) (any, error) {
	id := q.int(0)
	if id < 0 || id >= len(c.vmGroups) {
		return nil, missing("vm group", id)
	}
	var roles template
	for i, name := range c.vmGroups[id].roles {
		roles.add("ROLE", vector{"ID": strconv.Itoa(i), "NAME": name})
	}
	var d document
	d.element("VM_GROUP", func() {
		d.fields("ID", id, "NAME", c.vmGroups[id].name)
		d.template("ROLES", roles)
	})
	return d.String(), nil
}

func (c *Cloud) datastoreInfo(q *call) (any, error) {
	id := q.int(0)
	ds, exists := c.datastores[id]
	kind := 0
	targets := template{{name: "CLONE_TARGET", value: "SYSTEM"}, {name: "LN_TARGET", value: "NONE"}}
	switch {
	case id == systemDatastore:
		ds, kind, targets = datastore{"system", "-"}, 1, nil
	case !exists:
		return nil, missing("datastore", id)
	case c.options.CopyingDatastore:
		targets.set("LN_TARGET", "SYSTEM")
	}
	var d document
	d.element("DATASTORE", func() {
		d.fields("ID", id, "NAME", ds.name, "DS_MAD", ds.driver, "TM_MAD", "dummy",
			"TYPE", kind, "STATE", 0, "FREE_MB", datastoreFree)
		d.template("TEMPLATE", targets)
	})
	return d.String(), nil
}
