package bench_test

import (
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// realOpenStack is taken before TestMain hides it.
var realOpenStack = acctest.OpenStack.Variables()

func TestMain(m *testing.M) { acctest.InProcess(m) }

var (
	threeDisks = acctest.VM{Disks: acctest.Sizes(3, 4)}
	twoGrown   = acctest.VM{Disks: acctest.Sizes(6, 8)}
)

// account is a simulator, and a state that the provider keeps in process.
type account struct {
	testing.TB
	sim.Cloud
	network sim.Network
	state   minitf.State
}

func newAccount(tb testing.TB, cloud *acctest.Cloud) *account {
	simulator := cloud.NewSim()
	return &account{TB: tb, Cloud: simulator, network: sim.Network{Handler: simulator}}
}

// run returns the result of a plan or an apply that must succeed, and its requests.
func (a *account) run(command func(context.Context, minitf.State, string, string) minitf.Result, config string) (minitf.Result, traffic) {
	a.Helper()
	var result minitf.Result
	requests := a.during(func() { result = command(a.context(), a.state, "", config) })
	a.keep(result)
	return result, requests
}

func (a *account) context() context.Context { return httpclient.WithNetwork(a.Context(), a.network) }

// keep takes the state of a run that must have succeeded.
func (a *account) keep(result minitf.Result) {
	a.Helper()
	if a.state = result.State; len(result.Errors) > 0 {
		a.Fatal(result.Errors[0])
	}
}

func (a *account) during(work func()) traffic {
	before := len(a.Core().Requests())
	work()
	return a.Core().Requests()[before:]
}

func eachCloud(t *testing.T, test func(*account, *acctest.Cloud)) {
	t.Parallel()
	for _, cloud := range acctest.Clouds {
		t.Run(cloud.Name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { test(newAccount(t, cloud), cloud) })
		})
	}
}

func TestAFleetIsRefreshedFromListsAndItsDriftIsSeen(t *testing.T) {
	const vms = 120
	eachCloud(t, func(a *account, cloud *acctest.Cloud) {
		config := cloud.Fleet(vms, threeDisks)
		a.run(minitf.Apply, config)
		plan, requests := a.run(minitf.Plan, config)
		if len(plan.Actions) > 0 || len(requests) > vms/4 {
			a.Errorf("the plan has %d changes and took %d requests", len(plan.Actions), len(requests))
		}

		// These names sort last, so their refresh comes after the lists.
		ids := map[string]string{}
		for _, vm := range a.VMs() {
			ids[vm.Name] = vm.ID
		}
		dataDisk := func(vm string) sim.Identity {
			disks := a.Disks()
			return disks[slices.IndexFunc(disks, func(d sim.Disk) bool { return d.VM == ids[vm] && d.MiB == 4096 })].Identity
		}
		for _, err := range []error{a.GrowDisk(dataDisk("db97"), 9216), a.DetachDisk(dataDisk("db98")), a.DeleteVM(ids["db99"])} {
			if err != nil {
				a.Fatal(err)
			}
		}
		plan, _ = a.run(minitf.Plan, config)
		if want := map[string]string{cloud.VMType + ".vm98": "update", cloud.VMType + ".vm99": "create"}; !maps.Equal(plan.Actions, want) {
			a.Errorf("the plan has %v, want %v", plan.Actions, want)
		}
		if !strings.Contains(strings.Join(plan.Warnings, "\n"), "9 GiB") {
			a.Errorf("no warning tells of the growth: %q", plan.Warnings)
		}
	})
}

// Nova lists a server without its volumes if their cell answers too slowly.
func TestAListThatLeavesOutAServersVolumesRemovesNoBlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, config := newAccount(t, acctest.OpenStack), acctest.OpenStack.Fleet(15, threeDisks)
		a.run(minitf.Apply, config)
		volumes, stripped := regexp.MustCompile(`(volumes_attached": ?\[)[^\]]+`), false
		a.network.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, "/servers/detail") {
				a.ServeHTTP(w, r)
				return
			}
			whole := httptest.NewRecorder()
			a.ServeHTTP(whole, r)
			stripped = volumes.Match(whole.Body.Bytes())
			_, _ = w.Write(volumes.ReplaceAll(whole.Body.Bytes(), []byte("$1")))
		})
		if plan, _ := a.run(minitf.Plan, config); len(plan.Actions) > 0 || !stripped {
			t.Errorf("the plan has %v; a list was stripped: %t", plan.Actions, stripped)
		}
	})
}

