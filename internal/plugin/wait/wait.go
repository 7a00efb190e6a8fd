// Package wait is the one waiter for all clouds. It also says how long work goes
// on after a timeout or an interrupt.
package wait

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// The pause between polls is a share of the time already waited, so the delay in
// noticing a result stays in proportion to the work's duration. The share starts
// large, which saves polls while seconds are at stake, and ends small.
const (
	firstPause = 30 * time.Millisecond
	earlyShare = 0.3
	// The pause holds still here, until that is lateShare of the time waited.
	middlePause = 4500 * time.Millisecond
	lateShare   = 0.09
	maxPause    = 15 * time.Second
)

// A poll can be put off by half a pause, within these bounds.
const (
	minSlack = 150 * time.Millisecond
	maxSlack = 2 * time.Second
)

// logInterval is how often a wait is logged while its status stays the same.
const logInterval = 30 * time.Second

// Check polls once. It reports whether the result is there, or else what the
// cloud shows, such as "extending at 10 GiB". An error ends the wait.
type Check func(ctx context.Context) (done bool, status string, err error)

type beganKey struct{}

// InStages is for one piece of work that takes several waits. Each wait made with
// the returned context goes on at the interval at which the last one ended.
func InStages(ctx context.Context) context.Context {
	return context.WithValue(ctx, beganKey{}, time.Now())
}

// ErrOutage marks the error of a read that was tried until its context ended.
var ErrOutage = errors.New("the cloud's API does not answer")

type outagesKey struct{}

// ThroughOutages marks ctx as one whose reads are tried for as long as it lasts.
// It is for work that has begun, which giving up would leave half done.
func ThroughOutages(ctx context.Context) context.Context {
	return context.WithValue(ctx, outagesKey{}, true)
}

// Briefly undoes [ThroughOutages], for a request that has an alternative and may never be answered.
func Briefly(ctx context.Context) context.Context { return context.WithValue(ctx, outagesKey{}, nil) }

// OutlastsOutages reports whether ctx comes from [ThroughOutages].
func OutlastsOutages(ctx context.Context) bool { return ctx.Value(outagesKey{}) != nil }

type answerByKey struct{}

// AnswerBy returns the time until which the poll that ctx belongs to can be put off, so that
// it shares a request with others. It is zero outside a poll, and in a wait's first one.
func AnswerBy(ctx context.Context) time.Time {
	by, _ := ctx.Value(answerByKey{}).(time.Time)
	return by
}

// Until polls at once and then at growing intervals, until check is done or
// fails or ctx ends. what completes "waiting for", as in "volume 1f3a to grow".
// The requests of a check are tried [ThroughOutages].
func Until(ctx context.Context, what string, check Check) error {
	start := time.Now()
	began, staged := ctx.Value(beganKey{}).(time.Time)
	if !staged {
		began = start
	}
	waited := func() time.Duration { return time.Since(start).Round(100 * time.Millisecond) }
	last, logged := "no answer yet", start
	var answerBy time.Time
	for {
		done, status, err := check(context.WithValue(ThroughOutages(ctx), answerByKey{}, answerBy))
		switch {
		case err == nil && done:
			tflog.Debug(ctx, "Done waiting", map[string]any{"for": what, "waited": waited().String()})
			return nil
		case err == nil && (status != last || time.Since(logged) >= logInterval):
			last, logged = status, time.Now()
			tflog.Info(ctx, "Waiting", map[string]any{"for": what, "status": status, "waited": waited().String()})
		case err == nil:
		case ctx.Err() == nil:
			return err
		case errors.Is(err, ErrOutage):
			last += "; then " + err.Error()
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s after %s (last seen: %s): %w",
				what, waited(), last, context.Cause(ctx))
		case <-time.After(pause(time.Since(began))):
		}
		answerBy = time.Now().Add(min(max(pause(time.Since(began))/2, minSlack), maxSlack))
	}
}

func pause(waited time.Duration) time.Duration {
	share := func(part float64) time.Duration { return time.Duration(part * float64(waited)) }
	return max(firstPause, min(share(earlyShare), middlePause), min(share(lateShare), maxPause))
}
