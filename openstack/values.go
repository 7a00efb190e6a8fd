package openstack

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// reader is a resource's values, at plan or at apply.
type reader interface{ Get(string) any }

func text(d reader, name string) string { return d.Get(name).(string) }

// texts reads a list or set of strings, without its nulls.
func texts(value any) (all []string) {
	if set, is := value.(*schema.Set); is {
		return slices.Sorted(slices.Values(texts(set.List())))
	}
	items, _ := value.([]any)
	for _, item := range items {
		if s, _ := item.(string); s != "" {
			all = append(all, s)
		}
	}
	return all
}

func textMap(value any) map[string]string {
	all := map[string]string{}
	items, _ := value.(map[string]any)
	for key, item := range items {
		all[key], _ = item.(string)
	}
	return all
}

// nested reads a list or set of blocks. The SDK gives nil for one that is empty.
func nested(d reader, name string) (all []map[string]any) {
	value := d.Get(name)
	if set, is := value.(*schema.Set); is {
		value = set.List()
	}
	for _, item := range value.([]any) {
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

func configured(d *schema.ResourceDiff, name string) bool {
	value := d.GetRawConfig().GetAttr(name)
	return !value.IsNull() && !value.RawEquals(cty.StringVal(""))
}

// invalid makes a plan error that points at an attribute and names it.
func invalid(name string, err error) error {
	return cty.GetAttrPath(name).NewErrorf("%s: %s", name, err)
}
