package diskdiff_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func restores(method diskdiff.Method) func(diskdiff.Edit) diskdiff.Cost {
	return func(edit diskdiff.Edit) diskdiff.Cost {
		if edit.Action == diskdiff.Restore {
			return diskdiff.Cost{Method: method, Why: "so says the cloud"}
		}
		return diskdiff.Cost{}
	}
}

func TestRestore(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(in *diskdiff.Input)
		want string
	}{
		"it takes the same slot": {func(*diskdiff.Input) {}, "[delete vdb; restore vdb]"},
		"the old contents go by on_discard": {
			func(in *diskdiff.Input) { in.Policy.OnDiscard = diskdiff.DiscardError }, "on_discard"},
		"even those of a kept disk": {
			func(in *diskdiff.Input) { keep(in, 1, "a"); in.Policy.OnDiscard = diskdiff.DiscardKeep }, "[detach vdb; restore vdb]"},
		"protect holds":   {func(in *diskdiff.Input) { in.Blocks[1].Protect = true }, "protect = true"},
		"it is downtime":  {func(in *diskdiff.Input) { in.Policy.OnDowntime = diskdiff.Refuse }, "on_downtime"},
		"it happens once": {func(in *diskdiff.Input) { in.Disks[1].Block.RestoreFrom = "s1" }, "[]"},
		"removing it changes nothing": {
			func(in *diskdiff.Input) { in.Disks[1].Block.RestoreFrom, in.Blocks[1].RestoreFrom = "s1", "" }, "[]"},
		"an import restores nothing": {func(in *diskdiff.Input) { in.Disks[1].Standing = diskdiff.Imported }, "[]"},
		"a new block starts from it": {func(in *diskdiff.Input) { in.Disks = in.Disks[:1] }, "[restore]"},
		"the snapshot must fit":      {func(in *diskdiff.Input) { in.Snapshots["s1"] = 4 * diskdiff.GiB }, "does not fit"},
		"a cloud may overwrite":      {func(in *diskdiff.Input) { in.Rules.Cost = restores(diskdiff.Offline) }, "[restore vdb]"},
		"or refuse":                  {func(in *diskdiff.Input) { in.Rules.Cost = nil }, "cannot be restored"},
		"a kept disk that exists is not passed off as restored": {func(in *diskdiff.Input) {
			in.Disks = in.Disks[:1]
			in.Blocks[1].KeepAs = "a"
			in.Stored = map[string]diskdiff.Stored{"a": {ID: "v9", Size: diskdiff.GiB}}
		}, "was not restored from s1"},
	} {
		in := bootAndData(true)
		in.Blocks[1].RestoreFrom = "s1"
		in.Snapshots = map[string]diskdiff.Size{"s1": 2 * diskdiff.GiB}
		in.Policy.OnDiscard = diskdiff.DiscardDelete
		in.Rules.Cost = restores(diskdiff.Swap)
		c.edit(&in)
		if got := stepWords(diskdiff.Diff(in)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestCopiesBeforeSteps(t *testing.T) {
	for policy, want := range map[diskdiff.SnapshotPolicy][]string{
		diskdiff.SnapshotNever:  nil,
		diskdiff.SnapshotLoss:   {"vdb"},
		diskdiff.SnapshotChange: {"vda", "vdb"},
	} {
		in := bootAndData(true)
		in.Blocks = in.Blocks[:1]
		in.Blocks[0].Size *= 2
		in.Blocks[0].Settings = map[string]string{diskdiff.TypeSetting: "fast"}
		in.Policy = diskdiff.Policy{OnDiscard: diskdiff.DiscardDelete, SnapshotBefore: policy}
		plan, err := diskdiff.Diff(in)
		var got []string
		for _, step := range plan.Copies {
			got = append(got, step.Disk)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("policy %d copies %v (%v), want %v", policy, got, err, want)
		}

		in.Disks[1].Uncopyable = "it is volatile"
		_, errUpdate := diskdiff.Diff(in)
		_, errDestroy := diskdiff.Destroy(in.Disks, in.Policy)
		if refused := want != nil; (errUpdate != nil) != refused || (errDestroy != nil) != refused {
			t.Errorf("policy %d and a disk that cannot be copied: %v, %v", policy, errUpdate, errDestroy)
		}
	}
}
