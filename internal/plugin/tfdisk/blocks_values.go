package tfdisk

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// list returns a resource's blocks, and whether their number and shape are known.
func (l *Blocks) list(resource cty.Value) (blocks []cty.Value, known bool) {
	if resource.IsNull() || resource.GetAttr(l.Attribute).IsNull() {
		return nil, true
	}
	if !resource.GetAttr(l.Attribute).IsKnown() {
		return nil, false
	}
	blocks = resource.GetAttr(l.Attribute).AsValueSlice()
	return blocks, !slices.ContainsFunc(blocks, func(block cty.Value) bool {
		return !block.IsKnown() || l.Inner != "" && !block.GetAttr(l.Inner).IsKnown()
	})
}

func (l *Blocks) withList(resource cty.Value, blocks []cty.Value) cty.Value {
	element := resource.Type().AttributeType(l.Attribute).ElementType()
	return lifecycle.With(resource, map[string]cty.Value{l.Attribute: attr.ListOf(element, blocks)})
}

// rewrite maps each attribute of a block and of its inner block.
func (l *Blocks) rewrite(block cty.Value, f func(name string, attribute *schema.Schema, value cty.Value) cty.Value) cty.Value {
	if !block.IsKnown() {
		return block
	}
	values := block.AsValueMap()
	for name, value := range values {
		switch {
		case name != l.Inner:
			values[name] = f(name, l.attributes[name], value)
		case value.IsNull():
			values[name] = zero(value.Type())
		case value.IsKnown() && value.LengthInt() > 0:
			values[name] = cty.ListVal([]cty.Value{l.rewrite(value.Index(cty.Zero), f)})
		}
	}
	return cty.ObjectVal(values)
}

func (l *Blocks) arguments(block cty.Value) Arguments {
	arguments := make(Arguments, len(l.attributes))
	for name, value := range block.AsValueMap() {
		switch attribute := l.attributes[name]; {
		case name == l.Inner:
			if !value.IsNull() && value.LengthInt() > 0 {
				maps.Copy(arguments, l.arguments(value.Index(cty.Zero)))
			}
		case attribute.Computed && value.IsNull():
			arguments[name] = ""
		default:
			arguments[name] = toText(stored(attribute, value))
		}
	}
	return arguments
}

// entry is one block in all its forms.
type entry struct {
	value     cty.Value
	arguments Arguments
	block     diskdiff.Block
}

func (l *Blocks) entries(blocks []cty.Value) []entry {
	entries := make([]entry, len(blocks))
	for i, value := range blocks {
		arguments := l.arguments(value)
		block := l.Describe(arguments)
		block.Label, block.Device, block.Size = arguments[labelAttribute], arguments[l.Device], arguments.size(l.Size, l.Unit)
		block.Settings = map[string]string{}
		for name, text := range arguments {
			attribute := l.attributes[name]
			described := name == labelAttribute || name == l.Device || name == l.Size || !block.Fixed && slices.Contains(l.SourceArguments, name)
			// State has false where a fixed block, which has no disk to ask, leaves a computed flag out.
			filled := block.Fixed && attribute.Computed && text == "false"
			if isArgument(attribute) && !described && !filled && text != "" && (text != "0" || attribute.Type != schema.TypeInt) {
				block.Settings[name] = text
			}
		}
		entries[i] = entry{value, arguments, block}
	}
	return entries
}

func (l *Blocks) entriesOf(resource cty.Value) []entry {
	blocks, _ := l.list(resource) // only a configuration has unknown blocks
	return l.entries(blocks)
}

func blocksOf(entries []entry) []diskdiff.Block {
	blocks := make([]diskdiff.Block, len(entries))
	for i, e := range entries {
		blocks[i] = e.block
	}
	return blocks
}

// id returns the id of a block's disk, or "" if it has none yet.
func (l *Blocks) id(e entry) string {
	if e.block.Fixed || !e.arguments.Known(l.ID) {
		return ""
	}
	return e.arguments[l.ID]
}

// shown returns what a computed attribute shows of a disk.
func (l *Blocks) shown(name string, disk Found, kind cty.Type) cty.Value {
	switch key := l.Shows[name]; {
	case name == l.ID:
		return fromText(disk.ID, kind)
	case name == realSizeAttribute:
		return cty.NumberIntVal(int64(disk.Size / l.Unit))
	case key == diskdiff.DeviceSetting:
		return fromText(disk.Device, kind)
	default:
		return fromText(disk.Settings[key], kind)
	}
}

// input describes to diskdiff the disks found, those with a block in the prior
// state first. A disk with a block's id that is not the recorded disk has none.
func (l *Blocks) input(call *lifecycle.Call, memory record, found []Found, wanted []entry) diskdiff.Input {
	in := diskdiff.Input{Blocks: blocksOf(wanted)}
	for name, attribute := range l.attributes {
		if attribute.Computed && isArgument(attribute) {
			in.Filled = append(in.Filled, name)
		}
	}
	recorded, attached := byID(memory.Disks), byID(found)
	for position, e := range l.entriesOf(call.Prior) {
		if e.block.Fixed {
			in.Fixed = append(in.Fixed, e.block)
		}
		f, ok := attached[l.id(e)]
		if !ok || !recorded[f.ID].is(f) {
			continue
		}
		delete(attached, f.ID)
		disk := f.disk()
		disk.Block, disk.Position, disk.Standing = l.asApplied(memory, e, position, wanted), position, diskdiff.Managed
		disk.Ignored = slices.Contains(memory.Ignored, f.ID)
		if slices.Contains(memory.Imported, f.ID) {
			disk.Standing = diskdiff.Imported
		} else if slices.Contains(memory.Unfinished, f.ID) {
			disk.Standing = diskdiff.Unfinished
		}
		in.Disks = append(in.Disks, disk)
	}
	ownMarkers := sync.OnceValue(func() map[string]int { return l.ownMarkers(memory, wanted) })
	for _, f := range found {
		if _, rest := attached[f.ID]; !rest {
			continue
		}
		disk := f.disk()
		if disk.Standing == diskdiff.Foreign {
			if _, own := ownMarkers()[f.Marker]; own {
				disk.Standing = diskdiff.Marked
			}
		}
		in.Disks = append(in.Disks, disk)
	}
	for _, f := range memory.resumed().detached(found) {
		disk := f.disk()
		disk.Device, disk.Standing, disk.Position = "", diskdiff.Managed, diskdiff.MaxDisks
		in.Disks = append(in.Disks, disk)
	}
	return in
}

func (l *Blocks) namer(disks []diskdiff.Disk, blocks []diskdiff.Block) namer {
	names := make(map[string]string, len(disks))
	for _, disk := range disks {
		names[disk.ID] = disk.Name()
	}
	return func(step diskdiff.Step) string {
		if step.Action != diskdiff.Add {
			return names[step.Disk]
		}
		for _, name := range []string{blocks[step.Block].Device, blocks[step.Block].Label} {
			if name != "" && name != diskdiff.Unknown {
				return name
			}
		}
		return fmt.Sprintf("%s[%d]", l.Attribute, step.Block)
	}
}
