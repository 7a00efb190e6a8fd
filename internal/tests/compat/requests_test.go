package compat_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// exchange is a request that a release sent, and what matters of the reply.
type exchange struct {
	Time   time.Time   `json:"time"`
	Method string      `json:"method"`
	URL    string      `json:"url"`
	Header http.Header `json:"header"`
	Body   string      `json:"body,omitempty"`
	Status int         `json:"status"`
	// IDs holds the random values that the reply showed for the first time, by their place in it.
	IDs map[string]string `json:"ids,omitempty"`
}

// recorder keeps the requests that changed the cloud or revealed an id. The cloud
// finishes its work after each request, so that a replay meets the same states.
type recorder struct {
	cloud sim.Cloud

	mu        sync.Mutex
	exchanges []exchange
	seen      map[string]bool
	// after, if set, runs once a request is served and before the client has the reply.
	after func(sim.Request)
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	body, _ := io.ReadAll(request.Body)
	request.Body = io.NopCloser(bytes.NewReader(body))
	sent := exchange{
		Time: time.Now().UTC(), Method: request.Method, URL: "http://" + request.Host + request.RequestURI,
		Header: request.Header, Body: string(body),
	}
	reply := httptest.NewRecorder()
	r.cloud.ServeHTTP(reply, request)
	r.cloud.Core().Settle()

	sent.Status, sent.IDs = reply.Code, randomValues(reply)
	maps.DeleteFunc(sent.IDs, func(_, id string) bool { return r.seen[id] })
	for _, id := range sent.IDs {
		r.seen[id] = true
	}
	log := r.cloud.Core().Requests()
	logged := log[len(log)-1]
	if logged.Fault == sim.NoFault && reply.Code < 400 && (logged.Kind.IsWrite() || len(sent.IDs) > 0) {
		r.exchanges = append(r.exchanges, sent)
	}
	if r.after != nil {
		r.after(logged)
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}

// randomValues finds a reply's token and UUIDs, which differ from one simulator to the next.
func randomValues(reply *httptest.ResponseRecorder) map[string]string {
	found := map[string]string{}
	if token := reply.Header().Get("X-Subject-Token"); token != "" {
		return map[string]string{"token": token}
	}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, element := range value {
				walk(path+"/"+key, element)
			}
		case []any:
			for i, element := range value {
				walk(fmt.Sprint(path, "/", i), element)
			}
		case string:
			if len(value) == len(uuid.Nil.String()) && uuid.Validate(value) == nil && !strings.HasSuffix(path, "RequestId") {
				found[path] = value
			}
		}
	}
	var document any
	if json.Unmarshal(reply.Body.Bytes(), &document) == nil {
		walk("", document)
	}
	return found
}

// replay sends the requests at their original times, which signatures and creation
// times depend on. It returns pairs of a recorded value and the one that stands for it now.
func replay(t *testing.T, cloud sim.Cloud, exchanges []exchange) (renamed []string) {
	synctest.Test(t, func(t *testing.T) {
		for _, sent := range exchanges {
			time.Sleep(time.Until(sent.Time))
			rename := strings.NewReplacer(renamed...).Replace
			request := httptest.NewRequest(sent.Method, rename(sent.URL), strings.NewReader(rename(sent.Body)))
			for name, values := range sent.Header {
				request.Header.Set(name, rename(values[0]))
			}
			reply := httptest.NewRecorder()
			cloud.ServeHTTP(reply, request)
			cloud.Core().Settle()
			if reply.Code != sent.Status {
				t.Fatalf("%s %s: got %d, and the release got %d: %s", sent.Method, sent.URL, reply.Code, sent.Status, reply.Body)
			}
			now := randomValues(reply)
			for path, id := range sent.IDs {
				if now[path] != "" {
					renamed = append(renamed, id, now[path])
				}
			}
		}
	})
	return renamed
}
