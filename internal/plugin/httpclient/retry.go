package httpclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

const (
	firstBackoff  = 50 * time.Millisecond
	maxBackoff    = 4 * time.Second
	maxRetryAfter = 2 * time.Minute
)

// ErrOutcomeUnknown marks the error of a write that the cloud may have carried
// out: its reply was lost, garbled or a 5xx. See [Write].
var ErrOutcomeUnknown = errors.New("the request may have taken effect")

type repeatableKey struct{}

// Repeatable marks the requests made with the returned context as harmless to
// send twice: reads that travel by POST, and writes that are idempotent.
// GET and HEAD need no mark.
func Repeatable(ctx context.Context) context.Context {
	return context.WithValue(ctx, repeatableKey{}, true)
}

func repeatable(ctx context.Context) bool { return ctx.Value(repeatableKey{}) != nil }

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func retrying(once http.RoundTripper, options Options) http.RoundTripper {
	client := &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport:     once,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax: max(options.Retries, 0), RetryWaitMin: firstBackoff, RetryWaitMax: maxBackoff,
		CheckRetry: shouldRetry, Backoff: options.pause, ErrorHandler: retryablehttp.PassthroughErrorHandler,
		RequestLogHook: logRetry,
	}
	next := &retryablehttp.RoundTripper{Client: client}
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		if request.Method == http.MethodGet || request.Method == http.MethodHead {
			request = request.WithContext(Repeatable(request.Context()))
		}
		if repeatable(request.Context()) && wait.OutlastsOutages(request.Context()) {
			return outlast(next, request)
		}
		reply, err := next.RoundTrip(request.WithContext(request.Context()))
		if repeatable(request.Context()) {
			return reply, err
		}
		if err == nil && serverFault(reply) {
			defer reply.Body.Close()
			return nil, fmt.Errorf("%s (%w)", describe(reply), ErrOutcomeUnknown)
		}
		if err != nil && !neverSent(err) {
			return nil, fmt.Errorf("%w (%w)", err, ErrOutcomeUnknown)
		}
		return reply, err
	})
}

// logRetry names the request as an attempt's own line does, which holds the reason.
func logRetry(_ retryablehttp.Logger, request *http.Request, retry int) {
	if retry > 0 {
		tflog.Debug(request.Context(), "Retrying an API request", map[string]any{
			"method": request.Method, "host": request.URL.Host, "path": request.URL.Path, "retry": retry,
		})
	}
}

func shouldRetry(ctx context.Context, reply *http.Response, err error) (bool, error) {
	var certificate *tls.CertificateVerificationError
	switch {
	case ctx.Err() != nil:
		return false, context.Cause(ctx)
	case errors.As(err, &certificate), errors.Is(err, errTooLarge):
		return false, nil
	case err != nil:
		return repeatable(ctx) || neverSent(err), nil
	default:
		// A throttled request was turned away before any work.
		return reply.StatusCode == http.StatusTooManyRequests || serverFault(reply) && repeatable(ctx), nil
	}
}

func serverFault(reply *http.Response) bool {
	return reply.StatusCode >= 500 && reply.StatusCode != http.StatusNotImplemented
}

func neverSent(err error) bool {
	var op *net.OpError
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &op) && op.Op == "dial" || errors.As(err, &certificate)
}

// backoff honours Retry-After, and otherwise doubles. Jitter keeps resources
// that were throttled together from coming back together.
func backoff(first, limit time.Duration, attempt int, reply *http.Response) time.Duration {
	pause := retryablehttp.DefaultBackoff(first, limit, attempt, reply)
	if pause < 0 || pause > maxRetryAfter { // it is negative after an overflow
		pause = maxRetryAfter
	}
	return pause + rand.N(pause/4+firstBackoff)
}

// pause is [backoff] with the cloud's own pauses after a throttled request.
func (o Options) pause(first, limit time.Duration, attempt int, reply *http.Response) time.Duration {
	if o.ThrottledPause > 0 && reply != nil && reply.StatusCode == http.StatusTooManyRequests {
		first, limit = o.ThrottledPause, maxRetryAfter
	}
	return backoff(first, limit, attempt, reply)
}

// describe gives a reply's status and the start of its body, which holds the cloud's reason.
func describe(reply *http.Response) string {
	start, _ := io.ReadAll(io.LimitReader(reply.Body, 500)) // the body is in memory
	return fmt.Sprintf("%s: %s", reply.Status, bytes.TrimSpace(start))
}
