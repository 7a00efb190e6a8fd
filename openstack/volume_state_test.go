package openstack_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const (
	groupID     = "99999999-9999-4999-8999-999999999999"
	discardable = `disk_policy { on_discard = "delete" }`
	onDemand    = `volume_retype_policy = "on-demand"`
)

func typed(name string) string { return fmt.Sprintf("volume_type = %q", name) }

// send makes a request outside Terraform as the member, and returns the body of the reply.
func (w *world) send(method, path, body string) string {
	return w.sendAs(w.cloud.Token(), method, path, body).Body.String()
}

func (w *world) sendAs(token, method, path, body string) *httptest.ResponseRecorder {
	w.Helper()
	request, reply := httptest.NewRequest(method, w.URL+path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("X-Auth-Token", token)
	request.Header.Set("X-OpenStack-Nova-API-Version", "latest")
	w.cloud.ServeHTTP(reply, request)
	if reply.Code >= http.StatusBadRequest {
		w.Fatalf("%s %s: %s", method, path, reply.Body)
	}
	w.cloud.Core().Settle()
	return reply
}

// logInAsAdmin makes the provider an administrator, and returns a token of that user's.
func (w *world) logInAsAdmin() string {
	w.Setenv("OS_USERNAME", stacksim.Admin)
	w.Setenv("OS_PROJECT_NAME", stacksim.Admin)
	const admin = `"name": "admin", "domain": {"id": "default"}`
	login := `{"auth": {"identity": {"methods": ["password"], "password": {"user": {` + admin +
		`, "password": "` + stacksim.Password + `"}}}, "scope": {"project": {` + admin + `}}}}`
	return w.sendAs("", "POST", "/identity/v3/auth/tokens", login).Header().Get("X-Subject-Token")
}

func (w *world) snapshot(token, volumeID string) {
	w.sendAs(token, "POST", "/volume/v3/snapshots", `{"snapshot": {"force": true, "volume_id": "`+volumeID+`"}}`)
}

func TestVolumeInALastingStatusFailsAtPlan(t *testing.T) {
	for _, status := range []string{"error", "error_extending", "error_restoring", "maintenance", "awaiting-transfer"} {
		inProcess(t, stacksim.Options{}, func(w *world) {
			w.Converge(small(blank(3)) + sized(2))
			w.Must(w.cloud.SetVolumeStatus(w.Get(data, "id"), status))
			w.Must(w.cloud.SetVolumeStatus(w.blockVolume(0).ID, status))
			borrowed := block("block_device", `source_type = "volume"`, `destination_type = "volume"`, "boot_index = -1",
				`uuid = "`+w.Get(data, "id")+`"`)
			configs := []string{
				small(blank(4)) + sized(2), small(blank(3, typed("fast"))) + sized(2), small() + sized(2),
				small(blank(3)) + sized(3), small(blank(3)) + sized(2, typed("fast")),
				small(blank(3)) + sized(2) + w.link(), small(blank(3), borrowed) + sized(2),
			}
			if status == "maintenance" {
				configs = append(configs, small(blank(3))+sized(2, `name = "new"`), small(blank(3)))
			}
			for _, config := range configs {
				w.Fails(w.Plan(config), "status "+status)
			}
			w.Converge(small(blank(3), blank(5)) + sized(2))
		})
	}
}

func TestLongWorkOnOneVolumeHoldsUpOnlyItsOwnEdits(t *testing.T) {
	for _, status := range []string{"backing-up", "uploading", "detaching"} {
		inProcess(t, stacksim.Options{}, func(w *world) {
			w.Converge(small(blank(2), blank(5)))
			busy, other := w.blockVolume(0), w.blockVolume(1)
			w.Must(w.cloud.SetVolumeStatus(busy.ID, status))
			w.Converge(small(blank(2), blank(6)))
			w.expectGrown(other, 6)
			time.AfterFunc(20*time.Second, func() { w.Must(w.cloud.SetVolumeStatus(busy.ID, "")) })
			w.Converge(small(blank(3), blank(6)))
			w.expectGrown(busy, 3)
		})
	}
}

func TestStuckDetachFailsWithNovasReason(t *testing.T) {
	for _, nested := range []bool{false, true} {
		inProcess(t, stacksim.Options{}, func(w *world) {
			if nested {
				w.Converge(small(blank(3)) + sized(2))
				w.Must(w.cloud.StickNextDetach(w.blockVolume(0).ID))
			} else {
				w.attachVolume()
				w.Must(w.cloud.StickNextDetach(w.Get(data, "id")))
			}
			for range 2 {
				result := w.Apply(small() + sized(2))
				w.Fails(result, "stuck in status detaching")
				w.Fails(result, "Error in compute_detach_volume")
			}
		})
	}
}

func TestSlowDetachIsNotTakenForStuck(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		const slow = "metadata = {lab_slow_detach = 400}"
		w.Converge(small(slow, blank(3)))
		before := w.blockVolume(0)
		w.Converge(small(slow))
		if now := w.volumeOf(before.ID); now.VM != "" {
			w.Errorf("the volume is %+v", now)
		}
	})
}

func TestVolumeInAGroupIsNotDetachedForADeleteThatWouldFail(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		rest := w.attachVolume()
		with := func(parts ...string) string {
			return strings.Replace(rest, small(), small(append(parts, discardable)...), 1)
		}
		w.Converge(with(blank(3, dying)) + sized(2))
		for volumeID, config := range map[string]string{
			w.Get(data, "id"): with(blank(3, dying)), w.blockVolume(0).ID: with() + sized(2),
		} {
			before := w.volumeOf(volumeID)
			w.Must(w.cloud.SetVolumeGroup(volumeID, groupID))
			w.Fails(w.Plan(config), "in the group "+groupID)

			w.Must(w.cloud.SetVolumeGroup(volumeID, ""))
			w.afterThePlan(func() { w.Must(w.cloud.SetVolumeGroup(volumeID, groupID)) })
			w.Fails(w.Apply(config), "in the group "+groupID)
			w.expectGrown(before, before.MiB>>10)
		}
	})
}

