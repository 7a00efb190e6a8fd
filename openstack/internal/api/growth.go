package api

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/memo"
)

// growth is the volumes of the same servers that grow together. Nova handles each volume's event by
// itself and records one action for it, which does not name the volume. So a growth is confirmed as
// a whole, by as many new actions as it has volumes, and a server has one growth at a time.
type growth struct {
	guests []string
	// watches is read, and the servers are locked, before the first write.
	watches memo.Map[struct{}, []watch]
	unlock  func()
	// outcomes is by server.
	outcomes memo.Map[string, error]

	// The lock of [growths] guards the rest. Only members changes after pastCinder is closed.
	members, inCinder int
	// grown holds Cinder's request by volume. failed counts the writes that may or may not lead to an action.
	grown      map[string]string
	failed     int
	pastCinder chan struct{}
}

// growths holds those that a volume can still join.
type growths struct {
	mu   sync.Mutex
	open map[string]*growth
}

func (all *growths) join(guests []string) *growth {
	all.mu.Lock()
	defer all.mu.Unlock()
	key := strings.Join(slices.Sorted(slices.Values(guests)), " ")
	g := all.open[key]
	if g == nil {
		g = &growth{guests: guests, grown: map[string]string{}, pastCinder: make(chan struct{})}
		if all.open == nil {
			all.open = map[string]*growth{}
		}
		all.open[key] = g
	}
	g.members++
	g.inCinder++
	return g
}

// leaveCinder ends Cinder's part for one volume. No other joins from then on, so that no wait is without end.
func (all *growths) leaveCinder(g *growth, volumeID, requestID string, grown bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.open, func(_ string, open *growth) bool { return open == g })
	if grown {
		g.grown[volumeID] = requestID
	} else {
		g.failed++
	}
	if g.inCinder--; g.inCinder == 0 {
		close(g.pastCinder)
	}
}

func (all *growths) leave(g *growth) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if g.members--; g.members == 0 && g.unlock != nil {
		g.unlock()
	}
}

// extendWith does Cinder's part for one volume of a growth.
func (c *Client) extendWith(ctx context.Context, g *growth, volume Volume, gib int) (watches []watch, err error) {
	var requestID string
	var grown bool
	defer func() { c.growths.leaveCinder(g, volume.ID, requestID, grown) }()
	watches, err = g.watches.Get(ctx, struct{}{}, func() (_ []watch, err error) {
		if g.unlock == nil {
			if g.unlock, err = c.locks.Lock(ctx, g.guests...); err != nil {
				return nil, err
			}
		}
		return c.watchGuests(ctx, g.guests)
	})
	if err == nil {
		requestID, err = c.extend(ctx, volume, gib, offlineAdvice)
	}
	grown = err == nil
	return watches, err
}

// outcome waits for Nova's part of a growth on one server, once for all its volumes.
func (c *Client) outcome(ctx context.Context, g *growth, w watch) error {
	select {
	case <-g.pastCinder:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	outcome, err := g.outcomes.Get(ctx, w.server, func() (outcome, err error) {
		if outcome = c.awaitGuest(ctx, g, w); ctx.Err() != nil && outcome != nil {
			return nil, outcome // another volume may have more time
		}
		return outcome, nil
	})
	if err != nil {
		return err
	}
	return outcome
}
