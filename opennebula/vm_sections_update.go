package opennebula

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// vectorEdit is the keys of a vector that change, with "" for those that go.
type vectorEdit struct {
	name    string
	changes api.Vector
	wanted  api.Vector
}

func editOf(name string, before, after api.Vector) vectorEdit {
	edit := vectorEdit{name: name, changes: api.Vector{}, wanted: after}
	for key := range overlaid(before, after) {
		_, was := before[key]
		if _, is := after[key]; was != is || before[key] != after[key] {
			edit.changes[key] = after[key]
		}
	}
	return edit
}

// applyTo returns the vector to send, which keeps the keys that the resource does not manage.
func (e vectorEdit) applyTo(has api.Vector) api.Vector {
	if len(e.wanted) == 0 && e.name == backupSection {
		return api.Vector{"MODE": "FULL"} // the keys that are not sent go back to their defaults
	}
	if len(e.wanted) == 0 && e.name != "OS" && e.name != "CONTEXT" {
		return nil
	}
	v := overlaid(has, e.wanted)
	for key := range e.changes {
		if _, stays := e.wanted[key]; !stays {
			delete(v, key)
		}
	}
	// oned refuses a context that differs in what it took from a NIC, or that brings back a detached NIC's key.
	for key := range e.wanted {
		_, edited := e.changes[key]
		if edited || e.name != "CONTEXT" || !generated(has, key) {
			continue
		}
		delete(v, key)
		if value, present := has[key]; present {
			v[key] = value
		}
	}
	return v
}

// notStored lists the changes that a VM lacks, as far as that can be seen.
func (e vectorEdit) notStored(vm *api.VM) (keys []string) {
	has := vm.Template.Vector(e.name)
	for _, key := range slices.Sorted(maps.Keys(e.changes)) {
		value := e.changes[key]
		hidden := e.name == "CONTEXT" && hiddenInContext(has, key, value)
		reset := e.name == backupSection && value == ""
		if !hidden && !reset && !meets(has, key, value) {
			keys = append(keys, e.name+"/"+key)
		}
	}
	return keys
}

// sectionEdits lists what the plan changes in blocks, the context and template_section.
func (m *vmClient) sectionEdits(custom api.Template, edited []string) (edits []vectorEdit) {
	for _, name := range configurable {
		// A vector can move between its block and a template_section, which is one edit.
		var before, after api.Vector
		if slices.Contains(edited, name) {
			before, after = customAttributes(m.prior, nil).Vector(name), custom.Vector(name)
		}
		var staying []string
		if at := slices.IndexFunc(sections, func(s section) bool { return s.name == name }); at >= 0 {
			s := sections[at]
			before, after = overlaid(before, s.expand(m.prior)), overlaid(after, s.expand(m.op.Planned))
			staying = append([]string{"uuid"}, s.fixed...)
		}
		edit := editOf(name, before, after)
		// These stay with the VM when their block goes.
		for _, argument := range staying {
			if key := strings.ToUpper(argument); after[key] == "" {
				delete(edit.changes, key)
			}
		}
		edits = append(edits, edit)
	}
	edits = append(edits, editOf("CONTEXT", upperKeys(m.prior.Map("context")), upperKeys(m.op.Planned.Map("context"))))
	return slices.DeleteFunc(edits, func(e vectorEdit) bool { return len(e.changes) == 0 })
}

func (m *vmClient) updateSections(ctx context.Context, custom api.Template, edited []string) error {
	edits := m.sectionEdits(custom, edited)
	if len(edits) > 0 && isImported(m.op.Request) {
		// An import does not record all that the VM has.
		vm, err := m.waitStable(ctx)
		if err != nil {
			return err
		}
		edits = slices.DeleteFunc(edits, func(e vectorEdit) bool { return holds(sectionOf(vm, e.name), e.changes) })
	}
	if len(edits) == 0 {
		return nil
	}
	// An expanded value cannot be compared, so only a call that was accepted counts.
	var sentTo *api.VM
	m.last = nil
	err := m.perform(ctx, asyncCall{
		what: "update the VM's configuration",
		// oned keeps a new context even if the driver fails to bring it to the guest.
		done: func(vm *api.VM) bool { return sentTo != nil && vm.LastError() == sentTo.LastError() },
		send: func(ctx context.Context, vm *api.VM) error {
			t := vm.Template.Named(configurable...)
			for _, edit := range edits {
				t = t.Without(edit.name)
				t.AddVector(edit.name, edit.applyTo(sectionOf(vm, edit.name)))
			}
			err := m.configure(ctx, vm, t)
			if err == nil {
				sentTo = vm
			}
			return err
		},
	})
	if err != nil {
		return err
	}
	var keys []string
	for _, edit := range edits {
		keys = append(keys, edit.notStored(asConfigured(m.last, m.op.Planned))...)
	}
	if len(keys) > 0 {
		return fmt.Errorf("oned accepted the update and left %s unchanged; it takes some keys only when it makes a VM",
			strings.Join(keys, ", "))
	}
	return nil
}
