package api

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/memo"
)

// sharedReads is what lets the resources of one run share requests.
type sharedReads struct {
	vms    fleet.Batch[packedVM]
	images fleet.Batch[Image]
	// seen holds the last answer to each read, until the client first writes.
	seen    sync.Map
	wrote   atomic.Bool
	asking  memo.Locks
	version memo.Map[struct{}, []int]
}

type purposeKey struct{}

type purpose int

const (
	refreshing purpose = iota + 1
	planning
)

// ForRefresh marks reads that are never joined, since they are what checks a list's answer.
func ForRefresh(ctx context.Context) context.Context {
	return context.WithValue(ctx, purposeKey{}, refreshing)
}

// ForPlan marks reads of VMs and images that may go by what this client has read before,
// such as in the refresh, provided that it has written nothing.
func ForPlan(ctx context.Context) context.Context {
	return context.WithValue(ctx, purposeKey{}, planning)
}

// ForgetReads makes the next reads of a plan ask oned.
func (c *Client) ForgetReads() { c.shared.seen.Clear() }

func (c *Client) noteWrite() {
	if !c.shared.wrote.Swap(true) {
		c.ForgetReads()
	}
}

// remembered makes a read, unless a plan can go by the last answer. The result is shared.
func remembered[T any](ctx context.Context, c *Client, key string, fetch func() (T, error)) (value T, err error) {
	if c.shared.wrote.Load() {
		return fetch()
	}
	if ctx.Value(purposeKey{}) == planning {
		unlock, err := c.shared.asking.Lock(ctx, key)
		if err != nil {
			return value, err
		}
		defer unlock()
		if seen, known := c.shared.seen.Load(key); known {
			return seen.(T), nil
		}
	}
	if value, err = fetch(); err != nil {
		c.shared.seen.Delete(key)
		return value, err
	}
	c.shared.seen.Store(key, value)
	return value, nil
}

// joined returns an object if a request that many resources share has it.
func joined[T identified](
	ctx context.Context, batch *fleet.Batch[T], id int, many func(context.Context, []int) ([]T, error),
) (object T, found bool) {
	if ctx.Value(purposeKey{}) == refreshing {
		return object, false
	}
	return batch.Find(ctx, strconv.Itoa(id), func(ctx context.Context, texts []string) (map[string]T, error) {
		ids := make([]int, len(texts))
		for i, text := range texts {
			ids[i] = number(text)
		}
		slices.Sort(ids)
		objects := map[string]T{}
		for part := range slices.Chunk(ids, maxPage) {
			listed, err := many(ctx, part)
			if err != nil {
				return nil, err
			}
			for _, object := range listed {
				objects[object.identity()] = object
			}
		}
		return objects, nil
	})
}

// imagesAmong reads the densest range of some sorted ids, since oned has no call for a set of images.
func (c *Client) imagesAmong(ctx context.Context, ids []int) ([]Image, error) {
	// About so many listed images cost oned as much as one read.
	const widestGap = 25
	var best []int
	for start, i := 0, 1; i <= len(ids); i++ {
		if i < len(ids) && ids[i]-ids[i-1] <= widestGap {
			continue
		}
		if i-start > len(best) {
			best = ids[start:i]
		}
		start = i
	}
	if len(best) < 2 {
		return nil, nil
	}
	return c.imagePool(ctx, Anyone, best[0], best[len(best)-1])
}
