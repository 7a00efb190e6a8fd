package scenarios_test

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func TestLogTellsTheStoryAndNoSecret(t *testing.T) {
	const secret = "correct-horse-battery"
	encoded := base64.StdEncoding.EncodeToString([]byte(secret))
	secretArguments := map[*acctest.Cloud]string{
		acctest.OpenStack:  `user_data = "` + secret + "\"\nadmin_pass = \"" + secret + `"`,
		acctest.OpenNebula: `context = { PASSWORD = "` + secret + `" }`,
		acctest.Outscale:   `user_data = "` + encoded + `"`,
	}
	each(t, func(e *Env) {
		e.NeedSim("it injects a fault")
		path := filepath.Join(e.Dir, "terraform.log")
		e.Env["TF_LOG"], e.Env["TF_LOG_PATH"] = "DEBUG", path
		secrets := []string{secret, encoded}
		for name, value := range e.Env {
			if strings.Contains(name, "PASSWORD") || strings.Contains(name, "SECRET") {
				secrets = append(secrets, value)
			}
		}
		e.Intercept(func(r *http.Request) {
			secrets = append(secrets, r.Header.Get("X-Auth-Token"), r.Header.Get("Authorization"))
		})

		vm := VM{Disks: []Disk{{GiB: 3, Label: "data"}}, Extra: secretArguments[e.Cloud]}
		e.Apply(e.Config(vm))
		vm.Disks[0].GiB = 5
		e.Sim.Core().Inject(sim.Rule{Fault: sim.ServerError, Times: 1})
		e.Apply(e.Config(vm))

		text, err := os.ReadFile(path)
		e.Must(err)
		e.Contains(string(text), "Paired a block with a disk", "rule=label", "Planned a disk step", "action=grow",
			"Starting a disk step", "Ended a disk step", "Retrying an API request", "Done waiting")
		// Terraform itself logs that OpenStack's user_data is planned as its hash, which is upstream's form.
		text = regexp.MustCompile(`(?m)^ +- \.user_data: planned value .*$`).ReplaceAll(text, nil)
		e.Sim.Core().Do(func() {
			for _, secret := range secrets {
				if secret != "" && strings.Contains(string(text), secret) {
					e.Errorf("the log holds %q", secret)
				}
			}
		})
	})
}
