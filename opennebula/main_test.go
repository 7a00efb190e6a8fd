package opennebula_test

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const (
	vmAddress    = "opennebula_virtual_machine.vm"
	imageAddress = "opennebula_image.image"

	bootDisk = "image_id = 1"
	discard  = "disk_policy { on_discard = \"delete\" }\n"
	keep     = "disk_policy { on_discard = \"keep\" }\n"
)

// env is a test on the simulator, with a client of its own that acts outside Terraform.
type env struct {
	*acctest.Env
	one   *onesim.Cloud
	admin *api.Client
}

func start(t *testing.T, options onesim.Options, wrappers ...func(http.Handler) http.Handler) env {
	one := onesim.New(options)
	e := acctest.Simulated(t, acctest.OpenNebula, one, wrappers...)
	admin, err := api.New(api.Config{Endpoint: e.Env["OPENNEBULA_ENDPOINT"], Username: onesim.AdminName, Password: onesim.AdminPassword})
	e.Must(err)
	return env{e, one, admin}
}

var block = acctest.Block

func resource(kind, name string, body ...string) string {
	return fmt.Sprintf("resource %q %q {\nprovider = multidisk\n%s\n}\n", kind, name, strings.Join(body, "\n"))
}

func bareVM(body ...string) string { return resource("opennebula_virtual_machine", "vm", body...) }

func vm(body ...string) string {
	return bareVM(append([]string{"name = \"db\"\ncpu = 1\nmemory = 128"}, body...)...)
}

func image(body ...string) string {
	return resource("opennebula_image", "image", append([]string{"datastore_id = 1"}, body...)...)
}

func disks(arguments ...string) (text string) {
	for _, disk := range arguments {
		text += block("disk", disk)
	}
	return text
}

func (e env) id(address string) int {
	e.Helper()
	id, err := strconv.Atoi(e.State(address).Get("id").String())
	e.Must(err)
	return id
}

func (e env) vmID() string { return e.State(vmAddress).Get("id").String() }

func (e env) cloudVM() *api.VM {
	e.Helper()
	vm, err := e.admin.VM(e.Context(), e.id(vmAddress))
	e.Must(err)
	return vm
}

func (e env) cloudImage() *api.Image {
	e.Helper()
	image, err := e.admin.Image(e.Context(), e.id(imageAddress))
	e.Must(err)
	return image
}

// stored checks what the simulator holds, by paths such as "OS/ARCH", "NIC.1/MODEL"
// and "DESCRIPTION". An empty value must be absent or empty.
func (e env) stored(want map[string]string) {
	e.Helper()
	system, user, err := e.one.VMTemplates(e.vmID())
	e.Must(err)
	for path, value := range want {
		name, key, inVector := strings.Cut(path, "/")
		name, index, _ := strings.Cut(name, ".")
		at, _ := strconv.Atoi(index) // none is the first
		got := strings.Join(slices.Concat(system.Values[name], user.Values[name]), "|")
		if vectors := slices.Concat(system.Vectors[name], user.Vectors[name]); inVector && at < len(vectors) {
			got = vectors[at][key]
		}
		if got != value {
			e.Errorf("the cloud has %s = %q, want %q", path, got, value)
		}
	}
}

func (e env) state(address string, want map[string]string) {
	e.Helper()
	for path, value := range want {
		if got := e.State(address).Get(path).String(); got != value {
			e.Errorf("state has %s = %q, want %q", path, got, value)
		}
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func (e env) failOnce(kind sim.Kind, fault sim.Fault) {
	e.Sim.Core().Inject(sim.Rule{Fault: fault, Times: 1, Match: func(r sim.Request) bool { return r.Kind == kind }})
}

// applyFails applies a configuration that must fail with all the texts, and returns its errors.
func (e env) applyFails(config string, texts ...string) string {
	e.Helper()
	e.Write(config)
	return tfcli.Text(e.Fails([]string{"apply"}, texts...).Errors)
}

// wants takes pairs of a disk's earlier index and its size in GiB.
func wants(pairs ...int) (list []acctest.Want) {
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, acctest.Want{Was: pair[0], GiB: pair[1]})
	}
	return list
}
