package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

// answering connects to a simulator, except that handle answers the paths that contain part.
func answering(t *testing.T, part string, handle http.HandlerFunc) *Client {
	cloud := stacksim.New(stacksim.Options{})
	return connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, part) {
			handle(w, r)
			return
		}
		cloud.ServeHTTP(w, r)
	}))
}

func TestPagingStaysOnTheEndpointsHost(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the link's host was asked")
	}))
	defer elsewhere.Close()
	client := answering(t, "/volumes/detail", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("marker") == "a" {
			fmt.Fprint(w, `{"volumes": [{"id": "b"}]}`)
			return
		}
		const page = `{"volumes": [{"id": "a"}], "volumes_links": [{"rel": "next", "href": "%s/volumes?marker=a"}]}`
		fmt.Fprintf(w, page, elsewhere.URL)
	})
	volumes, err := client.Volumes(t.Context(), VolumeFilter{})
	if len(volumes) != 2 || err != nil {
		t.Errorf("got %+v, %v", volumes, err)
	}
}

func TestBrokenListIsAnError(t *testing.T) {
	for want, reply := range map[string]string{
		"no list of volumes": `{}`,
		"round in circles":   `{"volumes": [{"id": "a"}], "volumes_links": [{"rel": "next", "href": "?marker=a"}]}`,
	} {
		client := answering(t, "/volumes/detail", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) })
		_, err := client.Volumes(t.Context(), VolumeFilter{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnIDIsOneSegmentOfTheURL(t *testing.T) {
	const id = "a/b?c#d"
	var asked int
	client := answering(t, "/a/b", func(w http.ResponseWriter, r *http.Request) {
		asked++
		if !strings.Contains(r.URL.EscapedPath(), "/a%2Fb%3Fc%23d") {
			t.Errorf("%s %s", r.Method, r.URL)
		}
		w.WriteHeader(http.StatusForbidden)
	})
	ctx := t.Context()
	calls := []func(id string) error{
		func(id string) error { return errorOf(client.Server(ctx, id)) },
		func(id string) error { return errorOf(client.Volume(ctx, id)) },
		func(id string) error { return errorOf(client.Flavor(ctx, id)) },
		func(id string) error { return errorOf(client.Image(ctx, id)) },
		func(id string) error { return errorOf(client.Network(ctx, id)) },
		func(id string) error { return errorOf(client.Port(ctx, id)) },
		func(id string) error { return errorOf(client.FloatingIP(ctx, id)) },
		func(id string) error { return errorOf(client.Attachment(ctx, "server", id)) },
		func(id string) error { return errorOf(client.Attachments(ctx, id)) },
		func(id string) error { return client.DeleteServer(ctx, id, false) },
		func(id string) error { return client.DeleteVolume(ctx, id) },
		func(id string) error { return client.DeleteFloatingIP(ctx, id) },
		func(id string) error { return client.Unmark(ctx, id) },
	}
	for i, call := range calls {
		if err := call(id); !hasStatus(err, http.StatusForbidden) || asked != i+1 {
			t.Errorf("call %d: %v after %d requests", i, err, asked)
		}
		for _, bad := range []string{"", ".."} {
			if err := call(bad); err == nil || !strings.Contains(err.Error(), "cannot be part of a URL") {
				t.Errorf("call %d with %q: %v", i, bad, err)
			}
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestAWriteSucceedsWithAnUnusualStatus(t *testing.T) {
	client := answering(t, "/servers/", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusAccepted)
	})
	if err := client.RenameServer(t.Context(), "a", "name"); err != nil {
		t.Error(err)
	}
}

func TestNICsKeepNovasOrder(t *testing.T) {
	client := answering(t, "/servers/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"server": {"id": "a", "OS-EXT-STS:vm_state": "active",
			"os-extended-volumes:volumes_attached": [],
			"addresses": {"z": [{"addr": "10.0.0.1"}], "b": [{"addr": "10.0.1.1"}]}}}`)
	})
	server, err := client.Server(t.Context(), "a")
	var networks []string
	for _, nic := range server.NICs {
		networks = append(networks, nic.Network)
	}
	if err != nil || !slices.Equal(networks, []string{"z", "b"}) {
		t.Errorf("got %v, %v", networks, err)
	}
}
