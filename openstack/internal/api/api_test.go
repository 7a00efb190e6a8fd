package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func connect(t *testing.T, handler http.Handler, adjust ...func(*Config)) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	config := Config{Retries: -1, Auth: gophercloud.AuthOptions{
		IdentityEndpoint: server.URL + "/identity/v3", Username: stacksim.User, Password: stacksim.Password,
		TenantName: stacksim.Project, DomainID: "default", AllowReauth: true,
	}}
	for _, f := range adjust {
		f(&config)
	}
	return NewSession(config).In("")
}

func count(cloud *stacksim.Cloud, kind sim.Kind) int {
	return len(slices.DeleteFunc(cloud.Core().Requests(), func(r sim.Request) bool { return r.Kind != kind }))
}

func permutations[T any](items []T) (all [][]T) {
	if len(items) < 2 {
		return [][]T{items}
	}
	for i, item := range items {
		for _, rest := range permutations(slices.Delete(slices.Clone(items), i, i+1)) {
			all = append(all, append([]T{item}, rest...))
		}
	}
	return all
}

func TestAttachedVolumeGrowsWhateverTheCatalog(t *testing.T) {
	type entry = stacksim.VolumeEndpoint
	catalogs := permutations([]entry{
		{Type: "volume", API: "v2"},
		{Type: "volumev2", API: "v2"},
		{Type: "volumev3", API: "v3"},
		{Type: "block-storage"},
	})
	catalogs = append(catalogs,
		[]entry{{Type: "block-storage"}},
		[]entry{{Type: "volume"}},
		[]entry{{Type: "block-storage", API: "v2"}, {Type: "volume", API: "v3"}},
	)
	for _, catalog := range catalogs {
		t.Run(fmt.Sprint(catalog), func(t *testing.T) {
			t.Parallel()
			cloud := stacksim.New(stacksim.Options{VolumeCatalog: catalog})
			cloud.SeedVMs(1)
			var version any
			client := connect(t, cloud, func(c *Config) {
				c.Log = func(_ context.Context, call map[string]any) {
					if call["method"] == http.MethodPost {
						version = call["microversion"]
					}
				}
			})
			err := client.Extend(t.Context(), cloud.Disks()[1].ID, 9, true)
			if grown := cloud.Disks()[1]; err != nil || grown.MiB != 9<<10 || version != "volume 3.42" {
				t.Errorf("got %+v at %v, %v", grown, version, err)
			}
		})
	}
}

func TestUnusableCatalogIsExplained(t *testing.T) {
	for want, options := range map[string]stacksim.Options{
		"offers only Cinder's API v2": {VolumeCatalog: []stacksim.VolumeEndpoint{{Type: "volumev2", API: "v2"}}},
		"several regions (A, B)":      {Regions: []string{"A", "B"}},
	} {
		_, err := connect(t, stacksim.New(options)).Volume(t.Context(), stacksim.ImageID)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLoginIsRepeatedOnlyForAnExpiredToken(t *testing.T) {
	for name, c := range map[string]struct {
		adjust func(*Config)
		logins int
		works  bool
	}{
		"by default":       {func(*Config) {}, 2, true},
		"unless forbidden": {func(c *Config) { c.Auth.AllowReauth = false }, 1, false},
		"never when wrong": {func(c *Config) { c.Auth.Password = "wrong" }, 1, false},
	} {
		cloud := stacksim.New(stacksim.Options{})
		id, client := cloud.SeedVMs(1)[0], connect(t, cloud, c.adjust)
		var err error
		for i := range 4 {
			if _, err = client.Server(t.Context(), id); i == 1 {
				cloud.ExpireTokens()
			}
		}
		if logins := count(cloud, sim.Login); logins != c.logins || (err == nil) != c.works {
			t.Errorf("%s: %d logins, and then %v", name, logins, err)
		}
	}
}

func TestOnlyTheServicesOwnAnswerProvesAServerGone(t *testing.T) {
	const id = stacksim.ImageID
	const notFound = `{"itemNotFound": {"code": 404, "message": "Instance ` + id + ` could not be found."}}`
	for name, c := range map[string]struct {
		status int
		body   string
		gone   bool
	}{
		"Nova's 404":     {404, notFound, true},
		"a deleted one":  {200, `{"server": {"id": "` + id + `", "status": "DELETED"}}`, true},
		"a proxy's 404":  {404, "<p>The requested URL /servers/" + id + " was not found.</p>", false},
		"a refusal":      {403, `{"forbidden": {"message": "Instance ` + id + ` is not yours."}}`, false},
		"another server": {200, `{"server": {"id": "other", "status": "DELETED"}}`, false},
		"a cell is down": {200, `{"server": {"id": "` + id + `", "status": "UNKNOWN"}}`, false},
		"an empty reply": {200, `{}`, false},
	} {
		cloud := stacksim.New(stacksim.Options{})
		_, err := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, id) {
				cloud.ServeHTTP(w, r)
				return
			}
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})).Server(t.Context(), id)
		if err == nil || errors.Is(err, ErrNotFound) != c.gone {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestListsFollowEveryPage(t *testing.T) {
	cloud := stacksim.New(stacksim.Options{PageSize: 2})
	cloud.SeedVMs(2)
	if volumes, err := connect(t, cloud).Volumes(t.Context(), VolumeFilter{}); len(volumes) != 6 || err != nil {
		t.Errorf("got %d volumes, %v", len(volumes), err)
	}
}

func TestRefusalsRepeatNoSecret(t *testing.T) {
	body := []byte(`{"badRequest": {"message": "Value: hunter2."}}`)
	err := explain(gophercloud.ErrUnexpectedResponseCode{Actual: 400, Body: body}, "Nova", "hunter2")
	if want := "Nova answered 400 Bad Request: Value: (hidden)."; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
}

func TestResizeCanBeLeftToTheCloudToConfirm(t *testing.T) {
	cloud := stacksim.New(stacksim.Options{})
	id, other := cloud.SeedVMs(1)[0], connect(t, cloud)
	confirmed := errors.New("the resize never awaited confirmation")
	client := connect(t, cloud, func(c *Config) {
		c.Log = func(ctx context.Context, _ map[string]any) {
			if server, _ := other.Server(ctx, id); server.State == Resized && confirmed != nil {
				_, confirmed = other.confirmResize(ctx, id)
			}
		}
	})
	err := errors.Join(client.Resize(t.Context(), id, "2", false), confirmed)
	confirmations := count(cloud, sim.OtherWrite)
	if err != nil || confirmations != 1 || cloud.VMs()[0].Type != "lab.large" {
		t.Errorf("got %+v after %d confirmations, %v", cloud.VMs(), confirmations, err)
	}
}
