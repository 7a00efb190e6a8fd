package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
)

const (
	// detachGrace is how long a volume may be "detaching" before Nova is asked whether it still works on that.
	detachGrace = 30 * time.Second
	// pickUpLimit is how long a compute host may take to begin a detach.
	pickUpLimit = 3 * time.Minute

	needsReset = "which only an administrator can reset (openstack volume set --state)"
	// offlineAdvice follows the failure to grow an attached volume.
	offlineAdvice = `Some backends, such as generic NFS, grow a volume only while it is detached; ` +
		`for those, set extend = "offline" in the provider's openstack block`
)

// ShiftingOn reports whether work is under way that changes what a server has of the
// volume. A backup or an upload can take hours, and holds up only edits of the volume itself.
func (v Volume) ShiftingOn(server Server) bool {
	return v.BusyOn(server) && !slices.Contains([]string{"backing-up", "uploading", "maintenance"}, v.Status)
}

// Hindrance says why Cinder will not change, attach or detach the volume, unless that passes by itself.
func (v Volume) Hindrance() error {
	switch {
	case v.Status == "error_extending" && len(v.Attachments) > 0:
		return fmt.Errorf("volume %s is in status %s, %s. %s", v.ID, v.Status, needsReset, offlineAdvice)
	case v.broken():
		return fmt.Errorf("volume %s is in status %s, %s", v.ID, v.Status, needsReset)
	case v.Status == "awaiting-transfer":
		return fmt.Errorf("volume %s is in status %s; cancel the transfer first", v.ID, v.Status)
	case v.InMaintenance():
		return fmt.Errorf("volume %s is in status %s; wait until its administrator has finished", v.ID, v.Status)
	}
	return nil
}

// InMaintenance reports whether an administrator has locked the volume, which stops even a new name.
func (v Volume) InMaintenance() bool { return v.Status == "maintenance" }

// Group returns the id of the volume's group or consistency group, or "".
func (v Volume) Group() string { return cmp.Or(v.GroupID, v.ConsistencyGroupID) }

// DeleteHindrance says why Cinder will not delete the volume even once it is detached, snapshots aside.
func (v Volume) DeleteHindrance() error {
	if v.Group() != "" {
		return fmt.Errorf("volume %s cannot be deleted while it is in the group %s; take it out first", v.ID, v.Group())
	}
	if v.broken() && v.Status != "error_deleting" {
		return nil
	}
	return v.Hindrance()
}

// RequireDeletable is for asking before a volume is detached in order to be
// deleted: Cinder would refuse the deletion only once the guest had lost the disk.
func (c *Client) RequireDeletable(ctx context.Context, volume Volume) error {
	if err := volume.DeleteHindrance(); err != nil {
		return err
	}
	return c.RequireNoSnapshots(ctx, volume.ID)
}

// ShelvedHolder returns the id of the offloaded server that keeps a volume reserved, or "".
// Cinder shows no attachment for it.
func (c *Client) ShelvedHolder(ctx context.Context, volume Volume) (string, error) {
	if volume.Status != "reserved" {
		return "", nil
	}
	shelved, err := c.searchServers(ctx, servers.ListOpts{Status: "SHELVED_OFFLOADED"})
	for _, server := range shelved {
		holds := slices.ContainsFunc(server.Volumes, func(v ServerVolume) bool { return v.ID == volume.ID })
		if holds && server.State == Offloaded {
			return server.ID, nil
		}
	}
	return "", err
}

// StuckDetach returns an error if a volume is "detaching" and Nova no longer works on
// that. Nova leaves it so if it fails after the guest has let go. began is when the waiting began.
func (c *Client) StuckDetach(ctx context.Context, volume Volume, began time.Time) error {
	waited := time.Since(began)
	if volume.Status != "detaching" || waited < detachGrace {
		return nil
	}
	var reason string
	for _, attachment := range volume.Attachments {
		last, visible := c.lastDetach(ctx, attachment.ServerID)
		switch {
		case !visible:
			return nil
		case last.failure() != "":
			reason = last.failure()
		case last.RequestID == "" || last.finished():
			reason = cmp.Or(reason, "Nova is not working on it")
		case len(last.Events) == 0 && waited > pickUpLimit:
			reason = "the server's compute host has not taken up request " + last.RequestID + ", and may be down"
		default:
			return nil
		}
	}
	if reason == "" {
		return nil
	}
	// The detach may have ended while Nova was asked.
	now, _ := c.Volume(ctx, volume.ID) // the caller's next read meets any error
	if now.Status != "detaching" {
		return nil
	}
	return fmt.Errorf("volume %s is stuck in status detaching, %s: %s", volume.ID, needsReset, reason)
}

// lastDetach returns a server's latest detach, which is empty if it has had none.
// It is not visible if the history, or the events that tell its progress, cannot be read.
func (c *Client) lastDetach(ctx context.Context, serverID string) (last action, visible bool) {
	actions, err := c.actions(ctx, serverID)
	if err != nil || len(actions) == 0 {
		return last, false
	}
	at := slices.IndexFunc(actions, func(a action) bool { return a.Action == "detach_volume" })
	if at < 0 {
		return last, true
	}
	last, err = c.action(ctx, serverID, actions[at].RequestID)
	return last, err == nil && (last.Events != nil || last.failure() != "")
}

// MoveHindrance says why Cinder cannot move a volume to another backend, or is "" if no reason shows.
func (c *Client) MoveHindrance(ctx context.Context, volume Volume) (string, error) {
	snapshots, err := c.Snapshots(ctx, SnapshotFilter{VolumeID: volume.ID})
	switch {
	case err != nil:
		return "", err
	case len(snapshots) > 0:
		return fmt.Sprintf("Cinder moves no volume that has snapshots, and this one has %d", len(snapshots)), nil
	case len(volume.Attachments) > 1:
		return "Nova moves no volume that several servers write to", nil
	case len(volume.Servers()) == 0:
		return "", nil
	}
	server, err := c.Server(ctx, volume.Servers()[0])
	if err != nil {
		return "", err
	}
	if hindrance := server.SwapHindrance(); hindrance != nil {
		return hindrance.Error(), nil //nolint:nilerr // the hindrance is the answer
	}
	return "", nil
}
