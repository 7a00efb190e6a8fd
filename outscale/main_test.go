package outscale_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const (
	vmAddress       = "outscale_vm.vm"
	snapshotAddress = "outscale_snapshot.s"
	copyOfData      = `source_snapshot_id = "` + oscsim.DataSnapshot + `"; source_region_name = "eu-west-2"`
)

var (
	apply   = []string{"apply"}
	destroy = []string{"destroy"}
)

// env is a test on a simulator, with the bodies of its requests.
type env struct {
	*acctest.Env
	cloud *oscsim.Cloud

	mu       sync.Mutex
	requests []request
}

type request struct {
	Call string          `json:"call"`
	Body json.RawMessage `json:"body"`
}

func start(t *testing.T, options oscsim.Options) *env {
	e := &env{cloud: oscsim.New(options)}
	e.Env = acctest.Simulated(t, acctest.Outscale, e.cloud, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // the simulator refuses a body that is cut short
			r.Body = io.NopCloser(bytes.NewReader(body))
			e.mu.Lock()
			e.requests = append(e.requests, request{path.Base(r.URL.Path), bytes.TrimSpace(body)})
			e.mu.Unlock()
			next.ServeHTTP(w, r)
		})
	})
	return e
}

// sent returns the bodies of all requests of one call.
func (e *env) sent(call string) (bodies []acctest.Value) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range e.requests {
		if r.Call == call {
			bodies = append(bodies, valueOf(r.Body))
		}
	}
	return bodies
}

func (e *env) inject(fault sim.Fault, call string, times int) {
	e.cloud.Core().Inject(sim.Rule{Fault: fault, Times: times, Match: func(r sim.Request) bool { return r.Call == call }})
}

func valueOf(object any) (v acctest.Value) {
	text, _ := json.Marshal(object) // the tests pass only plain data
	_ = json.Unmarshal(text, &v.Raw)
	return v
}

func (e *env) id(address string) string { return e.State(address).Get("id").String() }

// cloudVM and cloudVolume return an object as the API shows it.
func (e *env) cloudVM() acctest.Value {
	vm, _ := e.cloud.VM(e.id(vmAddress))
	return valueOf(vm)
}

func (e *env) cloudVolume(id string) acctest.Value {
	volume, _ := e.cloud.Volume(id)
	return valueOf(volume)
}

// has takes pairs of a path and its wanted value.
func (e *env) has(object acctest.Value, pairs ...string) {
	e.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := object.Get(pairs[i]).String(); got != pairs[i+1] {
			e.Fatalf("%s is %q, want %q in %s", pairs[i], got, pairs[i+1], object)
		}
	}
}

func (e *env) equal(what string, got, want any) {
	e.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		e.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// each maps one path of the elements of a list to another.
func each(list acctest.Value, key, value string) map[string]string {
	all := map[string]string{}
	for _, element := range list.List() {
		all[element.Get(key).String()] = element.Get(value).String()
	}
	return all
}

func (e *env) diskAt(device string) sim.Disk {
	e.Helper()
	for _, disk := range e.cloud.Disks() {
		if disk.Device == device {
			return disk
		}
	}
	e.Fatalf("no disk is at %s: %+v", device, e.cloud.Disks())
	return sim.Disk{}
}

var block = acctest.Block

func resource(address string, parts ...string) string {
	kind, name, _ := strings.Cut(address, ".")
	return block(fmt.Sprintf("resource %q %q", kind, name), append([]string{"provider = multidisk"}, parts...)...)
}

func vm(parts ...string) string {
	return resource(vmAddress, append([]string{`image_id = "` + oscsim.Image + `"`}, parts...)...)
}

func mapping(device string, bsu ...string) string {
	return block("block_device_mappings", fmt.Sprintf("device_name = %q", device), block("bsu", bsu...))
}

func labelled(label, mapping string) string {
	return strings.Replace(mapping, "{\n", fmt.Sprintf("{\nlabel = %q\n", label), 1)
}

func volume(parts ...string) string {
	return resource("outscale_volume.v", append([]string{`subregion_name = "eu-west-2a"`}, parts...)...)
}

func link(parts ...string) string {
	return resource("outscale_volume_link.l", append([]string{`vm_id = outscale_vm.vm.id; volume_id = outscale_volume.v.id`}, parts...)...)
}

func tag(key, value string) string {
	return block("tags", fmt.Sprintf("key = %q; value = %q", key, value))
}

var providerLine = regexp.MustCompile(`(?m)^resource .*\{$`)
