package bench_test

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

const (
	// stage is how long each stage of the cloud's work takes, and roundTrip how long a request does.
	stage     = 2 * time.Second
	roundTrip = 50 * time.Millisecond
)

// savedGrowth creates a configuration, and plans the next on a cloud that from then on takes its time.
func (a *account) savedGrowth(created, grown string) minitf.SavedPlan {
	a.Core().SetPace(0)
	a.run(minitf.Apply, created)
	saved := minitf.Save(a.context(), a.state, "", grown)
	a.Core().SetPace(stage)
	a.Core().SetLatency(roundTrip)
	return saved
}

// grow applies a plan that brings that many disks to 8 GiB, with one write for each.
func (a *account) grow(saved minitf.SavedPlan, disks int) traffic {
	requests := a.during(func() { a.keep(saved.Apply(a.context(), 50)) })
	grown := count(a.Disks(), func(d sim.Disk) bool { return d.MiB == 8192 })
	writes := count(requests, func(r sim.Request) bool { return r.Kind == sim.GrowDisk && r.Fault == sim.NoFault })
	if grown != disks || writes != disks {
		a.Fatalf("%d disks have grown by %d writes, want %d%s", grown, writes, disks, requests)
	}
	return requests
}

func (a *account) savedFleetGrowth(cloud *acctest.Cloud, vms int) minitf.SavedPlan {
	return a.savedGrowth(cloud.Fleet(vms, threeDisks), cloud.Fleet(vms, acctest.VM{Disks: acctest.Sizes(3, 8)}))
}

func TestGrowingAFleetSharesItsReads(t *testing.T) {
	const vms = 200
	eachCloud(t, func(a *account, cloud *acctest.Cloud) {
		saved, start := a.savedFleetGrowth(cloud, vms), time.Now()
		requests := a.grow(saved, vms)
		a.Logf("the apply took %s", time.Since(start))
		reads := count(requests, func(r sim.Request) bool { return !r.Kind.IsWrite() })
		limit := 2.0
		if cloud == acctest.OpenStack {
			// The goal is 2 here too. But only a server's own list of actions shows that Nova has passed
			// the size on to the guest, and that takes three reads or more which no two servers can share.
			limit = 7.5
		}
		a.atMost("reads for each VM that grows", ratio(reads, vms), limit, requests)
	})
}

// manners counts the requests that come too soon after a 429: any request if that had
// the simulators' Retry-After of a second, and otherwise the same one.
type manners struct {
	http.Handler
	mu        sync.Mutex
	throttled map[string]time.Time // by request, or by "" for all
	early     int
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (m *manners) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // it is in memory
	r.Body = io.NopCloser(bytes.NewReader(body))
	request := r.Method + r.URL.String() + string(body)
	m.mu.Lock()
	for _, key := range []string{"", request} {
		if since := time.Since(m.throttled[key]); since > 0 && since < time.Second {
			m.early++
		}
	}
	m.mu.Unlock()

	reply := &statusWriter{ResponseWriter: w}
	if m.Handler.ServeHTTP(reply, r); reply.status != http.StatusTooManyRequests {
		return
	}
	if w.Header().Get("Retry-After") != "" {
		request = ""
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.throttled[request] = time.Now()
}

func TestGrowingAFleetHonoursThrottling(t *testing.T) {
	const vms = 60
	eachCloud(t, func(a *account, cloud *acctest.Cloud) {
		saved := a.savedFleetGrowth(cloud, vms)
		watched := &manners{Handler: a.Cloud, throttled: map[string]time.Time{}}
		a.network.Handler = watched
		a.Core().Inject(sim.Rule{Fault: sim.Throttle, Match: func(r sim.Request) bool { return r.Number%20 == 0 }})
		requests := a.grow(saved, vms)
		if len(watched.throttled) == 0 || watched.early > 0 {
			a.Errorf("%d requests came too soon after %d kinds of 429%s", watched.early, len(watched.throttled), requests)
		}
	})
}

func TestEightDisksOfAVMGrowAtOnce(t *testing.T) {
	eachCloud(t, func(a *account, cloud *acctest.Cloud) {
		timed := func(disks int) (time.Duration, traffic) {
			a, sizes := newAccount(a, cloud), slices.Repeat([]int{3}, 8)
			created := cloud.Config("db", acctest.VM{Disks: acctest.Sizes(sizes...)})
			copy(sizes, slices.Repeat([]int{8}, disks))
			saved, start := a.savedGrowth(created, cloud.Config("db", acctest.VM{Disks: acctest.Sizes(sizes...)})), time.Now()
			requests := a.grow(saved, disks)
			return time.Since(start), requests
		}
		one, _ := timed(1)
		eight, requests := timed(8)
		limit := 1.5
		if cloud == acctest.OpenNebula {
			limit = 8 // oned refuses a resize while the VM is in DISK_RESIZE
		}
		a.atMost("the time of growing eight disks against one", eight.Seconds()/one.Seconds(), limit, requests)
	})
}
