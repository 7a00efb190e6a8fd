package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// MarkerKey is the metadata key under which a volume carries the marker it was made with.
const MarkerKey = "multidisk_marker"

// Volume is one of Cinder's volumes. gophercloud's type lacks the group, and takes no name for an empty one.
type Volume struct {
	ID, Status, Description string
	// Name is nil unless the volume was given one. Nova gives the empty one.
	Name        *string
	GiB         int    `json:"size"`
	Type        string `json:"volume_type"`
	Zone        string `json:"availability_zone"`
	SnapshotID  string `json:"snapshot_id"`
	SourceID    string `json:"source_volid"`
	Bootable    string
	Multiattach bool
	Metadata    map[string]string
	Created     Stamp  `json:"created_at"`
	Host        string `json:"os-vol-host-attr:host"`
	// Migration is shown only to an administrator.
	Migration     string `json:"os-vol-mig-status-attr:migstat"`
	ImageMetadata struct {
		ImageID   string `json:"image_id"`
		ImageName string `json:"image_name"`
		DiskBus   string `json:"hw_disk_bus"`
	} `json:"volume_image_metadata"`
	GroupID            string `json:"group_id"`
	ConsistencyGroupID string `json:"consistencygroup_id"`
	// Attachments lists only those that are complete.
	Attachments []VolumeAttachment
}

// VolumeAttachment is Cinder's side of an attachment.
type VolumeAttachment struct {
	ID, Device string
	// Serial is new each time that the volume is attached.
	Serial   string `json:"attachment_id"`
	ServerID string `json:"server_id"`
	Attached Stamp  `json:"attached_at"`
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
	at := slices.IndexFunc(v.Attachments, func(a VolumeAttachment) bool {
		return strings.EqualFold(a.ServerID, serverID)
	})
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
	text := fmt.Sprintf("volume %s is %s at %d GiB", v.ID, v.Status, v.GiB)
	if v.Busy() && slices.Contains([]string{"starting", "migrating", "completing"}, v.Migration) {
		text += " (migration: " + v.Migration + ")"
	}
	return text
}

// volumeView is the first microversion that shows a volume's group.
const volumeView = 13

func volumePage(ctx context.Context, cinder *serviceClient, marker string, limit int) gophercloud.Result {
	return firstPage(ctx, volumes.List(cinder, volumes.ListOpts{Marker: marker, Limit: limit}))
}

