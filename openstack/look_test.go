package openstack_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func (w *world) expectNames(names ...string) {
	w.Helper()
	for i, want := range names {
		if name, _ := w.cloud.Shows(w.blockVolume(i).Identity); name != want {
			w.Errorf("the volume of block %d is named %q, want %q", i, name, want)
		}
	}
}

func TestNewVolumesAreNamedAndOthersKeepTheirNames(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		own := w.looseVolume(1)
		blocks := []string{bootVolume(firstImage), blank(3, `label = "data"`),
			blank(4, `volume_name = "orders"`, `volume_metadata = { role = "", team = "x" }`), dataFrom("volume", own)}
		ownName, _ := w.cloud.Shows(w.volumeOf(own).Identity)
		w.Converge(smallServer(blocks...))
		w.expectNames("db-boot", "db-data", "orders", ownName)

		id := w.blockVolume(2).ID
		w.setMetadata(id, object{"team": "y", "backup": "daily"})
		blocks[1] = blank(3, `label = "data"`, `volume_metadata = { a = "b" }`)
		w.Converge(strings.Replace(smallServer(append(blocks, blank(5, `label = "logs"`))...), `"db"`, `"pg"`, 1))
		w.expectNames("db-boot", "db-data", "orders", ownName, "pg-logs")
		_, metadata := w.cloud.Shows(w.blockVolume(2).Identity)
		if role, has := metadata["role"]; !has || role != "" || metadata["team"] != "x" || metadata["backup"] != "daily" {
			t.Errorf("the metadata is %q", metadata)
		}
	})
}

func TestARoleThatMayNotRenameFailsOnlyACreateThatAsksForAName(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.cloud.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool {
			return strings.HasPrefix(r.Call, http.MethodPut)
		}})
		w.Converge(small(blank(3, `label = "data"`, `volume_metadata = { a = "b" }`)))
		if _, metadata := w.cloud.Shows(w.blockVolume(0).Identity); metadata["a"] != "b" || metadata["multidisk_label"] != "data" {
			t.Errorf("the metadata is %q", metadata)
		}
		w.Converge("")
		w.Fails(w.Apply(small(blank(3, `volume_name = "orders"`))), "volume_name")
	})
}

func TestWhatCinderCannotStoreIsRefusedAtPlan(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		for line, says := range map[string]string{
			`volume_name = "🐘"`:                                            "U+FFFF",
			`volume_metadata = { a = "🐘" }`:                                "U+FFFF",
			`volume_metadata = { "é" = "x" }`:                              "ASCII",
			`volume_metadata = { readonly = "True" }`:                      "Cinder's or the provider's own",
			`volume_metadata = { a = "` + strings.Repeat("x", 256) + `" }`: "too long",
		} {
			w.Fails(w.Plan(small(blank(3, line))), says)
		}
		w.Converge(small(blank(3, `label = "🐘`+strings.Repeat("x", 253)+`data"`)))
		w.expectNames(strings.Repeat("x", 251) + "data")
	})
}

func TestGuestPathFollowsTheBus(t *testing.T) {
	for bus, want := range map[string]func(id string) string{
		"virtio": func(id string) string { return "/dev/disk/by-id/virtio-" + id[:20] },
		"scsi":   func(id string) string { return "/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_" + id },
		"sata":   nil, "ide": nil,
	} {
		inProcess(t, stacksim.Options{}, func(w *world) {
			config := small(blank(3, argument("disk_bus", bus), `device_type = "disk"`)) + sized(1)
			w.Converge(config)
			got := w.Get(vm, "block_device.0.guest_path")
			if want == nil && strings.Contains(got, "/") || want != nil && got != want(w.blockVolume(0).ID) {
				t.Errorf("on %s the path is %q", bus, got)
			}
			w.Converge(config + w.link())
			if got := w.Get(link, "guest_path"); got != "/dev/disk/by-id/virtio-"+w.Get(data, "id")[:20] {
				t.Errorf("the attachment's path is %q", got)
			}
		})
	}
}

func TestAPlanDeletesNoVolumeThatHasCindersSnapshots(t *testing.T) {
	// One is asked about directly, and the other is found in the list of all snapshots.
	for _, index := range []int{0, 7} {
		inProcess(t, stacksim.Options{}, func(w *world) {
			var blocks []string
			for gib := range 8 {
				blocks = append(blocks, blank(gib+1, "delete_on_termination = true"))
			}
			w.Converge(small(blocks...))
			w.nativeSnapshot(w.blockVolume(index).ID)
			w.Fails(w.Plan(small(block("disk_policy", `on_discard = "delete"`))), "has snapshots")
			w.Converge(small(block("disk_policy", `on_discard = "keep"`)))
		})
	}
}

func TestASnapshotTakenAfterThePlanKeepsItsVolumeAttached(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small(blank(1, dies)))
		before := w.blockVolume(0)
		saved := minitf.Save(w.Context(), w.State, w.Provider, small(discarding("delete")))
		w.nativeSnapshot(before.ID)
		w.Fails(saved.Apply(w.Context(), 1), "while it has snapshots")
		if now := w.volumeOf(before.ID); now != before {
			t.Errorf("the volume is %+v", now)
		}
	})
}
