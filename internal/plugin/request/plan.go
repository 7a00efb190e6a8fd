package request

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
)

// Plan is a request for a plan. Its Planned starts as the SDK's plan, with defaults
// applied and suppressed differences left out, and ends as what Terraform receives.
//
// For a replacement Terraform asks twice: with the prior state, and then without
// it for the new object. Only the first plan is [Plan.Replacing], and only the
// second is [Plan.Creating].
type Plan struct {
	*Request
	// RequiresReplace holds the attributes whose change replaces the resource.
	RequiresReplace []cty.Path
}

// Creating reports whether the plan is for a new object.
func (p *Plan) Creating() bool { return p.Prior.IsNull() }

// Destroying reports whether the plan destroys the object and makes no other.
func (p *Plan) Destroying() bool { return p.Planned.IsNull() }

// Replacing reports whether Terraform will replace the object for the plan as it stands.
// It is the only place where that is worked out. Terraform tells a provider nothing
// of -replace, replace_triggered_by or a taint.
func (p *Plan) Replacing() bool { return len(p.ReplacedBy()) > 0 }

// ReplacedBy names the attributes that replace the object, in order.
func (p *Plan) ReplacedBy() []string {
	if p.Creating() || p.Destroying() {
		return nil
	}
	var names []string
	for _, path := range p.RequiresReplace {
		if p.differsAt(path) {
			names = append(names, attributeOf(path))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// differsAt follows Terraform, which passes over a path whose value has not changed.
func (p *Plan) differsAt(path cty.Path) bool {
	before, errBefore := path.Apply(p.Prior.Value())
	after, errAfter := path.Apply(p.Planned.Value())
	switch {
	case errBefore != nil && errAfter != nil:
		return false
	case errBefore != nil:
		return !after.IsNull()
	case errAfter != nil:
		return !before.IsNull()
	default:
		return !before.RawEquals(after)
	}
}

func attributeOf(path cty.Path) string { return path[0].(cty.GetAttrStep).Name }

// Set plans a value for an attribute.
func (p *Plan) Set(name string, value cty.Value) { p.Planned = p.Planned.With(name, value) }

// SetUnknown plans attributes as known only after apply.
func (p *Plan) SetUnknown(names ...string) { p.Planned = p.Planned.WithUnknown(names...) }

// RequireReplace makes a change of an attribute replace the resource.
func (p *Plan) RequireReplace(name string) {
	p.RequiresReplace = append(p.RequiresReplace, cty.GetAttrPath(name))
}

// UpdateInPlace makes this plan's change of an attribute an update, though its schema says ForceNew.
func (p *Plan) UpdateInPlace(name string) {
	p.RequiresReplace = slices.DeleteFunc(p.RequiresReplace, func(path cty.Path) bool {
		return attributeOf(path) == name
	})
}

// Keep plans the state's value for an argument whose new value only describes the
// object as it is. That is no change, and so no replacement.
func (p *Plan) Keep(name string) {
	p.UpdateInPlace(name)
	if p.Planned.Get(name).RawEquals(p.Prior.Get(name)) {
		return
	}
	p.Set(name, p.Prior.Get(name))
	// In a plan with any change, the SDK also turns some nulls into empty values and
	// takes over the timeouts. Neither is a reason for an update.
	for other := range p.Prior.Value().Type().AttributeTypes() {
		if other != schema.TimeoutsConfigKey && !attr.Same(p.Prior.Get(other), p.Planned.Get(other)) {
			return
		}
	}
	p.Planned = p.Prior
}
