package openstack_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim/stacksim"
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
			w.settings, w.handler = settings, http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
				wire.WriteString(r.Method + " " + r.URL.Path + "\n")
				_ = r.Header.Write(&wire) // a builder takes any write
				r.Body = io.NopCloser(io.TeeReader(r.Body, &wire))
				w.cloud.ServeHTTP(reply, r)
			})
			result := w.run(minitf.Apply, hcl(data, "size = 1"))
			if !strings.Contains(wire.String(), c.has) || c.lacks != "" && strings.Contains(wire.String(), c.lacks) {
				w.Errorf("%s: want %+v, got %q after:\n%s", settings, c, result.Errors, &wire)
			}
		})
	}
}

func TestMaxRetriesBoundsTheRepeats(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		config := hcl(data, "size = 1")
		w.converge(config)
		throttleThrice := func() {
			w.cloud.Core().Heal()
			w.cloud.Core().Inject(sim.Rule{Fault: sim.Throttle, Match: func(r sim.Request) bool { return r.Disk != "" }, Times: 3})
		}
		throttleThrice()
		w.settings = "max_retries = 2"
		w.fails(minitf.Plan, config, "429")
		throttleThrice()
		w.settings = "max_retries = 3"
		w.converge(config)
	})
}
