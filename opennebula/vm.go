package opennebula

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func vmResource() lifecycle.Resource[*connection] {
	timeout := schema.DefaultTimeout(defaultTimeout)
	return lifecycle.Resource[*connection]{
		Description: "A virtual machine whose disks grow, come and go in place.",
		Schema:      vmSchema(),
		Timeouts:    &schema.ResourceTimeout{Create: timeout, Update: timeout, Delete: timeout},
		TimeLimit:   timeLimit,
		Blocks:      diskBlocks(),
		Origin:      origin,
		Plan:        lifecycle.NewPlanner(preflightVM, planVM),
		Create:      createVM,
		Read:        readVM,
		Update:      updateVM,
		Delete:      deleteVM,
		Import:      importVM,
		AmendState:  func(_ *lifecycle.Operation, state attr.Object) attr.Object { return withoutOwnedDisks(state) },
	}
}

// userArguments are kept in the VM's user template, like its tags.
var userArguments = []string{"description", "sched_requirements", "sched_ds_requirements"}

func readVM(ctx context.Context, op *lifecycle.Operation, c *connection) error {
	ctx = readsOf(ctx, op.Request)
	id, err := parseID(op.ID())
	if err != nil {
		return err
	}
	vm, err := c.findVM(ctx, id, op.RecordCreationTime)
	if errors.Is(err, lifecycle.ErrGone) {
		warnOfOrphans(ctx, op, c)
	}
	if err != nil {
		return err
	}
	if err := recordSweep(ctx, op, c, vm); err != nil {
		return err
	}
	fromTemplate := templateDisks(op, vm)
	disks, err := c.describeDisks(ctx, vm, fromTemplate)
	if err != nil {
		return err
	}
	spellAsBlocks(disks, op.Prior, op.Planned)
	op.Blocks.Observe(disks)

	vm = asConfigured(vm, wantedState(op))
	cpu, _ := strconv.ParseFloat(vm.Template.Get("CPU"), 64) // oned has checked it
	inherited := op.State.Map("template_tags")
	values := map[string]any{
		"state":         vm.Major,
		"lcmstate":      vm.LCM,
		"template_id":   vm.Template.Int("TEMPLATE_ID"),
		"cpu":           cpu,
		"vcpu":          vm.Template.Int("VCPU"),
		"memory":        vm.Template.Int("MEMORY"),
		"template_disk": flattenTemplateDisks(fromTemplate),
		// An import leaves these null, and a null computed map plans an update.
		"template_tags":          inherited,
		"template_section_names": op.State.Map("template_section_names"),
	}
	// oned moves the attributes that it knows from the user template to the other.
	both := slices.Concat(vm.UserTemplate, vm.Template)
	maps.Copy(values, flattenCustomAttributes(op, both, c.defaultTags, inherited, userArguments))
	maps.Copy(values, flattenObject(op.State, vm.Object))
	maps.Copy(values, flattenSections(op, vm))
	maps.Copy(values, flattenNICs(op, vm))

	// Not in the update, since the NICs have only now been matched with their blocks.
	if op.Phase == request.Updating && !op.Failed() {
		op.MarkConfigured(importedParts)
	}
	return op.Set(values)
}

// wantedState is the plan in a create or an update, even one that has failed, and else the prior state.
func wantedState(op *lifecycle.Operation) attr.Object {
	if op.Planned.IsNull() {
		return op.Prior
	}
	return op.Planned
}

func deleteVM(ctx context.Context, op *lifecycle.Operation, c *connection) error {
	m, err := newVMClient(op, c)
	if err != nil {
		return err
	}
	vm, err := m.waitStable(ctx, api.Pending, api.Cloning)
	if err != nil {
		return err
	}
	var found []tfdisk.Disk
	for _, disk := range vm.Disks() {
		described, err := c.describeWithImage(ctx, vm, disk)
		if err != nil {
			return err
		}
		found = append(found, described)
	}
	if err := op.Blocks.AllowDestroy(found); err != nil {
		return err
	}
	return hintAtLock(m.destroy(ctx, vm, found), vm.Object)
}

func (m *vmClient) destroy(ctx context.Context, vm *api.VM, disks []tfdisk.Disk) error {
	if err := m.sweep(ctx); err != nil {
		return err
	}
	if err := m.op.Blocks.CopyBeforeDestroy(ctx, disks); err != nil {
		return err
	}
	for _, disk := range disks {
		if disk.KeepAs == "" {
			continue
		}
		// The apply that attached it may have ended before it got to that.
		if err := m.noteHolder(ctx, disk); err != nil {
			return err
		}
	}
	return m.terminateWithImages(ctx, vm, disks)
}

// inheritedTags and inheritedSections give template_tags and template_section_names.
func inheritedTags(template api.Template) map[string]string {
	return template.Without(markerKey, stoppedKey).Values()
}

func inheritedSections(template api.Template) map[string]string {
	names := map[string]string{}
	for _, a := range template {
		if a.Vector != nil {
			names[a.Name] = ""
		}
	}
	return names
}
