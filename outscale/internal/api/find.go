package api

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

const (
	// readLag is how far reads may be behind a write. The cloud promises no
	// figure, and every recorded read saw the write before it.
	readLag = 2 * time.Second
	// maxMisses is how often a list may lack an object that is known to exist.
	maxMisses   = 5
	maxPages    = 1000
	maxPageSize = 1000
)

// pager reads one page of a list. A nil size leaves that to the cloud.
type pager[T any] func(ctx context.Context, page *string, size *int32) (items []T, next *string, err error)

// pages joins the pages of a list.
func pages[T any](ctx context.Context, read pager[T]) (all []T, _ error) {
	var page *string
	var size *int32
	for range maxPages {
		items, next, err := read(httpclient.Repeatable(ctx), page, size)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		page = next
		if page == nil || *page == "" {
			return all, nil
		}
		size = new(int32(maxPageSize)) // the API takes a token only with a size
	}
	return nil, fmt.Errorf("the list has more than %d pages", maxPages)
}

type object interface{ id() string }

// listedAhead returns an object from the lists of a refresh, if they have it.
func listedAhead[T object](ctx context.Context, c *Client, id string, all pager[T]) (T, bool) {
	return fleet.Find(ctx, c, id, T.id, func(ctx context.Context, cursor string, limit int) ([]T, string, error) {
		items, next, err := all(httpclient.Repeatable(ctx), Optional(cursor), new(int32(limit)))
		return items, *cmp.Or(next, new("")), err
	})
}

// lookup is how to find one object. A missing id reads as an empty list, which
// proves nothing, so probe makes a call that names the object and changes
// nothing. Only its refusal with the code absent says that there is none.
type lookup[T object] struct {
	kind Kind
	// all lists the account, and one only the object.
	all, one pager[T]
	// joined, if set, reads the object together with those of other resources.
	joined func(context.Context, string) (T, bool)
	probe  func(context.Context) error
	absent string
	// probeIsUnclear says that the probe's success, or any other refusal, proves nothing.
	probeIsUnclear bool
	// deleteAgain is set only for an object whose deletion has been asked for, so
	// that asking again does no harm. It has the last word where the probe has none.
	deleteAgain func(context.Context) error
}

func (l lookup[T]) find(ctx context.Context, c *Client, id string) (found T, err error) {
	if err := l.kind.Check(id); err != nil {
		return found, err
	}
	if listed, ok := listedAhead(ctx, c, id, l.all); ok {
		return listed, nil
	}
	if l.joined != nil {
		if item, ok := l.joined(ctx, id); ok {
			c.created.Delete(id)
			return item, nil
		}
	}
	misses := 0
	err = wait.Until(ctx, id+" to be listed", func(ctx context.Context) (bool, string, error) {
		items, err := pages(ctx, l.one)
		if err != nil {
			return false, "", err
		}
		for _, item := range items {
			if item.id() == id {
				c.created.Delete(id)
				found = item
				return true, "", nil
			}
		}
		if c.justCreated(id) {
			return false, "not listed yet", nil
		}
		misses++
		if misses == 1 {
			return false, "not listed", nil
		}
		return false, "not listed", l.explainMiss(ctx, id, misses >= maxMisses)
	})
	return found, err
}

// explainMiss says why a list lacks the object, or returns nil to have it listed again.
func (l lookup[T]) explainMiss(ctx context.Context, id string, last bool) error {
	err := l.probe(ctx)
	if l.deleteAgain != nil && !hasCode(err, l.absent) {
		if !last {
			return nil
		}
		err = l.deleteAgain(ctx)
	}
	unclear := l.probeIsUnclear && (err == nil || isInvalid(err))
	switch {
	case hasCode(err, l.absent):
		return fmt.Errorf("%s %w", id, ErrNotFound)
	case err != nil && !unclear:
		return fmt.Errorf("%s %w: %w", id, ErrUnlisted, err)
	case !last:
		return nil
	case unclear:
		return fmt.Errorf("%s %w", id, ErrUnlisted)
	default:
		return fmt.Errorf("%s exists, but the cloud does not list it", id)
	}
}

func (c *Client) noteCreated(id string) { c.created.Store(id, time.Now()) }

// justCreated reports whether an object is so new that reads may not show it yet.
func (c *Client) justCreated(id string) bool {
	at, unseen := c.created.Load(id)
	return unseen && time.Since(at.(time.Time)) < readLag
}
