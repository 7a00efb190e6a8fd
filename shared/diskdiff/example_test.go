package diskdiff_test

import (
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// attached describes disks that blocks of these sizes made.
func attached(sizes ...diskdiff.Size) (disks []diskdiff.Disk) {
	for i, size := range sizes {
		disks = append(disks, diskdiff.Disk{
			ID: fmt.Sprint("vol-", i), Device: fmt.Sprintf("vd%c", 'b'+i), Size: size, DiesWithVM: true,
			Block: diskdiff.Block{Size: size}, Position: i,
		})
	}
	return disks
}

func ExampleDiff() {
	plan, err := diskdiff.Diff(diskdiff.Input{
		Disks:  attached(10*diskdiff.GiB, 10*diskdiff.GiB),
		Blocks: []diskdiff.Block{{Size: 20 * diskdiff.GiB}, {Size: 20 * diskdiff.GiB}},
	})
	if err != nil {
		panic(err)
	}
	for _, step := range plan.Steps {
		fmt.Println(step.Disk, step.Action, step.Reason)
	}
	// Output:
	// vol-0 grow 10 GiB -> 20 GiB, online
	// vol-1 grow 10 GiB -> 20 GiB, online
}

func ExampleDiff_policy() {
	in := diskdiff.Input{Disks: attached(10 * diskdiff.GiB), Blocks: []diskdiff.Block{{Size: 5 * diskdiff.GiB}}}
	_, err := diskdiff.Diff(in)
	fmt.Println(err)

	in.Policy = diskdiff.Policy{OnShrink: diskdiff.ShrinkReplace, OnDiscard: diskdiff.DiscardKeep}
	plan, _ := diskdiff.Diff(in)
	for _, step := range plan.Steps {
		fmt.Println(step.Action, step.Reason)
	}
	// Output:
	// vdb has 10 GiB and cannot shrink to 5 GiB. Set the size to 10 GiB or more, or set on_shrink in disk_policy: "ignore" treats the size as a floor, and "replace" makes a new, smaller disk.
	// add 5 GiB, blank
	// detach 10 GiB, detached and kept (on_discard = "keep"); it shrinks from 10 GiB to 5 GiB (on_shrink = "replace")
}

func ExampleRules() {
	rules := diskdiff.Rules{Cost: func(edit diskdiff.Edit) diskdiff.Cost {
		if edit.Action == diskdiff.Grow {
			return diskdiff.Cost{Method: diskdiff.Offline, Why: "this cloud grows only detached disks"}
		}
		return diskdiff.Cost{Method: diskdiff.Online}
	}}
	plan, _ := diskdiff.Diff(diskdiff.Input{
		Disks:  attached(diskdiff.GiB),
		Blocks: []diskdiff.Block{{Size: 1536 * diskdiff.MiB}},
		Rules:  rules,
	})
	fmt.Println(plan.Steps[0].Reason)
	// Output: 1 GiB -> 1536 MiB, OFFLINE: this cloud grows only detached disks
}

func ExampleSideEffect() {
	plan, _ := diskdiff.Diff(diskdiff.Input{
		Disks: []diskdiff.Disk{{ID: "root", Size: 10 * diskdiff.GiB, Boot: true, Standing: diskdiff.Builtin}},
		SideEffects: []diskdiff.SideEffect{{
			Kind: diskdiff.Resized, Disk: "root", Setting: "flavor_id",
			From: 10 * diskdiff.GiB, To: 20 * diskdiff.GiB, Why: "with the flavor",
		}},
	})
	fmt.Println(len(plan.Steps), "steps to take")
	for _, step := range plan.SideEffects {
		fmt.Println(step.Disk, step.Action, step.Reason)
	}
	// Output:
	// 0 steps to take
	// root grow 10 GiB -> 20 GiB, with the flavor
}

func ExamplePlan_pairedBy() {
	disks := attached(diskdiff.GiB, diskdiff.GiB)
	disks[0].Block.Label = "logs"
	plan, _ := diskdiff.Diff(diskdiff.Input{
		Disks:  disks,
		Blocks: []diskdiff.Block{{Device: "vdc"}, {Label: "logs"}},
	})
	for i, pairing := range plan.Blocks {
		fmt.Println(pairing.Disk, "by", plan.PairedBy[i])
	}
	// Output:
	// vol-1 by device
	// vol-0 by label
}

func ExampleStanding_foreign() {
	for _, standing := range []diskdiff.Standing{diskdiff.Unmanaged, diskdiff.Foreign} {
		_, err := diskdiff.Diff(diskdiff.Input{
			Disks:  []diskdiff.Disk{{ID: "vol-0", Device: "vdb", Size: diskdiff.GiB, Standing: standing}},
			Blocks: []diskdiff.Block{{Device: "vdb", Size: diskdiff.GiB}},
			Rules:  diskdiff.Rules{ClaimByDevice: true},
		})
		fmt.Println("refused:", err != nil)
	}
	// Output:
	// refused: false
	// refused: true
}
