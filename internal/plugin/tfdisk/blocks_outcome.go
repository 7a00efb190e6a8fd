package tfdisk

import (
	"maps"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// afterUpdate returns the blocks that are true once steps have run: the planned ones, less
// what did not finish, and the old ones whose disks are still there. It also returns disk_changes.
func (o *BlocksOperation) afterUpdate() ([]pair, cty.Value) {
	u := o.update
	if !o.wasObserved {
		o.observed, o.wasObserved = u.inferDisks(), true
	}
	result := outcome{update: u, before: byID(u.before), now: byID(o.observed)}

	pairs := make([]pair, len(u.wanted))
	for i, b := range u.wanted {
		pairs[i] = pair{block: b, disk: u.disks[i]}
		if u.markers[i] == "" && !result.stays(u.disks[i]) {
			pairs[i].disk = ""
		}
	}

	failedAlready := o.req.Failed()
	finished := slices.Clone(u.copied)
	var unfinished []string
	for _, step := range u.outcomes {
		missing := result.missing(step)
		if missing == "" && (step.Done || step.Action == diskdiff.Grow) {
			finished = append(finished, step.Step)
			continue
		}
		if !failedAlready {
			reportNotShown(o.req, u.name(step.Step), missing)
		}
		if disk := o.takeBack(pairs, step); disk != "" {
			unfinished = append(unfinished, disk)
		}
	}

	o.keepOldBoot(pairs, result)
	o.keepPredecessors(pairs, result)
	toDelete := u.stillToDelete()
	o.record.Imported, o.record.Unfinished, o.record.FailedEdit = nil, unfinished, nil
	if !o.req.Failed() {
		return pairs, cty.UnknownAsNull(o.req.Planned.Get(changesAttribute))
	}
	o.record.FailedEdit = &failedEdit{EditKey: o.record.EditKey, ToDelete: toDelete, Disks: []string{}}
	for _, p := range pairs {
		o.record.FailedEdit.Disks = append(o.record.FailedEdit.Disks, p.disk)
	}
	return append(pairs, o.notYetRemoved(pairs, result)...), cty.UnknownAsNull(o.changeLog(u.name).value(finished))
}

// takeBack makes the block of a step that did not finish true again. It returns the
// block's disk if that has no earlier block to go back to.
func (o *BlocksOperation) takeBack(pairs []pair, step diskapply.Outcome) (unfinished string) {
	switch step.Action {
	case diskdiff.Add:
		// The disk may be attached all the same, and then it belongs in state.
		marker := o.update.markers[step.Block]
		at := slices.IndexFunc(o.observed, func(disk Disk) bool {
			// The disk that a restore is to replace has the name too.
			old := disk.ID == o.record.Follows[step.Block] && step.Restore != "" && o.update.disk(disk.ID).is(disk)
			return disk.Marker == marker || step.KeepAs != "" && disk.KeepAs == step.KeepAs && !old
		})
		if marker == "" || at < 0 || step.Done {
			return ""
		}
		pairs[step.Block].disk = o.observed[at].ID
		o.record.Added++
		return o.observed[at].ID
	case diskdiff.Grow, diskdiff.Modify, diskdiff.Rebuild:
		if step.Block == diskdiff.NoBlock {
			// A disk is not released until it would outlive its VM.
			o.update.released = slices.DeleteFunc(o.update.released, func(id string) bool { return id == step.Disk })
			return ""
		}
		at := slices.IndexFunc(o.prior, func(b block) bool { return o.spec.diskID(b) == step.Disk })
		if at < 0 || slices.Contains(o.record.Unfinished, step.Disk) {
			return step.Disk
		}
		last := Arguments{}
		for _, name := range o.spec.argumentsOf(step.Step) {
			last[name] = o.prior[at].arguments[name]
		}
		pairs[step.Block].value = o.spec.withArguments(pairs[step.Block].value, last)
	}
	return ""
}

// keepOldBoot leaves the block of a boot disk that is not swapped yet in its place,
// by which the next plan knows it. Anywhere else it would read as a reason to replace the VM.
func (o *BlocksOperation) keepOldBoot(pairs []pair, result outcome) {
	position, disk := diskdiff.NoBlock, ""
	for _, step := range o.update.outcomes {
		switch {
		case step.Boot && step.Action == diskdiff.Add:
			position = step.Block
		case step.Boot:
			disk = step.Disk
		}
	}
	at := slices.IndexFunc(o.prior, func(b block) bool { return o.spec.diskID(b) == disk })
	if position != diskdiff.NoBlock && at >= 0 && pairs[position].disk == "" && result.stays(disk) {
		pairs[position] = pair{block: o.prior[at], disk: disk}
	}
}

// keepPredecessors leaves in its place the block of a disk that was to be restored, or saved under a name.
// Anywhere else it would read as a disk to remove.
func (o *BlocksOperation) keepPredecessors(pairs []pair, result outcome) {
	for i, p := range pairs {
		disk := o.record.Follows[i]
		at := slices.IndexFunc(o.prior, func(b block) bool { return o.spec.diskID(b) == disk })
		if p.disk == "" && at >= 0 && result.stays(disk) {
			pairs[i] = pair{block: o.prior[at], disk: disk}
		}
	}
}

// argumentsOf names the arguments that a grow, a modification or a rebuild makes true.
func (l *Blocks) argumentsOf(step diskdiff.Step) []string {
	switch step.Action {
	case diskdiff.Grow:
		return []string{l.Size}
	case diskdiff.Rebuild:
		return append([]string{restoreAttribute}, l.SourceArguments...)
	}
	var names []string
	for _, change := range step.Changes {
		if change.Setting == diskdiff.DeviceSetting {
			names = append(names, l.Device)
		} else {
			names = append(names, change.Setting)
		}
	}
	return names
}

// notYetRemoved returns the old blocks whose disks a failed update has left attached.
func (o *BlocksOperation) notYetRemoved(pairs []pair, result outcome) []pair {
	labels, taken := map[string]bool{}, map[string]bool{}
	for _, p := range pairs {
		if _, attached := result.now[p.disk]; attached {
			labels[p.Label], taken[p.disk] = true, true
		}
	}
	recorded := byID(o.record.Disks)
	var left []pair
	for _, b := range o.prior {
		id := o.spec.diskID(b)
		if taken[id] || slices.Contains(o.update.released, id) {
			continue
		}
		if !result.stays(id) || !recorded[id].is(result.now[id]) {
			continue
		}
		if labels[b.Label] {
			// The label went to the disk that took this one's place.
			b.value = o.spec.withArguments(b.value, Arguments{labelAttribute: ""})
		}
		left = append(left, pair{block: b, disk: id})
	}
	return left
}

// stillToDelete returns the volumes that the next apply is to finish deleting: those
// that failed for the first time, and those of the last apply that had no turn.
func (u *update) stillToDelete() []Disk {
	fromLastApply := byID(u.record.retried().detachedToDelete(u.before))
	var disks []Disk
	for _, step := range u.outcomes {
		disk := u.disk(step.Disk)
		if step.Action != diskdiff.Delete || step.Done || disk.Rescue != diskdiff.ByDetaching {
			continue
		}
		_, secondTry := fromLastApply[step.Disk]
		hadTurn := step.Err != nil
		if secondTry != hadTurn {
			disks = append(disks, disk)
		}
	}
	return disks
}

// outcome compares the disks before an update with those after it.
type outcome struct {
	update      *update
	before, now map[string]Disk
}

// stays reports whether a disk is still attached, and no added disk has taken over its id.
func (r outcome) stays(id string) bool {
	reused := slices.ContainsFunc(r.update.outcomes, func(step diskapply.Outcome) bool {
		return step.Done && step.Action == diskdiff.Add && step.Added == id
	})
	return r.before[id].is(r.now[id]) && !reused
}

// missing says how the cloud fails to show a step's result, or returns "".
func (r outcome) missing(step diskapply.Outcome) string {
	switch step.Action {
	case diskdiff.Add:
		disk, attached := r.now[r.update.disks[step.Block]]
		if !attached {
			return "the new disk is not attached"
		}
		if disk.Size < step.To {
			return tooSmall(disk.Size, step.To)
		}
		if step.KeepAs != "" && disk.KeepAs != step.KeepAs {
			return misnamed(disk.KeepAs, step.KeepAs)
		}
	case diskdiff.Grow, diskdiff.Modify, diskdiff.Rebuild:
		if !r.stays(step.Disk) {
			return "it is no longer attached"
		}
		if size := r.now[step.Disk].Size; step.Action == diskdiff.Grow && size < step.To {
			return tooSmall(size, step.To)
		}
		for _, change := range step.Changes {
			if has := r.now[step.Disk].KeepAs; change.Setting == diskdiff.KeepSetting && has != change.To {
				return misnamed(has, change.To)
			}
		}
	default:
		if r.stays(step.Disk) {
			return "it is still attached"
		}
	}
	return ""
}

// inferDisks stands in for a cloud that cannot be read: the disks as they were,
// and the steps that finished.
func (u *update) inferDisks() []Disk {
	disks := slices.Clone(u.before)
	for _, step := range u.outcomes {
		at := slices.IndexFunc(disks, func(disk Disk) bool { return disk.ID == step.Disk })
		switch {
		case !step.Done:
		case step.Action == diskdiff.Add:
			disks = append(disks, u.inferAdded(step))
		case at < 0, step.Action == diskdiff.Rebuild:
		case step.Action == diskdiff.Grow:
			disks[at].Size = step.To
		case step.Action == diskdiff.Modify:
			disks[at] = withChanges(disks[at], step.Changes)
		default:
			disks = slices.Delete(disks, at, at+1)
		}
	}
	return disks
}

// inferAdded takes a disk that has not been read to be the kind that needs the most care.
func (u *update) inferAdded(step diskapply.Outcome) Disk {
	b := u.wanted[step.Block]
	return Disk{
		ID:         step.Added,
		Marker:     u.markers[step.Block],
		Device:     b.Device,
		Source:     b.Source,
		Size:       step.To,
		Settings:   b.Settings,
		KeepAs:     b.KeepAs,
		DiesWithVM: b.KeepAs == "",
		Rescue:     diskdiff.NoRescue,
	}
}

func withChanges(disk Disk, changes []diskdiff.Change) Disk {
	settings := map[string]string{}
	maps.Copy(settings, disk.Settings)
	disk.Settings = settings
	for _, change := range changes {
		switch change.Setting {
		case diskdiff.DeviceSetting:
			disk.Device = change.To
		case diskdiff.KeepSetting:
			disk.KeepAs = change.To
		default:
			settings[change.Setting] = change.To
		}
	}
	return disk
}
