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

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func instanceResource() resource {
	limit := schema.DefaultTimeout(30 * time.Minute)
	return resource{
		Description: "A Nova server whose volumes are grown, retyped, added and removed in place.",
		Schema:      instanceSchema(),
		Timeouts:    &schema.ResourceTimeout{Create: limit, Update: limit, Delete: limit},
		Blocks:      blockDevices(),
		Origin:      originIn(api.Nova),
		Plan:        planner(preflightInstance, planInstance),
		Create:      regional(createInstance),
		Read:        regional(readInstance),
		Update:      regional(updateInstance),
		Delete:      regional(deleteInstance),
		Import:      importUUID,
	}
}

func readInstance(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	server, err := client.Server(ctx, op.ID())
	if err != nil {
		return err
	}
	flavor, err := client.FlavorOf(ctx, server)
	if err != nil {
		return err
	}
	disks, err := disksOf(op, client).list(ctx, server, false)
	if err != nil {
		return err
	}
	// Nova makes the volumes one by one. The blocks wait in state until it has made them all.
	if server.State != api.Building || op.Importing {
		op.Blocks.Observe(disks)
	}
	op.Blocks.CheckPending(ctx, disksOf(op, client).unattached)

	values := map[string]any{
		"region": client.Region, "name": server.Name, "all_metadata": server.Metadata,
		"created": server.Created.UTC().String(), "updated": server.Updated.UTC().String(),
		"power_state": powerState(server, op.State.String("power_state")),
		// Nova shows neither for an offloaded server, and no hypervisor to a member. A blank would replace the server.
		"availability_zone":   cmp.Or(server.Zone, op.State.String("availability_zone")),
		"hypervisor_hostname": cmp.Or(server.Hypervisor, op.State.String("hypervisor_hostname")),
	}
	// A resize that awaits confirmation is not done, and the next apply must finish it.
	if server.State != api.Resized || op.State.String("flavor_id") == "" {
		values["flavor_id"], values["flavor_name"] = flavor.ID, cmp.Or(flavor.Name, op.State.String("flavor_name"))
	}
	metadata, wanted := maps.Clone(server.Metadata), op.State.Map("metadata")
	if op.Importing || op.State.String("key_pair") != "" {
		values["key_pair"] = server.KeyName
	}
	if op.Importing {
		values["stop_before_destroy"], values["force_delete"] = false, false
		wanted = metadata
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
	tagAttributes(op.State, server.Tags, values)
	err = errors.Join(
		readImage(ctx, op, client, server, disks, values),
		readNetworks(ctx, op, client, server, values),
		readGroups(ctx, op, client, server, values),
	)
	if err != nil {
		return err
	}
	return op.Set(values)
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
func readImage(
	ctx context.Context, op *lifecycle.Operation, client *api.Client, server api.Server, disks []tfdisk.Disk,
	values map[string]any,
) error {
	id := server.Image.ID
	if op.State.String("image_id") == noImageID && !hasLocalRoot(disks) {
		return nil // upstream's state says so even of a volume-backed server that shows an image
	}
	// Nova shows the new image from the start of a rebuild. One that is not done is for the next apply to finish.
	if had := op.State.String("image_id"); isUUID(had) && had != id && server.RebuildInDoubt() {
		return nil
	}
	values["image_id"] = cmp.Or(id, noImageID)
	if id == "" || id == op.State.String("image_id") && op.State.String("image_name") != "" {
		return nil
	}
	image, err := client.Image(ctx, id)
	if errors.Is(err, api.ErrNotFound) {
		image.Name, err = noImageName, nil
	}
	values["image_name"] = image.Name
	return err
}

func deleteInstance(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	server, err := client.Server(ctx, op.ID())
	if err != nil {
		return err
	}
	disks, err := disksOf(op, client).list(ctx, server, true)
	if err != nil {
		return err
	}
	if err := op.Blocks.AllowDestroy(disks); err != nil {
		return err
	}
	if server.LockedOut() {
		return errLocked
	}
	if op.State.Bool("stop_before_destroy") && server.State == api.Active {
		// The user asked for a clean shutdown, and deleting is what cannot be taken back.
		if err := client.SetPower(ctx, server.ID, api.Stopped); err != nil {
			return fmt.Errorf("stop_before_destroy is set, and stopping failed: %w", err)
		}
	}
	// Once Nova is deleting the server, the volumes are going, and the try that asked for that has copied them.
	if server.Task != "deleting" {
		if err := op.Blocks.CopyBeforeDestroy(ctx, disks); err != nil {
			return err
		}
	}
	// In any other state Nova detaches no port, or the guest does not give it up. The delete frees them all the same.
	detaches := slices.Contains([]string{api.Active, api.Stopped}, server.State)
	if vendorOption(op.State, "detach_ports_before_destroy") && detaches {
		for _, nic := range interfacesOf(op.State) {
			if nic.port != "" {
				if err := client.DetachPort(ctx, server.ID, nic.port); err != nil {
					return err
				}
			}
		}
	}
	for _, disk := range disks {
		if disk.KeepAs != "" && !time.Time(server.Launched).IsZero() {
			disksOf(op, client).noteHolder(ctx, server, disk.ID)
		}
	}
	err = client.DeleteServer(ctx, server.ID, op.State.Bool("force_delete"))
	if errors.Is(err, api.ErrNotDeleted) && server.State == api.Building {
		// The end of the build clears the server's task, which reads as if Nova had dropped the delete.
		err = client.DeleteServer(ctx, server.ID, op.State.Bool("force_delete"))
	}
	if err != nil {
		return err
	}
	disksOf(op, client).awaitRelease(ctx, server)
	return nil
}
