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
var configurable = []string{"OS", "FEATURES", "INPUT", "GRAPHICS", "VIDEO", "RAW", "CPU_MODEL", backupSection}

func (s section) expand(resource attr.Object) api.Vector {
	block, v := resource.Block(s.block), api.Vector{}
	for _, name := range s.texts {
		if value := block.String(name); value != "" {
			v[strings.ToUpper(name)] = value
		}
	}
	if s.flag != "" {
		if block.Bool(s.flag) {
			v[strings.ToUpper(s.flag)] = s.yes
		}
	}
	return v
}

// flatten reads a block back. An argument that the block leaves out stays out if its
// value is the template's, or one that no apply could remove. Nor is a password read that the block leaves out.
func (s section) flatten(has api.Vector, written map[string]any, inherited bool) []any {
	if has[strings.ToUpper(s.texts[0])] == "" {
		return nil
	}
	leftOut := func(name string) bool {
		if name == "uuid" || name == "port" { // computed
			return false
		}
		return (written[name] == "" || written[name] == false) && (inherited || name == "passwd" || slices.Contains(s.fixed, name))
	}
	block := map[string]any{}
	for _, name := range s.texts {
		key := strings.ToUpper(name)
		was, _ := written[name].(string) // a block of empty texts has none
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
func flattenSections(ctx context.Context, d *schema.ResourceData, vm *api.VM) map[string]any {
	values := map[string]any{"vmgroup": nil}
	for _, s := range sections {
		_, inherited := attr.TextMap(d.Get("template_section_names"))[s.name]
		if written := d.Get(s.block).([]any); len(written) > 0 {
			fields, _ := written[0].(map[string]any) // a block of empty texts is nil
			has := maps.Clone(vm.Template.Vector(s.name))
			if lifecycle.CallOf(ctx).Importing {
				// A generated configuration would ask for them, and no second VM can have them.
				delete(has, "UUID")
				delete(has, "PORT")
			}
			values[s.block] = s.flatten(has, fields, inherited)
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
		wanted := s.expand(attr.ObjectOf(lifecycle.CallOf(ctx).Config))
		for _, name := range s.fixed {
			if path := s.block + ".0." + name; len(d.Get(s.block).([]any)) == 0 || !d.HasChange(path) || !d.NewValueKnown(path) {
				continue
			}
			vm, err := plannedVM(ctx, d, connect)
			if err != nil {
				return err
			}
			if has, key := vm.Template.Vector(s.name), strings.ToUpper(name); !meets(has, key, wanted[key]) {
				return cty.GetAttrPath(s.block).IndexInt(0).GetAttr(name).NewErrorf(
					"%s.%s: OpenNebula takes it only when it makes a VM. %s", s.block, name, remakeVM)
			}
		}
	}
	return nil
}

// checkCustomSections is checkSections for the vectors that a template_section gives.
func checkCustomSections(ctx context.Context, d *schema.ResourceDiff, edited []string, connect func() (*connection, error)) error {
	config := attr.ObjectOf(lifecycle.CallOf(ctx).Config)
	for _, name := range edited {
		wanted := customAttributes(config, nil).Vector(name)
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if keys := updatableKeys[name]; keys == "" || slices.Contains(strings.Fields(keys), key) {
				continue
			}
			vm, err := plannedVM(ctx, d, connect)
			if err != nil {
				return err
			}
			if !meets(sectionOf(vm, name), key, wanted[key]) {
				return fmt.Errorf("OpenNebula takes %s/%s only when it makes a VM. %s", name, key, remakeVM)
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
