package opennebula

import (
	"context"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
)

func updateVM(ctx context.Context, op *lifecycle.Operation, c *connection) error {
	m, err := newVMClient(op, c)
	if err != nil {
		return err
	}
	release, err := m.ownPower(ctx)
	if err != nil {
		return err
	}
	defer release()
	m.prior = managedPart(op.Request, op.Planned)
	vm, err := m.read(ctx)
	if err != nil {
		return err
	}
	if op.Changed("group") {
		if err := checkGroup(ctx, op, c); err != nil {
			return err
		}
	}

	change := func(ctx context.Context) error { return m.applyChanges(ctx, vm) }
	return m.withLockLifted(ctx, vm.Object, func(ctx context.Context) error {
		m.stopped = needsRestart(vm)
		if err := wait.Restoring(ctx, change, m.restart); err != nil {
			return err
		}
		if err := m.release(ctx); err != nil {
			return err
		}
		return m.updateAccess(ctx, vm.Object)
	})
}

// applyChanges brings the disks, the attributes, the NICs and the capacity to the plan.
func (m *vmClient) applyChanges(ctx context.Context, vm *api.VM) error {
	op := m.op
	before := customAttributes(m.prior, appliedTags(m.prior), userArguments...)
	after := customAttributes(op.Planned, allTags(op.Planned, m.conn.defaultTags), userArguments...)
	edited := editedNames(before, after)

	// A stale copy would pass for the kept disk if a step removed the disk that it was saved from.
	if err := m.sweep(ctx); err != nil {
		return err
	}
	rules := diskRules(op.Prior, op.Planned)
	if err := m.checkSources(ctx, op.Blocks.Edits(rules)); err != nil {
		return err
	}
	if err := op.Blocks.Apply(ctx, rules, m, diskapply.Options{}); err != nil {
		return err
	}
	// A context's variables can name any of the next three, so they come before it.
	if err := m.rename(ctx, vm.Object); err != nil {
		return err
	}
	if err := m.updateUserTemplate(ctx, after, edited); err != nil {
		return err
	}
	if err := m.updateNICs(ctx); err != nil {
		return err
	}
	// The guest gets most of these at its next start, so they come before a resize.
	if err := m.updateSections(ctx, after, edited); err != nil {
		return err
	}
	return m.resize(ctx, capacity(op.State, changedCapacity(op.Request)))
}

func (m *vmClient) updateUserTemplate(ctx context.Context, wanted api.Template, edited []string) error {
	names := slices.DeleteFunc(slices.Clone(edited), func(name string) bool {
		return slices.Contains(configurable, name)
	})
	return m.updateAttributes(ctx, wanted, names, func() (api.Template, error) { return m.userTemplate(ctx) })
}

func (m *vmClient) userTemplate(ctx context.Context) (api.Template, error) {
	vm, err := m.read(ctx)
	if err != nil {
		return nil, err
	}
	return vm.UserTemplate, nil
}
