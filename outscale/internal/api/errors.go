package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	osc "github.com/outscale/osc-sdk-go/v2"
)

// ErrNotFound says that the cloud has stated that there is no such object. An
// empty list alone never gives it.
var ErrNotFound = errors.New("does not exist")

// ErrUnlisted says that no list shows an object, and that no harmless call has proved it gone.
var ErrUnlisted = errors.New("is not listed, and it could not be confirmed that it is gone")

const (
	codePlatformBusy    = "6"
	codeMalformedFilter = "4104"
	codeMalformedID     = "4105"
	codeNoSnapshot      = "5054"
	codeNoVM            = "5063"
	codeNoVolume        = "5064"
)

// badKeyCodes refuse the keys themselves, and 11 and 13 say that they are locked.
// Codes 4 and 5, which have status 401 too, refuse only the one call.
var badKeyCodes = []string{"1", "7", "11", "13", "14", "20", "4000", "4120"}

// refusal is a reply with an error status.
type refusal struct {
	status int
	errors []osc.Errors
}

func newRefusal(status int, body []byte) *refusal {
	var envelope osc.ErrorResponse
	_ = json.Unmarshal(body, &envelope) // a proxy's reply has a status and no envelope
	return &refusal{status, envelope.GetErrors()}
}

func (r *refusal) Error() string {
	parts := []string{fmt.Sprintf("%d %s", r.status, http.StatusText(r.status))}
	for _, e := range r.errors {
		parts = append(parts, fmt.Sprintf("%s (code %s)", e.GetType(), e.GetCode()))
		if details := e.GetDetails(); details != "" {
			parts = append(parts, strings.TrimSuffix(details, "."))
		}
	}
	if r.status == http.StatusTooManyRequests {
		parts = append(parts, "the cloud has been throttling this call for minutes")
	}
	return strings.Join(parts, ": ")
}

func (r *refusal) has(codes ...string) bool {
	return slices.ContainsFunc(r.errors, func(e osc.Errors) bool { return slices.Contains(codes, e.GetCode()) })
}

func (r *refusal) badKeys() bool {
	return r.has(badKeyCodes...) || r.status == http.StatusUnauthorized && len(r.errors) == 0
}

func hasCode(err error, code string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.has(code)
}

func isConflict(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == http.StatusConflict
}

// isForbidden reports whether sound keys lack the right to a call.
func isForbidden(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && !r.badKeys() && (r.status == http.StatusForbidden || r.status == http.StatusUnauthorized)
}

// isInvalid reports whether the cloud understood a call and would not take it.
func isInvalid(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && !r.badKeys() && (r.status == http.StatusBadRequest || r.status == http.StatusConflict)
}

// because words a reason that the cloud may not have given.
func because(reason string) string {
	if reason == "" {
		return "the cloud gives no reason"
	}
	return reason
}

// Kind is a kind of object, named by the prefix of its ids.
type Kind string

// The kinds.
const (
	ImageKind    Kind = "ami"
	NICKind      Kind = "eni"
	SnapshotKind Kind = "snap"
	VMKind       Kind = "i"
	VolumeKind   Kind = "vol"
)

var idDigits = regexp.MustCompile(`^[0-9a-f]{8,}$`)

// Check refuses an id that no object of this kind can have.
func (k Kind) Check(id string) error {
	if digits, ok := strings.CutPrefix(id, string(k)+"-"); !ok || !idDigits.MatchString(digits) {
		return fmt.Errorf("%q is not an id of the form %s-12ab34cd", id, k)
	}
	return nil
}

// Forbidden reports whether the keys may not make the call that gave an error.
func Forbidden(err error) bool { return isForbidden(err) }
