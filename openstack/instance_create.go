package openstack

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func createInstance(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	wanted := api.NewServer{
		Name:           op.State.String("name"),
		Zone:           op.State.String("availability_zone") + op.State.String("availability_zone_hints"),
		Hypervisor:     op.State.String("hypervisor_hostname"),
		KeyName:        op.State.String("key_pair"),
		AdminPassword:  op.State.String("admin_pass"),
		UserData:       op.Config.String("user_data"),
		ConfigDrive:    op.State.Bool("config_drive"),
		Metadata:       op.State.Map("metadata"),
		Tags:           op.State.Strings("tags"),
		SecurityGroups: op.State.Strings("security_groups"),
		NetworkMode:    strings.ToLower(op.State.String("network_mode")),
		Files:          personality(op.State),
		Hints:          serverHints(op.State),
	}
	var err error
	wanted.FlavorID, err = resolve(op.State, "flavor", func(name string) (string, error) {
		flavor, err := client.FlavorNamed(ctx, name)
		return flavor.ID, err
	})
	if err != nil {
		return err
	}
	wanted.Mappings, wanted.ImageID, err = bootMappings(ctx, op, client)
	if err != nil {
		return err
	}
	wanted.Networks, err = resolveNetworks(ctx, op, client)
	if err != nil {
		return err
	}
	if wanted.Zone == "" && wanted.Hypervisor == "" {
		if wanted.Zone, err = disksOf(op, client).zoneOfExisting(ctx); err != nil {
			return err
		}
	}
	if err := disksOf(op, client).readyForCreate(ctx); err != nil {
		return err
	}
	return buildServer(ctx, op, client, wanted)
}

func buildServer(ctx context.Context, op *lifecycle.Operation, client *api.Client, wanted api.NewServer) error {
	id, err := client.CreateServer(ctx, wanted)
	if err != nil {
		return err
	}
	op.SetID(id)
	server, err := client.AwaitServer(ctx, id)
	if err != nil {
		discardUnbuilt(ctx, op, client, server, wanted.Mappings)
		return err
	}
	for _, disk := range op.Blocks.NewDisks() {
		if disk.KeepAs != "" {
			disksOf(op, client).noteHolder(ctx, server, disk.Existing)
		} else if disk.Existing != "" {
			disksOf(op, client).noteRestored(ctx, disk.Existing)
		}
	}
	if err := disksOf(op, client).nameBuilt(ctx, server); err != nil {
		return err
	}
	if err := leaveDefaultGroup(ctx, op, client); err != nil {
		return err
	}
	// An older Nova takes tags only afterwards.
	if len(minus(wanted.Tags, server.Tags)) > 0 {
		if err := client.SetServerTags(ctx, id, wanted.Tags); err != nil {
			return err
		}
	}
	if target := powerTarget(op.Request); target != server.State {
		return client.SetPower(ctx, id, target)
	}
	return nil
}

// personality maps paths in the guest to their contents.
func personality(server attr.Object) map[string]string {
	files := map[string]string{}
	for _, file := range server.Blocks("personality") {
		files[file.String("file")] = file.String("content")
	}
	return files
}

// resolve returns the id of the image or flavor, from the arguments or else the variables.
func resolve(server attr.Object, kind string, named func(name string) (string, error)) (string, error) {
	id, name := server.String(kind+"_id"), server.String(kind+"_name")
	if id == "" && name == "" {
		variable := "OS_" + strings.ToUpper(kind)
		id, name = os.Getenv(variable+"_ID"), os.Getenv(variable+"_NAME")
	}
	switch {
	case id != "":
		return id, nil
	case name != "":
		return named(name)
	}
	return "", errors.New("set " + kind + "_id or " + kind + "_name")
}

// bootMappings returns the disks to ask for, and the image unless a volume boots.
func bootMappings(
	ctx context.Context, op *lifecycle.Operation, client *api.Client,
) (mappings []api.Mapping, image string, err error) {
	for _, disk := range op.Blocks.NewDisks() {
		a := disk.Arguments
		mapping := api.Mapping{
			SourceType:          a["source_type"],
			UUID:                a["uuid"],
			DestinationType:     a["destination_type"],
			GiBOrSwapMiB:        a.Int("volume_size"),
			BootIndex:           a.Int("boot_index"),
			DeleteOnTermination: a.Bool("delete_on_termination"),
			VolumeType:          a["volume_type"],
			GuestFormat:         a["guest_format"], DeviceType: a["device_type"], DiskBus: a["disk_bus"],
		}
		if disk.Existing != "" {
			mapping.SourceType, mapping.UUID, mapping.GiBOrSwapMiB = "volume", disk.Existing, 0
		}
		if mapping.SourceType == "volume" {
			mapping.VolumeType = "" // it is the volume's own, and Nova refuses it
		}
		mappings = append(mappings, mapping)
	}
	boot := slices.IndexFunc(mappings, func(m api.Mapping) bool { return m.BootIndex == 0 })
	switch {
	case boot >= 0 && mappings[boot].DestinationType == "volume":
		return mappings, "", nil
	case boot >= 0 && op.State.String("image_id")+op.State.String("image_name") == "":
		image = mappings[boot].UUID
	default:
		image, err = resolve(op.State, "image", func(name string) (string, error) {
			return client.ImageNamed(ctx, name)
		})
		if err != nil {
			return nil, "", err
		}
	}
	if boot < 0 && len(mappings) > 0 && !bringsRootVolume(ctx, client, image) {
		// Once there are mappings, Nova wants the root among them.
		mappings = append(mappings, api.Mapping{
			SourceType:          "image",
			UUID:                image,
			DestinationType:     "local",
			DeleteOnTermination: true,
		})
	}
	// The read that follows then keeps the configured image_name.
	op.State = op.State.With("image_id", cty.StringVal(image))
	return mappings, image, op.Set(map[string]any{"image_id": image})
}

// bringsRootVolume reports whether an image is known to be the snapshot of a volume-backed server, which has no
// data of its own.
func bringsRootVolume(ctx context.Context, client *api.Client, id string) bool {
	image, err := client.Image(ctx, id)
	return err == nil && image.BringsRootVolume()
}

// serverHints rewrites the two hints that Nova spells in its own way.
func serverHints(server attr.Object) map[string]any {
	hints := schedulerHints(server)
	if query, is := hints["query"].([]string); is {
		encoded, _ := json.Marshal(query) // strings always encode
		hints["query"] = string(encoded)
	}
	if subnet, is := hints["build_near_host_ip"].(string); is {
		if address, bits, whole := strings.Cut(subnet, "/"); whole {
			hints["build_near_host_ip"], hints["cidr"] = address, "/"+bits
		}
	}
	return hints
}
