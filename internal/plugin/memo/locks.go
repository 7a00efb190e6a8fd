package memo

import (
	"context"
	"slices"
	"sync"
)

// Locks is a mutex for each key, for which waiting ends with the context. The zero value is ready to use.
type Locks struct{ held sync.Map }

// Lock takes several keys, always in the same order, and returns their release.
func (l *Locks) Lock(ctx context.Context, keys ...string) (unlock func(), err error) {
	var releases []func()
	unlock = func() {
		for _, release := range releases {
			release()
		}
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		release, err := l.lockKey(ctx, key)
		if err != nil {
			unlock()
			return nil, err
		}
		releases = append(releases, release)
	}
	return unlock, nil
}

func (l *Locks) lockKey(ctx context.Context, key any) (unlock func(), err error) {
	entry, _ := l.held.LoadOrStore(key, make(chan struct{}, 1))
	slot := entry.(chan struct{})
	select {
	case slot <- struct{}{}:
		return func() { <-slot }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
