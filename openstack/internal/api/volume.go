package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// MarkerKey is the metadata key under which a volume carries the marker it was made with.
const MarkerKey = "multidisk_marker"

// Volume is one of Cinder's volumes.
type Volume struct {
	ID, Status, Description string
	// Name is nil unless the volume was given one. Nova gives the empty one.
	Name          *string
	GiB           int    `json:"size"`
	Type          string `json:"volume_type"`
	Zone          string `json:"availability_zone"`
	SnapshotID    string `json:"snapshot_id"`
	SourceID      string `json:"source_volid"`
	Bootable      string
	Multiattach   bool
	Metadata      map[string]string
	Created       Stamp  `json:"created_at"`
	Host          string `json:"os-vol-host-attr:host"`
	ImageMetadata struct {
		ImageID   string `json:"image_id"`
		ImageName string `json:"image_name"`
	} `json:"volume_image_metadata"`
	GroupID            string `json:"group_id"`
	ConsistencyGroupID string `json:"consistencygroup_id"`
	// Attachments lists only those that are complete.
	Attachments []VolumeAttachment
}

// VolumeAttachment is Cinder's side of an attachment.
type VolumeAttachment struct {
	ID, Device string
	ServerID   string `json:"server_id"`
	Attached   Stamp  `json:"attached_at"`
}

func (v Volume) identity() string { return v.ID }

// DisplayName returns the name, or "".
func (v Volume) DisplayName() string {
	if v.Name == nil {
		return ""
	}
	return *v.Name
}

// On returns the volume's attachment to a server.
func (v Volume) On(serverID string) (VolumeAttachment, bool) {
	at := slices.IndexFunc(v.Attachments, func(a VolumeAttachment) bool { return strings.EqualFold(a.ServerID, serverID) })
	if at < 0 {
		return VolumeAttachment{}, false
	}
	return v.Attachments[at], true
}

// Servers returns the ids of the servers that the volume is attached to.
func (v Volume) Servers() (ids []string) {
	for _, attachment := range v.Attachments {
		if attachment.ServerID != "" {
			ids = append(ids, attachment.ServerID)
		}
	}
	return ids
}

// Busy reports whether the volume is in a status that passes by itself.
func (v Volume) Busy() bool {
	return slices.Contains([]string{
		"creating", "downloading", "restoring-backup", "reserved", "attaching", "detaching",
		"extending", "retyping", "uploading", "backing-up", "maintenance", "deleting",
	}, v.Status)
}

// BusyOn is Busy for one of a server's volumes. Those of an offloaded server rest in "reserved".
func (v Volume) BusyOn(server Server) bool {
	return v.Busy() && (v.Status != "reserved" || server.State != Offloaded)
}

func (v Volume) broken() bool { return strings.HasPrefix(v.Status, "error") }

// Progress says what the volume is doing.
func (v Volume) Progress() string {
	return fmt.Sprintf("volume %s is %s at %d GiB", v.ID, v.Status, v.GiB)
}

// volumeView is the first microversion that shows a volume's group.
const volumeView = 13

// Volume reads a volume.
func (c *Client) Volume(ctx context.Context, id string) (Volume, error) {
	volume, err := getAmongMany[Volume](ctx, c, Cinder, volumeView, "volume", id, "volumes", "detail")
	if err == nil && (volume.Status == "" || volume.GiB <= 0) {
		err = fmt.Errorf("the reply for volume %s lacks its status or its size", id)
	}
	return volume, err
}

// reservedLimit is how long an attach may keep a volume in "reserved". A shelved server does so without end.
const reservedLimit = 3 * time.Minute

// IdleVolume waits until no work is under way on a volume.
func (c *Client) IdleVolume(ctx context.Context, id string) (volume Volume, err error) {
	began := time.Now()
	moved := began
	err = wait.Until(ctx, "Cinder to finish its work on volume "+id, func(ctx context.Context) (bool, string, error) {
		if volume, err = c.Volume(ctx, id); volume.Status != "reserved" {
			moved = time.Now()
		} else if time.Since(moved) > reservedLimit {
			err = fmt.Errorf("volume %s stays reserved, as those of a shelved server do; unshelve its server first", id)
		}
		if err == nil {
			err = c.StuckDetach(ctx, volume, began)
		}
		return !volume.Busy(), volume.Progress(), err
	})
	return volume, err
}

// VolumeFilter selects volumes. Zero values select all.
type VolumeFilter struct {
	Name, Status, Type, Bootable, Host string
	Metadata                           map[string]string
}

func allows(wanted, has string) bool { return wanted == "" || wanted == has }

// Volumes lists the volumes that pass a filter.
func (c *Client) Volumes(ctx context.Context, filter VolumeFilter) ([]Volume, error) {
	query := filterQuery(map[string]string{"name": filter.Name, "status": filter.Status})
	// Cinder reads this as a Python literal, which agrees with JSON on all but escapes.
	if encoded, _ := json.Marshal(filter.Metadata); len(filter.Metadata) > 0 && !slices.Contains(encoded, '\\') {
		query.Set("metadata", string(encoded))
	}
	volumes, err := list[Volume](ctx, c, Cinder, "volumes", request{path: path("volumes", "detail"), query: query})
	return slices.DeleteFunc(volumes, func(v Volume) bool {
		for key, value := range filter.Metadata {
			if has, set := v.Metadata[key]; !set || has != value {
				return true
			}
		}
		return !allows(filter.Name, v.DisplayName()) || !allows(filter.Status, v.Status) || !allows(filter.Type, v.Type) ||
			!allows(filter.Bootable, v.Bootable) || !allows(filter.Host, v.Host)
	}), err
}

