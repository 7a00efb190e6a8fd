package openstack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// novaState gives a power_state as Nova's vm_state.
func novaState(power string) string {
	if state := strings.ToLower(power); state != "shutoff" {
		return state
	}
	return api.Stopped
}

func powerTarget(d reader) string { return novaState(text(d, "power_state")) }

func (i instance) update(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	// A stopped server is resized before it starts, since the plan showed no restart.
	was, _ := d.GetChange("power_state")
	resizes, resize := d.HasChanges("flavor_id", "flavor_name"), func() error { return updateFlavor(ctx, d, client) }
	stillStopped := func() error { return requireStopped(ctx, client, d.Id()) }
	if resizes && was == "shutoff" {
		if err := stillStopped(); err != nil {
			return err
		}
	}
	if err := i.applyDisks(ctx, d, client); err != nil {
		return err
	}

	id, target := d.Id(), powerTarget(d)
	setPower := func() error { return client.SetPower(ctx, id, target) }
	// Nova refuses most edits to a server that is paused or shelved, so it is woken first and put to sleep last.
	wakes := wakesFirst(novaState(was.(string)), target)
	resizesFirst := resizes && was == "shutoff"
	if resizes && !resizesFirst {
		server, err := client.IdleServer(ctx, id)
		if err != nil {
			return err
		}
		// Nova takes few edits before an earlier resize has been confirmed.
		resizesFirst = server.State == api.Resized
	}
	for _, step := range []struct {
		needed bool
		take   func() error
	}{
		{resizes && was == "shutoff", stillStopped},
		{resizesFirst, resize},
		{d.HasChange("power_state") && wakes, setPower},
		{d.HasChange("name"), func() error { return client.RenameServer(ctx, id, text(d, "name")) }},
		{d.HasChange("metadata"), func() error { return updateMetadata(ctx, d, client) }},
		{d.HasChange("tags"), func() error { return updateServerTags(ctx, d, client) }},
		{d.HasChange("security_groups"), func() error { return updateGroups(ctx, d, client) }},
		{d.HasChange("admin_pass") && text(d, "admin_pass") != "", func() error { return client.SetAdminPassword(ctx, id, text(d, "admin_pass")) }},
		{resizes && !resizesFirst, resize},
		{d.HasChange("power_state") && !wakes, setPower},
	} {
		if step.needed {
			if err := step.take(); err != nil {
				return err
			}
		}
	}
	claimConfigured(ctx, d)
	return nil
}

func requireStopped(ctx context.Context, client *api.Client, id string) error {
	server, err := client.IdleServer(ctx, id)
	if err == nil && server.State == api.Active {
		return errors.New("the server has been started since the plan was made, and a new flavor would need a stop that the plan did not show; plan again")
	}
	return err
}

// metadataEdit returns the keys to set and to remove. One that an import found may be another tool's, and stays.
func metadataEdit(ctx context.Context, d changer, server api.Server) (set map[string]string, removed []string) {
	_, after := d.GetChange("metadata")
	set = attr.TextMap(after)
	maps.DeleteFunc(set, func(key, value string) bool {
		has, exists := server.Metadata[key]
		return exists && has == value
	})
	if lifecycle.CallOf(ctx).FromImport("metadata") {
		return set, nil
	}
	return set, droppedKeys(d)
}

func droppedKeys(d changer) []string {
	before, after := d.GetChange("metadata")
	return minus(slices.Sorted(maps.Keys(attr.TextMap(before))), slices.Collect(maps.Keys(attr.TextMap(after))))
}

func updateMetadata(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	server, err := client.Server(ctx, d.Id())
	if err != nil {
		return err
	}
	set, removed := metadataEdit(ctx, d, server)
	return client.EditServerMetadata(ctx, d.Id(), set, removed)
}

// tagEdit returns all the tags that the server is to have. One that an import found may be another tool's, and stays.
func tagEdit(ctx context.Context, d changer, server api.Server) (tags []string, changed bool) {
	tags = editedTags(d, server.Tags)
	if lifecycle.CallOf(ctx).FromImport("tags") {
		tags = append(tags, minus(server.Tags, tags)...)
	}
	return tags, len(minus(tags, server.Tags))+len(minus(server.Tags, tags)) > 0
}

func updateServerTags(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	server, err := client.Server(ctx, d.Id())
	if err != nil {
		return err
	}
	tags, changed := tagEdit(ctx, d, server)
	if !changed {
		return nil
	}
	return client.SetServerTags(ctx, d.Id(), tags)
}

func updateFlavor(ctx context.Context, d *schema.ResourceData, client *api.Client) (err error) {
	// The plan holds no id if the name has changed.
	id := attr.ObjectOf(lifecycle.CallOf(ctx).Planned).String("flavor_id")
	if id == "" {
		if id, err = flavorID(client)(ctx, text(d, "flavor_name")); err != nil {
			return err
		}
	}
	return client.Resize(ctx, d.Id(), id, !vendorOption(d, "ignore_resize_confirmation"))
}
