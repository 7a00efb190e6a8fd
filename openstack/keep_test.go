package openstack_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const otherVM = serverType + ".other"

func keptAs(name string, gib int, lines ...string) string {
	return blank(gib, append(lines, "keep_as = "+acctest.Quote(name))...)
}

func otherServer(parts ...string) string {
	return strings.Replace(small(parts...), `"vm"`, `"other"`, 1)
}

func (w *world) firstVolume(address string) string { return w.Get(address, "block_device.0.volume_id") }

func (w *world) setMetadata(id string, metadata object) {
	w.outside("POST", "/volume/v3/volumes/"+id+"/metadata", object{"metadata": metadata})
}

func (w *world) cinderShows(id, path string) string {
	return w.outside("GET", "/volume/v3/volumes/"+id, nil).Get("volume." + path).String()
}

func (w *world) expectVolumeOn(id, address string) {
	w.Helper()
	if got := w.cinderShows(id, "attachments.0.server_id"); got != w.Get(address, "id") {
		w.Fatalf("volume %s is on %s, want it on %s", id, got, address)
	}
}

func TestNamesThatLookAlikeAreOtherVolumes(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		var blocks []string
		for _, name := range []string{"data", "Data", "dat*", "it's", `a\b`, `"data"`, "dätä"} {
			blocks = append(blocks, keptAs(name, 1))
		}
		ids := func() (all []string) {
			for i := range blocks {
				all = append(all, w.Get(vm, fmt.Sprintf("block_device.%d.volume_id", i)))
			}
			return all
		}
		w.Converge(small(blocks...))
		before := ids()
		w.taint(vm)
		w.Converge(small(blocks...))
		if !slices.Equal(ids(), before) || len(w.cloud.Disks()) != len(blocks)+1 {
			t.Errorf("the volumes %q are now %q, of %+v", before, ids(), w.cloud.Disks())
		}
	})
}

func TestAKeptVolumeGetsItsBlocksTypeAndCountsOnlyItsGrowth(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small(keptAs("data", 3)))
		id := w.firstVolume(vm)
		w.cloud.SetQuota(stacksim.Quota{GiB: 5, Volumes: 1})
		const next = `user_data = "next"`
		w.expectWarning(w.Plan(small(next, keptAs("data", 6))), "needs 3 more")
		w.expectRefusedAtPlan(small(next, keptAs("data", 3, typed("gold"))), `"gold" does not exist`)

		// Its source is not used, and so need not exist.
		config := small(next, dataFrom("image", nowhere, "volume_size = 5", `keep_as = "data"`, typed("fast")))
		if warnings := strings.Join(w.Converge(config).Warnings, "\n"); strings.Contains(warnings, "quota") {
			t.Errorf("the plan warns: %s", warnings)
		}
		w.expectVolumeOn(id, vm)
		if got := w.cinderShows(id, "volume_type") + " " + w.cinderShows(id, "size"); got != "fast 5" {
			t.Errorf("the volume is %s", got)
		}
		w.reimport(vm)
		w.Converge(config)
		w.expectVolumeOn(id, vm)
	})
}

func TestAnImportedServerWithAKeptVolumePlansNothing(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		config := smallServer(bootVolume(firstImage), keptAs("data", 3))
		w.Converge(config)
		w.reimport(vm)
		w.EmptyPlan(config)
	})
}

func TestAServerGoesToTheZoneOfItsKeptVolume(t *testing.T) {
	const east = "east"
	zones := stacksim.Options{
		VolumeZones: []string{stacksim.Zone, east}, OtherServerZones: []string{east}, NoCrossZoneAttach: true,
	}
	inProcess(t, zones, func(w *world) {
		w.Converge(small(argument("availability_zone", east), keptAs("data", 1)))
		elsewhere := small(argument("availability_zone", stacksim.Zone), keptAs("data", 1))
		w.expectRefusedAtPlan(elsewhere, `in the zone "east"`)
		w.taint(vm)
		w.Converge(small(keptAs("log", 1), keptAs("data", 1)))
		got := w.Get(vm, "availability_zone") + " " + w.cinderShows(w.firstVolume(vm), "availability_zone")
		if got != "east east" {
			t.Errorf("the server and its new volume are in %s", got)
		}
	})
	// Nova makes this volume in Cinder's default zone, and attaches it across zones.
	zones.NoCrossZoneAttach = false
	inProcess(t, zones, func(w *world) {
		w.Converge(small(argument("availability_zone", east), blank(1)))
		id, config := w.firstVolume(vm), small(argument("availability_zone", east), keptAs("data", 1))
		w.Converge(config)
		w.taint(vm)
		w.Converge(config)
		w.expectVolumeOn(id, vm)
	})
}

