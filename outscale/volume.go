package outscale

import (
	"context"
	"errors"
	"fmt"
	"time"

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

// volumeRules let a sound volume take every edit online.
func volumeRules(prior attr.Object) diskdiff.Rules {
	state := prior.String("state")
	return diskdiff.Rules{Cost: func(edit diskdiff.Edit) diskdiff.Cost { return costInState(state, edit) }}
}

func volumeResource() resource {
	disk := &tfdisk.Volume{
		Size:      "size",
		Unit:      diskdiff.GiB,
		Settings:  []string{"volume_type", "iops"},
		FinalCopy: lastSnapshotOf,
	}
	return resource{
		Description: "An Outscale volume whose size, type and IOPS change in place, linked or not.",
		Schema: attributes{
			"subregion_name": attr.String("The subregion, such as `eu-west-2a`.",
				attr.Required, attr.ForceNew, attr.Validated(validation.StringIsNotEmpty)),
			"size": attr.Int("The size in GiB, by default that of the snapshot.",
				attr.OptionalComputed, attr.Between(1, api.MaxVolumeGiB)),
			"volume_type": attr.String("`standard` (the default), `gp2` or `io1`.",
				attr.Default(api.Standard), attr.OneOf(api.Standard, api.GP2, api.IO1)),
			"iops": attr.Int("The IOPS, which `io1` needs and `gp2` derives from the size.",
				attr.OptionalComputed, attr.Between(api.MinIOPS, api.MaxIOPS)),
			"snapshot_id": attr.String("The snapshot to make the volume from.",
				attr.OptionalComputed, attr.ForceNew, checked(api.SnapshotKind.Check)),
			lastSnapshotArgument: attr.String(
				"The `Name` tag of a snapshot that must complete before the volume is deleted.",
				attr.Optional, checked(api.CheckTagText)),
			"tags": tagsSchema("A tag of the volume; tags with other keys are left alone."),

			"creation_date":  attr.String("When the volume was created.", attr.Computed),
			"linked_volumes": linksSchema(schema.TypeSet),
			"request_id":     requestIDSchema(),
			"state":          attr.String("The volume's state, such as `available` or `in-use`.", attr.Computed),
			"volume_id":      attr.String("The volume's id.", attr.Computed),
		},
		Timeouts:   timeouts(10*time.Minute, snapshotTimeout), // a delete may take a snapshot
		Volume:     disk,
		Origin:     origin,
		Plan:       lifecycle.NewPlanner(preflightVolume, planVolume),
		Create:     createVolume,
		Read:       readVolume,
		Update:     updateVolume,
		Delete:     deleteVolume,
		Import:     importer(api.VolumeKind),
		AmendState: recordOwnership,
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
		deleteWithVMArgument: attr.Bool("Whether the volume dies with the VM.", attr.Computed),
		"device_name":        attr.String("The device.", attr.Computed),
		"state":              attr.String("The link's state.", attr.Computed),
		"vm_id":              attr.String("The VM's id.", attr.Computed),
		"volume_id":          attr.String("The volume's id.", attr.Computed),
	}, attr.Computed)
}

func volumeSpecOf(volume attr.Object) api.VolumeSpec {
	return api.VolumeSpec{
		GiB:  int32(volume.Int("size")),
		Type: volume.String("volume_type"),
		IOPS: int32(volume.Int("iops")),
	}
}

func createVolume(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	volume, err := client.CreateVolume(ctx, api.NewVolume{
		VolumeSpec: volumeSpecOf(op.State),
		Subregion:  op.State.String("subregion_name"),
		SnapshotID: op.State.String("snapshot_id"),
	}, api.NewToken())
	if err != nil {
		return err
	}
	op.SetID(volume.GetVolumeId())
	if _, err := client.ReadyVolume(ctx, op.ID()); err != nil {
		// It never held data, and a snapshot that cannot be taken would block its replacement.
		return errors.Join(err, op.Set(values{lastSnapshotArgument: ""}))
	}
	return applyTags(ctx, op, client, nil)
}

func readVolume(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	volume, err := client.Volume(ctx, op.ID())
	if err != nil {
		return gone(err)
	}
	flat := flattenVolume(op, volume)
	if volume.GetVolumeType() == api.Standard {
		flat["iops"] = 0
		if op.State.Int("iops") == 0 {
			delete(flat, "iops") // it stays null, which the SDK cannot set
		}
	}
	return op.Set(flat)
}

