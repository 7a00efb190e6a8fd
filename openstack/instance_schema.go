package openstack

import (
	"crypto/sha1"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"
)

// Upstream's state holds these in place of an image's id and name.
const (
	noImageID   = "Attempt to boot from volume - no image supplied"
	noImageName = "Image not found"
)

func instanceSchema() attributes {
	return attributes{
		"region": regionAttribute(),
		"name":   str("The server's name.", required),
		"image_id": str("The image for a root disk on the hypervisor; changing it replaces the server (`OS_IMAGE_ID`).", optional, computed,
			unchangedIf(func(state, _ string) bool { return state == noImageID })),
		"image_name":  str("The same as `image_id`, by name (`OS_IMAGE_NAME`).", optional, computed),
		"flavor_id":   str("The flavor; changing it resizes the server, which restarts it (`OS_FLAVOR_ID`).", optional, computed),
		"flavor_name": str("The same as `flavor_id`, by name (`OS_FLAVOR_NAME`).", optional, computed),
		"user_data": str("Data for the guest's first boot, as text or base64; state holds its SHA-1.", optional, replaces, func(s *schema.Schema) {
			s.StateFunc = func(value any) string { return fmt.Sprintf("%x", sha1.Sum([]byte(value.(string)))) }
		}),
		"security_groups": attribute(schema.TypeSet, "The names or ids of the security groups of the server's ports.", optional, computed),
		"availability_zone": str("The zone to build in, as `zone` or `zone:host:node`.", optional, computed, replaces, conflicts("availability_zone_hints"),
			unchangedIf(func(state, wanted string) bool { return strings.HasPrefix(wanted, state+":") })),
		"availability_zone_hints": str("A zone to ask for without holding the server to it.", optional, replaces, conflicts("availability_zone")),
		"hypervisor_hostname": str("The hypervisor to build on, which as a rule only an administrator may choose or see.",
			optional, computed, replaces, conflicts("personality")),
		"network_mode": str("`auto` lets Nova choose a network, and `none` gives the server none.", optional, replaces, conflicts("network"), oneOf("auto", "none")),
		"network":      networkSchema(),
		"access_ip_v4": str("The IPv4 address of the access network, or else the first.", computed),
		"access_ip_v6": str("The IPv6 address of the access network, or else the first.", computed),
		"metadata":     attribute(schema.TypeMap, "Metadata to keep on the server; other keys are left alone.", optional),
		"all_metadata": attribute(schema.TypeMap, "All of the server's metadata.", computed),
		"tags":         attribute(schema.TypeSet, "Tags to keep on the server; other tags are left alone.", optional),
		"all_tags":     attribute(schema.TypeSet, "All of the server's tags.", computed),
		"config_drive": flag("Whether the guest gets its metadata on a drive.", optional, replaces),
		"admin_pass":   str("The password to give the guest's administrator.", optional, sensitive),
		"key_pair":     str("The name of the key pair to install in the guest.", optional, replaces),
		"power_state": str("`active` (the default), `shutoff`, `paused` or `shelved_offloaded`.", defaults("active"), oneOf("active", "shutoff", "paused", "shelved_offloaded"),
			unchangedIf(func(state, wanted string) bool {
				return state == "error" || state == "migrating" || strings.EqualFold(state, wanted)
			})),
		"stop_before_destroy": flag("Whether to shut the guest down before deleting the server.", defaults(false)),
		"force_delete":        flag("Whether to delete the server at once on a cloud that would keep it for a while.", defaults(false)),
		"created":             str("When the server was made.", computed),
		"updated":             str("When the server last changed.", computed),
		"block_device":        blockDeviceSchema(),

		"personality": blocks(schema.TypeSet, "A file to put on the root disk; changing it replaces the server.", attributes{
			"file":    str("The file's path in the guest.", required, replaces),
			"content": str("The file's contents.", required, replaces),
		}, optional, replaces, conflicts("hypervisor_hostname")),

		"scheduler_hints": blocks(schema.TypeSet, "Hints on where to build the server.", attributes{
			"group":                 str("The id of the server group to join.", optional, replaces, anID),
			"different_host":        attribute(schema.TypeList, "The ids of servers whose hosts to avoid.", optional, replaces),
			"same_host":             attribute(schema.TypeList, "The ids of servers whose host to share.", optional, replaces),
			"query":                 attribute(schema.TypeList, "A condition on the host: an operator, a variable and a value.", optional, replaces),
			"target_cell":           str("The cell to build in.", optional, replaces),
			"different_cell":        attribute(schema.TypeList, "The cells to avoid.", optional, replaces),
			"build_near_host_ip":    str("A subnet that the host must be in, as in `192.0.2.1/24`.", optional, replaces, checked(validation.Any(validation.IsCIDR, validation.StringIsEmpty))),
			"additional_properties": attribute(schema.TypeMap, "Further hints, sent as they are.", optional, replaces),
		}, optional),

		"vendor_options": blocks(schema.TypeSet, "Allowances for particular clouds.", attributes{
			"ignore_resize_confirmation":  flag("Whether to leave confirming a resize to the cloud.", defaults(false)),
			"detach_ports_before_destroy": flag("Whether to detach the ports that `network` names before deleting the server.", defaults(false)),
		}, optional, single),
	}
}

