package openstack

import (
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
)

// editedTags applies the edit of `tags` to an object's tags, which may hold other people's too.
func editedTags(req *request.Request, has []string) []string {
	before, after := req.Prior.Strings("tags"), req.Planned.Strings("tags")
	others := minus(minus(has, before), after)
	return append(others, after...)
}

// tagAttributes shows all tags in all_tags, and drops from tags those that the object has lost.
func tagAttributes(state attr.Object, has []string, values map[string]any) {
	values["all_tags"] = has
	wanted := state.Strings("tags")
	if lost := minus(wanted, has); len(lost) > 0 {
		values["tags"] = minus(wanted, lost)
	}
}
