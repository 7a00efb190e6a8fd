package openstack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const nowhere = "99999999-9999-4999-8999-999999999999"

func dataFrom(kind, id string, lines ...string) string {
	return block("block_device", append(lines, argument("source_type", kind), argument("uuid", id),
		`destination_type = "volume"`, "boot_index = -1")...)
}

// expectRefusedAtPlan checks that an apply fails with a text, before any write.
func (w *world) expectRefusedAtPlan(config, text string) {
	w.Helper()
	before := len(w.cloud.Core().Requests())
	w.Fails(w.Apply(config), text)
	for _, request := range w.cloud.Core().Requests()[before:] {
		if !strings.HasPrefix(request.Call, "GET") && !strings.Contains(request.Call, "/identity/") {
			w.Errorf("for %q the provider sent %s", text, request.Call)
		}
	}
}

func (w *world) looseVolume(gib int) string {
	made := w.outside("POST", "/volume/v3/volumes", object{"volume": object{"size": gib}})
	w.cloud.Core().Settle()
	return made.Get("volume.id").String()
}

func TestADoomedServerReplacementFailsAtPlan(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		held := w.cloud.SeedVMs(1)[0]
		heldVolume, loose, broken := w.cloud.Disks()[1].ID, w.looseVolume(3), w.looseVolume(1)
		w.Must(w.cloud.SetVolumeStatus(broken, "error"))
		image := func(traits stacksim.Image) string { return w.cloud.AddImage(fmt.Sprint(traits), traits) }
		w.Converge(smallServer(bootVolume(firstImage)))

		other := bootVolume(secondImage)
		for says, config := range map[string]string{
			nowhere + `" does not exist`:               smallServer(bootVolume(nowhere)),
			"is in status queued":                      smallServer(bootVolume(image(stacksim.Image{Status: "queued"}))),
			"needs a disk of 5 GiB":                    smallServer(bootVolume(image(stacksim.Image{MinDiskGiB: 5}))),
			"needs a disk of 6 GiB":                    smallServer(bootVolume(image(stacksim.Image{VirtualGiB: 6}))),
			"needs 4096 MiB":                           smallServer(bootVolume(image(stacksim.Image{MinRAMMiB: 4096}))),
			`the flavor "lab.small" has 1 GiB`:         smallServer(bootBlock("local", image(stacksim.Image{MinDiskGiB: 2}))),
			`the flavor "lab.tiny" does not exist`:     strings.Replace(smallServer(other), "lab.small", "lab.tiny", 1),
			`the volume type "gold" does not exist`:    smallServer(other, blank(1, typed("gold"))),
			"the snapshot " + nowhere + " does not":    smallServer(other, dataFrom("snapshot", nowhere)),
			"the volume " + nowhere + " does not":      smallServer(other, dataFrom("volume", nowhere)),
			"is attached to server " + held:            smallServer(other, dataFrom("volume", heldVolume)),
			"is in status error":                       smallServer(other, dataFrom("volume", broken)),
			"the volume " + loose + " is not bootable": smallServer(rootFrom("volume", loose)),
		} {
			w.expectRefusedAtPlan(config, says)
		}
	})
}

func TestADoomedEditFailsAtPlan(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		large := w.cloud.AddImage("large", stacksim.Image{MinDiskGiB: 2})
		data := dataFrom("image", firstImage, "volume_size = 1", `label = "data"`)
		w.Converge(smallServer(`image_name = "lab-image"`, data))
		w.expectRefusedAtPlan(smallServer(`image_name = "lab-imag"`, data), `the image "lab-imag" does not exist`)
		w.expectRefusedAtPlan(smallServer(argument("image_id", nowhere), data), "does not exist")
		w.expectRefusedAtPlan(smallServer(`image_name = "large"`, data), "needs a disk of 2 GiB")
		w.expectRefusedAtPlan(small(strings.Replace(data, firstImage, nowhere, 1)), "does not exist")
		w.expectRefusedAtPlan(small(data, dataFrom("image", large, "volume_size = 1")), "needs a disk of 2 GiB")
		w.expectWarning(w.Plan(small(data, dataFrom("snapshot", nowhere))), "The apply may fail")
		// The flavor changes first.
		w.Converge(strings.Replace(smallServer(`image_name = "large"`, data), "lab.small", "lab.large", 1))
	})
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(smallServer(bootVolume(firstImage)))
		w.expectRefusedAtPlan(smallServer(rebuildPolicy, bootVolume(nowhere)), "does not exist")
		large := w.cloud.AddImage("large", stacksim.Image{VirtualGiB: 3})
		w.expectRefusedAtPlan(smallServer(rebuildPolicy, bootVolume(large)), "needs a disk of 3 GiB")
	})
}

