package lifecycle

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// keepChosen proposes the state's value for an optional and computed string that is written as "".
// The SDK plans no change for one, and yet HasChange would report one in every plan.
func keepChosen(attributes map[string]*schema.Schema, prior, proposed cty.Value) cty.Value {
	if prior.IsNull() || proposed.IsNull() {
		return proposed
	}
	kept := map[string]cty.Value{}
	for name, attribute := range attributes {
		had, wanted := prior.GetAttr(name), proposed.GetAttr(name)
		block, isBlock := attribute.Elem.(*schema.Resource)
		switch {
		case !wanted.IsKnown() || Blank(had):
		case attribute.Computed && wanted.RawEquals(cty.StringVal("")):
			kept[name] = had
		case isBlock && attribute.Type == schema.TypeList && attribute.Optional && !Blank(wanted):
			blocks := wanted.AsValueSlice()
			for i := range min(len(blocks), had.LengthInt()) {
				blocks[i] = keepChosen(block.Schema, had.Index(cty.NumberIntVal(int64(i))), blocks[i])
			}
			kept[name] = cty.ListVal(blocks)
		}
	}
	return With(proposed, kept)
}

// planUnknownSets plans an optional and computed set as unknown where the configuration has it so.
// The SDK would plan the state's value, which the plan at apply then contradicts.
func planUnknownSets(attributes map[string]*schema.Schema, config cty.Value, d *schema.ResourceDiff) error {
	if config.IsNull() {
		return nil
	}
	for name, attribute := range attributes {
		_, isBlock := attribute.Elem.(*schema.Resource)
		if attribute.Type != schema.TypeSet || !attribute.Computed || isBlock || config.GetAttr(name).IsWhollyKnown() {
			continue
		}
		if err := d.SetNewComputed(name); err != nil {
			return err
		}
	}
	return nil
}
