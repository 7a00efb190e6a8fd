package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/volumeattach"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// Attachment is Nova's record of a volume on a server. It exists before the
// volume is attached, and may outlast the attachment.
type Attachment struct {
	VolumeID string `json:"volumeId"`
	Device   string `json:"device,omitempty"`
	// Tag is read only where the cloud has [ReadableTags].
	Tag                 string `json:"tag,omitempty"`
	DeleteOnTermination bool   `json:"delete_on_termination,omitempty"`
}

func (a Attachment) identity() string { return a.VolumeID }

// recordLag is how long Nova's record may outlast Cinder's in a detach that an
// earlier apply began. One that stays longer is stranded.
const recordLag = 5 * time.Second

// Attachment reads one attachment. It is [ErrNotFound] too if the server is gone.
func (c *Client) Attachment(ctx context.Context, serverID, volumeID string) (Attachment, error) {
	fetch := func(ctx context.Context, nova *serviceClient) gophercloud.Result {
		return volumeattach.Get(ctx, nova, url.PathEscape(serverID), url.PathEscape(volumeID)).Result
	}
	return get[Attachment](ctx, c, Nova.upTo(DeleteFlagOnAttach.minor), "volumeAttachment", volumeID, fetch)
}

// Attachments lists a server's attachments.
func (c *Client) Attachments(ctx context.Context, serverID string) ([]Attachment, error) {
	pager := func(nova *serviceClient) pagination.Pager {
		return volumeattach.List(nova, url.PathEscape(serverID))
	}
	return list[Attachment](ctx, c, Nova.upTo(DeleteFlagOnAttach.minor), "volumeAttachments", pager)
}

// Link is a volume and a server.
type Link struct {
	ServerID, VolumeID string
	// NovaOnly keeps Cinder out of it, for users who cannot read the volume.
	NovaOnly bool
}

