package outscale_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim/oscsim"
)

type world struct {
	*acctest.World
	cloud *oscsim.Cloud
}

func inProcess(t *testing.T, test func(*world)) {
	t.Helper()
	acctest.InWorld(t, acctest.Outscale, func() *oscsim.Cloud { return oscsim.New(oscsim.Options{}) }, func(w *acctest.World, cloud *oscsim.Cloud) {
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
