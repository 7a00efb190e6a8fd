package openstack

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func (i instance) create(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	wanted := api.NewServer{
		Name: text(d, "name"), Zone: text(d, "availability_zone") + text(d, "availability_zone_hints"), Hypervisor: text(d, "hypervisor_hostname"),
		KeyName: text(d, "key_pair"), AdminPassword: text(d, "admin_pass"), UserData: text(d, "user_data"), ConfigDrive: d.Get("config_drive").(bool),
		Metadata: attr.TextMap(d.Get("metadata")), Tags: texts(d.Get("tags")), SecurityGroups: texts(d.Get("security_groups")),
		NetworkMode: strings.ToLower(text(d, "network_mode")), Files: map[string]string{}, Hints: serverHints(d),
	}
	for _, file := range nested(d, "personality") {
		wanted.Files[file["file"].(string)] = file["content"].(string)
	}
	var err error
	if wanted.FlavorID, err = resolve(ctx, d, "flavor", flavorID(client)); err != nil {
		return err
	}
	if wanted.Mappings, wanted.ImageID, err = i.mappings(ctx, d, client); err != nil {
		return err
	}
	if wanted.Networks, err = resolveNetworks(ctx, d, client); err != nil {
		return err
	}

	id, err := client.CreateServer(ctx, wanted)
	if err != nil {
		return err
	}
	d.SetId(id)
	server, err := client.AwaitServer(ctx, id)
	if err != nil {
		return err
	}
	// An older Nova takes tags only afterwards.
	if len(minus(wanted.Tags, server.Tags)) > 0 {
		if err := client.SetServerTags(ctx, id, wanted.Tags); err != nil {
			return err
		}
	}
	if target := powerTarget(d); target != server.State {
		return client.SetPower(ctx, id, target)
	}
	return nil
}

func flavorID(client *api.Client) func(context.Context, string) (string, error) {
	return func(ctx context.Context, name string) (string, error) {
		flavor, err := client.FlavorNamed(ctx, name)
		return flavor.ID, err
	}
}

// resolve returns the id of the image or flavor, from the arguments or else the variables.
func resolve(ctx context.Context, d reader, kind string, named func(context.Context, string) (string, error)) (string, error) {
	variable := "OS_" + strings.ToUpper(kind)
	for _, ref := range [][2]string{{text(d, kind+"_id"), text(d, kind+"_name")}, {os.Getenv(variable + "_ID"), os.Getenv(variable + "_NAME")}} {
		if ref[0] != "" {
			return ref[0], nil
		} else if ref[1] != "" {
			return named(ctx, ref[1])
		}
	}
	return "", errors.New("set " + kind + "_id or " + kind + "_name")
}

// mappings returns the disks to ask for, and the image unless a volume boots.
func (i instance) mappings(ctx context.Context, d *schema.ResourceData, client *api.Client) (mappings []api.Mapping, image string, err error) {
	for _, disk := range i.blocks.Wanted(ctx) {
		a := disk.Arguments
		mapping := api.Mapping{
			SourceType: a["source_type"], UUID: a["uuid"], DestinationType: a["destination_type"], GiBOrSwapMiB: a.Int("volume_size"),
			BootIndex: a.Int("boot_index"), DeleteOnTermination: a.Bool("delete_on_termination"), VolumeType: a["volume_type"],
			GuestFormat: a["guest_format"], DeviceType: a["device_type"], DiskBus: a["disk_bus"],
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
	case boot >= 0 && text(d, "image_id")+text(d, "image_name") == "":
		image = mappings[boot].UUID
	default:
		if image, err = resolve(ctx, d, "image", client.ImageNamed); err != nil {
			return nil, "", err
		}
	}
	if boot < 0 && len(mappings) > 0 && !bringsRootVolume(ctx, client, image) {
		// Once there are mappings, Nova wants the root among them.
		mappings = append(mappings, api.Mapping{SourceType: "image", UUID: image, DestinationType: "local", DeleteOnTermination: true})
	}
	return mappings, image, lifecycle.Set(d, map[string]any{"image_id": image})
}

// bringsRootVolume reports whether an image is known to be the snapshot of a volume-backed server, which has no data of its own.
func bringsRootVolume(ctx context.Context, client *api.Client, id string) bool {
	image, err := client.Image(ctx, id)
	return err == nil && image.BringsRootVolume()
}

// serverHints rewrites the two hints that Nova spells in its own way.
func serverHints(d reader) map[string]any {
	hints := schedulerHints(d)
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
