package api

import (
	"context"
	"slices"
	"sync"
)

// locks is a mutex for each key, for which waiting ends with the context.
type locks struct{ held sync.Map }

// lock takes several keys, always in the same order, and returns their release.
func (l *locks) lock(ctx context.Context, keys ...string) (unlock func(), err error) {
	var releases []func()
	unlock = func() {
		for _, release := range releases {
			release()
		}
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		release, err := l.one(ctx, key)
		if err != nil {
			unlock()
			return nil, err
		}
		releases = append(releases, release)
	}
	return unlock, nil
}

func (l *locks) one(ctx context.Context, key any) (unlock func(), err error) {
	entry, _ := l.held.LoadOrStore(key, make(chan struct{}, 1))
	slot := entry.(chan struct{})
	select {
	case slot <- struct{}{}:
		return func() { <-slot }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// memo keeps answers for the run. Callers that ask together share one fetch, and
// an error is not kept.
type memo[K comparable, V any] struct {
	fetching locks
	mu       sync.Mutex
	values   map[K]V
}

func (m *memo[K, V]) get(ctx context.Context, key K, fetch func() (V, error)) (V, error) {
	value, known := m.peek(key)
	if known {
		return value, nil
	}
	unlock, err := m.fetching.one(ctx, key)
	if err != nil {
		return value, err
	}
	defer unlock()
	if value, known = m.peek(key); known {
		return value, nil
	}
	if value, err = fetch(); err != nil {
		return value, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[K]V{}
	}
	m.values[key] = value
	return value, nil
}

func (m *memo[K, V]) peek(key K) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, known := m.values[key]
	return value, known
}

// forget drops an answer, unless someone has already replaced the stale one.
func (m *memo[K, V]) forget(key K, stale func(V) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if value, known := m.values[key]; known && stale(value) {
		delete(m.values, key)
	}
}
