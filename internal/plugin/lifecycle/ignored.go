package lifecycle

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// keepUnchanged makes an argument plan nothing while the configuration has just
// what the state has, which is how ignore_changes reaches a provider.
//
// The SDK would put a stored hash through StateFunc once more, or give an absent
// value its default, and plan a replacement. Terraform then takes that change back,
// and applies the rest of the replacement's plan as an update.
func keepUnchanged(name string, argument *schema.Schema) {
	if argument.StateFunc == nil && (argument.Default == nil || !argument.ForceNew) {
		return
	}
	suppress := argument.DiffSuppressFunc
	argument.DiffSuppressFunc = func(key, before, after string, d *schema.ResourceData) bool {
		prior, config := d.GetRawState(), d.GetRawConfig()
		if d.Id() != "" && !prior.IsNull() && !config.IsNull() && config.GetAttr(name).RawEquals(prior.GetAttr(name)) {
			return true
		}
		return suppress != nil && suppress(key, before, after, d)
	}
}
