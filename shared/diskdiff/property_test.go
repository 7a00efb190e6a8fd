package diskdiff_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// The properties run from a fixed seed. -rapid.seed and -rapid.checks override that.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "pick") }

// The values are few, so that twins and near misses are common.
func drawBlock(t *rapid.T, others []Block) Block {
	b := Block{
		Label: pick(t, "", "", "", "a", "b", "c"), Device: pick(t, "", "", "", "vdb", "vdc", "vdd"),
		Size: pick[Size](t, 1, 2, 3, 4) * GiB, Source: pick(t, Source{}, Source{}, Source{Kind: Image, ID: "x"}),
		Settings: pick(t, nil, nil, map[string]string{"type": "a"}, map[string]string{"type": "b"}),
	}
	for _, other := range others {
		if other.Label == b.Label {
			b.Label = ""
		}
		if other.Device == b.Device {
			b.Device = ""
		}
	}
	return b
}

func diskFor(id string, position int, b Block) Disk {
	d := Disk{ID: id, Device: b.Device, Source: b.Source, Size: b.Size, Boot: b.Boot, Settings: b.Settings,
		DiesWithVM: true, Block: b, Position: position}
	if d.Device == "" {
		d.Device = "disk" + id
	}
	return d
}

// drawInput gives a VM, a few edits to its blocks, a cloud and a policy.
func drawInput(t *rapid.T) Input {
	var in Input
	for i := range rapid.IntRange(0, 5).Draw(t, "disks") {
		b := drawBlock(t, in.Blocks)
		b.Boot = i == 0 && pick(t, false, true)
		d := diskFor(fmt.Sprint(i), i, b)
		d.Size += pick[Size](t, 0, 0, 0, 1, 2) * GiB
		d.DiesWithVM, d.Rescue = pick(t, true, false), pick(t, ByDetaching, BySaving, NoRescue)
		d.Standing = pick(t, Managed, Managed, Managed, Managed, Managed, Imported, Unfinished, Unmanaged, Marked)
		in.Disks, in.Blocks = append(in.Disks, d), append(in.Blocks, b)
	}
	for range rapid.IntRange(0, 3).Draw(t, "edits") {
		at := rapid.IntRange(0, len(in.Blocks)).Draw(t, "at")
		switch edit := pick(t, "insert", "remove", "size", "type", "move"); {
		case edit == "insert" || at == len(in.Blocks):
			in.Blocks = slices.Insert(in.Blocks, at, drawBlock(t, in.Blocks))
		case edit == "remove":
			in.Blocks = slices.Delete(in.Blocks, at, at+1)
		case edit == "size":
			in.Blocks[at].Size = pick[Size](t, 1, 2, 3, 4, 5, 6) * GiB
		case edit == "type":
			in.Blocks[at].Settings = map[string]string{"type": pick(t, "a", "b")}
		default:
			in.Blocks[0], in.Blocks[at] = in.Blocks[at], in.Blocks[0]
		}
	}
	modify := pick(t, Online, Offline, Swap)
	in.Rules = Rules{ClaimByDevice: pick(t, false, true), Cost: func(edit Edit) Cost {
		if edit.Action == Modify {
			return Cost{Method: modify, Why: "so it is"}
		}
		return Cost{}
	}}
	in.Policy = Policy{OnShrink: pick(t, ShrinkError, ShrinkIgnore, ShrinkReplace),
		OnDiscard: pick(t, DiscardDelete, DiscardKeep, DiscardError)}
	return in
}

// forPlans checks a property of every plan that is made in place.
func forPlans(t *testing.T, adjust func(*Input), property func(*rapid.T, Input, Plan)) {
	plans := 0
	rapid.Check(t, func(t *rapid.T) {
		in := drawInput(t)
		adjust(&in)
		if plan, err := Diff(in); err == nil && len(plan.Replace) == 0 {
			plans++
			property(t, in, plan)
		}
	})
	if plans == 0 {
		t.Error("no input gave a plan")
	}
}

func asDrawn(*Input) {}

func TestEachDiskAndBlockIsAccountedForOnce(t *testing.T) {
	forPlans(t, asDrawn, func(t *rapid.T, in Input, plan Plan) {
		fates, adds := map[string]int{}, map[int]int{}
		for _, pairing := range plan.Blocks {
			fates[pairing.Disk]++
		}
		for _, id := range plan.Released {
			fates[id]++
		}
		for _, step := range plan.Steps {
			switch step.Action {
			case Add:
				adds[step.Block]++
			case Detach, Delete:
				fates[step.Disk]++
			case Grow, Modify:
				if plan.Blocks[step.Block].Disk != step.Disk {
					t.Fatalf("%+v is not on its block's disk", step)
				}
			}
			if step.Reason == "" {
				t.Fatalf("%+v has no reason", step)
			}
			at := slices.IndexFunc(in.Disks, func(d Disk) bool { return d.ID == step.Disk })
			if step.Block == NoBlock && in.Disks[at].Standing > Unfinished {
				t.Fatalf("%+v removes a disk that no block of the user's had", step)
			}
		}
		for _, disk := range in.Disks {
			if n := fates[disk.ID]; n > 1 || n == 0 && disk.Standing.HasBlock() {
				t.Fatalf("disk %s has %d fates in %+v", disk.ID, n, plan)
			}
		}
		for i := range in.Blocks {
			if has := plan.Blocks[i].Disk != ""; has && adds[i] != 0 || !has && adds[i] != 1 {
				t.Fatalf("block %d has the disk %q and %d additions", i, plan.Blocks[i].Disk, adds[i])
			}
		}
	})
}

