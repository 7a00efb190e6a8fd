package openstack

import (
	"crypto/sha1"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// Upstream's state holds these in place of an image's id and name.
const (
	noImageID   = "Attempt to boot from volume - no image supplied"
	noImageName = "Image not found"
)

func instanceSchema() attributes {
	return attributes{
		"region": regionAttribute(),
		"name":   attr.String("The server's name.", attr.Required, attr.Checked(checkServerName)),
		"image_id": attr.String(
			"The image for a root disk on the hypervisor; changing it rebuilds the server, "+
				"which wipes its local disks (`OS_IMAGE_ID`).",
			attr.OptionalComputed,
			unchangedIf(func(state, _ string) bool { return state == noImageID })),
		"image_name": attr.String("The same as `image_id`, by name (`OS_IMAGE_NAME`).", attr.OptionalComputed),
		"flavor_id": attr.String("The flavor; changing it resizes the server, which restarts it (`OS_FLAVOR_ID`).",
			attr.OptionalComputed),
		"flavor_name": attr.String("The same as `flavor_id`, by name (`OS_FLAVOR_NAME`).", attr.OptionalComputed),
		"user_data": attr.String("Data for the guest's first boot, as text or base64; state holds its SHA-1.",
			attr.Optional, attr.ForceNew, attr.Checked(checkUserData), func(s *schema.Schema) {
				s.StateFunc = func(value any) string { return hashUserData(value.(string)) }
				s.DiffSuppressFunc = bothWithoutUserData
			}),
		"security_groups": attr.Strings(schema.TypeSet,
			"The names or ids of the security groups of the server's ports.", attr.OptionalComputed),
		"availability_zone": attr.String("The zone to build in, as `zone` or `zone:host:node`.",
			attr.OptionalComputed, attr.ForceNew, attr.Conflicts("availability_zone_hints"),
			unchangedIf(func(state, wanted string) bool { return strings.HasPrefix(wanted, state+":") })),
		"availability_zone_hints": attr.String("A zone to ask for without holding the server to it.",
			attr.Optional, attr.ForceNew, attr.Conflicts("availability_zone")),
		"hypervisor_hostname": attr.String(
			"The hypervisor to build on, which as a rule only an administrator may choose or see.",
			attr.OptionalComputed, attr.ForceNew, attr.Conflicts("personality")),
		"network_mode": attr.String("`auto` lets Nova choose a network, and `none` gives the server none.",
			attr.Optional, attr.ForceNew, attr.Conflicts("network"), attr.OneOfAnyCase("auto", "none")),
		"network":      networkSchema(),
		"access_ip_v4": attr.String("The IPv4 address of the access network, or else the first.", attr.Computed),
		"access_ip_v6": attr.String("The IPv6 address of the access network, or else the first.", attr.Computed),
		"metadata": attr.Strings(schema.TypeMap, "Metadata to keep on the server; other keys are left alone.",
			attr.Optional, attr.Validated(validateServerMetadata)),
		"all_metadata": attr.Strings(schema.TypeMap, "All of the server's metadata.", attr.Computed),
		"tags": attr.Strings(schema.TypeSet, "Tags to keep on the server; other tags are left alone.",
			attr.Optional),
		"all_tags":     attr.Strings(schema.TypeSet, "All of the server's tags.", attr.Computed),
		"config_drive": attr.Bool("Whether the guest gets its metadata on a drive.", attr.Optional, attr.ForceNew),
		"admin_pass":   attr.String("The password to give the guest's administrator.", attr.Optional, attr.Sensitive),
		"key_pair": attr.String("The name of the key pair to install in the guest.",
			attr.Optional, attr.ForceNew, attr.Checked(checkName)),
		"power_state": attr.String("`active` (the default), `shutoff`, `paused` or `shelved_offloaded`.",
			attr.Default("active"), attr.OneOfAnyCase("active", "shutoff", "paused", "shelved_offloaded"),
			unchangedIf(samePowerState)),
		"stop_before_destroy": attr.Bool("Whether to shut the guest down before deleting the server.",
			attr.Default(false)),
		"force_delete": attr.Bool(
			"Whether to delete the server at once on a cloud that would keep it for a while.", attr.Default(false)),
		"created":      attr.String("When the server was made.", attr.Computed),
		"updated":      attr.String("When the server last changed.", attr.Computed),
		"block_device": blockDeviceSchema(),

		"personality": attr.Blocks(schema.TypeSet, "A file to put on the root disk; changing it replaces the server.",
			attributes{
				"file":    attr.String("The file's path in the guest.", attr.Required, attr.ForceNew),
				"content": attr.String("The file's contents.", attr.Required, attr.ForceNew),
			}, attr.Optional, attr.ForceNew, attr.Conflicts("hypervisor_hostname")),

		"scheduler_hints": attr.Blocks(schema.TypeSet, "Hints on where to build the server.", attributes{
			"group": attr.String("The id of the server group to join.",
				attr.Optional, attr.ForceNew, anID),
			"different_host": attr.Strings(schema.TypeList, "The ids of servers whose hosts to avoid.",
				attr.Optional, attr.ForceNew),
			"same_host": attr.Strings(schema.TypeList, "The ids of servers whose host to share.",
				attr.Optional, attr.ForceNew),
			"query": attr.Strings(schema.TypeList,
				"A condition on the host: an operator, a variable and a value.", attr.Optional, attr.ForceNew),
			"target_cell":    attr.String("The cell to build in.", attr.Optional, attr.ForceNew),
			"different_cell": attr.Strings(schema.TypeList, "The cells to avoid.", attr.Optional, attr.ForceNew),
			"build_near_host_ip": attr.String("A subnet that the host must be in, as in `192.0.2.1/24`.",
				attr.Optional, attr.ForceNew,
				attr.Validated(validation.Any(validation.IsCIDR, validation.StringIsEmpty))),
			"additional_properties": attr.Strings(schema.TypeMap, "Further hints, sent as they are.",
				attr.Optional, attr.ForceNew),
		}, attr.Optional),

		"vendor_options": attr.Blocks(schema.TypeSet, "Allowances for particular clouds.", attributes{
			"ignore_resize_confirmation": attr.Bool("Whether to leave confirming a resize to the cloud.",
				attr.Default(false)),
			"detach_ports_before_destroy": attr.Bool(
				"Whether to detach the ports that `network` names before deleting the server.", attr.Default(false)),
		}, attr.Optional, attr.Single),
	}
}

func hashUserData(data string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(data))) }

