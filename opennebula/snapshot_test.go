package opennebula_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
)

const (
	snapshotAddress = "multidisk_snapshot.it"
	copyFirst       = "disk_policy {\non_discard = \"delete\"\nsnapshot_before = \"loss\"\n}\n"
)

func snapshotOf(arguments ...string) string { return acctest.OpenNebula.Snapshot(arguments...) }

// writeAt writes to the disk at a device.
func (w *world) writeAt(device, contents string) {
	w.Helper()
	for _, disk := range w.one.Disks() {
		if disk.Device == device {
			w.Must(w.one.Write(disk.Identity, contents))
			return
		}
	}
	w.Fatalf("no disk is at %s", device)
}

// overwritten takes a snapshot of "first" at a device, and then writes "second" there.
// It returns the snapshot's configuration, and the argument that restores it.
func (w *world) overwritten(config, device string) (snapshot, restore string) {
	w.Helper()
	w.Converge(config)
	w.writeAt(device, "first")
	snapshot = snapshotOf(`vm_id = "0"`, fmt.Sprintf("disks = [%q]", device))
	w.Converge(config + snapshot)
	w.writeAt(device, "second")
	return snapshot, fmt.Sprintf("; restore_from = %q", w.Get(snapshotAddress, "ids."+device))
}

func (w *world) snapshots() string {
	var all []string
	for _, snapshot := range w.one.Snapshots() {
		all = append(all, snapshot.Contents)
	}
	return strings.Join(all, " ")
}

func TestRestoreSendsTheOldContentsByOnDiscard(t *testing.T) {
	for name, c := range map[string]struct{ block, policy, restored, destroyed string }{
		"deleted":              {dataDisk, discard, "first@0/vdb", ""},
		"saved":                {dataDisk, keep, "first@0/vdb second@/", "second@/"},
		"kept disk, deleted":   {dataDisk + named, discard, "first@0/vdb", "first@/"},
		"kept disk, detached":  {dataDisk + named, keep, "second@/ first@0/vdb", "second@/ first@/"},
		"blank disk with name": {blankDisk + named + `; target = "vdb"`, discard, "first@0/vdb", "first@/"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, options := range []onesim.Options{{}, copying} {
				inCloud(t, options, func(w *world) {
					snapshot, restore := w.overwritten(vm(disks(bootDisk, c.block)), "vdb")
					w.Converge(vm(c.policy, disks(bootDisk, c.block+restore)) + snapshot)
					equal(w, "the data", w.places(), c.restored)
					tags := w.image(w.cloudVM().Disks()[1].Image()).Template.Vector("MULTIDISK_SNAPSHOT")
					equal(w, "the snapshot's tags on the disk", len(tags), 0)
					w.Converge("")
					equal(w, "the data after a destroy", w.places(), c.destroyed)
					if strings.Contains(c.block, "keep_as") {
						w.Converge(vm(disks(bootDisk, c.block)))
						w.contains(w.places(), "first@1/vdb")
					}
				})
			}
		})
	}
}

func TestRestoreOfTheBootDisk(t *testing.T) {
	for _, boot := range []string{bootDisk, bootDisk + named} {
		inProcess(t, func(w *world) {
			order := block("os", `arch = "x86_64"; boot = "disk0"`)
			snapshot, restore := w.overwritten(vm(order, disks(boot, dataDisk)), "vda")
			w.Converge(vm(discard, order, disks(boot+restore+"; size = 2048", dataDisk)) + snapshot)
			equal(w, "the data", w.places(), "first@0/vda")
			disk := w.one.Disks()[1]
			equal(w, "boots, runs and has grown", disk.Boot && w.one.VMs()[0].Running && disk.MiB == 2048, true)
		})
	}
}

