package api

import (
	"context"
	"fmt"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// The states of a link.
const (
	attaching = "attaching"
	attached  = "attached"
	detaching = "detaching"
	detached  = "detached"
)

// Link returns the volume's link, or nil if no VM holds it.
func (v Volume) Link() *osc.LinkedVolume {
	for _, link := range v.GetLinkedVolumes() {
		if link.GetState() != detached {
			return &link
		}
	}
	return nil
}

// StartLink asks for a volume to be linked, unless it already is, at that device.
func (c *Client) StartLink(ctx context.Context, id, vmID, device string) error {
	if _, err := c.SteadyVM(ctx, vmID); err != nil {
		return err
	}
	volume, err := c.ReadyVolume(ctx, id)
	if err != nil {
		return err
	}
	if link := volume.Link(); link != nil {
		if link.GetVmId() == vmID && Slot(link.GetDeviceName()) == Slot(device) {
			return nil
		}
		return fmt.Errorf("%s is already linked to %s at %s", id, link.GetVmId(), link.GetDeviceName())
	}
	return httpclient.Write(ctx, func(ctx context.Context) error {
		request := osc.LinkVolumeRequest{VolumeId: id, VmId: vmID, DeviceName: device}
		_, err := call(ctx, c, "LinkVolume", c.sdk.VolumeApi.LinkVolume(ctx).LinkVolumeRequest(request).Execute)
		return err
	}, func(ctx context.Context) (bool, error) {
		volume, err := c.Volume(ctx, id)
		return volume.Link().GetVmId() == vmID, err
	})
}

// AwaitLink waits until a volume is attached to a VM, and returns the link.
func (c *Client) AwaitLink(ctx context.Context, id, vmID string) (link *osc.LinkedVolume, err error) {
	work := newProgress()
	err = wait.Until(ctx, id+" to be attached to "+vmID, func(ctx context.Context) (bool, string, error) {
		volume, err := c.Volume(ctx, id)
		link = volume.Link()
		if err == nil && work.rolledBack(link.GetVmId() != vmID) {
			err = fmt.Errorf("the cloud accepted the link of %s to %s, but did not make it, and gives no reason",
				id, vmID)
		}
		return link.GetVmId() == vmID && link.GetState() == attached, volume.status(), err
	})
	return link, err
}

// Link makes sure that a volume is attached at a device, and whether it dies with the VM.
func (c *Client) Link(ctx context.Context, id, vmID, device string, deleteWithVM bool) error {
	if err := c.StartLink(ctx, id, vmID, device); err != nil {
		return err
	}
	return c.SetDeleteOnVMDeletion(ctx, id, vmID, deleteWithVM)
}

// SetDeleteOnVMDeletion makes sure whether a linked volume dies with its VM.
func (c *Client) SetDeleteOnVMDeletion(ctx context.Context, id, vmID string, deleteWithVM bool) error {
	link, err := c.AwaitLink(ctx, id, vmID)
	if err != nil || link.GetDeleteOnVmDeletion() == deleteWithVM {
		return err
	}
	err = c.UpdateVM(ctx, osc.UpdateVmRequest{
		VmId: vmID,
		BlockDeviceMappings: &[]osc.BlockDeviceMappingVmUpdate{
			{DeviceName: link.DeviceName, Bsu: &osc.BsuToUpdateVm{VolumeId: &id, DeleteOnVmDeletion: &deleteWithVM}},
		},
	})
	if err != nil {
		return err
	}
	work := newProgress()
	return wait.Until(ctx, id+" to show its DeleteOnVmDeletion", func(ctx context.Context) (bool, string, error) {
		volume, err := c.Volume(ctx, id)
		shown := volume.Link().GetDeleteOnVmDeletion() == deleteWithVM
		if err == nil && work.rolledBack(!shown) {
			err = fmt.Errorf("the cloud accepted DeleteOnVmDeletion = %t for %s, but does not show it",
				deleteWithVM, id)
		}
		return shown, volume.status(), err
	})
}

// Unlink makes sure that a VM does not hold a volume. A link to any other VM stays.
func (c *Client) Unlink(ctx context.Context, id, vmID string, force bool) error {
	// Force is for a link that is stuck, so it must not wait for the link to settle.
	var volume Volume
	err := wait.Until(ctx, "work on "+id+" to end", func(ctx context.Context) (_ bool, _ string, err error) {
		volume, err = c.Volume(ctx, id)
		return !volume.busy() || force && volume.GetTaskId() == "", volume.status(), err
	})
	if err != nil || volume.Link().GetVmId() != vmID {
		return err
	}
	if _, err := c.SteadyVM(ctx, vmID); err != nil {
		return err
	}
	holds := func(v Volume) bool { return v.Link().GetVmId() == vmID && v.Link().GetState() == attached }
	err = httpclient.Write(ctx, func(ctx context.Context) error {
		request := osc.UnlinkVolumeRequest{VolumeId: id, ForceUnlink: Optional(force)}
		_, err := call(ctx, c, "UnlinkVolume", c.sdk.VolumeApi.UnlinkVolume(ctx).UnlinkVolumeRequest(request).Execute)
		return err
	}, func(ctx context.Context) (bool, error) {
		volume, err := c.Volume(ctx, id)
		if force {
			// A link that is stuck at detaching does not tell whether the request arrived.
			return volume.Link().GetVmId() != vmID, err
		}
		return !holds(volume), err
	})
	// A link that is on its way out already may refuse a second request.
	if err != nil && (!isConflict(err) || volume.Link().GetState() != detaching) {
		return err
	}
	work := newProgress()
	return wait.Until(ctx, id+" to be detached from "+vmID, func(ctx context.Context) (bool, string, error) {
		volume, err := c.Volume(ctx, id)
		if err == nil && work.rolledBack(holds(volume)) {
			err = fmt.Errorf(
				"the cloud accepted the unlink of %s from %s, but it is still attached; the guest may be using it",
				id, vmID)
		}
		link := volume.Link()
		status := volume.status()
		if link.GetState() == detaching {
			status += "; if the guest is using it, unmount it"
		}
		return link == nil && !volume.busy() || link != nil && link.GetVmId() != vmID, status, err
	})
}
