package api

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/instanceactions"
	"github.com/gophercloud/gophercloud/v2/pagination"
)

const noReason = "the cloud gives no reason"

// action is an entry of a server's history, which is the only place where Nova
// tells of most failures. gophercloud's type lacks the details of an event.
type action struct {
	Action    string
	RequestID string `json:"request_id"`
	Message   string
	Events    []actionEvent
}

type actionEvent struct{ Event, Result, Details string }

func (a action) identity() string { return a.RequestID }

// actionDetails is the microversion that shows members why an event failed.
const actionDetails = 84

func (c *Client) action(ctx context.Context, serverID, requestID string) (action, error) {
	fetch := func(ctx context.Context, nova *serviceClient) gophercloud.Result {
		return instanceactions.Get(ctx, nova, url.PathEscape(serverID), url.PathEscape(requestID)).Result
	}
	return get[action](ctx, c, Nova.upTo(actionDetails), "instanceAction", requestID, fetch)
}

// actions lists a server's latest actions, without their events.
func (c *Client) actions(ctx context.Context, serverID string) ([]action, error) {
	pager := func(nova *serviceClient) pagination.Pager {
		return instanceactions.List(nova, url.PathEscape(serverID), nil)
	}
	return list[action](ctx, c, Nova.upTo(actionDetails), "instanceActions", pager)
}

// actionOrEmpty reads what became of a request. It only adds to what the objects
// themselves show, so an action that cannot be read is an empty one.
func (c *Client) actionOrEmpty(ctx context.Context, serverID, requestID string) action {
	if requestID == "" {
		return action{}
	}
	a, _ := c.action(ctx, serverID, requestID)
	return a
}

func (a action) finished() bool {
	return len(a.Events) > 0 && !slices.ContainsFunc(a.Events, func(e actionEvent) bool { return e.Result == "" })
}

// failure describes the action if it failed, and is otherwise empty.
func (a action) failure() string {
	text := fmt.Sprintf("Nova's action %s (request %s) ended with ", a.Action, a.RequestID)
	for _, event := range a.Events {
		if event.Result == "Error" && event.Details != "" {
			return text + "Error in " + event.Event + ": " + event.Details
		}
		if event.Result == "Error" {
			return text + "Error in " + event.Event
		}
	}
	if a.Message != "" {
		return text + a.Message
	}
	return ""
}

func (a action) reason() string {
	if failure := a.failure(); failure != "" {
		return failure
	}
	return noReason
}

func (c *Client) serverReason(ctx context.Context, server Server, requestID string) string {
	if server.State == Failed && server.Fault.Message != "" {
		return server.Fault.Message
	}
	return c.actionOrEmpty(ctx, server.ID, requestID).reason()
}
