package api

import (
	"context"
	"fmt"
	"net/url"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// Every way between two power states leads through Active.
var (
	startActions = map[string]string{
		Stopped: "os-start", Paused: "unpause", Suspended: "resume", Shelved: "unshelve", Offloaded: "unshelve",
	}
	stopActions = map[string]string{Stopped: "os-stop", Paused: "pause", Offloaded: "shelve"}
)

// powerAction sends the action that Nova knows by a name.
func powerAction(serverID, name string) sender {
	id := url.PathEscape(serverID)
	return func(ctx context.Context, nova *serviceClient) error {
		switch name {
		case "os-start":
			return servers.Start(ctx, nova, id).Err
		case "os-stop":
			return servers.Stop(ctx, nova, id).Err
		case "pause":
			return servers.Pause(ctx, nova, id).Err
		case "unpause":
			return servers.Unpause(ctx, nova, id).Err
		case "resume":
			return servers.Resume(ctx, nova, id).Err
		case "shelve":
			return servers.Shelve(ctx, nova, id).Err
		case "unshelve":
			return servers.Unshelve(ctx, nova, id, servers.UnshelveOpts{}).Err
		}
		return fmt.Errorf("%q is no power action", name)
	}
}

// SetPower brings a server to Active, Stopped, Paused or Offloaded. Shelved counts as the
// last, since a cloud may keep a shelved server on its host for any time.
func (c *Client) SetPower(ctx context.Context, id, target string) error {
	server, err := c.IdleServer(ctx, id)
	if err != nil || server.State == target {
		return err
	}
	// A server can be shelved from any state without being started first.
	if start := startActions[server.State]; start != "" && target != Offloaded {
		server, err = c.transition(ctx, server, start, Active)
		if err != nil || target == Active {
			return err
		}
	}
	if target == Active {
		return fmt.Errorf("server %s is %s, and cannot be started from there", id, server.State)
	}
	if server.State != Shelved {
		_, err = c.transition(ctx, server, stopActions[target], target)
	}
	return err
}

// transition runs an action whose task Nova sets before it answers, so that a
// server found idle afterwards has either arrived or failed.
func (c *Client) transition(ctx context.Context, server Server, name, target string) (Server, error) {
	id, from := server.ID, server.State
	requestID, err := c.write(ctx, Nova.base(), powerAction(id, name), func(ctx context.Context) (bool, error) {
		now, err := c.Server(ctx, id)
		return now.Task != "" || now.State != from, err
	})
	if err != nil {
		return server, err
	}
	server, err = c.IdleServer(ctx, id)
	arrived := server.State == target || target == Offloaded && server.State == Shelved
	if err == nil && !arrived {
		reason := c.serverReason(ctx, server, requestID)
		err = fmt.Errorf("after %s, server %s is %s and not %s: %s", name, id, server.State, target, reason)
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
		resize := func(ctx context.Context, nova *serviceClient) error {
			return servers.Resize(ctx, nova, url.PathEscape(id), servers.ResizeOpts{FlavorRef: flavorID}).Err
		}
		requestID, err := c.write(ctx, Nova.base(), resize, func(ctx context.Context) (bool, error) {
			now, err := c.Server(ctx, id)
			return now.Task != "" || now.Flavor.ID == flavorID, err
		})
		if err != nil {
			return err
		}
		server, err = c.IdleServer(ctx, id)
		if err != nil {
			return err
		}
		if server.Flavor.ID != flavorID || server.State == Failed {
			return fmt.Errorf("server %s was not resized, and is %s with flavor %s: %s",
				id, server.State, server.Flavor.ID, c.serverReason(ctx, server, requestID))
		}
	}
	if server.State != Resized {
		return nil
	}
	var requestID string
	if confirm {
		requestID, err = c.confirmResize(ctx, id)
		if err != nil {
			return err
		}
	}
	what := "the resize of server " + id + " to be confirmed"
	return wait.Until(ctx, what, func(ctx context.Context) (bool, string, error) {
		// A confirmation sets no task, so only its action tells a failure from a delay.
		confirmation := c.actionOrEmpty(ctx, id, requestID)
		server, err := c.Server(ctx, id)
		ended := confirmation.finished() || confirmation.failure() != ""
		failed := server.State == Failed || server.Flavor.ID != flavorID || server.State == Resized && ended
		if err == nil && failed {
			reason := c.serverReason(ctx, server, requestID)
			err = fmt.Errorf("the resize of server %s was not confirmed: %s", id, reason)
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
	confirm := func(ctx context.Context, nova *serviceClient) error {
		return servers.ConfirmResize(ctx, nova, url.PathEscape(id)).Err
	}
	requestID, err = c.write(ctx, Nova.base(), confirm, underWay)
	if err != nil {
		// Some clouds confirm by themselves, and may have been faster.
		if done, _ := underWay(ctx); done {
			return "", nil
		}
	}
	return requestID, err
}
