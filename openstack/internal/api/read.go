package api

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
)

type identified interface{ identity() string }

// fetcher is a [sender] whose reply is wanted.
type fetcher func(context.Context, *serviceClient) gophercloud.Result

// lister returns gophercloud's pager for a collection.
type lister func(*serviceClient) pagination.Pager

func (c *Client) fetch(ctx context.Context, to target, fetch fetcher) (result gophercloud.Result, err error) {
	_, err = c.call(ctx, to, func(ctx context.Context, client *serviceClient) error {
		result = fetch(ctx, client)
		return result.Err
	})
	return result, err
}

// extract decodes what stands under key in a reply, or the whole reply if key is empty.
// Unlike gophercloud's Extract functions, it does not take a missing key for an empty value.
func extract(result gophercloud.Result, key string, into any) error {
	if key == "" {
		return result.ExtractInto(into)
	}
	var reply map[string]json.RawMessage
	if err := result.ExtractInto(&reply); err != nil {
		return err
	}
	value, has := reply[key]
	if !has {
		return fmt.Errorf("it lacks %q", key)
	}
	return json.Unmarshal(value, into)
}

// get reads the object with an id, and checks that the reply is about that one.
func get[T identified](ctx context.Context, c *Client, to target, key, id string, fetch fetcher) (T, error) {
	var found T
	result, err := c.fetch(ctx, to, fetch)
	if err != nil {
		return found, err
	}
	what := strings.TrimSpace(key + " " + id)
	if err := extract(result, key, &found); err != nil {
		return found, fmt.Errorf("%s's reply for %s is malformed: %w", to.service.name, what, err)
	}
	if !strings.EqualFold(found.identity(), id) {
		return found, fmt.Errorf("%s was asked for %s and answered with %q", to.service.name, what, found.identity())
	}
	return found, nil
}

// pageFetcher asks for one page of a collection whose objects are shown whole.
type pageFetcher func(ctx context.Context, client *serviceClient, marker string, limit int) gophercloud.Result

// findListed looks for an object in the lists that a large refresh reads ahead.
func findListed[T identified](ctx context.Context, c *Client, to target, key, id string, fetch pageFetcher) (T, bool) {
	return fleet.Find(ctx, c, id, T.identity, func(ctx context.Context, marker string, limit int) ([]T, string, error) {
		result, err := c.fetch(ctx, to, func(ctx context.Context, client *serviceClient) gophercloud.Result {
			return fetch(ctx, client, marker, limit)
		})
		if err != nil {
			return nil, "", err
		}
		return extractPage[T](result, to.service, key)
	})
}

// exactlyOne returns the one item that passes a test. A service may ignore a filter, so none is trusted.
func exactlyOne[T any](all []T, what string, matches func(T) bool) (T, error) {
	var none T
	found := slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !matches(item) })
	switch len(found) {
	case 0:
		return none, fmt.Errorf("%w for %s", ErrNoMatch, what)
	case 1:
		return found[0], nil
	default:
		return none, fmt.Errorf("%d matches for %s; use an id", len(found), what)
	}
}
