package openstack

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

// reader is a resource's values, at plan or at apply.
type reader interface{ Get(string) any }

func text(d reader, name string) string { return d.Get(name).(string) }

// texts is [attr.Texts] with a set sorted, so that requests do not follow its hashes.
func texts(value any) []string {
	all := attr.Texts(value)
	if _, isSet := value.(*schema.Set); isSet {
		slices.Sort(all)
	}
	return all
}

// nested reads a list or set of blocks. The SDK gives nil for one that is empty.
func nested(d reader, name string) (all []map[string]any) {
	for _, item := range attr.Elements(d.Get(name)) {
		block, _ := item.(map[string]any)
		all = append(all, block)
	}
	return all
}

func vendorOption(d reader, name string) bool {
	return slices.ContainsFunc(nested(d, "vendor_options"), func(options map[string]any) bool { return options[name] == true })
}

func minus(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}

// edited is HasChange that also counts a value that is not known yet.
func edited(d *schema.ResourceDiff, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return d.HasChange(name) || !d.GetRawConfig().GetAttr(name).IsWhollyKnown()
	})
}

// pending reports whether an argument is not known yet. Of one that is also computed, the SDK would plan the old value.
func pending(d *schema.ResourceDiff, name string) bool {
	return !d.GetRawConfig().GetAttr(name).IsWhollyKnown()
}

func configured(d *schema.ResourceDiff, name string) bool { return attr.Given(d.GetRawConfig(), name) }

// invalid makes a plan error that points at an attribute and names it.
func invalid(name string, err error) error {
	return cty.GetAttrPath(name).NewErrorf("%s: %s", name, err)
}
