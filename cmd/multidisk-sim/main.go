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
	"slices"
	"syscall"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/sim/clouds"
)

func main() {
	pace := flag.Duration("pace", sim.DefaultPace, "how long each stage of asynchronous work takes")
	latency := flag.Duration("latency", 0, "a delay added to every request")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	serve(ctx, os.Stdout, *pace, *latency)
}

func serve(ctx context.Context, out io.Writer, pace, latency time.Duration) {
	served, stop := clouds.Serve()
	defer stop()
	for _, cloud := range served {
		cloud.Core().SetPace(pace)
		cloud.Core().SetLatency(latency)
		for _, name := range slices.Sorted(maps.Keys(cloud.Variables)) {
			fmt.Fprintf(out, "export %s=%s\n", name, cloud.Variables[name])
		}
	}
	fmt.Fprintln(out, "# ready")
	<-ctx.Done()
}
