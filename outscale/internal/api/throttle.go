package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// throttledInterval gives the 5 requests a second of Outscale's own SDK.
	throttledInterval = time.Second / 5
	// throttledFor is how long that pace is kept after the last throttled request.
	throttledFor = time.Minute
	// throttledPause spreads the repeats of a throttled request over four minutes.
	throttledPause = time.Second
)

// pacer spaces a client's requests out. Outscale does not publish its limits, so
// they go as fast as the user allows until the cloud throttles one.
type pacer struct {
	next     http.RoundTripper
	interval time.Duration

	throttled atomic.Pointer[time.Time]
	// turn is held by the request that goes next, and guards lastSent.
	turn     *semaphore.Weighted
	lastSent time.Time
}

// paced keeps to a number of requests a second, which is 0 for any.
func paced(perSecond int) func(http.RoundTripper) http.RoundTripper {
	return func(next http.RoundTripper) http.RoundTripper {
		p := &pacer{next: next, turn: semaphore.NewWeighted(1)}
		if perSecond > 0 {
			p.interval = time.Second / time.Duration(perSecond)
			p.lastSent = time.Now() // the process that made the plan may just have sent a request
		}
		return p
	}
}

func (p *pacer) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := p.awaitTurn(request.Context()); err != nil {
		return nil, err
	}
	reply, err := p.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if platformThrottles(reply) {
		// Any other 503 leaves a write's outcome open. This one turned it away, as a 429 does.
		reply.StatusCode = http.StatusTooManyRequests
	}
	if reply.StatusCode == http.StatusTooManyRequests {
		p.throttled.Store(new(time.Now()))
	}
	return reply, nil
}

func (p *pacer) awaitTurn(ctx context.Context) error {
	interval := p.interval
	if at := p.throttled.Load(); at != nil && time.Since(*at) < throttledFor {
		interval = max(interval, throttledInterval)
	}
	if interval == 0 {
		return nil
	}
	if err := p.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.turn.Release(1)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(time.Until(p.lastSent.Add(interval))):
		p.lastSent = time.Now()
		return nil
	}
}

func platformThrottles(reply *http.Response) bool {
	if reply.StatusCode != http.StatusServiceUnavailable {
		return false
	}
	body, _ := io.ReadAll(reply.Body) // it is in memory
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return newRefusal(reply.StatusCode, body).has(codePlatformBusy)
}
