package outscale

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

func vmSchema() attributes {
	return attributes{
		"image_id":    required(text, "The image to boot from.", replaces, checked(api.ImageKind.Check)),
		"boot_mode":   chosen(text, "`legacy` or `uefi`.", replaces, oneOf("legacy", "uefi")),
		"tpm_enabled": chosen(boolean, "Whether the VM has a virtual TPM.", replaces),
		"state":       optional(text, "`running` (the default) or `stopped`.", byDefault(api.Running), oneOf(api.Running, api.Stopped)),
		"tags":        tagsSchema("A tag of the VM."),

		mappingsAttribute: mappingsSchema(),

		"vm_type":               chosen(text, "The VM type, such as `tinav6.c2r4p2`; a change stops the VM."),
		"performance":           chosen(text, "`medium`, `high` or `highest`, unless `vm_type` ends in a performance flag; a change stops the VM.", oneOf("", "medium", "high", "highest")),
		"user_data":             optional(text, "Data for the guest, in Base64; a change stops the VM."),
		"nested_virtualization": optional(boolean, "Whether the guest may run VMs, which needs dedicated tenancy; a change stops the VM.", byDefault(false)),

		"bsu_optimized":       chosen(boolean, "A flag that the API takes for compatibility and does not act on or show."),
		"deletion_protection": chosen(boolean, "Whether the cloud refuses to delete the VM."),
		"get_admin_password":  optional(boolean, "Whether to wait until `admin_password` of a Windows VM is ready."),
		"keypair_name":        chosen(text, "The keypair for logging in."),
		"keypair_name_wo": optional(text, "`keypair_name` as a write-only argument; the name that the cloud shows is still recorded in `keypair_name`.",
			conflictsWith("keypair_name"), func(s *schema.Schema) { s.WriteOnly = true }),
		"secure_boot_action": optional(text, "What to do to Secure Boot at the next boot: `enable`, `disable`, `setup-mode` or `none`.",
			oneOf("enable", "disable", "setup-mode", "none")),
		"vm_initiated_shutdown_behavior": chosen(text, "What a stop does to the VM: `stop`, `restart` or `terminate`.",
			oneOf("", "stop", "restart", "terminate"), deprecated("Use shutdown_behavior_configuration instead.")),
		"shutdown_behavior_configuration": chosen(list, "What a shutdown does to the VM.", single, conflictsWith("vm_initiated_shutdown_behavior"), of(attributes{
			"guest_action": chosen(text, "After a shutdown from inside the guest: `stop` or `terminate`.", oneOf("stop", "terminate")),
			"host_action":  chosen(text, "After a shutdown by the host: `stop` or `restart`.", oneOf("stop", "restart")),
		})),

		"placement_subregion_name": chosen(text, "The subregion, such as `eu-west-2a`.", replaces),
		"placement_tenancy":        chosen(text, "`default`, `dedicated` or the id of a dedicated group.", replaces),
		"subnet_id":                chosen(text, "The subnet, for a VM in a Net.", replaces),
		"private_ips":              optional(list, "The private addresses to create the VM with; naming one that it does not have replaces the VM.", ofStrings),
		"security_group_ids":       chosen(set, "The ids of the VM's security groups.", ofStrings),
		"security_group_names":     optional(set, "The names of security groups for the VM.", ofStrings),
		"is_source_dest_checked":   chosen(boolean, "Whether the Net drops traffic that is neither from nor to the VM."),
		"primary_nic":              nicSchema("The first network interface, where others are linked apart from this resource; a change replaces the VM.", list, 0),
		"nics":                     nicSchema("One of all the VM's network interfaces; a change replaces the VM.", set, maxDeviceNumber),

		"vm_id": chosen(text, "The VM's id, which cannot be chosen."),
		"actions_on_next_boot": computed(list, "What will happen at the next boot.", of(attributes{
			"secure_boot": computed(text, "The pending Secure Boot action."),
		})),
		"admin_password": computed(text, "The administrator password of a Windows VM, encrypted with its keypair, in Base64."),
		"architecture":   computed(text, "The processor architecture."),
		"block_device_mappings_created": computed(list, "Every linked volume, whoever linked it, in an order that a refresh keeps.", of(attributes{
			"device_name": computed(text, "The device, as the cloud spells it."),
			"bsu": computed(set, "The volume.", of(attributes{
				"volume_id":  computed(text, "The volume's id."),
				"state":      computed(text, "The state of the link."),
				"link_date":  computed(text, "When the volume was linked."),
				diesArgument: computed(boolean, "Whether the volume dies with the VM."),
				"tags":       shownTagsSchema(),
			})),
		})),
		"client_token":     computed(text, "The token that made the VM's creation safe to repeat."),
		"creation_date":    computed(text, "When the VM was created."),
		"hypervisor":       computed(text, "The hypervisor's type."),
		"launch_number":    computed(number, "The VM's position among those created with it."),
		"net_id":           computed(text, "The VM's Net, if any."),
		"os_family":        computed(text, "The family of the operating system."),
		"private_dns_name": computed(text, "The name of the primary private address."),
		"private_ip":       computed(text, "The primary private address."),
		"product_codes":    computed(list, "The product codes of the VM's image.", ofStrings),
		"public_dns_name":  computed(text, "The name of the public address."),
		"public_ip":        computed(text, "The public address, if any."),
		"request_id":       requestIDSchema(),
		"reservation_id":   computed(text, "The id of the VM's reservation."),
		"root_device_name": computed(text, "The root volume's device."),
		"root_device_type": computed(text, "The kind of the root device."),
		"security_groups":  groupsSchema(),
		"state_reason":     computed(text, "The cloud's reason for the VM's state."),
	}
}
