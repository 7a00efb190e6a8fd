package openstack_test

import (
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
)

func TestSchemasDifferFromUpstreamsOnlyOnPurpose(t *testing.T) {
	acctest.OpenStack.ExpectUpstreamsSchema(t, []acctest.Difference{
		{How: "added", Paths: `compute_instance_v2.disk_changes compute_instance_v2.disk_policy compute_instance_v2.origin
			compute_instance_v2.block_device.label compute_instance_v2.block_device.protect
			compute_instance_v2.block_device.keep_as compute_instance_v2.block_device.adopt_id
			compute_instance_v2.block_device.restore_from
			compute_instance_v2.disk_ids compute_instance_v2.guest_paths compute_instance_v2.disk_fates compute_instance_v2.stops_vm
			compute_instance_v2.block_device.guest_path compute_instance_v2.block_device.volume_name compute_instance_v2.block_device.volume_metadata
			compute_instance_v2.block_device.volume_id compute_instance_v2.block_device.volume_retype_policy
			compute_instance_v2.block_device.computed_delete_on_termination compute_instance_v2.block_device.computed_device
			compute_instance_v2.block_device.computed_size compute_instance_v2.block_device.computed_volume_type`},
		{How: "added", Paths: `blockstorage_volume_v3.disk_changes blockstorage_volume_v3.disk_policy blockstorage_volume_v3.origin
			blockstorage_volume_v3.configured_size blockstorage_volume_v3.protect blockstorage_volume_v3.timeouts.update`},
		{How: "added", Paths: "compute_volume_attach_v2.origin networking_floatingip_v2.origin networking_floatingip_associate_v2.origin"},
		{How: "added", Paths: "compute_volume_attach_v2.disk_policy compute_volume_attach_v2.guest_path provider.extend"},
		// At most 256 blocks.
		{How: "max_items", Paths: "compute_instance_v2.block_device"},
		// They are secrets.
		{How: "sensitive", Paths: "provider.application_credential_secret provider.key provider.token"},
	})
}
