package tfdisk

import (
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// acceptRestated has in count as applied what the wanted blocks newly say of the
// VM, and is so already: a fixed block, or the source that a disk was made from.
func (l *Blocks) acceptRestated(call *lifecycle.Call, in *diskdiff.Input, wanted []entry, memory record) {
	imported, had := len(memory.Imported) > 0 || call.FromImport(l.Attribute), in.Fixed
	for _, e := range wanted {
		if !e.block.Fixed {
			l.acceptSource(in, e)
			continue
		}
		inState := slices.ContainsFunc(had, func(b diskdiff.Block) bool { return b.Device == e.block.Device })
		if l.Restates != nil && !inState && l.Restates(e.arguments, memory.Disks, imported) {
			in.Fixed = append(in.Fixed, e.block)
		}
	}
}

// acceptSource is for a disk whose block, if it had one, left its source to the image.
func (l *Blocks) acceptSource(in *diskdiff.Input, e entry) {
	var blank diskdiff.Source
	if e.block.Device == "" || e.block.Source == blank || len(l.SourceArguments) == 0 {
		return
	}
	for i, disk := range in.Disks {
		differs := func(name string) bool { return e.arguments[name] != disk.Settings[name] }
		if disk.Device == e.block.Device && disk.Block.Source == blank && !slices.ContainsFunc(l.SourceArguments, differs) {
			in.Disks[i].Source, in.Disks[i].Block.Source = e.block.Source, e.block.Source
		}
	}
}
