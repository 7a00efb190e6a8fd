package outscale_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

type world struct {
	*acctest.World
	cloud *oscsim.Cloud
}

func inProcess(t *testing.T, test func(*world)) {
	t.Helper()
	inProcessWith(t, oscsim.Options{}, test)
}

func inProcessWith(t *testing.T, options oscsim.Options, test func(*world)) {
	t.Helper()
	acctest.InWorld(t, acctest.Outscale, func() *oscsim.Cloud { return oscsim.New(options) }, func(w *acctest.World, cloud *oscsim.Cloud) {
		profiles := filepath.Join(w.TempDir(), "config.json")
		w.Must(os.WriteFile(profiles, []byte(`{"test": {}}`), 0o600))
		w.Provider = block("outscale",
			fmt.Sprintf(`config_file = %q; profile = "test"; access_key_id = %q; secret_key_id = %q`, profiles, oscsim.AccessKey, oscsim.SecretKey),
			block("api", fmt.Sprintf(`endpoint = "%s/api/v1"; region = "eu-west-2"`, w.URL)))
		test(&world{w, cloud})
	})
}

// expectVM checks the one VM's type, whether it runs, and how often it has stopped.
func (w *world) expectVM(vmType string, running bool, stops int) {
	w.Helper()
	w.cloud.Core().Settle()
	if vms := w.cloud.VMs(); len(vms) != 1 || vms[0].Type != vmType || vms[0].Running != running || vms[0].Stops != stops {
		w.Fatalf("the VMs are %+v, want one of the type %s, running: %t, after %d stops", vms, vmType, running, stops)
	}
}

func (w *world) diskAt(device string) sim.Disk {
	w.Helper()
	for _, disk := range w.cloud.Disks() {
		if disk.Device == device {
			return disk
		}
	}
	w.Fatalf("no disk is at %s: %+v", device, w.cloud.Disks())
	return sim.Disk{}
}

// enter puts the running VM in a state. One that passes does so in a minute.
func (w *world) enter(state string) {
	w.Helper()
	id := w.Get(vmAddress, "id")
	if state == "quarantine" {
		w.Must(w.cloud.Quarantine(id))
		return
	}
	ids := map[string][]string{"VmIds": {id}}
	w.cloud.Core().SetPace(time.Minute, sim.StopVM, sim.StartVM)
	w.Must(send(w.cloud, "StopVms", ids))
	if state != "stopping" {
		w.cloud.Core().Settle()
	}
	if state == "pending" {
		w.Must(send(w.cloud, "StartVms", ids))
	}
}

func (w *world) warns(result minitf.Result, texts ...string) {
	w.Helper()
	for _, text := range texts {
		if !strings.Contains(strings.Join(result.Warnings, "\n"), text) {
			w.Fatalf("got the warnings %q and the errors %q, want a warning with %q", result.Warnings, result.Errors, text)
		}
	}
}
