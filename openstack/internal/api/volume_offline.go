package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// SeatKey is the metadata key under which a volume that is detached in order to grow has its [Seat].
const SeatKey = "multidisk_reattach"

// Seat is the place of a volume on a server, to which it goes back after an offline growth.
type Seat struct {
	ServerID string `json:"server"`
	Device   string `json:"device,omitempty"`
	Tag      string `json:"tag,omitempty"`
	Dies     bool   `json:"dies,omitempty"`
	// GiB is the size that the guest last saw.
	GiB int `json:"size"`
}

// AwayFrom returns the volume's seat if an offline growth took it from that server and did not bring it back.
func (v Volume) AwayFrom(serverID string) (seat Seat, away bool) {
	seat, away = v.seat()
	return seat, away && seat.ServerID == serverID
}

func (v Volume) seat() (seat Seat, away bool) {
	err := json.Unmarshal([]byte(v.Metadata[SeatKey]), &seat)
	return seat, err == nil && seat.ServerID != "" && len(v.Attachments) == 0
}

// ForgetSeat takes the seat out of a volume's metadata.
func (c *Client) ForgetSeat(ctx context.Context, id string) error {
	return c.dropMetadata(ctx, id, SeatKey)
}

// Downtime keeps servers stopped while their volumes grow, so that no guest loses a disk that it has mounted.
type Downtime struct {
	client *Client
	// stopped lists the servers to start again.
	stopped []string
	unlock  func()
}

// WithDowntime runs work, and then starts the servers that it stopped, even after a failure.
func (c *Client) WithDowntime(ctx context.Context, work func(context.Context, *Downtime) error) error {
	d := &Downtime{client: c}
	defer d.release()
	// Only a failure needs the short allowance that a restoration gets.
	return wait.Restoring(ctx, func(ctx context.Context) error {
		if err := work(ctx, d); err != nil {
			return err
		}
		return d.End(ctx)
	}, d.End)
}

// End starts the servers that were stopped.
func (d *Downtime) End(ctx context.Context) error {
	var errs []error
	for _, id := range slices.Clone(d.stopped) {
		err := d.client.SetPower(ctx, id, Active)
		if err != nil {
			failure := fmt.Errorf("server %s was stopped for its volumes, and is not started again: %w", id, err)
			errs = append(errs, failure)
		}
		if err == nil || ctx.Err() == nil {
			d.LeaveStopped(id)
		}
	}
	if len(d.stopped) == 0 { // otherwise another try follows, which must still have its turn
		d.release()
	}
	return errors.Join(errs...)
}

func (d *Downtime) release() {
	if d.unlock != nil {
		d.unlock()
		d.unlock = nil
	}
}

// OwnPower waits until no other resource of this run may stop or start the servers.
func (c *Client) OwnPower(ctx context.Context, ids ...string) (release func(), err error) {
	var keys []string
	for _, id := range ids {
		keys = append(keys, "downtime of "+id)
	}
	if release, err = c.locks.Lock(ctx, keys...); err != nil {
		return nil, fmt.Errorf("waiting for another resource that stops or starts server %s: %w", strings.Join(ids, ", "), err)
	}
	return release, nil
}

// OwnPower is [Client.OwnPower] until the downtime ends. The servers are the same at each call.
func (d *Downtime) OwnPower(ctx context.Context, servers ...string) (err error) {
	if d.unlock == nil {
		d.unlock, err = d.client.OwnPower(ctx, servers...)
	}
	return err
}

// LeaveStopped keeps a server from being started again.
func (d *Downtime) LeaveStopped(serverID string) {
	d.stopped = slices.DeleteFunc(d.stopped, func(id string) bool { return id == serverID })
}

// stop stops servers. Other downtimes of theirs wait for the end of this one.
func (d *Downtime) stop(ctx context.Context, servers ...string) error {
	if err := d.OwnPower(ctx, servers...); err != nil {
		return err
	}
	for _, id := range servers {
		server, err := d.client.IdleServer(ctx, id)
		if err != nil {
			return vanished(err, "server "+id)
		}
		if err := server.DowntimeHindrance(); err != nil {
			return err
		}
		if server.State == Stopped {
			continue
		}
		d.stopped = append(d.stopped, id)
		if err := d.client.SetPower(ctx, id, Stopped); err != nil {
			return vanished(err, "server "+id)
		}
	}
	return nil
}

