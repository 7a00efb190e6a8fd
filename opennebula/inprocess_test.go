package opennebula_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// world has a client of its own, which acts outside the provider.
type world struct {
	*acctest.World
	one   *onesim.Cloud
	admin *api.Client
}

func inProcess(t *testing.T, test func(w *world)) {
	t.Helper()
	inCloud(t, onesim.Options{}, test)
}

func inCloud(t *testing.T, options onesim.Options, test func(w *world)) {
	t.Helper()
	acctest.InWorld(t, acctest.OpenNebula, func() *onesim.Cloud { return onesim.New(options) }, func(w *acctest.World, one *onesim.Cloud) {
		endpoint := w.URL + "/RPC2"
		w.Provider = block("opennebula", fmt.Sprintf("endpoint = %q; username = %q; password = %q", endpoint, onesim.AdminName, onesim.AdminPassword))
		admin, err := api.New(api.Config{Endpoint: endpoint, Username: onesim.AdminName, Password: onesim.AdminPassword})
		w.Must(err)
		test(&world{w, one, admin})
	})
}

func (w *world) contains(text, part string) {
	w.Helper()
	if !strings.Contains(text, part) {
		w.Fatalf("want %q in %q", part, text)
	}
}

func (w *world) cloudVM() *api.VM {
	w.Helper()
	id, err := strconv.Atoi(w.Get(vmAddress, "id"))
	w.Must(err)
	vm, err := w.admin.VM(w.Context(), id)
	w.Must(err)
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
	id, err := w.admin.AllocateImage(w.Context(), t, 1)
	w.Must(err)
	w.one.Core().Settle()
	return fmt.Sprint("image_id = ", id)
}