func TestRetypeThatCinderWouldRefuse(t *testing.T) {
	snapshot := func(w *world, token string) { w.snapshot(token, w.blockVolume(0).ID) }
	stop := func(w *world, _ string) { w.Must(w.cloud.SetServerState(w.Get(vm, "id"), stacksim.Stopped)) }
	group := func(w *world, _ string) { w.Must(w.cloud.SetVolumeGroup(w.blockVolume(0).ID, groupID)) }
	nothing := func(*world, string) {}
	for name, c := range map[string]struct {
		prepare        func(w *world, token string)
		to, policy     string
		reason         string
		knownToMembers bool
	}{
		"front-end QoS":              {nothing, stacksim.ThrottledType, "", "front-end", false},
		"a move without leave":       {nothing, stacksim.ArchiveType, "", "on-demand", false},
		"a move with snapshots":      {snapshot, stacksim.ArchiveType, onDemand, "has snapshots", false},
		"a move of a stopped server": {stop, stacksim.ArchiveType, onDemand, "state stopped", false},
		"a move to another zone":     {snapshot, stacksim.FarType, onDemand, "has snapshots", true},
		"a group":                    {group, "fast", "", "in a group", true},
		"snapshots and no move":      {snapshot, "fast", onDemand, "", false},
		"a move that can be made":    {nothing, stacksim.ArchiveType, onDemand, "", false},
	} {
		for _, admin := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", admin=", admin), func(t *testing.T) {
				inProcess(t, stacksim.Options{}, func(w *world) {
					token := w.cloud.Token()
					if admin {
						token = w.logInAsAdmin()
					}
					const unplugged = `network_mode = "none"` // the administrator has no network
					w.Converge(small(unplugged, blank(2)))
					c.prepare(w, token)
					config, want := small(unplugged, blank(2, typed(c.to), c.policy)), "standard"
					switch {
					case c.reason == "":
						w.Converge(config)
						want = c.to
					case admin || c.knownToMembers:
						w.Fails(w.Plan(config), c.reason)
					default:
						w.Fails(w.Apply(config), c.reason)
					}
					if got := w.blockVolume(0).Type; got != want {
						w.Errorf("the type is %s, want %s", got, want)
					}
				})
			})
		}
	}
}

func TestCheckThatTheRoleMayNotMakeIsSkipped(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(sized(2))
		w.cloud.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool {
			return strings.HasSuffix(r.Call, "/snapshots/detail")
		}})
		w.Converge(sized(2, typed(stacksim.ArchiveType), onDemand))
		if got := w.volumeOf(w.Get(data, "id")); got.Type != stacksim.ArchiveType {
			w.Errorf("the volume is %+v", got)
		}
	})
}

func TestVolumeTypesAreReadPastTheFirstPage(t *testing.T) {
	inProcess(t, stacksim.Options{PageSize: 1}, func(w *world) {
		w.Converge(small(blank(2)))
		w.Fails(w.Plan(small(blank(2, typed("multiattach")))), "multiattach only while it is detached")
	})
}

func TestAddedVolumeGoesWhereItsServerAndTypeAllow(t *testing.T) {
	zones := []string{stacksim.FarZone, stacksim.Zone}
	for _, c := range []struct {
		strict              bool
		first, second, want string
	}{
		{false, stacksim.FarType, "standard", stacksim.Zone},
		{false, "standard", stacksim.FarType, stacksim.FarZone},
		{true, "standard", "standard", stacksim.Zone},
	} {
		inProcess(t, stacksim.Options{VolumeZones: zones, NoCrossZoneAttach: c.strict}, func(w *world) {
			w.Converge(small(blank(2, typed(c.first))))
			w.Converge(small(blank(2, typed(c.first)), blank(3, typed(c.second))))
			shown := w.send("GET", "/volume/v3/volumes/"+w.blockVolume(1).ID, "")
			if !strings.Contains(shown, `"availability_zone":"`+c.want+`"`) {
				w.Errorf("%+v: the volume is %s", c, shown)
			}
		})
	}
}

func TestVersionsAreFoundBehindAProxyThatHidesTheirDocuments(t *testing.T) {
	roots, versioned := []string{"/compute/", "/volume/"}, []string{"/compute/v2.1/", "/volume/v3/"}
	for _, hidden := range [][]string{roots, versioned, slices.Concat(roots, versioned)} {
		for _, status := range []int{http.StatusOK, http.StatusForbidden, http.StatusNotFound, http.StatusServiceUnavailable} {
			for _, api := range []string{"", "v3"} {
				catalog := []stacksim.VolumeEndpoint{{Type: "block-storage", API: api}}
				inProcess(t, stacksim.Options{VolumeCatalog: catalog, MaxCompute: "2.79"}, func(w *world) {
					w.Intercept = func(_, _ string, reply http.ResponseWriter, r *http.Request) bool {
						if !slices.Contains(hidden, r.URL.Path) {
							return false
						}
						reply.WriteHeader(status)
						fmt.Fprint(reply, "<html>Welcome</html>")
						return true
					}
					w.Converge(small(blank(2)))
					before := w.blockVolume(0)
					w.Converge(small(blank(3)))
					w.expectGrown(before, 3)
					w.Fails(w.Plan(small(blank(3, dying))), "stops at 2.79")
				})
			}
		}
	}
}
