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
	plan, _ := diskdiff.Diff(diskdiff.Input{Disks: attached(diskdiff.GiB), Blocks: []diskdiff.Block{{Size: 1536 * diskdiff.MiB}}, Rules: rules})
	fmt.Println(plan.Steps[0].Reason)
	// Output: 1 GiB -> 1536 MiB, OFFLINE: this cloud grows only detached disks
}
