package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
)

// object is a JSON object to send.
type object map[string]any

// put sets a key unless the value is its type's zero.
func put[T comparable](o object, key string, value T) {
	var zero T
	if value != zero {
		o[key] = value
	}
}

// request is one call below a service's endpoint.
type request struct {
	method string
	// path alternates between a collection and an id in it.
	path  []string
	query url.Values
	// upTo is the microversion to use. An older cloud gets its highest.
	upTo       int
	body, into any
	// secrets are the parts of the body that an error must not repeat.
	secrets []string
}

func path(segments ...string) []string { return segments }

var successes = []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent, http.StatusMultipleChoices}

// call returns the id that the service gave the request.
func (c *Client) call(ctx context.Context, service *Service, r request) (requestID string, err error) {
	at, err := c.endpoint(ctx, service)
	if err != nil {
		return "", err
	}
	address := at.url
	for _, segment := range r.path {
		if strings.Trim(segment, ".") == "" {
			return "", fmt.Errorf("%q cannot be part of a URL of %s", segment, service.name)
		}
		address += "/" + url.PathEscape(segment)
	}
	if len(r.query) > 0 {
		address += "?" + r.query.Encode()
	}
	headers := map[string]string{}
	if minor := min(r.upTo, at.minor); minor > 0 {
		version := fmt.Sprintf("%d.%d", service.major, minor)
		headers["OpenStack-API-Version"] = service.header + " " + version
		if service == Nova {
			headers["X-OpenStack-Nova-API-Version"] = version // the only one known below 2.27
		}
	}
	requestID, err = c.exchange(ctx, service, address, headers, r)
	if refused := new(refusal); errors.As(err, &refused) && refused.status == http.StatusNotFound && refused.service == service.name {
		for i := 1; i < len(r.path); i += 2 {
			refused.namesObject = refused.namesObject || names(refused.message, r.path[i])
		}
	}
	return requestID, err
}

// names reports whether a message has an id as a word of its own, and not in a path that it repeats.
func names(message, id string) bool {
	return slices.ContainsFunc(strings.Fields(message), func(word string) bool { return strings.Trim(word, `.,:'"`) == id })
}

func (c *Client) exchange(ctx context.Context, service *Service, address string, headers map[string]string, r request) (requestID string, err error) {
	config := c.session.config
	if headers == nil {
		headers = map[string]string{}
	}
	if !config.AllowCaching {
		headers["Cache-Control"] = "no-cache"
	}
	reply, err := c.session.send(ctx, r.method, address, &gophercloud.RequestOpts{JSONBody: r.body, JSONResponse: r.into, MoreHeaders: headers, OkCodes: successes})
	var status int
	if reply != nil {
		reply.Body.Close()
		status, requestID = reply.StatusCode, cmp.Or(reply.Header.Get("X-Openstack-Request-Id"), reply.Header.Get("X-Compute-Request-Id"))
	}
	if config.Log != nil {
		config.Log(ctx, map[string]any{"service": service.name, "method": r.method, "path": strings.Join(r.path, "/"),
			"microversion": headers["OpenStack-API-Version"], "status": status, "request_id": requestID})
	}
	return requestID, explain(err, service.name, r.secrets...)
}

// repeat makes a write that does no harm if it arrives twice.
func (c *Client) repeat(ctx context.Context, service *Service, r request) error {
	_, err := c.call(httpclient.Repeatable(ctx), service, r)
	return err
}

// write makes a write that must not arrive twice. The request's id is empty if its reply was lost.
func (c *Client) write(ctx context.Context, service *Service, r request, happened func(context.Context) (bool, error)) (requestID string, err error) {
	err = httpclient.Write(ctx, func(ctx context.Context) error {
		id, err := c.call(ctx, service, r)
		if err == nil {
			requestID = id
		}
		return err
	}, happened)
	return requestID, err
}

// create makes one object, whose id is under key in the reply. find looks for the object by its marker.
func (c *Client) create(ctx context.Context, service *Service, key string, r request, find func(context.Context) (string, error)) (id string, err error) {
	err = httpclient.Write(ctx, func(ctx context.Context) error {
		var reply map[string]json.RawMessage
		var made struct{ ID string }
		r.method, r.into = http.MethodPost, &reply
		if _, err := c.call(ctx, service, r); err != nil {
			return err
		}
		if json.Unmarshal(reply[key], &made) != nil || made.ID == "" {
			return fmt.Errorf("%s's reply names no %s (%w)", service.name, key, httpclient.ErrOutcomeUnknown)
		}
		id = made.ID
		return nil
	}, func(ctx context.Context) (found bool, err error) {
		id, err = find(ctx)
		return id != "", err
	})
	return id, err
}

func newMarker() string { return "multidisk-" + strings.ToLower(rand.Text()) }
