package stacksim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// call is one request on its way through a service.
type call struct {
	*http.Request
	owner
	admin     bool
	origin    string // scheme and host
	root      string // the service's URL without a version
	api       string // the version in the path
	inPath    string // the project in Cinder's path
	version   int    // the minor microversion
	args      []string
	query     url.Values
	raw       []byte
	body      doc
	requestID string
	fault     sim.Fault
	reply     http.Header
}

// sees reports whether the caller may address an object by its id.
func (q *call) sees(r *record) bool {
	return r.region == q.region && (q.admin || r.project == q.project)
}

// find looks an object up by id, as the caller.
func find[T interface {
	recorded
	comparable
}](q *call, all map[string]T, id string) T {
	var none T
	if one := all[id]; one != none && q.sees(one.head()) {
		return one
	}
	return none
}

// base is the URL under which the service's collections are.
func (q *call) base() string { return q.root + "/" + q.api + q.projectPath() }

func (q *call) projectPath() string {
	if q.inPath == "" {
		return ""
	}
	return "/" + q.inPath
}

func (q *call) links(collection, id string) []doc {
	return append([]doc{{"rel": "self", "href": q.base() + "/" + collection + "/" + id}}, q.bookmark(collection, id)...)
}

func (q *call) bookmark(collection, id string) []doc {
	return []doc{{"rel": "bookmark", "href": q.root + q.projectPath() + "/" + collection + "/" + id}}
}

// since adds fields to an answer from a microversion on.
func (q *call) since(version int, d, fields doc) {
	if q.version >= version {
		for key, value := range fields {
			d[key] = value
		}
	}
}

// answer is a reply, or a refusal that the service wraps in its own way.
// Checks return a nil *answer when they have no objection.
type answer struct {
	status  int
	body    any
	refusal string
	kind    string // Neutron's name for the refusal
}

func ok(body any) *answer       { return &answer{status: http.StatusOK, body: body} }
func created(body any) *answer  { return &answer{status: http.StatusCreated, body: body} }
func accepted(body any) *answer { return &answer{status: http.StatusAccepted, body: body} }
func noContent() *answer        { return &answer{status: http.StatusNoContent} }

func refuse(status int, format string, args ...any) *answer {
	return &answer{status: status, refusal: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) *answer {
	return refuse(http.StatusBadRequest, format, args...)
}

func notFound(format string, args ...any) *answer {
	return refuse(http.StatusNotFound, format, args...)
}

func conflict(format string, args ...any) *answer {
	return refuse(http.StatusConflict, format, args...)
}

func forbidden(policy string) *answer {
	return refuse(http.StatusForbidden, "Policy doesn't allow %s to be performed.", policy)
}

func noSuchResource() *answer { return notFound("The resource could not be found.") }

func (a *answer) as(kind string) *answer {
	a.kind = kind
	return a
}

// doc is a JSON object. Its readers give zero for what is absent or of
// another type, so they are for bodies that passed their schema.
type doc map[string]any

func (d doc) has(key string) bool { _, has := d[key]; return has }

func (d doc) text(key string) string {
	if number, is := d[key].(json.Number); is {
		return number.String()
	}
	text, _ := d[key].(string)
	return text
}

func (d doc) number(key string) int64 {
	number, _ := strconv.ParseInt(d.text(key), 10, 64)
	return number
}

func (d doc) flag(key string) bool {
	value, _ := parseFlag(d[key])
	return value
}

func (d doc) doc(key string) doc {
	inner, _ := d[key].(map[string]any)
	return inner
}

func (d doc) list(key string) []any {
	list, _ := d[key].([]any)
	return list
}

func (d doc) docs(key string) (docs []doc) {
	for _, item := range d.list(key) {
		inner, _ := item.(map[string]any)
		docs = append(docs, inner)
	}
	return docs
}

func (d doc) texts(key string) []string {
	return each(d.list(key), func(item any) string { return fmt.Sprint(item) })
}

func (d doc) textMap(key string) map[string]string {
	texts := map[string]string{}
	for name := range d.doc(key) {
		texts[name] = d.doc(key).text(name)
	}
	return texts
}

func parseFlag(value any) (flag, valid bool) {
	switch strings.ToLower(fmt.Sprint(value)) {
	case "true", "1", "on", "yes":
		return true, true
	case "false", "0", "off", "no":
		return false, true
	}
	return false, false
}

// each maps a list to one that is never nil, and so never null on the wire.
func each[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// stamp is a time as Cinder and parts of Nova show it: whole seconds, no zone.
func stamp(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UTC().Format("2006-01-02T15:04:05") + ".000000"
}

func zoned(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func parseTime(text string) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, nil
	}
	return time.Parse("2006-01-02T15:04:05", text)
}
