package tfdisk

import (
	"fmt"
	"slices"
	"sync"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// vmDisks is one request's view of a VM's disks. A plan and an operation both start from it.
type vmDisks struct {
	spec   *Blocks
	req    *request.Request
	env    Env
	record record
	// prior holds the blocks in state. wanted holds the configured ones at plan, the
	// planned ones in a create or an update, and otherwise those in state too.
	prior, wanted []block
	// wantedKnown is false while not even the number of the configured blocks is known.
	wantedKnown bool
}

func (l *Blocks) load(req *request.Request, env Env) vmDisks {
	v := vmDisks{spec: l, req: req, env: env, record: loadRecord(req)}
	v.prior, _ = l.blocksIn(req.Prior) // a state is known
	switch req.Phase {
	case request.Planning:
		v.wanted, v.wantedKnown = l.blocksIn(req.Config)
	case request.Creating, request.Updating:
		v.wanted, v.wantedKnown = l.blocksIn(req.Planned)
	default:
		v.wanted, v.wantedKnown = v.prior, true
	}
	return v
}

// Declared returns the arguments of the blocks that the request is about: the
// configured ones at plan, the planned ones at apply, and else those in state.
// It reports whether their number is known.
func (v *vmDisks) Declared() (arguments []Arguments, known bool) {
	for _, b := range v.wanted {
		arguments = append(arguments, b.arguments)
	}
	return arguments, v.wantedKnown
}

// Recorded returns every disk that was attached when the VM was last read.
func (v *vmDisks) Recorded() []Disk { return v.record.Disks }

// input describes the wanted blocks and the attached disks to diskdiff. The disks
// with a block in the prior state come first, in their blocks' order.
func (v *vmDisks) input(attached []Disk, rules diskdiff.Rules) diskdiff.Input {
	rules.DeleteWithVM = v.spec.DeleteWithVM
	in := diskdiff.Input{
		Blocks:        forDiff(v.wanted),
		BlocksUnknown: !v.wantedKnown,
		Stored:        describeStored(v.record.Stored),
		Snapshots:     v.snapshotSizes(),
		Rules:         rules,
		Policy:        PolicyOf(v.req),
	}
	for name, attribute := range v.spec.attributes {
		if attribute.Computed && isArgument(attribute) {
			in.Filled = append(in.Filled, name)
		}
	}

	recorded, rest := byID(v.record.Disks), byID(attached)
	for position, b := range v.prior {
		if b.Fixed {
			in.Fixed = append(in.Fixed, b.Block)
		}
		// A disk with the block's id that is not the recorded disk has no block.
		disk := rest[v.spec.diskID(b)]
		if recorded[disk.ID].is(disk) {
			in.Disks = append(in.Disks, v.withBlock(disk, b, position))
			delete(rest, disk.ID)
		}
	}

	ownMarkers := sync.OnceValue(v.ownMarkers)
	for _, disk := range attached {
		if _, left := rest[disk.ID]; !left {
			continue
		}
		described := disk.withMetadata().withoutBlock()
		if described.Standing == diskdiff.Foreign {
			if _, own := ownMarkers()[disk.Marker]; own {
				described.Standing = diskdiff.Marked
			} else if slices.Contains(v.record.Inherited, disk.Marker) {
				described.Standing = diskdiff.Unmanaged
			}
		}
		in.Disks = append(in.Disks, described)
	}

	for _, disk := range v.record.retried().detachedToDelete(attached) {
		described := disk.withoutBlock()
		described.Device, described.KeepAs, described.DiesWithVM = "", "", true
		described.Standing, described.Discarded = diskdiff.Managed, true
		described.Position = diskdiff.MaxDisks
		in.Disks = append(in.Disks, described)
	}
	v.acceptWhatIsTrue(&in)
	return in
}

// createPlan returns the steps that give a new VM its disks. That VM's own plan reports any refusal.
func (v *vmDisks) createPlan(stored map[string]StoredDisk) (diskdiff.Plan, stepNamer) {
	in := diskdiff.Input{Blocks: forDiff(v.wanted), Stored: describeStored(stored), Policy: PolicyOf(v.req)}
	in.Snapshots = v.snapshotSizes()
	plan, _ := diskdiff.CreateFrom(in)
	return plan, v.spec.stepNamer(in)
}

// withBlock describes a disk that has a block in the prior state.
func (v *vmDisks) withBlock(disk Disk, b block, position int) diskdiff.Disk {
	applied := v.asApplied(b, position)
	described := disk.withMetadata(b.arguments[MetadataSetting], applied.Settings[MetadataSetting]).withoutBlock()
	described.Block = applied
	described.Position = position
	described.Ignored = slices.Contains(v.record.Ignored, disk.ID)
	switch {
	case slices.Contains(v.record.Imported, disk.ID):
		described.Standing = diskdiff.Imported
	case slices.Contains(v.record.Unfinished, disk.ID):
		described.Standing = diskdiff.Unfinished
	default:
		described.Standing = diskdiff.Managed
	}
	return described
}

// acceptWhatIsTrue counts as applied what the wanted blocks newly say of the VM, and
// is so already: a fixed block, or the source that a disk was made from.
func (v *vmDisks) acceptWhatIsTrue(in *diskdiff.Input) {
	imported := len(v.record.Imported) > 0 || v.req.FromImport(v.spec.Attribute)
	applied := in.Fixed
	for _, b := range v.wanted {
		if !b.Fixed {
			v.acceptSource(in, b)
			continue
		}
		inState := slices.ContainsFunc(applied, func(had diskdiff.Block) bool { return had.Device == b.Device })
		if !inState && v.spec.AlreadyTrue != nil && v.spec.AlreadyTrue(b.arguments, v.record.Disks, imported) {
			in.Fixed = append(in.Fixed, b.Block)
		}
	}
}

// acceptSource is for a disk whose block, if it had one, left its source to the image.
func (v *vmDisks) acceptSource(in *diskdiff.Input, b block) {
	var blank diskdiff.Source
	if b.Device == "" || b.Source == blank || len(v.spec.SourceArguments) == 0 {
		return
	}
	for i, disk := range in.Disks {
		if disk.Device != b.Device || disk.Block.Source != blank {
			continue
		}
		differs := func(name string) bool { return b.arguments[name] != disk.Settings[name] }
		if !slices.ContainsFunc(v.spec.SourceArguments, differs) {
			in.Disks[i].Source = b.Source
			in.Disks[i].Block.Source = b.Source
		}
	}
}

// editsOf returns the questions that diskdiff puts to a cloud's rules for an input.
// For a new resource, those are its additions.
func editsOf(in diskdiff.Input, creating bool) []diskdiff.Edit {
	var edits []diskdiff.Edit
	if creating {
		for _, b := range in.Blocks {
			if !b.Fixed {
				edits = append(edits, diskdiff.Edit{Action: diskdiff.Add, Block: b})
			}
		}
		return edits
	}
	cost := in.Rules.Cost
	in.Rules.Cost = func(edit diskdiff.Edit) diskdiff.Cost {
		edits = append(edits, edit)
		if cost == nil {
			return diskdiff.Cost{}
		}
		return cost(edit)
	}
	_, _ = diskdiff.Diff(in) // only the questions matter
	return edits
}

// stepNamer gives the name of a step's disk.
type stepNamer func(diskdiff.Step) string

func (l *Blocks) stepNamer(in diskdiff.Input) stepNamer {
	names := make(map[string]string, len(in.Disks))
	for _, disk := range in.Disks {
		names[disk.ID] = disk.Name()
	}
	return func(step diskdiff.Step) string {
		if step.Action != diskdiff.Add {
			if name, listed := names[step.Disk]; listed {
				return name
			}
			return step.Disk
		}
		b := in.Blocks[step.Block]
		for _, name := range []string{b.Device, b.Label, b.KeepAs} {
			if name != "" && name != diskdiff.Unknown {
				return name
			}
		}
		return fmt.Sprintf("%s[%d]", l.Attribute, step.Block)
	}
}
