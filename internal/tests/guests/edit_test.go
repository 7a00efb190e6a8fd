package guests_test

import (
	"fmt"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/guest"
)

const (
	fast = `volume_type = "fast"`
	// The type "archive" is on the second pool, so Nova copies the disk under the running guest.
	moved = `volume_type = "archive"; volume_retype_policy = "on-demand"`
)

// ledger holds every file that a test has written, by the label of its disk.
type ledger map[string][]guest.File

// check verifies that the guest has just these disks, with their sizes and all their files.
// It then adds a file to each, which shows that they still take writes.
func (l ledger) check(e *acctest.Env, g *guest.Guest, disks []disk) {
	e.Helper()
	for _, d := range disks {
		id := volumeID(e, d.label)
		if files := l[d.label]; len(files) > 0 && files[0].VolumeID != id {
			e.Fatalf("the block %q has volume %s, and had %s", d.label, id, files[0].VolumeID)
		}
		g.ExpectSize(id, d.gib)
		g.Verify(l[d.label]...)
		l[d.label] = append(l[d.label], g.Write(id))
	}
	if devices := g.Devices(); len(devices) != len(disks) {
		e.Fatalf("the guest has %v, want %d disks", devices, len(disks))
	}
}

func expectType(e *acctest.Env, label, want string) {
	e.Helper()
	id := volumeID(e, label)
	for _, volume := range e.Truth.Disks() {
		if volume.ID == id && volume.Type == want {
			return
		}
	}
	e.Fatalf("volume %s is not of type %q: %+v", id, want, e.Truth.Disks())
}

func TestEditsKeepDataWithoutReboot(t *testing.T) {
	e := guest.NewEnv(t)
	disks := []disk{{"boot", 1, ""}, {"a", 1, ""}, {"b", 1, ""}}
	g := guest.Boot(e, server(e, disks))
	files := ledger{}
	files.check(e, g, disks)
	edit := func(name string, disks ...disk) {
		t.Helper()
		t.Log(name)
		e.Apply(server(e, disks))
		files.check(e, g, disks)
		g.ExpectNoReboot()
		e.EmptyPlan()
	}

	boot, a, b, c := disk{"boot", 2, ""}, disk{"a", 2, ""}, disk{"b", 3, ""}, disk{"c", 1, ""}
	edit("grow every disk", boot, a, b)
	edit("add a disk in the middle", boot, a, c, b)
	edit("reorder", boot, b, c, a)

	b.extra = fast
	edit("retype within a pool", boot, b, c, a)
	expectType(e, "b", "fast")

	boot.extra, c.extra = moved, moved
	edit("retype to the other pool", boot, b, c, a)
	expectType(e, "boot", "archive")
	expectType(e, "c", "archive")

	removed := volumeID(e, "a")
	g.Unmount(removed)
	c.gib = 2
	edit("remove a disk, and grow one that has moved", boot, b, c)

	t.Log("attach the removed disk again")
	again := acctest.Block("block_device",
		fmt.Sprintf(`label = "a"; source_type = "volume"; uuid = %q`, removed),
		`destination_type = "volume"; boot_index = -1`)
	e.Converge(server(e, []disk{boot, b, c}, again))
	files.check(e, g, []disk{boot, b, c, a})
	g.ExpectNoReboot()
}

func TestStandaloneVolumeGrowsOnline(t *testing.T) {
	e := guest.NewEnv(t)
	config := func(gib int) string {
		volume := acctest.Block(`resource "openstack_blockstorage_volume_v3" "data"`, "provider = multidisk",
			fmt.Sprintf("size = %d; enable_online_resize = true", gib))
		attachment := acctest.Block(`resource "openstack_compute_volume_attach_v2" "data"`, "provider = multidisk",
			"instance_id = openstack_compute_instance_v2.vm.id; volume_id = openstack_blockstorage_volume_v3.data.id")
		return server(e, []disk{{"boot", 1, ""}}) + "\n" + volume + "\n" + attachment
	}
	g := guest.Boot(e, config(1))
	file := g.Write(e.State("openstack_blockstorage_volume_v3.data").Get("id").String())

	e.Converge(config(2))
	g.ExpectSize(file.VolumeID, 2)
	g.Verify(file)
	g.ExpectNoReboot()
}

func TestOfflineGrowthKeepsData(t *testing.T) {
	e := guest.NewEnv(t)
	e.Provider = `openstack { extend = "offline" }`
	disks := []disk{{"boot", 1, ""}, {"a", 1, "delete_on_termination = true"}}
	files := ledger{}
	files.check(e, guest.Boot(e, server(e, disks)), disks)

	disks[0].gib, disks[1].gib = 2, 3
	e.Converge(server(e, disks))
	files.check(e, guest.Connect(t, serverID(e)), disks)
}
