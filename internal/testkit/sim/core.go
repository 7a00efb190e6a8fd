package sim

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// DefaultPace is how long one stage of asynchronous work takes.
const DefaultPace = 15 * time.Millisecond

// Core is the part of a simulator that no cloud's protocol shapes. Its lock
// also guards the cloud's own objects. The zero value is ready to use.
type Core struct {
	mu         sync.Mutex
	now        time.Time // while work runs, the time at which it fell due
	work       []work    // ordered by due time
	paces      map[Kind]time.Duration
	latency    time.Duration
	shuffle    bool
	identities Identity
	requests   []Request
	rules      []*Rule
}

type work struct {
	due time.Time
	run func()
}

// Do runs f under the lock, after all the work that has fallen due. Work runs
// only here, so a simulator has no goroutines of its own.
func (c *Core) Do(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for len(c.work) > 0 && !c.work[0].due.After(now) {
		c.runNext()
	}
	c.now = now
	f()
}

// Settle finishes all asynchronous work at once.
func (c *Core) Settle() {
	c.Do(func() {
		for len(c.work) > 0 {
			c.runNext()
		}
	})
}

// Busy reports whether any asynchronous work is under way.
func (c *Core) Busy() (busy bool) {
	c.Do(func() { busy = len(c.work) > 0 })
	return busy
}

func (c *Core) runNext() {
	next := c.work[0]
	c.work = c.work[1:]
	c.now = next.due
	next.run()
}

// SetPace sets how long each stage of work of the given kinds takes, or of
// every other kind if none is given.
func (c *Core) SetPace(pace time.Duration, kinds ...Kind) {
	if len(kinds) == 0 {
		kinds = []Kind{""}
	}
	c.Do(func() {
		if c.paces == nil {
			c.paces = map[Kind]time.Duration{}
		}
		for _, kind := range kinds {
			c.paces[kind] = pace
		}
	})
}

// SetLatency adds a delay to every request.
func (c *Core) SetLatency(latency time.Duration) { c.Do(func() { c.latency = latency }) }

// SetShuffle turns on the reordering of lists whose order a cloud does not promise.
func (c *Core) SetShuffle(on bool) { c.Do(func() { c.shuffle = on }) }

// The functions below are for the clouds, which call them under the lock.

// Later schedules the next stage of asynchronous work.
func (c *Core) Later(kind Kind, stage func()) {
	pace, ok := c.paces[kind]
	if !ok {
		if pace, ok = c.paces[""]; !ok {
			pace = DefaultPace
		}
	}
	due := c.now.Add(pace)
	at := len(c.work)
	for at > 0 && c.work[at-1].due.After(due) {
		at--
	}
	c.work = slices.Insert(c.work, at, work{due, stage})
}

// Now is the time for the cloud's timestamps.
func (c *Core) Now() time.Time { return c.now }

// NewIdentity returns the identity for a new disk.
func (c *Core) NewIdentity() Identity {
	c.identities++
	return c.identities
}

// Shuffle reorders a list in place if shuffling is on. The order follows from
// the number of requests so far, so it varies and can be reproduced.
func Shuffle[T any](c *Core, list []T) {
	if !c.shuffle {
		return
	}
	random := rand.New(rand.NewPCG(uint64(len(c.requests)), 1))
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}
