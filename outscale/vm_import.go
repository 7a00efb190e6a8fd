package outscale

import (
	"encoding/json"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

// implicitNIC is the description of the interface that the cloud makes for subnet_id.
const implicitNIC = "Primary network interface"

// withhold leaves in an imported VM's state only what could make another like it,
// since -generate-config-out copies every argument there: no id or address of an
// interface, and its network in one form. The next plan or refresh puts the rest back.
func withhold(state cty.Value) (cty.Value, map[string]json.RawMessage) {
	if !isVM(state) {
		return state, nil
	}
	null := func(name string) cty.Value { return cty.NullVal(state.GetAttr(name).Type()) }
	shown := withElements(state, "primary_nic", nil)
	var nics []cty.Value
	if !impliedBySubnet(attr.ObjectOf(state).Blocks("nics")) {
		for _, nic := range elementsOf(state.GetAttr("nics")) {
			nic = lifecycle.With(nic, map[string]cty.Value{"nic_id": cty.NullVal(cty.String)})
			nics = append(nics, withElements(nic, "private_ips", nil))
		}
		shown = lifecycle.With(shown, map[string]cty.Value{
			"subnet_id": null("subnet_id"), "security_group_ids": null("security_group_ids"),
		})
	}
	shown = withElements(shown, "nics", nics)

	withheld := map[string]json.RawMessage{}
	for name, value := range state.AsValueMap() {
		if !value.RawEquals(shown.GetAttr(name)) {
			withheld[name], _ = ctyjson.Marshal(value, value.Type()) // a state holds only known values
		}
	}
	return shown, withheld
}

// impliedBySubnet reports whether a VM's subnet_id, or the lack of one, gives just these interfaces.
func impliedBySubnet(nics []attr.Object) bool {
	if len(nics) != 1 {
		return len(nics) == 0
	}
	nic := nics[0]
	oneAddress := nic.Int("secondary_private_ip_count") == 0
	return nic.String("description") == implicitNIC && nic.Bool(diesArgument) && oneAddress
}

// restore returns a state with the attributes that were withheld from it.
func (n notes) restore(state cty.Value) cty.Value {
	for name, text := range n.Withheld {
		if value, err := ctyjson.Unmarshal(text, state.GetAttr(name).Type()); err == nil {
			state = lifecycle.With(state, map[string]cty.Value{name: value})
		}
	}
	return state
}

// proposeWithheld has the plan start from the whole state.
func proposeWithheld(call *lifecycle.Call, proposed cty.Value) cty.Value {
	n := notesOf(call)
	call.Prior = n.restore(call.Prior)
	for name := range n.Withheld {
		if proposed.GetAttr(name).IsNull() {
			proposed = lifecycle.With(proposed, map[string]cty.Value{name: call.Prior.GetAttr(name)})
		}
	}
	return proposed
}
