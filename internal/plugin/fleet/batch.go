package fleet

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

const (
	// crowd is how many objects must be read at about the same time before their reads are joined.
	crowd = 8
	// crowdMemory is how long a read counts toward a crowd. It outlasts the longest pause of a wait.
	crowdMemory = 20 * time.Second
	// linger is how long a round waits for more reads to join it. A round of polls alone
	// waits for as long as all of them can.
	linger = 40 * time.Millisecond
)

// Batch joins the reads of one kind of object that many resources make during an apply, their
// polls above all. The zero value is ready to use.
//
// An answer always comes from a request that was sent after the read was asked for, so it can
// confirm an earlier write. Whatever a joint request lacks is asked for directly.
type Batch[T any] struct {
	mu sync.Mutex
	// asked holds when each object was last read.
	asked map[string]time.Time
	// open is the round that has not been sent yet.
	open *round[T]
}

type round[T any] struct {
	ids     map[string]bool
	objects map[string]T
	done    chan struct{}
	// timer fires at due, when the round is sent.
	due   time.Time
	timer *time.Timer
}

// Many reads several objects in as few requests as it can. It may leave out any of them.
type Many[T any] func(ctx context.Context, ids []string) (map[string]T, error)

// Find returns an object if a joint request has it. Otherwise the caller reads it directly.
// The object is shared, and must not be changed.
func (b *Batch[T]) Find(ctx context.Context, id string, many Many[T]) (object T, found bool) {
	r, leads := b.join(id, max(linger, time.Until(wait.AnswerBy(ctx))))
	if r == nil {
		return object, false
	}
	if leads {
		b.send(ctx, r, many)
	}
	select {
	case <-r.done:
		object, found = r.objects[id]
	case <-ctx.Done():
	}
	return object, found
}

// join returns the round for a read, or nil if there is no crowd.
func (b *Batch[T]) join(id string, patience time.Duration) (r *round[T], leads bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.asked == nil {
		b.asked = map[string]time.Time{}
	}
	b.asked[id] = time.Now()
	due := time.Now().Add(patience)
	if b.open == nil {
		maps.DeleteFunc(b.asked, func(_ string, at time.Time) bool { return time.Since(at) > crowdMemory })
		if len(b.asked) < crowd {
			return nil, false
		}
		b.open, leads = &round[T]{ids: map[string]bool{}, done: make(chan struct{})}, true
		b.open.due, b.open.timer = due, time.NewTimer(patience)
	} else if due.Before(b.open.due) {
		b.open.due = due
		b.open.timer.Reset(patience)
	}
	b.open.ids[id] = true
	return b.open, leads
}

func (b *Batch[T]) send(ctx context.Context, r *round[T], many Many[T]) {
	defer close(r.done)
	select {
	case <-r.timer.C:
	case <-ctx.Done():
	}
	b.mu.Lock()
	b.open = nil
	b.mu.Unlock()
	if len(r.ids) == 1 {
		return // a direct read costs no more, and its "not found" counts
	}
	ctx, cancel := context.WithTimeout(ctx, pageLimit)
	defer cancel()
	if objects, err := many(ctx, slices.Sorted(maps.Keys(r.ids))); err == nil {
		r.objects = objects
	}
}
