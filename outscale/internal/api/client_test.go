package api_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim/apicheck"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

// world is a simulator and a client on a virtual clock, with no socket between them.
type world struct {
	*testing.T
	*api.Client
	ctx   context.Context
	cloud *oscsim.Cloud
}

func simulate(t *testing.T, options oscsim.Options, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, cloud: oscsim.New(options)}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		w.ctx = httpclient.WithNetwork(ctx, sim.Network{Handler: apicheck.Wrap(t, w.cloud)})
		w.connect(oscsim.AccessKey, oscsim.SecretKey)
		test(w)
	})
}

func (w *world) connect(accessKey, secretKey string) {
	profile := api.Profile{Profile: osc.Profile{AccessKey: accessKey, SecretKey: secretKey, Region: oscsim.DefaultRegion}}
	profile.Endpoints.API = "http://127.0.0.1/api/v1"
	var err error
	w.Client, err = api.New(profile)
	w.must(err)
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) fails(err error, text string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		w.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func (w *world) inject(fault sim.Fault, call string, times int) {
	w.cloud.Core().Inject(sim.Rule{Fault: fault, Times: times, Match: func(r sim.Request) bool { return r.Call == call }})
}

func (w *world) count(call string) (n int) {
	for _, request := range w.cloud.Core().Requests() {
		if request.Call == call {
			n++
		}
	}
	return n
}

var tenGiB = api.NewVolume{VolumeSpec: api.VolumeSpec{GiB: 10}, Subregion: "eu-west-2a"}

func (w *world) newVolume() string {
	volume, err := w.EnsureVolume(w.ctx, tenGiB, api.NewToken())
	w.must(err)
	return volume.GetVolumeId()
}

func (w *world) newVM() string {
	ids, err := w.cloud.SeedVMs(1)
	w.must(err)
	return ids[0]
}

func TestBadKeysAreTriedOnce(t *testing.T) {
	for name, keys := range map[string][2]string{"access key": {"NOBODY", oscsim.SecretKey}, "secret key": {oscsim.AccessKey, "wrong-secret"}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, oscsim.Options{}, func(w *world) {
				w.connect(keys[0], keys[1])
				w.cloud.Core().SetLatency(time.Second)
				var group sync.WaitGroup
				for range 10 {
					group.Go(func() {
						_, err := w.Volume(w.ctx, "vol-00000001")
						if err == nil || !strings.Contains(err.Error(), "not tried again") || strings.Contains(err.Error(), keys[1]) {
							w.Errorf("the error is %v", err)
						}
					})
				}
				group.Wait()
				if requests := w.cloud.Core().Requests(); len(requests) != 1 {
					w.Errorf("the requests were %+v, want one", requests)
				}
			})
		})
	}
}

func TestScopeIsAskedOnceAndFallsBackToAFingerprint(t *testing.T) {
	simulate(t, oscsim.Options{}, func(w *world) {
		w.inject(sim.EmptyList, "ReadAccounts", 1)
		_, err := w.Scope(w.ctx)
		w.fails(err, "does not name one account")
		for range 2 {
			if scope, err := w.Scope(w.ctx); err != nil || scope != "account "+oscsim.AccountID+" in eu-west-2" || w.count("ReadAccounts") != 2 {
				w.Fatalf("got %q and %v after %d calls", scope, err, w.count("ReadAccounts"))
			}
		}
		w.connect(oscsim.AccessKey, oscsim.SecretKey)
		w.inject(sim.Forbidden, "ReadAccounts", 0)
		if scope, err := w.Scope(w.ctx); err != nil || !strings.Contains(scope, "fingerprint") || strings.Contains(scope, oscsim.AccessKey) {
			w.Fatalf("got %q and %v", scope, err)
		}
	})
}

