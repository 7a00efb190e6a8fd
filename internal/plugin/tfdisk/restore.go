package tfdisk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// mayRestore reports whether this plan could make a block's disk from its snapshot.
func (p *BlocksPlan) mayRestore(b block) bool {
	return isName(b.RestoreFrom) && (p.plan.Creating() || !p.unedited())
}

func (p *BlocksPlan) lookUpSnapshots(ctx context.Context) error {
	p.record.Snapshots, p.unusable = map[string]Snapshot{}, map[string]string{}
	for i, b := range p.wanted {
		if !p.mayRestore(b) {
			continue
		}
		cloud, err := p.env.Snapshots()
		if err != nil {
			return err
		}
		snapshot, err := cloud.Get(ctx, b.RestoreFrom)
		switch {
		case errors.Is(err, ErrNoSnapshot):
			p.unusable[b.RestoreFrom] = "does not exist"
		case err != nil:
			return p.spec.path(i).NewErrorf("reading the snapshot %q: %w", b.RestoreFrom, err)
		case !snapshot.Ready:
			p.unusable[b.RestoreFrom] = "is not usable (" + snapshot.Status + ")"
		case snapshot.Obstacle != "":
			p.unusable[b.RestoreFrom] = "cannot be restored here: " + snapshot.Obstacle
		}
		if err == nil {
			p.record.Snapshots[b.RestoreFrom] = snapshot
		}
	}
	return nil
}

// ReportUnusable calls missing for each snapshot that a step needs and cannot have.
func (p *BlocksPlan) ReportUnusable(missing func(path cty.Path, text string)) {
	for _, step := range p.result.Steps {
		if why := p.unusable[step.Restore]; why != "" && step.Block != diskdiff.NoBlock {
			missing(p.spec.path(step.Block), fmt.Sprintf("the snapshot %q in restore_from %s", step.Restore, why))
		}
	}
}

// warnOfSecondRestores is for a restore_from that follows a data source, and so finds the copy
// that its own last restore has caused.
func (p *BlocksPlan) warnOfSecondRestores(name stepNamer) {
	for _, step := range p.result.Steps {
		tags := p.record.Snapshots[step.Restore].Tags
		if step.Action != diskdiff.Add || tags[KindTag] != Automatic || tags[VMTag] != p.req.Prior.String("id") {
			continue
		}
		restored := slices.ContainsFunc(p.prior, func(b block) bool {
			return b.RestoreFrom != "" && p.spec.diskID(b) == p.record.Follows[step.Block]
		})
		if restored {
			p.req.Warn("A disk is restored again", fmt.Sprintf("The restore_from of %s changes to %s, which "+
				"snapshot_before took. If that id comes from a data source, this may undo the last restore: "+
				"remove restore_from to keep the disk as it is.", name(step), step.Restore))
		}
	}
}

func (v *vmDisks) snapshotSizes() map[string]diskdiff.Size {
	sizes := map[string]diskdiff.Size{}
	for id, snapshot := range v.record.Snapshots {
		sizes[id] = snapshot.Size
	}
	return sizes
}

// prepareRestores makes the disks that take the place of others, before any of those is touched.
// Each gets its name only when it is attached, since the old disk has that until then.
func (u *update) prepareRestores(ctx context.Context, steps []diskdiff.Step) error {
	additions := slices.DeleteFunc(slices.Clone(steps), func(s diskdiff.Step) bool { return s.Action != diskdiff.Add })
	for i, step := range additions {
		if step.Restore == "" || step.From == 0 {
			continue
		}
		disk := u.newDisk(step, u.record.Added+i)
		disk.KeepAs = ""
		id, err := u.obtain(ctx, step, disk)
		u.noteMade(disk, id)
		if err != nil {
			return fmt.Errorf("restore %s, whose disk is unchanged: %w", u.name(step), err)
		}
	}
	return nil
}

func (o *BlocksOperation) makeRestored(
	ctx context.Context, store Store, step diskdiff.Step, disk NewDisk,
) (string, error) {
	id, err := store.Make(ctx, disk)
	if id != "" {
		o.made = append(o.made, madeDisk{id: id})
	}
	if err != nil {
		return id, fmt.Errorf("making a disk from the snapshot %s: %w", step.Restore, err)
	}
	o.existing[step.Block] = id
	return id, nil
}

// pin keeps an automatic snapshot of another VM from that VM's keep_snapshots, which cannot see this block.
func (o *BlocksOperation) pin(ctx context.Context, id string) error {
	tags := o.record.Snapshots[id].Tags
	own := tags[VMTag] != "" && tags[VMTag] == o.req.Prior.String("id")
	if tags[KindTag] != Automatic || tags[PinnedTag] != "" || own {
		return nil
	}
	cloud, err := o.env.Snapshots()
	if err != nil {
		return err
	}
	return cloud.SetTag(ctx, id, PinnedTag, "true")
}
