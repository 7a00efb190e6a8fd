package opennebula

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// flattenNICs reads back the blocks whose NICs are attached, and the template's NICs.
func flattenNICs(op *lifecycle.Operation, vm *api.VM) map[string]any {
	pool := poolOf(vm)
	values := map[string]any{}
	first := vm.Template.Vector(plainNIC.name)
	for name := range addresses {
		if first != nil || op.State.String(name) != "" {
			values[name] = first[nicKey(name)]
		}
	}
	blocks := nicsOf(wantedState(op))
	for _, kind := range nicKinds {
		inherited := pool.takeInherited(op.Prior, kind)
		if op.Phase == request.Creating && !slices.ContainsFunc(blocks, func(n nic) bool { return n.kind == kind }) {
			inherited = vm.Template.Vectors(kind.name)
		}
		values["template_"+kind.block] = kind.flattenInherited(inherited)
	}

	lists := map[*nicKind][]any{}
	blocks, found := locateNICs(op, blocks, pool)
	for i, n := range blocks {
		if found[i] != nil {
			if op.Failed() {
				n = n.withUndetachedGroups(nicsOf(op.Prior), found[i])
			}
			lists[n.kind] = append(lists[n.kind], n.flatten(found[i]))
		}
	}
	for _, kind := range nicKinds {
		values[kind.block] = lists[kind]
	}
	return values
}

// locateNICs returns the NIC of each block, or nil. After a failed update it adds
// the old blocks whose NICs are still there.
func locateNICs(op *lifecycle.Operation, blocks []nic, pool *nicPool) ([]nic, []api.Vector) {
	found := make([]api.Vector, len(blocks))
	for i, n := range blocks {
		found[i] = pool.take(n.kind, n.is)
	}
	if op.Phase == request.Refreshing {
		return blocks, found
	}
	planned := len(blocks)
	if op.Failed() {
		for _, n := range nicsOf(op.Prior) {
			if has := pool.take(n.kind, func(has api.Vector) bool { return n.is(has) && n.fits(has) }); has != nil {
				blocks, found = append(blocks, n), append(found, has)
			}
		}
	}
	// A network can override what a new NIC asks for, and the next plan then shows that.
	for _, exact := range []bool{true, false} {
		for i, n := range blocks[:planned] {
			if found[i] == nil && n.id() < 0 && (exact || !op.Failed()) {
				claims := func(has api.Vector) bool { return (!exact || n.fits(has)) && n.mayClaim(op, has) }
				found[i] = pool.take(n.kind, claims)
			}
		}
	}
	return blocks, found
}

func (k *nicKind) flattenComputed(has api.Vector) map[string]any {
	values := map[string]any{}
	for name, attribute := range k.computed {
		switch key := nicKey(name); attribute.Type {
		case schema.TypeInt:
			values[name] = has.Int(key)
		case schema.TypeList:
			values[name] = groupIDs(has[key])
		default:
			values[name] = has[key]
		}
	}
	return values
}

func (k *nicKind) flattenInherited(nics []api.Vector) []any {
	list := make([]any, len(nics))
	for i, has := range nics {
		values := k.flattenComputed(has)
		values["network_id"], values["network"] = has.Int("NETWORK_ID"), has["NETWORK"]
		if k == aliasNIC {
			values["parent"] = has["PARENT"]
		}
		list[i] = values
	}
	return list
}

// flatten gives the arguments that are set their real values, and leaves the others unset.
func (n nic) flatten(has api.Vector) map[string]any {
	now := api.Vector{}
	for key, value := range n.arguments {
		now[key] = value
		if !nicHas(has, key, value) {
			now[key] = has[key]
		}
	}
	values := n.kind.flattenComputed(has)
	isDefaultGroup := func(id int) bool { return id == 0 }
	values["computed_security_groups"] = slices.DeleteFunc(groupIDs(has[groupsKey]), isDefaultGroup)
	values["network_id"], values["security_groups"] = now.Int("NETWORK_ID"), groupIDs(now[groupsKey])
	for _, name := range n.kind.texts {
		values[name] = now[nicKey(name)]
	}
	if n.kind == plainNIC {
		values["network_mode_auto"] = now["NETWORK_MODE"] != ""
	}
	return values
}
