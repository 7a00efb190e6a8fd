// Command terraform-provider-multidisk is a Terraform provider for VMs and disks
// on OpenStack, OpenNebula and Outscale.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/multidisk/terraform-provider-multidisk/internal/command/adopt"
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

`

func main() {
	debug := flag.Bool("debug", false,
		"serve until interrupted, for a debugger, and print the TF_REATTACH_PROVIDERS setting")
	printVersion := flag.Bool("version", false, "print the version and exit")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.Arg(0) == "adopt" {
		os.Exit(adopt.Main(flag.Args()[1:], address, os.Stdout, os.Stderr))
	}
	if *printVersion {
		fmt.Println("terraform-provider-multidisk", version)
		return
	}
	lifecycle.Serve(provider.New, address, *debug)
}
