// Package openstack holds OpenStack's settings, resources and data sources, and
// its answers to diskdiff. All requests are made by its internal/api.
package openstack

import (
	"context"
	"errors"
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

type (
	resource   = lifecycle.Resource[*api.Session]
	dataSource = lifecycle.DataSource[*api.Session]
	connector  = lifecycle.Connect[*api.Session]
)

// Cloud returns this cloud's part of the provider.
func Cloud() lifecycle.AnyCloud {
	return lifecycle.Cloud[*api.Session]{
		Name:     "openstack",
		Settings: settingsSchema(),
		Connect: func(settings attr.Object) (*api.Session, error) {
			config, err := configure(settings)
			if err != nil {
				return nil, err
			}
			return api.NewSession(config), nil
		},
		Store:     newStore,
		Snapshots: newSnapshots,
		Inventory: newInventory,
		Resources: map[string]resource{
			"openstack_compute_instance_v2":                instanceResource(),
			"openstack_blockstorage_volume_v3":             volumeResource(),
			"openstack_compute_volume_attach_v2":           attachmentResource(),
			"openstack_networking_floatingip_v2":           floatingIPResource(),
			"openstack_networking_floatingip_associate_v2": associationResource(),
		},
		DataSources: map[string]dataSource{
			"openstack_blockstorage_volume_v3":   volumeDataSource(),
			"openstack_blockstorage_snapshot_v3": snapshotDataSource(),
		},
	}
}

// regional gives an operation the client of its resource's region, and turns a
// service's "not found" into the one that removes a resource.
func regional(f func(context.Context, *lifecycle.Operation, *api.Client) error) lifecycle.Func[*api.Session] {
	return func(ctx context.Context, op *lifecycle.Operation, session *api.Session) error {
		// A refresh has lists of its own, and asks directly wherever those show a change.
		if op.Phase != request.Refreshing {
			ctx = api.Joined(ctx)
		}
		err := f(ctx, op, session.In(op.State.String("region")))
		if errors.Is(err, api.ErrNotFound) {
			return goneError{err}
		}
		return err
	}
}

type goneError struct{ error }

func (goneError) Is(target error) bool { return target == lifecycle.ErrGone }

func originIn(
	service *api.Service,
) func(context.Context, *lifecycle.Operation, *api.Session) (lifecycle.Origin, error) {
	return func(ctx context.Context, op *lifecycle.Operation, session *api.Session) (lifecycle.Origin, error) {
		// Each region has its own endpoint.
		url, project, err := session.In(op.State.String("region")).Where(ctx, service)
		return lifecycle.Origin{Endpoint: url, Scope: "project " + project}, err
	}
}

func importUUID(_ context.Context, op *lifecycle.Operation, _ *api.Session) error {
	if !isUUID(op.ID()) {
		return fmt.Errorf("the import id must be a UUID in lower case, and is %q", op.ID())
	}
	return nil
}
