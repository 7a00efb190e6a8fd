package diskdiff_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

type pairingCase struct{ before, after, want string }

// lenient refuses no shrink and no removal, so that only pairing can fail.
var lenient = Policy{OnShrink: ShrinkIgnore, OnDiscard: DiscardDelete}

func checkPairing(t *testing.T, cases []pairingCase) {
	for _, c := range cases {
		t.Run(c.before+" to "+c.after, func(t *testing.T) {
			plan, err := Diff(Input{Disks: disks(c.before), Blocks: blocks(c.after), Policy: lenient})
			got := pairs(plan)
			if err != nil || len(plan.Replace) > 0 {
				got = outcome(plan, err)
			}
			if got != c.want {
				t.Errorf("got %q, want %q (error: %v)", got, c.want, err)
			}
		})
	}
}

func TestPairing(t *testing.T) {
	checkPairing(t, []pairingCase{
		{"3 4", "6 4", "1 2"},
		{"3 4", "4 4", "1 2"},
		{"3 4", "6 8", "1 2"},
		{"10 10", "20 20", "1 2"},
		{"10 10", "20 10", "1 2"},
		{"10 10", "10 20", "1 2"},
		{"3 5", "6 4", "1 2"},
		{"3 5", "5 3", "2 1"},
		{"3 5", "3 4 5", "1 + 2"},
		{"3 5", "5 3 9", "2 1 +"},
		{"3 5", "4 5 6", "1 2 +"},
		{"10", "20 10", "+ 1"},
		{"10 10", "10 10 10", "1 2 +"},
		{"3 4 5", "3 5", "1 3"},
		{"10 10 20", "20", "3"},
		{"3", "", ""},
		{"10 10", "10", "ambiguous"},
		{"10 20 10", "10 20", "ambiguous"},
		{"10 20", "30", "ambiguous"},
		{"10 20", "20 30", "ambiguous"},
		{"3 4 5", "4 5 6", "ambiguous"},
		{"3 5", "5 4", "ambiguous"},
		{"3 5", "3 4 6", "ambiguous"},
		{"3(8) 4", "3 4", "1 2"},
		{"3(8) 4", "8 4", "1 2"},
		{"3(8) 4", "4 8", "2 1"},
		{"3(8) 4", "6 4", "1 2"},
		{"3(8) 8", "8", "ambiguous"},
		{"10 10", "a:10 b:10", "1 2"},
		{"a:10 b:10", "10 10", "1 2"},
		{"a:10 b:10", "b:10", "2"},
		{"a:10 b:20", "a:20 b:30", "1 2"},
		{"a:10 b:20", "b:20 c:30/x", "2 +"},
		{"a:10 b:20", "b:20 c:30", "ambiguous"},
		{"a:10@vdb", "c:10@vdb", "ambiguous"},
		{"a:10 20", "30 a:10", "2 1"},
		{"10@vdb 20@vdc", "20@vdb 30@vdc", "1 2"},
		{"10@vdb 10@vdc", "10@vdc", "2"},
		{"10@vdb", "10@vdc", "+"},
		{"a:10@vdb", "a:10@vdc", "1"},
		{"10/x 10/y", "20/y", "2"},
		{"10/x", "10/y", "+"},
	})
}

func TestOneEditIsNeverMisread(t *testing.T) {
	checkPairing(t, []pairingCase{
		{"20 10", "10 20 10", "+ 1 2"},
		{"3(8)", "8 3", "+ 1"},
		{"10", "a:10 10", "+ 1"},
		{"a:10 10", "10", "2"},
		{"10@vdb 10", "10", "2"},
		{"10 20", "10@vdd 10 20", "+ 1 2"},
		{"10{a} 10{b}", "10{b}", "2"},
		{"10{a} 10{b}", "10{b} 10{b}", "1 2"},
		{"10{a} 10{b}", "10{b} 10{a}", "2 1"},
		{"10 10", "10@disk2 10@disk1", "2 1"},
		{"10@vdb 20", "10@vdc 20", "+ 2"},
		{"*10/x 10/x", "10/x *10/x", "2 1"},
		{"*a:10", "*b:10", "1"},
	})
}

// everyVM yields all lists of n disks that were configured with 1 to 3 GiB and have up to 4.
func everyVM(n int) []string {
	if n == 0 {
		return []string{""}
	}
	var all []string
	for _, rest := range everyVM(n - 1) {
		for _, disk := range strings.Fields("1 1(2) 1(3) 1(4) 2 2(3) 2(4) 3 3(4)") {
			all = append(all, rest+" "+disk)
		}
	}
	return all
}

