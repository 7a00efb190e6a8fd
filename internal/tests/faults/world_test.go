package faults_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var (
	soak = os.Getenv("MULTIDISK_SOAK") != ""
	seed = uint64(1)
)

func TestMain(m *testing.M) {
	if chosen, err := strconv.ParseUint(os.Getenv("MULTIDISK_SEED"), 10, 64); err == nil {
		seed = chosen
	}
	acctest.InProcess(m)
}

// world is a simulator and a state. It lives in a synctest bubble.
type world struct {
	*testing.T
	cloud *acctest.Cloud
	sim   sim.Cloud
	state minitf.State
	// story is what has happened, for a failure to tell.
	story []string
}

func newWorld(t *testing.T, cloud *acctest.Cloud) *world {
	w := &world{T: t, cloud: cloud, sim: cloud.NewSim()}
	w.sim.Core().SetShuffle(true)
	return w
}

func (w *world) fail(format string, args ...any) {
	w.Helper()
	w.Fatalf("%s\n\nafter:\n%s\n\ndisks: %+v\nblocks: %s", fmt.Sprintf(format, args...),
		strings.Join(w.story[max(0, len(w.story)-12):], "\n"), w.sim.Disks(), w.vm().Get(w.cloud.Blocks))
}

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf(format, args...))
}

func (w *world) online(ctx context.Context) context.Context {
	return httpclient.WithNetwork(ctx, sim.Network{Handler: w.sim})
}

func (w *world) apply(ctx context.Context, config string) minitf.Result {
	result := minitf.Apply(w.online(ctx), w.state, "", config)
	w.state = result.State
	w.tell("apply %v: %q", result.Actions, result.Errors)
	return result
}

// converge checks that one apply without faults leaves an empty plan.
func (w *world) converge(config string) {
	w.Helper()
	if result := w.apply(w.Context(), config); len(result.Errors) > 0 {
		w.fail("an apply without faults fails")
	}
	w.expectEmptyPlan(config)
}

func (w *world) expectEmptyPlan(config string) {
	w.Helper()
	if result := minitf.Plan(w.online(w.Context()), w.state, "", config); len(result.Errors) > 0 || len(result.Actions) > 0 {
		w.fail("the plan is not empty: %v %q %q", result.Actions, result.Errors, result.Warnings)
	}
}

// heal ends the faults, and does the repairs that take an administrator. Work
// under way goes on, so the next apply may meet it.
func (w *world) heal() {
	w.sim.Core().Heal()
	if cloud, ok := w.sim.(interface{ ResetVolumes() }); ok {
		cloud.ResetVolumes()
	}
}

func (w *world) vm() acctest.Value {
	return acctest.Value{Raw: w.state[w.cloud.Address()].Attributes()}
}

// blockDisks returns the disk of each block in state; the zero Disk if it is not attached.
func (w *world) blockDisks() (disks []sim.Disk) {
	vm, all := w.vm(), w.sim.Disks()
	for _, block := range vm.Get(w.cloud.Blocks).List() {
		disks = append(disks, sim.Disk{})
		for _, disk := range all {
			if disk.VM == vm.Get("id").String() && disk.ID == block.Get(w.cloud.DiskID).String() {
				disks[len(disks)-1] = disk
			}
		}
	}
	return disks
}

func contents(disk sim.Identity) string { return fmt.Sprint("data of disk ", disk) }

// fill writes to the disk of every block, and returns them.
func (w *world) fill() []sim.Disk {
	for _, disk := range w.blockDisks() {
		if err := w.sim.Write(disk.Identity, contents(disk.Identity)); err != nil {
			w.fail("a block has no disk: %v", err)
		}
	}
	return w.blockDisks()
}

func (w *world) disk(identity sim.Identity) sim.Disk {
	for _, disk := range w.sim.Disks() {
		if disk.Identity == identity {
			return disk
		}
	}
	return sim.Disk{}
}

// holders counts the disks and images that have a disk's data.
func (w *world) holders(identity sim.Identity) (n int) {
	for _, disk := range w.sim.Disks() {
		if disk.Contents == contents(identity) {
			n++
		}
	}
	return n
}

// expectNoneForgotten checks that each of the disks is in state if it is attached.
func (w *world) expectNoneForgotten(owned []sim.Disk) {
	w.Helper()
	inState := w.blockDisks()
	for _, was := range owned {
		if w.disk(was.Identity).VM != "" && !slices.ContainsFunc(inState, func(d sim.Disk) bool { return d.Identity == was.Identity }) {
			w.fail("disk %d is attached and has left the state", was.Identity)
		}
	}
}

