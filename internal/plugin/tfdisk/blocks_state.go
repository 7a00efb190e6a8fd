package tfdisk

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// Observe is for Read to call with every attached disk. The list must be
// complete: a block whose disk is not in it leaves the state.
func (l *Blocks) Observe(ctx context.Context, found []Found) {
	found = slices.SortedFunc(slices.Values(found), func(a, b Found) int {
		rank := func(f Found) int {
			if f.Boot {
				return 0
			}
			return 1 + len(f.Device) // vdz comes before vdaa
		}
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Device, b.Device), cmp.Compare(a.ID, b.ID))
	})
	progressOf(lifecycle.CallOf(ctx)).observed = &found
}

// owner is a block for state, and the id of its disk.
type owner struct {
	entry
	disk string
}

// Settle implements [lifecycle.Keeper].
func (l *Blocks) Settle(call *lifecycle.Call, state cty.Value) cty.Value {
	work := progressOf(call)
	memory := &work.memory
	defer func() { memory.store(call) }()

	var owners []owner
	var changes cty.Value
	var err error
	switch {
	case work.applying != nil:
		owners, changes = l.afterUpdate(call, work)
	case work.observed == nil:
		// The apply failed before any disk step, and the cloud cannot be read.
		return l.unsettled(call, state)
	case call.Importing:
		owners = l.afterImport(state, work)
	case call.Phase == lifecycle.Creating:
		owners, changes, err = l.afterCreate(call, work)
	default:
		owners, err = l.findDisks(work, l.entriesOf(call.Prior))
		if err == nil {
			l.showDrift(memory, owners, *work.observed)
		}
		if changes = lastChanges(call.Prior); call.Phase == lifecycle.Updating {
			changes = cty.ListValEmpty(changeType)
		}
	}
	if err != nil {
		call.Fail("Cannot tell which disk is which on "+call.Title(), err.Error(), nil)
		return l.unsettled(call, state)
	}
	if work.observed != nil {
		memory.Disks = *work.observed
	}
	if memory.Epoch == "" {
		memory.Epoch = newEpoch()
	}

	attached, owned := byID(memory.Disks), map[string]bool{}
	var blocks []cty.Value
	for _, o := range owners {
		if disk, ok := attached[o.disk]; ok || o.block.Fixed {
			blocks, owned[o.disk] = append(blocks, l.recorded(o.value, disk)), true
		}
	}
	l.pruneDrift(memory, blocks)
	settlePending(call, memory, owned)
	gone := func(id string) bool { return !owned[id] }
	memory.Imported, memory.Unfinished = slices.DeleteFunc(memory.Imported, gone), slices.DeleteFunc(memory.Unfinished, gone)
	if call.Importing {
		changes = cty.ListValEmpty(changeType)
	}
	return lifecycle.With(l.withList(state, blocks), map[string]cty.Value{changesAttribute: changes})
}

// unsettled keeps every block while their disks are not known, for a later refresh to find.
func (l *Blocks) unsettled(call *lifecycle.Call, state cty.Value) cty.Value {
	blocks := call.Prior
	if call.Phase == lifecycle.Creating {
		blocks = cty.UnknownAsNull(call.Planned)
	}
	return lifecycle.With(state, map[string]cty.Value{l.Attribute: blocks.GetAttr(l.Attribute), changesAttribute: cty.ListValEmpty(changeType)})
}

// recorded gives a block its disk's computed values. An argument keeps what the
// user wrote, unless it is computed too.
func (l *Blocks) recorded(block cty.Value, disk Found) cty.Value {
	return l.rewrite(block, func(name string, attribute *schema.Schema, value cty.Value) cty.Value {
		if !isArgument(attribute) {
			return l.shown(name, disk, value.Type())
		}
		if has, reported := disk.Settings[name]; reported && attribute.Computed {
			return fromText(has, value.Type())
		}
		return stored(attribute, cty.UnknownAsNull(value))
	})
}

