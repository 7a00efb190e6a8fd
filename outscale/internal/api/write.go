package api

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// NewToken returns a client token that no other create has.
func NewToken() string { return rand.Text() }

// create makes one object. If the reply is lost, byToken looks for the object
// before the call is repeated, since nothing says how long a token is honoured.
func create[T object](
	ctx context.Context, c *Client, token string,
	send func(context.Context) (T, error), byToken func(context.Context) ([]T, error),
) (made T, err error) {
	err = httpclient.Write(ctx, func(ctx context.Context) (err error) {
		made, err = send(ctx)
		if err == nil && made.id() == "" {
			return fmt.Errorf("the reply names no new object (%w)", httpclient.ErrOutcomeUnknown)
		}
		return err
	}, func(ctx context.Context) (bool, error) {
		for range 2 { // the first list after a create may lack it
			items, err := byToken(ctx)
			if err != nil {
				return false, err
			}
			if len(items) > 0 {
				made = items[0]
				return true, nil
			}
		}
		return false, nil
	})
	if errors.Is(err, httpclient.ErrOutcomeUnknown) {
		return made, fmt.Errorf("%w; if it did, the object has the client token %s", err, token)
	}
	if err == nil {
		c.noteCreated(made.id())
	}
	return made, err
}

// progress tells work that was rolled back, which often leaves no trace, from
// work that reads do not show yet.
type progress struct {
	accepted time.Time
	begun    bool
}

func newProgress() *progress { return &progress{accepted: time.Now()} }

// rolledBack takes whether the object looks as it did before the call.
func (p *progress) rolledBack(asBefore bool) bool {
	p.begun = p.begun || !asBefore
	return asBefore && (p.begun || time.Since(p.accepted) > readLag)
}

// remove deletes an object and waits until it is gone. state reads it.
func remove(
	ctx context.Context, id string, send func(context.Context) error, state func(context.Context) (string, error),
) error {
	underWay := func(ctx context.Context) (bool, error) {
		now, err := state(ctx)
		if errors.Is(err, ErrNotFound) {
			return true, nil
		}
		return now == deleting, err
	}
	if err := httpclient.Write(ctx, send, underWay); err != nil {
		// An earlier run may have begun the deletion.
		if begun, _ := underWay(ctx); !begun {
			return err
		}
	}
	work := newProgress()
	return wait.Until(ctx, id+" to be deleted", func(ctx context.Context) (bool, string, error) {
		now, err := state(ctx)
		switch {
		case errors.Is(err, ErrNotFound):
			return true, "", nil
		case err == nil && work.rolledBack(now != deleting):
			err = fmt.Errorf("the cloud accepted the deletion of %s, but it is still there (%s)", id, now)
		}
		return false, now, err
	})
}
