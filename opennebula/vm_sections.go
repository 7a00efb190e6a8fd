package opennebula

import (
	"maps"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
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
		block: "os",
		name:  "OS",
		flag:  "firmware_secure",
		yes:   "true",
		fixed: []string{"kernel_ds", "initrd_ds", "firmware_secure"},
		texts: strings.Fields(`arch boot machine kernel kernel_ds initrd initrd_ds root kernel_cmd bootloader
			sd_disk_bus uuid firmware`),
	},
	{
		block: "graphics",
		name:  "GRAPHICS",
		flag:  "random_passwd",
		yes:   "YES",
		fixed: []string{"port", "random_passwd"},
		texts: strings.Fields("type listen port keymap passwd"),
	},
	{block: "cpumodel", name: "CPU_MODEL", texts: []string{"model"}},
	{block: "raw", name: "RAW", texts: []string{"type", "data"}},
}

// configurable lists the vectors that one call replaces all at once, apart from CONTEXT.
var configurable = []string{"OS", "FEATURES", "INPUT", "GRAPHICS", "VIDEO", "RAW", "CPU_MODEL", backupSection}

func (s section) expand(resource attr.Object) api.Vector {
	block, v := resource.Block(s.block), api.Vector{}
	for _, name := range s.texts {
		if value := block.String(name); value != "" {
			v[strings.ToUpper(name)] = value
		}
	}
	if s.flag != "" && block.Bool(s.flag) {
		v[strings.ToUpper(s.flag)] = s.yes
	}
	return v
}

// flatten reads a block back. An argument that the block leaves out stays out if its
// value is the template's, or one that no apply could remove. Nor is a password read that the block leaves out.
func (s section) flatten(has api.Vector, written attr.Object, inherited bool) []any {
	if has[strings.ToUpper(s.texts[0])] == "" {
		return nil
	}
	leftOut := func(name string) bool {
		if name == "uuid" || name == "port" { // computed
			return false
		}
		staysOut := inherited || name == "passwd" || slices.Contains(s.fixed, name)
		return staysOut && attr.IsZero(written.Get(name))
	}
	block := map[string]any{}
	for _, name := range s.texts {
		key := strings.ToUpper(name)
		was := written.String(name)
		switch {
		case leftOut(name):
			block[name] = ""
		case name == "keymap" && has[key] == "" && was == defaultKeymap:
			block[name] = was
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

// flattenSections reads back the blocks that the resource has.
func flattenSections(op *lifecycle.Operation, vm *api.VM) map[string]any {
	values := map[string]any{"vmgroup": nil}
	for _, s := range sections {
		written := op.State.Block(s.block)
		if written.IsNull() {
			continue
		}
		has := maps.Clone(vm.Template.Vector(s.name))
		if op.Importing {
			// A generated configuration would ask for them, and no second VM can have them.
			delete(has, "UUID")
			delete(has, "PORT")
		}
		_, inherited := op.State.Map("template_section_names")[s.name]
		values[s.block] = s.flatten(has, written, inherited)
	}
	if group := vm.Template.Vector("VMGROUP"); group != nil {
		values["vmgroup"] = []any{map[string]any{"vmgroup_id": group.Int("VMGROUP_ID"), "role": group["ROLE"]}}
	}
	if written := op.State.Map("context"); len(written) > 0 {
		values["context"] = flattenContext(op, vm.Template.Vector("CONTEXT"), written)
	}
	return values
}

// meets reports whether a vector has a value, however it spells a flag.
func meets(has api.Vector, key, value string) bool {
	if slices.ContainsFunc(sections, func(s section) bool { return s.flag != "" && strings.EqualFold(s.flag, key) }) {
		return has.Yes(key) == api.Vector{key: value}.Yes(key)
	}
	return api.SameText(has[key], value)
}
