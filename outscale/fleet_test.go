package outscale_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

func fleetOf(vms int, parts ...string) string {
	var config strings.Builder
	for i := range vms {
		own := strings.ReplaceAll(strings.Join(parts, "\n"), "#", fmt.Sprint(i))
		config.WriteString(resource(fmt.Sprint("outscale_vm.vm", i), `image_id = "`+oscsim.Image+`"`, own))
	}
	return config.String()
}

func (w *world) disksOf(gib int64) (n int) {
	for _, disk := range w.cloud.Disks() {
		if disk.MiB == gib*1024 {
			n++
		}
	}
	return n
}

func TestAFleetSharesItsReadsAtALimitedPace(t *testing.T) {
	const vms = 60
	inProcess(t, func(w *world) {
		w.Converge(fleetOf(vms, dataOf(3)))
		w.Provider = strings.Replace(w.Provider, "{\n", "{\nmax_requests_per_second = 2\n", 1)
		saved := minitf.Save(w.Context(), w.State, w.Provider, fleetOf(vms, dataOf(8)))
		w.cloud.Core().SetPace(2 * time.Second)
		w.cloud.Core().SetLatency(50 * time.Millisecond)
		before, start := len(w.cloud.Core().Requests()), time.Now()
		result := saved.Apply(w.Context(), 50)
		reads := len(w.cloud.Core().Requests()) - before - vms
		w.Logf("%d reads in %s", reads, time.Since(start))
		if len(result.Errors) > 0 || w.disksOf(8) != vms || reads > 2*vms {
			w.Errorf("%d disks have grown, with %d reads and the errors %q", w.disksOf(8), reads, result.Errors)
		}
	})
}

func TestJoinedReadsNeitherLoseAVolumeNorHideAFailure(t *testing.T) {
	const vms = 16
	config := func(gib int) string { return fleetOf(vms, kept("db#", "/dev/sdb", fmt.Sprint("volume_size = ", gib))) }
	for _, fault := range []sim.Fault{sim.EmptyList, sim.ServerError, sim.Garble} {
		inProcess(t, func(w *world) {
			w.Converge(config(3))
			w.cloud.Core().Inject(sim.Rule{Fault: sim.WorkFails, Times: 1,
				Match: func(r sim.Request) bool { return r.Kind == sim.GrowDisk }})
			w.cloud.Core().Inject(sim.Rule{Fault: fault,
				Match: func(r sim.Request) bool { return !r.Kind.IsWrite() && r.Call != "ReadAccounts" && r.Number%7 == 0 }})
			result := w.Apply(config(8))
			if len(result.Errors) != 1 || w.disksOf(8) != vms-1 || len(w.State) != vms {
				w.Fatalf("%s: %d disks have grown, with the errors %q", fault, w.disksOf(8), result.Errors)
			}
			w.Fails(result, sim.FailureText)
			w.Converge("")
			w.Converge(config(8))
			if w.expectDisks(2 * vms); w.disksOf(8) != vms {
				w.Errorf("%s: the disks are %+v", fault, w.cloud.Disks())
			}
		})
	}
}
