package outscale

import (
	"encoding/json"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
)

// implicitNIC is the description of the interface that the cloud makes for subnet_id.
const implicitNIC = "Primary network interface"

// omittedKey is where private state holds the attributes that an import has left out of state for now.
const omittedKey = request.KeyPrefix + "_outscale_omitted"

// amendVMState records whose the VM's attachments are, and trims the state of an import.
func amendVMState(op *lifecycle.Operation, state attr.Object) attr.Object {
	state = recordOwnership(op, state)
	delete(op.Private, nicEditsKey)
	if op.Importing {
		return trimImport(op, state)
	}
	if !stillOmitted(op, state) {
		delete(op.Private, omittedKey)
	}
	return state
}

// trimImport leaves in an imported VM's state only what could make another like it,
// since -generate-config-out copies every argument there: no id or address of an
// interface, and its network in one form. The next plan or refresh puts the rest back.
func trimImport(op *lifecycle.Operation, state attr.Object) attr.Object {
	trimmed := state.WithElements("primary_nic", nil)
	var nics []attr.Object
	if !impliedBySubnet(state.Blocks("nics")) {
		for _, nic := range state.Blocks("nics") {
			nic = nic.With("nic_id", cty.NullVal(cty.String))
			nics = append(nics, nic.WithElements("private_ips", nil))
		}
		trimmed = trimmed.With("subnet_id", cty.NullVal(cty.String))
		trimmed = trimmed.With("security_group_ids", cty.NullVal(cty.Set(cty.String)))
	}
	trimmed = trimmed.WithBlocks("nics", nics)

	stored := map[string]json.RawMessage{}
	for name, value := range state.Value().AsValueMap() {
		if !value.RawEquals(trimmed.Get(name)) {
			stored[name], _ = ctyjson.Marshal(value, value.Type()) // a state holds only known values
		}
	}
	op.Private.Store(omittedKey, stored)
	return trimmed
}

// impliedBySubnet reports whether a VM's subnet_id, or the lack of one, gives just these interfaces.
func impliedBySubnet(nics []attr.Object) bool {
	if len(nics) != 1 {
		return len(nics) == 0
	}
	nic := nics[0]
	oneAddress := nic.Int("secondary_private_ip_count") == 0
	return nic.String("description") == implicitNIC && nic.Bool(deleteWithVMArgument) && oneAddress
}

// stillOmitted reports whether a state lacks what the import left out, as it does if the VM could not be read.
func stillOmitted(op *lifecycle.Operation, state attr.Object) bool {
	return len(omitted(op.Request)) > 0 && len(state.Elements("primary_nic")) == 0
}

// omitted returns the attributes that an import has left out of the prior state.
func omitted(req *request.Request) map[string]cty.Value {
	var stored map[string]json.RawMessage
	if req.Prior.IsNull() || !req.Private.Load(omittedKey, &stored) {
		return nil
	}
	all := map[string]cty.Value{}
	for name, text := range stored {
		if value, err := ctyjson.Unmarshal(text, req.Prior.Get(name).Type()); err == nil {
			all[name] = value
		}
	}
	return all
}

// wholePrior returns the prior state with all that an import has left out of it.
func wholePrior(req *request.Request) attr.Object { return req.Prior.WithAll(omitted(req)) }

// planFromWholePrior has the plan start from the whole state.
func planFromWholePrior(p *lifecycle.Plan) {
	p.Prior = wholePrior(p.Request)
	for name, value := range omitted(p.Request) {
		if !p.Config.Given(name) || attr.Same(p.Config.Get(name), value) {
			p.Keep(name)
		}
	}
}
