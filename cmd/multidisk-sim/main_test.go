package main

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
)

func TestMain(m *testing.M) { acctest.InProcess(m) }

func printed(t *testing.T) map[string]string {
	output, out := io.Pipe()
	go func() { out.CloseWithError(serve(t.Context(), out, 0, 0)) }()

	variables, export := map[string]string{}, regexp.MustCompile(`^export (\w+)=([\w:/.-]*)$`)
	for lines := bufio.NewScanner(output); lines.Scan() && lines.Text() != "# ready"; {
		match := export.FindStringSubmatch(lines.Text())
		if match == nil {
			t.Fatalf("a shell could misread %q", lines.Text())
		}
		variables[match[1]] = match[2]
	}
	return variables
}

// A default profile and OS_CLOUD both win over the other variables.
func TestVariablesOverruleTheUsersOwnClouds(t *testing.T) {
	own := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the user's own cloud was called") }))
	defer own.Close()
	profiles := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(profiles, []byte(`{"prod": {"access_key": "A", "secret_key": "S", "endpoints": {"api": "`+own.URL+`"}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	variables := map[string]string{"OSC_CONFIG_FILE": profiles, "OSC_PROFILE": "prod", "OS_CLOUD": "prod", "OS_CLIENT_CONFIG_FILE": profiles, "OS_PROJECT_ID": "prod"}
	for name, value := range variables {
		t.Setenv(name, value)
	}
	for name, value := range printed(t) {
		t.Setenv(name, value)
	}
	if result := minitf.Apply(t.Context(), nil, "", acctest.Outscale.Volume("v")+acctest.OpenStack.Volume("v")); len(result.Errors) > 0 {
		t.Error(result.Errors)
	}
}

func TestPrintsVariablesThatReachTheClouds(t *testing.T) {
	variables := printed(t)
	for _, name := range []string{
		"OS_USERNAME", "OS_PASSWORD", "OS_PROJECT_NAME", "OS_REGION_NAME", "OS_USER_DOMAIN_NAME", "OS_PROJECT_DOMAIN_NAME", "OS_IDENTITY_API_VERSION",
		"OPENNEBULA_USERNAME", "OPENNEBULA_PASSWORD", "OSC_ACCESS_KEY", "OSC_SECRET_KEY", "OSC_REGION",
	} {
		if variables[name] == "" {
			t.Errorf("%s is missing", name)
		}
	}
	for _, name := range []string{"OS_AUTH_URL", "OPENNEBULA_ENDPOINT", "OSC_ENDPOINT_API"} {
		if endpoint, err := url.Parse(variables[name]); err != nil || endpoint.Hostname() != "127.0.0.1" {
			t.Fatalf("%s is %q, want a loopback URL", name, variables[name])
		}
		reply, err := http.Get(variables[name])
		if err != nil {
			t.Fatal(err)
		}
		reply.Body.Close()
	}
}
