package outscale

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const lastSnapshotArgument = "termination_snapshot_name"

// volumes is the resource outscale_volume.
type volumes struct{ disk *tfdisk.Volume }

// volumeRules let a sound volume take every edit online.
func volumeRules(ctx context.Context) diskdiff.Rules {
	state := attr.ObjectOf(lifecycle.CallOf(ctx).Prior).String("state")
	return diskdiff.Rules{Cost: func(edit diskdiff.Edit) diskdiff.Cost { return costInState(state, edit) }}
}

func volumeResource() resource {
	r := volumes{&tfdisk.Volume{
		Size: "size", Unit: diskdiff.GiB, Settings: []string{"volume_type", "iops"},
		FinalCopy: lastSnapshotOf,
	}}
	return resource{
		Description: "An Outscale volume whose size, type and IOPS change in place, linked or not.",
		Schema: attributes{
			"subregion_name":     attr.String("The subregion, such as `eu-west-2a`.", attr.Required, attr.ForceNew, attr.Validated(validation.StringIsNotEmpty)),
			"size":               attr.Int("The size in GiB, by default that of the snapshot.", attr.OptionalComputed, attr.Between(1, api.MaxVolumeGiB)),
			"volume_type":        attr.String("`standard` (the default), `gp2` or `io1`.", attr.Default(api.Standard), attr.OneOf(api.Standard, api.GP2, api.IO1)),
			"iops":               attr.Int("The IOPS, which `io1` needs and `gp2` derives from the size.", attr.OptionalComputed, attr.Between(api.MinIOPS, api.MaxIOPS)),
			"snapshot_id":        attr.String("The snapshot to make the volume from.", attr.OptionalComputed, attr.ForceNew, checked(api.SnapshotKind.Check)),
			lastSnapshotArgument: attr.String("The `Name` tag of a snapshot that must complete before the volume is deleted.", attr.Optional, checked(api.CheckTagText)),
			"tags":               tagsSchema("A tag of the volume; tags with other keys are left alone."),

			"creation_date":  attr.String("When the volume was created.", attr.Computed),
			"linked_volumes": linksSchema(schema.TypeSet),
			"request_id":     requestIDSchema(),
			"state":          attr.String("The volume's state, such as `available` or `in-use`.", attr.Computed),
			"volume_id":      attr.String("The volume's id.", attr.Computed),
		},
		Timeouts: timeouts(10*time.Minute, snapshotTimeout), // a delete may take a snapshot
		Keeper:   noting{r.disk},
		Origin:   origin,
		Plan:     r.plan,
		Create:   r.create,
		Read:     r.read,
		Update:   r.update,
		Delete:   r.delete,
		Import:   importer(api.VolumeKind),
	}
}

func lastSnapshotOf(state attr.Object) string {
	if name := state.String(lastSnapshotArgument); name != "" {
		return fmt.Sprintf("a snapshot named %q", name)
	}
	return ""
}

func linksSchema(kind schema.ValueType) *schema.Schema {
	return attr.Blocks(kind, "The volume's link to a VM, if any.", attributes{
		diesArgument:  attr.Bool("Whether the volume dies with the VM.", attr.Computed),
		"device_name": attr.String("The device.", attr.Computed),
		"state":       attr.String("The link's state.", attr.Computed),
		"vm_id":       attr.String("The VM's id.", attr.Computed),
		"volume_id":   attr.String("The volume's id.", attr.Computed),
	}, attr.Computed)
}

func (r volumes) plan(ctx context.Context, d *schema.ResourceDiff, _ connector) error {
	call := lifecycle.CallOf(ctx)
	config := attr.ObjectOf(call.Config)
	size, source, iops := call.Config.GetAttr("size"), call.Config.GetAttr("snapshot_id"), call.Config.GetAttr("iops")
	if size.IsNull() && source.IsKnown() && config.String("snapshot_id") == "" {
		return cty.GetAttrPath("size").NewErrorf("size: a volume needs a size, unless it has a snapshot_id")
	}
	shape := api.Shape{GiB: int32(d.Get("size").(int)), Type: d.Get("volume_type").(string), IOPS: int32(config.Int("iops"))}
	// ignore_changes hands back the figure that gp2 derived.
	derived := shape.Type == api.GP2 && !d.HasChanges("iops", "volume_type")
	if err := shape.CheckIOPS(); err != nil && iops.IsKnown() && d.NewValueKnown("volume_type") && !derived {
		return cty.GetAttrPath("iops").NewErrorf("iops: %s", err)
	}
	r.disk.Plan(ctx, volumeRules(ctx))
	if !call.Prior.IsNull() && iops.IsNull() && (changes(d, "volume_type") || shape.Type == api.GP2 && changes(d, "size")) {
		return errors.Join(d.SetNewComputed("iops"), checkTags(config))
	}
	return checkTags(config)
}

