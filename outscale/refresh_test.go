package outscale_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
)

// fleetSize is enough VMs for a refresh to list ahead.
const fleetSize = 6

func several(parts ...string) (config string) {
	for i := range fleetSize {
		config += strings.Replace(vm(parts...), `"vm"`, fmt.Sprintf(`"vm%d"`, i), 1)
	}
	return config
}

func TestAccountTooLargeToListIsReadOneByOne(t *testing.T) {
	inProcess(t, func(w *world) {
		config := several(mapping("/dev/sdb", "volume_size = 5"))
		w.Converge(config)
		var lists atomic.Int32
		w.Intercept = func(_, body string, _ http.ResponseWriter, r *http.Request) bool {
			if strings.Contains(body, "ResultsPerPage") {
				lists.Add(1)
				<-r.Context().Done()
			}
			return r.Context().Err() != nil
		}
		w.EmptyPlan(config)
		if lists.Load() != 2 {
			w.Errorf("%d lists were tried, want one of VMs and one of volumes", lists.Load())
		}
	})
}

func TestDriftIsSeenThroughLists(t *testing.T) {
	inProcess(t, func(w *world) {
		config := several(mapping("/dev/sdb", "volume_size = 5"))
		w.Converge(config)
		for _, disk := range w.cloud.Disks() {
			if disk.Boot {
				continue
			}
			if err := w.cloud.GrowDisk(disk.Identity, 6<<10); err != nil {
				w.Fatal(err)
			}
		}
		if got := strings.Count(strings.Join(w.Plan(config).Warnings, "\n"), "volume_size = 6"); got != fleetSize {
			w.Errorf("%d warnings name the new size, want one for each VM", got)
		}
	})
}

func TestBadKeysAreTriedOnceInAWholeRun(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(several())
		w.Provider = strings.Replace(w.Provider, "SECRETKEY", "WRONG", 1)
		before := len(w.cloud.Core().Requests())
		w.Fails(w.Apply(several()), "not tried again")
		if requests := w.cloud.Core().Requests()[before:]; len(requests) != 1 || len(w.State) != fleetSize {
			w.Errorf("the requests were %+v and %d VMs are in state, want one and all", requests, len(w.State))
		}
	})
}

func TestGroupAddedBesideNamedOnesStays(t *testing.T) {
	for _, ids := range []string{"null", "[]"} {
		t.Run(ids, func(t *testing.T) {
			inProcess(t, func(w *world) {
				named := func(names string) string {
					return vm("security_group_ids = "+ids, "security_group_names = ["+names+"]")
				}
				w.Converge(named(`"web"`))
				minitf.Apply(w.Context(), w.State, w.Provider, vm(`security_group_names = ["web", "db"]`))
				w.Converge(named(`"web"`))
				if got := w.Get(vmAddress, "security_groups.1.security_group_name"); got != "db" {
					w.Errorf("the second group is %q, want db", got)
				}
				w.Converge(named(`"default"`))
				w.expectGroups("db default")
			})
		})
	}
}
