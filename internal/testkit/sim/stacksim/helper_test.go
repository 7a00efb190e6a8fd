package stacksim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

const (
	nova    = "/compute/v2.1"
	cinder  = "/volume/v3/" + ProjectID
	neutron = "/network/v2.0"
	nobody  = "00000000-1111-4111-8111-111111111111"

	bootEntry  = `{"source_type": "image", "uuid": "` + ImageID + `", "destination_type": "volume", "volume_size": 2, "boot_index": 0, "delete_on_termination": true}`
	blankEntry = `{"source_type": "blank", "destination_type": "volume", "volume_size": 3, "boot_index": -1}`
)

// world is a cloud whose work advances only when a test settles it, with the
// ids that {s} and {v} stand for in requests.
type world struct {
	*testing.T
	*Cloud
	token, s, v string
}

func newWorld(t *testing.T, options Options) *world {
	c := New(options)
	c.Core().SetPace(time.Hour)
	return &world{T: t, Cloud: c, token: c.Token()}
}

type reply struct {
	*httptest.ResponseRecorder
	body doc
}

// message is the text of a refusal, however the service wraps it.
func (r reply) message() string {
	for key := range r.body {
		return r.body.doc(key).text("message")
	}
	return r.Body.String()
}

func (w *world) fill(text string) string {
	return strings.NewReplacer("{s}", w.s, "{v}", w.v).Replace(text)
}

// send takes "METHOD path", then optionally "@microversion", then optionally a body.
func (w *world) send(line string) reply {
	method, rest, _ := strings.Cut(w.fill(line), " ")
	path, body, _ := strings.Cut(rest, " ")
	header := http.Header{"X-Auth-Token": {w.token}}
	if strings.HasPrefix(body, "@") {
		var version string
		version, body, _ = strings.Cut(body[1:], " ")
		header.Set("OpenStack-API-Version", map[byte]string{'2': "compute ", '3': "volume "}[version[0]]+version)
	}
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header = header
	return w.serve(request)
}

func (w *world) serve(request *http.Request) reply {
	r := reply{ResponseRecorder: httptest.NewRecorder()}
	w.ServeHTTP(r, request)
	decoder := json.NewDecoder(strings.NewReader(r.Body.String()))
	decoder.UseNumber()
	if decoder.Decode(&r.body) != nil {
		r.body = nil
	}
	return r
}

// start sends a request that must succeed, and leaves its work pending.
func (w *world) start(line string) doc {
	w.Helper()
	r := w.send(line)
	if r.Code >= http.StatusBadRequest {
		w.Fatalf("%s: %d %s", line, r.Code, r.Body)
	}
	return r.body
}

func (w *world) do(line string) doc {
	w.Helper()
	defer w.Core().Settle()
	return w.start(line)
}

func (w *world) startVolume(fields string) {
	w.Helper()
	w.v = w.start(`POST ` + cinder + `/volumes @3.47 {"volume": {` + fields + `}}`).doc("volume").text("id")
}

func (w *world) newVolume(fields string) {
	w.Helper()
	w.startVolume(fields)
	w.Core().Settle()
}

// serverBody is a request to boot from the image, or from the given block devices.
func serverBody(fields string, devices ...string) string {
	source := `"imageRef": "` + ImageID + `"`
	if devices != nil {
		source = `"block_device_mapping_v2": [` + strings.Join(devices, ",") + `]`
	}
	return `{"server": {"name": "probe", "flavorRef": "1", "networks": [{"uuid": "` + PrivateNetworkID + `"}], ` +
		strings.TrimSuffix(source+","+fields, ",") + `}}`
}

func (w *world) startServer(fields string, devices ...string) {
	w.Helper()
	w.s = w.start("POST " + nova + "/servers @2.67 " + serverBody(fields, devices...)).doc("server").text("id")
}

func (w *world) newServer(fields string, devices ...string) {
	w.Helper()
	w.startServer(fields, devices...)
	w.Core().Settle()
}

func attachLine(fields string) string {
	return "POST " + nova + `/servers/{s}/os-volume_attachments @2.79 {"volumeAttachment": {"volumeId": "{v}"` + fields + `}}`
}

func extendLine(version string, gib int) string {
	return fmt.Sprintf(`POST %s/volumes/{v}/action @%s {"os-extend": {"new_size": %d}}`, cinder, version, gib)
}

func retypeLine(kind, policy string) string {
	return fmt.Sprintf(`POST %s/volumes/{v}/action {"os-retype": {"new_type": %q, "migration_policy": %q}}`, cinder, kind, policy)
}

func actionLine(body string) string { return "POST " + nova + "/servers/{s}/action " + body }

const (
	detachLine       = "DELETE " + nova + "/servers/{s}/os-volume_attachments/{v}"
	deleteServerLine = "DELETE " + nova + "/servers/{s}"
	deleteVolumeLine = "DELETE " + cinder + "/volumes/{v}"
	snapshotLine     = "POST " + cinder + `/snapshots {"snapshot": {"volume_id": "{v}", "force": true}}`
	resizeBody       = `{"resize": {"flavorRef": "2"}}`
)

// Starting points: a server and a volume of 2 GiB, apart or together.

func apart(w *world) {
	w.newServer("")
	w.newVolume(`"size": 2, "name": "data"`)
}

func together(w *world) {
	apart(w)
	w.do(attachLine(""))
}

// then follows a starting point with requests, whose work finishes.
func then(first func(*world), lines ...string) func(*world) {
	return func(w *world) {
		first(w)
		for _, line := range lines {
			w.do(line)
		}
	}
}

// during follows a starting point with a request whose work is under way.
func during(first func(*world), line string) func(*world) {
	return func(w *world) {
		first(w)
		w.start(line)
	}
}

// failing makes all further work go wrong.
func failing(first func(*world), fault sim.Fault) func(*world) {
	return func(w *world) {
		first(w)
		w.Core().Inject(sim.Rule{Fault: fault})
	}
}

func volumeMetadata(key string) string {
	return "PUT " + cinder + `/volumes/{v} {"volume": {"metadata": {"` + key + `": "1"}}}`
}

func serverMetadata(key string) string {
	return "POST " + nova + `/servers/{s}/metadata {"metadata": {"` + key + `": "1"}}`
}

// trace finishes the pending work, and returns what look shows now and after
// each stage, without repeats.
func (w *world) trace(look func(*world) string) string {
	var seen []string
	var observe func()
	observe = func() {
		if seen = append(seen, look(w)); len(seen) < 20 {
			w.core.Later("", observe)
		}
	}
	w.core.Do(observe)
	w.core.Settle()
	return strings.Join(slices.Compact(seen), " > ")
}

func (w *world) equal(got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Errorf("got  %v\nwant %v", got, want)
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func column(docs []doc, key string) []any { return each(docs, func(d doc) any { return d[key] }) }