// Volume reads a volume.
func (c *Client) Volume(ctx context.Context, id string) (Volume, error) {
	fetch := func(ctx context.Context, cinder *serviceClient) gophercloud.Result {
		return volumes.Get(ctx, cinder, url.PathEscape(id)).Result
	}
	var err error
	volume, found := findListed[Volume](ctx, c, Cinder.upTo(volumeView), "volumes", id, volumePage)
	if !found {
		volume, found = c.joinedVolume(ctx, id)
	}
	if !found {
		volume, err = get[Volume](ctx, c, Cinder.upTo(volumeView), "volume", id, fetch)
	}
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
		volume, err = c.Volume(ctx, id)
		if volume.Status != "reserved" {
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

func (f VolumeFilter) matches(v Volume) bool {
	for key, value := range f.Metadata {
		if has, set := v.Metadata[key]; !set || has != value {
			return false
		}
	}
	return allows(f.Name, v.DisplayName()) &&
		allows(f.Status, v.Status) &&
		allows(f.Type, v.Type) &&
		allows(f.Bootable, v.Bootable) &&
		allows(f.Host, v.Host)
}

// Volumes lists the volumes that pass a filter.
func (c *Client) Volumes(ctx context.Context, filter VolumeFilter) ([]Volume, error) {
	options := volumes.ListOpts{Name: filter.Name, Status: filter.Status}
	if !needsEscapes(filter.Metadata) {
		options.Metadata = filter.Metadata
	}
	all, err := list[Volume](ctx, c, Cinder.base(), "volumes", func(cinder *serviceClient) pagination.Pager {
		return volumes.List(cinder, options)
	})
	return slices.DeleteFunc(all, func(v Volume) bool { return !filter.matches(v) }), err
}

// needsEscapes reports whether metadata cannot be sent as a filter. Cinder reads
// a Python literal, and gophercloud writes one without escaping anything.
func needsEscapes(metadata map[string]string) bool {
	special := func(r rune) bool { return r == '\'' || r == '\\' || unicode.IsControl(r) }
	for key, value := range metadata {
		if strings.ContainsFunc(key+value, special) {
			return true
		}
	}
	return false
}

// MarkedVolume returns the id of the volume that was made with a marker, or "".
func (c *Client) MarkedVolume(ctx context.Context, marker string) (string, error) {
	marked, err := c.Volumes(ctx, VolumeFilter{Metadata: map[string]string{MarkerKey: marker}})
	for _, volume := range marked {
		if volume.Status != "deleting" && volume.Status != "error_deleting" {
			return volume.ID, nil
		}
	}
	return "", err
}

// NewVolume is a volume to make. Zero values are left to Cinder.
type NewVolume struct {
	Name        string
	Description string
	GiB         int
	Type        string
	Zone        string
	ImageID     string
	SnapshotID  string
	SourceID    string
	BackupID    string
	GroupID     string
	Metadata    map[string]string
	Hints       map[string]any
	// Marker finds the volume if the reply is lost. The default is a random one.
	Marker string
}

// CreateVolume asks for a volume and returns its id. [Client.AwaitVolume] waits for it.
func (c *Client) CreateVolume(ctx context.Context, n NewVolume) (string, error) {
	if n.Marker == "" {
		n.Marker = newMarker()
	}
	n.Metadata = maps.Collect(maps.All(n.Metadata))
	n.Metadata[MarkerKey] = n.Marker
	options := volumes.CreateOpts{
		Name:               n.Name,
		Description:        n.Description,
		Size:               n.GiB,
		VolumeType:         n.Type,
		AvailabilityZone:   n.Zone,
		ImageID:            n.ImageID,
		SnapshotID:         n.SnapshotID,
		SourceVolID:        n.SourceID,
		BackupID:           n.BackupID,
		ConsistencyGroupID: n.GroupID,
		Metadata:           n.Metadata,
	}
	to := Cinder.base()
	if n.BackupID != "" {
		// An older Cinder would ignore the backup and make a blank volume.
		if err := c.Require(ctx, VolumeFromBackup); err != nil {
			return "", fmt.Errorf("restoring a backup: %w", err)
		}
		to = Cinder.upTo(VolumeFromBackup.minor)
	}
	post := func(ctx context.Context, cinder *serviceClient) gophercloud.Result {
		return volumes.Create(ctx, cinder, options, volumes.SchedulerHintOpts{AdditionalProperties: n.Hints}).Result
	}
	find := func(ctx context.Context) (string, error) { return c.MarkedVolume(ctx, n.Marker) }
	return c.create(ctx, to, "volume", post, find)
}

// AwaitVolume waits until a new volume can be used.
func (c *Client) AwaitVolume(ctx context.Context, id string) (Volume, error) {
	volume, err := c.IdleVolume(ctx, id)
	if err == nil && volume.broken() {
		reason := c.volumeReason(ctx, id, "")
		err = fmt.Errorf("volume %s could not be made and is in status %s: %s", id, volume.Status, reason)
	}
	return volume, vanished(err, "the new volume "+id)
}

// Unmark takes the marker out of a volume's metadata.
func (c *Client) Unmark(ctx context.Context, id string) error {
	return c.dropMetadata(ctx, id, MarkerKey)
}

// setMetadata sets some keys and leaves the others. gophercloud has no such call for a volume.
func (c *Client) setMetadata(ctx context.Context, id string, metadata map[string]string) error {
	body := object{"metadata": metadata}
	return c.repeat(ctx, Cinder.base(), func(ctx context.Context, cinder *serviceClient) error {
		address := cinder.ServiceURL("volumes", url.PathEscape(id), "metadata")
		_, err := sendRaw(ctx, cinder, http.MethodPost, address, rawOptions{JSONBody: body})
		return err
	})
}

// dropMetadata removes one key, for which gophercloud has no call either.
func (c *Client) dropMetadata(ctx context.Context, id, key string) error {
	err := c.repeat(ctx, Cinder.base(), func(ctx context.Context, cinder *serviceClient) error {
		address := cinder.ServiceURL("volumes", url.PathEscape(id), "metadata", url.PathEscape(key))
		_, err := sendRaw(ctx, cinder, http.MethodDelete, address, rawOptions{})
		return err
	})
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
	return c.putVolume(ctx, id, volume)
}

// putVolume takes the place of volumes.Update, which leaves out empty metadata and so cannot remove the last key.
func (c *Client) putVolume(ctx context.Context, id string, volume object) error {
	return c.repeat(ctx, Cinder.base(), func(ctx context.Context, cinder *serviceClient) error {
		address := cinder.ServiceURL("volumes", url.PathEscape(id))
		_, err := sendRaw(ctx, cinder, http.MethodPut, address, rawOptions{JSONBody: object{"volume": volume}})
		return err
	})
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
	remove := func(ctx context.Context, cinder *serviceClient) error {
		return volumes.Delete(ctx, cinder, url.PathEscape(id), nil).Err
	}
	requestID, err := c.write(ctx, Cinder.base(), remove, underWay)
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
	reason := c.volumeReason(ctx, id, requestID)
	return fmt.Errorf("volume %s was not deleted and is in status %s: %s", id, volume.Status, reason)
}
