// Command terraform-provider-multidisk is a Terraform provider for VMs and disks
// on OpenStack, OpenNebula and Outscale.
package main

import (
	"flag"
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"github.com/multidisk/terraform-provider-multidisk/provider"
)

// A release sets both with the linker's -X flag.
var (
	version = "0.0.0-dev"
	address = "providers.internal/storage/multidisk"
)

func main() {
	debug := flag.Bool("debug", false, "serve until interrupted, for a debugger, and print the TF_REATTACH_PROVIDERS setting")
	printVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if *printVersion {
		fmt.Println("terraform-provider-multidisk", version)
		return
	}
	plugin.Serve(&plugin.ServeOpts{GRPCProviderFunc: provider.New, ProviderAddr: address, Debug: *debug})
}
