package opennebula

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func configuredDefaultTags(p *lifecycle.Plan) map[string]string {
	return defaultTags(p.Provider.Block("opennebula"))
}

// planTags plans default_tags and tags_all for a resource that exists.
func planTags(p *lifecycle.Plan) {
	defaults := configuredDefaultTags(p)
	planMap(p, "default_tags", defaults)
	planMap(p, "tags_all", allTags(p.Planned, defaults))
	if !p.Config.Known("tags") {
		p.SetUnknown("tags_all")
	}
}

// planMap plans a computed map, and leaves one that is null in state so while it has no elements.
func planMap(p *lifecycle.Plan, name string, wanted map[string]string) {
	if maps.Equal(wanted, p.Prior.Map(name)) {
		p.Set(name, p.Prior.Get(name))
		return
	}
	p.Set(name, mapValue(wanted))
}

func mapValue(texts map[string]string) cty.Value {
	if len(texts) == 0 {
		return cty.MapValEmpty(cty.String)
	}
	values := make(map[string]cty.Value, len(texts))
	for key, text := range texts {
		values[key] = cty.StringVal(text)
	}
	return cty.MapVal(values)
}

// configuredAttributes returns the tags and sections that the configuration asks for.
func configuredAttributes(p *lifecycle.Plan) api.Template {
	resource := p.Config
	if !p.Creating() {
		// The template's attributes, to which the default tags give way, are only in state.
		resource = p.Prior.With("tags", p.Config.Get("tags"))
	}
	return customAttributes(p.Config, allTags(resource, configuredDefaultTags(p)))
}

// editedAttributes names the tags and sections that a plan writes, or removes from the managed state.
func editedAttributes(p *lifecycle.Plan, managed attr.Object) []string {
	return editedNames(customAttributes(managed, appliedTags(managed)), configuredAttributes(p))
}

// checkCustomAttributes refuses the tags and sections that would give way to one of
// the arguments, or stand in for one of the reserved names.
func checkCustomAttributes(p *lifecycle.Plan, edited, reserved, arguments []string) error {
	tags := upperKeys(p.Config.Map("tags"))
	for _, name := range arguments {
		tag, tagged := tags[strings.ToUpper(name)]
		value := p.Planned.String(name)
		stays := p.Config.IsSet(name) || !p.Changed(name)
		if tagged && stays && value != "" && value != tag {
			return fmt.Errorf("the tag %s and the argument of that name are one attribute to OpenNebula, and differ. "+
				"Remove the tag, and set the argument", name)
		}
	}
	wanted := configuredAttributes(p)
	for _, name := range edited {
		if slices.Contains(reserved, name) && len(wanted.Named(name)) > 0 {
			return fmt.Errorf("a tag or a template_section cannot be named %s, "+
				"which OpenNebula or another argument of this resource owns", name)
		}
	}
	return nil
}
