package tfjson

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
)

// kind is a kind of document, and the command that prints one.
type kind struct{ name, command string }

var (
	planKind  = kind{"plan", "`terraform show -json PLAN`"}
	stateKind = kind{"state", "`terraform show -json`"}

	errShape = errors.New("its JSON has another shape")
)

func (k kind) refuse(cause string) error {
	return fmt.Errorf("the input %s; give the output of %s", cause, k.command)
}

// checkStart refuses what does not begin as a JSON object.
func checkStart(text *bufio.Reader, want kind) error {
	head, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	head = bytes.TrimSpace(head)
	switch {
	case len(head) == 0:
		return want.refuse("is empty, as when the command before the pipe has failed")
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return want.refuse("is a binary plan file, or another zip archive")
	case bytes.HasPrefix(head, []byte("[command]")):
		return errors.New("the input starts with a line from the wrapper of the setup-terraform action; " +
			"set terraform_wrapper to false")
	case bytes.IndexByte(head, 0) >= 0:
		return want.refuse("is binary, or UTF-16 without a byte order mark")
	case head[0] != '{':
		return want.refuse("does not start with a JSON object, as when -json is left out")
	}
	return nil
}

func explain(err error, want kind) error {
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the input is cut short: it ends in the middle of its JSON")
	case errors.As(err, &syntax):
		return want.refuse("is not valid JSON: " + Text(syntax.Error()))
	case errors.As(err, &mistyped):
		got, _, _ := strings.Cut(mistyped.Value, " ") // a number's digits follow
		return want.refuse(fmt.Sprintf("is not a %s: it has an unexpected %s %s",
			want.name, got, strings.TrimSuffix("in a field "+Text(mistyped.Field), " ")))
	case errors.Is(err, errShape):
		return want.refuse(fmt.Sprintf("is not a %s: %v", want.name, err))
	}
	return err
}

// outline is what tells one kind of document from another.
type outline struct {
	keys   map[string]bool
	format string
}

func (o outline) check(want kind) error {
	major, _, _ := strings.Cut(o.format, ".")
	stateFile := o.keys["lineage"] && o.keys["resources"]
	plan := o.keys["planned_values"] || o.keys["resource_changes"]
	switch {
	case o.keys["@level"]:
		return want.refuse("is a log, such as `terraform plan -json` prints")
	case o.keys["encrypted_data"]:
		return want.refuse("is encrypted")
	case want == planKind && (stateFile || o.isState()):
		return want.refuse("is a state, and not a plan")
	case want == stateKind && plan:
		return want.refuse("is a plan, and not a state")
	case stateFile:
		return nil
	case o.format == "" || !plan && !o.isState():
		return want.refuse("is JSON, but not a " + want.name)
	case major != "0" && major != "1":
		return fmt.Errorf("the input has the format_version %q, and this release reads only 0 and 1", o.format)
	}
	return nil
}

// isState allows for an empty state, which has nothing but its versions.
func (o outline) isState() bool {
	others := maps.Clone(o.keys)
	for _, key := range []string{"format_version", "terraform_version", "checks"} {
		delete(others, key)
	}
	return o.format != "" && (o.keys["values"] || len(others) == 0)
}
