package main

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"testing"
)

func TestPrintsVariablesThatReachTheClouds(t *testing.T) {
	output, out := io.Pipe()
	go serve(t.Context(), out, 0, 0)

	variables, export := map[string]string{}, regexp.MustCompile(`^export (\w+)=([\w:/.-]+)$`)
	for lines := bufio.NewScanner(output); lines.Scan() && lines.Text() != "# ready"; {
		match := export.FindStringSubmatch(lines.Text())
		if match == nil {
			t.Fatalf("a shell could misread %q", lines.Text())
		}
		variables[match[1]] = match[2]
	}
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
