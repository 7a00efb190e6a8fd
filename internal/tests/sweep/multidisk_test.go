package sweep_test

import (
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
)

// copyOfVolume makes a snapshot for restore_from.
func copyOfVolume(c *acctest.Cloud, name string) func(*world) string {
	return func(w *world) string {
		id := w.makeResource(c.Volume(name)).Get("id").String()
		return w.makeResource(c.Snapshot(fmt.Sprintf("volume_id = %q", id))).Get("ids." + id).String()
	}
}

// snapshotFixture takes one cloud, since the type's arguments mean the same on all.
func snapshotFixture() *fixture {
	vm := acctest.Outscale.Config("other", acctest.VM{Disks: acctest.Sizes(1)})
	volume := acctest.Outscale.Volume("it")
	c := &cloud{
		newSim:       acctest.Outscale.NewSim,
		resources:    map[string]string{"vm": vm, "vm2": vm, "volume": volume, "volume2": volume},
		importPrefix: "outscale/",
	}
	diskIDs := func(block int) string {
		return fmt.Sprintf(`{ data = "{{vm.block_device_mappings.%d.bsu.0.volume_id}}" }`, block)
	}
	return &fixture{
		cloud: c, base: acctest.Outscale.Snapshot(`vm_id = "{{vm.id}}"`),
		samples: map[string]sample{
			"cloud":     text("outscale"),
			"region":    {one: `"one"`, refused: "for OpenStack only"},
			"vm_id":     texts("{{vm.id}}", "{{vm2.id}}"),
			"volume_id": texts("{{volume.id}}", "{{volume2.id}}").beside("drop vm_id"),
			"disks":     {one: `["/dev/sdb"]`, other: `["/dev/sda1"]`, replansWhenUnknown: true},
			"disk_ids":  {one: diskIDs(1), other: diskIDs(0)},
		},
		refusals: []refusal{
			{"null empty", "vm_id volume_id", "set either vm_id or volume_id"},
			{"empty", "cloud", "must be one of"},
		},
	}
}
