package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
)

const (
	// TagPrefix starts the metadata keys that make a clone one of the provider's snapshots.
	TagPrefix = "multidisk_snapshot_"
	// LabelKey and RestoredKey hold the label and the restore_from of the block that a volume was made for.
	LabelKey    = "multidisk_label"
	RestoredKey = "multidisk_restored_from"
)

// Tags returns the volume's metadata under [TagPrefix], without that prefix.
func (v Volume) Tags() map[string]string {
	tags := map[string]string{}
	for key, value := range v.Metadata {
		if tag, ours := strings.CutPrefix(key, TagPrefix); ours {
			tags[tag] = value
		}
	}
	return tags
}

// TaggedVolumes lists the project's volumes that have a tag of exactly that value.
func (c *Client) TaggedVolumes(ctx context.Context, tag, value string) ([]Volume, error) {
	found, err := c.Volumes(ctx, VolumeFilter{Metadata: map[string]string{TagPrefix + tag: value}})
	return found, vanished(err, "a volume that was being listed")
}

// CloneVolume copies a volume, and waits until the copy is usable, since Cinder does not tell at which
// moment its backend reads the source. With an error it returns the id of whatever it has made.
func (c *Client) CloneVolume(ctx context.Context, sourceID string, tags map[string]string) (string, error) {
	source, err := c.changeableVolume(ctx, sourceID)
	if err != nil {
		return "", err
	}
	metadata, err := c.provenZone(ctx, source)
	if err != nil {
		return "", err
	}
	for tag, value := range tags {
		metadata[TagPrefix+tag] = value
	}
	id, err := c.CreateVolume(ctx, NewVolume{
		Name: "multidisk-snapshot-of-" + sourceID, GiB: source.GiB, SourceID: sourceID, Metadata: metadata,
	})
	if err != nil {
		return id, vanished(err, "volume "+sourceID)
	}
	clone, err := c.AwaitVolume(ctx, id)
	if clone.broken() && len(source.Attachments) > 0 {
		err = fmt.Errorf("%w. Some backends, such as generic NFS, copy a volume only while it is detached", err)
	}
	return id, err
}

// provenZone returns the metadata that names another zone than its own in which a volume has been attached.
// Its copies can be attached there too.
func (c *Client) provenZone(ctx context.Context, volume Volume) (map[string]string, error) {
	note := map[string]string{LastZoneKey: volume.Metadata[LastZoneKey]}
	if ids := volume.Servers(); len(ids) > 0 {
		server, err := c.Server(ctx, ids[0])
		if err != nil && !errors.Is(err, ErrNotFound) && !Withheld(err) {
			return nil, err
		}
		note[LastZoneKey] = server.Zone
	}
	maps.DeleteFunc(note, func(_, zone string) bool { return zone == "" || zone == volume.Zone })
	return note, nil
}

// WhileStopped stops a server that runs for some work, and starts it again however that ends.
func (c *Client) WhileStopped(ctx context.Context, id string, work func(context.Context) error) error {
	return c.WithDowntime(ctx, func(ctx context.Context, downtime *Downtime) error {
		if err := downtime.OwnPower(ctx, id); err != nil {
			return err
		}
		server, err := c.IdleServer(ctx, id)
		switch {
		case err != nil:
			return vanished(err, "server "+id)
		case server.State != Active && server.State != Stopped:
			return fmt.Errorf("server %s is in state %s, and stop_vm needs it active or stopped", id, server.State)
		case server.LockedOut():
			return fmt.Errorf("server %s is locked, and stop_vm must stop it; unlock it first", id)
		}
		if err := downtime.stop(ctx, id); err != nil {
			return err
		}
		return work(ctx)
	})
}
