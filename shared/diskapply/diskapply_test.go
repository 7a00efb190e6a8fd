package diskapply_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// cloud runs a hook for each call.
type cloud func(call string) error

func (c cloud) Change(_ context.Context, change diskapply.Change) error {
	return c(fmt.Sprintf("change %s %s %d", change.Disk, change.Size, len(change.Settings)))
}

func (c cloud) Add(_ context.Context, step diskdiff.Step) (string, error) {
	return "new", c(fmt.Sprint("add ", step.Block))
}

func (c cloud) Remove(_ context.Context, step diskdiff.Step) (string, error) {
	return "volume " + step.Disk, c("remove " + step.Disk)
}

var steps = []diskdiff.Step{
	{Action: diskdiff.Grow, Disk: "a", To: 2 * diskdiff.GiB},
	{Action: diskdiff.Modify, Disk: "a", Changes: []diskdiff.Change{{Setting: "type"}}},
	{Action: diskdiff.Grow, Disk: "b", To: 3 * diskdiff.GiB},
	{Action: diskdiff.Add, Block: 2},
	{Action: diskdiff.Detach, Disk: "c"},
}

var calls = []string{"change a 2 GiB 1", "change b 3 GiB 0", "add 2", "remove c"}

func summary(outcomes []diskapply.Outcome) string {
	var marks strings.Builder
	for _, o := range outcomes {
		symbols := map[[2]bool]string{{true, false}: "+", {false, true}: "x", {false, false}: "."}
		marks.WriteString(symbols[[2]bool{o.Done, o.Err != nil}])
	}
	return marks.String()
}

func TestNoStepStartsAfterAFailure(t *testing.T) {
	failure := errors.New("no space left")
	for failing, want := range []string{"xx...", "++x..", "+++x.", "++++x", "+++++"} {
		var made []string
		outcomes, err := diskapply.Run(t.Context(), cloud(func(call string) error {
			if made = append(made, call); len(made) > failing {
				return failure
			}
			return nil
		}), steps, diskapply.Options{})
		if summary(outcomes) != want || !slices.Equal(made, calls[:min(failing+1, len(calls))]) ||
			errors.Is(err, failure) != (failing < len(calls)) {
			t.Errorf("call %d fails: got %s, %q, %v; want %s", failing, summary(outcomes), made, err, want)
		}
		if err == nil && (outcomes[3].Added != "new" || outcomes[4].Kept != "volume c") {
			t.Errorf("the results are not reported: %+v", outcomes)
		}
	}
}

func TestNoStepStartsAfterAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	outcomes, err := diskapply.Run(ctx, cloud(func(call string) error {
		if call == "add 2" {
			interrupt()
		}
		return nil
	}), steps, diskapply.Options{})
	if summary(outcomes) != "++++." || !errors.Is(err, context.Canceled) {
		t.Errorf("got %s, %v", summary(outcomes), err)
	}
}

func TestParallelChangeThatIsUnderWayIsReported(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	outcomes, err := diskapply.Run(t.Context(), cloud(func(call string) error {
		both.Done()
		both.Wait()
		if call == calls[0] {
			return errors.New("refused")
		}
		return nil
	}), steps, diskapply.Options{Parallel: 2})
	if summary(outcomes) != "xx+.." || err == nil {
		t.Errorf("got %s, %v", summary(outcomes), err)
	}
}
