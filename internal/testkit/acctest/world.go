package acctest

import (
	"bytes"
	"context"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// World is the provider, a simulator and a state in the test's own process. With
// no Terraform, no socket and a virtual clock, a test takes milliseconds.
type World struct {
	*testing.T
	// URL is where the provider takes the simulator to be.
	URL string
	// Provider is the body of the provider block.
	Provider string
	State    minitf.State
	// Intercept, if set, sees each request first, and reports whether it has dealt
	// with it. The call is the last element of the request's path.
	Intercept func(call, body string, reply http.ResponseWriter, r *http.Request) bool

	simulator http.Handler
}

// InWorld runs a test on a new simulator. It replaces the user's credentials with
// the simulator's in the environment, so the test cannot be parallel.
func InWorld[S sim.Cloud](t *testing.T, cloud *Cloud, newSim func() S, test func(*World, S)) {
	t.Helper()
	trap := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Error("a request left its own network:", r.Method, r.URL)
	}))
	defer trap.Close()
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard) // the SDK's own log

	synctest.Test(t, func(t *testing.T) {
		simulator, home := newSim(), t.TempDir()
		variables := map[string]string{"HOME": home, "XDG_CONFIG_HOME": home}
		maps.Copy(variables, simulator.Env(trap.URL))
		for name := range cloud.Variables() {
			t.Setenv(name, "")
		}
		for name, value := range variables {
			t.Setenv(name, value)
		}
		w := &World{T: t, URL: trap.URL, simulator: simulator}
		if cloud.Wrap != nil {
			w.simulator = cloud.Wrap(t, simulator)
		}
		test(w, simulator)
	})
}

// Context returns the test's context, whose requests go to the simulator.
func (w *World) Context() context.Context {
	return httpclient.WithNetwork(w.T.Context(), sim.Network{Handler: http.HandlerFunc(w.serve)})
}

func (w *World) serve(reply http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // it is in memory
	r.Body = io.NopCloser(bytes.NewReader(body))
	if w.Intercept == nil || !w.Intercept(path.Base(r.URL.Path), string(body), reply, r) {
		w.simulator.ServeHTTP(reply, r)
	}
}

// Plan plans a configuration, and leaves the state as it is.
func (w *World) Plan(config string) minitf.Result {
	return minitf.Plan(w.Context(), w.State, w.Provider, config)
}

// Apply applies a configuration, and keeps the state even if that fails.
func (w *World) Apply(config string) minitf.Result { return w.ApplyUnder(w.Context(), config) }

// ApplyUnder is Apply with a context that derives from [World.Context].
func (w *World) ApplyUnder(ctx context.Context, config string) minitf.Result {
	result := minitf.Apply(ctx, w.State, w.Provider, config)
	w.State = result.State
	return result
}

// Converge applies a configuration, and checks that the next plan is empty.
func (w *World) Converge(config string) minitf.Result {
	w.Helper()
	result := w.Apply(config)
	if len(result.Errors) > 0 {
		w.Fatalf("the apply fails: %q", result.Errors)
	}
	w.EmptyPlan(config)
	return result
}

// EmptyPlan checks that a plan succeeds and changes nothing.
func (w *World) EmptyPlan(config string) {
	w.Helper()
	if result := w.Plan(config); len(result.Errors) > 0 || len(result.Actions) > 0 {
		w.Fatalf("the plan is not empty: %v %q", result.Actions, result.Errors)
	}
}

// Fails checks that a plan or an apply has an error with a text.
func (w *World) Fails(result minitf.Result, text string) {
	w.Helper()
	if !strings.Contains(strings.Join(result.Errors, "\n"), text) {
		w.Fatalf("got %v with the errors %q, want one with %q", result.Actions, result.Errors, text)
	}
}

// Get returns an attribute in state, by a path as for [Value.Get].
func (w *World) Get(address, attribute string) string {
	return Value{Raw: w.State[address].Attributes()}.Get(attribute).String()
}

// Must ends the test if err is not nil.
func (w *World) Must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}
