package opennebula

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// importedParts is what a VM's first update claims from its import. An import
// describes the whole VM, for -generate-config-out, and only that update shows
// how much of it the configuration manages.
const importedParts = "nics, tags and sections"

func isImported(req *request.Request) bool { return req.FromImport(importedParts) }

// importVM sets the defaults, and the arguments that would make a like VM. It
// leaves out what the template gave, what only one VM can have, and passwords.
func importVM(ctx context.Context, op *lifecycle.Operation, c *connection) error {
	id, err := parseID(op.ID())
	if err != nil {
		return err
	}
	vm, err := c.VM(ctx, id)
	if err != nil {
		return err
	}
	var template api.Template
	if from := vm.Template.Int("TEMPLATE_ID"); from >= 0 {
		template, err = c.VMTemplate(ctx, from)
		if api.Inaccessible(err) {
			template = slices.Concat(vm.Template, vm.UserTemplate)
		} else if err != nil {
			return err
		}
	}
	op.SetID(strconv.Itoa(id))
	values := map[string]any{
		"pending":                false,
		"hard_shutdown":          false,
		"on_disk_change":         "swap",
		"timeout":                defaultMinutes,
		"template_tags":          inheritedTags(template),
		"template_section_names": inheritedSections(template),
	}
	maps.Copy(values, importCustomAttributes(vm, template, c.defaultTags))
	if variables := importContext(vm.Template.Vector("CONTEXT"), template.Vector("CONTEXT")); len(variables) > 0 {
		values["context"] = variables
	}
	for _, s := range sections {
		values[s.block] = s.imported(vm.Template.Vector(s.name), template.Vector(s.name))
	}
	for _, kind := range nicKinds {
		values[kind.block] = kind.imported(vm)
	}
	return op.Set(values)
}

// imported returns the block for a vector, or none if the template gives all of it.
func (s section) imported(has, inherited api.Vector) []any {
	written := map[string]any{}
	for _, name := range s.texts {
		key := strings.ToUpper(name)
		filledIn := slices.Contains([]string{"uuid", "port", "passwd"}, name) || has[key+"_DS"] != ""
		if has[key] != "" && has[key] != inherited[key] && !filledIn {
			written[name] = has[key]
		}
	}
	if key := strings.ToUpper(s.flag); has.Yes(key) && !inherited.Yes(key) {
		written[s.flag] = true
	}
	if len(written) == 0 || has[strings.ToUpper(s.texts[0])] == "" {
		return nil
	}
	for _, name := range s.texts[:min(len(s.texts), 2)] { // the required ones
		written[name] = has[strings.ToUpper(name)]
	}
	if s.name == "GRAPHICS" {
		written["keymap"] = cmp.Or(has["KEYMAP"], defaultKeymap)
	}
	return []any{written}
}

func (k *nicKind) imported(vm *api.VM) (blocks []any) {
	for _, a := range poolOf(vm).free.Named(k.name) {
		has, arguments := a.Vector, api.Vector{}
		keys := []string{"NETWORK_ID", "PARENT", "MODEL", "VIRTIO_QUEUES"}
		if has["ALIAS_IDS"] != "" || k == plainNIC && has["NAME"] != "NIC"+has["NIC_ID"] {
			keys = append(keys, "NAME")
		}
		if has["NETWORK_ID"] == "" {
			keys = append(keys, "NETWORK_MODE", "SCHED_REQUIREMENTS", "SCHED_RANK")
		}
		for _, key := range keys {
			if has[key] != "" {
				arguments[key] = has[key]
			}
		}
		groups := slices.DeleteFunc(strings.Split(has[groupsKey], ","), func(id string) bool { return id == "0" })
		arguments[groupsKey] = strings.Join(groups, ",")
		blocks = append(blocks, nic{kind: k, arguments: arguments}.flatten(has))
	}
	return blocks
}

func importContext(has, inherited api.Vector) map[string]string {
	filledIn := []string{"DISK_ID", "TARGET", "VMID", "ONEGATE_ENDPOINT", "FILES_DS"}
	variables := map[string]string{}
	for key, value := range has {
		given, inTemplate := inherited[key]
		switch {
		case value == "", strings.Contains(value, "$"), strings.Contains(key, "PASSWORD"):
		case slices.Contains(filledIn, key), generated(has, key):
		case inTemplate && (given == value || rewritten(key, given)):
		default:
			variables[key] = value
		}
	}
	return variables
}

// importCustomAttributes returns tags and template_section.
func importCustomAttributes(vm *api.VM, template api.Template, defaults map[string]string) map[string]any {
	own := vm.UserTemplate.Without(reservedInVM...).Without(backupSection, "SCHED_MESSAGE")
	own = append(own, vm.Template.Named("FEATURES", "INPUT", "VIDEO", "NIC_DEFAULT", "TOPOLOGY", "VCPU_MAX",
		"MEMORY_MAX")...)
	backups := maps.Clone(sectionOf(vm, backupSection))
	maps.DeleteFunc(backups, func(key, _ string) bool { return key != "KEEP_LAST" && backupChoices[key] == nil })
	own.AddVector(backupSection, backups)

	tags, vectors := map[string]string{}, []any{}
	for _, a := range own {
		switch {
		case api.CheckKey(a.Name) != nil, strings.Contains(a.Name, "PASSWORD"):
		case a.Vector != nil:
			if template.Vector(a.Name) == nil {
				vectors = append(vectors, map[string]any{"name": a.Name, "elements": map[string]string(a.Vector)})
			}
		case a.Value == template.Get(a.Name), hasKey(defaults, a.Name):
		case !slices.Contains(userArguments, strings.ToLower(a.Name)):
			tags[a.Name] = a.Value
		}
	}
	values := map[string]any{"template_section": vectors}
	if len(tags) > 0 {
		values["tags"] = tags
	}
	return values
}
