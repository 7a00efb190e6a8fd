package api

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
)

// The metadata keys of a volume that is kept under a name.
const (
	KeepKey = "multidisk_keep_as"
	// LastServerKey and LastZoneKey hold the server that had the volume last, and that server's zone.
	LastServerKey = "multidisk_last_server"
	LastZoneKey   = "multidisk_last_zone"
)

// KeptAs returns the name under which the volume is kept, or "".
func (v Volume) KeptAs() string { return v.Metadata[KeepKey] }

// Unused reports whether a kept volume has never been handed to a server.
// It has its marker from its making until just before that.
func (v Volume) Unused() bool {
	return v.Metadata[MarkerKey] != "" && v.Metadata[LastServerKey] == "" && len(v.Attachments) == 0
}

// KeptVolumes lists the project's volumes that have exactly that name, oldest first.
func (c *Client) KeptVolumes(ctx context.Context, name string) ([]Volume, error) {
	kept, err := c.Volumes(ctx, VolumeFilter{Metadata: map[string]string{KeepKey: name}})
	// Cinder counts whole seconds. Of two that tie, the one in use must not be the one that gives way.
	unused := func(v Volume) int {
		if v.Unused() {
			return 1
		}
		return 0
	}
	slices.SortFunc(kept, func(a, b Volume) int {
		byAge := time.Time(a.Created).Compare(time.Time(b.Created))
		return cmp.Or(byAge, unused(a)-unused(b), cmp.Compare(a.ID, b.ID))
	})
	return slices.DeleteFunc(kept, func(v Volume) bool { return v.Status == "deleting" }), err
}

// MakeBootable lets a server boot from a volume that was not made from an image.
func (c *Client) MakeBootable(ctx context.Context, id string) error {
	err := c.repeat(ctx, Cinder.base(), func(ctx context.Context, cinder *serviceClient) error {
		return volumes.SetBootable(ctx, cinder, url.PathEscape(id), volumes.BootableOpts{Bootable: true}).Err
	})
	return vanished(err, "volume "+id)
}

// Holder returns the server that has a volume, which is empty if none has. That includes one which is taking
// it, a shelved one, and one that an offline growth took it from. Only its id is certain to be set.
func (c *Client) Holder(ctx context.Context, volume Volume) (Server, error) {
	if ids := volume.Servers(); len(ids) > 0 {
		server, _ := c.Server(ctx, ids[0]) // it only adds the name
		server.ID = ids[0]
		return server, nil
	}
	if slices.Contains([]string{"reserved", "attaching", "detaching"}, volume.Status) {
		// Cinder does not say for whom.
		all, err := c.searchServers(ctx, servers.ListOpts{})
		for _, server := range all {
			if slices.ContainsFunc(server.Volumes, func(v ServerVolume) bool { return v.ID == volume.ID }) {
				return server, nil
			}
		}
		return Server{}, err
	}
	seat, seated := volume.seat()
	if !seated {
		return Server{}, nil
	}
	server, err := c.Server(ctx, seat.ServerID)
	if errors.Is(err, ErrNotFound) {
		return Server{}, nil
	}
	return server, err
}
