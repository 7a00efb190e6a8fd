package sweep_test

import (
	"os"
	"path"
	"slices"
	"strings"
)

// knownFailures lists, by type, patterns of the arguments whose faults are logged without failing
// the test, unless $MULTIDISK_STRICT is set.
var knownFailures = map[string]string{
	serverType: `availability_zone_hints block_device.guest_format block_device.destination_type config_drive flavor_* image_* key_pair name network*
		personality* scheduler_hints* security_groups user_data`,
	"outscale_vm":                "performance vm_type security_group_ids",
	"opennebula_image":           "datastore_id name size",
	"opennebula_virtual_machine": "cpumodel.model graphics.type os.arch nic.sched_* nic_alias.parent vmgroup.*",
}

func (t *trial) knownToFail() bool {
	patterns := strings.Fields(knownFailures[t.kind])
	return os.Getenv("MULTIDISK_STRICT") == "" && slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, t.path) // the patterns are well formed
		return matches
	})
}
