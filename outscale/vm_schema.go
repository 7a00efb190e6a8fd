package outscale

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

func vmSchema() attributes {
	return attributes{
		"image_id": attr.String("The image to boot from.", attr.Required, attr.ForceNew,
			checked(api.ImageKind.Check)),
		"boot_mode": attr.String("`legacy` or `uefi`.", attr.OptionalComputed, attr.ForceNew,
			attr.OneOf("legacy", "uefi")),
		"tpm_enabled": attr.Bool("Whether the VM has a virtual TPM.", attr.OptionalComputed, attr.ForceNew),
		"state": attr.String("`running` (the default) or `stopped`.",
			attr.Default(api.Running), attr.OneOf(api.Running, api.Stopped)),
		"tags": tagsSchema("A tag of the VM; tags with other keys are left alone."),

		mappingsAttribute: mappingsSchema(),

		"vm_type": attr.String("The VM type, such as `tinav6.c2r4p2`; a change stops the VM.",
			attr.OptionalComputed),
		"performance": attr.String(
			"`medium`, `high` or `highest`, unless `vm_type` ends in a performance flag; a change stops the VM.",
			attr.OptionalComputed, attr.OneOf("", "medium", "high", "highest")),
		"user_data": attr.String("Data for the guest, in Base64; a change stops the VM.", attr.Optional),
		"nested_virtualization": attr.Bool(
			"Whether the guest may run VMs, which needs dedicated tenancy; a change stops the VM.",
			attr.Default(false)),

		"bsu_optimized": attr.Bool("A flag that the API takes for compatibility and does not act on or show.",
			attr.OptionalComputed),
		"deletion_protection": attr.Bool("Whether the cloud refuses to delete the VM.", attr.OptionalComputed),
		"get_admin_password": attr.Bool("Whether to wait until `admin_password` of a Windows VM is ready.",
			attr.Optional),
		"keypair_name": attr.String("The keypair for logging in.", attr.OptionalComputed),
		"keypair_name_wo": attr.String(
			"`keypair_name` as a write-only argument; "+
				"the name that the cloud shows is still recorded in `keypair_name`.", attr.Optional,
			attr.Conflicts("keypair_name"), func(s *schema.Schema) { s.WriteOnly = true }),
		"secure_boot_action": attr.String(
			"What to do to Secure Boot at the next boot: `enable`, `disable`, `setup-mode` or `none`.", attr.Optional,
			attr.OneOf("enable", "disable", "setup-mode", "none")),
		"vm_initiated_shutdown_behavior": attr.String("What a stop does to the VM: `stop`, `restart` or `terminate`.",
			attr.OptionalComputed,
			attr.OneOf("", "stop", "restart", "terminate"), attr.Deprecated(
				"Use shutdown_behavior_configuration instead.")),
		"shutdown_behavior_configuration": attr.Blocks(schema.TypeList, "What a shutdown does to the VM.", attributes{
			"guest_action": attr.String("After a shutdown from inside the guest: `stop` or `terminate`.",
				attr.OptionalComputed, attr.OneOf("stop", "terminate")),
			"host_action": attr.String("After a shutdown by the host: `stop` or `restart`.",
				attr.OptionalComputed, attr.OneOf("stop", "restart")),
		}, attr.OptionalComputed, attr.Single, attr.Conflicts("vm_initiated_shutdown_behavior")),

		"placement_subregion_name": attr.String("The subregion, such as `eu-west-2a`.",
			attr.OptionalComputed, attr.ForceNew),
		"placement_tenancy": attr.String("`default`, `dedicated` or the id of a dedicated group.",
			attr.OptionalComputed, attr.ForceNew),
		"subnet_id": attr.String("The subnet, for a VM in a Net.", attr.OptionalComputed, attr.ForceNew),
		"private_ips": attr.Strings(schema.TypeList,
			"The private addresses of the first interface; another primary address replaces the VM.",
			attr.Optional),
		"security_group_ids": attr.Strings(schema.TypeSet,
			"The ids of the VM's security groups; one that is added outside Terraform stays.", attr.OptionalComputed),
		"security_group_names": attr.Strings(schema.TypeSet, "The names of security groups for the VM.",
			attr.Optional),
		"is_source_dest_checked": attr.Bool("Whether the Net drops traffic that is neither from nor to the VM.",
			attr.OptionalComputed),
		"primary_nic": nicSchema(
			"The first network interface, where others are linked apart from this resource; "+
				"another `nic_id`, `subnet_id` or primary address replaces the VM.",
			schema.TypeList, 0),
		"nics": nicSchema(
			"A network interface of the VM; all but the first are added, moved and removed in place, "+
				"and one that is linked elsewhere is left alone.",
			schema.TypeSet, maxDeviceNumber),

		"vm_id": attr.String("The VM's id, which cannot be chosen; another value gives a warning.",
			attr.OptionalComputed),
		"actions_on_next_boot": attr.Blocks(schema.TypeList, "What will happen at the next boot.", attributes{
			"secure_boot": attr.String("The pending Secure Boot action.", attr.Computed),
		}, attr.Computed),
		"admin_password": attr.String(
			"The administrator password of a Windows VM, encrypted with its keypair, in Base64.", attr.Computed),
		"architecture": attr.String("The processor architecture.", attr.Computed),
		"block_device_mappings_created": attr.Blocks(schema.TypeList,
			"Every linked volume, whoever linked it, in an order that a refresh keeps.", attributes{
				"device_name": attr.String("The device, as the cloud spells it.", attr.Computed),
				"bsu": attr.Blocks(schema.TypeSet, "The volume.", attributes{
					"volume_id":          attr.String("The volume's id.", attr.Computed),
					"state":              attr.String("The state of the link.", attr.Computed),
					"link_date":          attr.String("When the volume was linked.", attr.Computed),
					deleteWithVMArgument: attr.Bool("Whether the volume dies with the VM.", attr.Computed),
					"tags":               shownTagsSchema(),
				}, attr.Computed),
			}, attr.Computed),
		"client_token":     attr.String("The token that made the VM's creation safe to repeat.", attr.Computed),
		"creation_date":    attr.String("When the VM was created.", attr.Computed),
		"hypervisor":       attr.String("The hypervisor's type.", attr.Computed),
		"launch_number":    attr.Int("The VM's position among those created with it.", attr.Computed),
		"net_id":           attr.String("The VM's Net, if any.", attr.Computed),
		"os_family":        attr.String("The family of the operating system.", attr.Computed),
		"private_dns_name": attr.String("The name of the primary private address.", attr.Computed),
		"private_ip":       attr.String("The primary private address.", attr.Computed),
		"product_codes":    attr.Strings(schema.TypeList, "The product codes of the VM's image.", attr.Computed),
		"public_dns_name":  attr.String("The name of the public address.", attr.Computed),
		"public_ip":        attr.String("The public address, if any.", attr.Computed),
		"request_id":       requestIDSchema(),
		"reservation_id":   attr.String("The id of the VM's reservation.", attr.Computed),
		"root_device_name": attr.String("The root volume's device.", attr.Computed),
		"root_device_type": attr.String("The kind of the root device.", attr.Computed),
		"security_groups":  groupsSchema(),
		"state_reason":     attr.String("The cloud's reason for the VM's state.", attr.Computed),
	}
}
