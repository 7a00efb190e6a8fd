package wait_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

func TestARestorationOutlivesATimeoutAndHeedsAnInterrupt(t *testing.T) {
	for name, c := range map[string]struct{ timeout, interrupt, ends time.Duration }{
		"interrupt":                 {time.Hour, time.Second, 6 * time.Second},
		"timeout":                   {time.Second, time.Hour, 5*time.Minute + time.Second},
		"interrupt after a timeout": {time.Second, time.Minute, time.Minute + 5*time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				user, interrupt := context.WithCancel(t.Context())
				defer time.AfterFunc(c.interrupt, interrupt).Stop()
				ctx, cancel := context.WithTimeout(wait.Interruptible(user), c.timeout)
				defer cancel()
				start, stuck := time.Now(), errors.New("still off")
				err := wait.Restoring(ctx,
					func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
					func(ctx context.Context) error { <-ctx.Done(); return stuck })
				if !errors.Is(err, ctx.Err()) || !errors.Is(err, stuck) || time.Since(start) != c.ends {
					t.Errorf("got %v after %s of virtual time, want both errors after %s", err, time.Since(start), c.ends)
				}
			})
		})
	}
}
