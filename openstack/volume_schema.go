package openstack

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func volumeSchema() attributes {
	source := func(name, description string, traits ...attr.Trait) *schema.Schema {
		others := minus([]string{"snapshot_id", "source_vol_id", "image_id", "backup_id"}, []string{name})
		return attr.String(description, slices.Concat(traits, []attr.Trait{
			attr.Optional,
			attr.ForceNew,
			attr.Conflicts(others...),
		})...)
	}
	return attributes{
		"region": regionAttribute(),
		"size":   attr.Int("The size in GiB; raising it grows the volume in place.", attr.Required),
		"enable_online_resize": attr.Bool("Whether the volume may grow while it is attached; "+
			"`extend = \"offline\"` in the provider does not need it.", attr.Optional),
		"name":              attr.String("The volume's name.", attr.Optional, atMost(maxText)),
		"description":       attr.String("The volume's description.", attr.Optional, atMost(maxText)),
		"availability_zone": attr.String("The zone to make the volume in.", attr.OptionalComputed, attr.ForceNew),
		"metadata":          attr.Strings(schema.TypeMap, "The volume's metadata.", attr.OptionalComputed),
		"snapshot_id":       source("snapshot_id", "The snapshot to start from.", anID),
		"source_vol_id":     source("source_vol_id", "The volume to copy.", anID),
		"image_id":          source("image_id", "The id or name of the image to start from."),
		"backup_id":         source("backup_id", "The backup to restore.", anID),
		"volume_type": attr.String("The name or id of the volume's type; changing it retypes the volume.",
			attr.OptionalComputed),
		"volume_retype_policy": attr.String(
			"Whether a retype may move the data to another backend: `never` (the default) or `on-demand`.",
			attr.Default("never"), attr.OneOfAnyCase("never", "on-demand")),
		"consistency_group_id": attr.String("The consistency group to make the volume in.",
			attr.Optional, attr.ForceNew, anID),
		"source_replica": attr.String(
			"Refused on a new volume, since Cinder no longer makes volumes from replicas.", attr.Optional,
			attr.ForceNew),
		"attachment": attachmentsSchema(),

		"scheduler_hints": attr.Blocks(schema.TypeSet,
			"Hints on where to make the volume; adding or removing them all changes nothing for one that exists.",
			attributes{
				"different_host": attr.Strings(schema.TypeList, "The ids of volumes whose backends to avoid.",
					attr.Optional, attr.ForceNew),
				"same_host": attr.Strings(schema.TypeList, "The ids of volumes whose backend to share.",
					attr.Optional, attr.ForceNew),
				"query": attr.String("A condition on the backend, in JSON.", attr.Optional, attr.ForceNew),
				"local_to_instance": attr.String("The id of a server whose host to share.",
					attr.Optional, attr.ForceNew, anID),
				"additional_properties": attr.Strings(schema.TypeMap, "Further hints, sent as they are.",
					attr.Optional, attr.ForceNew),
			}, attr.Optional),
	}
}

func attachmentsSchema() *schema.Schema {
	s := attr.Blocks(schema.TypeSet, "The servers that the volume is attached to.", attributes{
		"id": attr.String("The id that Cinder shows for the attachment, which is the volume's.",
			attr.Computed),
		"instance_id": attr.String("The server's id.", attr.Computed),
		"device":      attr.String("The device on that server.", attr.Computed),
	}, attr.Computed)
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