// life takes one VM through its life, on a clock that makes the polls repeatable.
func (a *account) life(cloud *acctest.Cloud) (create, rest traffic) {
	a.Core().SetPace(0)
	_, create = a.run(minitf.Apply, cloud.Config("db", threeDisks))
	return create, a.during(func() {
		a.run(minitf.Plan, cloud.Config("db", threeDisks))
		a.run(minitf.Apply, cloud.Config("db", twoGrown))
		a.run(minitf.Apply, "")
	})
}

func TestOneVMCostsTheSameInAFullAccount(t *testing.T) {
	const others = 10_000
	eachCloud(t, func(a *account, cloud *acctest.Cloud) {
		fewToCreate, fewOthers := newAccount(a, cloud).life(cloud)
		a.seed(others)
		create, rest := a.life(cloud)
		if len(create) != len(fewToCreate) || len(rest) != len(fewOthers) {
			a.Errorf("it takes%s\nand in an empty account%s", slices.Concat(create, rest), slices.Concat(fewToCreate, fewOthers))
		}
		a.atMost("bytes after the create, against an empty account", ratio(rest.bytes(), fewOthers.bytes()), 1.05, rest)
		a.Logf("bytes of the whole life, against an empty account: %.2f",
			ratio(create.bytes()+rest.bytes(), fewToCreate.bytes()+fewOthers.bytes()))
		if cloud != acctest.OpenNebula {
			a.atMost("bytes of the create, against an empty account", ratio(create.bytes(), fewToCreate.bytes()), 1.05, create)
			return
		}
		// The goal is 1.05 here too. But a plan that creates checks each image, and oned shows
		// none without <ID>n</ID> for each VM that uses it. The VM has two images, which all
		// the others use, and Terraform plans a second time at apply.
		const images, plans = 2, 2
		limit := float64(images * plans * len("&lt;ID&gt;9999&lt;/ID&gt;"))
		a.atMost("more bytes in the create for each other VM", ratio(create.bytes()-fewToCreate.bytes(), others), limit, create)
	})
}

// watch applies a change whose work has stages of that pace. It returns how long
// the cloud worked, the requests made meanwhile, and how long the apply went on after.
func (a *account) watch(kind sim.Kind, pace time.Duration, config string) (worked time.Duration, polls int, late time.Duration) {
	core := a.Core()
	core.SetPace(pace, kind)
	defer core.SetPace(sim.DefaultPace, kind)
	applied := make(chan struct{})
	go func() {
		defer close(applied)
		a.run(minitf.Apply, config)
	}()
	start, before := time.Now(), len(core.Requests())
	for {
		select {
		case <-applied:
			log := core.Requests()[before:]
			polls -= 1 + slices.IndexFunc(log, func(r sim.Request) bool { return r.Kind == kind })
			return worked, polls, time.Since(start) - worked
		case <-time.After(50 * time.Millisecond):
			// Forgetting a deleted VM is work too, which nobody waits for.
			if core.Busy() && len(a.VMs()) > 0 {
				worked, polls = time.Since(start), len(core.Requests())-before
			}
		}
	}
}

// aMinutesWork returns the most polls, and the latest notice in per cent, among a
// create, a grow and a destroy that each take the cloud a minute.
func aMinutesWork(tb testing.TB, cloud *acctest.Cloud) (polls int, late float64) {
	trial, measured := newAccount(tb, cloud), newAccount(tb, cloud)
	for _, step := range []struct {
		kind   sim.Kind
		config string
	}{
		{sim.CreateVM, cloud.Config("db", threeDisks)},
		{sim.GrowDisk, cloud.Config("db", acctest.VM{Disks: acctest.Sizes(3, 8)})},
		{sim.DeleteVM, ""},
	} {
		// The trial finds how many stages the work has.
		worked, _, _ := trial.watch(step.kind, time.Second, step.config)
		worked, n, after := measured.watch(step.kind, time.Minute/(worked.Round(time.Second)/time.Second), step.config)
		if worked.Round(time.Second) != time.Minute {
			tb.Fatalf("%s took the cloud %s", step.kind, worked)
		}
		polls, late = max(polls, n+1), max(late, 100*after.Seconds()/worked.Seconds())
	}
	return polls, late
}

func TestWorkOfAMinuteTakesFewPollsAndIsNoticedSoon(t *testing.T) {
	eachCloud(t, func(a *account, cloud *acctest.Cloud) {
		polls, late := aMinutesWork(a, cloud)
		if a.Logf("%s: %d polls, noticed %.1f%% late", cloud.Name, polls, late); polls > 40 || late > 10 {
			a.Error("want at most 40 polls and 10%")
		}
	})
}
