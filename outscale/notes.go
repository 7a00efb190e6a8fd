package outscale

import (
	"encoding/json"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

// notesKey is where the notes stand in the JSON object of a resource's private memory.
const notesKey = "outscale"

// notes is what a resource remembers apart from its disks. Fields may be added,
// and none may change its meaning.
type notes struct {
	// Foreign lists the parts that are known not to be the configuration's.
	Foreign []part `json:"foreign,omitempty"`
	// Inherited lists the parts that came with an import or an older state, and may be anyone's.
	Inherited []part `json:"inherited,omitempty"`
	// Imported says that the resource came into state by an import.
	Imported bool `json:"imported,omitempty"`
	// Withheld holds the attributes that an import has left out of state for now.
	Withheld map[string]json.RawMessage `json:"withheld,omitempty"`
}

// notesOf returns the notes as they were before the call.
func notesOf(call *lifecycle.Call) notes {
	if call.Prior.IsNull() {
		return notes{}
	}
	var memory struct {
		Notes *notes `json:"outscale"`
	}
	if json.Unmarshal(call.Memory, &memory) == nil && memory.Notes != nil {
		return *memory.Notes
	}
	// Doubt must neither replace a VM, nor make adoption delete a tag. Any other
	// part in a state without notes was the configuration's at its last apply.
	return notes{Inherited: slices.DeleteFunc(partsOf(call.Prior), func(p part) bool {
		return p.Device == "" && (p.Kind != tagPart || !call.Foreign())
	})}
}

func (n notes) store(call *lifecycle.Call) {
	memory := map[string]json.RawMessage{}
	_ = json.Unmarshal(call.Memory, &memory) // there may be none
	memory[notesKey], _ = json.Marshal(n)    // it holds only strings and lists
	call.Memory, _ = json.Marshal(memory)
}

// noting adds the notes, and what rests on them, to a resource's keeper.
type noting struct{ lifecycle.Keeper }

// Propose implements [lifecycle.Keeper].
func (k noting) Propose(call *lifecycle.Call, proposed cty.Value) cty.Value {
	if !call.Prior.IsNull() {
		proposed = proposeWithheld(call, proposed)
		proposed = proposeLeftAlone(call, proposed)
	}
	return k.Keeper.Propose(call, proposed)
}

// Planned implements [lifecycle.Keeper]. Terraform stores its notes only if the plan has a change.
func (k noting) Planned(call *lifecycle.Call, planned cty.Value, replacing bool) (cty.Value, string) {
	if planned.IsNull() {
		return k.Keeper.Planned(call, planned, replacing)
	}
	n := notesOf(call).undeclared(call)
	planned, replaceFor := k.Keeper.Planned(call, planned, replacing)
	if !replacing && replaceFor == "" {
		n.warn(call)
	}
	n.settleTags().store(call)
	return planned, replaceFor
}

// Settle implements [lifecycle.Keeper].
func (k noting) Settle(call *lifecycle.Call, state cty.Value) cty.Value {
	n := notesOf(call)
	state = k.Keeper.Settle(call, state)
	if call.Importing {
		n = notes{Inherited: partsOf(state), Imported: true}
		state, n.Withheld = withhold(state)
	} else {
		state = n.withOwnTags(call, state)
		n = n.observe(call, state)
	}
	n.store(call)
	return state
}

// noDisks is the keeper of a resource that leaves everything to the SDK.
type noDisks struct{}

func (noDisks) Extend(map[string]*schema.Schema)                        {}
func (noDisks) Hidden() []string                                        { return nil }
func (noDisks) Propose(_ *lifecycle.Call, proposed cty.Value) cty.Value { return proposed }
func (noDisks) Settle(_ *lifecycle.Call, state cty.Value) cty.Value     { return state }
func (noDisks) Confirms(*lifecycle.Call, json.RawMessage) bool          { return true }
func (noDisks) Planned(_ *lifecycle.Call, planned cty.Value, _ bool) (cty.Value, string) {
	return planned, ""
}
