package opennebula

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// fixedKeyEdit is a new value for a key that oned takes only when it makes a VM.
type fixedKeyEdit struct {
	vector, key, value string
	// refusal is the plan's error, unless the VM has the value already.
	refusal error
}

// fixedKeyEdits lists such edits in the blocks, and in the edited vectors that a template_section gives.
func fixedKeyEdits(p *lifecycle.Plan, edited []string) []fixedKeyEdit {
	var edits []fixedKeyEdit
	for _, s := range sections {
		edits = append(edits, s.fixedKeyEdits(p)...)
	}
	custom := customAttributes(p.Config, nil)
	for _, name := range edited {
		updatable, wanted := updatableKeys[name], custom.Vector(name)
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if updatable == "" || slices.Contains(strings.Fields(updatable), key) {
				continue
			}
			refusal := fmt.Errorf("OpenNebula takes %s/%s only when it makes a VM. %s", name, key, remakeVM)
			edits = append(edits, fixedKeyEdit{vector: name, key: key, value: wanted[key], refusal: refusal})
		}
	}
	return edits
}

func (s section) fixedKeyEdits(p *lifecycle.Plan) []fixedKeyEdit {
	prior, planned := p.Prior.Block(s.block), p.Planned.Block(s.block)
	if planned.IsNull() {
		return nil
	}
	wanted := s.expand(p.Config)
	var edits []fixedKeyEdit
	for _, name := range s.fixed {
		if !planned.Known(name) || attr.Same(prior.Get(name), planned.Get(name)) {
			continue
		}
		key := strings.ToUpper(name)
		path := cty.GetAttrPath(s.block).IndexInt(0).GetAttr(name)
		refusal := path.NewErrorf("%s.%s: OpenNebula takes it only when it makes a VM. %s", s.block, name, remakeVM)
		edits = append(edits, fixedKeyEdit{vector: s.name, key: key, value: wanted[key], refusal: refusal})
	}
	return edits
}

func checkFixedKeys(edits []fixedKeyEdit, vm *api.VM) error {
	if vm == nil {
		return nil
	}
	for _, edit := range edits {
		if !meets(sectionOf(vm, edit.vector), edit.key, edit.value) {
			return edit.refusal
		}
	}
	return nil
}
