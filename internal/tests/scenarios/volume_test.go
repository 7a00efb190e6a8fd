package scenarios_test

import (
	"fmt"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestStandaloneVolumeFollowsThePolicy(t *testing.T) {
	e := on(t, acctest.OpenStack)
	const address = "openstack_blockstorage_volume_v3.data"
	config := func(gib int, policy string) string {
		return fmt.Sprintf("resource \"openstack_blockstorage_volume_v3\" \"data\" {\nprovider = multidisk\nsize = %d\ndisk_policy {\n%s\n}\n}\n", gib, policy)
	}
	only := func() sim.Disk {
		disks := e.Truth.Disks()
		if len(disks) != 1 {
			t.Fatalf("the cloud has %+v, want one volume", disks)
		}
		return disks[0]
	}
	const replace = `on_shrink = "replace"`
	e.Apply(config(4, replace))
	first := only()

	e.Log("growth outside replaces nothing")
	e.Must(e.Truth.GrowDisk(first.Identity, 8*1024))
	calls := e.Calls()
	e.Contains(preview(e, e.EmptyPlan()), "write size = 8")
	e.Refused(config(6, replace), "lowers the configured size")
	expectNoWarning(e, e.Converge(config(3, `on_shrink = "ignore"`)))

	e.Provider = "disk_policy {\n" + destroyError + "\n}"
	e.Refused(config(2, replace), "on_destroy", "8 GiB")
	e.Refused("", "on_destroy")
	calls.None()

	result := e.Converge(config(2, replace+"\n"+`on_destroy = "warn"`))
	if now := only(); result.Actions[address] != "replace" || now.Identity == first.Identity || now.MiB != 2*1024 {
		t.Errorf("want a new volume of 2 GiB, got %v and %+v", result.Actions, now)
	}
	e.Contains(preview(e, result), "DELETE", "8 GiB, data is lost")
}
