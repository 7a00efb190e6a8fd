package diskdiff_test

import (
	"slices"
	"testing"

	. "github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func namingFirstDisk(in *Input) { in.Blocks[0].Source = Source{Kind: Volume, ID: "1"} }

func TestPairedByNamesTheRule(t *testing.T) {
	for _, c := range []struct {
		name, before, after string
		option              option
		want                []string
	}{
		{"volume", "3", "3", namingFirstDisk, []string{"volume id"}},
		{"label, and a new disk", "a:3", "4 a:3", nil, []string{"", "label"}},
		{"boot", "*3", "*4", nil, []string{"boot"}},
		{"device", "3@vdb", "4@vdb", nil, []string{"device"}},
		{"moved", "3@vdb", "3@vdb", lastDisk(func(d *Disk) { d.Device = "vdc" }), []string{"former device"}},
		{"size", "3", "4", nil, []string{"source, size and order"}},
		{"unknown size", "3", "?", nil, []string{"order"}},
		{"marker", "3", "3", standing(Marked), []string{"marker"}},
		{"given", "3", "3", func(in *Input) { in.Paired = []string{"1"} }, []string{"an earlier plan"}},
		{"swapped", "a:3/x", "a:3/y", under(Policy{OnDiscard: DiscardDelete}), []string{""}},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := Input{Disks: disks(c.before), Blocks: blocks(c.after)}
			if c.option != nil {
				c.option(&in)
			}
			plan, err := Diff(in)
			if err != nil || !slices.Equal(plan.PairedBy, c.want) {
				t.Errorf("got %q, %v; want %q", plan.PairedBy, err, c.want)
			}
		})
	}
}

func TestNoBlockOfANewVMIsPaired(t *testing.T) {
	plan, err := Create(blocks("a:3 4"), Rules{})
	if err != nil || !slices.Equal(plan.PairedBy, []string{"", ""}) {
		t.Errorf("got %q, %v", plan.PairedBy, err)
	}
}

func TestAForeignDiskIsNeverClaimedOrRemoved(t *testing.T) {
	for _, c := range []struct {
		name, after string
		option      option
		want        string
	}{
		{"no block", "", nil, ""},
		{"its device", "5@vdb/x", nil, "impossible"},
		{"its source and size", "5/x", nil, "add"},
		{"the label that it had", "a:5/x", nil, "add"},
		{"its id", "5", namingFirstDisk, "impossible"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := Input{Disks: disks("a:5@vdb/x"), Blocks: blocks(c.after)}
			in.Disks[0].Standing = Foreign
			in.Rules.ClaimByDevice = true
			in.Policy.OnDiscard = DiscardDelete
			if c.option != nil {
				c.option(&in)
			}
			if got := outcome(Diff(in)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
