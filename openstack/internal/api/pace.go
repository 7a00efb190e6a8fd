package api

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

const (
	// paceSamples is how many waits must have ended before their lengths count.
	paceSamples = 8
	// longestQuiet bounds the time that is lost if the work has become faster.
	longestQuiet = 10 * time.Second
)

// pace spares the early polls of a kind of work whose polls cannot be joined. In a large
// apply, a wait sends none before the fastest of the last few was close to its end.
type pace struct {
	mu   sync.Mutex
	last []time.Duration
}

// spare wraps the check of a wait that begins now. succeeded is to be called if the work has.
func (p *pace) spare(check wait.Check) (spared wait.Check, succeeded func()) {
	start, quiet := time.Now(), p.quiet()
	spared = func(ctx context.Context) (bool, string, error) {
		if time.Since(start) < quiet {
			return false, "not asked yet, since others took longer", nil
		}
		return check(ctx)
	}
	return spared, func() { p.note(time.Since(start)) }
}

// quiet is shorter than any of the last waits, so that it follows work that gets faster.
func (p *pace) quiet() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.last) < paceSamples {
		return 0
	}
	const share = 0.7
	return min(time.Duration(share*float64(slices.Min(p.last))), longestQuiet)
}

func (p *pace) note(took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last = append(p.last[max(len(p.last)+1-paceSamples, 0):], took)
}
