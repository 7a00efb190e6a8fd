package outscale_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim/oscsim/apicheck"
)

// world is a simulator and a state on a virtual clock, with no Terraform and no socket.
type world struct {
	*testing.T
	ctx      context.Context
	cloud    *oscsim.Cloud
	state    minitf.State
	settings string
	// intercept, if set, sees each request first, and reports whether it has dealt with it.
	intercept func(call, body string, reply http.ResponseWriter, r *http.Request) bool
}

func inProcess(t *testing.T, test func(*world)) {
	t.Helper()
	log.SetOutput(io.Discard) // the SDK's own log
	profiles := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(profiles, []byte(`{"test": {}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, cloud: oscsim.New(oscsim.Options{})}
		w.settings = block("outscale",
			fmt.Sprintf(`config_file = %q; profile = "test"; access_key_id = %q; secret_key_id = %q`, profiles, oscsim.AccessKey, oscsim.SecretKey),
			block("api", `endpoint = "http://127.0.0.1/api/v1"; region = "eu-west-2"`))
		checked := apicheck.Wrap(t, w.cloud)
		w.ctx = httpclient.WithNetwork(t.Context(), sim.Network{Handler: http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // it is in memory
			r.Body = io.NopCloser(bytes.NewReader(body))
			if w.intercept == nil || !w.intercept(path.Base(r.URL.Path), string(body), reply, r) {
				checked.ServeHTTP(reply, r)
			}
		})})
		test(w)
	})
}

func (w *world) plan(config string) minitf.Result {
	return minitf.Plan(w.ctx, w.state, w.settings, config)
}

func (w *world) apply(config string) minitf.Result {
	result := minitf.Apply(w.ctx, w.state, w.settings, config)
	w.state = result.State
	return result
}

func (w *world) converge(config string) {
	w.Helper()
	if result := w.apply(config); len(result.Errors) > 0 {
		w.Fatalf("the apply fails: %q", result.Errors)
	}
	w.emptyPlan(config)
}

func (w *world) emptyPlan(config string) {
	w.Helper()
	if result := w.plan(config); len(result.Errors) > 0 || len(result.Actions) > 0 {
		w.Fatalf("the plan is not empty: %v %q", result.Actions, result.Errors)
	}
}

func (w *world) fails(result minitf.Result, text string) {
	w.Helper()
	if !strings.Contains(strings.Join(result.Errors, "\n"), text) {
		w.Fatalf("got the errors %q, want one with %q", result.Errors, text)
	}
}

func (w *world) get(address, attribute string) string {
	return acctest.Value{Raw: w.state[address].Attributes()}.Get(attribute).String()
}

// expectVM checks the one VM's type, whether it runs, and how often it has stopped.
func (w *world) expectVM(vmType string, running bool, stops int) {
	w.Helper()
	w.cloud.Core().Settle()
	if vms := w.cloud.VMs(); len(vms) != 1 || vms[0].Type != vmType || vms[0].Running != running || vms[0].Stops != stops {
		w.Fatalf("the VMs are %+v, want one of the type %s, running: %t, after %d stops", vms, vmType, running, stops)
	}
}
