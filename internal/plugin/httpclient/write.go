package httpclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

const writeAttempts = 4

// Write makes a call that is not safe to repeat blindly. Whenever its outcome is
// unknown, happened looks in the cloud for its effect, and the call is sent
// again only if there is none.
func Write(ctx context.Context, send func(context.Context) error, happened func(context.Context) (bool, error)) error {
	for attempt := 1; ; attempt++ {
		start := time.Now()
		err := send(ctx)
		if err == nil || attempt == 1 && !errors.Is(err, ErrOutcomeUnknown) {
			return err
		}
		// A refusal of a repeated call is looked up too: the first may have landed late.
		unknown, took, pause := errors.Is(err, ErrOutcomeUnknown), time.Since(start), firstBackoff<<attempt
		if !unknown {
			took, pause = 0, 0
		}
		done, lookupErr := lookUp(ctx, pause, happened)
		// A call that was slow to fail may still be under way behind a gateway, so it gets as long again.
		if !done && lookupErr == nil && took > pause {
			done, lookupErr = lookUp(ctx, min(took, attemptLimit), happened)
		}
		switch {
		case lookupErr != nil:
			return fmt.Errorf("%w; looking for its effect failed too: %w", err, lookupErr)
		case done:
			return nil
		case !unknown || attempt == writeAttempts || ctx.Err() != nil:
			return err
		}
		tflog.Debug(ctx, "Repeating a write whose effect the cloud does not show", map[string]any{"attempt": attempt + 1})
	}
}

// lookUp outlives ctx, so that an object made by an interrupted call is not forgotten.
func lookUp(ctx context.Context, pause time.Duration, happened func(context.Context) (bool, error)) (bool, error) {
	sleep(ctx, pause)
	detached, release := wait.Outlive(ctx)
	defer release()
	return happened(wait.ThroughOutages(detached))
}