// bothWithoutUserData takes empty data for none. The SDK shows a value that is not known yet as empty too.
func bothWithoutUserData(name, state, wanted string, d *schema.ResourceData) bool {
	none := func(hash string) bool { return hash == "" || hash == hashUserData("") }
	config := d.GetRawConfig()
	return d.Id() != "" && none(state) && none(wanted) && !config.IsNull() && config.GetAttr(name).IsKnown()
}

// samePowerState leaves a server to whoever is repairing it, and a shelved one to the cloud, which decides when to
// offload it.
func samePowerState(state, wanted string) bool {
	wanted = strings.ToLower(wanted)
	switch state {
	case wanted, api.Failed, "migrating":
		return true
	case api.Rescued:
		return wanted == api.Active
	}
	return state == api.Shelved && wanted == api.Offloaded
}

func networkSchema() *schema.Schema {
	const about = "A network interface, given by network or by port. Interfaces are added and removed in place."
	return attr.Blocks(schema.TypeList, about, attributes{
		"uuid":        attr.String("The network's id.", attr.OptionalComputed, anID),
		"name":        attr.String("The network's name.", attr.OptionalComputed),
		"port":        attr.String("The id of an existing port to use.", attr.OptionalComputed, anID),
		"fixed_ip_v4": attr.String("The interface's IPv4 address.", attr.OptionalComputed, attr.Checked(checkIP(4))),
		"fixed_ip_v6": attr.String("The interface's IPv6 address; only one of the two can be asked for.",
			attr.OptionalComputed, attr.Checked(checkIP(6))),
		"mac": attr.String("The interface's MAC address.", attr.Computed),
		"access_network": attr.Bool("Whether `access_ip_v4` and `access_ip_v6` show this interface.",
			attr.Default(false)),
	}, attr.OptionalComputed)
}

func blockDeviceSchema() *schema.Schema {
	return attr.Blocks(schema.TypeList,
		"One of the server's disks. Volumes are grown, retyped, added and removed in place.", attributes{
			"source_type": attr.String("What the disk starts from: `blank`, `image`, `snapshot` or `volume`.",
				attr.Required),
			"uuid": attr.String("The id of the image, snapshot or volume.", attr.Optional, anID),
			"destination_type": attr.String("`volume` for a Cinder volume, or `local` for a disk on the hypervisor, "+
				"which cannot be edited in place.", attr.Optional),
			// Modules pass 0 for "not set".
			"volume_size": attr.Int("The size in GiB, or in MiB for local swap.",
				attr.Optional, attr.Between(0, 1<<31-1)),
			"volume_type": attr.String("The name or id of the volume's type; changing it retypes the volume.",
				attr.Optional),
			"volume_retype_policy": attr.String(
				"Whether a retype may move the data to another backend: `never` (the default) or `on-demand`.",
				attr.Optional, attr.OneOfAnyCase("never", "on-demand")),
			"boot_index": attr.Int(
				"The place in the boot order: 0 (the default) for the boot disk, "+
					"and -1 for a disk that does not boot.", attr.Optional),
			"delete_on_termination": attr.Bool("Whether the volume is deleted with the server.", attr.Default(false)),
			"guest_format":          attr.String("The file system for a blank local disk, or `swap`.", attr.Optional),
			"device_type": attr.String(
				"What the guest sees, such as `disk` or `cdrom`; Nova takes it only when it builds the server.",
				attr.Optional),
			"disk_bus": attr.String(
				"The bus, such as `virtio` or `scsi`; Nova takes it only when it builds the server.", attr.Optional),
			"multiattach": attr.Bool("Whether the volume is one that several servers share, "+
				"so that the plan checks that the cloud can do that.", attr.Default(false)),

			"volume_id": attr.String("The id of the block's volume.", attr.Computed),
			"computed_device": attr.String("The device that Nova reports, such as `/dev/vdb`.",
				attr.Computed),
			"computed_volume_type": attr.String("The name of the type that the volume really has.",
				attr.Computed),
			"computed_delete_on_termination": attr.Bool("Whether the volume really is deleted with the server.",
				attr.Computed),
		}, attr.Optional)
}
