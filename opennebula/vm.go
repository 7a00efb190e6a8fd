package opennebula

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
)

// vmType is the resource type opennebula_virtual_machine.
type vmType struct{ disks *tfdisk.Blocks }

func vmResource() lifecycle.Resource[*connection] {
	r := vmType{diskBlocks()}
	timeout := schema.DefaultTimeout(defaultTimeout)
	return lifecycle.Resource[*connection]{
		Description: "A virtual machine whose disks grow, come and go in place.",
		Schema:      vmSchema(),
		Timeouts:    &schema.ResourceTimeout{Create: timeout, Update: timeout, Delete: timeout},
		TimeLimit:   timeLimit,
		Keeper:      keeper{Keeper: r.disks, before: planNICs, after: planShown, settle: withoutOwnedDisks},
		Origin:      origin,
		Plan:        r.plan,
		PlanDestroy: planVMDestroy,
		Create:      r.create,
		Read:        r.read,
		Update:      r.update,
		Delete:      r.delete,
		Import:      r.importVM,
	}
}

// userArguments are kept in the VM's user template, like its tags.
var userArguments = []string{"description", "sched_requirements", "sched_ds_requirements"}

func (r vmType) read(ctx context.Context, d *schema.ResourceData, c *connection) error {
	id, err := parseID(d.Id())
	if err != nil {
		return err
	}
	vm, err := c.findVM(ctx, id)
	if err != nil {
		return err
	}
	templateDisks := r.templateDisks(ctx, d, vm)
	found, err := c.foundDisks(ctx, vm, templateDisks)
	if err != nil {
		return err
	}
	r.disks.Observe(ctx, found)

	call := lifecycle.CallOf(ctx)
	resource := call.Planned
	if call.Phase == lifecycle.Refreshing {
		resource = call.Prior
	}
	vm = asConfigured(vm, attr.ObjectOf(resource))

	cpu, _ := strconv.ParseFloat(vm.Template.Get("CPU"), 64) // oned has checked it
	values := map[string]any{
		"state": vm.Major, "lcmstate": vm.LCM, "template_id": vm.Template.Int("TEMPLATE_ID"),
		"cpu": cpu, "vcpu": vm.Template.Int("VCPU"), "memory": vm.Template.Int("MEMORY"),
		"template_disk": flattenTemplateDisks(templateDisks),
		// An import leaves these null, and a null computed map plans an update.
		"template_tags": d.Get("template_tags"), "template_section_names": d.Get("template_section_names"),
	}
	// oned moves the attributes that it knows from the user template to the other.
	both, inherited := slices.Concat(vm.UserTemplate, vm.Template), attr.TextMap(d.Get("template_tags"))
	tags := flattenTags(ctx, d, c.defaultTags, both)
	for _, name := range userArguments {
		if written := d.Get(name).(string); written != "" || !hasKey(inherited, name) && !hasKey(tags["tags_all"].(map[string]string), name) {
			values[name] = asWritten(both.Get(strings.ToUpper(name)), written)
		}
	}
	for _, more := range []map[string]any{flattenObject(d, vm.Object), tags, flattenSections(ctx, d, vm), flattenNICs(ctx, d, vm)} {
		maps.Copy(values, more)
	}
	// Not in update, since the NICs have only now been matched with their blocks.
	if call.Phase == lifecycle.Updating && !call.Failed() {
		call.Claim(importedParts)
	}
	return lifecycle.Set(d, values)
}

func (r vmType) update(ctx context.Context, d *schema.ResourceData, c *connection) error {
	m, err := newMachine(ctx, d, c)
	if err != nil {
		return err
	}
	vm, err := m.read(ctx)
	if err != nil {
		return err
	}
	if d.HasChange("group") {
		if err := checkGroup(ctx, d, c); err != nil {
			return err
		}
	}
	call := lifecycle.CallOf(ctx)
	m.prior = attr.ObjectOf(managedPart(call, call.Planned))
	before := customAttributes(m.prior, appliedTags(m.prior), userArguments...)
	after := customAttributes(m.planned, allTags(call.Planned, c.defaultTags), userArguments...)
	edited := editedNames(before, after)

	change := func(ctx context.Context) error {
		return inTurn(
			func() error { return r.disks.Apply(ctx, r.rules(ctx), m, diskapply.Options{}) },
			// A context's variables can name any of these, so they come before it.
			func() error { return m.rename(ctx, vm.Object) },
			func() error { return m.updateUserTemplate(ctx, after, edited) },
			func() error { return m.updateNICs(ctx) },
			// The guest gets most of these at its next start, so they come before a resize.
			func() error { return m.updateSections(ctx, after, edited) },
			func() error { return m.resize(ctx, capacity(d, d.HasChange)) },
		)
	}
	return m.locking(ctx, vm.Object, func(ctx context.Context) error {
		return inTurn(
			func() error {
				if owesRestart(vm) {
					return wait.Restoring(ctx, change, m.restart)
				}
				return change(ctx)
			},
			func() error { return m.release(ctx) },
			func() error { return m.updateAccess(ctx, vm.Object) },
		)
	})
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (m *machine) updateUserTemplate(ctx context.Context, wanted api.Template, edited []string) error {
	names := slices.DeleteFunc(slices.Clone(edited), func(name string) bool { return slices.Contains(configurable, name) })
	return m.updateAttributes(ctx, wanted, names, func() (api.Template, error) {
		vm, err := m.read(ctx)
		if err != nil {
			return nil, err
		}
		return vm.UserTemplate, nil
	})
}

func (r vmType) delete(ctx context.Context, d *schema.ResourceData, c *connection) error {
	m, err := newMachine(ctx, d, c)
	if err != nil {
		return err
	}
	vm, err := m.settle(ctx, api.Pending, api.Cloning)
	if err != nil {
		return err
	}
	var found []tfdisk.Disk
	for _, disk := range vm.Disks() {
		found = append(found, foundDisk(disk))
	}
	if err := tfdisk.AllowDestroy(ctx, found); err != nil {
		return err
	}
	err = m.terminate(ctx, vm)
	if errors.Is(err, lifecycle.ErrGone) {
		return nil
	}
	return hintAtLock(err, vm.Object)
}

func hintAtLock(err error, now api.Object) error {
	if err != nil && now.Lock != 0 {
		return fmt.Errorf("%w\n\nIt is locked, and a lock is not lifted for a destroy. Apply lock = %q first", err, unlock)
	}
	return err
}

func flattenInherited(template api.Template) map[string]any {
	sections := map[string]string{}
	for _, a := range template {
		if a.Vector != nil {
			sections[a.Name] = ""
		}
	}
	return map[string]any{"template_tags": template.Without(markerKey, stoppedKey).Values(), "template_section_names": sections}
}
