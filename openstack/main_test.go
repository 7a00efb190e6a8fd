package openstack_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const (
	serverType     = "openstack_compute_instance_v2"
	volumeType     = "openstack_blockstorage_volume_v3"
	attachmentType = "openstack_compute_volume_attach_v2"
	ipType         = "openstack_networking_floatingip_v2"
	associateType  = "openstack_networking_floatingip_associate_v2"

	vm, data, link = serverType + ".vm", volumeType + ".data", attachmentType + ".link"
)

var apply = []string{"apply"}

// anywhere starts a test that runs on the lab too.
func anywhere(t *testing.T) *acctest.Env { return acctest.New(t, acctest.OpenStack) }

func simulated(t *testing.T, options stacksim.Options) (*acctest.Env, *stacksim.Cloud) {
	cloud := stacksim.New(options)
	return acctest.Simulated(t, acctest.OpenStack, cloud), cloud
}

func asAdmin(e *acctest.Env) {
	e.Env["OS_USERNAME"], e.Env["OS_PROJECT_NAME"] = stacksim.Admin, stacksim.Admin
}

var block = acctest.Block

// hcl renders a resource with one line or block for each part.
func hcl(address string, parts ...string) string {
	kind, name, _ := strings.Cut(address, ".")
	return fmt.Sprintf("resource %q %q {\nprovider = multidisk\n%s\n}\n", kind, name, strings.Join(parts, "\n"))
}

// server renders a server that boots from an image onto a local disk.
func server(e *acctest.Env, parts ...string) string {
	return hcl(vm, append(parts, acctest.OpenStack.Arguments(e.VMName, false), `image_name = "lab-image"`)...)
}

func volume(e *acctest.Env, gib int, parts ...string) string {
	return hcl(data, append(parts, fmt.Sprintf("name = %q\nsize = %d", e.VMName, gib))...)
}

func attachment(parts ...string) string {
	return hcl(link, append(parts, "instance_id = "+vm+".id", "volume_id = "+data+".id")...)
}

func blank(gib int, lines ...string) string {
	return block("block_device", append(lines, `source_type = "blank"`, `destination_type = "volume"`, "boot_index = -1", fmt.Sprint("volume_size = ", gib))...)
}

func id(e *acctest.Env, address string) string { return e.State(address).Get("id").String() }

// expect checks values by their paths.
func expect(e *acctest.Env, value acctest.Value, want map[string]string) {
	e.Helper()
	for path, text := range want {
		if got := value.Get(path).String(); got != text {
			e.Errorf("%s is %s, want %s", path, got, text)
		}
	}
}

func sent(e *acctest.Env, cloud *stacksim.Cloud, address string) (body acctest.Value) {
	encoded, err := json.Marshal(cloud.CreateBody(id(e, address)))
	e.Must(err)
	e.Must(json.Unmarshal(encoded, &body.Raw))
	return body
}

// disk returns the volume of a resource as the cloud has it.
func disk(e *acctest.Env, address string) sim.Disk {
	e.Helper()
	all, volumeID := e.Truth.Disks(), id(e, address)
	at := slices.IndexFunc(all, func(d sim.Disk) bool { return d.ID == volumeID })
	if at < 0 {
		e.Fatalf("state has the volume %q, and the cloud has %+v", volumeID, all)
	}
	return all[at]
}

func expectActions(e *acctest.Env, result tfcli.Result, want map[string]string) {
	e.Helper()
	if fmt.Sprint(result.Actions) != fmt.Sprint(want) {
		e.Fatalf("the actions are %v, want %v", result.Actions, want)
	}
}

// outlasting returns a create timeout, and metadata that makes an operation take longer than that.
func outlasting(e *acctest.Env, operation string) (timeouts, metadata string) {
	seconds := 4
	if e.Sim == nil {
		seconds = 25 // a busy lab needs long just to accept a request
	}
	return block("timeouts", fmt.Sprintf(`create = "%ds"`, seconds)), fmt.Sprintf("metadata = {lab_slow_%s = %d}", operation, seconds+5)
}

func ofKind(kind sim.Kind) func(sim.Request) bool {
	return func(r sim.Request) bool { return r.Kind == kind }
}