// findDisks joins blocks to the disks observed: by id where the record vouches
// for it, else by the marker given at creation, else as the cloud adopts them.
func (l *Blocks) findDisks(work *progress, entries []entry) ([]owner, error) {
	recorded, free := byID(work.memory.Disks), byID(*work.observed)
	marked := map[string]string{}
	for _, disk := range *work.observed {
		marked[disk.Marker] = disk.ID
	}
	owners := make([]owner, len(entries))
	var orphans []int
	for i, e := range entries {
		owners[i].entry = e
		id := l.id(e)
		then, vouched := recorded[id]
		switch {
		case e.block.Fixed:
			continue
		case vouched && !then.is(free[id]):
			continue // the disk is gone, though its id may be in use again
		case !vouched:
			id = marked[createMarker(work.memory.Epoch, i)]
		}
		if id == "" {
			orphans = append(orphans, i)
		}
		owners[i].disk = id
		delete(free, id)
	}
	if len(orphans) == 0 {
		return owners, nil
	}

	blocks := make([]Arguments, len(orphans))
	for j, i := range orphans {
		blocks[j] = l.arguments(cty.UnknownAsNull(entries[i].value))
	}
	ids, err := l.Adopt(blocks, slices.DeleteFunc(slices.Clone(*work.observed), func(f Found) bool { return free[f.ID].ID == "" }))
	if err != nil {
		return nil, err
	}
	for j, i := range orphans {
		if _, ok := free[ids[j]]; ok {
			owners[i].disk = ids[j]
			delete(free, ids[j])
		}
	}
	return owners, nil
}

func (l *Blocks) afterCreate(call *lifecycle.Call, work *progress) ([]owner, cty.Value, error) {
	entries := l.entriesOf(call.Planned)
	owners, err := l.findDisks(work, entries)
	if err != nil {
		return nil, cty.NilVal, err
	}
	attached := byID(*work.observed)
	plan, _ := diskdiff.Create(blocksOf(entries), diskdiff.Rules{}) // the plan has validated the blocks
	name := l.namer(nil, blocksOf(entries))
	failed := call.Failed()
	finished := slices.DeleteFunc(plan.Steps, func(step diskdiff.Step) bool {
		disk, ok := attached[owners[step.Block].disk]
		switch {
		case failed && !ok:
			work.memory.notePending(createMarker(work.memory.Epoch, step.Block), "")
		case failed:
		case !ok:
			notShown(call, name(step), "no such disk is attached")
		case disk.Size < step.To:
			notShown(call, name(step), fmt.Sprintf("it has %s and not %s", disk.Size, step.To))
		}
		return !ok
	})
	return owners, changesValue(finished, name), nil
}

func notShown(call *lifecycle.Call, disk, what string) {
	call.Fail("The cloud does not show the planned disks of "+call.Title(), fmt.Sprintf("%s: the cloud reported no error, but %s.", disk, what), nil)
}

func (l *Blocks) afterImport(state cty.Value, work *progress) (owners []owner) {
	for _, disk := range *work.observed {
		arguments := l.Import(disk)
		if arguments == nil {
			continue
		}
		arguments[l.Size], arguments[l.Device] = fmt.Sprint(int64(disk.Size/l.Unit)), disk.Device
		block := l.rewrite(l.emptyBlock(state.Type().AttributeType(l.Attribute).ElementType()), func(name string, _ *schema.Schema, value cty.Value) cty.Value {
			if text, given := arguments[name]; given {
				return fromText(text, value.Type())
			}
			return value
		})
		owners = append(owners, owner{entry{value: block}, disk.ID})
		work.memory.Imported = append(work.memory.Imported, disk.ID)
	}
	return owners
}

func (l *Blocks) emptyBlock(kind cty.Type) cty.Value {
	values := map[string]cty.Value{}
	for name, attribute := range kind.AttributeTypes() {
		if values[name] = cty.NullVal(attribute); name == l.Inner {
			values[name] = cty.ListVal([]cty.Value{l.emptyBlock(attribute.ElementType())})
		}
	}
	return cty.ObjectVal(values)
}
