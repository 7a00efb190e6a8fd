// Package apicheck checks HTTP traffic against Outscale's OpenAPI document.
package apicheck

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
)

// ReferenceDir names the variable that locates the reference material.
const ReferenceDir = "MULTIDISK_REFERENCE_DIR"

const unchecked = "no traffic is checked against Outscale's OpenAPI document, which is not in this repository: " +
	"set " + ReferenceDir + " to a folder that has outscale/openapi.json"

// beyondExcerpt lists calls that the SDK has and the reference document, an
// excerpt, lacks. The simulator reads and answers them in the SDK's types.
var beyondExcerpt = []string{
	"ReadAccounts", "ReadKeypairs", "ReadQuotas", "ReadSecurityGroups", "ReadSubnets", "ReadSubregions", "ReadVmTypes",
	"CreateNic", "ReadNics", "UpdateNic", "DeleteNic", "LinkNic", "UnlinkNic", "LinkPrivateIps", "UnlinkPrivateIps",
}

// Spec is an OpenAPI document.
type Spec struct {
	Paths map[string]struct {
		Post struct {
			RequestBody content
			Responses   map[string]content
		}
	}
	Components struct{ Schemas map[string]*schema }
}

type content struct {
	Content map[string]struct{ Schema *schema }
}

// Load reads an OpenAPI document.
func Load(file string) (*Spec, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	spec := new(Spec)
	if err := json.Unmarshal(text, spec); err != nil {
		return nil, fmt.Errorf("reading %s: %w", file, err)
	}
	return spec, nil
}

// Reference loads the document in the reference material. It returns nil when
// ReferenceDir is unset.
func Reference(t testing.TB) *Spec {
	t.Helper()
	dir := os.Getenv(ReferenceDir)
	if dir == "" {
		return nil
	}
	spec, err := Load(filepath.Join(dir, "outscale", "openapi.json"))
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

// Require is Reference for a test whose point is the check. It skips the test
// without the document.
func Require(t testing.TB) *Spec {
	t.Helper()
	spec := Reference(t)
	if spec == nil {
		t.Skip(unchecked)
	}
	return spec
}

// Wrap fails the test for each request and reply of next that departs from the
// reference document. Without that document it says so, and returns next.
func Wrap(t testing.TB, next http.Handler) http.Handler {
	t.Helper()
	spec := Reference(t)
	if spec == nil {
		t.Log(unchecked)
		return next
	}
	return spec.Handler(next, func(err error) { t.Error(err) })
}

// CheckRequest checks the body of a call.
func (s *Spec) CheckRequest(call string, body []byte) error {
	return s.checkBody(call+" request", s.Paths["/"+call].Post.RequestBody, body)
}

// CheckReply checks the body of a reply. The document lists only some error
// statuses, and the others use the same envelope.
func (s *Spec) CheckReply(call string, status int, body []byte) error {
	responses := s.Paths["/"+call].Post.Responses
	response, ok := responses[fmt.Sprint(status)]
	if !ok && status > http.StatusBadRequest {
		response = responses["400"]
	}
	return s.checkBody(fmt.Sprintf("%s reply %d", call, status), response, body)
}

func (s *Spec) checkBody(name string, c content, body []byte) error {
	root := c.Content["application/json"].Schema
	if root == nil {
		return fmt.Errorf("%s: not in the document", name)
	}
	var value any
	if err := json.NewDecoder(bytes.NewReader(body)).Decode(&value); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return s.check(name, root, value)
}

// Handler passes traffic to next unchanged and reports each departure, perhaps
// from several goroutines. Replies that a fault broke on the way are let pass:
// one that is cut short, and a 5xx that is not JSON.
func (s *Spec) Handler(next http.Handler, report func(error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler) // the client left
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		call := path.Base(r.URL.Path)
		if _, described := s.Paths["/"+call]; !described && slices.Contains(beyondExcerpt, call) {
			next.ServeHTTP(w, r)
			return
		}
		if err := s.CheckRequest(call, body); err != nil {
			report(err)
		}

		reply := &tee{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(reply, r)
		if reply.status >= http.StatusInternalServerError && !json.Valid(reply.body) {
			return
		}
		if err := s.CheckReply(call, reply.status, reply.body); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			report(err)
		}
	})
}

type tee struct {
	http.ResponseWriter
	status int
	body   []byte
}

func (t *tee) WriteHeader(status int) {
	t.status = status
	t.ResponseWriter.WriteHeader(status)
}

func (t *tee) Write(data []byte) (int, error) {
	t.body = append(t.body, data...)
	return t.ResponseWriter.Write(data)
}
