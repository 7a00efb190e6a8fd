package opennebula_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

const fleetSize = 30

// fleetOf gives each VM an ordinary disk and a kept one of a size.
func fleetOf(mib int, boot string) string {
	var config strings.Builder
	for i := range fleetSize {
		size := fmt.Sprint("; size = ", mib)
		config.WriteString(resource("opennebula_virtual_machine", fmt.Sprint("vm", i),
			fmt.Sprintf("name = \"db%d\"\ncpu = 1\nmemory = 128", i), discard,
			disks(boot, dataDisk+size+`; label = "a"`, fmt.Sprintf(`%s; keep_as = "k%d"`, dataDisk+size, i))))
	}
	return config.String()
}

// reads counts the reads that some work takes, by method.
func (w *world) reads(work func()) (total int, calls map[string]int) {
	before := len(w.one.Core().Requests())
	work()
	calls = map[string]int{}
	for _, r := range w.one.Core().Requests()[before:] {
		if r.Kind == sim.Read {
			total++
			calls[r.Call]++
		}
	}
	return total, calls
}

func TestAPlanAsksNothingThatItsRefreshHasRead(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(fleetOf(2048, bootDisk))
		for id := range 10 {
			w.Must(w.admin.Action(w.Context(), id, "poweroff"))
		}
		w.one.Core().Settle()
		w.Converge(fleetOf(2048, bootDisk))
		for what, config := range map[string]string{
			"no change": fleetOf(2048, bootDisk), "grow": fleetOf(4096, bootDisk), "replace": fleetOf(2048, "image_id = 3"),
		} {
			total, calls := w.reads(func() { equal(w, "errors", len(w.Plan(config).Errors), 0) })
			if total > 20 {
				w.Errorf("%s: %v", what, calls)
			}
		}
	})
}

func TestJoinedReadsNeverPassForAResult(t *testing.T) {
	joint := func(r sim.Request) bool { return r.Call == "one.vmpool.infoset" || r.Call == "one.imagepool.info" }
	for _, fault := range []sim.Fault{sim.EmptyList, sim.Garble, sim.Forbidden, sim.ServerError, sim.LostReply, sim.Throttle} {
		inProcess(t, func(w *world) {
			w.Converge(fleetOf(2048, bootDisk))
			for _, disk := range w.one.Disks() {
				w.Must(w.one.Write(disk.Identity, "rows"))
			}
			w.one.Core().Inject(sim.Rule{Fault: fault, Match: func(r sim.Request) bool { return joint(r) && r.Number%2 == 0 }})
			w.one.Core().Inject(sim.Rule{Fault: sim.WorkVanishes, Match: func(r sim.Request) bool {
				return r.Kind == sim.GrowDisk && r.VM == "20"
			}})
			_, calls := w.reads(func() { equal(w, "failures", len(w.Apply(fleetOf(4096, bootDisk)).Errors), 1) })
			if calls["one.vmpool.infoset"] == 0 {
				w.Errorf("%s: no read was joined: %v", fault, calls)
			}
			expect := func(failed string) {
				equal(w, "disks", len(w.one.Disks()), 3*fleetSize)
				for _, disk := range w.one.Disks() {
					if grown := !disk.Boot && disk.VM != failed; grown != (disk.MiB == 4096) || disk.Contents != "rows" {
						w.Errorf("%s: %+v", fault, disk)
					}
				}
			}
			expect("20")
			w.one.Core().Heal()
			w.Converge(fleetOf(4096, bootDisk))
			expect("")
		})
	}
}
