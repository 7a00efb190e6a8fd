package openstack

import (
	"fmt"
	"regexp"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

type attributes = map[string]*schema.Schema

// unchangedIf tells which differences between state and configuration are none.
func unchangedIf(same func(state, wanted string) bool) attr.Trait {
	return func(s *schema.Schema) {
		s.DiffSuppressFunc = func(_, state, wanted string, d *schema.ResourceData) bool {
			return d.Id() != "" && same(state, wanted)
		}
	}
}

var uuidPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func isUUID(id string) bool { return uuidPattern.MatchString(id) }

// anID accepts the empty string, which modules pass for "not set".
func anID(s *schema.Schema) {
	s.ValidateFunc = func(value any, name string) (_ []string, errs []error) {
		if id := value.(string); !isUUID(id) && (id != "" || s.Required) {
			errs = append(errs, fmt.Errorf("%s must be a UUID in lower case, and is %q", name, id))
		}
		return nil, errs
	}
}

func regionAttribute() *schema.Schema {
	return attr.String("The region that the resource lives in; the default is the provider's.",
		attr.OptionalComputed, attr.ForceNew)
}
