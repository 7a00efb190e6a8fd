package openstack_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const (
	copies   = "multidisk_snapshot.it"
	labelled = `label = "data"`
)

func discarding(fate string) string { return block("disk_policy", argument("on_discard", fate)) }

func restoredFrom(id string) string { return argument("restore_from", id) }

func (w *world) snapshotOf(disk string) string {
	return acctest.OpenStack.Snapshot(argument("vm_id", w.Get(vm, "id")), "disks = ["+acctest.Quote(disk)+"]")
}

// takeSnapshot copies a disk while all hold "first", and then overwrites them. It returns the resource and the id.
func (w *world) takeSnapshot(config, disk string) (resource, id string) {
	w.Helper()
	w.Converge(config)
	w.writeAll("first")
	resource = w.snapshotOf(disk)
	w.Converge(config + resource)
	w.writeAll("second")
	return resource, w.Get(copies, "ids."+disk)
}

func (w *world) writeAll(contents string) {
	for _, disk := range w.cloud.Disks() {
		w.Must(w.cloud.Write(disk.Identity, contents))
	}
}

func (w *world) expectVolume(id, contents string) sim.Disk {
	w.Helper()
	all := w.cloud.Disks()
	at := slices.IndexFunc(all, func(d sim.Disk) bool { return d.ID == id })
	if at < 0 || all[at].Contents != contents {
		w.Fatalf("want %q on volume %s; the cloud has %+v", contents, id, all)
	}
	return all[at]
}

func (w *world) nativeSnapshot(volumeID string) string {
	body := object{"snapshot": object{"force": true, "volume_id": volumeID}}
	return w.outside("POST", "/volume/v3/snapshots", body).Get("snapshot.id").String()
}

func TestARestoredVolumeMovesToItsBlocksBackend(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		snapshot, id := w.takeSnapshot(small(blank(1, labelled)), "data")
		old := w.firstVolume(vm)
		w.Converge(small(blank(2, labelled, restoredFrom(id), typed(stacksim.ArchiveType)), discarding("keep")) + snapshot)
		if now := w.expectVolume(w.firstVolume(vm), "first"); now.Type != stacksim.ArchiveType || now.MiB != 2048 {
			t.Errorf("the restored volume is %+v", now)
		}
		if w.expectVolume(old, "second").VM != "" {
			t.Error("the old volume is still attached")
		}
	})
}

func TestARestoreWarnsOfAnotherDevice(t *testing.T) {
	for naming, want := range map[string]string{"libvirt": "/dev/vdb", "generic": "/dev/sdc"} {
		inProcess(t, stacksim.Options{}, func(w *world) {
			rest := discarding("delete") + "\nmetadata = {lab_devices = \"" + naming + "\"}"
			w.Converge(small(blank(1, `label = "gap"`), blank(2, labelled), rest))
			snapshot, id := w.takeSnapshot(small(blank(2, labelled), rest), "data")
			result := w.Converge(small(blank(2, labelled, restoredFrom(id)), rest) + snapshot)
			warned := strings.Contains(strings.Join(result.Warnings, "\n"), "is now attached as")
			if got := w.expectVolume(w.firstVolume(vm), "first").Device; got != want || warned != (naming == "libvirt") {
				t.Errorf("with %s naming the device is %s, and the warnings are %q", naming, got, result.Warnings)
			}
		})
	}
}

func TestABootVolumeIsRestoredOnANewServer(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		config := func(policy string, lines ...string) string {
			boot := bootBlock("volume", firstImage, append(lines, "volume_size = 2", `label = "boot"`)...)
			return smallServer(boot, keptAs("data", 1), policy)
		}
		snapshot, id := w.takeSnapshot(config(""), "boot")
		old := w.Get(vm, "id")
		w.expectRefusedAtPlan(config("", restoredFrom(id))+snapshot, "only on a new VM")
		w.Converge(config(discarding("delete"), restoredFrom(id)) + snapshot)
		if boot := w.expectVolume(w.firstVolume(vm), "first"); !boot.Boot || boot.VM == old {
			t.Errorf("the restored volume is %+v", boot)
		}
		w.expectVolume(w.Get(vm, "block_device.1.volume_id"), "second")

		w.reimport(vm)
		w.Converge(config(discarding("delete"), restoredFrom(id)) + snapshot)
		w.expectVolume(w.firstVolume(vm), "first")
	})
}

func TestAKeptBootVolumeIsNotRestored(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		config := func(lines ...string) string {
			return smallServer(discarding("delete"), block("block_device", append(lines, `source_type = "image"`,
				argument("uuid", firstImage), `destination_type = "volume"`, "volume_size = 2", `keep_as = "boot"`)...))
		}
		snapshot, id := w.takeSnapshot(config(), "boot")
		w.expectRefusedAtPlan(config(restoredFrom(id))+snapshot, "remove keep_as")
	})
}

func TestASnapshotIsNoDiskAndADiskNoSnapshot(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		kept := keptAs("db", 1, labelled)
		snapshot, id := w.takeSnapshot(small(kept), "data")
		for _, other := range []string{w.firstVolume(vm), w.nativeSnapshot(w.firstVolume(vm)), "../volumes"} {
			w.expectRefusedAtPlan(small(keptAs("db", 1, labelled, restoredFrom(other)), discarding("keep"))+snapshot,
				"does not exist")
		}
		w.expectRefusedAtPlan(small(kept, dataFrom("volume", id))+snapshot, "is a snapshot")
		w.expectRefusedAtPlan(small(kept, dataFrom("volume", w.looseVolume(1), restoredFrom(id)))+snapshot, "restore_from")
		w.Fails(minitf.Import(w.Context(), w.State, w.Provider, data, id), "is a snapshot")

		backup, err := w.cloud.AddBackup(id)
		w.Must(err)
		w.Converge(small(kept) + snapshot + hcl(data, "size = 1", argument("backup_id", backup)))
		if all := w.cloud.Snapshots(); len(all) != 1 {
			t.Errorf("a volume from a snapshot's backup counts as a snapshot: %+v", all)
		}
	})
}

