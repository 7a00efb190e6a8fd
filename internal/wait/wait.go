// Package wait is the one waiter for all clouds.
package wait

import (
	"context"
	"fmt"
	"time"
)

const (
	// The pauses between polls grow with the time already waited, so that the
	// delay in noticing a result stays in proportion to the work's duration.
	// Until slowAfter they grow fast, which saves polls for long work.
	firstPause = 10 * time.Millisecond
	fastGrowth = 0.5
	slowAfter  = 20 * time.Second
	slowGrowth = 0.09
	maxPause   = 15 * time.Second
)

// Check polls once. It reports whether the result is there, or else what the
// cloud shows, such as "extending at 10 GiB". An error ends the wait.
type Check func(ctx context.Context) (done bool, status string, err error)

// Until polls at once and then at growing intervals, until check is done or
// fails or ctx ends. what completes "waiting for", as in "volume 1f3a to grow".
func Until(ctx context.Context, what string, check Check) error {
	start := time.Now()
	last := "no answer yet"
	for {
		done, status, err := check(ctx)
		switch {
		case err == nil && done:
			return nil
		case err == nil:
			last = status
		case ctx.Err() == nil:
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s after %s (last seen: %s): %w",
				what, time.Since(start).Round(100*time.Millisecond), last, context.Cause(ctx))
		case <-time.After(pause(time.Since(start))):
		}
	}
}

func pause(waited time.Duration) time.Duration {
	share := func(part float64, of time.Duration) time.Duration { return time.Duration(part * float64(of)) }
	if waited < slowAfter {
		return min(max(firstPause, share(fastGrowth, waited)), share(slowGrowth, slowAfter))
	}
	return min(share(slowGrowth, waited), maxPause)
}