func TestAServerIsReplacedToJoinAKeptVolumeInItsZone(t *testing.T) {
	zones := stacksim.Options{
		VolumeZones: []string{stacksim.Zone, "east"}, OtherServerZones: []string{"east"}, NoCrossZoneAttach: true,
	}
	inProcess(t, zones, func(w *world) {
		there := small(argument("availability_zone", "east"), keptAs("data", 1))
		w.Converge(there)
		id := w.firstVolume(vm)
		w.Converge(small(argument("availability_zone", stacksim.Zone)))
		w.Converge(there)
		w.expectVolumeOn(id, vm)
	})
}

func TestThePlanLeavesOpenTheSizeOfAKeptVolumeThatIsGrowing(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small(keptAs("data", 1)))
		id := w.firstVolume(vm)
		w.Converge(small())
		w.cloud.Core().SetPace(time.Hour, sim.GrowDisk)
		body := strings.NewReader(`{"os-extend": {"new_size": 2}}`)
		extend := httptest.NewRequest(http.MethodPost, "/volume/v3/volumes/"+id+"/action", body)
		extend.Header.Set("X-Auth-Token", w.cloud.Token())
		w.cloud.ServeHTTP(httptest.NewRecorder(), extend)
		planned := w.Plan(small(keptAs("data", 2))).Planned[vm].Attributes()
		if got := (acctest.Value{Raw: planned}).Get("disk_changes.0.from_mib"); got.String() != minitf.KnownAfterApply {
			t.Errorf("the plan says that the volume has %s MiB", got)
		}
	})
}

func TestAKeptVolumeDoesNotStayBehindInAnotherRegion(t *testing.T) {
	inProcess(t, stacksim.Options{Regions: []string{"RegionOne", "RegionTwo"}}, func(w *world) {
		w.Converge(small(keptAs("data", 1)))
		w.expectRefusedAtPlan(small(`region = "RegionTwo"`, keptAs("data", 1)), "cannot follow the server")
		w.Converge(small(keptAs("data", 1)) + otherServer(`region = "RegionTwo"`, keptAs("data", 1)))
	})
}

func TestAServerThatSetAVolumeAsideStillHoldsIt(t *testing.T) {
	for name, setAside := range map[string]func(w *world){
		"shelved": func(w *world) { w.Converge(small(shelved, keptAs("data", 1))) },
		"growing offline": func(w *world) {
			id := w.firstVolume(vm)
			w.setMetadata(id, object{"multidisk_reattach": fmt.Sprintf(`{"server": %q, "size": 1}`, w.Get(vm, "id"))})
			w.outside("DELETE", "/compute/v2.1/servers/"+w.Get(vm, "id")+"/os-volume_attachments/"+id, nil)
			w.cloud.Core().Settle()
		},
	} {
		t.Run(name, func(t *testing.T) {
			inProcess(t, stacksim.Options{}, func(w *world) {
				w.Converge(small(keptAs("data", 1)))
				holder := w.Get(vm, "id")
				setAside(w)
				delete(w.State, vm)
				w.expectRefusedAtPlan(otherServer(keptAs("data", 2)), `the VM "db" (id `+holder)
				w.Must(w.cloud.DeleteVM(holder))
				w.Converge(otherServer(keptAs("data", 2)))
			})
		})
	}
}

func TestOnlyAVolumeThatWasNeverUsedIsMadeAgain(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		failed := w.looseVolume(1)
		w.setMetadata(failed, object{"multidisk_keep_as": "data", "multidisk_marker": "multidisk-earlier"})
		w.Must(w.cloud.SetVolumeStatus(failed, "error"))
		w.Converge(small(keptAs("data", 1)))
		id := w.firstVolume(vm)
		if id == failed || len(w.cloud.Disks()) != 2 {
			t.Fatalf("the cloud has %+v", w.cloud.Disks())
		}

		w.Converge(small())
		w.Must(w.cloud.SetVolumeStatus(id, "error"))
		w.expectRefusedAtPlan(small(keptAs("data", 1)), "is in status error")
		w.setMetadata(w.looseVolume(1), object{"multidisk_keep_as": "data"})
		w.expectRefusedAtPlan(small(keptAs("data", 1)), `2 disks are kept as "data"`)
	})
}

func TestABlankBootVolumeCanBeKept(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(smallServer(strings.Replace(keptAs("root", 1), "boot_index = -1", "boot_index = 0", 1)))
		if disks := w.cloud.Disks(); len(disks) != 1 || !disks[0].Boot {
			t.Errorf("the cloud has %+v", disks)
		}
	})
}

