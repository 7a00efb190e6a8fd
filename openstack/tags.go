package openstack

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// editedTags applies the edit of `tags` to an object's tags, which may hold other people's too.
func editedTags(d changer, has []string) []string {
	before, after := d.GetChange("tags")
	return append(minus(minus(has, texts(before)), texts(after)), texts(after)...)
}

// tagAttributes shows all tags in all_tags, and drops from tags those that the object has lost.
func tagAttributes(d *schema.ResourceData, has []string, values map[string]any) {
	values["all_tags"] = has
	wanted := texts(d.Get("tags"))
	if lost := minus(wanted, has); len(lost) > 0 {
		values["tags"] = minus(wanted, lost)
	}
}
