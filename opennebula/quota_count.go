package opennebula

import (
	"cmp"
	"context"
	"strconv"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// copiesFirst reports whether a destroy copies the disks that die. A preflight cannot ask for the
// plan's own copies, which are known only once it is decided whether the resource is replaced.
func copiesFirst(p *lifecycle.Plan) bool { return p.Policy.SnapshotBefore != diskdiff.SnapshotNever }

// countWholeVMs counts a create, a destroy or a replacement.
func (k *checker) countWholeVMs(ctx context.Context, q quotaFacts) {
	p := k.plan
	if !p.Creating() {
		q.before.addVM(p.Prior.Float("cpu"), p.Prior.Float("memory"), countsAsRunning(stateOf(p.Prior)))
		for _, disk := range p.Blocks.Recorded() {
			k.countDisk(ctx, q.before, disk.Source, disk.Size)
			if isOwned(disk) {
				k.countImage(ctx, q.before, disk.Source, disk.Size)
			}
			if disk.DiesWithVM && copiesFirst(p) {
				k.countImage(ctx, q.after, disk.Source, disk.Size)
			}
		}
	}
	if p.Destroying() {
		return
	}

	template := k.templateBody(ctx)
	cpu, _ := strconv.ParseFloat(template.Get("CPU"), 64) // an absent value is 0
	memory := float64(max(template.Int("MEMORY"), 0))
	q.after.addVM(cmp.Or(p.Config.Float("cpu"), cpu), cmp.Or(p.Config.Float("memory"), memory), true)

	declared, known := p.Blocks.Declared()
	for _, block := range declared {
		var size diskdiff.Size
		if block.Known("size") {
			size = diskdiff.Size(block.Int("size")) * diskdiff.MiB
		}
		k.countBlock(ctx, q.after, block, size)
	}
	if known && len(declared) == 0 {
		for _, v := range template.Vectors("DISK") {
			disk := describeDisk(api.Disk{Vector: v})
			k.countDisk(ctx, q.after, disk.Source, disk.Size)
		}
	}
}

func (k *checker) countVMUpdate(ctx context.Context, q quotaFacts, disks diskdiff.Plan) {
	p := k.plan
	cpu, memory, running := p.Prior.Float("cpu"), p.Prior.Float("memory"), countsAsRunning(stateOf(p.Prior))
	q.before.addVM(cpu, memory, running)
	q.after.addVM(cmp.Or(p.Planned.Float("cpu"), cpu), cmp.Or(p.Planned.Float("memory"), memory), running)

	declared, _ := p.Blocks.Declared() // unknown blocks have no steps
	recorded := map[string]tfdisk.Disk{}
	for _, disk := range p.Blocks.Recorded() {
		recorded[disk.ID] = disk
	}
	for _, step := range disks.Copies {
		k.countImage(ctx, q.after, recorded[step.Disk].Source, step.From)
	}
	for _, step := range disks.Steps {
		if step.Action == diskdiff.Add && step.Restore != "" {
			k.countRestored(ctx, q.after, declared[step.Block], step.To)
			continue
		}
		if step.Action == diskdiff.Add {
			k.countBlock(ctx, q.after, declared[step.Block], step.To)
			continue
		}
		from := recorded[step.Disk].Source
		k.countDisk(ctx, q.before, from, step.From)
		if step.To > 0 {
			k.countDisk(ctx, q.after, from, step.To)
			k.countGrowth(ctx, q.after, from, step.To-step.From)
		}
		switch {
		case step.Save && step.KeepAs == "": // a copy with a name is counted as its block's
			k.countImage(ctx, q.after, from, step.From)
		case step.Restore != "": // its image is deleted only after the new one is made
		case step.Action == diskdiff.Delete && isOwned(recorded[step.Disk]):
			k.countImage(ctx, q.before, from, step.From)
		}
	}
}

// countImage adds an image of a size in the datastore of another, or of itself.
func (k *checker) countImage(ctx context.Context, u usage, beside diskdiff.Source, size diskdiff.Size) {
	if image := k.sourceImage(ctx, beside); image != nil {
		u.addImage(image.Datastore, int(size/diskdiff.MiB))
	}
}

// countImages counts a create, a destroy or a replacement. The size of a file is not known yet.
func (k *checker) countImages(ctx context.Context, q quotaFacts) {
	p := k.plan
	if !p.Creating() {
		datastore, mib := p.Prior.Int("datastore_id"), p.Prior.Int("size")
		if copiesFirst(p) {
			q.after.addImage(datastore, mib)
		}
		// The room that a destroy frees comes too late for its copy.
		if !copiesFirst(p) || !p.Destroying() {
			q.before.addImage(datastore, mib)
		}
	}
	if p.Destroying() || !p.Config.IsSet("datastore_id") {
		return
	}
	mib := p.Config.Int("size")
	if source := k.cloneSource(ctx); source != nil {
		mib = source.MiB
	}
	q.after.addImage(p.Config.Int("datastore_id"), mib)
}