func TestAVolumeResourceLeavesANameAlone(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(sized(1))
		id := w.Get(data, "id")
		w.setMetadata(id, object{"multidisk_keep_as": "data", "multidisk_last_server": nowhere})
		w.EmptyPlan(sized(1))
		w.Converge(sized(1, `metadata = { a = "b" }`))
		w.expectRefusedAtPlan("", `is kept as "data"`)
		w.expectRefusedAtPlan(sized(1, `image_id = "lab-image"`), `is kept as "data"`)
		w.expectRefusedAtPlan(sized(1, `metadata = { multidisk_keep_as = "b" }`), "the provider's own")

		backup, err := w.cloud.AddBackup(id)
		w.Must(err)
		restored := hcl(volumeType+".restored", "size = 1", argument("backup_id", backup), `metadata = { a = "b" }`)
		w.Converge(sized(1, `metadata = { a = "b" }`) + restored)
		if name := w.cinderShows(w.Get(volumeType+".restored", "id"), "metadata.multidisk_keep_as"); name == "data" {
			t.Error("the restored volume has the name too")
		}
		w.taint(data)
		w.Fails(w.Apply(sized(1)+restored), `is kept as "data"`)
	})
}

func TestAVolumeNamedByIDMovesInOneApply(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		id := w.looseVolume(1)
		named := dataFrom("volume", id)
		w.Converge(small(named))
		w.Converge(small() + otherServer(named, blank(2)))
		w.expectVolumeOn(id, otherVM)
		w.Converge(small(named, blank(3)) + otherServer(blank(2)))
		w.expectVolumeOn(id, vm)
		w.Converge(small(blank(3)) + otherServer(named))
		w.expectVolumeOn(id, otherVM)

		before := len(w.cloud.Core().Requests())
		w.Fails(w.Apply(small(named)+otherServer(named)), "is not taken from it")
		sent := w.cloud.Core().Requests()[before:]
		if slices.ContainsFunc(sent, func(r sim.Request) bool { return r.Kind.IsWrite() }) {
			t.Error("the apply wrote to the cloud")
		}
	})
}

func TestAReleasedVolumeThatABlockHadAddedNeedsAdoptID(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small())
		w.Converge(small(blank(1)))
		id := w.firstVolume(vm)
		w.Converge(small(block("disk_policy", `on_discard = "release"`)))
		w.expectRefusedAtPlan(small(dataFrom("volume", id)), "adopt_id")
		w.Converge(small(dataFrom("volume", id, argument("adopt_id", id))))
		if w.firstVolume(vm) != id || slices.ContainsFunc(w.cloud.Core().Requests(), ofKind(sim.DetachDisk)) {
			t.Errorf("the block has %s, and the cloud %+v", w.firstVolume(vm), w.cloud.Disks())
		}
	})
}

func TestTheDataSourceFindsAKeptVolumeByItsName(t *testing.T) {
	e, _ := simulated(t, stacksim.Options{})
	source := block(`data "`+volumeType+`" "kept"`,
		"provider = multidisk", `metadata = { multidisk_keep_as = "data" }`, "depends_on = ["+vm+"]")
	e.Apply(server(e, keptAs("data", 1)) + source)
	expect(e, e.State("data."+volumeType+".kept"), map[string]string{
		"id":       e.State(vm).Get("block_device.0.volume_id").String(),
		"metadata": `{"multidisk_keep_as":"data"}`,
	})
}

func TestAKeptVolumeThatWouldDieStopsADestroy(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small(blank(1, "delete_on_termination = true")))
		id := w.firstVolume(vm)
		w.setMetadata(id, object{"multidisk_keep_as": "data"})
		w.expectRefusedAtPlan("", "would delete it with its VM")
		w.Converge(small(keptAs("data", 1)))
		w.Converge("")
		if got := w.cinderShows(id, "status"); got != "available" {
			t.Errorf("the volume is %s", got)
		}
	})
}

func TestAVolumeThatHasLostItsNameStopsAReplacement(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		config := small(keptAs("data", 1))
		w.Converge(config)
		id := w.firstVolume(vm)
		w.outside("DELETE", "/volume/v3/volumes/"+id+"/metadata/multidisk_keep_as", nil)
		w.expectRefusedAtPlan(small(`user_data = "new"`, keptAs("data", 1)), "Apply keep_as first")
		w.Converge(config)
		w.taint(vm)
		w.Converge(config)
		w.expectVolumeOn(id, vm)
	})
}

func TestANovaThatCannotClearTheDeleteFlagNamesNoVolume(t *testing.T) {
	inProcess(t, stacksim.Options{MaxCompute: "2.79"}, func(w *world) {
		w.Converge(small(blank(1, "delete_on_termination = true")))
		w.expectRefusedAtPlan(small(keptAs("data", 1)), "2.85")
	})
}
