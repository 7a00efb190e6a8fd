package api

import (
	"errors"
	"regexp"
	"strings"
)

// Error is a refusal by oned.
type Error struct {
	Code    int
	Message string
}

func (e *Error) Error() string { return e.Message }

const (
	codeAuthorization = 512
	codeNoExists      = 1024
)

func hasCode(err error, code int) bool {
	var refusal *Error
	return errors.As(err, &refusal) && refusal.Code == code
}

// NotFound reports whether oned knows no such object. One that the caller may
// not see gives another error.
func NotFound(err error) bool { return hasCode(err, codeNoExists) }

// Inaccessible reports whether the object is missing or the caller may not see it.
func Inaccessible(err error) bool { return NotFound(err) || hasCode(err, codeAuthorization) }

// These refusals share their codes with many others.
var wrongState = regexp.MustCompile(`(wrong|updated in|available for|resize a VM in) state [A-Z]|VM has to be RUNNING`)

// WrongState reports whether oned refused a call because of the VM's state.
func WrongState(err error) bool {
	var refusal *Error
	return errors.As(err, &refusal) && wrongState.MatchString(refusal.Message)
}

var (
	nameTaken  = regexp.MustCompile(`(?:NAME is already taken by IMAGE|because it collides with image) (\d+)`)
	imageInUse = regexp.MustCompile(`Cannot acquire image (\d+), it is persistent and already in use`)
	mayNotUse  = regexp.MustCompile(`Not authorized to perform USE (\w+)`)
	noLease    = regexp.MustCompile(`Cannot get (IP/MAC) lease`)
	restricted = regexp.MustCompile(`includes a restricted attribute (\w+)`)
)

// mentioned returns what a refusal has in the place of a pattern's group, or "".
func mentioned(err error, pattern *regexp.Regexp) string {
	var refusal *Error
	if !errors.As(err, &refusal) {
		return ""
	}
	match := pattern.FindStringSubmatch(refusal.Message)
	if match == nil {
		return ""
	}
	return match[1]
}

// NameTakenBy returns the id of the image whose name oned refused to give another, or -1.
func NameTakenBy(err error) int { return number(mentioned(err, nameTaken)) }

// ImageInUse returns the id of the persistent image that oned refused to a second disk, or -1.
func ImageInUse(err error) int { return number(mentioned(err, imageInUse)) }

// MayNotUse reports whether oned refused a call because the caller lacks the right to use an object.
func MayNotUse(err error) bool { return mentioned(err, mayNotUse) != "" }

// NoLease reports whether a network could not give a NIC an address.
func NoLease(err error) bool { return mentioned(err, noLease) != "" }

// Restricted returns the attribute that oned refused because only an administrator may change it, or "".
func Restricted(err error) string { return mentioned(err, restricted) }

// withoutContext cuts a message where oned starts to repeat a whole CONTEXT.
func withoutContext(message string) string {
	if start, _, echoes := strings.Cut(message, "Error parsing: "); echoes {
		return start + "Error parsing the $ variables of the context or the requirements. " +
			"(oned's message is left out, because it repeats their values.)"
	}
	return message
}

type redacted struct {
	error
	text string
}

func (r redacted) Error() string { return r.text }
func (r redacted) Unwrap() error { return r.error }

// redact hides the password from an error, which may quote a proxy that echoes
// the request. oned's own messages never hold it, and are left whole.
func redact(err error, password string) error {
	var refusal *Error
	if errors.As(err, &refusal) || password == "" {
		return err
	}
	text, _, echoes := strings.Cut(err.Error(), "<methodCall>")
	if echoes {
		text += "(the request, left out)"
	}
	return redacted{err, strings.ReplaceAll(text, password, "(password)")}
}
