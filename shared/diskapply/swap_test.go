package diskapply_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

type swapper struct{ cloud }

func (s swapper) Prepare(context.Context, diskdiff.Step) error  { return s.cloud("prepare") }
func (s swapper) SetAside(context.Context, diskdiff.Step) error { return s.cloud("set aside") }
func (s swapper) PutBack(context.Context, diskdiff.Step) error  { return s.cloud("put back") }

// swapSteps plans a blank disk in the place of one from a snapshot.
func swapSteps(t *testing.T, rescue diskdiff.Rescue) []diskdiff.Step {
	old := diskdiff.Block{Device: "b", Size: diskdiff.GiB, Source: diskdiff.Source{Kind: diskdiff.Snapshot, ID: "s"}}
	plan, err := diskdiff.Diff(diskdiff.Input{
		Disks:  []diskdiff.Disk{{ID: "old", Device: "b", Size: old.Size, DiesWithVM: true, Rescue: rescue, Block: old}},
		Blocks: []diskdiff.Block{{Device: "b", Size: diskdiff.GiB}},
		Policy: diskdiff.Policy{OnDiscard: diskdiff.DiscardDelete},
	})
	if err != nil {
		t.Fatal(err)
	}
	return plan.Steps
}

func TestSwapGivesUpTheOldDiskLast(t *testing.T) {
	for _, test := range []struct{ fails, interrupted, calls, outcomes string }{
		{calls: "prepare, set aside, add 0, remove old", outcomes: "++"},
		{fails: "prepare", calls: "prepare", outcomes: ".x"},
		{fails: "set aside", calls: "prepare, set aside", outcomes: "x."},
		{fails: "add 0", calls: "prepare, set aside, add 0, put back", outcomes: ".x"},
		{fails: "remove old", calls: "prepare, set aside, add 0, remove old", outcomes: "x+"},
		{interrupted: "prepare", calls: "prepare", outcomes: ".."},
		{interrupted: "set aside", calls: "prepare, set aside", outcomes: ".."},
		{interrupted: "add 0", calls: "prepare, set aside, add 0", outcomes: ".+"},
		{interrupted: "add 0", fails: "add 0", calls: "prepare, set aside, add 0", outcomes: ".x"},
	} {
		ctx, interrupt := context.WithCancel(t.Context())
		var made []string
		outcomes, err := diskapply.Run(ctx, swapper{func(call string) error {
			made = append(made, call)
			if call == test.interrupted {
				interrupt()
			}
			if call == test.fails {
				return errors.New("refused")
			}
			return nil
		}}, swapSteps(t, diskdiff.ByDetaching), diskapply.Options{})
		interrupt()
		succeeds := test.outcomes == "++"
		if strings.Join(made, ", ") != test.calls || summary(outcomes) != test.outcomes || succeeds != (err == nil) {
			t.Errorf("%+v: got %q, %s, %v", test, made, summary(outcomes), err)
		}
	}
}

func TestOldDiskGoesFirstIfItCannotBeSetAside(t *testing.T) {
	var made []string
	plain := cloud(func(call string) error {
		made = append(made, call)
		return nil
	})
	for rescue, c := range map[diskdiff.Rescue]diskapply.Cloud{
		diskdiff.ByDetaching: plain,
		diskdiff.BySaving:    swapper{plain},
		diskdiff.NoRescue:    swapper{plain},
	} {
		made = nil
		_, err := diskapply.Run(t.Context(), c, swapSteps(t, rescue), diskapply.Options{})
		if err != nil || strings.Join(made, ", ") != "remove old, add 0" {
			t.Errorf("rescue %d: got %q, %v", rescue, made, err)
		}
	}
}
