package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
)

// object is a JSON object to send.
type object map[string]any

type serviceClient = gophercloud.ServiceClient

// target says where a call goes.
type target struct {
	service *Service
	// minor is the microversion to use. An older cloud gets its highest.
	minor int
	// secrets are the parts of the body that an error must not repeat.
	secrets []string
}

// base is the service without a microversion.
func (s *Service) base() target { return target{service: s} }

// upTo is the service at a microversion.
func (s *Service) upTo(minor int) target { return target{service: s, minor: minor} }

// sender makes a call with gophercloud, and is run again if the token has expired.
// gophercloud puts ids and keys into URLs as they are, so a sender must escape them.
type sender func(context.Context, *serviceClient) error

type rawOptions = gophercloud.RequestOpts

// sendRaw makes a request for which gophercloud has no function, and returns the reply's header.
func sendRaw(ctx context.Context, client *serviceClient, method, url string, with rawOptions) (http.Header, error) {
	reply, err := client.Request(ctx, method, url, &with) //nolint:bodyclose // gophercloud has closed it
	if reply == nil {
		return nil, err
	}
	return reply.Header, err
}

// call returns the id that the service gave the request.
func (c *Client) call(ctx context.Context, to target, send sender) (requestID string, err error) {
	at, err := c.endpoint(ctx, to.service)
	if err != nil {
		return "", err
	}
	to.minor = min(to.minor, at.minor)
	return c.callURL(ctx, at.url+"/", to, send)
}

// callURL is call for a client whose endpoint is given.
func (c *Client) callURL(ctx context.Context, url string, to target, send sender) (requestID string, err error) {
	session := c.session
	client := &serviceClient{Endpoint: url, Type: to.service.header}
	if to.minor > 0 {
		client.Microversion = fmt.Sprintf("%d.%d", to.service.major, to.minor)
	}
	if !session.config.AllowCaching {
		client.MoreHeaders = map[string]string{"Cache-Control": "no-cache"}
	}
	var seen *observer
	err = session.withLogin(ctx, func(current *login) error {
		seen = &observer{session: session, service: to.service, endpoint: url}
		client.ProviderClient = &gophercloud.ProviderClient{
			TokenID:    current.provider.Token(),
			UserAgent:  current.provider.UserAgent,
			HTTPClient: http.Client{Transport: seen, CheckRedirect: session.http.CheckRedirect},
		}
		err := send(ctx, client)
		if seen.writeAccepted {
			// gophercloud fails on any status or body but the usual one, although the write has happened.
			return nil
		}
		return cmp.Or(seen.badPath, err)
	})
	if err != nil {
		return "", seen.explain(err, to)
	}
	return seen.requestID, nil
}

// repeat makes a write that does no harm if it arrives twice.
func (c *Client) repeat(ctx context.Context, to target, send sender) error {
	_, err := c.call(httpclient.Repeatable(ctx), to, send)
	return err
}

// write makes a write that must not arrive twice. The request's id is empty if its reply was lost.
func (c *Client) write(
	ctx context.Context, to target, send sender, happened func(context.Context) (bool, error),
) (requestID string, err error) {
	attempt := func(ctx context.Context) (err error) {
		requestID, err = c.call(ctx, to, send)
		return err
	}
	err = httpclient.Write(ctx, attempt, happened)
	return requestID, err
}

// create makes one object, whose id is under key in the reply. find looks for the object by its marker.
func (c *Client) create(
	ctx context.Context, to target, key string, post fetcher, find func(context.Context) (string, error),
) (id string, err error) {
	attempt := func(ctx context.Context) error {
		result, err := c.fetch(ctx, to, post)
		if err != nil {
			return err
		}
		var made struct{ ID string }
		if extract(result, key, &made) != nil || made.ID == "" {
			return fmt.Errorf("%s's reply names no %s (%w)", to.service.name, key, httpclient.ErrOutcomeUnknown)
		}
		id = made.ID
		return nil
	}
	happened := func(ctx context.Context) (found bool, err error) {
		id, err = find(ctx)
		return id != "", err
	}
	err = httpclient.Write(ctx, attempt, happened)
	return id, err
}

func newMarker() string { return "multidisk-" + strings.ToLower(rand.Text()) }
