package apicheck

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const document = `{
"paths": {"/Call": {"post": {
	"requestBody": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Thing"}}}},
	"responses": {
		"200": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Thing"}}}},
		"400": {"content": {"application/json": {"schema": {"type": "object", "required": ["Errors"]}}}}}}}},
"components": {"schemas": {"Thing": {"type": "object", "additionalProperties": false, "required": ["Size"], "properties": {
	"Size": {"type": "integer"},
	"Task": {"type": "string", "nullable": true},
	"Page": {"type": "string", "format": "byte"},
	"Modes": {"type": "array", "items": {"type": "string", "enum": ["on"]}}}}}}}`

func TestHandlerReportsDepartures(t *testing.T) {
	var spec Spec
	if err := json.Unmarshal([]byte(document), &spec); err != nil {
		t.Fatal(err)
	}
	const good = `{"Size":1,"Task":null,"Page":"YQ==","Modes":["on"]}`
	for _, c := range []struct {
		name, call, request string
		status              int
		reply, want         string
	}{
		{"good traffic", "Call", good, 200, good, ""},
		{"unknown call", "Other", good, 200, good, "Other request: not in the document"},
		{"unknown field", "Call", `{"Size":1,"size":1}`, 200, good, "request.size: unknown field"},
		{"missing field", "Call", `{}`, 200, good, "request.Size: missing"},
		{"fraction", "Call", `{"Size":1.5}`, 200, good, "got number, want integer"},
		{"null list", "Call", good, 200, `{"Size":1,"Modes":null}`, "reply 200.Modes: got null"},
		{"outside the enum", "Call", good, 200, `{"Size":1,"Modes":["off"]}`, "Modes[0]: not one of"},
		{"not Base64", "Call", good, 200, `{"Size":1,"Page":"!"}`, "Page: illegal base64"},
		{"unlisted error status", "Call", good, 409, `{}`, "reply 409.Errors: missing"},
		{"garbled reply", "Call", good, 200, good[:9], ""},
		{"bare server error", "Call", good, 500, "Internal Server Error", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var reported error
			var received []byte
			w := httptest.NewRecorder()
			spec.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				received, _ = io.ReadAll(r.Body)
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.reply)
			}), func(err error) { reported = errors.Join(reported, err) }).
				ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/api/v1/"+c.call, strings.NewReader(c.request)))

			if (reported == nil) != (c.want == "") || (reported != nil && !strings.Contains(reported.Error(), c.want)) {
				t.Errorf("reported %v, want %q", reported, c.want)
			}
			if string(received) != c.request || w.Code != c.status || w.Body.String() != c.reply {
				t.Errorf("the traffic changed: %s, %d %s", received, w.Code, w.Body)
			}
		})
	}
}
