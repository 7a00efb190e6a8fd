package acctest

import (
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// InProcess is the TestMain of tests that run the provider in their own process
// and hand its requests to a simulator. It hides the user's credentials, and
// points the provider at an address that no request should reach.
func InProcess(m *testing.M) {
	trap := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Println("a request left its own network:", r.Method, r.URL)
		os.Exit(1)
	}))
	home, err := os.MkdirTemp("", "home")
	variables := map[string]string{}
	for _, cloud := range Clouds {
		for name := range cloud.Variables() {
			variables[name] = ""
		}
		maps.Copy(variables, cloud.NewSim().Env(trap.URL))
	}
	variables["HOME"], variables["XDG_CONFIG_HOME"] = home, home
	for name, value := range variables {
		err = errors.Join(err, os.Setenv(name, value))
	}
	if err != nil {
		log.Fatal(err)
	}
	log.SetOutput(io.Discard) // the SDK's own log
	m.Run()
	_ = os.RemoveAll(home)
}

// Variables returns the part of the environment that leads to a real cloud.
func (c *Cloud) Variables() map[string]string {
	variables := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, c.VariablePrefix) || name == "HOME" || name == "XDG_CONFIG_HOME" {
			variables[name] = value
		}
	}
	return variables
}

// Fleet renders n VMs, at the addresses that end in vm0, vm1 and so on.
func (c *Cloud) Fleet(n int, vm VM) string {
	var config strings.Builder
	for i := range n {
		config.WriteString(c.Named(fmt.Sprint("vm", i), fmt.Sprint("db", i), vm))
	}
	return config.String()
}
