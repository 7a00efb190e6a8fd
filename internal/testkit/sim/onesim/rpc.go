package onesim

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

const (
	rpcPath = "/RPC2"
	// maxRequest is oned's default MESSAGE_SIZE.
	maxRequest = 1 << 30
)

// The error codes of oned.
const (
	codeAuthentication = 256
	codeAuthorization  = 512
	codeNoExists       = 1024
	codeAction         = 2048
	codeAPI            = 4096
	codeInternal       = 8192
	codeAllocate       = 16384
)

// The fault codes of the XML-RPC library in front of oned.
const (
	faultType     = -501
	faultParse    = -503
	faultNoMethod = -506
)

// refusal is oned's answer to a call that fails. A negative code makes it an
// XML-RPC fault.
type refusal struct {
	code   int
	text   string
	object int
}

func (r *refusal) Error() string { return r.text }

func refuse(code int, format string, args ...any) error {
	return &refusal{code, fmt.Sprintf(format, args...), -1}
}

// invalid is a complaint in oned's words. Its code depends on the method that
// meets it, and is codeInternal unless that method gives another.
func invalid(format string, args ...any) error { return fmt.Errorf(format, args...) }

// coded gives an error a code, unless it has one.
func coded(code int, prefix string, err error) error {
	if r := (*refusal)(nil); errors.As(err, &r) {
		return err
	}
	return refuse(code, "%s%v", prefix, err)
}

func missing(noun string, id int) error {
	return &refusal{codeNoExists, fmt.Sprintf("Error getting %s [%d].", noun, id), id}
}

// call is one request. Its arguments follow the auth string.
type call struct {
	name  string
	auth  string
	args  []any
	kind  sim.Kind
	user  *user
	fault sim.Fault
}

// arg returns an argument, or the zero value for an optional one left out.
func arg[T any](q *call, i int) (value T) {
	if i < len(q.args) {
		value, _ = q.args[i].(T)
	}
	return value
}

func (q *call) int(i int) int       { return arg[int](q, i) }
func (q *call) string(i int) string { return arg[string](q, i) }
func (q *call) bool(i int) bool     { return arg[bool](q, i) }

// ServeHTTP answers XML-RPC calls at /RPC2.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Connection", "close")
	switch {
	case r.URL.Path != rpcPath:
		http.NotFound(w, r)
		return
	case r.Method != http.MethodPost:
		http.Error(w, "POST is the only HTTP method this server understands", http.StatusMethodNotAllowed)
		return
	case r.ContentLength < 0:
		http.Error(w, "You must send a content-length HTTP header in an XML-RPC call.", http.StatusLengthRequired)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	q, err := decodeCall(body)
	c.core.Serve(w, r, describe(q), func(w http.ResponseWriter, fault sim.Fault) {
		if fault == sim.Throttle {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "Too Many Requests", http.StatusTooManyRequests)
			return
		}
		var value any
		if err == nil {
			q.fault = fault
			value, err = c.dispatch(q)
		}
		reply := encodeReply(q.name, value, err)
		w.Header().Set("Content-Type", "text/xml; charset=utf-8")
		w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
		_, _ = io.WriteString(w, reply) // the core's buffer cannot fail
	})
}

func (c *Cloud) dispatch(q *call) (any, error) {
	if q.user = c.authenticate(q.auth); q.user == nil {
		return nil, refuse(codeAuthentication, "User couldn't be authenticated, aborting call.")
	}
	m := methods[q.name]
	if err := checkArgs(m.signature, q.args); err != nil {
		return nil, err
	}
	if q.fault == sim.Forbidden {
		return nil, q.user.denied("Not authorized to perform %s.", q.name)
	}
	return m.handle(c, q)
}

type wireValue struct {
	Text    string  `xml:",chardata"`
	String  *string `xml:"string"`
	Int     *int32  `xml:"int"`
	I4      *int32  `xml:"i4"`
	Boolean *string `xml:"boolean"`
	Other   *string `xml:",any"`
}

func (v wireValue) decode() any {
	switch {
	case v.String != nil:
		return *v.String
	case v.Int != nil:
		return int(*v.Int)
	case v.I4 != nil:
		return int(*v.I4)
	case v.Boolean != nil && (*v.Boolean == "0" || *v.Boolean == "1"):
		return *v.Boolean == "1"
	case v.Boolean != nil, v.Other != nil:
		return nil // no method takes it
	}
	return v.Text
}

// decodeCall returns as much of the call as it could read, for the log.
func decodeCall(body []byte) (*call, error) {
	var wire struct {
		XMLName xml.Name    `xml:"methodCall"`
		Name    string      `xml:"methodName"`
		Params  []wireValue `xml:"params>param>value"`
	}
	if err := xml.Unmarshal(body, &wire); err != nil {
		return &call{}, refuse(faultParse, "Call XML not a proper XML-RPC call.  %v", err)
	}
	q := &call{name: wire.Name}
	if _, ok := methods[q.name]; !ok {
		return q, refuse(faultNoMethod, "Method '%s' not defined", q.name)
	}
	for _, param := range wire.Params {
		q.args = append(q.args, param.decode())
	}
	if err := checkArgs("s", q.args); err != nil {
		return q, err
	}
	q.auth, q.args = q.string(0), q.args[1:]
	return q, nil
}

func checkArgs(signature string, args []any) error {
	for i, letter := range signature {
		if i >= len(args) {
			if letter >= 'a' {
				return refuse(faultType, "Not enough parameters")
			}
			return nil
		}
		var ok bool
		var want string
		switch letter {
		case 'i', 'I':
			_, ok = args[i].(int)
			want = "integer"
		case 's', 'S':
			_, ok = args[i].(string)
			want = "a string"
		default:
			_, ok = args[i].(bool)
			want = "boolean"
		}
		if !ok {
			return refuse(faultType, "Parameter that is supposed to be %s is not", want)
		}
	}
	return nil
}

var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#x0d;").Replace

func encodeReply(method string, value any, err error) string {
	const head, tail = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\r\n<methodResponse>\r\n", "</methodResponse>\r\n"
	values := []any{true, value, 0}
	if err != nil {
		r := &refusal{codeInternal, err.Error(), -1}
		errors.As(err, &r)
		if r.code < 0 {
			return head + "<fault>\r\n<value><struct>\r\n<member><name>faultCode</name>\r\n" + encodeValue(r.code) +
				"</member>\r\n<member><name>faultString</name>\r\n" + encodeValue(r.text) +
				"</member>\r\n</struct></value>\r\n</fault>\r\n" + tail
		}
		values = []any{false, "[" + method + "] " + r.text, r.code, r.object, int64(-1)}
	}
	var b strings.Builder
	b.WriteString(head + "<params>\r\n<param><value><array><data>\r\n")
	for _, v := range values {
		b.WriteString(encodeValue(v))
		b.WriteString("\r\n")
	}
	b.WriteString("</data></array></value></param>\r\n</params>\r\n" + tail)
	return b.String()
}

func encodeValue(value any) string {
	switch v := value.(type) {
	case bool:
		return fmt.Sprintf("<value><boolean>%d</boolean></value>", bit(v))
	case string:
		return "<value><string>" + escape(v) + "</string></value>"
	case int64:
		return fmt.Sprintf("<value><i8>%d</i8></value>", v)
	}
	return fmt.Sprintf("<value><i4>%d</i4></value>", value)
}

func bit(on bool) int {
	if on {
		return 1
	}
	return 0
}
