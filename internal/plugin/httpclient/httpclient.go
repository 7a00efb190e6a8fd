// Package httpclient builds the HTTP client that every cloud uses. It verifies
// TLS, bounds the time, size and number of requests, repeats what is safe to
// repeat, and follows no redirect to another host.
package httpclient

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hashicorp/go-cleanhttp"
	"golang.org/x/sync/semaphore"
)

// Options describes one cloud's API. Zero values are sound defaults.
type Options struct {
	TLS *tls.Config
	// Concurrency bounds the requests in flight; the default is 16.
	Concurrency int
	// Retries is how often a request is repeated; the default is 8, and a negative number is none.
	Retries int
	// ThrottledPause, if set, is the first pause after a 429 without Retry-After.
	// It doubles with each repeat, up to two minutes.
	ThrottledPause time.Duration
	// Sign, if set, finishes each attempt just before it is sent.
	Sign func(*http.Request) error
	// WellFormed, if set, says whether a successful reply's body is whole. One
	// that is not counts as a lost reply.
	WellFormed func(reply *http.Response, body []byte) bool
	// Wrap, if set, goes around each attempt. Time spent in it does not count against the attempt's limit.
	Wrap func(attempt http.RoundTripper) http.RoundTripper
}

// New returns a client for one cloud.
func New(options Options) *http.Client {
	if options.Concurrency == 0 {
		options.Concurrency = 16
	}
	if options.Retries == 0 {
		options.Retries = 8
	}
	base := cleanhttp.DefaultPooledTransport()
	base.TLSClientConfig = options.TLS
	base.MaxIdleConnsPerHost = options.Concurrency
	var once http.RoundTripper = &attempt{Options: options, next: base, slots: semaphore.NewWeighted(int64(options.Concurrency))}
	if options.Wrap != nil {
		once = options.Wrap(once)
	}
	return &http.Client{Transport: retrying(once, options), CheckRedirect: sameHostOnly}
}

// sameHostOnly keeps credentials, which travel in headers and bodies alike, on
// the host that the user named.
func sameHostOnly(next *http.Request, via []*http.Request) error {
	if from := via[0].URL; next.URL.Host != from.Host || next.URL.Scheme != from.Scheme {
		return fmt.Errorf("%s redirects to %s://%s, and credentials never follow a redirect to another host; use that endpoint if it is the right one",
			from.Host, next.URL.Scheme, next.URL.Host)
	}
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	return nil
}
