package opennebula

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

// addresses are the attributes that the VM repeats from its first NIC.
var addresses = map[string]string{
	"ip": "IPv4 address", "ip6": "IPv6 address", "ip6_ula": "unique local IPv6 address",
	"ip6_global": "global IPv6 address", "ip6_link": "link-local IPv6 address",
}

func addressNames() []string { return slices.Collect(maps.Keys(addresses)) }

func ofGroupIDs(s *schema.Schema) {
	s.Elem = &schema.Schema{Type: schema.TypeInt}
	if s.Optional {
		s.Elem = &schema.Schema{Type: schema.TypeInt, ValidateFunc: validation.IntAtLeast(0)}
	}
}

// leaseArguments and leaseAttributes are what a NIC and an alias have in common.
func leaseArguments() attributes {
	fields := attributes{
		"name":       text("The name, by which an alias refers to a NIC.", attr.OptionalComputed),
		"network_id": reference("The id of the virtual network."),
		"mac":        text("The MAC address to ask for.", attr.Optional),
		"gateway":    text("The gateway, in place of the network's.", attr.Optional),
		"dns":        text("The name servers, in place of the network's.", attr.Optional),
		"security_groups": attr.New(schema.TypeList, "The ids of security groups, beside the network's.",
			attr.Optional, ofGroupIDs),
	}
	for name, what := range addresses {
		fields[name] = text("The "+what+" to ask for.", attr.Optional)
	}
	return fields
}

func leaseAttributes(more map[string]string) attributes {
	fields := attributes{
		"nic_id": attr.Int("The id within the VM, from a series that NICs and aliases share.",
			attr.Computed),
		"computed_security_groups": attr.New(schema.TypeList, "The ids of its security groups; "+
			"a block leaves out the default group, 0.", attr.Computed, ofGroupIDs),
	}
	common := map[string]string{
		"name":    "name",
		"mac":     "MAC address",
		"gateway": "gateway",
		"dns":     "list of name servers",
		"method":  "method of configuration",
	}
	for _, shown := range []map[string]string{addresses, common, more} {
		for name, what := range shown {
			fields["computed_"+name] = attr.String("The "+what+" that it really has.", attr.Computed)
		}
	}
	return fields
}

func nicAttributes() attributes {
	own := map[string]string{"model": "model", "virtio_queues": "number of queues", "physical_device": "host device"}
	return merged(leaseAttributes(own), attributes{
		"network":            attr.String("The name of the virtual network.", attr.Computed),
		"computed_alias_ids": attr.String("The `nic_id` of each of its aliases, separated by commas.", attr.Computed),
	})
}

func aliasAttributes() attributes {
	return merged(leaseAttributes(map[string]string{"parent": "parent NIC", "network": "virtual network"}), attributes{
		"computed_alias_id":   attr.Int("Its number among the aliases of its NIC.", attr.Computed),
		"computed_parent_id":  attr.Int("The `nic_id` of its NIC.", attr.Computed),
		"computed_network_id": attr.Int("The id of the virtual network that it really has.", attr.Computed),
	})
}

func nicSchemas() attributes {
	networkID := func() *schema.Schema { return attr.Int("The id of the virtual network.", attr.Computed) }
	fields := attributes{
		"nic": attr.Blocks(schema.TypeList, "A network interface. `security_groups` changes in place. Changing "+
			"another argument attaches it anew.", merged(leaseArguments(), nicAttributes(), attributes{
			"model":             text("The hardware model, such as `virtio`.", attr.Optional),
			"method":            text("How the guest configures it, such as `static` or `dhcp`.", attr.Optional),
			"virtio_queues":     text("The number of queues of a `virtio` model.", attr.Optional),
			"physical_device":   text("The device on the host to use.", attr.Optional),
			"network_mode_auto": attr.Bool("Whether the scheduler picks the network.", attr.Optional),
			"sched_requirements": text("The expression that a network must meet, with `network_mode_auto`.",
				attr.Optional),
			"sched_rank": text("The expression that ranks the networks, with `network_mode_auto`.",
				attr.Optional),
		}), attr.Optional),
		"nic_alias": attr.Blocks(schema.TypeList, "A further address on a NIC.",
			merged(leaseArguments(), aliasAttributes(), attributes{
				"parent":  filledText("The name of the NIC.", attr.Required),
				"network": text("The name of the virtual network, in place of `network_id`.", attr.Optional),
			}), attr.Optional),
		"keep_nic_order": attr.Bool("Whether to attach unchanged NICs anew where that keeps them in the order of "+
			"their blocks.", attr.Optional),
		"template_nic": attr.Blocks(schema.TypeList, "The NICs that came with the template.",
			merged(nicAttributes(), attributes{"network_id": networkID()}), attr.Computed),
		"template_nic_alias": attr.Blocks(schema.TypeList, "The aliases that came with the template.",
			merged(aliasAttributes(), attributes{
				"network_id": networkID(),
				"network":    attr.String("The name of the virtual network.", attr.Computed),
				"parent":     attr.String("The name of the NIC.", attr.Computed),
			}), attr.Computed),
	}
	for name, what := range addresses {
		fields[name] = attr.String("The "+what+" of the first NIC.", attr.Computed)
	}
	return fields
}
