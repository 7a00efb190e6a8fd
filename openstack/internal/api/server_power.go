package api

import (
	"context"
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// Every way between two power states leads through Active.
var (
	wakers   = map[string]string{Stopped: "os-start", Paused: "unpause", Suspended: "resume", Shelved: "unshelve", Offloaded: "unshelve"}
	sleepers = map[string]string{Stopped: "os-stop", Paused: "pause", Offloaded: "shelve"}
)

// SetPower brings a server to Active, Stopped, Paused or Offloaded. Shelved counts as the
// last, since a cloud may keep a shelved server on its host for any time.
func (c *Client) SetPower(ctx context.Context, id, target string) error {
	server, err := c.IdleServer(ctx, id)
	if err != nil || server.State == target {
		return err
	}
	// A server can be shelved from any state without being started first.
	if waker := wakers[server.State]; waker != "" && target != Offloaded {
		if server, err = c.transition(ctx, server, waker, Active); err != nil || target == Active {
			return err
		}
	}
	if target == Active {
		return fmt.Errorf("server %s is %s, and cannot be started from there", id, server.State)
	}
	if server.State != Shelved {
		_, err = c.transition(ctx, server, sleepers[target], target)
	}
	return err
}

// transition runs an action whose task Nova sets before it answers, so that a
// server found idle afterwards has either arrived or failed.
func (c *Client) transition(ctx context.Context, server Server, name, target string) (Server, error) {
	id, from := server.ID, server.State
	requestID, err := c.write(ctx, Nova, serverAction(id, name, nil), func(ctx context.Context) (bool, error) {
		now, err := c.Server(ctx, id)
		return now.Task != "" || now.State != from, err
	})
	if err != nil {
		return server, err
	}
	if server, err = c.IdleServer(ctx, id); err == nil && server.State != target && (target != Offloaded || server.State != Shelved) {
		err = fmt.Errorf("after %s, server %s is %s and not %s: %s", name, id, server.State, target, c.serverReason(ctx, server, requestID))
	}
	return server, err
}

// Resize gives a server another flavor, or finishes doing so. Nova restores its
// power state. confirm is false for clouds that confirm by themselves.
func (c *Client) Resize(ctx context.Context, id, flavorID string, confirm bool) error {
	server, err := c.IdleServer(ctx, id)
	if err != nil {
		return err
	}
	if server.Flavor.ID != flavorID {
		requestID, err := c.write(ctx, Nova, serverAction(id, "resize", object{"flavorRef": flavorID}), func(ctx context.Context) (bool, error) {
			now, err := c.Server(ctx, id)
			return now.Task != "" || now.Flavor.ID == flavorID, err
		})
		if err != nil {
			return err
		}
		if server, err = c.IdleServer(ctx, id); err != nil {
			return err
		}
		if server.Flavor.ID != flavorID || server.State == Failed {
			return fmt.Errorf("server %s was not resized, and is %s with flavor %s: %s", id, server.State, server.Flavor.ID, c.serverReason(ctx, server, requestID))
		}
	}
	if server.State != Resized {
		return nil
	}
	var requestID string
	if confirm {
		if requestID, err = c.confirmResize(ctx, id); err != nil {
			return err
		}
	}
	return wait.Until(ctx, "the resize of server "+id+" to be confirmed", func(ctx context.Context) (bool, string, error) {
		// A confirmation sets no task, so only its action tells a failure from a delay.
		confirmation := c.outcome(ctx, id, requestID)
		server, err := c.Server(ctx, id)
		if err == nil && (server.State == Failed || server.Flavor.ID != flavorID || server.State == Resized && (confirmation.finished() || confirmation.failure() != "")) {
			err = fmt.Errorf("the resize of server %s was not confirmed: %s", id, c.serverReason(ctx, server, requestID))
		}
		return server.State != Resized && server.Task == "", server.Status, err
	})
}

func (c *Client) confirmResize(ctx context.Context, id string) (requestID string, err error) {
	underWay := func(ctx context.Context) (bool, error) {
		server, err := c.Server(ctx, id)
		if err != nil || server.State != Resized {
			return err == nil, err
		}
		actions, err := c.actions(ctx, id)
		return len(actions) > 0 && actions[0].Action == "confirmResize" && actions[0].Message == "", err
	}
	if requestID, err = c.write(ctx, Nova, serverAction(id, "confirmResize", nil), underWay); err != nil {
		// Some clouds confirm by themselves, and may have been faster.
		if done, _ := underWay(ctx); done {
			return "", nil
		}
	}
	return requestID, err
}
