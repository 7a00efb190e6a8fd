package opennebula

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// section is a block that oned keeps as one vector, with its arguments' names in upper case.
type section struct {
	block, name string
	texts       []string
	// flag is the one boolean argument, and yes is how upstream stores it when it is on.
	flag, yes string
	// fixed lists the arguments that oned takes only when it makes the VM.
	fixed []string
}

// The first text of each is required, and so shows that the block is there.
var sections = []section{
	{
		block: "os", name: "OS", flag: "firmware_secure", yes: "true", fixed: []string{"kernel_ds", "initrd_ds", "firmware_secure"},
		texts: strings.Fields("arch boot machine kernel kernel_ds initrd initrd_ds root kernel_cmd bootloader sd_disk_bus uuid firmware"),
	},
	{
		block: "graphics", name: "GRAPHICS", flag: "random_passwd", yes: "YES", fixed: []string{"port", "random_passwd"},
		texts: strings.Fields("type listen port keymap passwd"),
	},
	{block: "cpumodel", name: "CPU_MODEL", texts: []string{"model"}},
	{block: "raw", name: "RAW", texts: []string{"type", "data"}},
}

// configurable lists the vectors that one call replaces all at once, apart from CONTEXT.
var configurable = []string{"OS", "FEATURES", "INPUT", "GRAPHICS", "VIDEO", "RAW", "CPU_MODEL"}

func (s section) expand(resource lifecycle.Settings) api.Vector {
	block, v := resource.Block(s.block), api.Vector{}
	for _, name := range s.texts {
		if value := block.String(name); value != "" {
			v[strings.ToUpper(name)] = value
		}
	}
	if s.flag != "" {
		if block.IsTrue(s.flag) {
			v[strings.ToUpper(s.flag)] = s.yes
		}
	}
	return v
}

// flatten reads a block back. An argument that the block leaves out stays out if its
// value is the template's, or one that no apply could remove. written is nil in an import.
func (s section) flatten(has api.Vector, written map[string]any, inherited bool) []any {
	if has[strings.ToUpper(s.texts[0])] == "" {
		return nil
	}
	leftOut := func(name string) bool {
		if name == "uuid" || name == "port" { // computed
			return false
		}
		return (written[name] == "" || written[name] == false) && (inherited || slices.Contains(s.fixed, name))
	}
	block := map[string]any{}
	for _, name := range s.texts {
		key := strings.ToUpper(name)
		was, _ := written[name].(string) // an import has written none
		switch {
		case leftOut(name):
			block[name] = ""
		case has[key+"_DS"] != "", name == "passwd" && has.Yes("RANDOM_PASSWD"), name == "port" && has[key] == "":
			// oned fills these in, or clears them, by itself.
			block[name] = was
		default:
			block[name] = asWritten(has[key], was)
		}
	}
	if s.flag != "" {
		block[s.flag] = has.Yes(strings.ToUpper(s.flag)) && !leftOut(s.flag)
	}
	return []any{block}
}

// flattenSections reads back the blocks that the resource has. An import gets
// all that did not come with the template.
func flattenSections(ctx context.Context, d *schema.ResourceData, vm *api.VM) map[string]any {
	values := map[string]any{"vmgroup": nil}
	for _, s := range sections {
		_, inherited := attr.TextMap(d.Get("template_section_names"))[s.name]
		if written := d.Get(s.block).([]any); len(written) > 0 {
			fields, _ := written[0].(map[string]any) // a block of empty texts is nil
			values[s.block] = s.flatten(vm.Template.Vector(s.name), fields, inherited)
		} else if lifecycle.CallOf(ctx).Importing && !inherited {
			values[s.block] = s.flatten(vm.Template.Vector(s.name), nil, false)
		}
	}
	if group := vm.Template.Vector("VMGROUP"); group != nil {
		values["vmgroup"] = []any{map[string]any{"vmgroup_id": group.Int("VMGROUP_ID"), "role": group["ROLE"]}}
	}
	if written := attr.TextMap(d.Get("context")); len(written) > 0 {
		values["context"] = flattenContext(ctx, vm.Template.Vector("CONTEXT"), written)
	}
	return values
}

// flattenContext leaves as written the values that no apply could make oned show.
func flattenContext(ctx context.Context, has api.Vector, written map[string]string) map[string]string {
	variables := readBack(has, written)
	var overridden []string
	for key, value := range variables {
		switch {
		case rewritten(key, written[key]):
			variables[key] = written[key]
		case generated(has, key) && value != written[key]:
			variables[key], overridden = written[key], append(overridden, key)
		}
	}
	if slices.Sort(overridden); len(overridden) > 0 && lifecycle.CallOf(ctx).Phase != lifecycle.Refreshing {
		lifecycle.Warn(ctx, "OpenNebula overrides a part of the context", `With NETWORK = "YES" it takes `+strings.Join(overridden, ", ")+
			" from the NIC and its network, and the guest does not get the configured value. Set it there instead.")
	}
	return variables
}

