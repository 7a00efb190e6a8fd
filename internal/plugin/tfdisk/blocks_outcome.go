package tfdisk

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// afterUpdate returns the blocks that are true once steps have run: the planned
// ones, less what did not finish, and the old ones whose disks are still there.
func (l *Blocks) afterUpdate(call *lifecycle.Call, work *progress) ([]owner, cty.Value) {
	a, memory := work.applying, &work.memory
	if work.observed == nil {
		inferred := a.inferDisks()
		work.observed = &inferred
	}
	before, now := byID(a.before), byID(*work.observed)
	stays := func(id string) bool { return before[id].is(now[id]) && !a.replaced(id) }
	prior := map[string]entry{}
	for _, e := range l.entriesOf(call.Prior) {
		prior[l.id(e)] = e
	}

	owners := make([]owner, len(a.wanted))
	for i, e := range a.wanted {
		if owners[i] = (owner{e, a.disks[i]}); a.markers[i] == "" && !stays(a.disks[i]) {
			owners[i].disk = ""
		}
	}
	failed := call.Failed()
	var finished []diskdiff.Step
	var unfinished []string
	for _, o := range a.outcomes {
		lack := a.lack(o, now, stays)
		if lack == "" && (o.Done || o.Action == diskdiff.Grow) {
			finished = append(finished, o.Step)
			continue
		}
		if !failed {
			notShown(call, a.name(o.Step), lack)
		}
		switch o.Action {
		case diskdiff.Add:
			// The disk may be attached all the same, and then it belongs in state.
			if at := slices.IndexFunc(*work.observed, func(f Found) bool { return f.Marker != "" && f.Marker == a.markers[o.Block] }); at >= 0 && !o.Done {
				owners[o.Block].disk = (*work.observed)[at].ID
				unfinished = append(unfinished, owners[o.Block].disk)
				memory.Adds++
			}
		case diskdiff.Grow, diskdiff.Modify:
			if last, had := prior[o.Disk]; had && !slices.Contains(memory.Unfinished, o.Disk) {
				owners[o.Block].value = l.undo(owners[o.Block].value, last.arguments, o.Step)
			} else {
				unfinished = append(unfinished, o.Disk)
			}
		}
	}

	doomed := a.doomed()
	memory.Imported, memory.Unfinished, memory.Resume = nil, unfinished, nil
	if !call.Failed() {
		return owners, call.Planned.GetAttr(changesAttribute)
	}
	memory.Resume = &resume{Edit: memory.Edit, Disks: []string{}, Doomed: doomed}
	labels, taken := map[string]bool{}, map[string]bool{}
	for _, o := range owners {
		if _, attached := now[o.disk]; attached {
			labels[o.block.Label], taken[o.disk] = true, true
		}
		memory.Resume.Disks = append(memory.Resume.Disks, o.disk)
	}
	for _, e := range l.entriesOf(call.Prior) {
		if id := l.id(e); id != "" && !taken[id] && stays(id) && byID(memory.Disks)[id].is(now[id]) && !slices.Contains(a.released, id) {
			if labels[e.block.Label] {
				e.value = l.restore(e.value, Arguments{}, labelAttribute) // it went to the disk that took this one's place
			}
			owners = append(owners, owner{e, id})
		}
	}
	return owners, changesValue(finished, a.name)
}

// doomed returns the volumes that the next apply is to finish deleting: those
// that failed for the first time, and those of the last apply that had no turn.
func (a *applying) doomed() (disks []Found) {
	again := byID(a.memory.resumed().detached(a.before))
	for _, o := range a.outcomes {
		_, second := again[o.Disk]
		if disk := a.removed(o.Disk); o.Action == diskdiff.Delete && !o.Done && disk.Rescue == diskdiff.ByDetaching && second == (o.Err == nil) {
			disks = append(disks, disk)
		}
	}
	return disks
}

// replaced reports whether a disk that this apply added has taken over an id.
func (a *applying) replaced(id string) bool {
	return slices.ContainsFunc(a.outcomes, func(o diskapply.Outcome) bool { return o.Done && o.Action == diskdiff.Add && o.Added == id })
}

// lack says how the cloud fails to show a step's result, or returns "".
func (a *applying) lack(o diskapply.Outcome, now map[string]Found, stays func(id string) bool) string {
	switch o.Action {
	case diskdiff.Add:
		if disk, attached := now[a.disks[o.Block]]; !attached {
			return "the new disk is not attached"
		} else if disk.Size < o.To {
			return fmt.Sprintf("it has %s and not %s", disk.Size, o.To)
		}
	case diskdiff.Grow, diskdiff.Modify:
		if !stays(o.Disk) {
			return "it is no longer attached"
		} else if size := now[o.Disk].Size; o.Action == diskdiff.Grow && size < o.To {
			return fmt.Sprintf("it has %s and not %s", size, o.To)
		}
	default:
		if stays(o.Disk) {
			return "it is still attached"
		}
	}
	return ""
}

// undo puts back the arguments that an unfinished step would have made true.
func (l *Blocks) undo(block cty.Value, last Arguments, step diskdiff.Step) cty.Value {
	if step.Action == diskdiff.Grow {
		return l.restore(block, last, l.Size)
	}
	for _, change := range step.Changes {
		if change.Setting == diskdiff.DeviceSetting {
			change.Setting = l.Device
		}
		block = l.restore(block, last, change.Setting)
	}
	return block
}

func (l *Blocks) restore(block cty.Value, last Arguments, argument string) cty.Value {
	return l.rewrite(block, func(name string, _ *schema.Schema, value cty.Value) cty.Value {
		if name == argument {
			return fromText(last[name], value.Type())
		}
		return value
	})
}

// inferDisks stands in for a cloud that cannot be read: the disks as they were,
// and the steps that finished.
func (a *applying) inferDisks() []Found {
	disks := slices.Clone(a.before)
	for _, o := range a.outcomes {
		at := slices.IndexFunc(disks, func(f Found) bool { return f.ID == o.Disk })
		switch {
		case !o.Done:
		case o.Action == diskdiff.Add:
			b := a.wanted[o.Block].block
			// Until it is read, the disk is taken to be the kind that needs the most care.
			disks = append(disks, Found{
				ID: o.Added, Marker: a.markers[o.Block], Device: b.Device, Source: b.Source, Size: o.To, Settings: b.Settings,
				DiesWithVM: true, Rescue: diskdiff.NoRescue,
			})
		case at < 0:
		case o.Action == diskdiff.Grow:
			disks[at].Size = o.To
		case o.Action == diskdiff.Modify:
			disks[at].Settings = maps.Collect(maps.All(disks[at].Settings))
			for _, change := range o.Changes {
				if change.Setting == diskdiff.DeviceSetting {
					disks[at].Device = change.To
				} else {
					disks[at].Settings[change.Setting] = change.To
				}
			}
		default:
			disks = slices.Delete(disks, at, at+1)
		}
	}
	return disks
}
