package opennebula

import (
	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

// keeper is a disk keeper that also plans what the SDK would leave stale.
type keeper struct {
	lifecycle.Keeper
	// before and after amend the plan of an update, on either side of the disks'.
	before, after func(call *lifecycle.Call, planned cty.Value) cty.Value
	settle        func(state cty.Value) cty.Value
}

func (k keeper) Planned(call *lifecycle.Call, planned cty.Value, replacing bool) (cty.Value, string) {
	if planned.IsNull() || call.Prior.IsNull() {
		return k.Keeper.Planned(call, planned, replacing)
	}
	planned = planTags(call, planned)
	group, has := attr.ObjectOf(planned).String("group"), attr.ObjectOf(call.Prior).String("gname")
	if !planned.GetAttr("group").IsKnown() || group != "" && group != has {
		planned = withUnknown(planned, "gid", "gname")
	}
	if k.before != nil {
		planned = k.before(call, planned)
	}
	planned, replaceFor := k.Keeper.Planned(call, planned, replacing)
	if k.after != nil {
		planned = k.after(call, planned)
	}
	return planned, replaceFor
}

func (k keeper) Settle(call *lifecycle.Call, state cty.Value) cty.Value {
	if state = k.Keeper.Settle(call, state); k.settle != nil {
		return k.settle(state)
	}
	return state
}

func withUnknown(object cty.Value, names ...string) cty.Value {
	unknown := map[string]cty.Value{}
	for _, name := range names {
		unknown[name] = cty.UnknownVal(object.Type().AttributeType(name))
	}
	return lifecycle.With(object, unknown)
}

// elements returns the elements of a list that is known and not null.
func elements(list cty.Value) []cty.Value {
	if list.IsNull() || !list.IsKnown() {
		return nil
	}
	return list.AsValueSlice()
}

func withElements(object cty.Value, name string, list []cty.Value) cty.Value {
	return lifecycle.With(object, map[string]cty.Value{name: attr.ListOf(object.Type().AttributeType(name).ElementType(), list)})
}
