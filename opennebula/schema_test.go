package opennebula_test

import (
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
)

func TestSchemasDifferFromUpstreamsOnlyOnPurpose(t *testing.T) {
	acctest.OpenNebula.ExpectUpstreamsSchema(t, []acctest.Difference{
		{How: "added", Paths: "virtual_machine.disk_policy virtual_machine.disk_changes virtual_machine.origin virtual_machine.disk.label virtual_machine.disk.protect"},
		{How: "added", Paths: "virtual_machine.disk.keep_as virtual_machine.disk.adopt_id virtual_machine.disk.restore_from virtual_machine.disk.datastore_id"},
		{How: "added", Paths: `virtual_machine.disk_ids virtual_machine.guest_paths virtual_machine.disk_fates virtual_machine.stops_vm
			virtual_machine.disk.guest_path virtual_machine.disk.volume_name virtual_machine.disk.volume_metadata`},
		{How: "added", Paths: "image.disk_policy image.disk_changes image.origin image.configured_size image.protect"},
		// At most 256 blocks.
		{How: "max_items", Paths: "virtual_machine.disk"},
		// Computed too, so that they are unknown and not null until they are read.
		{How: "computed", Paths: "data.image.id data.image.name data.image.tags"},
		// Optional, since a variable can stand in and the other clouds need none of them.
		{How: "optional required", Paths: "provider.endpoint provider.username"},
		// Passwords are secrets.
		{How: "optional required sensitive", Paths: "provider.password"},
		{How: "sensitive", Paths: "virtual_machine.graphics.passwd"},
	})
}
