package outscale_test

import (
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/outscale"
)

func TestSchemaIsValidAndDescribed(t *testing.T) {
	if err := lifecycle.NewServer(tfdisk.ProviderSchema(), outscale.Cloud()).Provider().InternalValidate(); err != nil {
		t.Fatal(err)
	}
	for path, field := range acctest.Outscale.Schema(t) {
		if field.Type != "" && field.Description == "" && !strings.HasSuffix(path, ".id") && !strings.Contains(path, ".timeouts.") {
			t.Errorf("%s has no description", path)
		}
	}
}

func TestSchemaDiffersFromUpstreamsOnlyOnPurpose(t *testing.T) {
	acctest.Outscale.ExpectUpstreamsSchema(t, []acctest.Difference{
		// Where the resource lives.
		{How: "added", Paths: "vm.origin volume.origin volume_link.origin snapshot.origin"},
		// The disk policy and plan.
		{How: "added", Paths: "vm.disk_policy vm.disk_changes volume.disk_policy volume.disk_changes volume.configured_size volume.protect"},
		{How: "added", Paths: "volume_link.disk_policy volume_link.guest_path"},
		// Each mapping shows its volume.
		{How: "added", Paths: `vm.block_device_mappings.label vm.block_device_mappings.protect
			vm.block_device_mappings.keep_as vm.block_device_mappings.adopt_id vm.block_device_mappings.restore_from
			vm.disk_ids vm.guest_paths vm.disk_fates vm.stops_vm
			vm.block_device_mappings.guest_path vm.block_device_mappings.volume_name vm.block_device_mappings.volume_metadata
			vm.block_device_mappings.bsu.volume_id vm.block_device_mappings.bsu.computed_iops
			vm.block_device_mappings.bsu.computed_size vm.block_device_mappings.bsu.computed_volume_type`},
		// The SDK makes id optional.
		{How: "optional", Paths: "volume.id volume_link.id snapshot.id"},
		// The SDK has no default for a computed argument.
		{How: "computed", Paths: "volume.volume_type volume_link.force_unlink"},
		// The cloud refuses a tag without a key.
		{How: "computed optional required", Paths: "vm.tags.key vm.block_device_mappings.bsu.tags.key"},
		// Not computed, so that removing a value is an edit.
		{How: "computed", Paths: "vm.tags.value vm.block_device_mappings.bsu.tags.value volume.tags.value snapshot.tags.value"},
		// At most 256 blocks.
		{How: "max_items", Paths: "vm.block_device_mappings"},
		// They are results.
		{How: "computed", Paths: "data.volume.volume_id"},
		{How: "computed optional", Paths: "data.volume.request_id"},
		// The pace of requests.
		{How: "added", Paths: "provider.max_requests_per_second"},
		// Keys are secrets.
		{How: "sensitive", Paths: "provider.access_key_id provider.secret_key_id"},
		// No resource uses the Kubernetes service.
		{How: "missing", Paths: "provider.oks provider.endpoints.oks"},
	})
}
