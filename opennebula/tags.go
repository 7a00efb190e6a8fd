package opennebula

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/gocty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// allTags lays a resource's tags over the default ones. A default gives way to
// the attribute of the same name in the VM's template.
func allTags(resource cty.Value, defaults map[string]string) map[string]string {
	settings := attr.ObjectOf(resource)
	all, inherited := settings.Map("tags"), map[string]string{}
	if resource.Type().HasAttribute("template_tags") {
		inherited = settings.Map("template_tags")
	}
	for key, value := range defaults {
		if own, has := inherited[strings.ToUpper(key)]; has {
			value = own
		}
		if !hasKey(all, key) {
			all[key] = value
		}
	}
	return all
}

func hasKey(tags map[string]string, key string) bool {
	for other := range tags {
		if strings.EqualFold(other, key) {
			return true
		}
	}
	return false
}

func upperKeys(values map[string]string) api.Vector {
	vector := make(api.Vector, len(values))
	for key, value := range values {
		vector[strings.ToUpper(key)] = value
	}
	return vector
}

func planTags(call *lifecycle.Call, planned cty.Value) cty.Value {
	defaults := defaultTags(call.Provider.Block("opennebula"))
	for name, tags := range map[string]map[string]string{"default_tags": defaults, "tags_all": allTags(planned, defaults)} {
		value := call.Prior.GetAttr(name)
		if !maps.Equal(tags, attr.ObjectOf(call.Prior).Map(name)) {
			value, _ = gocty.ToCtyValue(tags, cty.Map(cty.String)) // the types agree
		}
		planned = lifecycle.With(planned, map[string]cty.Value{name: value})
	}
	if !call.Config.GetAttr("tags").IsWhollyKnown() {
		return withUnknown(planned, "tags_all")
	}
	return planned
}

// customAttributes returns the tags, the sections and the named text arguments
// of a resource, each of which oned keeps under its name in upper case.
func customAttributes(resource attr.Object, tags map[string]string, arguments ...string) api.Template {
	var t api.Template
	for _, name := range arguments {
		t.Add(strings.ToUpper(name), resource.String(name))
	}
	values := upperKeys(tags)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if _, taken := t.Lookup(key); !taken {
			t = append(t, api.Attribute{Name: key, Value: values[key]})
		}
	}
	for _, section := range resource.Blocks("template_section") {
		t.AddVector(strings.ToUpper(section.String("name")), upperKeys(section.Map("elements")))
	}
	return t
}

func appliedTags(prior attr.Object) map[string]string {
	tags := prior.Map("tags_all")
	maps.Copy(tags, prior.Map("tags"))
	return tags
}

// editedNames lists the names whose attributes differ between two templates.
func editedNames(before, after api.Template) (names []string) {
	for _, a := range slices.Concat(before, after) {
		same := slices.EqualFunc(before.Named(a.Name), after.Named(a.Name), func(a, b api.Attribute) bool {
			return a.Value == b.Value && maps.Equal(a.Vector, b.Vector)
		})
		if !same && !slices.Contains(names, a.Name) {
			names = append(names, a.Name)
		}
	}
	return names
}

// unshown lists those of the names for which a template lacks what is wanted.
func unshown(has, wanted api.Template, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		has, wanted := has.Named(name), wanted.Named(name)
		if len(has) == 0 && len(wanted) == 1 {
			has = api.Template{{}} // oned may drop what is empty
		}
		return slices.EqualFunc(has, wanted, func(has, wanted api.Attribute) bool {
			return api.SameText(has.Value, wanted.Value) && holds(has.Vector, wanted.Vector) && holds(wanted.Vector, has.Vector)
		})
	})
}

// holds reports whether a vector has all the wanted values. An absent value is empty.
func holds(has, wanted api.Vector) bool {
	for key, value := range wanted {
		if !api.SameText(has[key], value) {
			return false
		}
	}
	return true
}

