package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

func TestJoinedReadsAreFewAndNeverOlderThanTheirAsking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var batch Batch[time.Time]
		var requests atomic.Int64
		many := func(_ context.Context, ids []string) (map[string]time.Time, error) {
			requests.Add(1)
			sent := map[string]time.Time{}
			for _, id := range ids {
				sent[id] = time.Now()
			}
			time.Sleep(100 * time.Millisecond)
			return sent, nil
		}
		var pollers sync.WaitGroup
		for i := range 50 {
			pollers.Go(func() {
				for range 10 {
					time.Sleep(time.Duration(i) * time.Millisecond)
					asked := time.Now()
					sent, found := batch.Find(t.Context(), fmt.Sprint(i), many)
					if !found {
						requests.Add(1)
					} else if sent.Before(asked) {
						t.Errorf("a read was answered by a request from %s before it", asked.Sub(sent))
					}
				}
			})
		}
		pollers.Wait()
		if n := requests.Load(); n > 75 {
			t.Errorf("500 reads took %d requests", n)
		}
	})
}

func TestAFewReadsAreNotDelayedAndAFailedRequestAnswersNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var batch Batch[int]
		failing := func(context.Context, []string) (map[string]int, error) {
			return map[string]int{"a": 1}, errors.New("cut short")
		}
		start := time.Now()
		for i := range crowd - 1 {
			batch.Find(t.Context(), fmt.Sprint(i), failing)
		}
		if waited := time.Since(start); waited > 0 {
			t.Errorf("%d reads waited %s", crowd-1, waited)
		}
		go batch.Find(t.Context(), "b", failing)
		if _, found := batch.Find(t.Context(), "a", failing); found {
			t.Error("a failed request has answered")
		}
	})
}

func TestWaitsThatBeganApartShareTheirPolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const work = 20 * time.Second
		var batch Batch[bool]
		var requests atomic.Int64
		many := func(_ context.Context, ids []string) (map[string]bool, error) {
			requests.Add(1)
			found := map[string]bool{}
			for _, id := range ids {
				found[id] = true
			}
			return found, nil
		}
		var waits sync.WaitGroup
		for i := range 50 {
			time.Sleep(20 * time.Millisecond)
			waits.Go(func() {
				start := time.Now()
				err := wait.Until(t.Context(), "work", func(ctx context.Context) (bool, string, error) {
					if _, found := batch.Find(ctx, fmt.Sprint(i), many); !found {
						requests.Add(1)
					}
					return time.Since(start) >= work, "working", nil
				})
				if late := time.Since(start) - work; err != nil || late > work/3 {
					t.Errorf("a wait ended %s late, with %v", late, err)
				}
			})
		}
		waits.Wait()
		if n := requests.Load(); n > 100 {
			t.Errorf("50 waits took %d requests", n)
		}
	})
}
