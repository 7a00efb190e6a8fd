package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// instance is the resource type openstack_compute_instance_v2.
type instance struct{ blocks *tfdisk.Blocks }

func instanceResource() resource {
	i, limit := instance{blockDevices()}, schema.DefaultTimeout(30*time.Minute)
	return resource{
		Description: "A Nova server whose volumes are grown, retyped, added and removed in place.",
		Schema:      instanceSchema(),
		Timeouts:    &schema.ResourceTimeout{Create: limit, Update: limit, Delete: limit},
		Keeper:      i.blocks,
		Origin:      originIn(api.Nova),
		Review:      i.review,
		Plan:        i.plan,
		PlanDestroy: planDestroy,
		Create:      regional(i.create),
		Read:        regional(i.read),
		Update:      regional(i.update),
		Delete:      regional(i.delete),
		Import:      importUUID,
	}
}

func (i instance) read(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	server, err := client.Server(ctx, d.Id())
	if err != nil {
		return err
	}
	flavor, err := client.FlavorOf(ctx, server)
	if err != nil {
		return err
	}
	disks, err := i.machine(client, server.ID).look(ctx, server, false)
	if err != nil {
		return err
	}
	importing := lifecycle.CallOf(ctx).Importing
	// Nova makes the volumes one by one. The blocks wait in state until it has made them all.
	if server.State != api.Building || importing {
		i.blocks.Observe(ctx, disks)
	}
	i.blocks.CheckPending(ctx, i.machine(client, server.ID).unattached)

	values := map[string]any{
		"region": client.Region, "name": server.Name, "all_metadata": server.Metadata,
		"created": server.Created.UTC().String(), "updated": server.Updated.UTC().String(),
		"power_state": powerState(server, text(d, "power_state")),
		// Nova shows neither for an offloaded server, and no hypervisor to a member. A blank would replace the server.
		"availability_zone":   cmp.Or(server.Zone, text(d, "availability_zone")),
		"hypervisor_hostname": cmp.Or(server.Hypervisor, text(d, "hypervisor_hostname")),
	}
	// A resize that awaits confirmation is not done, and the next apply must finish it.
	if server.State != api.Resized || text(d, "flavor_id") == "" {
		values["flavor_id"], values["flavor_name"] = flavor.ID, cmp.Or(flavor.Name, text(d, "flavor_name"))
	}
	metadata, wanted := maps.Clone(server.Metadata), attr.TextMap(d.Get("metadata"))
	if importing || text(d, "key_pair") != "" {
		values["key_pair"] = server.KeyName
	}
	if importing {
		values["stop_before_destroy"], values["force_delete"], wanted = false, false, metadata
		if len(server.Tags) > 0 {
			values["tags"] = server.Tags
		}
		if server.HasConfigDrive() {
			values["config_drive"] = true
		}
	}
	if len(wanted) > 0 {
		maps.DeleteFunc(metadata, func(key, _ string) bool { _, ours := wanted[key]; return !ours })
		values["metadata"] = metadata
	}
	tagAttributes(d, server.Tags, values)
	if err := errors.Join(
		readImage(ctx, d, client, server, disks, values), readNetworks(ctx, d, client, server, values), readGroups(ctx, d, client, server, values),
	); err != nil {
		return err
	}
	return lifecycle.Set(d, values)
}

// powerState maps Nova's vm_state, which holds still through a reboot or a
// migration as its status does not.
func powerState(server api.Server, last string) string {
	switch server.State {
	case api.Stopped:
		return "shutoff"
	case api.Building:
		return "build"
	case api.Resized:
		return cmp.Or(last, api.Active)
	}
	return server.State
}

// readImage looks the name up only for an image that is new to the state, so
// that renaming or deleting an image never replaces the servers made from it.
func readImage(ctx context.Context, d *schema.ResourceData, client *api.Client, server api.Server, disks []tfdisk.Disk, values map[string]any) error {
	id := server.Image.ID
	if text(d, "image_id") == noImageID && !hasLocalRoot(disks) {
		return nil // upstream's state says so even of a volume-backed server that shows an image
	}
	values["image_id"] = cmp.Or(id, noImageID)
	if id == "" || id == text(d, "image_id") && text(d, "image_name") != "" {
		return nil
	}
	image, err := client.Image(ctx, id)
	if errors.Is(err, api.ErrNotFound) {
		image.Name, err = noImageName, nil
	}
	values["image_name"] = image.Name
	return err
}

func (i instance) delete(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	server, err := client.Server(ctx, d.Id())
	if err != nil {
		return err
	}
	m := i.machine(client, server.ID)
	disks, err := m.look(ctx, server, true)
	if err != nil {
		return err
	}
	if err := tfdisk.AllowDestroy(ctx, disks); err != nil {
		return err
	}
	if server.LockedOut() {
		return errLocked
	}
	if d.Get("stop_before_destroy").(bool) && server.State == api.Active {
		// The user asked for a clean shutdown, and deleting is what cannot be taken back.
		if err := client.SetPower(ctx, server.ID, api.Stopped); err != nil {
			return fmt.Errorf("stop_before_destroy is set, and stopping failed: %w", err)
		}
	}
	// In any other state Nova detaches no port. The delete frees them all the same.
	detaches := slices.Contains([]string{api.Active, api.Stopped, api.Paused}, server.State)
	if vendorOption(d, "detach_ports_before_destroy") && detaches {
		for _, nic := range interfacesOf(d) {
			if nic.port != "" {
				if err := client.DetachPort(ctx, server.ID, nic.port); err != nil {
					return err
				}
			}
		}
	}
	if err := client.DeleteServer(ctx, server.ID, d.Get("force_delete").(bool)); err != nil {
		return err
	}
	m.awaitRelease(ctx, server)
	return nil
}
