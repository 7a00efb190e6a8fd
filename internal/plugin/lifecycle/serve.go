package lifecycle

import (
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"
)

// heapFloor is added to the heap that paces the garbage collector. Each request leaves megabytes
// of garbage beside a small live heap, which would otherwise be collected after every few.
const heapFloor = 32 << 20

// Serve answers Terraform until that ends the provider.
func Serve(provider plugin.GRPCProviderFunc, address string, debug bool) {
	// Unless told otherwise the SDK traces every call, for Terraform to parse and throw away.
	if !slices.ContainsFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TF_LOG") }) {
		_ = os.Setenv("TF_LOG_SDK", "off") // the name is valid
	}
	// Its pages are never touched, so they take no memory themselves.
	defer runtime.KeepAlive(make([]byte, heapFloor))
	plugin.Serve(&plugin.ServeOpts{GRPCProviderFunc: provider, ProviderAddr: address, Debug: debug})
}