func filterQuery(filters map[string]string) url.Values {
	query := url.Values{}
	for name, value := range filters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

// MarkedVolume returns the id of the volume that was made with a marker, or "".
func (c *Client) MarkedVolume(ctx context.Context, marker string) (string, error) {
	volumes, err := c.Volumes(ctx, VolumeFilter{Metadata: map[string]string{MarkerKey: marker}})
	for _, volume := range volumes {
		if volume.Status != "deleting" && volume.Status != "error_deleting" {
			return volume.ID, nil
		}
	}
	return "", err
}

// NewVolume is a volume to make. Zero values are left to Cinder.
type NewVolume struct {
	Name        string            `json:"name,omitempty"`
	Description string            `json:"description,omitempty"`
	GiB         int               `json:"size,omitempty"`
	Type        string            `json:"volume_type,omitempty"`
	Zone        string            `json:"availability_zone,omitempty"`
	ImageID     string            `json:"imageRef,omitempty"`
	SnapshotID  string            `json:"snapshot_id,omitempty"`
	SourceID    string            `json:"source_volid,omitempty"`
	BackupID    string            `json:"backup_id,omitempty"`
	GroupID     string            `json:"consistencygroup_id,omitempty"`
	Metadata    map[string]string `json:"metadata"`
	Hints       map[string]any    `json:"-"`
	// Marker finds the volume if the reply is lost. The default is a random one.
	Marker string `json:"-"`
}

// CreateVolume asks for a volume and returns its id. [Client.AwaitVolume] waits for it.
func (c *Client) CreateVolume(ctx context.Context, n NewVolume) (string, error) {
	if n.Marker == "" {
		n.Marker = newMarker()
	}
	n.Metadata = maps.Collect(maps.All(n.Metadata))
	n.Metadata[MarkerKey] = n.Marker
	body := object{"volume": n}
	if len(n.Hints) > 0 {
		body["OS-SCH-HNT:scheduler_hints"] = n.Hints
	}
	r := request{path: path("volumes"), body: body}
	if n.BackupID != "" {
		// An older Cinder would ignore the backup and make a blank volume.
		if err := c.Require(ctx, VolumeFromBackup); err != nil {
			return "", fmt.Errorf("restoring a backup: %w", err)
		}
		r.upTo = VolumeFromBackup.minor
	}
	return c.create(ctx, Cinder, "volume", r, func(ctx context.Context) (string, error) { return c.MarkedVolume(ctx, n.Marker) })
}

// AwaitVolume waits until a new volume can be used.
func (c *Client) AwaitVolume(ctx context.Context, id string) (Volume, error) {
	volume, err := c.IdleVolume(ctx, id)
	if err == nil && volume.broken() {
		err = fmt.Errorf("volume %s could not be made and is in status %s: %s", id, volume.Status, c.volumeReason(ctx, id, ""))
	}
	return volume, vanished(err, "the new volume "+id)
}

// Unmark takes the marker out of a volume's metadata.
func (c *Client) Unmark(ctx context.Context, id string) error {
	return c.dropMetadata(ctx, id, MarkerKey)
}

func (c *Client) dropMetadata(ctx context.Context, id, key string) error {
	err := c.repeat(ctx, Cinder, request{method: http.MethodDelete, path: path("volumes", id, "metadata", key)})
	if hasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// DescribeVolume sets a volume's name and description, and replaces its metadata unless that is nil.
func (c *Client) DescribeVolume(ctx context.Context, id, name, description string, metadata map[string]string) error {
	volume := object{"name": name, "description": description}
	if metadata != nil {
		volume["metadata"] = metadata
	}
	return c.repeat(ctx, Cinder, request{method: http.MethodPut, path: path("volumes", id), body: object{"volume": volume}})
}

// DeleteVolume deletes a volume that is not attached. One that is gone already is no error.
func (c *Client) DeleteVolume(ctx context.Context, id string) error {
	underWay := func(ctx context.Context) (bool, error) {
		volume, err := c.Volume(ctx, id)
		if errors.Is(err, ErrNotFound) {
			return true, nil
		}
		return volume.Status == "deleting", err
	}
	requestID, err := c.write(ctx, Cinder, request{method: http.MethodDelete, path: path("volumes", id)}, underWay)
	// Cinder refuses a volume whose deletion an earlier apply began.
	if refusedWith(err, http.StatusBadRequest, "") {
		if begun, _ := underWay(ctx); begun { // if it cannot be read, the refusal stands
			err = nil
		}
	}
	var volume Volume
	if err == nil {
		volume, err = c.IdleVolume(ctx, id)
	}
	switch {
	case errors.Is(err, ErrNotFound):
		return nil
	case err != nil:
		return err
	}
	return fmt.Errorf("volume %s was not deleted and is in status %s: %s", id, volume.Status, c.volumeReason(ctx, id, requestID))
}
