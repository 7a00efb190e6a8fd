package diskdiff_test

import (
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// stepWords gives a plan's steps as in "keep vdb; reattach v9", or else its refusal.
func stepWords(plan diskdiff.Plan, err error) string {
	switch {
	case err != nil:
		return err.Error()
	case len(plan.Replace) > 0:
		return "replace"
	}
	var steps []string
	for _, step := range plan.Steps {
		subject := step.Disk
		if subject == "" {
			subject = step.Stored + step.Device
		}
		steps = append(steps, strings.TrimSpace(step.Word()+" "+subject))
	}
	return "[" + strings.Join(steps, "; ") + "]"
}

func keep(in *diskdiff.Input, i int, name string) {
	in.Blocks[i].KeepAs, in.Disks[i].Block.KeepAs, in.Disks[i].KeepAs = name, name, name
	in.Disks[i].DiesWithVM = false
}

func settingCosts(setting string, method diskdiff.Method) func(diskdiff.Edit) diskdiff.Cost {
	return func(edit diskdiff.Edit) diskdiff.Cost {
		if edit.Change.Setting == setting {
			return diskdiff.Cost{Method: method, Why: "so says the cloud"}
		}
		return diskdiff.Cost{}
	}
}

func TestKeptDisks(t *testing.T) {
	elsewhere := map[string]diskdiff.Stored{"x": {ID: "v9", Size: 5 * diskdiff.GiB}}
	other := diskdiff.Source{Kind: diskdiff.Image, ID: "2"}
	for name, c := range map[string]struct {
		edit func(in *diskdiff.Input)
		want string
	}{
		"a name is given in place":  {func(in *diskdiff.Input) { in.Blocks[1].KeepAs = "a" }, "[modify vdb]"},
		"and given up":              {func(in *diskdiff.Input) { keep(in, 1, "a"); in.Blocks[1].KeepAs = "" }, "[modify vdb]"},
		"or put back after drift":   {func(in *diskdiff.Input) { keep(in, 1, "a"); in.Disks[1].KeepAs = "" }, "[modify vdb]"},
		"someone else's name stays": {func(in *diskdiff.Input) { in.Disks[1].KeepAs = "a" }, "[]"},
		"a cloud may name by saving": {func(in *diskdiff.Input) {
			in.Blocks[1].KeepAs = "a"
			in.Rules.Cost = settingCosts(diskdiff.KeepSetting, diskdiff.Swap)
		}, "[keep vdb; reattach vdb]"},
		"no policy deletes it": {func(in *diskdiff.Input) {
			keep(in, 1, "a")
			in.Disks[1].DiesWithVM = true
			in.Blocks = in.Blocks[:1]
			in.Policy.OnDiscard = diskdiff.DiscardDelete
		}, "[keep vdb]"},
		"another name is another disk": {func(in *diskdiff.Input) { keep(in, 1, "a"); in.Blocks[1].KeepAs = "b" }, "[add; keep vdb]"},
		"its source no longer counts":  {func(in *diskdiff.Input) { keep(in, 1, "a"); in.Blocks[1].Source = other }, "[]"},
		"but a boot disk's does": {func(in *diskdiff.Input) {
			keep(in, 0, "a")
			in.Blocks[0].Source = other
		}, "Choose one"},
		"a swap brings it back": {func(in *diskdiff.Input) {
			keep(in, 1, "a")
			in.Disks[1].Settings = map[string]string{"cache": "none"}
			in.Blocks[1].Settings = map[string]string{"cache": "unsafe"}
			in.Rules.Cost = settingCosts("cache", diskdiff.Swap)
		}, "[keep vdb; reattach vdb]"},
		"it is not made anew to shrink": {func(in *diskdiff.Input) {
			keep(in, 1, "a")
			in.Blocks[1].Size = diskdiff.GiB
			in.Policy = diskdiff.Policy{OnShrink: diskdiff.ShrinkReplace, OnDiscard: diskdiff.DiscardDelete}
		}, "cannot shrink"},
		"a disk that exists is not mixed up with a growing one": {func(in *diskdiff.Input) {
			in.Stored = elsewhere
			in.Blocks = []diskdiff.Block{in.Blocks[0], {KeepAs: "x", Size: 5 * diskdiff.GiB}, {Size: 6 * diskdiff.GiB}}
		}, "[grow vdb; reattach v9]"},
		"nor does it displace data unasked": {func(in *diskdiff.Input) {
			in.Stored = elsewhere
			in.Blocks[1].KeepAs, in.Blocks[1].Size = "x", 5*diskdiff.GiB
		}, "on_discard"},
		"a smaller block goes by on_shrink": {func(in *diskdiff.Input) {
			in.Stored = elsewhere
			in.Blocks = append(in.Blocks, diskdiff.Block{KeepAs: "x", Size: diskdiff.GiB})
		}, "on_shrink"},
		"one name, two blocks": {func(in *diskdiff.Input) { in.Blocks[0].KeepAs, in.Blocks[1].KeepAs = "a", "a" }, "the same keep_as"},
		"a flag that would delete it": {func(in *diskdiff.Input) {
			in.Rules.DeleteWithVM = "dies"
			in.Blocks[1].KeepAs, in.Blocks[1].Settings = "a", map[string]string{"dies": "true"}
		}, "dies = true would delete"},
		"a released disk stops dying with the VM": {func(in *diskdiff.Input) {
			in.Rules.DeleteWithVM = "dies"
			in.Blocks = in.Blocks[:1]
			in.Policy.OnDiscard = diskdiff.DiscardRelease
		}, "[modify vdb]"},
		"a block adopts a disk by id": {func(in *diskdiff.Input) {
			in.Disks[1].Standing = diskdiff.Foreign
			in.Blocks[1].Adopt, in.Blocks[1].Size = "vdb", 4*diskdiff.GiB
		}, "[grow vdb]"},
		"and gets no blank one in its place": {func(in *diskdiff.Input) {
			in.Disks = in.Disks[:1]
			in.Blocks[1].Adopt = "vdb"
		}, "no such disk"},
	} {
		in := bootAndData(true)
		c.edit(&in)
		if got := stepWords(diskdiff.Diff(in)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestDestroyCountsNoKeptDiskAsLost(t *testing.T) {
	in := bootAndData(true)
	keep(&in, 0, "a")
	keep(&in, 1, "b")
	steps, err := diskdiff.Destroy(in.Disks, diskdiff.Policy{OnDestroy: diskdiff.Refuse})
	if got := stepWords(diskdiff.Plan{Steps: steps}, err); got != "[keep vda; keep vdb]" {
		t.Error(got)
	}
	in.Disks[1].DiesWithVM = true
	if _, err := diskdiff.Destroy(in.Disks, diskdiff.Policy{}); err == nil {
		t.Error("a kept disk that the cloud would delete does not stop the destroy")
	}
}
