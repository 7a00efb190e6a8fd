package api

import (
	"context"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
)

// The functions here answer from the lists of a large refresh, as long as those show nothing unusual.

func (v Volume) ordinary() bool {
	return slices.Contains([]string{"available", "in-use"}, v.Status) && v.GiB > 0 && v.Group() == ""
}

func (s Server) ordinary() bool {
	hasDisks := len(s.Volumes) > 0 || s.Volumes != nil && s.Image.ID != ""
	return slices.Contains([]string{Active, Stopped}, s.State) && s.Task == "" && !s.Locked && hasDisks
}

// VolumeForPlan is [Client.Volume] for a check that the apply repeats.
func (c *Client) VolumeForPlan(ctx context.Context, id string) (Volume, error) {
	if volume, found := fleet.Listed[Volume](ctx, c, id); found && volume.ordinary() {
		return volume, nil
	}
	return c.Volume(Joined(ctx), id)
}

// ServerForPlan is [Client.Server] for a check that the apply repeats.
func (c *Client) ServerForPlan(ctx context.Context, id string) (Server, error) {
	if server, found := fleet.Listed[Server](ctx, c, id); found && server.ordinary() {
		return server, nil
	}
	return c.Server(Joined(ctx), id)
}

// ListedAttachment returns an attachment if the lists of both Nova and Cinder show it. Neither shows its tag.
func (c *Client) ListedAttachment(ctx context.Context, link Link) (Attachment, bool) {
	if link.NovaOnly {
		return Attachment{}, false
	}
	server, _ := findListed[Server](ctx, c, Nova.upTo(serverView), "servers", link.ServerID, serverPage)
	at := slices.IndexFunc(server.Volumes, func(v ServerVolume) bool { return v.ID == link.VolumeID })
	if at < 0 || server.deleted() {
		return Attachment{}, false
	}
	volume, _ := findListed[Volume](ctx, c, Cinder.upTo(volumeView), "volumes", link.VolumeID, volumePage)
	inCinder, _ := volume.On(link.ServerID)
	dies := server.Volumes[at].DeleteOnTermination
	return Attachment{VolumeID: link.VolumeID, Device: inCinder.Device, DeleteOnTermination: dies}, inCinder.Device != ""
}
