package openstack_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func isList(r sim.Request) bool {
	return strings.HasSuffix(r.Call, "/volumes/detail") || strings.HasSuffix(r.Call, "/servers/detail")
}

func TestAFleetGrowsWhateverBefallsItsJoinedReads(t *testing.T) {
	const vms = 12
	fleet := func(sizes ...int) string {
		return acctest.OpenStack.Fleet(vms, acctest.VM{Disks: acctest.Sizes(sizes...)})
	}
	for _, fault := range []sim.Fault{sim.NoFault, sim.EmptyList, sim.ServerError, sim.Forbidden, sim.Garble, sim.Hang} {
		t.Run(string(fault), func(t *testing.T) {
			inProcess(t, stacksim.Options{}, func(w *world) {
				w.Converge(fleet(3, 4))
				w.fillDisks()
				core, before := w.cloud.Core(), w.cloud.Disks()
				var lists int
				var writing bool
				core.Inject(sim.Rule{Fault: fault, Match: func(r sim.Request) bool {
					writing = writing || r.Kind == sim.GrowDisk
					if writing && isList(r) {
						lists++
					}
					return writing && isList(r) && fault != sim.NoFault
				}})
				core.Inject(sim.Rule{Fault: sim.WorkVanishes, Match: ofKind(sim.GrowDisk), Skip: 5, Times: 1})
				result := w.Apply(fleet(7, 8))
				core.Heal()
				if lists == 0 || len(result.Errors) != 1 || !strings.Contains(result.Errors[0], "did not grow") {
					t.Fatalf("after %d lists the errors are %q", lists, result.Errors)
				}
				if again := w.Converge(fleet(7, 8)); len(again.Actions) != 1 {
					t.Errorf("the second apply has %v", again.Actions)
				}
				same := func(was, is sim.Disk) bool {
					grown := is.Boot || is.MiB == was.MiB+4<<10
					return is.Identity == was.Identity && is.VM == was.VM && is.Contents == "data" && grown
				}
				if now := w.cloud.Disks(); !slices.EqualFunc(before, now, same) {
					t.Errorf("the disks were %v and are %v", before, now)
				}
			})
		})
	}
}

func TestDisksThatGrowTogetherAreConfirmedTogether(t *testing.T) {
	// The second volume takes a minute longer, so the first one's action must not count for it.
	config := func(gib int, extra string) string {
		return small(blank(gib, `label = "a"`), blank(gib, `label = "b"`, `volume_metadata = { lab_slow_extend = 60 }`), extra)
	}
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(config(1, ""))
		if result := w.Converge(config(2, "")); strings.Contains(fmt.Sprint(result.Warnings), "not confirmed") {
			t.Errorf("the apply warns: %q", result.Warnings)
		}
		var finished int
		for _, a := range w.onServer("GET", "/os-instance-actions", nil).Get("instanceActions").List() {
			if a.Get("action").String() == "extend_volume" {
				finished++
			}
		}
		if finished != 2 {
			t.Errorf("the apply ended after %d of Nova's actions", finished)
		}

		const fails = "metadata = { lab_fail_extend = 1 }"
		w.Converge(config(2, fails))
		result := w.Apply(config(3, fails))
		for i := range 2 {
			w.Fails(result, "volume "+w.blockVolume(i).ID+" now has 3 GiB")
		}
	})
}

func TestAListedAttachmentThatIsGoneLeavesState(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		config := small()
		w.Converge(config)
		var volumes []string
		for i := range 12 {
			volumes = append(volumes, w.looseVolume(1))
			config += hcl(fmt.Sprintf("%s.n%02d", attachmentType, i),
				argument("instance_id", w.Get(vm, "id")), argument("volume_id", volumes[i]))
		}
		w.Converge(config)
		for _, id := range volumes[6:] {
			w.Must(w.cloud.DetachDisk(w.volumeOf(id).Identity))
		}
		if plan := w.Plan(config); len(plan.Actions) != 6 {
			t.Errorf("the plan has %v", plan.Actions)
		}
		w.Converge(config)
	})
}
