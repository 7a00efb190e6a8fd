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

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// outlast sends a request that is safe to repeat until it is answered or its context ends.
func outlast(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	var lastFailure error
	for {
		attempt := request.Clone(ctx)
		if request.Body != nil {
			attempt.Body = io.NopCloser(bytes.NewReader(body))
		}
		reply, err := next.RoundTrip(attempt)
		again, ended := shouldRetry(ctx, reply, err)
		if ended != nil && lastFailure != nil {
			return nil, fmt.Errorf("%w (%v): %w", wait.ErrOutage, lastFailure, ended) //nolint:errorlint // the failure is only told
		}
		if !again {
			return reply, err
		}
		lastFailure = err
		if err == nil {
			lastFailure = errors.New(describe(reply))
			reply.Body.Close()
		}
		tflog.Warn(ctx, "Waiting out an outage", map[string]any{"host": request.URL.Host, "path": request.URL.Path})
		sleep(ctx, backoff(maxBackoff, maxBackoff, 0, reply))
	}
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