func TestADoomedVolumeReplacementFailsAtPlan(t *testing.T) {
	inProcess(t, stacksim.Options{VolumeZones: []string{stacksim.Zone, stacksim.FarZone}}, func(w *world) {
		large := w.looseVolume(5)
		backup, err := w.cloud.AddBackup(large)
		w.Must(err)
		w.Converge(sized(2))
		for says, arguments := range map[string]string{
			`the image "debian" does not exist`: `image_id = "debian"`,
			"the snapshot " + nowhere:           argument("snapshot_id", nowhere),
			"the backup " + nowhere:             argument("backup_id", nowhere),
			"the volume " + nowhere:             argument("source_vol_id", nowhere),
			large + " has 5 GiB":                argument("source_vol_id", large),
			backup + " has 5 GiB":               argument("backup_id", backup),
			"before it is copied":               argument("source_vol_id", w.Get(data, "id")),
			`no availability zone "moon"`:       `availability_zone = "moon"`,
			"is not offered in":                 `image_id = "lab-image"; availability_zone = "nova"; ` + typed(stacksim.FarType),
		} {
			w.expectRefusedAtPlan(sized(2, strings.Split(arguments, "; ")...), says)
		}
	})
}

func TestASuccessorMayNameWhatItsPredecessorHolds(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		kept := dataFrom("volume", w.looseVolume(1))
		w.Converge(smallServer(bootVolume(firstImage), kept))
		w.Converge(smallServer(bootVolume(secondImage), kept))
		w.taint(vm)
		w.Converge(smallServer(bootVolume(secondImage), kept))
	})
}

func (w *world) taint(address string) {
	tainted := w.State[address]
	tainted.Tainted = true
	w.State[address] = tainted
}

func TestAMissingImageOnlyWarnsOfACreateButSparesATaintedServer(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.expectWarning(w.Plan(smallServer(bootVolume(nowhere))), nowhere+`" does not exist`)
		w.Converge(smallServer(bootVolume(firstImage)))
		w.taint(vm)
		w.expectRefusedAtPlan(smallServer(bootVolume(nowhere)), "it is not destroyed")
	})
}

func TestAForbiddenCheckIsSkipped(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(smallServer(bootVolume(firstImage)))
		w.cloud.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool {
			return strings.Contains(r.Call, "/images") || strings.Contains(r.Call, "quota") || strings.Contains(r.Call, "limits")
		}})
		w.Converge(smallServer(bootVolume(secondImage)))
	})
}

func TestAPlanAsksForEachSourceAndQuotaOnce(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		var config string
		for i := range 4 {
			config += strings.Replace(smallServer(bootVolume(firstImage), blank(1, typed("fast"))), `"vm"`, fmt.Sprintf(`"vm%d"`, i), 1)
		}
		w.Plan(config)
		asked := map[string]int{}
		for _, request := range w.cloud.Core().Requests() {
			if asked[request.Call]++; asked[request.Call] == 2 && !strings.Contains(request.Call, "/network/") {
				t.Errorf("%s is sent more than once", request.Call)
			}
		}
		if asked["GET /image/v2/images/"+firstImage] == 0 {
			t.Errorf("the image was not checked: %v", asked)
		}
	})
}

func TestAnAttachmentChecksItsEnds(t *testing.T) {
	inProcess(t, stacksim.Options{VolumeZones: []string{stacksim.Zone, stacksim.FarZone}}, func(w *world) {
		held := w.cloud.SeedVMs(1)[0]
		heldVolume := w.cloud.Disks()[1].ID
		ends := small() + sized(2, argument("availability_zone", stacksim.FarZone))
		w.Converge(ends)
		w.expectWarning(w.Converge(ends+w.link()), `is in the zone "far"`)
		for _, c := range []struct{ old, new, says string }{
			{w.Get(data, "id"), nowhere, "the volume " + nowhere + " does not exist"},
			{w.Get(vm, "id"), nowhere, "the server " + nowhere + " does not exist"},
			{w.Get(data, "id"), heldVolume, "is attached to server " + held},
		} {
			w.expectRefusedAtPlan(ends+strings.Replace(w.link(), c.old, c.new, 1), c.says)
		}
		w.Converge(ends + strings.Replace(w.link(), w.Get(vm, "id"), held, 1))
	})
}

func TestAShelvedServerTakesNoSharedVolume(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		shared := sized(1, typed("multiattach"))
		w.Converge(small(shelved) + shared)
		w.expectRefusedAtPlan(small(shelved)+shared+w.link(), "multiattach")
		w.expectRefusedAtPlan(small(shelved, dataFrom("volume", w.Get(data, "id")))+shared, "multiattach")
	})
}