// expectNoFalseClaim checks that state holds no disk and no size that the cloud lacks.
func (w *world) expectNoFalseClaim() {
	w.Helper()
	if w.state[w.cloud.Address()].Tainted {
		return // it is marked as not to be trusted, and the next apply replaces it
	}
	blocks := w.vm().Get(w.cloud.Blocks).List()
	for i, disk := range w.blockDisks() {
		if disk.Identity == 0 && w.sim.Core().Busy() {
			continue // the cloud shows a disk that is on its way in or out, and so must state
		} else if disk.Identity == 0 {
			w.fail("state claims block %d, whose disk is not attached", i)
		}
		for _, path := range []string{w.cloud.Size, w.cloud.RealSize} {
			if claimed, _ := blocks[i].Get(path).Raw.(float64); int64(claimed)*int64(w.cloud.Unit) > disk.MiB {
				w.fail("state claims a %s of %v for %+v", path, claimed, disk)
			}
		}
	}
}

// A mishap is one way for an apply to go wrong at one of its requests: a
// simulator's fault, or one of these.
const (
	// outage fails that request and every later one.
	outage sim.Fault = "outage"
	// interrupt is Ctrl-C while the cloud works on that request.
	interrupt sim.Fault = "interrupt"
	// kill ends the provider there, and nothing of the apply is saved.
	kill sim.Fault = "kill"
)

var mishaps = []sim.Fault{
	sim.ServerError, sim.LostReply, sim.Hang, sim.Throttle, sim.Garble, sim.WorkFails, sim.WorkVanishes,
	sim.Forbidden, sim.EmptyList, outage, interrupt, kill,
}

// applyWith applies a configuration with a mishap at its nth request, counted from 1.
func (w *world) applyWith(config string, mishap sim.Fault, n int) minitf.Result {
	w.Helper()
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	core, saved := w.sim.Core(), w.state
	before := len(core.Requests())
	var stopped time.Time
	switch mishap {
	case outage:
		core.Inject(sim.Rule{Fault: sim.ServerError, Skip: n - 1})
	case interrupt, kill:
		core.Inject(sim.Rule{Fault: sim.ServerError, Match: func(r sim.Request) bool {
			if r.Number == before+n {
				stopped = time.Now()
				cancel()
			}
			return mishap == kill && r.Number > before+n
		}})
	default:
		core.Inject(sim.Rule{Fault: mishap, Skip: n - 1, Times: 1})
	}
	result := w.apply(ctx, config)
	if requests := core.Requests(); len(requests) >= before+n {
		w.tell("  that was with %s at request %d, %s", mishap, n, requests[before+n-1].Call)
	}
	if mishap == kill && !stopped.IsZero() {
		w.state = saved
	}
	if mishap == interrupt && !stopped.IsZero() && time.Since(stopped) > 15*time.Second {
		w.fail("the apply went on for %s of virtual time after Ctrl-C", time.Since(stopped))
	}
	return result
}

// leftovers counts the copies of a removed disk that the manual owns up to. A kill
// between a detach and a delete leaves the volume, since nothing is saved. And an
// apply that stops while it saves a disk as an image leaves that image: the guest
// may have written since, so the next apply saves the disk again. So does a detach that
// fails after the save, which may have damaged the disk, and whose error says so.
func (w *world) leftovers(removed sim.Identity, kept bool, after sim.Fault) int {
	stopped := slices.Contains([]sim.Fault{kill, interrupt, outage, sim.Forbidden}, after) ||
		strings.Contains(strings.Join(w.story[max(0, len(w.story)-3):], ""), "so keep that image")
	switch holders := w.holders(removed); {
	case !kept && after == kill && holders == 1, kept && stopped && w.cloud == acctest.OpenNebula && holders == 2:
		return 1
	default:
		return 0
	}
}

// sawTheEnd reports whether the provider could read the cloud when an apply with that mishap ended.
func sawTheEnd(mishap sim.Fault) bool { return mishap != outage && mishap != kill }

func eachCloud(t *testing.T, test func(*testing.T, *acctest.Cloud)) {
	for _, cloud := range acctest.Clouds {
		t.Run(cloud.Name, func(t *testing.T) {
			t.Parallel()
			test(t, cloud)
		})
	}
}
