package outscale

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

func linkResource() resource {
	bySlot := func(s *schema.Schema) {
		s.DiffSuppressFunc = func(_, before, after string, _ *schema.ResourceData) bool { return api.Slot(before) == api.Slot(after) }
	}
	return resource{
		Description: "The link of a volume to a VM, which the VM's mappings leave alone; its id is the volume's.",
		Schema: attributes{
			"vm_id":        attr.String("The VM.", attr.Required, attr.ForceNew, checked(api.VMKind.Check)),
			"volume_id":    attr.String("The volume, in the VM's subregion.", attr.Required, attr.ForceNew, checked(api.VolumeKind.Check)),
			"device_name":  attr.String("The device: `/dev/sdX` or `/dev/xvdX`, which are one device.", attr.Required, attr.ForceNew, checked(api.CheckDevice), bySlot),
			"force_unlink": attr.Bool("Whether to unlink the volume even if the guest holds on to it, which can damage its data.", attr.Default(false)),

			diesArgument: attr.Bool("Whether the volume dies with the VM.", attr.Computed),
			"request_id": requestIDSchema(),
			"state":      attr.String("The link's state.", attr.Computed),
		},
		Timeouts: timeouts(10*time.Minute, 5*time.Minute),
		Origin:   origin,
		Plan:     checkLinkable,
		Create:   createLink,
		Read:     readLink,
		// force_unlink matters only to a later Delete.
		Update: func(context.Context, *schema.ResourceData, *api.Client) error { return nil },
		Delete: deleteLink,
		Import: importer(api.VolumeKind),
	}
}

func createLink(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	id, vmID := d.Get("volume_id").(string), d.Get("vm_id").(string)
	if err := client.StartLink(ctx, id, vmID, d.Get("device_name").(string)); err != nil {
		return err
	}
	d.SetId(id)
	_, err := client.AwaitLink(ctx, id, vmID)
	return err
}

func readLink(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	volume, err := client.Volume(ctx, d.Id())
	if err != nil {
		return gone(err)
	}
	// A link to another VM is someone else's, and taking it for ours would have it undone.
	link, vmID := volume.Link(), d.Get("vm_id").(string)
	if link == nil || vmID != "" && link.GetVmId() != vmID {
		return fmt.Errorf("%w: %s has no such link", lifecycle.ErrGone, d.Id())
	}
	return lifecycle.Set(d, values{
		diesArgument: link.GetDeleteOnVmDeletion(), "device_name": link.GetDeviceName(), "force_unlink": d.Get("force_unlink"),
		"request_id": requestID(d, volume.RequestID), "state": link.GetState(), "vm_id": link.GetVmId(), "volume_id": d.Id(),
	})
}

func deleteLink(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	if _, err := client.Volume(ctx, d.Id()); err != nil {
		return gone(err)
	}
	return client.Unlink(ctx, d.Id(), d.Get("vm_id").(string), d.Get("force_unlink").(bool))
}
