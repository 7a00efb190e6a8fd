package opennebula_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// world is a test without Terraform and in virtual time, which takes milliseconds.
type world struct {
	*testing.T
	ctx      context.Context
	one      *onesim.Cloud
	admin    *api.Client
	settings string
	state    minitf.State
}

func inProcess(t *testing.T, test func(w *world)) {
	trap := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request left its own network") }))
	defer trap.Close()
	synctest.Test(t, func(t *testing.T) {
		w, endpoint := &world{T: t, one: onesim.New(onesim.Options{})}, trap.URL+"/RPC2"
		w.ctx = httpclient.WithNetwork(t.Context(), sim.Network{Handler: w.one})
		w.settings = block("opennebula", fmt.Sprintf("endpoint = %q; username = %q; password = %q", endpoint, onesim.AdminName, onesim.AdminPassword))
		var err error
		w.admin, err = api.New(api.Config{Endpoint: endpoint, Username: onesim.AdminName, Password: onesim.AdminPassword})
		w.must(err)
		test(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) plan(config string) minitf.Result {
	return minitf.Plan(w.ctx, w.state, w.settings, config)
}

// apply returns the errors.
func (w *world) apply(config string) string {
	result := minitf.Apply(w.ctx, w.state, w.settings, config)
	w.state = result.State
	return strings.Join(result.Errors, "\n")
}

func (w *world) emptyPlan(config string) {
	w.Helper()
	if result := w.plan(config); len(result.Actions)+len(result.Errors) > 0 {
		w.Fatalf("the plan is not empty: %v %q", result.Actions, result.Errors)
	}
}

func (w *world) converge(config string) {
	w.Helper()
	equal(w, "errors", w.apply(config), "")
	w.emptyPlan(config)
}

func (w *world) contains(text, part string) {
	w.Helper()
	if !strings.Contains(text, part) {
		w.Fatalf("want %q in %q", part, text)
	}
}

// refused checks that the plan fails with a text.
func (w *world) refused(config, text string) {
	w.Helper()
	w.contains(strings.Join(w.plan(config).Errors, "\n"), text)
}

func (w *world) get(path string) string {
	return acctest.Value{Raw: w.state[vmAddress].Attributes()}.Get(path).String()
}

func (w *world) cloudVM() *api.VM {
	w.Helper()
	id, err := strconv.Atoi(w.get("id"))
	w.must(err)
	vm, err := w.admin.VM(w.ctx, id)
	w.must(err)
	return vm
}

// strike injects a fault into the calls of a method, after the first few.
func (w *world) strike(method string, skip int, fault sim.Fault) {
	w.one.Core().Inject(sim.Rule{Fault: fault, Skip: skip, Match: func(r sim.Request) bool { return r.Call == method }})
}

func (w *world) count(method string) (n int) {
	for _, r := range w.one.Core().Requests() {
		if r.Call == method {
			n++
		}
	}
	return n
}

func (w *world) addImage(name, kind, persistent string) string {
	w.Helper()
	var t api.Template
	for key, value := range map[string]string{"NAME": name, "TYPE": kind, "PERSISTENT": persistent, "SIZE": "1024", "DEV_PREFIX": "vd"} {
		t.Add(key, value)
	}
	id, err := w.admin.AllocateImage(w.ctx, t, 1)
	w.must(err)
	w.one.Core().Settle()
	return fmt.Sprint("image_id = ", id)
}
