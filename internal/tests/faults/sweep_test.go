package faults_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// Outside a soak, each cloud gets this many runs of each operation, and of each journey.
const (
	sampleSize        = 25
	journeySampleSize = 8
)

const fresh = acctest.Fresh

// operation is an apply to fail. Its VM starts with disks of 10, 3, 4 and 5 GiB.
type operation struct {
	name string
	// vm is what it applies; nil destroys.
	vm *acctest.VM
	// from gives each block's disk before, or fresh.
	from []int
	// kept lists the disks that are detached and live on.
	kept []int
}

var (
	start      = acctest.VM{Disks: acctest.Sizes(3, 4, 5)}
	operations = []operation{
		{name: "create", vm: &start, from: []int{fresh, fresh, fresh, fresh}},
		{name: "grow two", vm: &acctest.VM{Disks: acctest.Sizes(6, 7, 5)}, from: []int{0, 1, 2, 3}},
		{name: "add", vm: &acctest.VM{Disks: acctest.Sizes(3, 4, 5, 6)}, from: []int{0, 1, 2, 3, fresh}},
		{name: "remove", vm: &acctest.VM{Policy: `on_discard = "delete"`, Disks: []acctest.Disk{{GiB: 3}, {GiB: 5, Slot: 'd'}}}, from: []int{0, 1, 3}},
		{name: "mixed", vm: &acctest.VM{Policy: `on_discard = "keep"`, Boot: acctest.Disk{GiB: 12}, Large: true, Disks: []acctest.Disk{
			{GiB: 5, Slot: 'd'}, {GiB: 6, Slot: 'e', OtherSource: true}, {GiB: 3, Slot: 'b'},
		}}, from: []int{0, 3, fresh, 1}, kept: []int{2}},
		{name: "destroy"},
	}
)

// run takes an operation through a mishap at its nth request and through the
// apply after it. It returns the requests of the first.
func (op operation) run(t *testing.T, cloud *acctest.Cloud, mishap sim.Fault, n int) (requests []sim.Request) {
	synctest.Test(t, func(t *testing.T) {
		w, config := newWorld(t, cloud), ""
		var owned []sim.Disk
		if op.name != "create" {
			w.apply(t.Context(), cloud.Config("db", start))
			owned = w.fill()
		}
		if op.vm != nil {
			config = cloud.Config("db", *op.vm)
		}
		before := len(w.sim.Core().Requests())
		result := w.applyWith(config, mishap, n)
		requests = w.sim.Core().Requests()[before:]

		op.expectNoLoss(w, owned)
		w.expectNoneForgotten(owned)
		if sawTheEnd(mishap) && op.vm != nil {
			w.expectNoFalseClaim()
		}
		if vms := w.sim.VMs(); len(vms) > 1 || len(vms) == 1 && vms[0].ID != w.vm().Get("id").String() {
			w.fail("the cloud has the VMs %+v, and state has %q", vms, w.vm().Get("id"))
		}
		if len(result.Errors) == 0 && mishap != kill {
			op.expectResult(w, owned, sim.NoFault)
		}

		w.heal()
		w.converge(config)
		w.sim.Core().Settle()
		op.expectResult(w, owned, mishap)
	})
	return requests
}

func (op operation) expectNoLoss(w *world, owned []sim.Disk) {
	w.Helper()
	for i, disk := range owned {
		if (slices.Contains(op.from, i) || slices.Contains(op.kept, i)) && w.holders(disk.Identity) == 0 {
			w.fail("the data of disk %d is lost", disk.Identity)
		}
	}
}

// expectResult checks that the cloud shows the whole operation, and nothing twice.
func (op operation) expectResult(w *world, owned []sim.Disk, after sim.Fault) {
	w.Helper()
	op.expectNoLoss(w, owned)
	disks, vms := w.blockDisks(), w.sim.VMs()
	if op.vm == nil {
		w.sim.Core().Settle() // a VM's disks may go just after it
	}
	if len(disks) != len(op.from) || len(w.sim.Disks()) != len(op.from)+len(op.kept)+op.leftovers(w, owned, after) || len(vms) != min(len(op.from), 1) {
		w.fail("want %d blocks and %d kept disks; the VMs are %+v", len(op.from), len(op.kept), vms)
	}
	for i, disk := range disks {
		block := append([]acctest.Disk{{GiB: max(op.vm.Boot.GiB, 10)}}, op.vm.Disks...)[i]
		was := slices.IndexFunc(owned, func(d sim.Disk) bool { return d.Identity == disk.Identity })
		if was != op.from[i] || disk.MiB != int64(block.GiB)*1024 || !disk.DiesWithVM || was != fresh && disk.Contents != contents(disk.Identity) {
			w.fail("block %d has %+v, want disk %d with %d GiB", i, disk, op.from[i], block.GiB)
		}
	}
	if len(vms) > 0 && !vms[0].Running {
		w.fail("the VM is not running")
	}
}

// leftovers counts the detached disks that a mishap may leave beyond the plan.
func (op operation) leftovers(w *world, owned []sim.Disk, after sim.Fault) (n int) {
	for i, disk := range owned {
		if op.vm != nil && !slices.Contains(op.from, i) {
			n += w.leftovers(disk.Identity, slices.Contains(op.kept, i), after)
		}
	}
	return n
}

func TestFaultSweep(t *testing.T) {
	eachCloud(t, func(t *testing.T, cloud *acctest.Cloud) {
		for _, op := range operations {
			t.Run(op.name, func(t *testing.T) {
				// Terraform saves nothing of a create until it returns, so no provider can remember that VM.
				sweep(t, sampleSize, op.name != "create", func(t *testing.T, mishap sim.Fault, n int) []sim.Request {
					return op.run(t, cloud, mishap, n)
				})
			})
		}
	})
}

// sweep runs an apply without a mishap, and then with each mishap at each of its requests.
func sweep(t *testing.T, sample int, kills bool, run func(t *testing.T, mishap sim.Fault, n int) []sim.Request) {
	t.Parallel()
	type strike struct {
		mishap sim.Fault
		n      int
	}
	var strikes []strike
	requests := run(t, sim.NoFault, 1)
	for i, request := range requests {
		for _, mishap := range mishaps {
			if canMeet(mishap, request) && (kills || mishap != kill) {
				strikes = append(strikes, strike{mishap, i + 1})
			}
		}
	}
	if !soak {
		random := rand.New(rand.NewPCG(seed, 0))
		random.Shuffle(len(strikes), func(i, j int) { strikes[i], strikes[j] = strikes[j], strikes[i] })
		strikes = strikes[:min(sample, len(strikes))]
	}
	for _, s := range strikes {
		t.Run(fmt.Sprintf("%s at %d", s.mishap, s.n), func(t *testing.T) { run(t, s.mishap, s.n) })
	}
	t.Logf("%d requests, %d runs", len(requests), len(strikes))
}

func canMeet(mishap sim.Fault, request sim.Request) bool {
	switch mishap {
	case sim.WorkFails, sim.WorkVanishes:
		return request.Kind.IsWrite()
	case sim.EmptyList:
		return request.Kind == sim.Read
	default:
		return true
	}
}
