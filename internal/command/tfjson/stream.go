// Package tfjson reads plans and states as `terraform show -json` prints them, one resource
// at a time, and makes their text safe to print. Its errors say what the input is instead,
// and never quote a value, which may be a secret.
package tfjson

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxDepth bounds the recursion into objects and modules.
const maxDepth = 1000

// stream walks one JSON document.
type stream struct {
	*json.Decoder
	depth int
}

// read calls field for each top-level key of a document, and field must consume that key's value.
func read(input io.Reader, want kind, field func(s *stream, key string) error) error {
	text := bufio.NewReader(transform.NewReader(input, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err := checkStart(text, want); err != nil {
		return err
	}
	s := &stream{Decoder: json.NewDecoder(text)}
	s.UseNumber()
	found := outline{keys: map[string]bool{}}
	err := s.object(func(key string) error {
		found.keys[key] = true
		if key == "format_version" {
			return s.Decode(&found.format)
		}
		return field(s, key)
	})
	if err != nil {
		return explain(err, want)
	}
	if err := found.check(want); err != nil {
		return err
	}
	if _, err := s.Token(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("the input goes on after the %s ends; give only the output of one %s", want.name, want.command)
	}
	return nil
}

// within calls next for each member of an object or an array. null counts as an empty one.
func (s *stream) within(open json.Delim, next func() error) error {
	token, err := s.Token()
	switch {
	case err != nil || token == nil:
		return err
	case token != open:
		return fmt.Errorf("%w: expected %q before byte %d", errShape, rune(open), s.InputOffset())
	}
	return s.members(next)
}

func (s *stream) members(next func() error) error {
	if s.depth++; s.depth > maxDepth {
		return fmt.Errorf("%w: it is nested too deeply", errShape)
	}
	for s.More() {
		if err := next(); err != nil {
			return err
		}
	}
	s.depth--
	_, err := s.Token()
	return err
}

func (s *stream) object(field func(key string) error) error { return s.within('{', s.keyed(field)) }

func (s *stream) array(element func() error) error { return s.within('[', element) }

func (s *stream) keyed(field func(key string) error) func() error {
	return func() error {
		token, err := s.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string) // the decoder allows nothing else here
		return field(key)
	}
}

type discarded struct{}

func (*discarded) UnmarshalJSON([]byte) error { return nil }

// skip passes over the value of a key. It takes the elements of a list whole, which is
// several times as fast as by token, unless they are modules, which may be of any size.
func (s *stream) skip(key string) error {
	token, err := s.Token()
	switch {
	case token == json.Delim('{'):
		return s.members(s.keyed(s.skip))
	case token == json.Delim('[') && key == "child_modules":
		return s.members(func() error { return s.skip("") })
	case token == json.Delim('['):
		return s.members(func() error { return s.Decode(&discarded{}) })
	}
	return err
}
