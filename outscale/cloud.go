// Package outscale holds Outscale's settings, resources and data sources, and
// its answers to what can be done to a disk.
package outscale

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

type (
	resource   = lifecycle.Resource[*api.Client]
	dataSource = lifecycle.DataSource[*api.Client]
	connector  = lifecycle.Connect[*api.Client]
)

// Cloud returns this cloud's part of the provider.
func Cloud() lifecycle.AnyCloud {
	return lifecycle.Cloud[*api.Client]{
		Name:      "outscale",
		Settings:  settingsSchema(),
		Connect:   connect,
		Store:     newStore,
		Snapshots: newCopies,
		Inventory: newInventory,
		Resources: map[string]resource{
			"outscale_vm":          vmResource(),
			"outscale_volume":      volumeResource(),
			"outscale_volume_link": linkResource(),
			"outscale_snapshot":    snapshotResource(),
		},
		DataSources: map[string]dataSource{
			"outscale_volume":   volumeDataSource(),
			"outscale_snapshot": snapshotDataSource(),
		},
	}
}

func origin(ctx context.Context, _ *lifecycle.Operation, client *api.Client) (lifecycle.Origin, error) {
	scope, err := client.Scope(ctx)
	return lifecycle.Origin{Endpoint: client.Endpoint(), Scope: scope}, err
}

// gone is for the error of reading a resource's own object, and no other:
// a snapshot that has vanished says nothing of its volume.
func gone(err error) error {
	switch {
	case errors.Is(err, api.ErrNotFound):
		return fmt.Errorf("%w: %w", lifecycle.ErrGone, err)
	case errors.Is(err, api.ErrUnlisted):
		return fmt.Errorf("%w\n\nThe resource stays in state. If that object really is gone, remove the resource "+
			"with `terraform state rm`. A VM that has only lost a volume can then be imported again", err)
	default:
		return err
	}
}

func importer(kind api.Kind) lifecycle.Func[*api.Client] {
	return func(_ context.Context, op *lifecycle.Operation, _ *api.Client) error {
		if err := kind.Check(op.ID()); err != nil {
			return fmt.Errorf("the import id: %w", err)
		}
		return nil
	}
}

func timeouts(create, remove time.Duration) *schema.ResourceTimeout {
	return &schema.ResourceTimeout{
		Create: &create,
		Read:   new(5 * time.Minute),
		Update: new(10 * time.Minute),
		Delete: &remove,
	}
}