// ExtendAttached grows a volume while its servers are stopped. It is for a boot volume, which Nova does not detach.
func (d *Downtime) ExtendAttached(ctx context.Context, id string, gib int) error {
	volume, err := d.client.changeableVolume(ctx, id)
	if err != nil || volume.GiB >= gib {
		return err
	}
	if err := d.stop(ctx, volume.Servers()...); err != nil {
		return err
	}
	const advice = "A boot volume cannot be detached, and some backends grow no attached volume"
	_, err = d.client.extend(ctx, volume, gib, advice)
	return err
}

// ExtendDetached stops a volume's servers, detaches it, grows it and attaches it as it was. If a
// server is named as its owner, the volume carries its seat there meanwhile, and a later call goes on from that.
func (d *Downtime) ExtendDetached(ctx context.Context, id string, gib int, owner string) error {
	c := d.client
	volume, err := c.changeableVolume(ctx, id)
	if err != nil {
		return err
	}
	seat, away := volume.AwayFrom(owner)
	seats := []Seat{seat}
	if !away {
		if volume.GiB >= gib {
			return nil
		}
		seats, err = c.seats(ctx, volume)
		if err != nil {
			return err
		}
	}
	var servers []string
	for _, seat := range seats {
		if owner != "" && seat.ServerID != owner {
			return fmt.Errorf("volume %s is attached to server %s too, which the plan did not show", id, seat.ServerID)
		}
		servers = append(servers, seat.ServerID)
	}
	if err := d.stop(ctx, servers...); err != nil {
		return err
	}

	grow := func(ctx context.Context) error {
		for _, seat := range seats {
			if err := c.detachToExtend(ctx, id, seat, owner != ""); err != nil {
				return err
			}
		}
		return c.Extend(ctx, id, gib, false)
	}
	return wait.Restoring(ctx, grow, func(ctx context.Context) error {
		var errs []error
		for _, seat := range seats {
			errs = append(errs, d.reattach(ctx, id, seat))
		}
		if err := errors.Join(errs...); err != nil || owner == "" {
			return err
		}
		return c.ForgetSeat(ctx, id)
	})
}

// seats reads how a volume is attached, and checks that it can be attached so again.
func (c *Client) seats(ctx context.Context, volume Volume) (seats []Seat, err error) {
	for _, id := range volume.Servers() {
		server, err := c.Server(ctx, id)
		if err != nil {
			return nil, vanished(err, "server "+id)
		}
		attachment, err := c.Attachment(ctx, id, volume.ID)
		if err != nil {
			return nil, vanished(err, "the attachment to server "+id)
		}
		dies := server.Deletes(volume.ID)
		if dies {
			if err := c.Require(ctx, DeleteFlagOnAttach); err != nil {
				return nil, fmt.Errorf("attaching volume %s again with delete_on_termination: %w", volume.ID, err)
			}
		}
		seats = append(seats, Seat{id, attachment.Device, attachment.Tag, dies, volume.GiB})
	}
	return seats, nil
}

func (c *Client) detachToExtend(ctx context.Context, id string, seat Seat, remember bool) error {
	if remember {
		encoded, err := json.Marshal(seat)
		if err != nil {
			return err
		}
		if err := c.setMetadata(ctx, id, map[string]string{SeatKey: string(encoded)}); err != nil {
			return vanished(err, "volume "+id)
		}
	}
	return c.Detach(ctx, Link{ServerID: seat.ServerID, VolumeID: id})
}

// reattach attaches a volume again. If that fails, its server stays stopped, since a guest
// that starts without its disk may write to the empty mount point.
func (d *Downtime) reattach(ctx context.Context, id string, seat Seat) error {
	volume, err := d.client.IdleVolume(ctx, id)
	if _, attached := volume.On(seat.ServerID); err == nil && !attached {
		asked := Attachment{Device: seat.Device, Tag: seat.Tag, DeleteOnTermination: seat.Dies}
		err = d.client.Attach(ctx, Link{ServerID: seat.ServerID, VolumeID: id}, asked, func() {})
	}
	if err == nil {
		return nil
	}
	d.LeaveStopped(seat.ServerID)
	return fmt.Errorf("volume %s has its data, but is not back on server %s, which stays stopped: %w",
		id, seat.ServerID, vanished(err, "the volume"))
}
