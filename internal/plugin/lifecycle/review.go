package lifecycle

import (
	"context"

	"github.com/hashicorp/go-cty/cty"
)

// Review is a look at an existing resource before the SDK plans an edit of it.
type Review struct {
	Prior, Proposed cty.Value
	kept, recorded  map[string]cty.Value
}

// Edited reports whether an argument has a new value, and that is known.
func (r *Review) Edited(name string) bool {
	wanted := r.Proposed.GetAttr(name)
	if !wanted.IsWhollyKnown() {
		return false
	}
	had := r.Prior.GetAttr(name)
	return !wanted.RawEquals(had) && (!Blank(wanted) || !Blank(had))
}

// Keep plans the state's value for an argument whose new value only describes
// the object as it is. That is no change, and so no replacement.
func (r *Review) Keep(name string) { r.kept[name] = r.Prior.GetAttr(name) }

// Record plans a value that only goes into state, in an update that the SDK has no say in.
// It is for an argument that would otherwise replace the object.
func (r *Review) Record(name string, value cty.Value) {
	r.Keep(name)
	r.recorded[name] = value
}

// Blank reports whether a known value is null, an empty string or an empty collection.
func Blank(value cty.Value) bool {
	if value.IsNull() || value.RawEquals(cty.StringVal("")) {
		return true
	}
	return value.Type().IsCollectionType() && value.LengthInt() == 0
}

// reviewer returns the step that comes before the SDK's plan, and gives it the state to plan from.
func (r Resource[C]) reviewer(connect func() (C, error)) func(context.Context, cty.Value) cty.Value {
	return func(ctx context.Context, proposed cty.Value) cty.Value {
		call := CallOf(ctx)
		switch {
		case call.Prior.IsNull():
		case proposed.IsNull() && r.PlanDestroy != nil:
			if err := r.PlanDestroy(ctx, SettingsOf(call.Prior), connect); err != nil {
				call.Fail("Cannot destroy "+call.Title(), err.Error(), nil)
			}
		case !proposed.IsNull() && r.Review != nil:
			call.recorded = map[string]cty.Value{}
			review := &Review{Prior: call.Prior, Proposed: proposed, kept: map[string]cty.Value{}, recorded: call.recorded}
			if err := r.Review(ctx, review, connect); err != nil {
				call.Fail("Cannot plan "+call.Title(), err.Error(), nil)
			}
			return With(proposed, review.kept)
		}
		return proposed
	}
}
