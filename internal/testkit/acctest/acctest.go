// Package acctest is the harness of the acceptance tests. They run the real
// Terraform on the provider, against a simulator or, when $MULTIDISK_ACC names
// a cloud, against the real cloud of the environment, and judge by the cloud.
//
// A package that uses it is an external test package with
//
//	func TestMain(m *testing.M) { acctest.Main(m) }
package acctest

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
	"github.com/multidisk/terraform-provider-multidisk/provider"
)

// RealVariable names the variable that chooses a real cloud.
const RealVariable = "MULTIDISK_ACC"

// Clouds lists every cloud.
var Clouds = []*Cloud{OpenStack, OpenNebula, Outscale}

var mainRan bool

// Main runs the tests. Terraform starts this same binary as the provider, so
// the code under test is never stale, and the race detector watches it too.
func Main(m *testing.M) {
	if os.Getenv("TF_PLUGIN_MAGIC_COOKIE") != "" {
		lifecycle.Serve(provider.New, tfcli.Address, false)
		return
	}
	mainRan = true
	os.Exit(m.Run())
}

// Truth is what tests judge by, and how they act outside Terraform. It is the
// part of [sim.Cloud] that a real cloud can offer too.
type Truth interface {
	VMs() []sim.VM
	Disks() []sim.Disk
	Write(disk sim.Identity, contents string) error
	GrowDisk(disk sim.Identity, mib int64) error
	AttachDisk(vmID string, mib int64) (sim.Identity, error)
	DetachDisk(disk sim.Identity) error
	DeleteVM(vmID string) error
}

// Env is one test's cloud and Terraform folder.
type Env struct {
	*testing.T
	*tfcli.Workspace
	Cloud *Cloud
	Truth Truth
	// Sim is nil on a real cloud.
	Sim sim.Cloud
	// URL is where the simulator is served.
	URL string
	// VMName is the name of the VM that [Env.Config] describes. On a real cloud,
	// Truth sees the objects whose names start with it, and their disks.
	VMName string
	// Provider is the body of the provider block.
	Provider string
	// ProviderDir holds the provider's binary.
	ProviderDir string

	intercept func(*http.Request)
}

// Intercept shows every later request to see, one at a time, before the simulator gets it.
func (e *Env) Intercept(see func(*http.Request)) { e.Sim.Core().Do(func() { e.intercept = see }) }

// Each runs a scenario on every cloud, in parallel.
func Each(t *testing.T, scenario func(e *Env)) {
	t.Parallel()
	for _, cloud := range Clouds {
		if chosen := os.Getenv(RealVariable); chosen == "" || chosen == cloud.Name {
			t.Run(cloud.Name, func(t *testing.T) { scenario(New(t, cloud)) })
		}
	}
}

// New starts a parallel test on a cloud: the real one if that is chosen, and
// else a new simulator.
func New(t *testing.T, cloud *Cloud) *Env {
	if os.Getenv(RealVariable) != cloud.Name {
		return Simulated(t, cloud, cloud.NewSim())
	}
	if cloud.Real == nil {
		t.Fatalf("the tests cannot judge a real %s", cloud.Name)
	}
	e := newEnv(t, cloud)
	e.VMName = "multidisk-" + uuid.NewString()[:8]
	maps.Copy(e.Env, cloud.Variables())
	e.Truth = cloud.Real(e)
	t.Cleanup(e.destroyAll)
	return e
}

// Simulated starts a parallel test on the given simulator, which it serves
// through the wrappers. It skips the test if a real cloud is chosen.
func Simulated(t *testing.T, cloud *Cloud, simulator sim.Cloud, wrappers ...func(http.Handler) http.Handler) *Env {
	if os.Getenv(RealVariable) != "" {
		t.Skip("needs a simulator")
	}
	e := newEnv(t, cloud)
	var handler http.Handler = simulator
	if cloud.Wrap != nil {
		handler = cloud.Wrap(t, handler)
	}
	for _, wrap := range wrappers {
		handler = wrap(handler)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		simulator.Core().Do(func() {
			if e.intercept != nil {
				e.intercept(r)
			}
		})
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	simulator.Core().SetShuffle(true)
	e.Sim, e.Truth, e.URL, e.VMName = simulator, simulator, server.URL, "db"
	maps.Copy(e.Env, simulator.Env(server.URL))
	return e
}

func newEnv(t *testing.T, cloud *Cloud) *Env {
	t.Parallel()
	if !mainRan {
		t.Fatal("this package's TestMain must call acctest.Main")
	}
	e := &Env{T: t, Cloud: cloud, ProviderDir: t.TempDir()}
	self, err := os.Executable()
	e.Must(err)
	e.Must(os.Symlink(self, filepath.Join(e.ProviderDir, "terraform-provider-multidisk")))
	binary, err := tfcli.Find()
	e.Must(err)
	e.Workspace, err = tfcli.NewWorkspace(binary, t.TempDir(), map[string]string{tfcli.Address: e.ProviderDir})
	e.Must(err)
	// Each process lives for a moment, too short to be worth collecting its garbage.
	e.Env["GOGC"], e.Env["GOMEMLIMIT"] = "off", "1GiB"
	// A provider built with the race detector dies at its first race, and does not linger at exit.
	e.Env["GORACE"] = "halt_on_error=1 atexit_sleep_ms=0"
	return e
}

// Must ends the test if err is not nil.
func (e *Env) Must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

// NeedSim skips the rest of a test on a real cloud.
func (e *Env) NeedSim(why string) {
	if e.Sim == nil {
		e.Skip("needs a simulator: " + why)
	}
}

// ReferenceDir returns the folder of other projects' data, such as upstream's schemas, or skips the test.
func ReferenceDir(t *testing.T) string {
	dir := os.Getenv("MULTIDISK_REFERENCE_DIR")
	if dir == "" {
		t.Skip("this test needs upstream's schema, which is not in this repository: " +
			"set MULTIDISK_REFERENCE_DIR to a folder that has <cloud>/upstream-schema.json")
	}
	return dir
}
