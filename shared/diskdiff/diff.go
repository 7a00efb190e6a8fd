package diskdiff

import (
	"cmp"
	"fmt"
	"slices"
)

// Input is everything that a decision rests on.
type Input struct {
	// Disks lists every attached disk, in any order.
	Disks []Disk
	// Blocks lists the wanted disks in the configuration's order.
	Blocks []Block
	// Fixed lists the fixed blocks as last applied.
	Fixed []Block
	// Filled names the settings that an applied block takes from its disk when
	// they are left out, so that leaving one out is no edit.
	Filled []string
	// BlocksUnknown says that not even the number of blocks is known yet.
	BlocksUnknown bool
	// Paired, if not nil, gives each block's disk id, or "" for a new disk. It
	// takes the place of pairing, to judge an earlier plan's pairs again.
	Paired []string
	// Stops lists the other edits that stop the VM, each as a clause such as
	// "changing the flavor stops the VM".
	Stops []string
	// SideEffects lists what those other edits do to the disks.
	SideEffects []SideEffect
	// Stored holds, by name, the disks that the blocks ask for and that exist apart from this VM.
	Stored map[string]Stored
	// Snapshots holds the size of each snapshot that a block names, where that is known.
	Snapshots map[string]Size
	Rules     Rules
	Policy    Policy
}

// Diff plans the change from in.Disks to in.Blocks. Its error is of type [Refusals].
func Diff(in Input) (Plan, error) {
	if err := validate(in.Blocks, in.Rules); err != nil {
		return Plan{}, err
	}
	d := newDiffer(in)
	switch {
	case in.BlocksUnknown:
		d.awaitBlocks()
	case in.Paired != nil:
		d.pairAsGiven()
	default:
		d.pair()
	}
	d.pairNewBootSource()
	// A new VM would get the same disk, so not even a replacement settles this.
	if d.refuseNewKeptBootSource() {
		return Plan{}, d.refusals
	}
	d.judgeFixed()
	d.judge()
	d.judgeSideEffects()
	d.judgeDowntime()
	d.planCopies()

	// A new VM has the disks that its blocks ask for, so what could not be done
	// in place no longer matters.
	if len(d.plan.Replace) > 0 {
		return Plan{Replace: d.plan.Replace}, nil
	}
	if len(d.refusals) > 0 {
		return Plan{}, d.refusals
	}
	return d.plan, nil
}

// Create plans the disks of a new VM. Its error is of type [Refusals].
func Create(blocks []Block, rules Rules) (Plan, error) {
	return CreateFrom(Input{Blocks: blocks, Rules: rules})
}

// CreateFrom is [Create] for blocks that may ask for disks that exist. It uses no field of
// the input that describes an existing VM.
func CreateFrom(in Input) (Plan, error) {
	if err := validate(in.Blocks, in.Rules); err != nil {
		return Plan{}, err
	}
	in.Disks = nil
	d := newDiffer(in)
	d.refuseUnadopted()
	d.plan = Plan{Blocks: make([]Pairing, len(d.blocks)), PairedBy: make([]string, len(d.blocks))}
	for i, b := range d.blocks {
		d.plan.Blocks[i].Undecided = !b.known()
		if !b.Fixed {
			d.plan.Steps = append(d.plan.Steps, d.addStep(b))
		}
	}
	if len(d.refusals) > 0 {
		return Plan{}, d.refusals
	}
	return d.plan, nil
}

// differ holds the progress of one Diff.
type differ struct {
	Input
	disks    []*disk
	blocks   []*block
	byID     map[string]*disk
	byName   map[string]*disk
	plan     Plan
	refusals Refusals
}

// disk is a Disk and what has been decided about it.
type disk struct {
	Disk
	block *block
	// aside takes it out of the judging: it is undecided, or part of a refusal.
	aside bool
	// bySize says that its fate rests on neither a label nor a device.
	bySize bool
	// swapped holds the reason if its block gets a new disk in its place.
	swapped string
	// rebuilt says that it is the boot disk, and is swapped for a new one.
	rebuilt bool
	// protected says that the block which it has just lost asks for protection.
	protected bool
	// savedAs holds the name that it gets by being saved, and attached again.
	savedAs string
	// restoredTo holds the snapshot from which its successor is made.
	restoredTo string
}

// block is a Block and what has been decided about it.
type block struct {
	Block
	index     int
	disk      *disk
	pairedBy  string
	aside     bool
	undecided bool
	// rebuilt says that its new disk takes the place of the boot disk.
	rebuilt bool
	// follows is the disk whose place its next disk takes, if any.
	follows *disk
}

func newDiffer(in Input) *differ {
	d := &differ{Input: in, byID: make(map[string]*disk, len(in.Disks)), byName: map[string]*disk{}}
	for _, given := range in.Disks {
		k := &disk{Disk: given}
		if !k.Standing.HasBlock() {
			k.Block = Block{}
			k.Position = MaxDisks
		}
		d.disks = append(d.disks, k)
		d.byID[k.ID] = k
		if k.KeepAs != "" {
			d.byName[k.KeepAs] = k
		}
	}
	slices.SortFunc(d.disks, func(a, b *disk) int {
		return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.Device, b.Device), cmp.Compare(a.ID, b.ID))
	})
	for i, given := range in.Blocks {
		d.blocks = append(d.blocks, &block{Block: given, index: i, aside: given.Fixed})
	}
	return d
}

func (k *disk) free() bool  { return k.block == nil && !k.aside }
func (b *block) free() bool { return b.disk == nil && !b.aside }

// join pairs a disk with a block, by a rule that is named for logs.
func join(k *disk, b *block, rule string) {
	k.block = b
	b.disk = k
	b.pairedBy = rule
}

func unpair(k *disk, b *block) {
	k.protected = b.Protect
	k.block = nil
	b.disk = nil
}

// leaveUndecided takes a block out of the judging until its values are known.
func (b *block) leaveUndecided() {
	b.aside = true
	b.undecided = true
}

func (d *differ) refuse(cause Cause, block int, format string, args ...any) {
	d.refusals = append(d.refusals, Refusal{cause, block, fmt.Sprintf(format, args...)})
}

func (d *differ) replace(format string, args ...any) {
	d.plan.Replace = append(d.plan.Replace, fmt.Sprintf(format, args...))
}

func (d *differ) remark(k *disk, format string, args ...any) {
	d.plan.Remarks = append(d.plan.Remarks, Remark{Disk: k.ID, Text: fmt.Sprintf(format, args...)})
}

// name is what messages call a block that has no disk yet.
func (b *block) name() string {
	switch {
	case b.Label != "" && b.Label != Unknown:
		return fmt.Sprintf("the block labelled %q", b.Label)
	case b.KeepAs != "" && b.KeepAs != Unknown:
		return fmt.Sprintf("the block with keep_as %q", b.KeepAs)
	case b.Device != "" && b.Device != Unknown:
		return "the block for " + b.Device
	default:
		return fmt.Sprintf("the block at index %d", b.index)
	}
}
