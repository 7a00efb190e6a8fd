package onesim

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kolo/xmlrpc"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// rig drives a cloud through an XML-RPC codec that is not the simulator's. Time
// stands still: asynchronous work advances only by step and settle.
type rig struct {
	*Cloud
	t      *testing.T
	auth   string
	stages []func()
}

const (
	asAdmin   = AdminName + ":" + AdminPassword
	asRegular = RegularName + ":" + RegularPassword
)

func newRig(t *testing.T, options Options) *rig {
	r := &rig{Cloud: New(options), t: t}
	r.auth = r.client().name + ":" + r.client().password
	r.later = func(_ sim.Kind, stage func()) { r.stages = append(r.stages, stage) }
	return r
}

func (r *rig) step() bool {
	if len(r.stages) == 0 {
		return false
	}
	stage := r.stages[0]
	r.stages = r.stages[1:]
	r.core.Do(stage)
	return true
}

func (r *rig) settle() {
	for r.step() {
		continue
	}
}

// answer is a decoded reply. A fault has a negative code.
type answer struct {
	value  string // or the message
	code   int64
	object int64
}

func decodeAnswer(t *testing.T, body []byte) answer {
	t.Helper()
	response := xmlrpc.Response(body)
	if fault, ok := response.Err().(xmlrpc.FaultError); ok { //nolint:errorlint // Err does not wrap
		return answer{value: fault.String, code: int64(fault.Code)}
	}
	var values []any
	if err := response.Unmarshal(&values); err != nil {
		t.Fatalf("decoding %q: %v", body, err)
	}
	a := answer{value: fmt.Sprint(values[1]), code: values[2].(int64)}
	if ok := values[0].(bool); ok != (a.code == 0) || len(values) != map[bool]int{true: 3, false: 5}[ok] {
		t.Fatalf("malformed envelope %v", values)
	} else if !ok {
		a.object = values[3].(int64)
	}
	return a
}

func encodeCall(t *testing.T, auth, method string, args ...any) *bytes.Reader {
	t.Helper()
	body, err := xmlrpc.EncodeMethodCall("one."+method, append([]any{auth}, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.NewReader(body)
}

func (r *rig) call(method string, args ...any) answer {
	r.t.Helper()
	reply := httptest.NewRecorder()
	r.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, rpcPath, encodeCall(r.t, r.auth, method, args...)))
	return decodeAnswer(r.t, reply.Body.Bytes())
}

// start makes a call that must be accepted.
func (r *rig) start(method string, args ...any) string {
	r.t.Helper()
	a := r.call(method, args...)
	if a.code != 0 {
		r.t.Fatalf("%s%v: %d %s", method, args, a.code, a.value)
	}
	return a.value
}

// do makes a call that must be accepted, and lets its work finish.
func (r *rig) do(method string, args ...any) string {
	r.t.Helper()
	defer r.settle()
	return r.start(method, args...)
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) strike(fault sim.Fault) { r.core.Inject(sim.Rule{Fault: fault, Times: 1}) }

// flatten turns XML into paths below the root, such as "TEMPLATE/DISK[1]/SIZE".
// The first element of a name has no index.
func flatten(t *testing.T, text string) map[string]string {
	t.Helper()
	var root node
	if err := xml.Unmarshal([]byte(text), &root); err != nil {
		t.Fatalf("reading %q: %v", text, err)
	}
	paths := map[string]string{}
	var walk func(prefix string, n node)
	walk = func(prefix string, n node) {
		seen := map[string]int{}
		for _, child := range n.Children {
			path := prefix + child.XMLName.Local
			if seen[path]++; seen[path] > 1 {
				path = fmt.Sprintf("%s[%d]", path, seen[path]-1)
			}
			if walk(path+"/", child); len(child.Children) == 0 {
				paths[path] = child.Text
			}
		}
	}
	walk("", root)
	return paths
}

const absent = "(absent)"

type fields = map[string]string

// expect reads a document and compares some of its fields. A wanted value that
// starts with "..." is a suffix.
func (r *rig) expect(want fields, method string, args ...any) {
	r.t.Helper()
	got := flatten(r.t, r.start(method, args...))
	for path := range want {
		value, ok := got[path]
		if !ok {
			value = absent
		}
		if suffix, partial := strings.CutPrefix(want[path], "..."); value != want[path] && (!partial || !strings.HasSuffix(value, suffix)) {
			r.t.Errorf("%s%v: %s = %q, want %q", method, args, path, value, want[path])
		}
	}
}

const capacity = "CPU=1 MEMORY=128 "

// withVM0 returns a cloud whose VM 0 runs with a boot disk, a data disk of
// 2048 MB at vdb, a volatile disk, a NIC and a context with DISK_ID 3.
func withVM0(t *testing.T, options Options) *rig {
	r := newRig(t, options)
	r.do("vm.allocate", capacity+`DISK=[IMAGE_ID=1] DISK=[IMAGE_ID=0,SIZE=2048,MARK=a] DISK=[TYPE=fs,SIZE=512]
		NIC=[NETWORK_ID=0] CONTEXT=[NETWORK=YES,A=1] OS=[ARCH=x86_64] GRAPHICS=[TYPE=VNC]`, false)
	return r
}