// updateAttributes brings the named attributes of the template that read
// returns to those wanted, and leaves all others alone.
func (o *object) updateAttributes(ctx context.Context, wanted api.Template, names []string, read func() (api.Template, error)) error {
	if len(names) == 0 {
		return nil
	}
	has, err := read()
	if names = unshown(has, wanted, names); err != nil || len(names) == 0 {
		return err
	}
	// Only a removal needs the whole template sent back, which could undo another client's edit.
	t := wanted.Named(names...)
	merge := !slices.ContainsFunc(names, func(name string) bool { return len(t.Named(name)) == 0 })
	if !merge {
		t = append(has.Without(names...), t...)
	}
	if err := o.write(ctx, "updating "+strings.Join(names, ", "), func() error { return o.handle.Update(ctx, t, merge) }); err != nil {
		return err
	}
	if has, err = read(); err != nil {
		return err
	}
	if names = unshown(has, wanted, names); len(names) > 0 {
		return fmt.Errorf("oned accepted the update and did not store %s", strings.Join(names, ", "))
	}
	return nil
}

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

// flattenTags reads back the tags and the sections that the resource manages.
func flattenTags(ctx context.Context, d *schema.ResourceData, defaults map[string]string, t api.Template) map[string]any {
	// A key of the last apply stays in tags_all for as long as oned has it, so that a plan removes it.
	// After an update that succeeded, what is left of such a key belongs to an argument.
	tags := attr.TextMap(d.Get("tags"))
	all := maps.Clone(tags)
	var applied map[string]string
	if call := lifecycle.CallOf(ctx); call.Phase == lifecycle.Refreshing || call.Failed() {
		applied = appliedTags(attr.ObjectOf(call.Prior))
	}
	for _, more := range []map[string]string{defaults, applied} {
		for key, value := range more {
			if _, stored := t.Lookup(strings.ToUpper(key)); !hasKey(all, key) && (stored || hasKey(defaults, key)) {
				all[key] = value
			}
		}
	}
	values := map[string]any{"default_tags": defaults, "tags_all": readBack(t.Values(), all)}
	if len(tags) > 0 {
		values["tags"] = readBack(t.Values(), tags)
	}

	var sections []any
	for _, element := range d.Get("template_section").(*schema.Set).List() {
		section := element.(map[string]any)
		written := attr.TextMap(section["elements"])
		candidates := t.Vectors(strings.ToUpper(section["name"].(string)))
		at := max(slices.IndexFunc(candidates, func(v api.Vector) bool { return holds(v, upperKeys(written)) }), 0)
		if len(candidates) > 0 {
			sections = append(sections, map[string]any{"name": section["name"], "elements": readBack(candidates[at], written)})
		} else if holds(nil, written) { // nothing is sent for a section without a value
			sections = append(sections, section)
		}
	}
	values["template_section"] = sections
	return values
}

// planCustomAttributes returns the tags and sections that a plan writes or removes,
// and refuses those that would stand in for one of the reserved names, or give way to one of the arguments.
func planCustomAttributes(call *lifecycle.Call, state cty.Value, d *schema.ResourceDiff, reserved, arguments []string) ([]string, error) {
	prior, config := attr.ObjectOf(state), attr.ObjectOf(call.Config)
	tags := upperKeys(config.Map("tags"))
	for _, name := range arguments {
		if tag, has := tags[strings.ToUpper(name)]; has && d.Get(name) != "" && d.Get(name) != tag && (config.IsSet(name) || !d.HasChange(name)) {
			return nil, fmt.Errorf("the tag %s and the argument of that name are one attribute to OpenNebula, and differ. Remove the tag, and set the argument", name)
		}
	}
	// The template's attributes, to which the default tags give way, are only in state.
	resource := call.Config
	if !call.Prior.IsNull() {
		resource = lifecycle.With(call.Prior, map[string]cty.Value{"tags": call.Config.GetAttr("tags")})
	}
	wanted := customAttributes(config, allTags(resource, defaultTags(call.Provider.Block("opennebula"))))
	names := editedNames(customAttributes(prior, appliedTags(prior)), wanted)
	for _, name := range names {
		if slices.Contains(reserved, name) && len(wanted.Named(name)) > 0 {
			return nil, fmt.Errorf("a tag or a template_section cannot be named %s, which OpenNebula or another argument of this resource owns", name)
		}
	}
	return names, nil
}
