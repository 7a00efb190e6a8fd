package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/pagination"
)

// markerPage stands in for gophercloud's pages, which send the token to whatever host
// a link names. That is often not the one that clients reach, so only its marker is used.
type markerPage struct{ pagination.LinkedPageBase }

func newMarkerPage(result pagination.PageResult) pagination.Page {
	// gophercloud decodes only what is labelled as JSON.
	if text, undecoded := result.Body.([]byte); undecoded {
		result.Body = json.RawMessage(text)
	}
	return markerPage{pagination.LinkedPageBase{PageResult: result}}
}

// IsEmpty is false so that every page is looked at: a reply without a list is an error, and no empty list.
func (markerPage) IsEmpty() (bool, error) { return false, nil }

// NextPageURL is this page's URL with the next marker.
func (p markerPage) NextPageURL() (string, error) {
	var reply map[string]json.RawMessage
	if err := p.ExtractInto(&reply); err != nil {
		return "", err
	}
	next := p.URL
	query := next.Query()
	query.Set("marker", nextMarker(reply))
	next.RawQuery = query.Encode()
	return next.String(), nil
}

// eachPage visits pages for as long as visit asks for more.
func eachPage(ctx context.Context, pager pagination.Pager, visit func(gophercloud.Result) (bool, error)) error {
	if pager.Err != nil {
		return pager.Err
	}
	pager = pager.WithPageCreator(newMarkerPage)
	return pager.EachPage(ctx, func(_ context.Context, page pagination.Page) (bool, error) {
		return visit(page.(markerPage).Result)
	})
}

func firstPage(ctx context.Context, pager pagination.Pager) (first gophercloud.Result) {
	err := eachPage(ctx, pager, func(page gophercloud.Result) (bool, error) {
		first = page
		return false, nil
	})
	first.Err = err
	return first
}

// list reads every page of a collection, whose items stand under key.
func list[T any](ctx context.Context, c *Client, to target, key string, pager lister) ([]T, error) {
	var all []T
	_, err := c.call(ctx, to, func(ctx context.Context, client *serviceClient) error {
		all = nil // a new login starts the list again
		seen := map[string]bool{}
		return eachPage(ctx, pager(client), func(page gophercloud.Result) (bool, error) {
			items, marker, err := extractPage[T](page, to.service, key)
			all = append(all, items...)
			if err != nil || marker == "" || len(items) == 0 {
				return false, err
			}
			if seen[marker] {
				return false, fmt.Errorf("%s's list of %s goes round in circles", to.service.name, key)
			}
			seen[marker] = true
			return true, nil
		})
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func extractPage[T any](page gophercloud.Result, service *Service, key string) (items []T, marker string, err error) {
	var reply map[string]json.RawMessage
	err = page.ExtractInto(&reply)
	if err == nil {
		err = json.Unmarshal(reply[key], &items)
	}
	if err != nil {
		return nil, "", fmt.Errorf("%s's reply is no list of %s: %w", service.name, key, err)
	}
	return items, nextMarker(reply), nil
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
