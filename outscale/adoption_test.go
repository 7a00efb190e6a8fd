package outscale_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go/aws/credentials"  //nolint:staticcheck // osc-sdk-go signs with this module too
	v4 "github.com/aws/aws-sdk-go/aws/signer/v4" //nolint:staticcheck // osc-sdk-go signs with this module too

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

const upstreamAddress = "registry.terraform.io/outscale/outscale"

var record = flag.Bool("record", false, "rewrite testdata/adoption from what the upstream provider does")

func fixture(name string) string { return filepath.Join("testdata", "adoption", name) }

func (e *env) read(path string) string {
	text, err := os.ReadFile(path)
	e.Must(err)
	return string(text)
}

// adopted is upstream's configuration with the one line added to each resource.
func (e *env) adopted() string {
	return providerLine.ReplaceAllString(e.read(fixture("resources.tf")), "$0\n  provider = multidisk")
}

// call acts on the cloud as another client would, and lets the work finish.
func (e *env) call(name string, body any) {
	e.Helper()
	e.Must(send(e.cloud, name, body))
	e.cloud.Core().Settle()
}

// send makes a call as another client would.
func send(cloud *oscsim.Cloud, name string, body any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	r := httptest.NewRequest(http.MethodPost, "http://127.0.0.1/api/v1/"+name, nil)
	r.Header.Set("Content-Type", "application/json")
	signer := v4.NewSigner(credentials.NewStaticCredentials(oscsim.AccessKey, oscsim.SecretKey, ""))
	if _, err := signer.Sign(r, bytes.NewReader(text), "oapi", oscsim.DefaultRegion, time.Now()); err != nil {
		return err
	}
	reply := httptest.NewRecorder()
	cloud.ServeHTTP(reply, r)
	if reply.Code != http.StatusOK {
		return fmt.Errorf("%s: %s", name, reply.Body)
	}
	return nil
}

// inherit makes what upstream made, with the same ids, and installs a state that it wrote.
func (e *env) inherit(state string) {
	var writes []request
	e.Must(json.Unmarshal([]byte(e.read(fixture("writes.json"))), &writes))
	for _, write := range writes {
		e.call(write.Call, write.Body)
	}
	// Terraform loads every provider that a state names, and upstream is not here.
	e.WriteFile("terraform.tfstate", strings.ReplaceAll(e.read(fixture(state)), upstreamAddress, tfcli.Address))
	e.Write(e.adopted())
}

// growTwo takes over with an empty plan, and grows two mappings and the volume.
func (e *env) growTwo() {
	e.Helper()
	calls := e.Calls()
	e.EmptyPlan()
	e.Succeed("apply")
	calls.None()
	m := e.Machine()
	e.Env.Env["TF_VAR_sdb"], e.Env.Env["TF_VAR_xvdc"], e.Env.Env["TF_VAR_logs"] = "40", "15", "6"
	e.Succeed("apply")
	e.EmptyPlan()
	linked := e.diskAt("/dev/xvdd")
	e.Expect(m, acctest.Same(50, 40, 15), linked.Identity)
	e.equal("the volume's size", linked.MiB, 6<<10)
	calls.Exactly(map[sim.Kind]int{sim.GrowDisk: 3})
}

func TestUpstreamsStateIsAdoptedWithAnEmptyPlan(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.inherit("created.json")
	e.EmptyPlan("-refresh=false")
	e.growTwo()
}

func TestSizeThatUpstreamNeverReachedIsReached(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.inherit("size-never-reached.json")
	e.has(e.Blocks()[1], "bsu.0.volume_size", "40")
	disk, calls := e.diskAt("/dev/sdb"), e.Calls()
	e.Env.Env["TF_VAR_sdb"] = "40"
	e.Contains(tfcli.Text(e.Succeed("apply").Warnings), "20 GiB -> 40 GiB")
	e.EmptyPlan()
	disk.MiB = 40 << 10
	e.equal("the disk", e.diskAt("/dev/sdb"), disk)
	calls.Exactly(map[sim.Kind]int{sim.GrowDisk: 1})
}

func TestRoundTripWithUpstream(t *testing.T) {
	binary := os.Getenv("MULTIDISK_UPSTREAM_OUTSCALE")
	if binary == "" {
		t.Skip("set MULTIDISK_UPSTREAM_OUTSCALE to the path of a terraform-provider-outscale binary")
	}
	// Upstream crashes if a read misses a new volume.
	e := start(t, oscsim.Options{ReadYourWrites: true, VolumeChangesFirst: true})
	e.Env.Env["OSC_ENDPOINT_OKS"] = e.URL
	e.Must(e.SetProviders(map[string]string{tfcli.Address: e.ProviderDir, upstreamAddress: filepath.Dir(binary)}))
	use := func(resources string) {
		e.WriteFile("main.tf", resources+block("terraform", block("required_providers",
			fmt.Sprintf("multidisk = { source = %q }; outscale = { source = %q }", tfcli.Address, upstreamAddress))))
	}
	state := func() string { return e.read(filepath.Join(e.Dir, "terraform.tfstate")) }
	keep := func(name, text string) {
		if *record {
			e.Must(os.WriteFile(fixture(name), []byte(text), 0o600))
		}
	}

	use(e.read(fixture("resources.tf")))
	e.Succeed("apply")
	e.EmptyPlan()
	created := state()
	keep("created.json", created)
	writes, err := json.MarshalIndent(slices.DeleteFunc(slices.Clone(e.requests), func(r request) bool { return strings.HasPrefix(r.Call, "Read") }), "", "  ")
	e.Must(err)
	keep("writes.json", string(writes)+"\n")

	e.inject(sim.WorkFails, "UpdateVolume", 1)
	e.Try("apply", "-var=sdb=40")
	e.EmptyPlan("-var=sdb=40")
	e.equal("the real size", e.diskAt("/dev/sdb").MiB, 20<<10)
	keep("size-never-reached.json", state())
	e.WriteFile("terraform.tfstate", created)

	use(e.adopted())
	e.growTwo()
	if strings.Contains(state(), upstreamAddress) {
		t.Fatal("a resource is still upstream's")
	}

	use(e.read(fixture("resources.tf")))
	calls := e.Calls()
	e.EmptyPlan()
	e.Succeed("apply")
	if strings.Contains(state(), tfcli.Address) {
		t.Fatal("a resource has not gone back to upstream")
	}
	use(e.adopted())
	e.EmptyPlan()
	calls.None()
}
