// Package memo lets the resources of one run share an answer, or take turns.
package memo

import (
	"context"
	"sync"
)

// Map keeps answers that do not change during a run. The zero value is ready to use.
type Map[K comparable, V any] struct {
	fetching Locks
	mu       sync.Mutex
	values   map[K]V
}

// Get returns the answer for a key. Callers that ask together share one fetch,
// and an error is not kept.
func (m *Map[K, V]) Get(ctx context.Context, key K, fetch func() (V, error)) (V, error) {
	value, known := m.peek(key)
	if known {
		return value, nil
	}
	unlock, err := m.fetching.lockKey(ctx, key)
	if err != nil {
		return value, err
	}
	defer unlock()
	value, known = m.peek(key)
	if known {
		return value, nil
	}
	value, err = fetch()
	if err != nil {
		return value, err
	}
	m.Put(key, value)
	return value, nil
}

// Put keeps an answer that has come without being asked for, such as in a list.
func (m *Map[K, V]) Put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[K]V{}
	}
	m.values[key] = value
}

func (m *Map[K, V]) peek(key K) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, known := m.values[key]
	return value, known
}

// Forget drops an answer, unless someone has already replaced the stale one.
func (m *Map[K, V]) Forget(key K, stale func(V) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, known := m.values[key]
	if known && stale(value) {
		delete(m.values, key)
	}
}
