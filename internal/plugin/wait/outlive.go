package wait

import (
	"context"
	"errors"
	"time"
)

const (
	// restoreLimit bounds a restoration, which the caller's deadline does not.
	restoreLimit = 5 * time.Minute
	// grace is how long work goes on after its context has ended: enough to make
	// a call, and too short to keep the user waiting.
	grace = 5 * time.Second
)

// Outlive returns a context that ends a few seconds after ctx does.
func Outlive(ctx context.Context) (context.Context, context.CancelFunc) { return outlive(ctx, ctx) }

func outlive(values, end context.Context) (context.Context, context.CancelFunc) {
	detached, cancel := context.WithCancel(context.WithoutCancel(values))
	stop := context.AfterFunc(end, func() { time.AfterFunc(grace, cancel) })
	return detached, func() {
		stop()
		cancel()
	}
}

type interruptKey struct{}

// Interruptible marks ctx as one that only the user ends. A context derived from
// it no longer shows an interrupt once its own deadline has passed.
func Interruptible(ctx context.Context) context.Context {
	return context.WithValue(ctx, interruptKey{}, ctx)
}

// Restoring runs work and then restore, which undoes a temporary state such as
// a stopped VM or a lifted lock. restore runs on every exit path. It has minutes
// after a timeout, and seconds after an interrupt.
func Restoring(ctx context.Context, work, restore func(context.Context) error) (err error) {
	defer func() {
		interrupt, marked := ctx.Value(interruptKey{}).(context.Context)
		if !marked {
			interrupt = ctx
		}
		detached, release := outlive(ctx, interrupt)
		defer release()
		detached, cancel := context.WithTimeout(detached, restoreLimit)
		defer cancel()
		err = errors.Join(err, restore(detached))
	}()
	return work(ctx)
}
