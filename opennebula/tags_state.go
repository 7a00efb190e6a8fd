package opennebula

import (
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// asWritten returns oned's value, in the user's spelling if that is all that differs.
func asWritten(has, written string) string {
	if api.SameText(has, written) {
		return written
	}
	return has
}

// readBack returns oned's values for the keys of a map that the user wrote.
func readBack(has, written map[string]string) map[string]string {
	values := map[string]string{}
	for key, value := range written {
		if now, stored := has[strings.ToUpper(key)]; stored || value == "" {
			values[key] = asWritten(now, value)
		}
	}
	return values
}

// flattenCustomAttributes reads back the tags, the sections and the named text arguments that the
// resource manages. An argument that is not set stays so if a tag or an inherited one has its name.
func flattenCustomAttributes(
	op *lifecycle.Operation, t api.Template, defaults, inherited map[string]string, arguments []string,
) map[string]any {
	all := readBack(t.Values(), managedTags(op, t, defaults))
	values := map[string]any{
		"default_tags":     defaults,
		"tags_all":         all,
		"template_section": flattenTemplateSections(op.State, t),
	}
	if tags := op.State.Map("tags"); len(tags) > 0 {
		values["tags"] = readBack(t.Values(), tags)
	}
	for _, name := range arguments {
		written := op.State.String(name)
		isTag := hasKey(all, name) || hasKey(inherited, name)
		if written != "" || !isTag {
			values[name] = asWritten(t.Get(strings.ToUpper(name)), written)
		}
	}
	return values
}

// managedTags returns the tags to read back into tags_all.
func managedTags(op *lifecycle.Operation, t api.Template, defaults map[string]string) map[string]string {
	all := op.State.Map("tags")
	for key, value := range defaults {
		if !hasKey(all, key) {
			all[key] = value
		}
	}
	// After an update that succeeded, what is left of a removed tag belongs to an argument.
	if op.Phase != request.Refreshing && !op.Failed() {
		return all
	}
	// A key of the last apply stays for as long as oned has it, so that a plan removes it.
	for key, value := range appliedTags(op.Prior) {
		_, stored := t.Lookup(strings.ToUpper(key))
		if stored && !hasKey(all, key) {
			all[key] = value
		}
	}
	return all
}

func flattenTemplateSections(state attr.Object, t api.Template) []any {
	var blocks []any
	for _, block := range state.Blocks("template_section") {
		name, written := block.String("name"), block.Map("elements")
		candidates := t.Vectors(strings.ToUpper(name))
		switch {
		case len(candidates) > 0:
			match := slices.IndexFunc(candidates, func(v api.Vector) bool { return holds(v, upperKeys(written)) })
			elements := readBack(candidates[max(match, 0)], written)
			blocks = append(blocks, map[string]any{"name": name, "elements": elements})
		case holds(nil, written): // nothing is sent for a section without a value
			blocks = append(blocks, map[string]any{"name": name, "elements": written})
		}
	}
	return blocks
}
