package stacksim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

type handler func(*Cloud, *call) *answer

// route is one call of a service. Its pattern is the method, the path below
// the version with * for each argument, and for an action the body's key.
type route struct {
	pattern string
	kind    sim.Kind
	since   int
	schema  check
	handle  handler
}

var routes = map[string][]route{
	"identity": identityRoutes,
	"compute": slices.Concat(serverRoutes, serverDataRoutes, actionRoutes, attachmentRoutes, interfaceRoutes,
		placementRoutes, flavorRoutes, limitRoutes),
	"volume":  slices.Concat(volumeRoutes, volumeActionRoutes, snapshotRoutes, volumeInfoRoutes, quotaRoutes),
	"image":   imageRoutes,
	"network": slices.Concat(networkRoutes, floatingIPRoutes),
}

var projectIDPattern = regexp.MustCompile(`^[0-9a-f-]+$`)

// ServeHTTP answers a request to any of the services.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client left
	}
	q := &call{Request: r, origin: "http://" + r.Host, query: r.URL.Query(), raw: raw, requestID: newRequestID()}
	if r.TLS != nil {
		q.origin = "https://" + r.Host
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&q.body) != nil {
		q.body = nil
	}
	service, path := c.locate(q)
	found := match(routes[service], q, path)

	c.core.Serve(w, r, describe(q, found, path), func(w http.ResponseWriter, fault sim.Fault) {
		q.fault, q.reply = fault, w.Header()
		q.reply.Set("X-Openstack-Request-Id", q.requestID)
		write(w, service, c.answer(q, service, path, found))
	})
}

func newRequestID() string { return "req-" + uuid.NewString() }

// locate reads the region, service, API version and project from the path,
// and returns the service and the rest.
func (c *Cloud) locate(q *call) (service string, path []string) {
	path = strings.Split(strings.Trim(q.URL.Path, "/"), "/")
	next := func() (head string) {
		if len(path) > 0 {
			head, path = path[0], path[1:]
		}
		return head
	}
	q.region = c.options.Regions[0]
	if service = next(); slices.Contains(c.options.Regions[1:], service) {
		q.region, service = service, next()
	}
	q.root = q.origin + c.regionPath(q.region) + "/" + service
	q.api = next()
	if service == "volume" && len(path) > 0 && projectIDPattern.MatchString(path[0]) {
		q.inPath = next()
	}
	return service, path
}

func (c *Cloud) regionPath(region string) string {
	if region == c.options.Regions[0] {
		return ""
	}
	return "/" + region
}

func match(routes []route, q *call, path []string) *route {
	for i := range routes {
		rest, same := strings.CutPrefix(routes[i].pattern, q.Method+" ")
		if !same {
			continue
		}
		pattern, action, isAction := strings.Cut(rest, " ")
		if isAction && !q.body.has(action) {
			continue
		}
		var args []string
		if slices.EqualFunc(strings.Split(pattern, "/"), path, func(want, got string) bool {
			if want == "*" {
				args = append(args, got)
			}
			return want == "*" || want == got
		}) {
			q.args = args
			return &routes[i]
		}
	}
	return nil
}

// describe makes the entry for the request log.
func describe(q *call, found *route, path []string) sim.Request {
	request := sim.Request{Kind: sim.OtherWrite, Call: q.Method + " " + q.URL.Path}
	if q.Method == http.MethodGet {
		request.Kind = sim.Read
	}
	if found == nil {
		return request
	}
	request.Kind = found.kind
	if found.kind == sim.CreateDisk {
		request.Kind = createKind(q.body.doc("volume"))
	}
	request.Disk = cmp.Or(q.body.doc("volumeAttachment").text("volumeId"), q.body.doc("snapshot").text("volume_id"))
	switch {
	case len(q.args) == 0:
	case path[0] == "volumes":
		request.Disk = q.args[0]
	case path[0] == "servers":
		request.VM = q.args[0]
		if len(q.args) > 1 && path[2] == "os-volume_attachments" {
			request.Disk = q.args[1]
		}
	}
	return request
}

func (c *Cloud) answer(q *call, service string, path []string, found *route) *answer {
	switch q.fault {
	case sim.Throttle:
		q.reply.Set("Retry-After", c.options.RetryAfter)
		return refuse(http.StatusTooManyRequests, "This request was rate-limited.")
	case sim.Forbidden:
		return forbidden("this request").as("PolicyNotAuthorized")
	}
	if !c.serves(service, q.api) {
		return noSuchResource()
	}
	discovery := len(path) == 0 && q.inPath == ""
	// Lists of versions are public. Of the documents of one version, only Nova's is.
	if public := service == "identity" || discovery && (q.api == "" || service == "compute"); !public {
		if refusal := c.authenticate(q); refusal != nil {
			return refusal
		}
	}
	if refusal := c.negotiate(q, service); refusal != nil {
		return refusal
	}
	switch {
	case discovery:
		return c.discover(q, service)
	case q.inPath != "" && q.inPath != q.project:
		return badRequest("Malformed request url")
	case service == "volume" && q.inPath == "" && (c.maxVolume < 67 || q.api == "v2"):
		return noSuchResource()
	case len(q.raw) > 0 && q.body == nil:
		return badRequest("Malformed request body")
	case found == nil && len(path) == 3 && path[2] == "action" && len(q.body) > 0:
		return badRequest("There is no such action: %s", slices.Min(slices.Collect(maps.Keys(q.body))))
	case found == nil || q.version < found.since:
		return noSuchResource()
	}
	if found.schema != nil {
		if problem := found.schema("", map[string]any(q.body), q.version); problem != "" {
			return badRequest("%s", problem)
		}
	}
	return found.handle(c, q)
}

var faultNames = map[int]string{
	http.StatusBadRequest:            "badRequest",
	http.StatusForbidden:             "forbidden",
	http.StatusNotFound:              "itemNotFound",
	http.StatusConflict:              "conflictingRequest",
	http.StatusRequestEntityTooLarge: "overLimit",
	http.StatusTooManyRequests:       "overLimit",
}

// write sends an answer, wrapping a refusal as the service does.
func write(w http.ResponseWriter, service string, a *answer) {
	body, title := a.body, http.StatusText(a.status)
	switch {
	case a.refusal == "":
	case service == "identity" || a.status == http.StatusUnauthorized:
		body = doc{"error": doc{"code": a.status, "title": title, "message": a.refusal}}
	case service == "image":
		body = glanceRefusal(a)
	case service == "network":
		kind := cmp.Or(a.kind, "HTTP"+strings.ReplaceAll(title, " ", ""))
		body = doc{"NeutronError": doc{"type": kind, "message": a.refusal, "detail": ""}}
	default:
		name, fault := cmp.Or(faultNames[a.status], "computeFault"), doc{"code": a.status, "message": a.refusal}
		if a.status == http.StatusRequestEntityTooLarge {
			w.Header().Set("Retry-After", "0")
		}
		if name == "overLimit" {
			fault["retryAfter"] = w.Header().Get("Retry-After")
		}
		body = doc{name: fault}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	if body != nil {
		if err := json.NewEncoder(w).Encode(body); err != nil {
			panic(err) // the writer is a buffer, so the body is at fault
		}
	}
}
