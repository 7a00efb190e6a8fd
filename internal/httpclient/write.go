package httpclient

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	writeAttempts = 4
	// lookupGrace is how long a lookup goes on after the caller's context has
	// ended, so that an object made by an interrupted call is not forgotten.
	lookupGrace = 5 * time.Second
)

// Write makes a call that is not safe to repeat blindly. Whenever its outcome is
// unknown, happened looks in the cloud for its effect, and the call is sent
// again only if there is none.
func Write(ctx context.Context, send func(context.Context) error, happened func(context.Context) (bool, error)) error {
	for attempt := 1; ; attempt++ {
		err := send(ctx)
		if err == nil || attempt == 1 && !errors.Is(err, ErrOutcomeUnknown) {
			return err
		}
		// A refusal of a repeated call is looked up too: the first may have landed late.
		unknown := errors.Is(err, ErrOutcomeUnknown)
		if unknown {
			select {
			case <-ctx.Done():
			case <-time.After(firstBackoff << attempt):
			}
		}
		done, lookupErr := lookUp(ctx, happened)
		switch {
		case lookupErr != nil:
			return fmt.Errorf("%w; looking for its effect failed too: %w", err, lookupErr)
		case done:
			return nil
		case !unknown || attempt == writeAttempts || ctx.Err() != nil:
			return err
		}
	}
}

func lookUp(ctx context.Context, happened func(context.Context) (bool, error)) (bool, error) {
	detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(lookupGrace, cancel) })
	defer stop()
	return happened(detached)
}