func TestARestoreThatIsCutShortKeepsItsDeviceAndItsImage(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(disks(bootDisk, "image_id = 2", dataDisk)))
		snapshot, restore := w.overwritten(vm(discard, disks(bootDisk, dataDisk)), "vdc")
		config := vm(discard, disks(bootDisk, dataDisk+restore)) + snapshot
		w.strike("one.vm.attach", 0, sim.Forbidden)
		w.Fails(w.Apply(config), "Not authorized")
		w.one.Core().Heal()
		w.Converge(config)
		equal(w, "the data", w.places(), "first@0/vdc")
	})
}

func TestWhatCannotBeCopiedOrRestoredFailsThePlan(t *testing.T) {
	inProcess(t, func(w *world) {
		borrowed := w.addImage("borrowed", "DATABLOCK", "YES")
		config := vm(disks(bootDisk, borrowed, blankDisk))
		snapshot, restore := w.overwritten(config, "vdb")
		w.Fails(w.Plan(vm(discard, disks(bootDisk, borrowed+restore, blankDisk))+snapshot), "clone_from_image")
		w.Fails(w.Plan(config+snapshot+otherVM("other", disks(borrowed+restore))), "clone_from_image")
		w.Fails(w.Plan(vm(disks(`volatile_type = "swap"; size = 10`+restore))), "nothing to restore")
		w.Fails(w.Plan(vm(copyFirst, disks(bootDisk, borrowed))), "cannot save a volatile disk")
		w.warns(w.Plan(config+otherVM("other", disks(dataDisk+`; restore_from = "2"`))), "does not exist")

		w.Converge(vm(copyFirst, disks(bootDisk, borrowed, blankDisk)))
		w.Must(w.one.SetState("0", onesim.UndeployFailure))
		w.Fails(w.Plan(""), "can save a disk only when")
	})
	inProcess(t, func(w *world) {
		w.Converge(image(copyFirst, `name = "iso"`, `type = "CDROM"`, `path = "/var/tmp/os.iso"`))
		w.Fails(w.Plan(""), "holds no disk's data")
	})
}

func TestSnapshotOfAPersistentImageInUseOrNot(t *testing.T) {
	inCloud(t, copying, func(w *world) {
		volume := image(copyFirst, `name = "data4"`, "size = 1024", "persistent = true")
		w.Converge(volume)
		w.writeLast("rows")
		config := volume + vm(disks(bootDisk, volumeDisk+"; size = 2048"))
		w.Converge(config)
		snapshot := snapshotOf(`volume_id = "4"`)
		w.Converge(config + snapshot)
		equal(w, "its size", w.Get(snapshotAddress, "sizes_mib.4"), "2048")

		w.Converge(volume + vm(disks(bootDisk)) + snapshot)
		w.Converge(snapshot)
		equal(w, "the snapshots", w.snapshots(), "rows rows")
		equal(w, "the clone is persistent", w.image(6).Persistent, false)
		w.Fails(w.Plan(vm(disks(dataDisk+`; size = 1024; restore_from = "6"`))), "has 2 GiB")
	})
}

func TestDataSourcesTellASnapshotFromItsImage(t *testing.T) {
	e := start(t, onesim.Options{})
	const name = `name = "a ]]> \"b\"\\"`
	config := image(`name = "base"`, "size = 1024", `tags = { role = "db" }`) +
		snapshotOf("volume_id = "+imageAddress+".id", name)
	e.Apply(config)
	e.Apply(config + block(`data "multidisk_snapshot" "it"`, `cloud = "opennebula"`, name) +
		block(`data "opennebula_image" "it"`, "provider = multidisk", `tags = { role = "db" }`))
	e.state("data."+snapshotAddress, map[string]string{"snapshot_id": "5"})
	e.state("data.opennebula_image.it", map[string]string{"id": "4"})
}

func TestACloneOfASnapshotIsNoSnapshot(t *testing.T) {
	inProcess(t, func(w *world) {
		snapshot, _ := w.overwritten(vm(disks(bootDisk, dataDisk)), "vdb")
		clone := image(`name = "mine"`, `clone_from_image = "4"`)
		w.Converge(clone + snapshot)
		w.warns(w.Plan(clone+snapshot+vm(disks(dataDisk+`; restore_from = "5"`))), "does not exist")
		w.Converge(clone)
		equal(w, "the data", w.places(), "first@/")
	})
}