func (r volumes) create(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	volume, err := client.CreateVolume(ctx, api.NewVolume{
		Shape:     api.Shape{GiB: int32(d.Get("size").(int)), Type: d.Get("volume_type").(string), IOPS: int32(d.Get("iops").(int))},
		Subregion: d.Get("subregion_name").(string), SnapshotID: d.Get("snapshot_id").(string),
	}, api.NewToken())
	if err != nil {
		return err
	}
	d.SetId(volume.GetVolumeId())
	if _, err := client.ReadyVolume(ctx, d.Id()); err != nil {
		// It never held data, and a snapshot that cannot be taken would block its replacement.
		return errors.Join(err, d.Set(lastSnapshotArgument, ""))
	}
	return applyTags(ctx, client, d.Id(), nil)
}

func (r volumes) read(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	volume, err := client.Volume(ctx, d.Id())
	if err != nil {
		return gone(err)
	}
	flat := flattenVolume(d, volume)
	if volume.GetVolumeType() == api.Standard {
		if flat["iops"] = 0; d.Get("iops") == 0 {
			delete(flat, "iops") // it stays null, which the SDK cannot set
		}
	}
	return lifecycle.Set(d, flat)
}

func flattenVolume(d *schema.ResourceData, volume api.Volume) values {
	links := []any{}
	for _, link := range volume.GetLinkedVolumes() {
		links = append(links, values{
			diesArgument: link.GetDeleteOnVmDeletion(), "device_name": link.GetDeviceName(),
			"state": link.GetState(), "vm_id": link.GetVmId(), "volume_id": link.GetVolumeId(),
		})
	}
	return values{
		"creation_date":  volume.GetCreationDate(),
		"iops":           volume.GetIops(),
		"linked_volumes": links,
		"request_id":     requestID(d, volume.RequestID),
		"size":           volume.GetSize(),
		"snapshot_id":    volume.GetSnapshotId(),
		"state":          volume.GetState(),
		"subregion_name": volume.GetSubregionName(),
		"tags":           flattenTags(volume.GetTags()),
		"volume_id":      volume.GetVolumeId(),
		"volume_type":    volume.GetVolumeType(),
	}
}

func (r volumes) update(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	err := r.disk.Apply(ctx, volumeRules(ctx), func(ctx context.Context, change diskapply.Change) error {
		return client.Reshape(ctx, d.Id(), shapeAfter(change))
	})
	if err != nil || !d.HasChange("tags") {
		return err
	}
	volume, err := client.Volume(ctx, d.Id())
	if err != nil {
		return err
	}
	return applyTags(ctx, client, d.Id(), volume.GetTags())
}

func (r volumes) delete(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	volume, err := client.IdleVolume(ctx, d.Id())
	if err != nil {
		return gone(err)
	}
	if err := r.disk.AllowDestroy(ctx); err != nil {
		return err
	}
	if link := volume.Link(); link != nil {
		return fmt.Errorf("it is linked to %s at %s; unlink it first", link.GetVmId(), link.GetDeviceName())
	}
	if name := d.Get(lastSnapshotArgument).(string); name != "" && volume.Deleting() {
		lifecycle.Warn(ctx, "No snapshot taken now", fmt.Sprintf("%s was already being deleted. If an earlier apply began that, its snapshot is named %q.", d.Id(), name))
	} else if name != "" {
		if err := takeLastSnapshot(ctx, client, d.Id(), name); err != nil {
			return fmt.Errorf("the volume stays, because the snapshot for %s was not made: %w", lastSnapshotArgument, err)
		}
	}
	return client.DeleteVolume(ctx, d.Id())
}

// takeLastSnapshot names the snapshot last, so that only a whole one has the name.
func takeLastSnapshot(ctx context.Context, client *api.Client, volumeID, name string) error {
	id, err := client.CreateSnapshot(ctx, osc.CreateSnapshotRequest{VolumeId: &volumeID, Description: new("Last snapshot of " + volumeID)})
	if err != nil {
		return err
	}
	if err := client.AwaitSnapshot(ctx, id); err != nil {
		return err
	}
	if err := client.Retag(ctx, id, nil, api.Tags{"Name": name}); err != nil {
		return fmt.Errorf("naming %s: %w", id, err)
	}
	lifecycle.Warn(ctx, "Data kept in a snapshot", fmt.Sprintf("%s, named %q, holds the volume's data. No resource manages it.", id, name))
	return nil
}