var networkKey = regexp.MustCompile(`(?i)^ETH\d+_`)

// generated reports whether oned may fill in a key of this context from a NIC.
func generated(context api.Vector, key string) bool {
	return context.Yes("NETWORK") && networkKey.MatchString(key)
}

// rewritten reports whether oned shows a context's value expanded or encrypted.
func rewritten(key, value string) bool {
	return strings.EqualFold(key, "PASSWORD") || len(api.ContextVariables(value)) > 0
}

// checkSections refuses an edit of a fixed argument, unless the VM has that value already.
func checkSections(ctx context.Context, d *schema.ResourceDiff, connect func() (*connection, error)) error {
	for _, s := range sections {
		wanted := s.expand(lifecycle.SettingsOf(lifecycle.CallOf(ctx).Config))
		for _, name := range s.fixed {
			if path := s.block + ".0." + name; len(d.Get(s.block).([]any)) == 0 || !d.HasChange(path) || !d.NewValueKnown(path) {
				continue
			}
			vm, err := plannedVM(ctx, d, connect)
			if err != nil {
				return err
			}
			// A section that is new to the VM is taken whole.
			if has, key := vm.Template.Vector(s.name), strings.ToUpper(name); has != nil && !meets(has, key, wanted[key]) {
				return cty.GetAttrPath(s.block).IndexInt(0).GetAttr(name).NewErrorf(
					"%s.%s: OpenNebula takes it only when it makes a VM. %s", s.block, name, remakeVM)
			}
		}
	}
	return nil
}

// meets reports whether a vector has a value, however it spells a flag.
func meets(has api.Vector, key, value string) bool {
	if slices.ContainsFunc(sections, func(s section) bool { return s.flag != "" && strings.EqualFold(s.flag, key) }) {
		return has.Yes(key) == api.Vector{key: value}.Yes(key)
	}
	return api.SameText(has[key], value)
}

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
	if len(e.wanted) == 0 && e.name != "OS" && e.name != "CONTEXT" {
		return nil
	}
	v := overlaid(has, e.wanted)
	for key := range e.changes {
		if _, stays := e.wanted[key]; !stays {
			delete(v, key)
		}
	}
	return v
}

// unshown lists the changes that a VM lacks, as far as that can be seen.
func (e vectorEdit) unshown(vm *api.VM) (keys []string) {
	has := vm.Template.Vector(e.name)
	for _, key := range slices.Sorted(maps.Keys(e.changes)) {
		value := e.changes[key]
		// Every context has a TARGET, asked for or not.
		hidden := e.name == "CONTEXT" && (value != "" && rewritten(key, value) || value == "" && key == "TARGET" || generated(has, key))
		if !hidden && !meets(has, key, value) {
			keys = append(keys, e.name+"/"+key)
		}
	}
	return keys
}

// sectionEdits lists what the plan changes in blocks, the context and template_section.
func (m *machine) sectionEdits(custom api.Template, edited []string) (edits []vectorEdit) {
	for _, name := range configurable {
		// A vector can move between its block and a template_section, which is one edit.
		var before, after api.Vector
		if slices.Contains(edited, name) {
			before, after = customAttributes(m.prior, nil).Vector(name), custom.Vector(name)
		}
		var staying []string
		if at := slices.IndexFunc(sections, func(s section) bool { return s.name == name }); at >= 0 {
			s := sections[at]
			before, after = overlaid(before, s.expand(m.prior)), overlaid(after, s.expand(m.planned))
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
	edits = append(edits, editOf("CONTEXT", upperKeys(m.prior.Map("context")), upperKeys(m.planned.Map("context"))))
	return slices.DeleteFunc(edits, func(e vectorEdit) bool { return len(e.changes) == 0 })
}

func (m *machine) updateSections(ctx context.Context, custom api.Template, edited []string) error {
	edits := m.sectionEdits(custom, edited)
	if len(edits) == 0 {
		return nil
	}
	// An expanded value cannot be compared, so only a call that was accepted counts.
	var sentTo *api.VM
	m.last = nil
	err := m.perform(ctx, operation{
		what: "update the VM's configuration",
		// oned keeps a new context even if the driver fails to bring it to the guest.
		done: func(vm *api.VM) bool { return sentTo != nil && vm.LastError() == sentTo.LastError() },
		send: func(ctx context.Context, vm *api.VM) error {
			t := vm.Template.Named(configurable...)
			for _, edit := range edits {
				t = t.Without(edit.name)
				t.AddVector(edit.name, edit.applyTo(vm.Template.Vector(edit.name)))
			}
			err := m.conn.Configure(ctx, m.id, t)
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
		keys = append(keys, edit.unshown(m.last)...)
	}
	if len(keys) > 0 {
		return fmt.Errorf("oned accepted the update and left %s unchanged; it takes some keys only when it makes a VM", strings.Join(keys, ", "))
	}
	return nil
}
