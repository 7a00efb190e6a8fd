package httpclient_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func send(ctx context.Context, client *http.Client, method, url string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader("secret"))
	if err != nil {
		return 0, err
	}
	reply, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	return reply.StatusCode, reply.Body.Close()
}

func TestOnlyWhatIsSafeIsRepeated(t *testing.T) {
	faults := map[string]http.HandlerFunc{
		"5xx": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "the database is down", http.StatusBadGateway)
		},
		"429":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		"403":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		"lost":    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"garbled": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"id":`) },
	}
	for _, c := range []struct {
		fault, call string
		requests    int32
		unknown     bool
	}{
		{"5xx", "read", 2, false}, {"lost", "read", 2, false}, {"garbled", "read", 2, false}, {"403", "read", 1, false},
		{"5xx", "marked", 2, false}, {"lost", "marked", 2, false},
		{"5xx", "write", 1, true}, {"lost", "write", 1, true}, {"garbled", "write", 1, true}, {"429", "write", 2, false}, {"403", "write", 1, false},
	} {
		t.Run(c.call+" "+c.fault, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); string(body) != "secret" {
					t.Errorf("the body is %q", body)
				}
				if requests.Add(1) == 1 {
					faults[c.fault](w, r)
				} else {
					_, _ = io.WriteString(w, "{}")
				}
			})
			ctx, method := t.Context(), http.MethodPost
			switch c.call {
			case "read":
				method = http.MethodGet
			case "marked":
				ctx = httpclient.Repeatable(ctx)
			}
			client := httpclient.New(httpclient.Options{WellFormed: func(_ *http.Response, body []byte) bool { return json.Valid(body) }})
			_, err := send(ctx, client, method, url)
			if requests.Load() != c.requests || errors.Is(err, httpclient.ErrOutcomeUnknown) != c.unknown || err != nil && !c.unknown {
				t.Errorf("got %d requests and %v", requests.Load(), err)
			}
		})
	}
}

func TestAnAbsurdRetryAfterIsCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := httpclient.WithNetwork(t.Context(), sim.Network{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "9999999999")
			w.WriteHeader(http.StatusTooManyRequests)
		})})
		start := time.Now()
		_, err := send(ctx, httpclient.New(httpclient.Options{Retries: 1}), http.MethodGet, "http://127.0.0.1:1")
		if waited := time.Since(start); err != nil || waited < 2*time.Minute || waited > 3*time.Minute {
			t.Errorf("got %v after %s of virtual time", err, waited)
		}
	})
}

func TestRetriesEnd(t *testing.T) {
	var requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	status, err := send(t.Context(), httpclient.New(httpclient.Options{Retries: 3}), http.MethodGet, url)
	if status != http.StatusTooManyRequests || err != nil || requests.Load() != 4 {
		t.Errorf("got %d and %v after %d requests", status, err, requests.Load())
	}
}

func TestCredentialsFollowNoRedirectToAnotherHost(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the other host was reached") })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if target := map[string]string{"/away": other, "/here": "/there"}[r.URL.Path]; target != "" {
			http.Redirect(w, r, target, http.StatusTemporaryRedirect)
		}
	})
	client := httpclient.New(httpclient.Options{})
	if _, err := send(t.Context(), client, http.MethodPost, url+"/away"); err == nil || !strings.Contains(err.Error(), "another host") {
		t.Errorf("got %v", err)
	}
	if status, err := send(t.Context(), client, http.MethodPost, url+"/here"); status != http.StatusOK {
		t.Errorf("a redirect within the host gives %d, %v", status, err)
	}
}

func TestTLSIsVerified(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the request was sent") }))
	defer server.Close()
	_, err := send(t.Context(), httpclient.New(httpclient.Options{}), http.MethodPost, server.URL)
	if err == nil || !strings.Contains(err.Error(), "certificate") || errors.Is(err, httpclient.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
}

func TestEndlessReplyIsRefused(t *testing.T) {
	var requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		chunk := make([]byte, 1<<20)
		for range 4 * httpclient.MaxReply / len(chunk) {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
		t.Error("the client read it all")
	})
	_, err := send(t.Context(), httpclient.New(httpclient.Options{}), http.MethodGet, url)
	if err == nil || !strings.Contains(err.Error(), "32 MiB") || requests.Load() != 1 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestWriteIsLookedUpBeforeItIsRepeated(t *testing.T) {
	unknown, refused := httpclient.ErrOutcomeUnknown, errors.New("refused")
	for _, c := range []struct {
		name     string
		replies  []error
		happened []bool
		want     error
	}{
		{"success", []error{nil}, nil, nil},
		{"refusal", []error{refused}, nil, refused},
		{"reply lost after the work", []error{unknown}, []bool{true}, nil},
		{"failure before the work", []error{unknown, nil}, []bool{false}, nil},
		{"first try lands late", []error{unknown, refused}, []bool{false, true}, nil},
		{"never works", []error{unknown, unknown, unknown, unknown}, []bool{false, false, false, false}, unknown},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			sent, looked := 0, 0
			err := httpclient.Write(t.Context(),
				func(context.Context) error { sent++; return c.replies[sent-1] },
				func(context.Context) (bool, error) { looked++; return c.happened[looked-1], nil })
			if !errors.Is(err, c.want) || sent != len(c.replies) || looked != len(c.happened) {
				t.Errorf("got %v after %d tries and %d lookups", err, sent, looked)
			}
		})
	}
}

// A gateway gives up on a slow cloud, which goes on with the call.
func TestASlowWriteIsGivenTimeToLand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, sent := time.Now(), 0
		err := httpclient.Write(t.Context(), func(context.Context) error {
			sent++
			time.Sleep(30 * time.Second)
			return httpclient.ErrOutcomeUnknown
		}, func(context.Context) (bool, error) { return time.Since(start) > 50*time.Second, nil })
		if err != nil || sent != 1 {
			t.Errorf("got %v after %d tries, want one", err, sent)
		}
	})
}