func TestGrowthOutsideNeverMakesOneEditMisread(t *testing.T) {
	for _, vm := range slices.Concat(everyVM(2), everyVM(3)) {
		before, written := disks(vm), blocks(vm)
		diff := func(edited []Block) (Plan, error) {
			return Diff(Input{Disks: before, Blocks: edited, Policy: lenient})
		}
		unmoved := strings.Fields("1 2 3 4")[:len(before)]
		for i := range before {
			for size := GiB; size <= 4*GiB; size += GiB {
				resized := slices.Clone(written)
				resized[i].Size = size
				if plan, err := diff(resized); pairs(plan) != strings.Join(unmoved, " ") {
					t.Fatalf("%s with block %d set to %s: got %q, %v", vm, i, size, pairs(plan), err)
				}
				plan, err := diff(slices.Insert(slices.Clone(written), i, Block{Size: size}))
				if outcome(plan, err) != "add" || plan.Steps[0].To != size {
					t.Fatalf("%s with %s inserted at %d: got %q, %v", vm, size, i, pairs(plan), err)
				}
			}
			got := outcome(diff(slices.Delete(slices.Clone(written), i, i+1)))
			if got != "ambiguous" && got != "delete "+before[i].ID+" lost" {
				t.Fatalf("%s without block %d: got %q", vm, i, got)
			}
		}
	}
}

func TestABlockThatStandsAsItWasKeepsItsOutgrownDisk(t *testing.T) {
	checkPairing(t, []pairingCase{
		{"10 10(20)", "20 10 50", "1 2 +"},
		{"1 1(2) 7", "2 1", "ambiguous"},
		{"6(7) 6(8) 6 6", "6 6 7 8", "1 2 3 4"},
	})
}

func TestAChoiceAmongEqualDisksIsRemarkedOn(t *testing.T) {
	for _, c := range []struct {
		standing            Standing
		before, after, want string
	}{
		{Managed, "3 3 4", "a:3 b:3 c:4", `1: matched with the block labelled "a" by order, among equal disks; ` +
			`2: matched with the block labelled "b" by order, among equal disks`},
		{Managed, "3 3", "3 4", ""},
		{Managed, "3{ssd} 3{hdd}", "a:3{hdd} b:3{ssd}", ""},
		{Managed, "a:3 b:3", "b:3 a:3", ""},
		{Imported, "3 3 4", "4 3 3", "1: matched with the block at index 1 by order, among equal disks; " +
			"2: matched with the block at index 2 by order, among equal disks"},
	} {
		plan, err := Diff(standingAll(c.standing, Input{Disks: disks(c.before), Blocks: blocks(c.after)}))
		var got []string
		for _, remark := range plan.Remarks {
			got = append(got, remark.Disk+": "+remark.Text)
		}
		if err != nil || strings.Join(got, "; ") != c.want {
			t.Errorf("%s to %s: got %q, %v", c.before, c.after, got, err)
		}
	}
}

func TestAmbiguityAfterAnImportHasItsOwnWayOut(t *testing.T) {
	_, err := Diff(standingAll(Imported, Input{Disks: disks("3 3 3"), Blocks: blocks("a:3 b:3")}))
	if err == nil || !strings.Contains(err.Error(), "becomes unmanaged") ||
		!strings.Contains(err.Error(), "a block for each of these disks") {
		t.Errorf("got %v", err)
	}
}

func TestReorderWithOtherEditsIsAmbiguous(t *testing.T) {
	checkPairing(t, []pairingCase{
		{"3 5", "5{a} 3{a}", "ambiguous"},
		{"3{a} 4{b}", "4{a} 5{b}", "ambiguous"},
		{"10@vdb", "20@vdc 15", "ambiguous"},
	})
}

func TestUnknownValuesLeaveOpenOnlyWhatTheyCanChange(t *testing.T) {
	checkPairing(t, []pairingCase{
		{"3 4", "? 4", "1 2"},
		{"3 4", "3 4 ?", "1 2 ?"},
		{"3 4", "? ?", "? ?"},
		{"3 4", "? 3 4", "? ? ?"},
		{"4 4(7)", "? 4", "? ?"},
		{"3/x 4", "3/x ? 4", "1 ? ?"},
		{"a:3 b:4", "b:? a:?", "2 1"},
		{"a:3 4", "?:3 4", "? ?"},
		{"3@vdb 4@vdc", "3@? 4@vdc", "? 2"},
		{"3/x 4", "3/x 4 5/?", "1 2 ?"},
		{"3/x 4", "3/? 4", "? 2"},
		{"*10/x", "*?/x", "1"},
		{"*10/x", "*10/?", "replace"},
	})
}

func TestAmbiguityShowsTwoReadingsAndTheWayOut(t *testing.T) {
	for _, c := range []struct{ before, after, first, second string }{
		{"10 20", "20 30", "disk1 (10 GiB) grows to 20 GiB; disk2 (20 GiB) grows to 30 GiB",
			"disk1 (10 GiB) is removed; disk2 (20 GiB) stays, as the block at index 0; a disk is added: 30 GiB"},
		{"10 10", "10", "disk2 (10 GiB) is removed", "disk1 (10 GiB) is removed"},
		{"10 20", "30", "disk1 (10 GiB) grows to 30 GiB", "disk2 (20 GiB) grows to 30 GiB"},
		{"3 5", "3 4 6", "disk2 (5 GiB) shrinks to 4 GiB", "disk2 (5 GiB) grows to 6 GiB"},
		{"10 20 10", "10 20", "disk3 (10 GiB) is removed", "disk1 (10 GiB) is removed"},
	} {
		_, err := Diff(Input{Disks: disks(c.before), Blocks: blocks(c.after)})
		for _, part := range []string{c.first, c.second, "give each a label"} {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%s to %s: want %q in:\n%v", c.before, c.after, part, err)
			}
		}
	}
}
