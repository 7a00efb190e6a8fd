// Package openstack holds this cloud's settings and resources.
package openstack

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
)

// Cloud returns this cloud's part of the provider.
func Cloud() lifecycle.Part {
	return lifecycle.Cloud[struct{}]{Name: "openstack", Settings: &schema.Resource{}}
}
