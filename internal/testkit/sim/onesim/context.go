package onesim

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// contextSeparator joins a context's attributes while oned expands them.
const contextSeparator = "@^_^@"

// contextVariable matches an escaped dollar, a lone one, $NAME, $NIC[IP] and
// $NIC[IP, NETWORK="net0"].
var contextVariable = regexp.MustCompile(`\\\$|\$(?:(\w+)(?:\[\s*(\w+)\s*(?:,\s*(\w+)\s*=\s*"?([^"\]]*)"?\s*)?\])?)?`)

var ethKey = regexp.MustCompile(`^ETH\d+_\w+$`)

// systemConfig gives the part of oned.conf that bears on contexts.
func (c *Cloud) systemConfig(*call) (any, error) {
	allow := "NO"
	if c.options.AllowETHUpdates {
		allow = "YES"
	}
	return "<OPENNEBULA_CONFIGURATION><CONTEXT_ALLOW_ETH_UPDATES><![CDATA[" + allow +
		"]]></CONTEXT_ALLOW_ETH_UPDATES></OPENNEBULA_CONFIGURATION>", nil
}

// generateContext expands a context's variables and adds the network's. Its
// error repeats the whole context, secrets and all, as oned's does.
func (c *Cloud) generateContext(v *vm, context vector) (vector, error) {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(context)) {
		pairs = append(pairs, key+"="+context[key])
	}
	text := strings.Join(pairs, contextSeparator)
	for _, at := range contextVariable.FindAllStringIndex(text, -1) {
		if text[at[0]:at[1]] == "$" {
			return nil, invalid("Error parsing: %s. syntax error, unexpected EOA, expecting $end or VARIABLE or RSTRING at line %d, columns %d:%d",
				text, strings.Count(text[:at[0]], "\n"), at[1]+1, at[1]+2)
		}
	}
	text = contextVariable.ReplaceAllStringFunc(text, func(match string) string {
		if match == `\$` {
			return match
		}
		parts := contextVariable.FindStringSubmatch(match)
		return c.variable(v, strings.ToUpper(parts[1]), strings.ToUpper(parts[2]), strings.ToUpper(parts[3]), parts[4])
	})
	expanded := vector{}
	for pair := range strings.SplitSeq(text, contextSeparator) {
		if key, value, ok := strings.Cut(pair, "="); ok {
			expanded[key] = value
		}
	}
	v.addNetworkContext(expanded)
	return expanded, nil
}

// variable returns a value of the VM's, or nothing for an unknown name.
func (c *Cloud) variable(v *vm, name, key, whereKey, whereValue string) string {
	if key == "" {
		own := vector{
			"NAME": v.name, "UID": strconv.Itoa(v.owner.id), "UNAME": v.owner.name,
			"GID": strconv.Itoa(v.group), "GNAME": c.groups[v.group],
		}
		return cmp.Or(own[name], v.template.get(name), v.userTemplate.get(name))
	}
	for _, candidate := range slices.Concat(v.fullTemplate(), v.userTemplate).vectors(name) {
		if candidate[whereKey] == whereValue {
			return candidate[key]
		}
	}
	return ""
}

var networkContextKeys = strings.Fields(`DNS EXTERNAL GATEWAY IP IP6 IP6_GATEWAY IP6_METHOD IP6_METRIC IP6_PREFIX_LENGTH
	IP6_ULA MAC MASK METHOD METRIC MTU NETWORK SEARCH_DOMAIN VLAN_ID VROUTER_IP VROUTER_IP6 VROUTER_MANAGEMENT`)

func contextPrefix(nic vector) string {
	if parent := nic["PARENT_ID"]; parent != "" {
		return "ETH" + parent + "_ALIAS" + nic["ALIAS_ID"] + "_"
	}
	return "ETH" + nic["NIC_ID"] + "_"
}

func (v *vm) refreshNetworkContext() { v.addNetworkContext(v.template.vector("CONTEXT")) }

func (v *vm) addNetworkContext(context vector) {
	if !context.yes("NETWORK") {
		return
	}
	for _, nic := range v.template.vectors("NIC", "NIC_ALIAS") {
		for _, key := range networkContextKeys {
			source := key
			if key == "NETWORK" {
				source = "NETWORK_ADDRESS"
			}
			context[contextPrefix(nic)+key] = nic[source]
		}
	}
}
