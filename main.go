// Command terraform-provider-multidisk is a Terraform provider for VMs and disks
// on OpenStack, OpenNebula and Outscale.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/adopt"
	"github.com/multidisk/terraform-provider-multidisk/internal/command/audit"
	"github.com/multidisk/terraform-provider-multidisk/internal/command/check"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/provider"
)

// A release sets both with the linker's -X flag.
var (
	version = "0.0.0-dev"
	address = "providers.internal/storage/multidisk"
)

const usage = `Usage: terraform-provider-multidisk [flags]
       terraform-provider-multidisk adopt [flags] [DIR]
       terraform-provider-multidisk audit [flags] [FILE...]
       terraform-provider-multidisk check [flags] [FILE]

`

// commands take their arguments, and return their exit status.
var commands = map[string]func(args []string) int{
	"adopt": func(args []string) int { return adopt.Main(args, address, os.Stdout, os.Stderr) },
	"audit": func(args []string) int { return audit.Main(context.Background(), args, os.Stdin, os.Stdout, os.Stderr) },
	"check": func(args []string) int { return check.Main(args, os.Stdin, os.Stdout, os.Stderr) },
}

func main() {
	debug := flag.Bool("debug", false,
		"serve until interrupted, for a debugger, and print the TF_REATTACH_PROVIDERS setting")
	printVersion := flag.Bool("version", false, "print the version and exit")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	if command := commands[flag.Arg(0)]; command != nil {
		os.Exit(command(flag.Args()[1:]))
	}
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "There is no command %q.\n\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}
	if *printVersion {
		fmt.Println("terraform-provider-multidisk", version)
		return
	}
	lifecycle.Serve(provider.New, address, *debug)
}