func networkSchema() *schema.Schema {
	return blocks(schema.TypeList, "A network interface, given by network or by port.", attributes{
		"uuid":           str("The network's id.", optional, computed, replaces, anID),
		"name":           str("The network's name.", optional, computed, replaces),
		"port":           str("The id of an existing port to use.", optional, computed, replaces, anID),
		"fixed_ip_v4":    str("The interface's IPv4 address.", optional, computed, replaces),
		"fixed_ip_v6":    str("The interface's IPv6 address; only one of the two can be asked for.", optional, computed, replaces),
		"mac":            str("The interface's MAC address.", computed),
		"access_network": flag("Whether `access_ip_v4` and `access_ip_v6` show this interface.", defaults(false)),
	}, optional, computed, replaces)
}

func blockDeviceSchema() *schema.Schema {
	return blocks(schema.TypeList, "One of the server's disks. Volumes are grown, retyped, added and removed in place.", attributes{
		"source_type":      str("What the disk starts from: `blank`, `image`, `snapshot` or `volume`.", required),
		"uuid":             str("The id of the image, snapshot or volume.", optional, anID),
		"destination_type": str("`volume` for a Cinder volume, or `local` for a disk on the hypervisor, which cannot be edited in place.", optional),
		// Modules pass 0 for "not set".
		"volume_size":           attribute(schema.TypeInt, "The size in GiB, or in MiB for local swap.", optional, checked(validation.IntBetween(0, 1<<31-1))),
		"volume_type":           str("The name or id of the volume's type; changing it retypes the volume.", optional),
		"volume_retype_policy":  str("Whether a retype may move the data to another backend: `never` (the default) or `on-demand`.", optional, oneOf("never", "on-demand")),
		"boot_index":            attribute(schema.TypeInt, "The place in the boot order: 0 (the default) for the boot disk, and -1 for a disk that does not boot.", optional),
		"delete_on_termination": flag("Whether the volume is deleted with the server.", defaults(false)),
		"guest_format":          str("The file system for a blank local disk, or `swap`.", optional),
		"device_type":           str("What the guest sees, such as `disk` or `cdrom`; Nova takes it only when it builds the server.", optional),
		"disk_bus":              str("The bus, such as `virtio` or `scsi`; Nova takes it only when it builds the server.", optional),
		"multiattach":           flag("Whether the volume is one that several servers share, so that the plan checks that the cloud can do that.", defaults(false)),

		"volume_id":                      str("The id of the block's volume.", computed),
		"computed_device":                str("The device that Nova reports, such as `/dev/vdb`.", computed),
		"computed_volume_type":           str("The name of the type that the volume really has.", computed),
		"computed_delete_on_termination": flag("Whether the volume really is deleted with the server.", computed),
	}, optional)
}
