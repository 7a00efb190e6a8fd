package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// observer is the transport of one call. It checks and logs each request, and
// keeps what gophercloud's results leave out.
type observer struct {
	session  *Session
	service  *Service
	endpoint string

	// path is below the endpoint, and alternates between a collection and an id in it.
	path          []string
	badPath       error
	requestID     string
	writeAccepted bool
}

// RoundTrip implements [http.RoundTripper].
func (o *observer) RoundTrip(request *http.Request) (*http.Response, error) {
	isRedirect := request.Response != nil
	if !isRedirect {
		o.path, o.badPath = o.pathOf(request.URL)
	}
	if o.badPath != nil {
		return nil, o.badPath
	}
	reply, err := o.session.http.Transport.RoundTrip(request)
	var status int
	if err == nil {
		status = reply.StatusCode
		o.requestID = cmp.Or(reply.Header.Get("X-Openstack-Request-Id"), reply.Header.Get("X-Compute-Request-Id"))
		o.writeAccepted = request.Method != http.MethodGet && status/100 == 2
	}
	if log := o.session.config.Log; log != nil {
		log(request.Context(), map[string]any{
			"service":      o.service.name,
			"method":       request.Method,
			"path":         strings.Join(o.path, "/"),
			"microversion": request.Header.Get("OpenStack-API-Version"),
			"status":       status,
			"request_id":   o.requestID,
		})
	}
	return reply, err
}

// pathOf refuses an id that is empty or only dots, with which the URL would name another object.
func (o *observer) pathOf(address *url.URL) ([]string, error) {
	base, err := url.Parse(o.endpoint)
	if err != nil {
		return nil, err
	}
	below := strings.TrimPrefix(address.EscapedPath(), base.EscapedPath())
	if below == "" {
		return nil, nil
	}
	var path []string
	for escaped := range strings.SplitSeq(below, "/") {
		segment, err := url.PathUnescape(escaped)
		if err != nil || strings.Trim(segment, ".") == "" {
			return nil, fmt.Errorf("%q cannot be part of a URL of %s", escaped, o.service.name)
		}
		path = append(path, segment)
	}
	return path, nil
}

// explain is [explain], and also marks a 404 that is about an id in the path. o is nil if the login failed.
func (o *observer) explain(err error, to target) error {
	err = explain(err, to.service.name, to.secrets...)
	var refused *refusal
	if o == nil || !errors.As(err, &refused) {
		return err
	}
	if refused.status != http.StatusNotFound || refused.service != to.service.name {
		return err
	}
	for i := 1; i < len(o.path); i += 2 {
		if hasWord(refused.message, o.path[i]) {
			refused.namesObject = true
		}
	}
	return err
}

// hasWord reports whether a message has an id as a word of its own, and not in a path that it repeats.
func hasWord(message, id string) bool {
	isID := func(word string) bool { return strings.Trim(word, `.,:'"`) == id }
	return slices.ContainsFunc(strings.Fields(message), isID)
}