func (c *Client) hasAttachment(ctx context.Context, link Link) (bool, error) {
	_, err := c.Attachment(ctx, link.ServerID, link.VolumeID)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// isBusy reports whether Nova refused only because the server or the volume is busy.
func isBusy(err error) bool {
	statuses := []string{"creating", "downloading", "reserved", "attaching", "detaching", "extending", "retyping"}
	for _, status := range statuses {
		if refusedWith(err, http.StatusBadRequest, "but the current status is "+status) {
			return true
		}
	}
	return refusedWith(err, http.StatusConflict, "task_state") ||
		refusedWith(err, http.StatusConflict, "vm_state building")
}

// Attach attaches a volume, with the device, tag and flag of asked. It calls
// accepted as soon as Nova has a record of the attachment.
func (c *Client) Attach(ctx context.Context, link Link, asked Attachment, accepted func()) error {
	// A multiattach volume has one status for all its servers, so they take turns.
	unlock, err := c.locks.Lock(ctx, link.VolumeID)
	if err != nil {
		return err
	}
	defer unlock()
	// Afterwards, someone else's attachment could pass for the effect of a call whose reply was lost.
	exists, err := c.hasAttachment(ctx, link)
	if err != nil {
		return err
	}
	if exists {
		return fmt.Errorf("volume %s is already attached to server %s", link.VolumeID, link.ServerID)
	}

	options := volumeattach.CreateOpts{
		VolumeID:            link.VolumeID,
		Device:              asked.Device,
		Tag:                 asked.Tag,
		DeleteOnTermination: asked.DeleteOnTermination,
	}
	attach := func(ctx context.Context, nova *serviceClient) error {
		return volumeattach.Create(ctx, nova, url.PathEscape(link.ServerID), options).Err
	}
	happened := func(ctx context.Context) (bool, error) { return c.hasAttachment(ctx, link) }
	var requestID string
	err = wait.Until(ctx, "Nova to accept volume "+link.VolumeID, func(ctx context.Context) (bool, string, error) {
		requestID, err = c.write(ctx, Nova.upTo(DeleteFlagOnAttach.minor), attach, happened)
		if isBusy(err) {
			return false, err.Error(), nil
		}
		return true, "", vanished(err, "the server or the volume")
	})
	if err != nil {
		return err
	}
	accepted()
	return c.awaitAttachment(ctx, link, requestID)
}

func (c *Client) awaitAttachment(ctx context.Context, link Link, requestID string) error {
	what := "volume " + link.VolumeID + " to be attached to server " + link.ServerID
	return wait.Until(ctx, what, func(ctx context.Context) (bool, string, error) {
		var volume Volume
		if !link.NovaOnly {
			var err error
			volume, err = c.Volume(ctx, link.VolumeID)
			if err != nil {
				return false, "", vanished(err, "the volume")
			}
			if _, attached := volume.On(link.ServerID); attached && (volume.Multiattach || !volume.Busy()) {
				return true, "", nil
			}
		}
		// A failed attach is silent: Nova only drops its record.
		exists, err := c.hasAttachment(ctx, link)
		if err == nil && !exists {
			reason := c.finalAction(ctx, link.ServerID, requestID).reason()
			err = fmt.Errorf("volume %s was not attached to server %s: %s", link.VolumeID, link.ServerID, reason)
		}
		return link.NovaOnly, volume.Progress(), err
	})
}

// finalAction is for work that is seen to have failed. Nova undoes the work
// first and closes the action afterwards, so that is given a few more polls.
func (c *Client) finalAction(ctx context.Context, serverID, requestID string) (a action) {
	polls := 10
	// Without a reason, the failure is reported all the same.
	_ = wait.Until(ctx, "Nova's reason", func(ctx context.Context) (bool, string, error) {
		a = c.actionOrEmpty(ctx, serverID, requestID)
		polls--
		return a.RequestID == "" || a.finished() || a.failure() != "" || polls == 0, "", nil
	})
	return a
}

// Detach detaches a volume. It is done only when Nova has dropped its record:
// with that left behind, deleting the server could still delete the volume.
func (c *Client) Detach(ctx context.Context, link Link) error {
	unlock, err := c.locks.Lock(ctx, link.VolumeID)
	if err != nil {
		return err
	}
	defer unlock()
	// look returns Cinder's side, which is empty if Cinder is not asked or knows no such volume.
	look := func(ctx context.Context) (exists bool, volume Volume, err error) {
		exists, err = c.hasAttachment(ctx, link)
		if exists && !link.NovaOnly {
			volume, err = c.Volume(ctx, link.VolumeID)
			if errors.Is(err, ErrNotFound) {
				err = nil
			}
		}
		return exists, volume, err
	}

	var requestID string
	var released time.Time
	began := time.Now()
	detach := func(ctx context.Context, nova *serviceClient) error {
		return volumeattach.Delete(ctx, nova, url.PathEscape(link.ServerID), url.PathEscape(link.VolumeID)).Err
	}
	what := "Nova to accept the detach of volume " + link.VolumeID
	err = wait.Until(ctx, what, func(ctx context.Context) (bool, string, error) {
		exists, volume, err := look(ctx)
		if err != nil || !exists {
			return true, "", err
		}
		server, err := c.Server(ctx, link.ServerID)
		if errors.Is(err, ErrNotFound) {
			err = nil // Nova's answer to the detach tells the rest
		}
		if err != nil {
			return false, "", err
		}
		if volume.BusyOn(server) {
			return false, volume.Progress(), c.StuckDetach(ctx, volume, began)
		}
		if err := c.requireUnpluggable(ctx, server, link); err != nil {
			return false, "", err
		}
		if err := c.protectFromDelete(ctx, server, link); err != nil {
			return false, "", err
		}
		requestID, err = c.write(ctx, Nova.upTo(shelvedVolumes.minor), detach, func(ctx context.Context) (bool, error) {
			exists, now, err := look(ctx)
			return !exists || now.Status != volume.Status || len(now.Attachments) < len(volume.Attachments), err
		})
		_, attached := volume.On(link.ServerID)
		if isBusy(err) {
			return false, err.Error(), nil
		}
		if volume.ID != "" && !attached && refusedWith(err, http.StatusBadRequest, "") {
			released = cmp.Or(released, time.Now())
			if time.Since(released) < recordLag {
				return false, "Cinder has released it, and Nova still has its record", nil
			}
		} else if errors.Is(err, ErrNotFound) && volume.ID != "" {
			err = nil // someone else was faster
		}
		return true, "", vanished(err, "the attachment")
	})
	if err != nil {
		return err
	}

	began = time.Now()
	what = "volume " + link.VolumeID + " to be detached from server " + link.ServerID
	return wait.Until(ctx, what, func(ctx context.Context) (bool, string, error) {
		exists, volume, err := look(ctx)
		if err != nil || !exists {
			return !exists, volume.Progress(), err
		}
		if volume.Status == "detaching" {
			return false, volume.Progress(), c.StuckDetach(ctx, volume, began)
		}
		// A failed detach is silent: the volume is back in use. Another server can
		// give a multiattach volume that status at any time.
		_, attached := volume.On(link.ServerID)
		undone := attached && !volume.Busy() && (!volume.Multiattach || requestID == "")
		a := c.actionOrEmpty(ctx, link.ServerID, requestID)
		if undone || a.finished() || a.failure() != "" {
			exists, err = c.hasAttachment(ctx, link)
			if exists {
				reason := c.finalAction(ctx, link.ServerID, requestID).reason()
				err = fmt.Errorf("volume %s was not detached from server %s: %s", link.VolumeID, link.ServerID, reason)
			}
		}
		return !exists, "Nova still has its record", err
	})
}

func (c *Client) requireUnpluggable(ctx context.Context, server Server, link Link) error {
	if server.State != Paused {
		return nil
	}
	attachment, err := c.Attachment(ctx, link.ServerID, link.VolumeID)
	if err != nil {
		return vanished(err, "the attachment")
	}
	return server.UnplugHindrance(attachment.Device)
}

// protectFromDelete keeps a detach from being a deletion: Nova deletes a volume that has
// delete_on_termination when it takes it from an offloaded server.
func (c *Client) protectFromDelete(ctx context.Context, server Server, link Link) error {
	// A shelved server can be offloaded at any moment.
	if server.State != Offloaded && server.State != Shelved || !server.Deletes(link.VolumeID) {
		return nil
	}
	if err := c.SetDeleteOnTermination(ctx, link, false); err != nil {
		return fmt.Errorf("detaching volume %s from a shelved server would delete it, so unshelve the server first; "+
			"clearing delete_on_termination failed: %w", link.VolumeID, err)
	}
	return nil
}

// SetDeleteOnTermination changes whether an attached volume dies with its server.
func (c *Client) SetDeleteOnTermination(ctx context.Context, link Link, dies bool) error {
	// On an older Nova the same call would mean swapping the volume.
	if err := c.Require(ctx, DeleteFlagUpdate); err != nil {
		return err
	}
	// gophercloud has no call that updates an attachment.
	body := object{"volumeAttachment": object{"volumeId": link.VolumeID, "delete_on_termination": dies}}
	err := c.repeat(ctx, Nova.upTo(DeleteFlagUpdate.minor), func(ctx context.Context, nova *serviceClient) error {
		server, volume := url.PathEscape(link.ServerID), url.PathEscape(link.VolumeID)
		address := nova.ServiceURL("servers", server, "os-volume_attachments", volume)
		_, err := sendRaw(ctx, nova, http.MethodPut, address, rawOptions{JSONBody: body})
		return err
	})
	var now Attachment
	if err == nil {
		now, err = c.Attachment(ctx, link.ServerID, link.VolumeID)
	}
	if err == nil && now.DeleteOnTermination != dies {
		err = fmt.Errorf("delete_on_termination of volume %s is still %t: %s", link.VolumeID, !dies, noReason)
	}
	return vanished(err, "the attachment")
}
