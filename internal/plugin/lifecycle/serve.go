package lifecycle

import (
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"
)

// Serve answers Terraform until that ends the provider.
func Serve(provider plugin.GRPCProviderFunc, address string, debug bool) {
	// Unless told otherwise the SDK traces every call, for Terraform to parse and throw away.
	if !slices.ContainsFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TF_LOG") }) {
		_ = os.Setenv("TF_LOG_SDK", "off") // the name is valid
	}
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	plugin.Serve(&plugin.ServeOpts{GRPCProviderFunc: provider, ProviderAddr: address, Debug: debug})
}
