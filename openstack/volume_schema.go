package openstack

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func volumeSchema() attributes {
	source := func(name, description string, traits ...trait) *schema.Schema {
		others := minus([]string{"snapshot_id", "source_vol_id", "image_id", "backup_id"}, []string{name})
		return str(description, slices.Concat(traits, []trait{optional, replaces, conflicts(others...)})...)
	}
	return attributes{
		"region":               regionAttribute(),
		"size":                 attribute(schema.TypeInt, "The size in GiB; raising it grows the volume in place.", required),
		"enable_online_resize": flag("Whether the volume may grow while it is attached.", optional),
		"name":                 str("The volume's name.", optional),
		"description":          str("The volume's description.", optional),
		"availability_zone":    str("The zone to make the volume in.", optional, computed, replaces),
		"metadata":             attribute(schema.TypeMap, "The volume's metadata.", optional, computed),
		"snapshot_id":          source("snapshot_id", "The snapshot to start from.", anID),
		"source_vol_id":        source("source_vol_id", "The volume to copy.", anID),
		"image_id":             source("image_id", "The image to start from."),
		"backup_id":            source("backup_id", "The backup to restore.", anID),
		"volume_type":          str("The name or id of the volume's type; changing it retypes the volume.", optional, computed),
		"volume_retype_policy": str("Whether a retype may move the data to another backend: `never` (the default) or `on-demand`.",
			defaults("never"), oneOf("never", "on-demand")),
		"consistency_group_id": str("The consistency group to make the volume in.", optional, replaces, anID),
		"source_replica":       str("Refused on a new volume, since Cinder no longer makes volumes from replicas.", optional, replaces),
		"attachment":           attachmentsSchema(),

		"scheduler_hints": blocks(schema.TypeSet, "Hints on where to make the volume.", attributes{
			"different_host":        attribute(schema.TypeList, "The ids of volumes whose backends to avoid.", optional, replaces),
			"same_host":             attribute(schema.TypeList, "The ids of volumes whose backend to share.", optional, replaces),
			"query":                 str("A condition on the backend, in JSON.", optional, replaces),
			"local_to_instance":     str("The id of a server whose host to share.", optional, replaces, anID),
			"additional_properties": attribute(schema.TypeMap, "Further hints, sent as they are.", optional, replaces),
		}, optional),
	}
}

func attachmentsSchema() *schema.Schema {
	s := blocks(schema.TypeSet, "The servers that the volume is attached to.", attributes{
		"id":          str("The id that Cinder shows for the attachment, which is the volume's.", computed),
		"instance_id": str("The server's id.", computed),
		"device":      str("The device on that server.", computed),
	}, computed)
	// The SDK's own hash leaves out computed attributes, which would make all elements one.
	s.Set = func(element any) int { return schema.HashString(element.(map[string]any)["instance_id"]) }
	return s
}

func flattenAttachments(volume api.Volume) (flat []any) {
	for _, a := range volume.Attachments {
		flat = append(flat, map[string]any{"id": a.ID, "instance_id": a.ServerID, "device": a.Device})
	}
	return flat
}
