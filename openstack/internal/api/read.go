package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
)

type identified interface{ identity() string }

// get reads the object at a path, which stands under key in the reply unless that is empty.
func get[T identified](ctx context.Context, c *Client, service *Service, upTo int, key string, at ...string) (T, error) {
	var result T
	var reply map[string]json.RawMessage
	r := request{method: http.MethodGet, path: at, upTo: upTo, into: &reply}
	if key == "" {
		r.into = &result
	}
	if _, err := c.call(ctx, service, r); err != nil {
		return result, err
	}
	if raw, has := reply[key]; has {
		if err := json.Unmarshal(raw, &result); err != nil {
			return result, fmt.Errorf("%s's reply for %s is malformed: %w", service.name, strings.Join(at, "/"), err)
		}
	}
	if !strings.EqualFold(result.identity(), at[len(at)-1]) {
		return result, fmt.Errorf("%s was asked for %s and answered with %q", service.name, strings.Join(at, "/"), result.identity())
	}
	return result, nil
}

// list reads every page of a collection. Of a link to the next page it takes
// only the marker, since the host in it is often not the one that clients reach.
func list[T any](ctx context.Context, c *Client, service *Service, key string, r request) ([]T, error) {
	var all []T
	if r.query == nil {
		r.query = url.Values{}
	}
	for seen := map[string]bool{}; ; {
		items, marker, err := page[T](ctx, c, service, key, r)
		if err != nil {
			return nil, err
		}
		if all = append(all, items...); marker == "" || len(items) == 0 {
			return all, nil
		}
		if seen[marker] {
			return nil, fmt.Errorf("%s's list of %s goes round in circles", service.name, key)
		}
		seen[marker] = true
		r.query.Set("marker", marker)
	}
}

func page[T any](ctx context.Context, c *Client, service *Service, key string, r request) (items []T, marker string, err error) {
	var reply map[string]json.RawMessage
	r.method, r.into = http.MethodGet, &reply
	if _, err := c.call(ctx, service, r); err != nil {
		return nil, "", err
	}
	if err := json.Unmarshal(reply[key], &items); err != nil {
		return nil, "", fmt.Errorf("%s's reply is no list of %s: %w", service.name, key, err)
	}
	return items, nextMarker(reply), nil
}

// getAmongMany is [get] for a kind of object that a refresh may list ahead.
// listing is the path of the list that shows objects whole.
func getAmongMany[T identified](ctx context.Context, c *Client, service *Service, upTo int, key, id string, listing ...string) (T, error) {
	collection := listing[0]
	listed, found := fleet.Find(ctx, c, id, T.identity, func(ctx context.Context, marker string, limit int) ([]T, string, error) {
		query := filterQuery(map[string]string{"marker": marker, "limit": strconv.Itoa(limit)})
		return page[T](ctx, c, service, collection, request{path: listing, query: query, upTo: upTo})
	})
	if found {
		return listed, nil
	}
	return get[T](ctx, c, service, upTo, key, collection, id)
}

func nextMarker(reply map[string]json.RawMessage) string {
	var next string
	var links []struct{ Rel, Href string }
	// The last page has neither key.
	_ = json.Unmarshal(reply["next"], &next)
	for name, value := range reply {
		// Cinder names some after the list, and some after its items, as in volume_type_links.
		if strings.HasSuffix(name, "_links") {
			_ = json.Unmarshal(value, &links)
		}
	}
	for _, link := range links {
		if link.Rel == "next" {
			next = link.Href
		}
	}
	_, query, _ := strings.Cut(next, "?")
	values, _ := url.ParseQuery(query) // it returns the pairs that it could read
	return values.Get("marker")
}

// only returns the one item that passes a test. A service may ignore a filter, so none is trusted.
func only[T any](all []T, what string, matches func(T) bool) (T, error) {
	var none T
	switch found := slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !matches(item) }); len(found) {
	case 0:
		return none, fmt.Errorf("%w for %s", ErrNoMatch, what)
	case 1:
		return found[0], nil
	default:
		return none, fmt.Errorf("%d matches for %s; use an id", len(found), what)
	}
}
