package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
)

const noReason = "the cloud gives no reason"

// action is an entry of a server's history, which is the only place where Nova
// tells of most failures.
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
	return get[action](ctx, c, Nova, actionDetails, "instanceAction", "servers", serverID, "os-instance-actions", requestID)
}

// actions lists a server's latest actions, without their events.
func (c *Client) actions(ctx context.Context, serverID string) ([]action, error) {
	return list[action](ctx, c, Nova, "instanceActions", request{path: path("servers", serverID, "os-instance-actions"), upTo: actionDetails})
}

// outcome reads what became of a request. It only adds to what the objects
// themselves show, so an action that cannot be read is an empty one.
func (c *Client) outcome(ctx context.Context, serverID, requestID string) action {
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
		} else if event.Result == "Error" {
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
	return c.outcome(ctx, server.ID, requestID).reason()
}

func serverAction(id, name string, arguments any) request {
	return request{method: http.MethodPost, path: path("servers", id, "action"), body: object{name: arguments}}
}
