package httpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	"golang.org/x/sync/semaphore"
)

// MaxReply is the size of the largest reply that is read, in bytes.
const MaxReply = 32 << 20

// attemptLimit bounds one attempt, the reply's body included.
const attemptLimit = time.Minute

var (
	errTooLarge = fmt.Errorf("the reply is larger than the limit of %d MiB", MaxReply>>20)
	errGarbled  = errors.New("the reply is cut short or garbled")
)

type networkKey struct{}

// WithNetwork sends the requests made with the returned context through network
// and no socket, so that tests can run the provider on a virtual clock.
func WithNetwork(ctx context.Context, network http.RoundTripper) context.Context {
	return context.WithValue(ctx, networkKey{}, network)
}

// attempt sends a request once and reads the whole reply, so that a reply that
// breaks off fails here, where it can be repeated.
type attempt struct {
	Options
	next  http.RoundTripper
	slots *semaphore.Weighted
	quiet quietHosts
}

func (a *attempt) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if err := a.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer a.slots.Release(1)
	if err := a.quiet.await(ctx, request.URL.Host); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, attemptLimit, fmt.Errorf("no reply within %s", attemptLimit))
	defer cancel()
	request = request.Clone(ctx)
	if a.Sign != nil {
		if err := a.Sign(request); err != nil {
			return nil, err
		}
	}

	start := time.Now()
	next, ok := ctx.Value(networkKey{}).(http.RoundTripper)
	if !ok {
		next = a.next
	}
	reply, err := next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	a.quiet.note(request.URL.Host, reply)
	body, err := io.ReadAll(io.LimitReader(reply.Body, MaxReply+1))
	// Headers, queries and bodies can hold secrets, so none is ever logged.
	tflog.Debug(ctx, "API request", map[string]any{
		"method": request.Method, "host": request.URL.Host, "path": request.URL.Path,
		"status": reply.StatusCode, "bytes": len(body), "took": time.Since(start).String(),
	})
	switch {
	case err != nil:
		return nil, err
	case len(body) > MaxReply:
		return nil, errTooLarge
	case reply.StatusCode/100 == 2 && a.WellFormed != nil && !a.WellFormed(reply, body):
		return nil, errGarbled
	}
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return reply, nil
}
