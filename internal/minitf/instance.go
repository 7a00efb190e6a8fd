package minitf

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// instance is one resource in one run.
type instance struct {
	*run
	Object
	address string
	schema  resourceSchema
	action  string
}

func (i *instance) unpack(wire *tfprotov5.DynamicValue) cty.Value {
	if wire == nil {
		return i.null()
	}
	return must(msgpack.Unmarshal(wire.MsgPack, i.schema.object))
}

func (i *instance) null() cty.Value { return cty.NullVal(i.schema.object) }

func (i *instance) propose(prior, config cty.Value, private []byte) (*tfprotov5.PlanResourceChangeResponse, bool) {
	response := must(i.server.PlanResourceChange(i.ctx, &tfprotov5.PlanResourceChangeRequest{
		TypeName: typeOf(i.address), PriorState: pack(prior), Config: pack(config),
		ProposedNewState: pack(propose(i.schema.block, prior, config)), PriorPrivate: private,
	}))
	return response, i.report(response.Diagnostics)
}

func (i *instance) plan(intent *intent) {
	if !intent.config.IsNull() {
		request := &tfprotov5.ValidateResourceTypeConfigRequest{TypeName: typeOf(i.address), Config: pack(intent.config)}
		if !i.report(must(i.server.ValidateResourceTypeConfig(i.ctx, request)).Diagnostics) {
			return
		}
	}
	if !i.value.IsNull() {
		read := must(i.server.ReadResource(i.ctx, &tfprotov5.ReadResourceRequest{TypeName: typeOf(i.address), CurrentState: pack(i.value), Private: i.private}))
		if !i.report(read.Diagnostics) {
			return
		}
		i.value, i.private = i.unpack(read.NewState), read.Private
	}

	prior, private, action := i.value, i.private, "update"
	switch {
	case intent.config.IsNull() && prior.IsNull():
		return
	case intent.config.IsNull():
		action = "delete"
	case prior.IsNull():
		private, action = nil, "create"
	case i.Tainted:
		prior, private, action = i.null(), nil, "replace"
	}
	response, ok := i.propose(prior, intent.config, private)
	if ok && action == "update" {
		if i.replaces(response) {
			action = "replace"
			response, ok = i.propose(i.null(), intent.config, response.PlannedPrivate)
		} else if i.unpack(response.PlannedState).RawEquals(prior) {
			action = ""
		}
	}
	if ok {
		i.action, intent.private = action, response.PlannedPrivate
	}
}

// replaces judges by top-level attributes, where Terraform follows the whole path.
func (i *instance) replaces(response *tfprotov5.PlanResourceChangeResponse) bool {
	planned := i.unpack(response.PlannedState)
	return slices.ContainsFunc(response.RequiresReplace, func(path *tftypes.AttributePath) bool {
		name := string(path.Steps()[0].(tftypes.AttributeName))
		return !planned.GetAttr(name).RawEquals(i.value.GetAttr(name))
	})
}

func (i *instance) apply(action string, intent *intent) {
	if (action == "delete" || action == "replace") && !i.change(i.null(), pack(i.null()), intent.private) || action == "delete" {
		return
	}
	if i.value.IsNull() {
		i.private = nil
	}
	if response, ok := i.propose(i.value, intent.config, i.private); ok {
		i.change(intent.config, response.PlannedState, response.PlannedPrivate)
	}
}

func (i *instance) change(config cty.Value, planned *tfprotov5.DynamicValue, private []byte) bool {
	if i.ctx.Err() != nil {
		return i.report([]*tfprotov5.Diagnostic{{Severity: tfprotov5.DiagnosticSeverityError, Summary: "Interrupted"}})
	}
	response := must(i.server.ApplyResourceChange(i.ctx, &tfprotov5.ApplyResourceChangeRequest{
		TypeName: typeOf(i.address), PriorState: pack(i.value), PlannedState: planned, Config: pack(config), PlannedPrivate: private,
	}))
	ok, value := i.report(response.Diagnostics), i.unpack(response.NewState)
	if !value.IsWhollyKnown() {
		panic("the provider left unknown values in the state of " + i.address)
	}
	// An error with no state leaves the object as it was, and one from a create taints it.
	if ok || !value.IsNull() && !config.IsNull() {
		i.Object = Object{value, response.Private, !ok && i.value.IsNull()}
	}
	return ok
}