func TestABlockWhoseImageIsASnapshotOfItsOwnDisk(t *testing.T) {
	inProcess(t, func(w *world) {
		const label = `; label = "data"`
		snapshot, _ := w.overwritten(vm(disks(bootDisk, dataDisk+label)), "vdb")
		w.Fails(w.Plan(vm(disks(bootDisk, "image_id = 4"+label))+snapshot), "on_discard")
		w.Converge(vm(discard, disks(bootDisk, "image_id = 4"+label)) + snapshot)
		w.contains(w.places(), "first@0/vd")
	})
}

func TestCopiesOfALockedVMAndOfOneThatNeverRan(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(copyFirst, `lock = "USE"`, disks(bootDisk, dataDisk)))
		w.writeLast("rows")
		w.Converge(vm(copyFirst, `lock = "USE"`, disks(bootDisk)))
		equal(w, "the snapshots", w.snapshots(), "rows")
		equal(w, "the lock", w.cloudVM().Lock, 1)
	})
	inProcess(t, func(w *world) {
		w.Converge(vm(copyFirst, "pending = true", disks(bootDisk)))
		w.Converge("")
		equal(w, "snapshots", len(w.one.Snapshots()), 1)
	})
}

func TestALabelThatCannotBeStoredIsLeftOut(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(disks(bootDisk+`; label = "]]>"`, dataDisk+`; label = "a \"b\" $c"`)))
		equal(w, "the first", w.cloudVM().Disks()[0].Vector["MULTIDISK_LABEL"], "")
		equal(w, "the second", w.cloudVM().Disks()[1].Vector["MULTIDISK_LABEL"], `a "b" $c`)
	})
}

func TestCopiesAndRestoresCountAgainstTheQuota(t *testing.T) {
	asTenant(t, func(w *world) {
		w.one.SetQuota(onesim.Quota{Images: 2})
		snapshot, restore := w.overwritten(vm(disks(bootDisk, dataDisk+named)), "vdb")
		const full = "IMAGES in datastore 1"
		for _, source := range []string{`vm_id = "0"`, `volume_id = "2"`} {
			another := strings.Replace(snapshotOf(source), `"multidisk_snapshot" "`, `"multidisk_snapshot" "another_`, 1)
			w.warns(w.Plan(vm(disks(bootDisk, dataDisk+named))+snapshot+another), full)
		}
		w.warns(w.Plan(vm(discard, disks(bootDisk, dataDisk+named+restore))+snapshot), full)
		w.warns(w.Plan(vm(`disk_policy { snapshot_before = "change" }`, disks(bootDisk+"; size = 2048", dataDisk+named))+snapshot), full)
		w.Converge(vm(copyFirst, disks(bootDisk, dataDisk+named)) + snapshot)
		w.warns(w.Plan(snapshot), full)
	})
}

func TestDatastoreIDPlacesAKeptOrRestoredDisk(t *testing.T) {
	inProcess(t, func(w *world) {
		fast, ceph := w.one.AddDatastore("fast", "dummy"), w.one.AddDatastore("ceph", "ceph")
		in := func(datastore int) string { return "; datastore_id = " + strconv.Itoa(datastore) }
		kept := disks("image_id = 2"+named+in(fast), blankDisk+`; keep_as = "blank"`+in(ceph))
		snapshot, restore := w.overwritten(vm(disks(bootDisk, dataDisk), kept), "vdb")
		w.Fails(w.Plan(vm(discard, disks(bootDisk, dataDisk+restore+in(ceph)), kept)+snapshot), "with one driver")
		w.Converge(vm(discard, disks(bootDisk, dataDisk+restore+in(fast)), kept) + snapshot)
		var got []int
		for _, disk := range w.cloudVM().Disks() {
			got = append(got, w.image(disk.Image()).Datastore)
		}
		equal(w, "the datastores", got, []int{1, fast, ceph, fast})
	})
}