func TestASnapshotIsRestoredOnlyInItsZone(t *testing.T) {
	const east = "east"
	inProcess(t, stacksim.Options{VolumeZones: []string{stacksim.Zone, east}, OtherServerZones: []string{east}},
		func(w *world) {
			snapshot, id := w.takeSnapshot(small(blank(1, labelled)), "data")
			other := otherServer(argument("availability_zone", east), blank(1, restoredFrom(id)))
			w.expectWarning(w.Plan(small(blank(1, labelled))+snapshot+other), "cannot be restored here")
		})
}

func TestAVolumeThatIsAttachedAcrossZonesIsRestored(t *testing.T) {
	const east = "east"
	inProcess(t, stacksim.Options{VolumeZones: []string{stacksim.Zone, east}, OtherServerZones: []string{east}},
		func(w *world) {
			rest := argument("availability_zone", east) + "\n" + discarding("delete")
			snapshot, id := w.takeSnapshot(small(blank(1, labelled), rest), "data")
			if zone := w.cinderShows(id, "availability_zone"); zone == east {
				t.Fatalf("the snapshot is in its server's zone")
			}
			w.Converge(small(blank(1, labelled, restoredFrom(id)), rest) + snapshot)
			w.expectVolume(w.firstVolume(vm), "first")
		})
}

func TestABlockFromACinderSnapshotOfItsOwnVolume(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small(blank(1, labelled, dies)))
		w.writeAll("first")
		old := w.firstVolume(vm)
		fromIt := dataFrom("snapshot", w.nativeSnapshot(old), labelled, dies, "volume_size = 1")
		w.writeAll("second")
		w.expectRefusedAtPlan(small(fromIt, discarding("delete")), "deletes no volume that has a snapshot")
		w.Converge(small(fromIt, discarding("keep")))
		w.expectVolume(w.firstVolume(vm), "first")
		w.expectVolume(old, "second")
	})
	inProcess(t, stacksim.Options{}, func(w *world) {
		boot := func(kind, id string) string {
			return smallServer(block("block_device", argument("source_type", kind), argument("uuid", id),
				`destination_type = "volume"`, "volume_size = 2", dies))
		}
		w.Converge(boot("image", firstImage))
		w.writeAll("first")
		w.expectWarning(w.Converge(boot("snapshot", w.nativeSnapshot(w.firstVolume(vm)))), "is left behind")
		w.expectVolume(w.firstVolume(vm), "first")
	})
}

func TestCopiesAndRestoresCountTowardsTheQuota(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		policy := block("disk_policy", `on_discard = "delete"`, `snapshot_before = "loss"`)
		boot := bootBlock("volume", firstImage, "volume_size = 2")
		snapshot, id := w.takeSnapshot(smallServer(boot, blank(3, labelled, dies), policy), "data")
		w.cloud.SetQuota(stacksim.Quota{GiB: 8})
		w.expectWarning(w.Plan(smallServer(boot, policy)+snapshot), "needs 3 more")
		restored := blank(3, labelled, dies, restoredFrom(id))
		w.expectWarning(w.Plan(smallServer(boot, restored, policy)+snapshot), "needs 6 more")
		w.expectWarning(w.Plan(snapshot), "does not fit the quota")
		w.Fails(w.Apply(snapshot), "nothing was changed")
		w.expectVolume(w.Get(vm, "block_device.1.volume_id"), "second")
	})
}

func TestAVolumeIsCopiedBeforeItGrowsOrGoes(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		policy := block("disk_policy", `snapshot_before = "change"`)
		w.Converge(hcl(data, "size = 1", policy))
		w.writeAll("first")
		w.Converge(hcl(data, "size = 2", policy))
		w.writeAll("second")
		w.Converge("")
		if all := w.cloud.Snapshots(); len(all) != 2 || all[0].Contents != "first" || all[1].Contents != "second" {
			t.Errorf("the snapshots are %+v", all)
		}
	})
}

func TestWhatCinderCannotCopy(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small(blank(1, labelled), block("disk_policy", `snapshot_before = "loss"`)))
		w.expectRefusedAtPlan("", "it is a local disk")
		shelved := small(blank(1, labelled), `power_state = "shelved_offloaded"`)
		w.Converge(shelved)
		w.expectRefusedAtPlan(shelved+w.snapshotOf("data"), "while its server is shelved")
	})
	inProcess(t, stacksim.Options{GenericNFS: true}, func(w *world) {
		w.Converge(small(blank(1, labelled)))
		w.Fails(w.Apply(small(blank(1, labelled))+w.snapshotOf("data")), "only while it is detached")
		if left := w.cloud.Snapshots(); len(left) > 0 {
			t.Errorf("%+v is left", left)
		}
	})
}

func TestOnlyALabelThatCinderTakesIsStored(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		long := strings.Repeat("x", 256)
		built := blank(1, argument("label", long+"1")) + blank(1, `label = "it's"`)
		w.Converge(small(built))
		w.Converge(small(built, blank(1, argument("label", long+"2")), blank(1, `label = "added"`)))
		for path, want := range map[string]string{"0": "", "1": "it's", "2": "", "3": "added"} {
			volume := w.outside("GET", "/volume/v3/volumes/"+w.Get(vm, "block_device."+path+".volume_id"), nil)
			if got, _ := volume.Get("volume.metadata.multidisk_label").Raw.(string); got != want {
				t.Errorf("block %s has the stored label %q, want %q", path, got, want)
			}
		}
	})
}
