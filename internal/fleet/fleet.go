// Package fleet answers the refresh of many resources from a few lists.
//
// Terraform refreshes ten resources at a time and never says what comes next, so
// joining the reads under way saves little. Instead, once a refresh has shown
// that it is about more than a few resources, a read lists ahead. Lists grow in
// proportion to the reads so far, so a small configuration in a large account
// never pays for the account.
//
// A list only ever says that an object exists. Whatever it lacks, and whenever
// it fails, the caller asks the cloud directly.
package fleet

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

const (
	// fewResources is how many resources are read one by one before any list.
	fewResources = 3
	// itemsPerRead is about how many listed objects cost a cloud as much as one read.
	itemsPerRead     = 25
	minPage, maxPage = 100, 1000
	// maxItems bounds the memory that one kind of object takes.
	maxItems = 20_000
)

// Refresh holds what has been listed in one refresh. It must be dropped before
// any write. The zero value is ready to use.
type Refresh struct {
	resources atomic.Int64
	lists     sync.Map // a *list[T] for each key
}

type refreshKey struct{}

// Join returns the context in which to refresh one more resource.
func (r *Refresh) Join(ctx context.Context) context.Context {
	if r.resources.Add(1) <= fewResources {
		return ctx
	}
	return context.WithValue(ctx, refreshKey{}, r)
}

// Alone returns a context whose reads are never answered from a list.
func Alone(ctx context.Context) context.Context { return context.WithValue(ctx, refreshKey{}, nil) }

// Page lists about limit objects, by id, from a cursor that is empty at first.
// It returns an empty cursor after the last page.
type Page[T any] func(ctx context.Context, cursor string, limit int) (objects map[string]T, next string, err error)

type list[T any] struct {
	asked   atomic.Int64
	objects sync.Map
	// turn guards the rest, and is held while a page is read.
	turn   *semaphore.Weighted
	listed int
	cursor string
	ended  bool
}

// Find returns an object from the lists of the refresh that ctx belongs to, if
// there is one and they have it. key tells one kind of object on one connection
// from all others. The object is shared, and must not be changed.
func Find[T any](ctx context.Context, key any, id string, page Page[T]) (object T, found bool) {
	refresh, ok := ctx.Value(refreshKey{}).(*Refresh)
	if !ok {
		return object, false
	}
	stored, ok := refresh.lists.Load(key)
	if !ok {
		stored, _ = refresh.lists.LoadOrStore(key, &list[T]{turn: semaphore.NewWeighted(1)})
	}
	l := stored.(*list[T])
	l.asked.Add(1)
	for more := true; ; more = l.extend(ctx, id, page) {
		if listed, ok := l.objects.Load(id); ok {
			return listed.(T), true
		}
		if !more {
			return object, false
		}
	}
}

// extend reads one more page, unless id has turned up meanwhile or no more are due.
func (l *list[T]) extend(ctx context.Context, id string, page Page[T]) (more bool) {
	if l.turn.Acquire(ctx, 1) != nil {
		return false
	}
	defer l.turn.Release(1)
	due := min((fewResources+int(l.asked.Load()))*itemsPerRead, maxItems) - l.listed
	if _, has := l.objects.Load(id); has || l.ended || due <= 0 {
		return false
	}
	limit := min(max(due, minPage), maxPage)
	objects, next, err := page(Alone(ctx), l.cursor, limit)
	l.listed += max(len(objects), 1)
	l.cursor, l.ended = next, err != nil || next == "" || len(objects) == 0
	if err == nil {
		for id, object := range objects {
			l.objects.Store(id, object)
		}
	}
	return true
}
