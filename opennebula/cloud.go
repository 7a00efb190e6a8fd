// Package opennebula holds this cloud's settings and resources: what their
// arguments mean to oned, what oned can do to a disk, and how to tell that it
// has done it. The calls themselves are in internal/api.
package opennebula

import (
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

// Cloud returns this cloud's part of the provider.
func Cloud() lifecycle.AnyCloud {
	return lifecycle.Cloud[*connection]{
		Name:      "opennebula",
		Settings:  settingsSchema(),
		Connect:   connect,
		Store:     newStore,
		Snapshots: newSnapshots,
		Inventory: newInventory,
		Resources: map[string]lifecycle.Resource[*connection]{
			"opennebula_virtual_machine": vmResource(),
			"opennebula_image":           imageResource(),
		},
		DataSources: map[string]lifecycle.DataSource[*connection]{"opennebula_image": imageDataSource()},
	}
}
