package tfdisk

import (
	"maps"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// A block's arguments keep what the user wrote, since the cloud may spell a value
// its own way. But ignore_changes reaches a provider only as a configuration that
// repeats the state. So when a refresh sees a setting change outside Terraform, the
// state takes the new value: an ignored argument then asks for what the disk has,
// and any other asks for its old value back.

// drift is an argument whose value in state came from the cloud.
type drift struct {
	Disk     string `json:"disk"`
	Argument string `json:"argument"`
	Applied  string `json:"applied"`
	Seen     string `json:"seen"`
}

// real returns the value that a disk has for an argument, or "" if the cloud does not tell.
func (l *Blocks) real(disk Found, argument string) string {
	if argument == l.Device {
		return disk.Device
	}
	return disk.Settings[argument]
}

// showDrift gives the blocks the values that have changed since the last read.
func (l *Blocks) showDrift(memory *record, owners []owner, observed []Found) {
	before, now := byID(memory.Disks), byID(observed)
	for i, o := range owners {
		if !before[o.disk].is(now[o.disk]) {
			continue
		}
		for _, argument := range l.Drifts {
			written, was, has := o.arguments[argument], l.real(before[o.disk], argument), l.real(now[o.disk], argument)
			othersToChange := o.block.Source.Kind == diskdiff.Volume && argument != l.Fate
			unset := written == "" || written == "0" && l.attributes[argument].Type == schema.TypeInt
			if unset || was == "" || has == "" || has == was || has == written || othersToChange {
				continue
			}
			applied := written
			if at := memory.driftOf(o.disk, argument, written); at >= 0 {
				applied = memory.Drift[at].Applied
			}
			memory.Drift = append(memory.Drift, drift{Disk: o.disk, Argument: argument, Applied: applied, Seen: has})
			owners[i].value = l.restore(owners[i].value, Arguments{argument: has}, argument)
		}
	}
}

// driftOf returns the index of the drift that gave an argument its value in state, or -1.
func (r record) driftOf(disk, argument, value string) int {
	return slices.IndexFunc(r.Drift, func(d drift) bool { return d.Disk == disk && d.Argument == argument && d.Seen == value })
}

// pruneDrift keeps what the blocks that go into state still show.
func (l *Blocks) pruneDrift(memory *record, blocks []cty.Value) {
	if len(memory.Drift) == 0 {
		return
	}
	shown := map[string]Arguments{}
	for _, e := range l.entries(blocks) {
		shown[l.id(e)] = e.arguments
	}
	memory.Drift = slices.DeleteFunc(memory.Drift, func(d drift) bool {
		return shown[d.Disk][d.Argument] != d.Seen || d.Seen == d.Applied
	})
}

// asApplied returns a block of the state as the user last wrote it, which is what
// the wanted blocks are paired with. Drift that the configuration has taken over stays.
func (l *Blocks) asApplied(memory record, e entry, position int, wanted []entry) diskdiff.Block {
	block := e.block
	for _, d := range memory.Drift {
		if d.Disk != l.id(e) || e.arguments[d.Argument] != d.Seen {
			continue
		}
		takenOver := position < len(wanted) && wanted[position].arguments[d.Argument] == d.Seen
		if takenOver || !slices.ContainsFunc(wanted, func(w entry) bool { return w.arguments[d.Argument] == d.Applied }) {
			continue
		}
		if d.Argument == l.Device {
			block.Device = d.Applied
		} else {
			block.Settings = maps.Clone(block.Settings)
			block.Settings[d.Argument] = d.Applied
		}
	}
	return block
}
