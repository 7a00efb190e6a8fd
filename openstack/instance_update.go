package openstack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// novaState gives a power_state as Nova's vm_state.
func novaState(power string) string {
	if state := strings.ToLower(power); state != "shutoff" {
		return state
	}
	return api.Stopped
}

func powerTarget(req *request.Request) string { return novaState(req.Planned.String("power_state")) }

func updateInstance(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	was := novaState(op.Prior.String("power_state"))
	resizes := op.Changed("flavor_id", "flavor_name")
	if resizes && was == api.Stopped {
		if err := requireStopped(ctx, client, op.ID()); err != nil {
			return err
		}
	}
	if err := applyDisks(ctx, op, client); err != nil {
		return err
	}

	if op.Changed("flavor_id", "flavor_name", "image_id", "power_state") {
		release, err := client.OwnPower(ctx, op.ID())
		if err != nil {
			return err
		}
		defer release()
	}

	// A stopped server is resized before it starts, since the plan showed no restart.
	resizesFirst := resizes && was == api.Stopped
	if resizesFirst {
		if err := requireStopped(ctx, client, op.ID()); err != nil {
			return err
		}
	} else if resizes {
		server, err := client.IdleServer(ctx, op.ID())
		if err != nil {
			return err
		}
		// Nova takes few edits before an earlier resize has been confirmed.
		resizesFirst = server.State == api.Resized
	}
	// Nova refuses most edits to a server that is paused or shelved, so it is woken first and put to sleep last.
	wakes := wakesFirst(was, powerTarget(op.Request))

	// The new image may need the new flavor. A stopped server never starts from the old one.
	rebuilds := op.Changed("image_id")
	rebuildsFirst := rebuilds && was == api.Stopped

	steps := []struct {
		needed bool
		take   func(context.Context, *lifecycle.Operation, *api.Client) error
	}{
		{resizesFirst, updateFlavor},
		{rebuildsFirst, updateImage},
		{op.Changed("power_state") && wakes, updatePower},
		{op.Changed("name"), updateName},
		{op.Changed("metadata"), updateMetadata},
		{op.Changed("tags"), updateServerTags},
		{op.Changed("security_groups"), updateGroups},
		// Nova edits the groups of every port, and a new port gets the right ones by itself.
		{op.Changed("network"), updateNetworks},
		{op.Changed("admin_pass") && op.State.String("admin_pass") != "", updateAdminPassword},
		{resizes && !resizesFirst, updateFlavor},
		{rebuilds && !rebuildsFirst, updateImage},
		{op.Changed("power_state") && !wakes, updatePower},
	}
	for _, step := range steps {
		if !step.needed {
			continue
		}
		if err := step.take(ctx, op, client); err != nil {
			return err
		}
	}
	markConfigured(op)
	settleNetworks(op)
	return nil
}

func updatePower(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	return client.SetPower(ctx, op.ID(), powerTarget(op.Request))
}

func updateName(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	return client.RenameServer(ctx, op.ID(), op.State.String("name"))
}

func updateAdminPassword(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	return client.SetAdminPassword(ctx, op.ID(), op.State.String("admin_pass"))
}

func requireStopped(ctx context.Context, client *api.Client, id string) error {
	server, err := client.IdleServer(ctx, id)
	if err == nil && server.State == api.Active {
		return errors.New("the server has been started since the plan was made, " +
			"and a new flavor would need a stop that the plan did not show; plan again")
	}
	return err
}

// metadataEdit returns the keys to set and to remove. One that an import found may be another tool's, and stays.
func metadataEdit(req *request.Request, server api.Server) (set map[string]string, removed []string) {
	set = req.Planned.Map("metadata")
	maps.DeleteFunc(set, func(key, value string) bool {
		has, exists := server.Metadata[key]
		return exists && has == value
	})
	if req.FromImport("metadata") {
		return set, nil
	}
	return set, droppedKeys(req)
}

func droppedKeys(req *request.Request) []string {
	before := slices.Sorted(maps.Keys(req.Prior.Map("metadata")))
	after := slices.Sorted(maps.Keys(req.Planned.Map("metadata")))
	return minus(before, after)
}

func updateMetadata(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	server, err := client.Server(ctx, op.ID())
	if err != nil {
		return err
	}
	set, removed := metadataEdit(op.Request, server)
	return client.EditServerMetadata(ctx, op.ID(), set, removed)
}

// tagEdit returns all the tags that the server is to have. One that an import found may be another tool's, and stays.
func tagEdit(req *request.Request, server api.Server) (tags []string, changed bool) {
	tags = editedTags(req, server.Tags)
	if req.FromImport("tags") {
		tags = append(tags, minus(server.Tags, tags)...)
	}
	return tags, len(minus(tags, server.Tags))+len(minus(server.Tags, tags)) > 0
}

func updateServerTags(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	server, err := client.Server(ctx, op.ID())
	if err != nil {
		return err
	}
	tags, changed := tagEdit(op.Request, server)
	if !changed {
		return nil
	}
	return client.SetServerTags(ctx, op.ID(), tags)
}

func updateFlavor(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	// The plan holds no id if the name has changed.
	id := op.Planned.String("flavor_id")
	if id == "" {
		flavor, err := client.FlavorNamed(ctx, op.State.String("flavor_name"))
		if err != nil {
			return err
		}
		id = flavor.ID
	}
	return client.Resize(ctx, op.ID(), id, !vendorOption(op.State, "ignore_resize_confirmation"))
}
