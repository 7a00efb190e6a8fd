package wait_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// These tests run on synctest's virtual clock, so no real time passes.

func TestMinuteOfWorkTakesFewPollsAndIsNoticedSoon(t *testing.T) {
	for work := 55 * time.Second; work <= time.Minute; work += 250 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			start, polls := time.Now(), 0
			err := wait.Until(t.Context(), "the work", func(context.Context) (bool, string, error) {
				polls++
				return time.Since(start) >= work, "working", nil
			})
			if late := time.Since(start) - work; err != nil || polls > 40 || late > work/10 {
				t.Errorf("%s of work: %d polls, %s late, %v", work, polls, late, err)
			}
		})
	}
}

func TestTimeoutNamesWhatWasLastSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		err := wait.Until(ctx, "volume 7 to grow", func(context.Context) (bool, string, error) { return false, "extending", nil })
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "volume 7 to grow after 1h0m0s (last seen: extending)") {
			t.Errorf("got %v", err)
		}
	})
}

func TestErrorEndsTheWait(t *testing.T) {
	failure := errors.New("error_extending")
	if err := wait.Until(t.Context(), "it", func(context.Context) (bool, string, error) { return true, "", failure }); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
