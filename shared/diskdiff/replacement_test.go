package diskdiff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// bootAndData is a VM with a boot disk from image 1 and a blank data disk, and its unedited blocks.
func bootAndData(marksBoot bool) diskdiff.Input {
	image := diskdiff.Source{Kind: diskdiff.Image, ID: "1"}
	in := diskdiff.Input{Blocks: []diskdiff.Block{
		{Source: image, Size: 10 * diskdiff.GiB, Boot: marksBoot},
		{Size: 3 * diskdiff.GiB},
	}}
	for i, id := range []string{"vda", "vdb"} {
		b := in.Blocks[i]
		in.Disks = append(in.Disks, diskdiff.Disk{
			ID: id, Device: id, Source: b.Source, Size: b.Size, Boot: i == 0, DiesWithVM: true, Block: b, Position: i,
		})
	}
	return in
}

// outcomeOf gives a plan's steps as in "add; delete vda downtime", or else its refusal.
func outcomeOf(in diskdiff.Input) string {
	plan, err := diskdiff.Diff(in)
	if err != nil {
		return err.Error()
	}
	if len(plan.Replace) > 0 {
		return "replace"
	}
	var steps []string
	for _, step := range append(plan.Steps, plan.SideEffects...) {
		text := strings.TrimSpace(fmt.Sprint(step.Action, " ", step.Disk))
		if step.Boot {
			text += " boot"
		}
		if step.Downtime {
			text += " downtime"
		}
		steps = append(steps, text)
	}
	return "[" + strings.Join(steps, "; ") + "]"
}

func TestNewBootSource(t *testing.T) {
	rebuild := diskdiff.Policy{OnBootChange: diskdiff.BootRebuild}
	deleting, keeping := rebuild, rebuild
	deleting.OnDiscard, keeping.OnDiscard = diskdiff.DiscardDelete, diskdiff.DiscardKeep
	noDowntime := deleting
	noDowntime.OnDowntime = diskdiff.Refuse

	for name, c := range map[string]struct {
		method diskdiff.Method
		policy diskdiff.Policy
		want   string
	}{
		"the default replaces":      {diskdiff.Swap, diskdiff.Policy{}, "replace"},
		"a swap":                    {diskdiff.Swap, deleting, "[delete vda boot downtime; add boot downtime]"},
		"a swap that keeps":         {diskdiff.Swap, keeping, "[detach vda boot downtime; add boot downtime]"},
		"a swap needs on_discard":   {diskdiff.Swap, rebuild, "set on_discard"},
		"in place":                  {diskdiff.Offline, deleting, "[rebuild vda downtime]"},
		"in place cannot keep":      {diskdiff.Offline, keeping, "cannot be kept"},
		"it is downtime":            {diskdiff.Offline, noDowntime, "on_downtime"},
		"a cloud that cannot":       {diskdiff.Impossible, deleting, "cannot be rebuilt"},
		"rules that never heard of": {diskdiff.Online, deleting, "cannot be rebuilt"},
	} {
		for _, marksBoot := range []bool{true, false} {
			in := bootAndData(marksBoot)
			in.Blocks[0].Source.ID, in.Policy = "2", c.policy
			in.Rules.Cost = func(edit diskdiff.Edit) diskdiff.Cost {
				if edit.Action == diskdiff.Rebuild {
					return diskdiff.Cost{Method: c.method}
				}
				return diskdiff.Cost{}
			}
			// An apply gives the pairs of its plan, in which a swapped boot block has no disk.
			for _, in.Paired = range [][]string{nil, {"", "vdb"}} {
				if got := outcomeOf(in); !strings.Contains(got, c.want) {
					t.Errorf("%s (boot marked: %t, pairs %q): got %s, want %s", name, marksBoot, in.Paired, got, c.want)
				}
			}
		}
	}
}

func TestProtectedDataIsNeverDestroyed(t *testing.T) {
	const refused = "has protect = true"
	remove := func(in *diskdiff.Input) { in.Blocks = in.Blocks[:1] }
	for name, c := range map[string]struct {
		edit      func(*diskdiff.Input)
		onDiscard diskdiff.DiscardPolicy
		want      string
	}{
		"a removal":            {remove, diskdiff.DiscardDelete, refused},
		"a removal by default": {remove, diskdiff.DiscardError, refused},
		"a removal that keeps": {remove, diskdiff.DiscardKeep, "[detach vdb]"},
		"a grow":               {func(in *diskdiff.Input) { in.Blocks[1].Size *= 2 }, diskdiff.DiscardDelete, "[grow vdb]"},
		"a smaller disk":       {func(in *diskdiff.Input) { in.Blocks[1].Size /= 3 }, diskdiff.DiscardDelete, refused},
		"one protected from now on": {func(in *diskdiff.Input) {
			in.Disks[1].Block.Protect, in.Blocks[1].Protect = false, true
			in.Blocks[1].Size /= 3
		}, diskdiff.DiscardDelete, refused},
	} {
		in := bootAndData(true)
		in.Disks[1].Block.Protect = true
		in.Policy = diskdiff.Policy{OnDiscard: c.onDiscard, OnShrink: diskdiff.ShrinkReplace}
		c.edit(&in)
		if got := outcomeOf(in); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestUnpluggingFromARunningVMIsDowntime(t *testing.T) {
	in := bootAndData(true)
	in.Blocks, in.Policy.OnDiscard = in.Blocks[:1], diskdiff.DiscardKeep
	for running, want := range map[bool]string{true: "[detach vdb downtime]", false: "[detach vdb]"} {
		in.Rules.Running = running
		if got := outcomeOf(in); got != want {
			t.Errorf("running: %t: got %s, want %s", running, got, want)
		}
	}
}
