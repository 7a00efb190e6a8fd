package api

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

type message struct {
	Text      string `json:"user_message"`
	Event     string `json:"event_id"`
	RequestID string `json:"request_id"`
	Resource  string `json:"resource_uuid"`
}

// lastMessage returns Cinder's latest message about a volume, for one request if
// its id is known. Messages only explain, so one that cannot be read is an empty one.
func (c *Client) lastMessage(ctx context.Context, id, requestID string) message {
	// gophercloud has no package for Cinder's messages.
	pager := func(cinder *serviceClient) pagination.Pager {
		return pagination.NewPager(cinder, cinder.ServiceURL("messages")+"?resource_uuid="+url.QueryEscape(id), nil)
	}
	messages, _ := list[message](ctx, c, Cinder.upTo(userMessages.minor), "messages", pager)
	for _, m := range messages {
		if m.Resource == id && allows(requestID, m.RequestID) {
			return m
		}
	}
	return message{}
}

func (c *Client) volumeReason(ctx context.Context, id, requestID string) string {
	if m := c.lastMessage(ctx, id, requestID); m.Text != "" {
		return fmt.Sprintf("%s (%s, request %s)", m.Text, m.Event, m.RequestID)
	}
	return noReason
}

// changeableVolume waits for a volume that is about to be changed.
func (c *Client) changeableVolume(ctx context.Context, id string) (Volume, error) {
	volume, err := c.IdleVolume(ctx, id)
	if err == nil {
		err = volume.Hindrance()
	}
	return volume, vanished(err, "volume "+id)
}

// ErrInUse is the error of growing an attached volume without leave to.
var ErrInUse = errors.New("the volume is attached")

// Extend grows a volume to at least a size, in its guests too.
func (c *Client) Extend(ctx context.Context, id string, gib int, online bool) error {
	volume, err := c.changeableVolume(ctx, id)
	if err != nil || volume.GiB >= gib {
		return err
	}
	if volume.Status == "in-use" && !online {
		return ErrInUse
	}
	if len(volume.Servers()) == 0 {
		_, err := c.extend(ctx, volume, gib, offlineAdvice)
		return err
	}
	g := c.growths.join(volume.Servers())
	defer c.growths.leave(g)
	ctx = wait.InStages(ctx)
	watches, err := c.extendWith(ctx, g, volume, gib)
	if err != nil {
		return err
	}
	var unconfirmed error
	for _, w := range watches {
		err := c.outcome(ctx, g, w)
		if errors.Is(err, ErrGuestUnconfirmed) {
			unconfirmed = err
		} else if err != nil {
			return fmt.Errorf("volume %s now has %d GiB, but server %s may not see that "+
				"until it is stopped and started: %w", id, gib, w.server, err)
		}
	}
	return unconfirmed
}

// extend does Cinder's part of a growth. The advice follows a failure to grow an attached volume.
func (c *Client) extend(ctx context.Context, volume Volume, gib int, advice string) (requestID string, err error) {
	id, attached := volume.ID, volume.Status == "in-use"
	to := Cinder.base()
	if attached {
		if err := c.Require(ctx, OnlineExtend); err != nil {
			return "", fmt.Errorf("growing an attached volume: %w", err)
		}
		to = Cinder.upTo(OnlineExtend.minor)
	}
	grow := func(ctx context.Context, cinder *serviceClient) error {
		return volumes.ExtendSize(ctx, cinder, url.PathEscape(id), volumes.ExtendSizeOpts{NewSize: gib}).Err
	}
	requestID, err = c.write(ctx, to, grow, func(ctx context.Context) (bool, error) {
		now, err := c.Volume(ctx, id)
		return now.Status == "extending" || now.broken() || now.GiB >= gib, err
	})
	if attached && errors.Is(err, ErrForbidden) {
		return "", fmt.Errorf("%w. %s", err, advice)
	}
	if err == nil {
		volume, err = c.IdleVolume(ctx, id)
	}
	if err != nil {
		return "", vanished(err, "volume "+id)
	}
	// The scheduler's refusal brings back the old status, so only the size tells.
	if volume.GiB >= gib && !volume.broken() {
		return requestID, nil
	}
	reason := c.volumeReason(ctx, id, requestID)
	if attached {
		reason += ". " + advice
	}
	return "", fmt.Errorf("volume %s did not grow to %d GiB, and is %s at %d GiB: %s",
		id, gib, volume.Status, volume.GiB, reason)
}

// Retype gives a volume the type with a name or id. policy is "never" or "on-demand".
func (c *Client) Retype(ctx context.Context, id, ref, policy string) error {
	volume, err := c.changeableVolume(ctx, id)
	if err != nil {
		return err
	}
	if same, err := c.IsType(ctx, ref, volume.Type); same || err != nil {
		return err
	}
	from := volume.Type
	options := volumes.ChangeTypeOpts{NewType: ref, MigrationPolicy: volumes.MigrationPolicy(policy)}
	retype := func(ctx context.Context, cinder *serviceClient) error {
		return volumes.ChangeType(ctx, cinder, url.PathEscape(id), options).Err
	}
	requestID, err := c.write(ctx, Cinder.base(), retype, func(ctx context.Context) (bool, error) {
		now, err := c.Volume(ctx, id)
		return now.Status == "retyping" || now.Type != from, err
	})
	if err == nil {
		volume, err = c.IdleVolume(ctx, id)
	}
	if err != nil {
		return vanished(err, "volume "+id)
	}
	// An impossible retype brings back the old type, and leaves no message as a rule.
	if volume.Type != from && !volume.broken() {
		return nil
	}
	reason := noReason
	if requestID != "" {
		reason = c.volumeReason(ctx, id, requestID)
	}
	if policy == "never" {
		reason += `. If the new type is on another backend, ` +
			`set volume_retype_policy = "on-demand" to let Cinder move the data`
	} else if hindrance, _ := c.MoveHindrance(ctx, volume); hindrance != "" { // it only explains
		reason += ". If the new type is on another backend, the cause is that " + hindrance
	}
	return fmt.Errorf("volume %s was not retyped to %q, and is %s with type %q: %s",
		id, ref, volume.Status, volume.Type, reason)
}
