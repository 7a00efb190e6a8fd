package openstack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// powerTarget gives power_state as Nova's vm_state.
func powerTarget(d reader) string {
	if target := strings.ToLower(text(d, "power_state")); target != "shutoff" {
		return target
	}
	return api.Stopped
}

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
	wakes := was != api.Active && (target == api.Active || target == api.Stopped)
	for _, step := range []struct {
		needed bool
		take   func() error
	}{
		{resizes && was == "shutoff", stillStopped},
		{resizes && was == "shutoff", resize},
		{d.HasChange("power_state") && wakes, setPower},
		{d.HasChange("name"), func() error { return client.RenameServer(ctx, id, text(d, "name")) }},
		{d.HasChange("metadata"), func() error { return updateMetadata(ctx, d, client) }},
		{d.HasChange("tags"), func() error { return updateServerTags(ctx, d, client) }},
		{d.HasChange("security_groups"), func() error { return updateGroups(ctx, d, client) }},
		{d.HasChange("admin_pass") && text(d, "admin_pass") != "", func() error { return client.SetAdminPassword(ctx, id, text(d, "admin_pass")) }},
		{resizes && was != "shutoff", resize},
		{d.HasChange("power_state") && !wakes, setPower},
	} {
		if step.needed {
			if err := step.take(); err != nil {
				return err
			}
		}
	}
	return nil
}

func requireStopped(ctx context.Context, client *api.Client, id string) error {
	server, err := client.IdleServer(ctx, id)
	if err == nil && server.State == api.Active {
		return errors.New("the server has been started since the plan was made, and a new flavor would need a stop that the plan did not show; plan again")
	}
	return err
}

func updateMetadata(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	before, after := d.GetChange("metadata")
	removed := minus(slices.Sorted(maps.Keys(attr.TextMap(before))), slices.Collect(maps.Keys(attr.TextMap(after))))
	return client.EditServerMetadata(ctx, d.Id(), attr.TextMap(after), removed)
}

func updateServerTags(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	server, err := client.Server(ctx, d.Id())
	if err != nil {
		return err
	}
	return client.SetServerTags(ctx, d.Id(), editedTags(d, server.Tags))
}

// updateGroups removes first, since one group may go by its name and come by its id.
func updateGroups(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	before, after := d.GetChange("security_groups")
	for _, group := range minus(texts(before), texts(after)) {
		if err := client.SetServerGroup(ctx, d.Id(), group, false); err != nil {
			return err
		}
	}
	for _, group := range minus(texts(after), texts(before)) {
		if err := client.SetServerGroup(ctx, d.Id(), group, true); err != nil {
			return err
		}
	}
	return nil
}

func updateFlavor(ctx context.Context, d *schema.ResourceData, client *api.Client) (err error) {
	// The plan holds no id if the name has changed.
	id := lifecycle.SettingsOf(lifecycle.CallOf(ctx).Planned).String("flavor_id")
	if id == "" {
		if id, err = flavorID(client)(ctx, text(d, "flavor_name")); err != nil {
			return err
		}
	}
	return client.Resize(ctx, d.Id(), id, !vendorOption(d, "ignore_resize_confirmation"))
}
