package diskdiff_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

type option func(*Input)

func under(policy Policy) option { return func(in *Input) { in.Policy = policy } }

func costs(action Action, method Method) option {
	return func(in *Input) {
		in.Rules.Cost = func(edit Edit) Cost {
			if edit.Action == action {
				return Cost{Method: method, Why: "the cloud says so"}
			}
			return Cost{}
		}
	}
}

// lastDisk edits the last of the disks.
func lastDisk(edit func(*Disk)) option { return func(in *Input) { edit(&in.Disks[len(in.Disks)-1]) } }

func standing(s Standing) option { return lastDisk(func(d *Disk) { d.Standing = s }) }

func TestDecisions(t *testing.T) {
	var (
		deleting  = under(Policy{OnDiscard: DiscardDelete})
		keeping   = under(Policy{OnDiscard: DiscardKeep})
		replacing = under(Policy{OnShrink: ShrinkReplace, OnDiscard: DiscardDelete})
		noStop    = under(Policy{OnDowntime: Refuse})
		outlives  = lastDisk(func(d *Disk) { d.DiesWithVM = false })
		drifted   = lastDisk(func(d *Disk) { d.Settings = map[string]string{"type": "drifted"} })
		moved     = lastDisk(func(d *Disk) { d.Device = "vdc" })
		ignored   = lastDisk(func(d *Disk) { d.Ignored = true })
		neverSwap = option(func(in *Input) { in.Rules.NeverSwap = true })
		byDevice  = option(func(in *Input) { in.Rules.ClaimByDevice = true })
		persists  = lastDisk(func(d *Disk) { d.DiesWithVM, d.Reattaches = false, true })
		// On OpenNebula no block says that it boots.
		unmarkedBoot = option(func(in *Input) { in.Disks[0].Boot = true })
		namesVolume  = option(func(in *Input) { in.Blocks[len(in.Blocks)-1].Source = Source{Kind: Volume, ID: "1"} })
		imported     = option(func(in *Input) {
			for i := range in.Disks {
				in.Disks[i].Standing = Imported
			}
		})
	)
	for _, c := range []struct {
		name, before, after string
		options             []option
		want                string
		says                []string
	}{
		{"no edit", "*10 3(8) 4{a}", "*10 3 4{a}", nil, "", []string{"grown outside Terraform: it has 8 GiB"}},
		{"grow", "3", "5", nil, "grow 1", []string{"3 GiB -> 5 GiB, online"}},
		{"grow past outside growth", "3(8)", "9", nil, "grow 1", []string{"8 GiB -> 9 GiB"}},
		{"size never reached", "9", "9", []option{lastDisk(func(d *Disk) { d.Size = 4 * GiB })}, "grow 1", nil},
		{"real size written down", "3(8)", "8", nil, "", nil},
		{"grow refused by the cloud", "3", "5", []option{costs(Grow, Impossible)}, "impossible",
			[]string{"disk1", "3 GiB -> 5 GiB", "the cloud says so"}},
		{"grow and modify", "3{a}", "5{b}", nil, "grow 1, modify 1", []string{`type "a" -> "b"`}},

		{"shrink", "5", "3", nil, "no shrink", []string{"disk1", "5 GiB", "3 GiB", "on_shrink"}},
		{"shrink matched by size", "3 5", "6 4", nil, "no shrink", []string{"matched by size"}},
		{"shrink below outside growth", "3(8)", "6", nil, "no shrink", []string{"8 GiB", "6 GiB"}},
		{"shrink ignored", "5", "3", []option{under(Policy{OnShrink: ShrinkIgnore})}, "", nil},
		{"shrink swaps", "5", "3", []option{replacing}, "add, delete 1 lost", nil},
		{"shrink swaps in its slot", "5@vdb", "3@vdb", []option{replacing}, "delete 1 lost, add", nil},
		{"shrink swap obeys on_discard", "5", "3", []option{under(Policy{OnShrink: ShrinkReplace})}, "no discard", nil},
		{"shrink of the boot disk", "*5", "*3", []option{replacing}, "replace", []string{"5 GiB to 3 GiB"}},
		{"outside growth never swaps", "3(8)", "3", []option{replacing}, "", nil},
		{"raised size never swaps", "3(8)", "6", []option{replacing}, "no shrink", nil},
		{"swap does not hide a shrink", "5{a}", "3{b}", []option{deleting, costs(Modify, Swap)}, "no shrink", nil},
		{"unknown boot size", "*5", "*?", []option{replacing}, "replace", []string{"not known until apply"}},
		{"unknown data size", "*5 4", "*5 ?", []option{replacing}, "", nil},

		{"removal", "3 4", "3", nil, "no discard", []string{"disk2", "4 GiB", "on_discard", "matched by size"}},
		{"removal deletes", "3 4", "3", []option{deleting}, "delete 2 lost",
			[]string{"data is lost", "matched by size"}},
		{"removal keeps", "3", "", []option{keeping}, "detach 1", nil},
		{"removal saves", "3", "", []option{keeping, lastDisk(func(d *Disk) { d.Rescue = BySaving })}, "detach 1 saved",
			nil},
		{"removal cannot keep", "3", "", []option{keeping, lastDisk(func(d *Disk) { d.Rescue = NoRescue })},
			"no discard", []string{"volatile"}},
		{"disk that outlives its VM", "3", "", []option{deleting, outlives}, "detach 1", nil},
		{"borrowed volume", "3", "", []option{deleting,
			lastDisk(func(d *Disk) { d.Block.Source = Source{Kind: Volume, ID: "1"} })}, "detach 1", nil},
		{"naming the volume it has", "3", "9", []option{namesVolume}, "", []string{"own resource"}},
		{"boot block removed", "*3 4", "4", nil, "replace", nil},
		{"boot block dropped", "*3 4", "4", []option{costs(Detach, Moot)}, "release 1", nil},
		{"order of steps", "a:3 b:4 c:5@vdc", "b:6 7/x 8@vdc/y 9@vdd/y", []option{deleting},
			"grow 2, add, add, delete 3 lost, add, delete 1 lost", nil},

		{"new source", "a:3/x", "a:3/y", []option{deleting}, "add, delete 1 lost", []string{"image x to image y"}},
		{"new boot source", "*3/x", "*3/y", nil, "replace", nil},
		{"new source of an unmarked boot disk", "3/x 4", "3/y 4", []option{unmarkedBoot}, "replace", nil},
		{"unmarked boot disk moves", "3/x 4", "4 3/x", []option{unmarkedBoot}, "", nil},
		{"unknown source beside an unmarked boot disk", "3/x", "4/? 3/x", []option{unmarkedBoot}, "", nil},
		{"unknown source of an unmarked boot disk", "3/x", "3/?", []option{unmarkedBoot}, "replace", nil},
		{"another disk boots", "*a:3 b:4", "a:3 *b:4", nil, "replace", nil},

		{"setting needs a swap", "3{a}", "3{b}", []option{costs(Modify, Swap)}, "no discard",
			[]string{"the cloud says so"}},
		{"swap recreates the VM", "3{a}", "3{b}", []option{costs(Modify, Swap), neverSwap}, "replace", nil},
		{"grow never recreates the VM", "3", "4", []option{neverSwap}, "grow 1", nil},
		{"boot disk is never pulled", "*3{a}", "*3{b}", []option{costs(Modify, Swap), keeping}, "no discard",
			[]string{"never pulled"}},
		{"boot disk swap replaces", "*3{a}", "*3{b}", []option{costs(Modify, Swap), deleting}, "replace", nil},
		{"persistent disk comes back", "3/x{a}", "3/x{b}", []option{costs(Modify, Swap), persists},
			"detach 1 offline, add offline", nil},
		{"persistent disk and on_downtime", "3/x{a}", "3/x{b}", []option{costs(Modify, Swap), persists, noStop},
			"no downtime", nil},
		{"setting needs no call", "3{a}", "3{b}", []option{costs(Modify, Moot)}, "", []string{"needs no call"}},
		{"setting dropped", "3{a}", "3", nil, "", []string{"no longer set"}},
		{"drift is undone", "3{a}", "3{a}", []option{drifted}, "modify 1", nil},
		{"drift costs no data", "3{a}", "3{a}", []option{drifted, costs(Modify, Swap), deleting}, "", nil},
		{"disk moved outside is moved back, and not swapped", "3@vdb", "3@vdb", []option{moved, outlives}, "modify 1",
			[]string{`"vdc" -> "vdb"`}},
		{"move outside is written down", "3@vdb", "3@vdc", []option{moved}, "", nil},
		{"ignored drift stays", "3(8)@vdb{a}", "3@vdb{a}", []option{drifted, moved, ignored}, "", nil},
		{"ignored size stays unreached", "9", "9", []option{lastDisk(func(d *Disk) { d.Size = 4 * GiB }), ignored}, "",
			nil},
		{"ignoring drift hides no edit", "3{a}", "4{b}", []option{ignored}, "grow 1, modify 1", nil},
		{"offline move", "a:3@vdb", "a:3@vdc", []option{costs(Modify, Offline)}, "modify 1 offline",
			[]string{"OFFLINE"}},
		{"offline move refused", "a:3@vdb", "a:3@vdc", []option{costs(Modify, Offline), noStop}, "no downtime",
			[]string{"vdb", "on_downtime"}},
		{"move to a held device", "a:3@vdb b:4@vdc", "a:3@vdc b:4@vdb", nil, "impossible, impossible", nil},
		{"stop refused", "3", "3", []option{noStop, func(in *Input) { in.Stops = []string{"a resize stops the VM"} }},
			"no downtime", []string{"a resize stops the VM"}},
		{"one slot, two spellings", "3@sdb", "4@xvdb", []option{func(in *Input) {
			in.Rules.Slot = func(device string) string { return device[len(device)-1:] }
		}}, "grow 1", nil},

		{"unmanaged twin", "3 5", "3 5", []option{standing(Unmanaged)}, "add", nil},
		{"unmanaged disk in the slot", "5@vdb", "5@vdb", []option{standing(Unmanaged)}, "impossible",
			[]string{"vdb", "left alone"}},
		{"unmanaged volume named by id", "5", "5", []option{standing(Unmanaged), namesVolume}, "", []string{"taken over"}},
		{"lost disk found by device", "5@vdb/x", "6@vdb/x", []option{standing(Unmanaged), byDevice}, "grow 1",
			[]string{"taken over"}},
		{"other source at that device", "5@vdb/x", "6@vdb/y", []option{standing(Unmanaged), byDevice}, "impossible",
			nil},
		{"marked disk claimed", "3 5", "3 5", []option{standing(Marked)}, "", []string{"taken over"}},
		{"marked disk of another size", "3 5", "3 6", []option{standing(Marked)}, "add", nil},
		{"interrupted swap", "a:5 3", "a:3", []option{standing(Marked), replacing}, "delete 1 lost", nil},
		{"root taken over", "*10", "*20", []option{standing(Builtin)}, "grow 1", nil},
		{"imported in any order", "3{a} 5{a} 7{a}", "7 3{a} 5", []option{imported}, "", nil},
		{"imported and unclaimed", "3 5", "5", []option{imported, deleting}, "release 1", nil},
		{"imported is never swapped", "5", "3", []option{imported, replacing}, "no shrink", nil},

		{"local disk edited", "", "3", []option{func(in *Input) {
			in.Blocks[0].Fixed, in.Fixed = true,
				[]Block{{Fixed: true, Size: GiB}}
		}}, "replace", nil},
		{"local disk labelled", "", "a:1", []option{func(in *Input) {
			in.Blocks[0].Fixed, in.Fixed = true,
				[]Block{{Fixed: true, Size: GiB}}
		}}, "", nil},
		{"unknown blocks", "*3 4", "", []option{func(in *Input) { in.BlocksUnknown = true }}, "", nil},
		{"unknown blocks may shrink", "*3 4", "", []option{replacing, func(in *Input) { in.BlocksUnknown = true }},
			"replace", nil},
		{"replacement outranks a refusal", "*3/x 5", "*3/y 4", nil, "replace", nil},
		{"duplicate label", "", "a:3 a:4", nil, "invalid", []string{"same label"}},
		{"duplicate device", "", "3@vdb 4@vdb", nil, "invalid", []string{"same device"}},
		{"too many blocks", "", strings.Repeat("1 ", MaxDisks+1), nil, "invalid", []string{"at most 256"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := Input{Disks: disks(c.before), Blocks: blocks(c.after)}
			for _, apply := range c.options {
				apply(&in)
			}
			plan, err := Diff(in)
			if got := outcome(plan, err); got != c.want {
				t.Fatalf("got %q, want %q (error: %v)", got, c.want, err)
			}
			said := slices.Clone(plan.Replace)
			if err != nil {
				said = append(said, err.Error())
			}
			for _, step := range plan.Steps {
				said = append(said, step.Reason)
			}
			for _, remark := range plan.Remarks {
				said = append(said, remark.Text)
			}
			for _, part := range c.says {
				if !strings.Contains(strings.Join(said, "\n"), part) {
					t.Errorf("want %q in %q", part, said)
				}
			}
		})
	}
}

func TestDestroy(t *testing.T) {
	attached := disks("*10 3 4")
	attached[1].DiesWithVM, attached[2].Standing = false, Unmanaged
	for policy, want := range map[Policy]string{
		{}:                  "delete 1 lost, detach 2, delete 3 lost",
		{OnDestroy: Refuse}: "no destroy, delete 1 lost, detach 2, delete 3 lost",
	} {
		steps, err := Destroy(attached, policy)
		if got := outcome(Plan{Steps: steps}, err); got != want {
			t.Errorf("under %+v: got %q, want %q", policy, got, want)
		}
	}
	if _, err := Destroy(attached[1:2], Policy{OnDestroy: Refuse}); err != nil {
		t.Errorf("no data dies, and yet: %v", err)
	}
}

func TestSizeReadsInWholeUnits(t *testing.T) {
	for size, want := range map[Size]string{10 * GiB: "10 GiB", 1536 * MiB: "1536 MiB", MiB: "1 MiB"} {
		if got := size.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
