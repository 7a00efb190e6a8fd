package openstack_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func TestSettingsShowInRequests(t *testing.T) {
	for settings, c := range map[string]struct{ has, lacks string }{
		``:                               {has: "Cache-Control: no-cache"},
		`disable_no_cache_header = true`: {has: "/volume/v3", lacks: "Cache-Control"},
		`system_scope = true`:            {has: `"scope":{"system":{"all":true}}`},
		`user_domain_id = "u"`:           {has: `"user":{"domain":{"id":"u"}`},
		`domain_name = "d"`:              {has: `"project":{"domain":{"name":"d"}`},
		`domain_id = "d"`:                {has: `"user":{"domain":{"id":"d"}`},
		`default_domain = "d"`:           {has: `"project":{"domain":{"id":"d"}`},
		// Upstream's manual has an override for v2, which upstream's v3 resources do not use.
		`endpoint_overrides = {volumev2 = "http://127.0.0.1/old/v2/p/"}`: {has: "POST /volume/v3", lacks: "/old"},
	} {
		inProcess(t, stacksim.Options{}, func(w *world) {
			w.Setenv("OS_USER_DOMAIN_NAME", "")
			w.Setenv("OS_PROJECT_DOMAIN_NAME", "")
			var wire strings.Builder
			w.Provider = block("openstack", settings)
			w.Intercept = func(_, body string, _ http.ResponseWriter, r *http.Request) bool {
				wire.WriteString(r.Method + " " + r.URL.Path + "\n")
				_ = r.Header.Write(&wire) // a builder takes any write
				wire.WriteString(body)
				return false
			}
			result := w.Apply(hcl(data, "size = 1"))
			if !strings.Contains(wire.String(), c.has) || c.lacks != "" && strings.Contains(wire.String(), c.lacks) {
				w.Errorf("%s: want %+v, got %q after:\n%s", settings, c, result.Errors, &wire)
			}
		})
	}
}

func TestMaxRetriesBoundsTheRepeats(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		config := hcl(data, "size = 1")
		w.Converge(config)
		throttleThrice := func() {
			w.cloud.Core().Heal()
			w.cloud.Core().Inject(sim.Rule{Fault: sim.Throttle, Match: func(r sim.Request) bool { return r.Disk != "" }, Times: 3})
		}
		throttleThrice()
		w.Provider = block("openstack", "max_retries = 2")
		w.Fails(w.Plan(config), "429")
		throttleThrice()
		w.Provider = block("openstack", "max_retries = 3")
		w.Converge(config)
	})
}
