package openstack_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func TestLoggingShowsEveryWriteAndNoSecret(t *testing.T) {
	loggedWrite := regexp.MustCompile(`\[INFO\].*OpenStack call.* method=(POST|PUT|DELETE)\b.*`)
	for _, enabled := range []bool{false, true} {
		t.Run(fmt.Sprint("enable_logging=", enabled), func(t *testing.T) {
			e, cloud := simulated(t, stacksim.Options{})
			file := filepath.Join(t.TempDir(), "provider.log")
			e.Provider, e.Env["TF_LOG_PROVIDER"], e.Env["TF_LOG_PATH"] = block("openstack", fmt.Sprint("enable_logging = ", enabled)), "TRACE", file
			var tokens []string
			e.Intercept(func(r *http.Request) {
				if token := r.Header.Get("X-Auth-Token"); token != "" && !slices.Contains(tokens, token) {
					tokens = append(tokens, token)
				}
			})
			e.Apply(server(e, `admin_pass = "guest-secret"`, `metadata = {key = "body-secret"}`) + volume(e, 1))
			e.Intercept(nil)
			text, err := os.ReadFile(file)
			e.Must(err)

			lines, log := loggedWrite.FindAllString(string(text), -1), string(text)
			writes := slices.DeleteFunc(cloud.Core().Requests(), func(r sim.Request) bool { return !r.Kind.IsWrite() })
			if len(writes) == 0 || len(tokens) == 0 || enabled && len(lines) != len(writes) || !enabled && strings.Contains(log, "OpenStack call") {
				e.Fatalf("the cloud got %+v with %d tokens, and the log has %q", writes, len(tokens), lines)
			}
			if enabled {
				e.Contains(strings.Join(lines, "\n"), "path=servers", "path=volumes", `microversion="compute 2.`, "status=202", "request_id=req-")
			}
			for _, secret := range append(tokens, stacksim.Password, "guest-secret", "body-secret") {
				if strings.Contains(log, secret) {
					e.Errorf("the log holds %q", secret)
				}
			}
		})
	}
}

func TestSwauthIsRefusedBeforeAnyRequest(t *testing.T) {
	e, cloud := simulated(t, stacksim.Options{})
	e.Provider = block("openstack", "swauth = true")
	e.Refused(volume(e, 1), "swauth logs in to Swift alone")
	if requests := cloud.Core().Requests(); len(requests) > 0 {
		e.Fatalf("the cloud got %+v", requests)
	}
	e.Provider = block("openstack", "swauth = false")
	e.Apply(volume(e, 1))
	if got := disk(e, data); got.MiB != 1024 {
		e.Errorf("the volume is %+v", got)
	}
}

func TestLoginWaitsForTheFirstUseWhateverDelayedAuthSays(t *testing.T) {
	for _, delayed := range []bool{false, true} {
		t.Run(fmt.Sprint("delayed_auth=", delayed), func(t *testing.T) {
			e, cloud := simulated(t, stacksim.Options{})
			e.Provider = block("openstack", fmt.Sprint("delayed_auth = ", delayed))
			warnings := tfcli.Text(e.Plan(volume(e, 1, "count = 0")).Warnings)
			if warned := strings.Contains(warnings, "delayed_auth = false has no effect"); warned == delayed {
				e.Errorf("the warnings are %q", warnings)
			}
			if requests := cloud.Core().Requests(); len(requests) > 0 {
				e.Fatalf("a plan that needs nothing of the cloud sent %+v", requests)
			}
			if e.Apply(volume(e, 1)); !slices.ContainsFunc(cloud.Core().Requests(), ofKind(sim.Login)) || len(cloud.Disks()) != 1 {
				e.Errorf("the apply sent %+v", cloud.Core().Requests())
			}
		})
	}
}
