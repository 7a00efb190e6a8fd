package api

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
)

// Rebuild is an image to write over a server's root disk.
type Rebuild struct {
	ServerID, ImageID string
	// VolumeID is the boot volume, unless the root disk is local.
	VolumeID string
	// Nova keeps neither the password nor the files that it was given at first.
	AdminPassword string
	Files         map[string]string
}

// RebuildInDoubt reports whether the server's root disk may lack the image that Nova shows.
func (s Server) RebuildInDoubt() bool {
	return s.State == Failed || strings.HasPrefix(s.Task, "rebuild")
}

// Rebuild wipes a server's root disk and its other local disks, unless an earlier try has done so.
// A stopped server stays stopped.
func (c *Client) Rebuild(ctx context.Context, r Rebuild) error {
	before, err := c.IdleServer(ctx, r.ServerID)
	if err != nil {
		return err
	}
	if done, err := c.rebuilt(ctx, before, r); done || err != nil {
		return err
	}
	requestID, err := c.startRebuild(ctx, before, r)
	if err != nil {
		return err
	}
	server, err := c.IdleServer(ctx, r.ServerID)
	if err != nil {
		return err
	}
	done, err := c.rebuilt(ctx, server, r)
	if err == nil && (!done || c.actionOrEmpty(ctx, server.ID, requestID).failure() != "") {
		return fmt.Errorf("server %s was not rebuilt from image %s, and is %s: %s",
			server.ID, r.ImageID, server.State, c.serverReason(ctx, server, requestID))
	}
	return err
}

func (c *Client) startRebuild(ctx context.Context, before Server, r Rebuild) (requestID string, err error) {
	// The microversion is what allows Nova to wipe a volume.
	to := Nova.base()
	if r.VolumeID != "" {
		if err := c.Require(ctx, RebuildBootVolume, Reimage); err != nil {
			return "", fmt.Errorf("rebuilding a boot volume: %w", err)
		}
		to = Nova.upTo(RebuildBootVolume.minor)
	}
	to.secrets = NewServer{AdminPassword: r.AdminPassword, Files: r.Files}.secrets()
	options := servers.RebuildOpts{ImageRef: r.ImageID, AdminPass: r.AdminPassword}
	for path, contents := range r.Files {
		options.Personality = append(options.Personality, &servers.File{Path: path, Contents: []byte(contents)})
	}
	send := func(ctx context.Context, nova *serviceClient) error {
		return servers.Rebuild(ctx, nova, url.PathEscape(r.ServerID), options).Err
	}
	return c.write(ctx, to, send, func(ctx context.Context) (bool, error) {
		now, err := c.Server(ctx, r.ServerID)
		if err != nil || strings.HasPrefix(now.Task, "rebuild") || now.State == Failed && before.State != Failed {
			return err == nil, err
		}
		return c.rebuilt(ctx, now, r)
	})
}

// rebuilt reports whether the root disk of an idle server has the image.
func (c *Client) rebuilt(ctx context.Context, server Server, r Rebuild) (bool, error) {
	if server.State == Failed {
		return false, nil
	}
	if r.VolumeID == "" {
		return strings.EqualFold(server.Image.ID, r.ImageID), nil
	}
	volume, err := c.Volume(ctx, r.VolumeID)
	// A copy of a snapshot inherits the name of an image whose data it need not have. Nova's history tells them apart.
	if err != nil || volume.ImageMetadata.ImageID != r.ImageID {
		return false, vanished(err, "the boot volume "+r.VolumeID)
	}
	if volume.SnapshotID == "" && volume.SourceID == "" {
		return true, nil
	}
	actions, err := c.actions(ctx, server.ID)
	return len(actions) > 0 && actions[0].Action == "rebuild" && actions[0].Message == "", err
}
