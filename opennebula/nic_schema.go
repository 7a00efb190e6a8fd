package opennebula

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"
)

// addresses are the attributes that the VM repeats from its first NIC.
var addresses = map[string]string{
	"ip": "IPv4 address", "ip6": "IPv6 address", "ip6_ula": "unique local IPv6 address",
	"ip6_global": "global IPv6 address", "ip6_link": "link-local IPv6 address",
}

func securityGroups(s *schema.Schema) *schema.Schema {
	s.Elem = &schema.Schema{Type: schema.TypeInt}
	if s.Optional {
		s.Elem = &schema.Schema{Type: schema.TypeInt, ValidateFunc: validation.IntAtLeast(0)}
	}
	return s
}

// leaseArguments and leaseAttributes are what a NIC and an alias have in common.
func leaseArguments() attributes {
	fields := attributes{
		"name":            orComputed(text("The name, by which an alias refers to a NIC.")),
		"network_id":      reference("The id of the virtual network."),
		"mac":             text("The MAC address to ask for."),
		"gateway":         text("The gateway, in place of the network's."),
		"dns":             text("The name servers, in place of the network's."),
		"security_groups": securityGroups(optional(schema.TypeList, "The ids of security groups, beside the network's.")),
	}
	for name, what := range addresses {
		fields[name] = text("The " + what + " to ask for.")
	}
	return fields
}

func leaseAttributes(more map[string]string) attributes {
	fields := attributes{
		"nic_id":                   computed(schema.TypeInt, "The id within the VM, from a series that NICs and aliases share."),
		"computed_security_groups": securityGroups(computed(schema.TypeList, "The ids of its security groups; a block leaves out the default group, 0.")),
	}
	common := map[string]string{"name": "name", "mac": "MAC address", "gateway": "gateway", "dns": "list of name servers", "method": "method of configuration"}
	for _, shown := range []map[string]string{addresses, common, more} {
		for name, what := range shown {
			fields["computed_"+name] = computed(schema.TypeString, "The "+what+" that it really has.")
		}
	}
	return fields
}

func nicAttributes() attributes {
	return merged(leaseAttributes(map[string]string{"model": "model", "virtio_queues": "number of queues", "physical_device": "host device"}), attributes{
		"network":            computed(schema.TypeString, "The name of the virtual network."),
		"computed_alias_ids": computed(schema.TypeString, "The `nic_id` of each of its aliases, separated by commas."),
	})
}

func aliasAttributes() attributes {
	return merged(leaseAttributes(map[string]string{"parent": "parent NIC", "network": "virtual network"}), attributes{
		"computed_alias_id":   computed(schema.TypeInt, "Its number among the aliases of its NIC."),
		"computed_parent_id":  computed(schema.TypeInt, "The `nic_id` of its NIC."),
		"computed_network_id": computed(schema.TypeInt, "The id of the virtual network that it really has."),
	})
}

func nicSchemas() attributes {
	networkID := func() *schema.Schema { return computed(schema.TypeInt, "The id of the virtual network.") }
	fields := attributes{
		"nic": blocks("A network interface. Changing an argument detaches it and attaches a new one.", merged(leaseArguments(), nicAttributes(), attributes{
			"model":              text("The hardware model, such as `virtio`."),
			"method":             text("How the guest configures it, such as `static` or `dhcp`."),
			"virtio_queues":      text("The number of queues of a `virtio` model."),
			"physical_device":    text("The device on the host to use."),
			"network_mode_auto":  optional(schema.TypeBool, "Whether the scheduler picks the network."),
			"sched_requirements": text("The expression that a network must meet, with `network_mode_auto`."),
			"sched_rank":         text("The expression that ranks the networks, with `network_mode_auto`."),
		})),
		"nic_alias": blocks("A further address on a NIC.", merged(leaseArguments(), aliasAttributes(), attributes{
			"parent":  required(text("The name of the NIC.")),
			"network": text("The name of the virtual network, in place of `network_id`."),
		})),
		"keep_nic_order": optional(schema.TypeBool, "Whether to attach unchanged NICs anew where that keeps them in the order of their blocks."),
		"template_nic":   computedList("The NICs that came with the template.", merged(nicAttributes(), attributes{"network_id": networkID()})),
		"template_nic_alias": computedList("The aliases that came with the template.", merged(aliasAttributes(), attributes{
			"network_id": networkID(),
			"network":    computed(schema.TypeString, "The name of the virtual network."),
			"parent":     computed(schema.TypeString, "The name of the NIC."),
		})),
	}
	for name, what := range addresses {
		fields[name] = computed(schema.TypeString, "The "+what+" of the first NIC.")
	}
	return fields
}
