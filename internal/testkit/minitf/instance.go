package minitf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// instance is one resource in one run.
type instance struct {
	*run
	Object
	address string
	schema  resourceSchema
}

// change is the plan of one resource. Its action is empty if there is nothing to do.
type change struct {
	action       string
	planned      cty.Value
	private      []byte
	replacePaths []string
}

func pack(value cty.Value) *tfprotov5.DynamicValue {
	return &tfprotov5.DynamicValue{MsgPack: must(msgpack.Marshal(value, value.Type()))}
}

func (i *instance) unpack(wire *tfprotov5.DynamicValue) cty.Value {
	if wire == nil {
		return i.null()
	}
	return must(msgpack.Unmarshal(wire.MsgPack, i.schema.object))
}

func (i *instance) null() cty.Value { return cty.NullVal(i.schema.object) }

func (i *instance) validate(config cty.Value) bool {
	response := must(i.server.ValidateResourceTypeConfig(i.ctx, &tfprotov5.ValidateResourceTypeConfigRequest{
		TypeName: typeOf(i.address), Config: pack(config),
		ClientCapabilities: &tfprotov5.ValidateResourceTypeConfigClientCapabilities{WriteOnlyAttributesAllowed: true},
	}))
	return i.report(response.Diagnostics)
}

func (i *instance) refresh() bool {
	if i.value.IsNull() {
		return true
	}
	response := must(i.server.ReadResource(i.ctx, &tfprotov5.ReadResourceRequest{
		TypeName: typeOf(i.address), CurrentState: pack(i.value), Private: i.private,
	}))
	if !i.report(response.Diagnostics) {
		return false
	}
	i.value, i.private = i.unpack(response.NewState), response.Private
	return true
}

func (i *instance) importFrom(id string) {
	request := &tfprotov5.ImportResourceStateRequest{TypeName: typeOf(i.address), ID: id}
	response := must(i.server.ImportResourceState(i.ctx, request))
	if !i.report(response.Diagnostics) {
		return
	}
	imported := response.ImportedResources[0]
	i.Object = Object{value: i.unpack(imported.State), private: imported.Private}
	if !i.refresh() {
		i.value = i.null()
	} else if i.value.IsNull() {
		i.fail("Cannot import non-existent remote object", i.address)
	}
}

// plan refreshes and plans a resource, whose configuration is nil if it has none.
func (i *instance) plan(config *resourceConfig) (change, bool) {
	if config != nil && !i.validate(config.atPlan) || !i.refresh() {
		return change{}, false
	}
	switch {
	case config == nil && i.value.IsNull():
		return change{}, true
	case config == nil:
		return i.planFrom("delete", i.value, i.null(), i.private)
	case i.value.IsNull():
		return i.planFrom("create", i.null(), config.atPlan, nil)
	case i.Tainted:
		return i.planFrom("replace", i.null(), config.atPlan, nil)
	default:
		return i.planEdit(config.atPlan, config.ignored)
	}
}

func (i *instance) ask(prior, config cty.Value, private []byte) (*tfprotov5.PlanResourceChangeResponse, bool) {
	response := must(i.server.PlanResourceChange(i.ctx, &tfprotov5.PlanResourceChangeRequest{
		TypeName: typeOf(i.address), PriorState: pack(prior), Config: pack(config),
		ProposedNewState: pack(propose(i.schema.block, prior, config)), PriorPrivate: private,
	}))
	return response, i.report(response.Diagnostics)
}

// planFrom plans an action that is already decided.
func (i *instance) planFrom(action string, prior, config cty.Value, private []byte) (change, bool) {
	response, ok := i.ask(prior, config, private)
	return change{action: action, planned: i.unpack(response.PlannedState), private: response.PlannedPrivate}, ok
}

func (i *instance) planEdit(config cty.Value, ignored ignoreChanges) (change, bool) {
	response, ok := i.ask(i.value, ignored.inConfig(i.schema.block, i.value, config), i.private)
	if !ok {
		return change{}, false
	}
	planned := ignored.restore(i.value, i.unpack(response.PlannedState))
	var replacePaths []string
	for _, path := range response.RequiresReplace {
		differs, exists := differsAt(path, i.value, planned)
		if !exists {
			detail := fmt.Sprintf("%s requires replacement for the non-existent attribute path %s.", i.address, path)
			return change{}, i.fail("Provider produced invalid plan", detail)
		}
		if differs {
			replacePaths = append(replacePaths, path.String())
		}
	}
	switch {
	case planned.IsWhollyKnown() && planned.RawEquals(i.value):
		return change{planned: planned}, true
	case len(replacePaths) > 0:
		// A new object ignores nothing.
		replacement, ok := i.planFrom("replace", i.null(), config, response.PlannedPrivate)
		replacement.replacePaths = replacePaths
		return replacement, ok
	default:
		return change{action: "update", planned: planned, private: response.PlannedPrivate}, true
	}
}

// differsAt takes a path that one side lacks for a null there.
func differsAt(wire *tftypes.AttributePath, prior, planned cty.Value) (differs, exists bool) {
	var path cty.Path
	for _, step := range wire.Steps() {
		switch step := step.(type) {
		case tftypes.AttributeName:
			path = path.GetAttr(string(step))
		case tftypes.ElementKeyInt:
			path = path.IndexInt(int(step))
		case tftypes.ElementKeyString:
			path = path.IndexString(string(step))
		}
	}
	before, notBefore := hcl.ApplyPath(prior, path, nil)
	after, notAfter := hcl.ApplyPath(planned, path, nil)
	switch {
	case notBefore.HasErrors() && notAfter.HasErrors():
		return false, false
	case notBefore.HasErrors():
		return !after.IsNull(), true
	case notAfter.HasErrors():
		return !before.IsNull(), true
	default:
		return !after.RawEquals(before), true
	}
}

// apply plans again with every value known, and takes that plan if it agrees with the saved one.
func (i *instance) apply(saved change, config *resourceConfig) {
	if saved.action == "delete" || saved.action == "replace" {
		deleted := i.send(i.null(), change{planned: i.null(), private: saved.private})
		if !deleted || saved.action == "delete" {
			return
		}
	}
	known := config.atPlan
	if !known.IsWhollyKnown() {
		known = i.schema.decode(config.arguments, applyScope)
		if !i.validate(known) {
			return
		}
	}
	var final change
	var ok bool
	if saved.action == "update" {
		final, ok = i.planEdit(known, config.ignored)
	} else {
		final, ok = i.planFrom(saved.action, i.null(), known, nil)
	}
	if ok && i.consistent(saved, final) && final.action != "" {
		// The provider gets the configuration as it is written, whatever the plan ignored.
		i.send(known, final)
	}
}

func (i *instance) consistent(saved, final change) bool {
	found := inconsistentBlock(i.schema.block, i.address, saved.planned, final.planned)
	if final.action != saved.action && final.action != "" {
		found = []string{fmt.Sprintf("%s changed the planned action from %s to %s",
			i.address, saved.action, final.action)}
	}
	if len(found) == 0 {
		return true
	}
	slices.Sort(found)
	return i.fail("Provider produced inconsistent final plan", strings.Join(found, "\n"))
}

func (i *instance) send(config cty.Value, c change) bool {
	if i.ctx.Err() != nil {
		return i.fail("Interrupted", "")
	}
	response := must(i.server.ApplyResourceChange(i.ctx, &tfprotov5.ApplyResourceChangeRequest{
		TypeName: typeOf(i.address), PriorState: pack(i.value), Config: pack(config),
		PlannedState: pack(c.planned), PlannedPrivate: c.private,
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