func TestDefaultPolicyLosesNoData(t *testing.T) {
	forPlans(t, func(in *Input) { in.Policy = Policy{} }, func(t *rapid.T, in Input, plan Plan) {
		for _, step := range plan.Steps {
			dies := slices.ContainsFunc(in.Disks, func(d Disk) bool { return d.ID == step.Disk && d.DiesWithVM })
			if step.DataLost || step.Action == Delete || step.Action == Detach && dies ||
				step.Action == Grow && step.To <= step.From {
				t.Fatalf("the default policy yields %+v", step)
			}
		}
	})
}

// applied returns the disks as a cloud would have them after the plan.
func applied(t *rapid.T, in Input, plan Plan) []Disk {
	cloud := map[string]Disk{}
	for _, disk := range in.Disks {
		if disk.Standing.HasBlock() {
			disk.Standing = Unmanaged
		}
		cloud[disk.ID] = disk
	}
	ids := map[int]string{}
	for _, step := range plan.Steps {
		disk := cloud[step.Disk]
		switch step.Action {
		case Add:
			disk = diskFor(fmt.Sprint("new", step.Block), step.Block, in.Blocks[step.Block])
			ids[step.Block] = disk.ID
		case Grow:
			disk.Size = step.To
		case Modify:
			for _, change := range step.Changes {
				if change.Setting == DeviceSetting {
					disk.Device = change.To
				} else {
					disk.Settings = map[string]string{change.Setting: change.To}
				}
			}
		default:
			delete(cloud, step.Disk)
			continue
		}
		for _, other := range cloud {
			if other.ID != disk.ID && other.Device == disk.Device {
				t.Fatalf("%+v needs the device of %+v", step, other)
			}
		}
		cloud[disk.ID] = disk
	}
	for i, pairing := range plan.Blocks {
		disk := cloud[pairing.Disk+ids[i]]
		disk.Standing, disk.Block, disk.Position = Managed, in.Blocks[i], i
		cloud[disk.ID] = disk
	}
	return slices.Collect(maps.Values(cloud))
}

func TestAppliedPlanLeavesNothingToDo(t *testing.T) {
	forPlans(t, asDrawn, func(t *rapid.T, in Input, plan Plan) {
		in.Disks = applied(t, in, plan)
		again, err := Diff(in)
		if got := outcome(again, err); got != "" {
			t.Fatalf("after %+v there is still: %s (%v)", plan, got, err)
		}
		for i, pairing := range again.Blocks {
			at := slices.IndexFunc(in.Disks, func(d Disk) bool { return d.ID == pairing.Disk })
			if in.Disks[at].Position != i {
				t.Fatalf("with no edit, block %d changes its disk", i)
			}
		}
	})
}

func TestListingOrderChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawInput(t)
		plan, err := Diff(in)
		in.Disks = rapid.Permutation(in.Disks).Draw(t, "order")
		if other, otherErr := Diff(in); !reflect.DeepEqual(plan, other) || !reflect.DeepEqual(err, otherErr) {
			t.Fatalf("got %+v (%v), and in another order %+v (%v)", plan, err, other, otherErr)
		}
	})
}

// Apply works from the pairs in the plan, and must arrive at the plan's steps.
func TestGivenPairsYieldTheSameSteps(t *testing.T) {
	forPlans(t, asDrawn, func(t *rapid.T, in Input, plan Plan) {
		in.Paired = []string{}
		for _, pairing := range plan.Blocks {
			in.Paired = append(in.Paired, pairing.Disk)
		}
		again, err := Diff(in)
		if outcome(again, err) != outcome(plan, nil) || pairs(again) != pairs(plan) {
			t.Fatalf("planned %s [%s], and from its pairs %s [%s]", outcome(plan, nil), pairs(plan),
				outcome(again, err), pairs(again))
		}
	})
}

// Terraform rejects a plan at apply that contradicts what the first one knew.
func TestKnownValuesContradictNoEarlierPlan(t *testing.T) {
	forPlans(t, asDrawn, func(t *rapid.T, in Input, final Plan) {
		in.Blocks = slices.Clone(in.Blocks)
		for i := range in.Blocks {
			switch b := &in.Blocks[i]; pick(t, "", "", "", "", "size", "label", "device", "source", "type") {
			case "size":
				b.Size = UnknownSize
			case "label":
				b.Label = Unknown
			case "device":
				b.Device = Unknown
			case "source":
				if b.Source.Kind == Image {
					b.Source.ID = Unknown
				}
			case "type":
				b.Settings = map[string]string{"type": Unknown}
			}
		}
		first, err := Diff(in)
		if err != nil || len(first.Replace) > 0 {
			return
		}
		for i, pairing := range first.Blocks {
			if pairing.Disk != "" && pairing.Disk != final.Blocks[i].Disk {
				t.Fatalf("%+v: first [%s], and then [%s]", in.Blocks, pairs(first), pairs(final))
			}
		}
	})
}
