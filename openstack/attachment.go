package openstack

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

func attachmentResource() resource {
	limit := schema.DefaultTimeout(10 * time.Minute)
	return resource{
		Description: "The attachment of a Cinder volume to a Nova server.",
		Schema: attributes{
			"region":      regionAttribute(),
			"instance_id": attr.String("The server's id.", attr.Required, attr.ForceNew, anID),
			"volume_id":   attr.String("The volume's id.", attr.Required, attr.ForceNew, anID),
			"device": attr.String("The device to ask for, which most hypervisors ignore; state holds the real one, and a difference is never a change.",
				attr.OptionalComputed, attr.Checked(checkDevice), unchangedIf(func(string, string) bool { return true })),
			"multiattach": attr.Bool("Whether the volume is one that several servers share, so that the plan checks that the cloud can do that.", attr.Optional),
			"tag":         attr.String("A tag by which the guest's metadata names the device.", attr.Optional, attr.ForceNew, attr.Checked(checkDeviceTag)),
			"vendor_options": attr.Blocks(schema.TypeSet, "Allowances for particular clouds.", attributes{
				"ignore_volume_confirmation": attr.Bool("Whether to take Nova's word for the attachment without asking Cinder, which hides a failed one.", attr.Default(false)),
			}, attr.Optional, attr.Single),
		},
		Timeouts:    &schema.ResourceTimeout{Create: limit, Delete: limit},
		Origin:      originIn(api.Nova),
		Review:      reviewAttachment,
		Plan:        planAttachment,
		PlanDestroy: planDetach,
		Create:      regional(createAttachment),
		Read:        regional(readAttachment),
		// What can change only steers this provider, and is no reason to take a disk from its guest.
		Update: func(context.Context, *schema.ResourceData, *api.Session) error { return nil },
		Delete: regional(deleteAttachment),
		Import: func(_ context.Context, d *schema.ResourceData, _ *api.Session) error {
			_, err := linkOf(d)
			return err
		},
	}
}

func linkOf(d *schema.ResourceData) (api.Link, error) {
	server, volume, _ := strings.Cut(d.Id(), "/")
	if !isUUID(server) || !isUUID(volume) {
		return api.Link{}, fmt.Errorf("the id must be <instance_id>/<volume_id>, two UUIDs in lower case, and is %q", d.Id())
	}
	return api.Link{ServerID: server, VolumeID: volume, NovaOnly: vendorOption(d, "ignore_volume_confirmation")}, nil
}

func planAttachment(ctx context.Context, d *schema.ResourceDiff, connect connector) error {
	if d.Id() != "" {
		return nil
	}
	cloud := abilitiesAt(ctx, d, connect)
	if configured(d, "tag") {
		if err := cloud.require(api.TaggedAttach); err != nil {
			return invalid("tag", err)
		}
	}
	if d.Get("multiattach").(bool) {
		if err := cloud.require(api.Multiattach); err != nil {
			return invalid("multiattach", err)
		}
	}
	if err := checkAttachable(cloud, d); err != nil {
		return err
	}
	// Whatever uses the device must wait for the real one.
	return d.SetNewComputed("device")
}

func checkAttachable(cloud abilities, d *schema.ResourceDiff) error {
	server, err := cloud.server(text(d, "instance_id"))
	if cloud.wakes(server.ID) {
		server.State = api.Active
	}
	if err := errors.Join(err, server.AttachHindrance()); err != nil {
		return invalid("instance_id", err)
	}
	if server.State == api.Offloaded && text(d, "tag") != "" {
		return invalid("tag", fmt.Errorf("server %s is in state %s, in which Nova refuses a tag", server.ID, server.State))
	}
	if vendorOption(d, "ignore_volume_confirmation") {
		return nil
	}
	volume, err := cloud.volume(text(d, "volume_id"))
	if err := errors.Join(err, volume.Hindrance()); err != nil {
		return invalid("volume_id", err)
	}
	return nil
}

func planDetach(ctx context.Context, state attr.Object, connect connector) error {
	cloud := abilitiesIn(ctx, state, connect)
	server, err := cloud.server(state.String("instance_id"))
	if err := errors.Join(err, server.AttachHindrance()); err != nil {
		return err
	}
	if state.Block("vendor_options").Bool("ignore_volume_confirmation") {
		return nil
	}
	volume, err := cloud.volume(state.String("volume_id"))
	if err != nil || len(volume.Attachments) == 0 {
		return err
	}
	return volume.Hindrance()
}

func requestedDevice(d *schema.ResourceData) string {
	return attr.ObjectOf(d.GetRawConfig()).String("device")
}

func createAttachment(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	link := api.Link{ServerID: text(d, "instance_id"), VolumeID: text(d, "volume_id"), NovaOnly: vendorOption(d, "ignore_volume_confirmation")}
	return client.Attach(ctx, link, api.Attachment{Device: requestedDevice(d), Tag: text(d, "tag")}, func() { d.SetId(link.ServerID + "/" + link.VolumeID) })
}

func readAttachment(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	link, err := linkOf(d)
	if err != nil {
		return err
	}
	attachment, err := client.Attachment(ctx, link.ServerID, link.VolumeID)
	if err != nil {
		return err
	}
	values := map[string]any{"region": client.Region, "instance_id": link.ServerID, "volume_id": link.VolumeID, "device": attachment.Device}
	call := lifecycle.CallOf(ctx)
	// A tag that the state never had is left out, since showing it would detach the volume.
	if attachment.Tag != "" && (text(d, "tag") != "" || call.Importing && !tfdisk.IsMarker(attachment.Tag)) {
		values["tag"] = attachment.Tag
	}
	if call.Phase == lifecycle.Creating && !call.Failed() {
		if asked := requestedDevice(d); asked != "" && asked != attachment.Device {
			lifecycle.Warn(ctx, "Volume "+link.VolumeID+" is attached as "+attachment.Device,
				"The hypervisor ignored device = \""+asked+"\". In the guest, find the disk by the volume's id under /dev/disk/by-id.")
		}
	}
	return lifecycle.Set(d, values)
}

func deleteAttachment(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	link, err := linkOf(d)
	if err != nil {
		return err
	}
	// "Not found" must pass through the check of where it was asked.
	if _, err := client.Attachment(ctx, link.ServerID, link.VolumeID); err != nil {
		return err
	}
	return client.Detach(ctx, link)
}
