package opennebula

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// allTags lays a resource's tags over the default ones. A default gives way to
// the attribute of the same name in the VM's template.
func allTags(resource attr.Object, defaults map[string]string) map[string]string {
	all := resource.Map("tags")
	var inherited map[string]string
	if resource.Has("template_tags") {
		inherited = resource.Map("template_tags")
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

// notStored lists those of the names for which a template lacks what is wanted.
func notStored(has, wanted api.Template, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		has, wanted := has.Named(name), wanted.Named(name)
		if len(has) == 0 && len(wanted) == 1 {
			has = api.Template{{}} // oned may drop what is empty
		}
		return slices.EqualFunc(has, wanted, func(has, wanted api.Attribute) bool {
			sameVector := holds(has.Vector, wanted.Vector) && holds(wanted.Vector, has.Vector)
			return sameVector && api.SameText(has.Value, wanted.Value)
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
func (o *objectClient) updateAttributes(
	ctx context.Context, wanted api.Template, names []string, read func() (api.Template, error),
) error {
	if len(names) == 0 {
		return nil
	}
	has, err := read()
	if err != nil {
		return err
	}
	names = notStored(has, wanted, names)
	if len(names) == 0 {
		return nil
	}
	// Only a removal needs the whole template sent back, which could undo another client's edit.
	t := wanted.Named(names...)
	merge := !slices.ContainsFunc(names, func(name string) bool { return len(t.Named(name)) == 0 })
	if !merge {
		t = append(has.Without(names...), t...)
	}
	update := func() error { return o.handle.Update(ctx, t, merge) }
	if err := o.write(ctx, "updating "+strings.Join(names, ", "), update); err != nil {
		return err
	}
	has, err = read()
	if err != nil {
		return err
	}
	names = notStored(has, wanted, names)
	if len(names) > 0 {
		return fmt.Errorf("oned accepted the update and did not store %s", strings.Join(names, ", "))
	}
	return nil
}
