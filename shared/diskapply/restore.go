package diskapply

import (
	"context"
	"errors"
	"time"
)

const (
	// restoreLimit bounds a restoration, which the caller's deadline does not.
	restoreLimit = 5 * time.Minute
	// restoreGrace is how long a restoration goes on after an interrupt: enough
	// to make its call, and too short to keep the user waiting.
	restoreGrace = 5 * time.Second
)

// Restoring runs work and then restore, which undoes a temporary state such as
// a stopped VM or a lifted lock. restore runs on every exit path, with a
// context that outlives ctx for a short while.
func Restoring(ctx context.Context, work, restore func(context.Context) error) (err error) {
	defer func() {
		detached, cancel := context.WithTimeout(context.WithoutCancel(ctx), restoreLimit)
		defer cancel()
		stop := context.AfterFunc(ctx, func() {
			if errors.Is(ctx.Err(), context.Canceled) {
				time.AfterFunc(restoreGrace, cancel)
			}
		})
		defer stop()
		err = errors.Join(err, restore(detached))
	}()
	return work(ctx)
}
