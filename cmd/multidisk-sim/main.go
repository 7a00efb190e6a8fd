// Command multidisk-sim serves a simulated OpenStack, OpenNebula and Outscale
// on free loopback ports. It prints the variables that point a client at them,
// then "# ready", and serves until it is interrupted.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/clouds"
)

func main() {
	pace := flag.Duration("pace", sim.DefaultPace, "how long each stage of asynchronous work takes")
	latency := flag.Duration("latency", 0, "a delay added to every request")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := serve(ctx, os.Stdout, *pace, *latency); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(ctx context.Context, out io.Writer, pace, latency time.Duration) error {
	// OS_CLOUD and an Outscale profile would win over the other variables, and lead to a real cloud.
	dir, err := os.MkdirTemp("", "multidisk-sim")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	profiles := filepath.Join(dir, "config.json")
	if err := os.WriteFile(profiles, []byte(`{"default": {}}`), 0o600); err != nil {
		return err
	}
	variables := map[string]string{"OS_CLOUD": "", "OSC_CONFIG_FILE": profiles, "OSC_PROFILE": "default"}
	// What is left of an openrc would spoil the login.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OS_") {
			variables[name] = ""
		}
	}

	served, stop := clouds.Serve()
	defer stop()
	for _, cloud := range served {
		cloud.Core().SetPace(pace)
		cloud.Core().SetLatency(latency)
		maps.Copy(variables, cloud.Variables)
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		fmt.Fprintf(out, "export %s=%s\n", name, variables[name])
	}
	fmt.Fprintln(out, "# ready")
	<-ctx.Done()
	return nil
}
