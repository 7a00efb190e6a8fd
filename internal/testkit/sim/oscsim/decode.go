package oscsim

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
)

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, codeBadRequest, "InvalidParameter", format, args...)
}

// decode reads a body into one of the SDK's request types, and into shared.
func decode(body []byte, request any, shared *common) error {
	if len(body) == 0 {
		body = []byte("{}")
	}
	var tree any
	for _, target := range []any{&tree, request, shared} {
		if err := json.Unmarshal(body, target); err != nil {
			return badRequest("The request is not valid: %v.", err)
		}
	}
	return checkFields(tree, reflect.TypeOf(request), "request")
}

// checkFields refuses what encoding/json lets pass: unknown fields, names in
// the wrong case, nulls and missing required fields.
func checkFields(value any, t reflect.Type, name string) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch value := value.(type) {
	case nil:
		return badRequest("The parameter '%s' cannot be null.", name)
	case []any:
		for _, item := range value {
			if err := checkFields(item, t.Elem(), name); err != nil {
				return err
			}
		}
	case map[string]any:
		for key, item := range value {
			field, ok := t.FieldByName(key)
			if !ok {
				return badRequest("The parameter '%s' is unknown.", key)
			}
			if err := checkFields(item, field.Type, key); err != nil {
				return err
			}
		}
		for field := range t.Fields() {
			if _, ok := value[field.Name]; !ok && !strings.HasSuffix(field.Tag.Get("json"), ",omitempty") {
				return missing(field.Name)
			}
		}
	}
	return nil
}
