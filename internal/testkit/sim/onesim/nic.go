package onesim

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// network has one address range: hosts 10 to 254 of a /24.
type network struct {
	name   string
	prefix [3]byte
	leased map[byte]bool
}

const firstHost, lastHost = 10, 254

func (n *network) ip(host byte) string {
	return netip.AddrFrom4([4]byte{n.prefix[0], n.prefix[1], n.prefix[2], host}).String()
}

func (n *network) mac(host byte) string {
	return net.HardwareAddr{2, 0, n.prefix[0], n.prefix[1], n.prefix[2], host}.String()
}

func (c *Cloud) networkOf(nic vector) (int, error) {
	if nic["NETWORK_ID"] == "" {
		if id := slices.IndexFunc(c.networks, func(n *network) bool { return n.name == nic["NETWORK"] }); id >= 0 {
			return id, nil
		}
		return 0, invalid("User does not own a network with name: %s . Set NETWORK_UNAME or NETWORK_UID of owner in NIC.", nic["NETWORK"])
	}
	if id := nic.int("NETWORK_ID"); id >= 0 && id < len(c.networks) {
		return id, nil
	}
	return 0, invalid("Virtual network with ID: %s does not exist", nic["NETWORK_ID"])
}

// lease gives a NIC the address that it asks for, or the first free one.
func (c *Cloud) lease(v *vm, nic vector) error {
	id, err := c.networkOf(nic)
	if err != nil {
		return err
	}
	n := c.networks[id]
	for host := byte(firstHost); host <= lastHost; host++ {
		if n.leased[host] || nic["IP"] != "" && nic["IP"] != n.ip(host) ||
			nic["IP"] == "" && nic["MAC"] != "" && !strings.EqualFold(nic["MAC"], n.mac(host)) {
			continue
		}
		n.leased[host] = true
		// The network's security group joins the NIC's own.
		groups := strings.FieldsFunc("0,"+nic["SECURITY_GROUPS"], func(r rune) bool { return r == ',' || r == ' ' })
		slices.SortFunc(groups, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
		maps.Copy(nic, vector{
			"AR_ID": "0", "BRIDGE": "br" + strconv.Itoa(id), "BRIDGE_TYPE": "linux", "CLUSTER_ID": "0", "VN_MAD": "dummy",
			"DNS": cmp.Or(nic["DNS"], n.ip(2)), "GATEWAY": cmp.Or(nic["GATEWAY"], n.ip(1)),
			"IP": n.ip(host), "MAC": n.mac(host), "NETWORK": n.name, "NETWORK_ID": strconv.Itoa(id),
			"SECURITY_GROUPS": strings.Join(slices.Compact(groups), ","),
			"TARGET":          fmt.Sprintf("one-%d-%s", v.id, nic["NIC_ID"]),
		})
		if !v.template.has("SECURITY_GROUP_RULE") {
			for _, direction := range []string{"OUTBOUND", "INBOUND"} {
				v.template.add("SECURITY_GROUP_RULE", vector{
					"PROTOCOL": "ALL", "RULE_TYPE": direction, "SECURITY_GROUP_ID": "0", "SECURITY_GROUP_NAME": "default",
				})
			}
		}
		return nil
	}
	return invalid("Cannot get IP/MAC lease from virtual network %d.", id)
}

// leaseOf returns the network and the host number of a NIC's lease, if it has one.
func (c *Cloud) leaseOf(nic vector) (*network, byte) {
	id, err := c.networkOf(nic)
	ip := net.ParseIP(nic["IP"]).To4()
	if err != nil || ip == nil || nic["AR_ID"] == "" {
		return nil, 0
	}
	return c.networks[id], ip[3]
}

func (c *Cloud) releaseLease(nic vector) {
	if n, host := c.leaseOf(nic); n != nil {
		delete(n.leased, host)
	}
}

func isAutomatic(nic vector) bool { return strings.EqualFold(nic["NETWORK_MODE"], "auto") }

// chooseNetworks does the scheduler's part for NICs that name no network.
func (c *Cloud) chooseNetworks(v *vm) error {
	for _, nic := range v.template.vectors("NIC") {
		if isAutomatic(nic) && nic["AR_ID"] == "" {
			nic["NETWORK_ID"] = "0"
			if err := c.lease(v, nic); err != nil {
				return err
			}
			v.refreshNetworkContext()
		}
	}
	return nil
}

// addNIC adds a NIC or a NIC_ALIAS. The two share one series of ids.
func (c *Cloud) addNIC(v *vm, kind string, nic vector) error {
	id, alias := 0, 0
	var parent vector
	for _, other := range v.template.vectors("NIC", "NIC_ALIAS") {
		id = max(id, other.int("NIC_ID")+1)
		switch {
		case other["NAME"] == nic["NAME"] && !v.placed: // an attach does not check
			return invalid("NIC name %s is already in use.", nic["NAME"])
		case parent == nil && other["PARENT"] == "" && other["NAME"] == nic["PARENT"]:
			parent = other
		case other["PARENT"] == nic["PARENT"]:
			alias = max(alias, other.int("ALIAS_ID")+1)
		}
	}
	nic.setInt("NIC_ID", id)
	name := "NIC" + nic["NIC_ID"]
	if kind == "NIC_ALIAS" {
		if parent == nil {
			return invalid("Alias not found.")
		}
		nic["PARENT_ID"] = parent["NIC_ID"]
		nic.setInt("ALIAS_ID", alias)
		name = "NIC" + parent["NIC_ID"] + "_ALIAS" + nic["NIC_ID"]
	}
	nic["NAME"] = cmp.Or(nic["NAME"], name)
	for key, value := range v.template.vector("NIC_DEFAULT") {
		nic[key] = cmp.Or(nic[key], value)
	}
	if !isAutomatic(nic) || v.placed {
		if err := c.lease(v, nic); err != nil {
			return err
		}
	}
	v.template.add(kind, nic)
	v.listAliases()
	return nil
}

func (v *vm) listAliases() {
	for _, nic := range v.template.vectors("NIC") {
		var ids []string
		for _, alias := range v.template.vectors("NIC_ALIAS") {
			if alias["PARENT_ID"] == nic["NIC_ID"] {
				ids = append(ids, alias["NIC_ID"])
			}
		}
		if delete(nic, "ALIAS_IDS"); ids != nil {
			nic["ALIAS_IDS"] = strings.Join(ids, ",")
		}
	}
}

// removeNIC removes a NIC with its aliases, or one alias.
func (c *Cloud) removeNIC(v *vm, id string) {
	context := v.template.vector("CONTEXT")
	v.template = slices.DeleteFunc(v.template, func(a attribute) bool {
		goes := (a.name == "NIC" || a.name == "NIC_ALIAS") && (a.vector["NIC_ID"] == id || a.vector["PARENT_ID"] == id)
		if goes {
			c.releaseLease(a.vector)
			prefix := contextPrefix(a.vector)
			maps.DeleteFunc(context, func(key, _ string) bool { return strings.HasPrefix(key, prefix) })
		}
		return goes
	})
	v.listAliases()
}

var nicTransients = map[State]State{Running: hotplugNIC, Poweroff: hotplugNICPoweroff}

func (c *Cloud) vmAttachNIC(q *call, v *vm) (any, error) {
	t, err := parseTemplate(q.string(1))
	if err != nil {
		return nil, err
	}
	if key := q.user.setsRestricted(t, c.restrictedInVM); key != "" {
		return nil, q.user.denied("NIC includes a restricted attribute %s.", key)
	}
	transient, ok := nicTransients[v.state]
	if !ok {
		return nil, refuse(codeAction, "Could not add a new NIC to VM %d, wrong state %s.", v.id, v.state)
	}
	kind := "NIC"
	if !t.has(kind) {
		kind = "NIC_ALIAS"
	}
	nic := t.vector(kind)
	if nic == nil || !t.storable() {
		return nil, refuse(codeAction, "Wrong format or missing NIC/NIC_ALIAS attribute")
	}
	if err := c.addNIC(v, kind, nic); err != nil {
		return nil, coded(codeAction, "", err)
	}
	nic["ATTACH"] = "YES"
	c.operate(q, v, transient, "ATTACHNIC", func(ok bool) {
		delete(nic, "ATTACH")
		switch {
		case !ok:
			c.removeNIC(v, nic["NIC_ID"])
		case transient == hotplugNIC:
			v.refreshNetworkContext()
		default:
			v.staleContext = true
		}
	})
	return v.id, nil
}

func (c *Cloud) vmDetachNIC(q *call, v *vm) (any, error) {
	transient, ok := nicTransients[v.state]
	if !ok {
		return nil, refuse(codeAction, "Could not detach NIC from VM %d, wrong state %s.", v.id, v.state)
	}
	for _, nic := range v.template.vectors("NIC", "NIC_ALIAS") {
		if nic.int("NIC_ID") != q.int(1) {
			continue
		}
		nic["ATTACH"] = "YES"
		c.operate(q, v, transient, "DETACHNIC", func(ok bool) {
			delete(nic, "ATTACH")
			if ok {
				c.removeNIC(v, nic["NIC_ID"])
			}
		})
		return v.id, nil
	}
	return nil, refuse(codeAction, "Could not detach NIC with NIC_ID %d, it does not exist.", q.int(1))
}
