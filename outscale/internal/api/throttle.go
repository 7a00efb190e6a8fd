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
	// While longQueue requests wait for their turn, reads are gathered for as long as gatherTurns requests take.
	longQueue   = 4
	gatherTurns = 10
)

// pacer spaces a client's requests out. Outscale does not publish its limits, so
// they go as fast as the user allows until the cloud throttles one.
type pacer struct {
	next     http.RoundTripper
	interval time.Duration

	throttled atomic.Pointer[time.Time]
	waiting   atomic.Int64
	// queue is where a request waits before it may ask for the turn, unless it is [aheadOfQueue].
	queue *semaphore.Weighted
	// turn is held by the request that goes next, and guards lastSent.
	turn     *semaphore.Weighted
	lastSent time.Time
}

// newPacer keeps to a number of requests a second, which is 0 for any.
func newPacer(perSecond int) *pacer {
	p := &pacer{turn: semaphore.NewWeighted(1), queue: semaphore.NewWeighted(1)}
	if perSecond > 0 {
		p.interval = time.Second / time.Duration(perSecond)
		p.lastSent = time.Now() // the process that made the plan may just have sent a request
	}
	return p
}

func (p *pacer) wrap(next http.RoundTripper) http.RoundTripper {
	p.next = next
	return p
}

type aheadKey struct{}

// aheadOfQueue is for a request that many resources wait for. If it ran out
// of time in the queue, each of them would add a request of its own.
func aheadOfQueue(ctx context.Context) context.Context {
	return context.WithValue(ctx, aheadKey{}, true)
}

// gather holds a read back while requests are queueing, and lets it go together with the others
// so that they can be joined. The queue hands out its replies too far apart for that.
func (p *pacer) gather(ctx context.Context) {
	if p.waiting.Load() < longQueue {
		return
	}
	period := gatherTurns * p.pace()
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(time.Now().Truncate(period).Add(period))):
	}
}

// pace returns the time between two requests.
func (p *pacer) pace() time.Duration {
	if at := p.throttled.Load(); at != nil && time.Since(*at) < throttledFor {
		return max(p.interval, throttledInterval)
	}
	return p.interval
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
	interval := p.pace()
	if interval == 0 {
		return nil
	}
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	if ctx.Value(aheadKey{}) == nil {
		if err := p.queue.Acquire(ctx, 1); err != nil {
			return err
		}
		defer p.queue.Release(1)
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
