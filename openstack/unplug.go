package openstack

import (
	"context"
	"errors"
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// unplugOf describes a volume's place on a server. A server that cannot be read may be running.
func unplugOf(link api.Link, device string, server api.Server) tfdisk.Attachment {
	name := "server " + link.ServerID
	if server.Name != "" {
		name = fmt.Sprintf("server %q (id %s)", server.Name, link.ServerID)
	}
	return tfdisk.Attachment{Volume: link.VolumeID, Device: device, VM: name, Running: holdsDisks(server.State)}
}

func linkIn(attachment attr.Object) api.Link {
	return api.Link{ServerID: attachment.String("instance_id"), VolumeID: attachment.String("volume_id")}
}

// announceParting tells the resources that are planned later that an attachment ends.
// A link without a volume stands for all those of a server that is destroyed.
func (pf preflight) announceParting(link api.Link) {
	if client, err := pf.client(); err == nil {
		client.AnnounceParting(link)
	}
}

// askAboutDetach is for the plan of an attachment that is destroyed or replaced.
func (pf preflight) askAboutDetach(ctx context.Context) {
	link := linkIn(pf.req.Prior)
	pf.askServer(ctx, link.ServerID)
	unplug := unplugOf(link, pf.req.Prior.String("device"), pf.servers[link.ServerID].value)
	if client, err := pf.client(); err == nil && client.Parting(api.Link{ServerID: link.ServerID}) {
		unplug.VM += ", which this plan destroys"
		unplug.Running = false
	}
	pf.unplugs = []tfdisk.Attachment{unplug}
	pf.announceParting(link)
}

// askAboutHolders is for the plan of a volume that is destroyed or replaced.
// It leaves out the attachments whose end has had its own plan.
func (pf preflight) askAboutHolders(ctx context.Context) {
	client, err := pf.client()
	for _, attachment := range pf.req.Prior.Blocks("attachment") {
		link := api.Link{ServerID: attachment.String("instance_id"), VolumeID: pf.req.Prior.String("id")}
		if link.ServerID == "" || err == nil && client.Parting(link) {
			continue
		}
		pf.askServer(ctx, link.ServerID)
		if server := pf.servers[link.ServerID]; !server.absent {
			pf.unplugs = append(pf.unplugs, unplugOf(link, attachment.String("device"), server.value))
		}
	}
}

// allowUnplug holds a delete to on_downtime before it takes a volume from some servers.
func allowUnplug(ctx context.Context, op *lifecycle.Operation, client *api.Client, id string, servers []string) error {
	return tfdisk.AllowUnplug(op.Request, func() (unplugs []tfdisk.Attachment, err error) {
		for _, serverID := range servers {
			server, err := client.Server(ctx, serverID)
			if errors.Is(err, api.ErrNotFound) {
				continue
			}
			if err != nil && !errors.Is(err, api.ErrForbidden) {
				return nil, err
			}
			unplugs = append(unplugs, unplugOf(api.Link{ServerID: serverID, VolumeID: id}, "", server))
		}
		return unplugs, nil
	})
}
