package httpclient

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// maxQuiet bounds how long one request's 429 holds back the others, whose limit may be another.
const maxQuiet = 10 * time.Second

// quietHosts holds back all requests to a host that has answered 429 with Retry-After.
// Otherwise the other resources of a large apply would keep the limit exceeded.
type quietHosts struct {
	mu    sync.Mutex
	until map[string]time.Time
}

func (q *quietHosts) note(host string, reply *http.Response) {
	if reply.StatusCode != http.StatusTooManyRequests {
		return
	}
	// With no backoff of its own, this is the header's time, or 0 without one.
	until := time.Now().Add(min(retryablehttp.DefaultBackoff(0, 0, 0, reply), maxQuiet))
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.until == nil {
		q.until = map[string]time.Time{}
	}
	if until.After(q.until[host]) {
		q.until[host] = until
	}
}

func (q *quietHosts) await(ctx context.Context, host string) error {
	for ctx.Err() == nil {
		q.mu.Lock()
		left := time.Until(q.until[host])
		q.mu.Unlock()
		if left <= 0 {
			return nil
		}
		sleep(ctx, left)
	}
	return context.Cause(ctx)
}
