package opennebula

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// nicKind is one of the two kinds of block, nic and nic_alias.
type nicKind struct {
	block, name string
	// texts lists the arguments that are strings.
	texts    []string
	computed attributes
}

var (
	leaseTexts = strings.Fields("name ip ip6 ip6_ula ip6_global ip6_link mac gateway dns")
	plainNIC   = &nicKind{
		block: "nic",
		name:  "NIC",
		texts: slices.Concat(leaseTexts, []string{
			"model", "method", "virtio_queues", "physical_device", "sched_requirements", "sched_rank",
		}),
		computed: nicAttributes(),
	}
	aliasNIC = &nicKind{
		block:    "nic_alias",
		name:     "NIC_ALIAS",
		texts:    slices.Concat(leaseTexts, []string{"parent", "network"}),
		computed: aliasAttributes(),
	}
	nicKinds = []*nicKind{plainNIC, aliasNIC}
)

// nicKey returns oned's key for an argument or a computed attribute.
func nicKey(attribute string) string {
	attribute = strings.TrimPrefix(attribute, "computed_")
	if attribute == "physical_device" {
		return "PHYDEV"
	}
	return strings.ToUpper(attribute)
}

const groupsKey = "SECURITY_GROUPS"

// nic is one block of either kind.
type nic struct {
	kind  *nicKind
	block attr.Object
	// arguments holds those that are set, and computed the attributes that are known,
	// both under oned's keys.
	arguments, computed api.Vector
}

// nicsOf returns a resource's NICs and then its aliases.
func nicsOf(resource attr.Object) (nics []nic) {
	for _, kind := range nicKinds {
		for _, block := range resource.Blocks(kind.block) {
			nics = append(nics, kind.expand(block))
		}
	}
	return nics
}

func (k *nicKind) expand(block attr.Object) nic {
	n := nic{kind: k, block: block, arguments: api.Vector{}, computed: api.Vector{}}
	for _, name := range k.texts {
		n.arguments[nicKey(name)] = block.String(name)
	}
	if id := block.Int("network_id"); block.IsSet("network_id") && id >= 0 {
		n.arguments["NETWORK_ID"] = strconv.Itoa(id)
	}
	if k == plainNIC && block.Bool("network_mode_auto") {
		n.arguments["NETWORK_MODE"] = "auto"
	}
	n.arguments[groupsKey] = nicText(block.Get("security_groups"))
	for name := range k.computed {
		n.computed[nicKey(name)] = nicText(block.Get(name))
	}
	maps.DeleteFunc(n.arguments, func(_, text string) bool { return text == "" })
	return n
}

// nicText gives a string, a number or a list of numbers in oned's form.
func nicText(value cty.Value) string {
	switch {
	case value.IsNull() || !value.IsWhollyKnown():
		return ""
	case value.Type() == cty.String:
		return value.AsString()
	case value.Type() == cty.Number:
		return value.AsBigFloat().Text('f', 0)
	}
	var texts []string
	for _, element := range value.AsValueSlice() {
		texts = append(texts, nicText(element))
	}
	return strings.Join(texts, ",")
}

func (n nic) attribute() api.Attribute { return api.Attribute{Name: n.kind.name, Vector: n.arguments} }

// known reports whether the block has no unknown value.
func (n nic) known() bool { return n.block.Value().IsWhollyKnown() }

func (n nic) id() int { return n.computed.Int("NIC_ID") }

// is reports whether has is the NIC that the block showed. oned reuses ids, and a
// state that upstream left after a failure shows id 0 for a NIC that never was.
// One from before v1.5.0 has no name, and a NIC that waits for a network no MAC.
func (n nic) is(has api.Vector) bool {
	name, mac := n.computed["NAME"], n.computed["MAC"]
	sameName := name == has["NAME"] || name == "" && mac != ""
	sameMAC := mac == "" || mac == has["MAC"]
	return n.id() == has.Int("NIC_ID") && sameName && sameMAC
}

// fits reports whether a NIC has all that the block asks for.
func (n nic) fits(has api.Vector) bool {
	for key, value := range n.arguments {
		if !nicHas(has, key, value) {
			return false
		}
	}
	return true
}

func nicHas(has api.Vector, key, value string) bool {
	switch key {
	case groupsKey:
		// The network adds groups of its own.
		groups := groupIDs(has[key])
		missing := func(id int) bool { return id != 0 && !slices.Contains(groups, id) }
		return !slices.ContainsFunc(groupIDs(value), missing)
	case "MAC", "NETWORK_MODE":
		return strings.EqualFold(has[key], value)
	default:
		return api.SameText(has[key], value)
	}
}

func groupIDs(text string) (ids []int) {
	for field := range strings.SplitSeq(text, ",") {
		if id, err := strconv.Atoi(strings.TrimSpace(field)); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// nicPool holds the NICs and aliases of a VM that nothing has taken yet.
type nicPool struct{ free api.Template }

func poolOf(vm *api.VM) *nicPool {
	free := vm.Template.Named(plainNIC.name, aliasNIC.name)
	slices.SortStableFunc(free, func(a, b api.Attribute) int { return a.Vector.Int("NIC_ID") - b.Vector.Int("NIC_ID") })
	return &nicPool{free}
}

// take returns the first free one of that kind that matches, or nil.
func (p *nicPool) take(kind *nicKind, matches func(api.Vector) bool) api.Vector {
	for i, a := range p.free {
		if a.Name == kind.name && matches(a.Vector) {
			p.free = slices.Delete(p.free, i, i+1)
			return a.Vector
		}
	}
	return nil
}

// takeInherited takes those that template_nic or template_nic_alias lists.
func (p *nicPool) takeInherited(prior attr.Object, kind *nicKind) (found []api.Vector) {
	for _, entry := range prior.Blocks("template_" + kind.block) {
		listed := nic{computed: api.Vector{}}
		for _, name := range []string{"nic_id", "computed_name", "computed_mac"} {
			listed.computed[nicKey(name)] = nicText(entry.Get(name))
		}
		if has := p.take(kind, listed.is); has != nil {
			found = append(found, has)
		}
	}
	return found
}