func TestOnlyTheCloudsWordIsNotFound(t *testing.T) {
	for name, c := range map[string]struct {
		exists bool
		faults map[string]sim.Fault
		gone   bool
	}{
		"a missing id":                    {gone: true},
		"an empty list":                   {exists: true, faults: map[string]sim.Fault{"ReadVolumes": sim.EmptyList}},
		"a refused list":                  {faults: map[string]sim.Fault{"ReadVolumes": sim.Forbidden}},
		"a garbled list":                  {faults: map[string]sim.Fault{"ReadVolumes": sim.Garble}},
		"a confirmation that is refused":  {faults: map[string]sim.Fault{"DeleteTags": sim.Forbidden}},
		"a confirmation that meets a 5xx": {faults: map[string]sim.Fault{"DeleteTags": sim.ServerError}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, oscsim.Options{}, func(w *world) {
				id := "vol-ffffffff"
				if c.exists {
					id = w.newVolume()
				}
				for call, fault := range c.faults {
					w.inject(fault, call, 0)
				}
				if _, err := w.Volume(w.ctx, id); err == nil || errors.Is(err, api.ErrNotFound) != c.gone {
					w.Fatalf("the error is %v", err)
				}
			})
		})
	}
}

func TestVMWithVolumesTakesTwoRequestsAndIsNeverIncomplete(t *testing.T) {
	simulate(t, oscsim.Options{}, func(w *world) {
		id := w.newVM()
		m, err := w.VMWithVolumes(w.ctx, id)
		if w.must(err); len(m.Volumes) != 3 || len(w.cloud.Core().Requests()) != 2 {
			w.Fatalf("got %d volumes with %+v", len(m.Volumes), w.cloud.Core().Requests())
		}
		w.inject(sim.EmptyList, "ReadVolumes", 0)
		_, err = w.VMWithVolumes(w.ctx, id)
		if w.fails(err, "does not list them"); errors.Is(err, api.ErrNotFound) {
			w.Fatal("missing volumes must not pass for a missing VM")
		}
	})
}

func TestPagesAreJoinedAndAnotherObjectIsNotTaken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"NextPageToken":"Mg=="`) {
			_, _ = io.WriteString(w, `{"Volumes": [{"VolumeId": "vol-00000002", "Size": 2}]}`)
		} else {
			_, _ = io.WriteString(w, `{"Volumes": [{"VolumeId": "vol-00000001", "Size": 1}], "NextPageToken": "Mg=="}`)
		}
	}))
	defer server.Close()
	profile := api.Profile{Profile: osc.Profile{AccessKey: "a", SecretKey: "s", Region: "eu-west-2"}}
	profile.Endpoints.API = server.URL
	client, err := api.New(profile)
	if err != nil {
		t.Fatal(err)
	}
	if volume, err := client.Volume(t.Context(), "vol-00000002"); err != nil || volume.GetSize() != 2 {
		t.Errorf("got %+v and %v", volume, err)
	}
	if _, err := client.Volume(t.Context(), "vol-00000003"); err == nil || errors.Is(err, api.ErrNotFound) {
		t.Errorf("the error is %v", err)
	}
}

func TestSetFilter(t *testing.T) {
	var filters osc.FiltersSnapshot
	for _, c := range []struct {
		name    string
		values  []string
		refusal string
	}{
		{"volume_sizes", []string{"ten"}, "not a whole number"},
		{"volume_sizes", []string{"10", "20"}, ""},
		{"volume_sizes", []string{"30"}, "given twice"},
		{"tags", nil, "would match everything"},
		{"to_creation_date", []string{"a", "b"}, "takes one value"},
		{"to_creation_date", []string{"2026-01-01"}, ""},
		{"permissions_to_create_volume_global_permission", []string{"maybe"}, "neither true nor false"},
		{"VolumeIds", []string{"x"}, "volume_ids"},
	} {
		if err := api.SetFilter(&filters, c.name, c.values); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s = %q: got %v, want %q", c.name, c.values, err, c.refusal)
		}
	}
	if text, _ := filters.MarshalJSON(); string(text) != `{"ToCreationDate":"2026-01-01","VolumeSizes":[10,20]}` {
		t.Errorf("the filters are %s", text)
	}
}
