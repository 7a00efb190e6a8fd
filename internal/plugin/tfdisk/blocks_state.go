package tfdisk

import (
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// pair is a block for state, and the id of its disk.
type pair struct {
	block
	disk string
}

// Finish puts the blocks and disk_changes in the state after a refresh, a create or an update.
// A block stays in state for as long as its disk is attached.
func (o *BlocksOperation) Finish(state attr.Object) attr.Object {
	state = o.withOverview(o.withBlocks(state))
	o.record.store(o.req)
	return state
}

func (o *BlocksOperation) withBlocks(state attr.Object) attr.Object {
	var pairs []pair
	var err error
	changes := noChanges
	switch {
	case o.update != nil:
		pairs, changes = o.afterUpdate()
	case !o.wasObserved:
		// The apply failed before any disk step, and the cloud cannot be read.
		o.record.Unseen = len(o.record.Disks) == 0
		return o.withAllBlocks(state)
	case o.req.Importing:
		pairs = o.afterImport(state)
	case o.req.Phase == request.Creating:
		pairs, changes, err = o.afterCreate()
	case o.req.Phase == request.Updating:
		pairs, err = o.afterRead()
	default:
		pairs, err = o.afterRead()
		changes = lastChanges(o.req.Prior)
	}
	if err != nil {
		o.req.AddError("Cannot tell which disk is which on "+o.req.Title(), err.Error(), nil)
		return o.withAllBlocks(state)
	}

	o.observeMetadata(pairs)
	o.record.Disks, o.record.Unseen = o.observed, false
	attached := byID(o.observed)
	hasBlock := map[string]bool{}
	var blocks []cty.Value
	for _, p := range pairs {
		disk, isAttached := attached[p.disk]
		if isAttached || p.Fixed {
			blocks = append(blocks, o.spec.withDisk(p.value, disk))
			hasBlock[p.disk] = true
		}
	}

	if !o.record.disksRead() {
		o.startRecord(hasBlock)
	}
	lostBlock := func(id string) bool { return !hasBlock[id] }
	o.record.Imported = slices.DeleteFunc(o.record.Imported, lostBlock)
	o.record.Unfinished = slices.DeleteFunc(o.record.Unfinished, lostBlock)
	o.pruneDrift(blocks)
	o.reportPending(hasBlock)
	o.shareLabels(state.String("id"), pairs)
	return state.WithElements(o.spec.Attribute, blocks).With(changesAttribute, changes)
}

// startRecord is for the first read of a state that has no record.
func (o *BlocksOperation) startRecord(hasBlock map[string]bool) {
	o.record.MarkerSeed = newMarkerSeed()
	for _, disk := range o.observed {
		if IsMarker(disk.Marker) && !hasBlock[disk.ID] {
			o.record.Inherited = append(o.record.Inherited, disk.Marker)
		}
	}
}

// withAllBlocks keeps every block while their disks are not known, for a later refresh to find.
func (o *BlocksOperation) withAllBlocks(state attr.Object) attr.Object {
	blocks := o.req.Prior.Get(o.spec.Attribute)
	if o.req.Phase == request.Creating {
		blocks = cty.UnknownAsNull(o.req.Planned.Get(o.spec.Attribute))
	}
	return state.With(o.spec.Attribute, blocks).With(changesAttribute, noChanges)
}

// withDisk gives a block its disk's computed values. An argument keeps what the
// user wrote, unless it is computed too.
func (l *Blocks) withDisk(value cty.Value, disk Disk) cty.Value {
	return l.rewrite(value, func(name string, written cty.Value) cty.Value {
		attribute := l.attributes[name]
		has, reported := disk.Settings[name]
		switch {
		case !isArgument(attribute):
			return l.computedValue(name, disk, written.Type())
		case reported && attribute.Computed:
			return fromText(has, written.Type())
		default:
			return stored(attribute, cty.UnknownAsNull(written))
		}
	})
}

func (o *BlocksOperation) afterRead() ([]pair, error) {
	pairs, err := o.findDisks(o.prior)
	if err == nil {
		o.observeMetadata(pairs)
		o.showDrift(pairs)
	}
	return pairs, err
}

// findDisks joins blocks to the disks observed: by id where the record has that
// disk, else by the marker given at creation, else as the cloud adopts them.
func (o *BlocksOperation) findDisks(blocks []block) ([]pair, error) {
	recorded, free := byID(o.record.Disks), byID(o.observed)
	byMarker, byName, byStoredID := map[string]string{}, map[string]string{}, map[string]string{}
	for _, disk := range o.observed {
		byMarker[disk.Marker] = disk.ID
		byName[disk.KeepAs] = disk.ID
		byStoredID[disk.StoredID()] = disk.ID
	}

	pairs := make([]pair, len(blocks))
	var unpaired []*pair
	for i, b := range blocks {
		pairs[i].block = b
		id := o.spec.diskID(b)
		then, wasRecorded := recorded[id]
		switch {
		case b.Fixed:
			continue
		case wasRecorded && !then.is(free[id]):
			continue // the disk is gone, though its id may be in use again
		case o.existing[i] != "" && o.req.Phase == request.Creating:
			if id = byStoredID[o.existing[i]]; id == "" {
				continue
			}
		case !wasRecorded && b.KeepAs != "":
			if id = byName[b.KeepAs]; id == "" {
				continue
			}
		case !wasRecorded:
			id = byMarker[createMarker(o.record.MarkerSeed, i)]
		}
		if id == "" {
			unpaired = append(unpaired, &pairs[i])
		}
		pairs[i].disk = id
		delete(free, id)
	}
	if len(unpaired) == 0 {
		return pairs, nil
	}
	return pairs, o.adopt(unpaired, free)
}

// adopt has the cloud find the disks of some blocks among those that are free.
func (o *BlocksOperation) adopt(unpaired []*pair, free map[string]Disk) error {
	var blocks []Arguments
	for _, p := range unpaired {
		blocks = append(blocks, o.spec.arguments(cty.UnknownAsNull(p.value)))
	}
	var disks []Disk
	for _, disk := range o.observed {
		if _, isFree := free[disk.ID]; isFree {
			disks = append(disks, disk)
		}
	}
	ids, err := o.spec.Adopt(blocks, disks)
	if err != nil {
		return err
	}
	for i, p := range unpaired {
		if _, isFree := free[ids[i]]; isFree {
			p.disk = ids[i]
			delete(free, ids[i])
		}
	}
	return nil
}

// afterCreate finds the new VM's disks, and fails the create if one is missing or too small.
func (o *BlocksOperation) afterCreate() ([]pair, cty.Value, error) {
	pairs, err := o.findDisks(o.wanted)
	if err != nil {
		return nil, cty.NilVal, err
	}
	plan, name := o.createPlan(o.record.Stored)
	attached := byID(o.observed)
	failedAlready := o.req.Failed()

	var finished []diskdiff.Step
	for _, step := range plan.Steps {
		disk, isAttached := attached[pairs[step.Block].disk]
		if isAttached {
			finished = append(finished, step)
		}
		switch {
		case failedAlready && !isAttached && step.KeepAs == "":
			o.record.notePending(createMarker(o.record.MarkerSeed, step.Block), "")
		case failedAlready:
		case !isAttached:
			reportNotShown(o.req, name(step), "no such disk is attached")
		case disk.Size < step.To:
			reportNotShown(o.req, name(step), tooSmall(disk.Size, step.To))
		}
	}
	return pairs, cty.UnknownAsNull(o.changeLog(name).value(finished)), nil
}

// afterImport writes a block for every disk that the cloud gives arguments for.
func (o *BlocksOperation) afterImport(state attr.Object) []pair {
	empty := o.spec.emptyBlock(state.Get(o.spec.Attribute).Type().ElementType())
	var pairs []pair
	for _, disk := range o.observed {
		arguments := o.spec.Import(disk)
		if arguments == nil {
			continue
		}
		arguments[o.spec.Size] = fmt.Sprint(int64(disk.Size / o.spec.Unit))
		arguments[o.spec.Device] = disk.Device
		arguments[keepAttribute] = disk.KeepAs
		pairs = append(pairs, pair{block: block{value: o.spec.withArguments(empty, arguments)}, disk: disk.ID})
		o.record.Imported = append(o.record.Imported, disk.ID)
	}
	return pairs
}
