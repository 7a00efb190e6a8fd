// Package provider assembles the provider from its clouds.
package provider

import (
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/snapshot"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula"
	"github.com/multidisk/terraform-provider-multidisk/openstack"
	"github.com/multidisk/terraform-provider-multidisk/outscale"
)

// New returns the provider's protocol server.
func New() tfprotov5.ProviderServer {
	return lifecycle.NewServer(tfdisk.ProviderSchema(),
		openstack.Cloud(),
		opennebula.Cloud(),
		outscale.Cloud(),
		snapshot.Types(),
	)
}
