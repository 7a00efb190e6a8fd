package tfdisk

import (
	"cmp"
	"context"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const (
	policyAttribute  = "disk_policy"
	previewAttribute = "plan_preview"
	onDestroy        = "on_destroy"
)

// ProviderSchema returns the provider's own settings.
func ProviderSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		policyAttribute: policySchema("The policy for all disks. A resource's own `disk_policy` overrides it field by field."),
		previewAttribute: {
			Type: schema.TypeBool, Optional: true,
			Description: "Whether a plan shows, in a warning, what happens to each disk. Defaults to `true`.",
		},
	}
}

func policySchema(description string) *schema.Schema {
	field := func(description string, values ...string) *schema.Schema {
		return &schema.Schema{Type: schema.TypeString, Optional: true, Description: description, ValidateFunc: validation.StringInSlice(values, false)}
	}
	return &schema.Schema{
		Type: schema.TypeList, Optional: true, MaxItems: 1, Description: description,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"on_shrink": field("What a size edited to less than the disk has does: `error` (the default) fails the plan, "+
				"`ignore` treats the size as a floor, and `replace` makes a new, smaller disk.", "error", "ignore", "replace"),
			"on_discard": field("What an in-place update that would destroy a disk's data does: `error` (the default) fails the plan, "+
				"`keep` detaches the disk or saves it as an image, and `delete` deletes it.", "error", "keep", "delete"),
			"on_downtime": field("Whether stopping the VM or taking a disk offline is a line in the preview (`warn`, the default) or fails the plan (`error`).", "warn", "error"),
			onDestroy:     field("Whether destroying or replacing a resource whose data dies with it is previewed (`warn`, the default) or refused (`error`).", "warn", "error"),
		}},
	}
}

// ownPolicy returns a field of a resource's own policy, or "". One that is not
// known yet allows nothing: what a guess allowed, apply could not take back.
func ownPolicy(resource cty.Value, name string) string {
	if resource.IsNull() || resource.GetAttr(policyAttribute).IsNull() {
		return ""
	}
	blocks := resource.GetAttr(policyAttribute)
	if !blocks.IsKnown() || blocks.LengthInt() > 0 && !blocks.Index(cty.Zero).GetAttr(name).IsKnown() {
		return "error"
	}
	return lifecycle.SettingsOf(resource).Block(policyAttribute).String(name)
}

// Policy returns the policy of the resource that is being planned.
func Policy(ctx context.Context) diskdiff.Policy {
	call := lifecycle.CallOf(ctx)
	return policyOf(call, call.Config)
}

// policyOf lays a resource's policy over the provider's.
func policyOf(call *lifecycle.Call, resource cty.Value) diskdiff.Policy {
	return overProvider(call, func(name string) string { return ownPolicy(resource, name) })
}

// overProvider lays fields over the provider's policy. There a value that is not
// known yet has its default, and is judged again at apply.
func overProvider(call *lifecycle.Call, own func(name string) string) diskdiff.Policy {
	field := func(name string) string { return cmp.Or(own(name), call.Provider.Block(policyAttribute).String(name)) }
	strictness := map[string]diskdiff.Strictness{"error": diskdiff.Refuse}
	return diskdiff.Policy{
		OnShrink:   map[string]diskdiff.ShrinkPolicy{"ignore": diskdiff.ShrinkIgnore, "replace": diskdiff.ShrinkReplace}[field("on_shrink")],
		OnDiscard:  map[string]diskdiff.DiscardPolicy{"keep": diskdiff.DiscardKeep, "delete": diskdiff.DiscardDelete}[field("on_discard")],
		OnDowntime: strictness[field("on_downtime")],
		OnDestroy:  strictness[field(onDestroy)],
	}
}

func previewWanted(call *lifecycle.Call) bool {
	return !call.Provider.IsSet(previewAttribute) || call.Provider.IsTrue(previewAttribute)
}
