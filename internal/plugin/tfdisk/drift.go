package tfdisk

import (
	"maps"
	"slices"

	"github.com/hashicorp/go-cty/cty"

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

// realValue returns the value that a disk has for an argument, or "" if the cloud does not tell.
func (l *Blocks) realValue(disk Disk, argument string) string {
	if argument == l.Device {
		return disk.Device
	}
	return disk.Settings[argument]
}

// showDrift gives the blocks the values that have changed since the last read.
func (o *BlocksOperation) showDrift(pairs []pair) {
	before, now := byID(o.record.Disks), byID(o.observed)
	for i, p := range pairs {
		if !before[p.disk].is(now[p.disk]) {
			continue
		}
		for _, argument := range o.spec.MayDrift {
			written := p.arguments[argument]
			// All else about a volume that a block names belongs to the volume's own resource.
			borrowed := p.Source.Kind == diskdiff.Volume && argument != o.spec.DeleteWithVM
			if borrowed || o.spec.isUnset(argument, written, false) {
				continue
			}
			was := o.spec.realValue(before[p.disk], argument)
			has := o.spec.realValue(now[p.disk], argument)
			if was == "" || has == "" || has == was || has == written {
				continue
			}
			o.record.noteDrift(drift{Disk: p.disk, Argument: argument, Applied: written, Seen: has})
			pairs[i].value = o.spec.withArguments(pairs[i].value, Arguments{argument: has})
		}
	}
}

// noteDrift records a drift. If the value that it replaces had drifted too, the applied one stays.
func (r *record) noteDrift(latest drift) {
	for _, earlier := range r.Drift {
		if earlier.Disk == latest.Disk && earlier.Argument == latest.Argument && earlier.Seen == latest.Applied {
			latest.Applied = earlier.Applied
			break
		}
	}
	r.Drift = append(r.Drift, latest)
}

// pruneDrift keeps what the blocks that go into state still show.
func (o *BlocksOperation) pruneDrift(blocks []cty.Value) {
	if len(o.record.Drift) == 0 {
		return
	}
	inState := map[string]Arguments{}
	for _, value := range blocks {
		b := o.spec.decode(value)
		inState[o.spec.diskID(b)] = b.arguments
	}
	o.record.Drift = slices.DeleteFunc(o.record.Drift, func(d drift) bool {
		return inState[d.Disk][d.Argument] != d.Seen || d.Seen == d.Applied
	})
}

// asApplied returns a block of the state as the user last wrote it, which is what
// the wanted blocks are paired with. Drift that the configuration has taken over stays.
func (v *vmDisks) asApplied(b block, position int) diskdiff.Block {
	applied := b.Block
	for _, d := range v.record.Drift {
		if d.Disk != v.spec.diskID(b) || b.arguments[d.Argument] != d.Seen {
			continue
		}
		takenOver := position < len(v.wanted) && v.wanted[position].arguments[d.Argument] == d.Seen
		stillWanted := slices.ContainsFunc(v.wanted, func(w block) bool { return w.arguments[d.Argument] == d.Applied })
		switch {
		case takenOver || !stillWanted:
		case d.Argument == v.spec.Device:
			applied.Device = d.Applied
		default:
			applied.Settings = maps.Clone(applied.Settings)
			applied.Settings[d.Argument] = d.Applied
		}
	}
	return applied
}
