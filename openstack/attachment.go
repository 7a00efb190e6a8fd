package openstack

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func attachmentResource() resource {
	limit := schema.DefaultTimeout(10 * time.Minute)
	attachment := resource{
		Description: "The attachment of a Cinder volume to a Nova server.",
		Schema: attributes{
			"region":      regionAttribute(),
			"instance_id": attr.String("The server's id.", attr.Required, attr.ForceNew, anID),
			"volume_id":   attr.String("The volume's id.", attr.Required, attr.ForceNew, anID),
			"device": attr.String("The device to ask for, which most hypervisors ignore; "+
				"state holds the real one, and a difference is never a change.",
				attr.OptionalComputed, attr.Checked(checkDevice), unchangedIf(func(string, string) bool {
					return true
				})),
			"guest_path": tfdisk.GuestPathSchema(),
			"multiattach": attr.Bool("Whether the volume is one that several servers share, "+
				"so that the plan checks that the cloud can do that.", attr.Optional),
			"tag": attr.String("A tag by which the guest's metadata names the device.",
				attr.Optional, attr.ForceNew, attr.Checked(checkDeviceTag)),
			"vendor_options": attr.Blocks(schema.TypeSet, "Allowances for particular clouds.", attributes{
				"ignore_volume_confirmation": attr.Bool("Whether to take Nova's word for the attachment without "+
					"asking Cinder, which hides a failed one.", attr.Default(false)),
			}, attr.Optional, attr.Single),
		},
		Timeouts: &schema.ResourceTimeout{Create: limit, Delete: limit},
		Origin:   originIn(api.Nova),
		Plan:     planner(preflightAttachment, planAttachment),
		Create:   regional(createAttachment),
		Read:     regional(readAttachment),
		// What can change only steers this provider, and is no reason to take a disk from its guest.
		Update:     func(context.Context, *lifecycle.Operation, *api.Session) error { return nil },
		Delete:     regional(deleteAttachment),
		AmendState: withGuestPath,
		Import: func(_ context.Context, op *lifecycle.Operation, _ *api.Session) error {
			_, err := linkOf(op)
			return err
		},
	}
	tfdisk.AddPolicy(attachment.Schema)
	return attachment
}

func linkOf(op *lifecycle.Operation) (api.Link, error) {
	server, volume, _ := strings.Cut(op.ID(), "/")
	if !isUUID(server) || !isUUID(volume) {
		return api.Link{},
			fmt.Errorf("the id must be <instance_id>/<volume_id>, two UUIDs in lower case, and is %q", op.ID())
	}
	return api.Link{
		ServerID: server,
		VolumeID: volume,
		NovaOnly: vendorOption(op.State, "ignore_volume_confirmation"),
	}, nil
}

func createAttachment(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	link := api.Link{
		ServerID: op.State.String("instance_id"),
		VolumeID: op.State.String("volume_id"),
		NovaOnly: vendorOption(op.State, "ignore_volume_confirmation"),
	}
	wanted := api.Attachment{Device: op.Config.String("device"), Tag: op.State.String("tag")}
	return client.Attach(ctx, link, wanted, func() { op.SetID(link.ServerID + "/" + link.VolumeID) })
}

func readAttachment(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	link, err := linkOf(op)
	if err != nil {
		return err
	}
	attachment, err := findAttachment(ctx, op, client, link)
	if err != nil {
		return err
	}
	values := map[string]any{
		"region":      client.Region,
		"instance_id": link.ServerID,
		"volume_id":   link.VolumeID,
		"device":      attachment.Device,
	}
	// A tag that the state never had is left out, since showing it would detach the volume.
	if attachment.Tag != "" && (op.State.String("tag") != "" || op.Importing && !tfdisk.IsMarker(attachment.Tag)) {
		values["tag"] = attachment.Tag
	}
	if op.Phase == request.Creating && !op.Failed() {
		if asked := op.Config.String("device"); asked != "" && asked != attachment.Device {
			op.Warn("Volume "+link.VolumeID+" is attached as "+attachment.Device,
				"The hypervisor ignored device = \""+asked+"\". In the guest, "+
					"find the disk by the volume's id under /dev/disk/by-id.")
		}
	}
	return op.Set(values)
}

// findAttachment tries the lists of a large refresh first, unless the tag counts.
func findAttachment(
	ctx context.Context, op *lifecycle.Operation, client *api.Client, link api.Link,
) (api.Attachment, error) {
	if !op.Importing && op.State.String("tag") == "" {
		if attachment, found := client.ListedAttachment(ctx, link); found {
			return attachment, nil
		}
	}
	return client.Attachment(ctx, link.ServerID, link.VolumeID)
}

func deleteAttachment(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	link, err := linkOf(op)
	if err != nil {
		return err
	}
	// "Not found" must pass through the check of where it was asked.
	if _, err := client.Attachment(ctx, link.ServerID, link.VolumeID); err != nil {
		return err
	}
	if err := allowUnplug(ctx, op, client, link.VolumeID, []string{link.ServerID}); err != nil {
		return err
	}
	return client.Detach(ctx, link)
}
