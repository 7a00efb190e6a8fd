package openstack_test

import (
	"context"
	"io"
	"log"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim/stacksim"
)

// world is the provider and a simulator in the test's own process, on a clock that costs no time.
type world struct {
	*testing.T
	cloud *stacksim.Cloud
	// handler serves the requests, and settings is the body of the openstack block.
	handler  http.Handler
	settings string
	state    minitf.State
}

func inProcess(t *testing.T, options stacksim.Options, test func(w *world)) {
	for name := range acctest.OpenStack.Variables() {
		if strings.HasPrefix(name, "OS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range stacksim.New(options).Env("http://127.0.0.1") {
		t.Setenv(name, value)
	}
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard) // the SDK's own log
	synctest.Test(t, func(t *testing.T) {
		cloud := stacksim.New(options)
		test(&world{T: t, cloud: cloud, handler: cloud})
	})
}

func (w *world) run(command func(context.Context, minitf.State, string, string) minitf.Result, config string) minitf.Result {
	result := command(httpclient.WithNetwork(w.Context(), sim.Network{Handler: w.handler}), w.state, block("openstack", w.settings), config)
	w.state = result.State
	return result
}

// converge applies a configuration, and checks that the next plan is empty.
func (w *world) converge(config string) minitf.Result {
	w.Helper()
	result := w.run(minitf.Apply, config)
	if len(result.Errors) > 0 {
		w.Fatalf("the apply failed: %q", result.Errors)
	}
	if next := w.run(minitf.Plan, config); len(next.Errors) > 0 || len(next.Actions) > 0 {
		w.Fatalf("the next plan holds %v %q", next.Actions, next.Errors)
	}
	return result
}

func (w *world) fails(command func(context.Context, minitf.State, string, string) minitf.Result, config, text string) {
	w.Helper()
	if result := w.run(command, config); !strings.Contains(strings.Join(result.Errors, "\n"), text) {
		w.Fatalf("got %v with the errors %q, want %q", result.Actions, result.Errors, text)
	}
}

func (w *world) get(address, path string) string {
	return acctest.Value{Raw: w.state[address].Attributes()}.Get(path).String()
}

// small renders a server that boots from an image onto a local disk.
func small(parts ...string) string {
	return hcl(vm, append(parts, `name = "db"`, `image_name = "lab-image"`, `flavor_name = "lab.small"`)...)
}

func (w *world) link(parts ...string) string {
	return hcl(link, append(parts, `instance_id = "`+w.get(vm, "id")+`"`, `volume_id = "`+w.get(data, "id")+`"`)...)
}
