package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
)

var (
	// ErrNotFound says that the service itself knows no object with the id asked for.
	ErrNotFound = errors.New("not found")
	// ErrNoMatch says that a search found nothing, which proves no object gone.
	ErrNoMatch = errors.New("no match")
	// ErrForbidden says that the cloud's policy keeps this user from making a call.
	ErrForbidden = errors.New("forbidden")
)

const maxMessage = 600

// refusal is a reply with an error status.
type refusal struct {
	service, message string
	status           int
	// namesObject says that a 404 is about the object. One from a proxy, or for a wrong path, is not.
	namesObject bool
}

func (r *refusal) Error() string {
	return fmt.Sprintf("%s answered %d %s: %s", r.service, r.status, http.StatusText(r.status), r.message)
}

func (r *refusal) Is(target error) bool {
	return target == ErrNotFound && r.namesObject || target == ErrForbidden && r.status == http.StatusForbidden
}

// explain reduces gophercloud's error for a status to the service's own message, less any secrets.
func explain(err error, service string, secrets ...string) error {
	var reply gophercloud.ErrUnexpectedResponseCode
	if !errors.As(err, &reply) {
		return err
	}
	message := strings.Join(strings.Fields(string(reply.Body)), " ")
	var wrapped map[string]struct{ Message string }
	if json.Unmarshal(reply.Body, &wrapped) == nil && len(wrapped) == 1 {
		for _, fault := range wrapped {
			if fault.Message != "" {
				message = fault.Message
			}
		}
	}
	for _, secret := range secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "(hidden)")
		}
	}
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "..."
	}
	return &refusal{service: service, message: message, status: reply.Actual}
}

func hasStatus(err error, status int) bool { return refusedWith(err, status, "") }

// refusedWith matches by text, which is all that tells Nova's conflicts apart.
func refusedWith(err error, status int, text string) bool {
	var r *refusal
	return errors.As(err, &r) && r.status == status && strings.Contains(r.message, text)
}

// vanished makes the loss of an object in the middle of some work a plain
// error, so that it is not taken for the answer about another object.
func vanished(err error, what string) error {
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%s does not exist (%s)", what, err.Error())
	}
	return err
}