func flattenVolume(op *lifecycle.Operation, volume api.Volume) values {
	links := []any{}
	for _, link := range volume.GetLinkedVolumes() {
		links = append(links, values{
			deleteWithVMArgument: link.GetDeleteOnVmDeletion(),
			"device_name":        link.GetDeviceName(),
			"state":              link.GetState(),
			"vm_id":              link.GetVmId(),
			"volume_id":          link.GetVolumeId(),
		})
	}
	return values{
		"creation_date":  volume.GetCreationDate(),
		"iops":           volume.GetIops(),
		"linked_volumes": links,
		"request_id":     requestID(op.State, volume.RequestID),
		"size":           volume.GetSize(),
		"snapshot_id":    volume.GetSnapshotId(),
		"state":          volume.GetState(),
		"subregion_name": volume.GetSubregionName(),
		"tags":           flattenTags(volume.GetTags()),
		"volume_id":      volume.GetVolumeId(),
		"volume_type":    volume.GetVolumeType(),
	}
}

func updateVolume(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	err := op.Volume.Apply(ctx, volumeRules(op.Prior), func(ctx context.Context, change diskapply.Change) error {
		return client.UpdateVolume(ctx, op.ID(), specAfter(change))
	})
	if err != nil || !op.Changed("tags") {
		return err
	}
	volume, err := client.Volume(ctx, op.ID())
	if err != nil {
		return err
	}
	return applyTags(ctx, op, client, volume.GetTags())
}

func deleteVolume(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	volume, err := client.IdleVolume(ctx, op.ID())
	// An unlisted volume may still hold data, so it is not deleted without its last snapshot.
	if errors.Is(err, api.ErrUnlisted) && op.State.String(lastSnapshotArgument) == "" {
		if err := op.Volume.AllowDestroy(); err != nil {
			return err
		}
		if err := op.Volume.CopyBeforeDestroy(ctx); err != nil {
			return err
		}
		return gone(client.DeleteUnlistedVolume(ctx, op.ID()))
	}
	if err != nil {
		return gone(err)
	}
	if err := op.Volume.AllowDestroy(); err != nil {
		return err
	}
	if name := volume.Tag(keepTag); name != "" && !volume.Deleting() {
		return fmt.Errorf("it is kept as %q, so it is not deleted. To delete it, first take the tag %s off it. "+
			"To keep it, remove the resource from state, with a `removed` block or `terraform state rm`", name, keepTag)
	}
	if link := volume.Link(); link != nil {
		return fmt.Errorf("it is linked to %s at %s; unlink it first", link.GetVmId(), link.GetDeviceName())
	}
	if !volume.Deleting() {
		if err := op.Volume.CopyBeforeDestroy(ctx); err != nil {
			return err
		}
	}
	name := op.State.String(lastSnapshotArgument)
	if name != "" && volume.Deleting() {
		op.Warn("No snapshot taken now",
			fmt.Sprintf("%s was already being deleted. If an earlier apply began that, its snapshot is named %q.",
				op.ID(), name))
	} else if name != "" {
		if err := takeLastSnapshot(ctx, op, client, name); err != nil {
			return fmt.Errorf("the volume stays, because the snapshot for %s was not made: %w",
				lastSnapshotArgument, err)
		}
	}
	return client.DeleteVolume(ctx, op.ID())
}

// takeLastSnapshot names the snapshot last, so that only a whole one has the name.
func takeLastSnapshot(ctx context.Context, op *lifecycle.Operation, client *api.Client, name string) error {
	volumeID := op.ID()
	id, err := client.CreateSnapshot(ctx, osc.CreateSnapshotRequest{
		VolumeId:    &volumeID,
		Description: new("Last snapshot of " + volumeID),
	})
	if err != nil {
		return err
	}
	if err := client.AwaitSnapshot(ctx, id); err != nil {
		return err
	}
	if err := client.UpdateTags(ctx, id, nil, api.Tags{"Name": name}); err != nil {
		return fmt.Errorf("naming %s: %w", id, err)
	}
	op.Warn("Data kept in a snapshot",
		fmt.Sprintf("%s, named %q, holds the volume's data. No resource manages it.", id, name))
	return nil
}
