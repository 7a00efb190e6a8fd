// Package fleet answers the refresh of many resources from a few lists.
//
// Terraform refreshes ten resources at a time and never says what comes next, so
// joining the reads under way saves little. Instead, once a refresh has shown
// that it is about more than a few resources, a read lists ahead. Lists grow in
// proportion to the reads so far, so a small configuration in a large account
// never pays for the account.
//
// A list only ever confirms state. Clouds answer lists on a best effort: Nova
// leaves out a server's volumes if their cell is slow. So whatever a list lacks,
// whenever it fails, and whenever it shows any change, the cloud is asked directly.
package fleet

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// fewResources is how many resources are read one by one before any list.
	fewResources = 5
	// itemsPerRead is about how many listed objects cost a cloud as much as one read.
	itemsPerRead = 25
	minPage      = 100
	maxPage      = 1000
	// maxItems bounds the memory that one kind of object takes. It has room for the volumes of 10,000 VMs.
	maxItems = 50_000
	// pageLimit leaves a refresh the time to ask directly, in an account that is
	// too large for its cloud to list.
	pageLimit = 15 * time.Second
)

// Refresh holds what has been listed in one refresh. It must be dropped before
// any write. The zero value is ready to use.
type Refresh struct {
	resources atomic.Int64
	lists     sync.Map // a *list[T] for each kind
}

// resourceRead is one resource's part in a refresh.
type resourceRead struct {
	*Refresh
	usedList atomic.Bool
	asked    sync.Map
}

type resourceReadKey struct{}

// Read refreshes one more resource, once or twice. read returns a check of whether
// it found the resource as state has it. A nil Refresh lists nothing.
func (r *Refresh) Read(ctx context.Context, read func(context.Context) (unchanged func() bool)) {
	if r != nil && r.resources.Add(1) > fewResources {
		current := &resourceRead{Refresh: r}
		unchanged := read(context.WithValue(ctx, resourceReadKey{}, current))
		if !current.usedList.Load() || unchanged() {
			return
		}
	}
	read(ctx)
}

// Page lists about limit objects from a cursor that is empty at first. It
// returns an empty cursor after the last page.
type Page[T any] func(ctx context.Context, cursor string, limit int) (objects []T, next string, err error)

// kind tells one type of object on one connection from all others.
type kind[T any] struct{ connection any }

type list[T any] struct {
	asked   atomic.Int64
	objects sync.Map
	// paging guards the rest, and is held while a page is read.
	paging *semaphore.Weighted
	listed int
	cursor string
	ended  bool
}

// Find returns an object from the lists of the refresh that ctx belongs to, if
// there is one and they have it. The object is shared, and must not be changed.
func Find[T any](
	ctx context.Context, connection any, id string, idOf func(T) string, page Page[T],
) (object T, found bool) {
	current, ok := ctx.Value(resourceReadKey{}).(*resourceRead)
	if !ok {
		return object, false
	}
	// Whoever asks twice is waiting for a change, which no list will show.
	if _, again := current.asked.LoadOrStore([2]any{kind[T]{connection}, id}, true); again {
		return object, false
	}
	stored, _ := current.lists.LoadOrStore(kind[T]{connection}, &list[T]{paging: semaphore.NewWeighted(1)})
	l := stored.(*list[T])
	l.asked.Add(1)
	more := true
	for {
		if listed, ok := l.objects.Load(id); ok {
			current.usedList.Store(true)
			return listed.(T), true
		}
		if !more {
			return object, false
		}
		more = l.extend(ctx, id, idOf, page)
	}
}

// extend reads one more page, unless id has turned up meanwhile or no more are due.
func (l *list[T]) extend(ctx context.Context, id string, idOf func(T) string, page Page[T]) (more bool) {
	if l.paging.Acquire(ctx, 1) != nil {
		return false
	}
	defer l.paging.Release(1)
	due := min((fewResources+int(l.asked.Load()))*itemsPerRead, maxItems) - l.listed
	_, has := l.objects.Load(id)
	if has || l.ended || due <= 0 {
		return false
	}
	// A page doubles the list, so that a fleet takes few pages and at most twice what is due.
	limit := min(max(due, l.listed, minPage), maxPage)
	ctx, cancel := context.WithTimeout(ctx, pageLimit)
	defer cancel()
	objects, next, err := page(ctx, l.cursor, limit)
	l.listed += max(len(objects), 1)
	l.cursor = next
	l.ended = err != nil || next == "" || len(objects) == 0
	if err == nil {
		for _, object := range objects {
			l.objects.Store(idOf(object), object)
		}
	}
	return true
}
