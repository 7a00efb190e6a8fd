package opennebula

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

// sweepKey lists, in a VM's user template, the images whose fate hangs on a detach: an owned
// image that is being deleted, and the copy of a disk that is getting a name. An apply that is
// killed in between records nothing, and the next one finishes the work from this list.
const sweepKey = "MULTIDISK_SWEEP"

// sweepRecord passes that list from a refresh to the plan, in the private state.
const sweepRecord = request.KeyPrefix + "_sweep"

func toSweep(vm *api.VM) []string { return strings.Fields(vm.UserTemplate.Get(sweepKey)) }

// pendingDeletesRecord does the same for the owned images among them, whose data has no other copy.
const pendingDeletesRecord = request.KeyPrefix + "_pending_deletes"

func recordSweep(ctx context.Context, op *lifecycle.Operation, c *connection, vm *api.VM) error {
	var deletes []tfdisk.PendingDelete
	for _, id := range toSweep(vm) {
		image, err := c.imageIfAny(ctx, id)
		if err != nil && !api.Inaccessible(err) {
			return fmt.Errorf("reading image %s, which an earlier apply left unfinished: %w", id, err)
		}
		if err == nil && noteOf(image).owner != "" && image.State != api.ImageDeleting {
			deletes = append(deletes, tfdisk.PendingDelete{ID: id, Size: diskdiff.Size(imageMiB(image)) * diskdiff.MiB})
		}
	}
	delete(op.Private, sweepRecord)
	delete(op.Private, pendingDeletesRecord)
	if ids := toSweep(vm); len(ids) > 0 {
		op.Private.Store(sweepRecord, ids)
		op.Private.Store(pendingDeletesRecord, deletes)
	}
	return nil
}

func pendingDeletes(p *lifecycle.Plan) (deletes []tfdisk.PendingDelete) {
	if !p.Creating() {
		p.Private.Load(pendingDeletesRecord, &deletes)
	}
	return deletes
}

// planSweep plans an update for a VM whose list is not empty.
func planSweep(p *lifecycle.Plan) {
	var ids []string
	if p.Private.Load(sweepRecord, &ids) {
		p.Warn("An earlier apply left an image unfinished", "This apply sees to image "+strings.Join(ids, " and ")+
			". It deletes the image of a disk that was deleted, and a copy that is older than its disk.")
		p.SetUnknown("state", "lcmstate")
	}
}

func (m *vmClient) listForSweep(ctx context.Context, image string) error {
	vm, err := m.waitStable(ctx)
	if err != nil || slices.Contains(toSweep(vm), image) {
		return err
	}
	return m.setSweepList(ctx, append(toSweep(vm), image))
}

func (m *vmClient) setSweepList(ctx context.Context, ids []string) error {
	var t api.Template
	t.Add(sweepKey, strings.Join(ids, " "))
	defer func() { m.last = nil }()
	return m.updateAttributes(ctx, t, []string{sweepKey}, func() (api.Template, error) { return m.userTemplate(ctx) })
}

// thenSweep sweeps unless the step before it has failed.
func (m *vmClient) thenSweep(ctx context.Context, err error) error {
	if err != nil {
		return err
	}
	return m.sweep(ctx)
}

// sweep settles each listed image, and empties the list.
func (m *vmClient) sweep(ctx context.Context) error {
	if m.last != nil && len(toSweep(m.last)) == 0 {
		return nil
	}
	vm, err := m.waitStable(ctx)
	if err != nil {
		return err
	}
	for _, id := range toSweep(vm) {
		source := diskdiff.Source{Kind: diskdiff.Image, ID: id}
		if _, inUse := diskWhere(vm, func(disk tfdisk.Disk) bool { return disk.Source == source }); inUse {
			continue
		}
		if err := m.settle(ctx, id); err != nil {
			return fmt.Errorf("finishing the work on image %s: %w", id, err)
		}
	}
	return m.setSweepList(ctx, nil)
}

// settle goes by the image's own note, so that no other image is deleted whatever the list says.
func (m *vmClient) settle(ctx context.Context, id string) error {
	image, err := m.releasedImage(ctx, id)
	if err != nil || image == nil {
		return err
	}
	note := noteOf(image)
	if note.lastVM != "" && note.lastVM != m.op.ID() || note.copyOfVM != "" && note.copyOfVM != m.op.ID() {
		return nil
	}
	stale, err := m.conn.isStaleCopy(ctx, image)
	switch {
	case err != nil:
		return err
	case stale, note.owner != "", !hasNote(image) && strings.HasPrefix(image.Name, draftPrefix):
		return m.conn.deleteImage(ctx, image, m.conn.Image)
	case note.copyOfVM != "":
		return m.acceptCopy(ctx, image)
	default:
		return nil
	}
}
