package opennebula

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

// planNICs pairs the configured blocks with the NICs in state, which the SDK does
// by position. A block that keeps its NIC shows its computed values, and any
// other has them unknown. Apply goes by that.
func planNICs(call *lifecycle.Call, planned cty.Value) cty.Value {
	prior, wanted := nicsOf(call.Prior), nicsOf(call.Config)
	ordered := attr.ObjectOf(call.Config).Bool("keep_nic_order")
	kept := pairNICs(prior, wanted, ordered)

	changed := map[*nicKind]bool{}
	for i, n := range wanted {
		changed[n.kind] = changed[n.kind] || kept[i] == nil
	}
	first := attr.ObjectOf(call.Prior).String("ip")
	newFirst := changed[plainNIC] && first == ""
	for i := range prior {
		if n := &prior[i]; !slices.Contains(kept, n) {
			changed[n.kind], newFirst = true, newFirst || n.kind == plainNIC && n.shown["IP"] == first
		}
	}

	for _, kind := range nicKinds {
		if configured := call.Config.GetAttr(kind.block); !configured.IsKnown() {
			planned = withUnknown(planned, kind.block)
			changed[kind], newFirst = true, newFirst || kind == plainNIC
		}
	}
	lists := map[*nicKind][]cty.Value{}
	for i, n := range wanted {
		lists[n.kind] = append(lists[n.kind], n.planned(kept[i], changed[aliasNIC]))
	}
	for _, kind := range nicKinds {
		if planned.GetAttr(kind.block).IsKnown() {
			planned = withElements(planned, kind.block, lists[kind])
		}
	}
	if newFirst {
		planned = withUnknown(planned, slices.Collect(maps.Keys(addresses))...)
	}
	if changed[aliasNIC] && len(elements(planned.GetAttr("template_nic"))) > 0 {
		planned = withUnknown(planned, "template_nic")
	}
	return planned
}

// checkAutomaticNICs refuses to attach a NIC whose network the scheduler is to pick,
// which it does only when it deploys a VM.
func checkAutomaticNICs(call *lifecycle.Call) error {
	if !editsNICs(call) {
		return nil
	}
	wanted := nicsOf(call.Config)
	kept := pairNICs(nicsOf(call.Prior), wanted, attr.ObjectOf(call.Config).Bool("keep_nic_order"))
	for i, n := range wanted {
		if kept[i] == nil && n.asked["NETWORK_MODE"] != "" && n.asked["NETWORK_ID"] == "" {
			return cty.GetAttrPath(plainNIC.block).NewErrorf("nic: this edit attaches a NIC with network_mode_auto, " +
				"and OpenNebula picks a network only when it deploys a VM. Give the block a network_id instead, or undo the edit")
		}
	}
	return nil
}

// pairNICs returns, for each wanted block, the block in state whose NIC it keeps, or nil.
func pairNICs(prior, wanted []nic, ordered bool) []*nic {
	kept := make([]*nic, len(wanted))
	for _, exact := range []bool{true, false} {
		for i, n := range wanted {
			for j := range prior {
				old := &prior[j]
				if kept[i] == nil && old.kind == n.kind && n.value.IsWhollyKnown() && !slices.Contains(kept, old) &&
					(maps.Equal(old.asked, n.asked) || !exact && old.serves(n)) {
					kept[i] = old
				}
			}
		}
	}
	// A block with an unknown value may yet turn out to keep any NIC, and so shift the others.
	for _, kind := range nicKinds {
		open := slices.ContainsFunc(wanted, func(n nic) bool { return n.kind == kind && !n.value.IsWhollyKnown() })
		last, broken := -1, false
		for i, n := range wanted {
			if n.kind != kind {
				continue
			}
			// A new NIC gets the highest id, so all that follow one must be new too.
			broken = broken || ordered && (kept[i] == nil || kept[i].id() < last)
			if broken || open || kept[i] != nil && losesParent(*kept[i], prior, kept) {
				kept[i], broken = nil, ordered
			} else if kept[i] != nil {
				last = kept[i].id()
			}
		}
	}
	return kept
}

// serves reports whether a block only adds arguments that the NIC already meets.
func (n nic) serves(wanted nic) bool {
	for key := range n.asked {
		if wanted.asked[key] == "" || key == groupsKey && wanted.asked[key] != n.asked[key] {
			return false
		}
	}
	return wanted.fits(overlaid(n.shown, n.asked))
}

// losesParent reports whether a block is an alias of a NIC that goes, and so goes with it.
func losesParent(alias nic, prior []nic, kept []*nic) bool {
	for i := range prior {
		if parent := &prior[i]; alias.kind == aliasNIC && parent.kind == plainNIC && parent.id() == alias.shown.Int("PARENT_ID") {
			return !slices.Contains(kept, parent)
		}
	}
	return false
}

// planned returns a configured block as the plan shows it.
func (n nic) planned(kept *nic, aliasesChange bool) cty.Value {
	if !n.value.IsKnown() {
		return n.value
	}
	values := n.value.AsValueMap()
	for name, value := range values {
		switch _, isShown := n.kind.shown[name]; {
		case isShown && (kept == nil || aliasesChange && name == "computed_alias_ids"):
			values[name] = cty.UnknownVal(value.Type())
		case isShown, kept != nil && maps.Equal(kept.asked, n.asked):
			values[name] = kept.value.GetAttr(name)
		case !value.IsNull():
		case name == "network_id":
			values[name] = cty.NumberIntVal(-1)
		case value.Type() == cty.String:
			values[name] = cty.StringVal("")
		case value.Type() == cty.Bool:
			values[name] = cty.False
		default:
			values[name] = cty.ListValEmpty(cty.Number)
		}
	}
	return cty.ObjectVal(values)
}

// updateNICs detaches the NICs that the plan does not keep, and attaches the new
// ones. A new block first takes a NIC that fits it, if it may claim one.
func (m *machine) updateNICs(ctx context.Context) error {
	call := lifecycle.CallOf(ctx)
	wanted := nicsOf(call.Planned)
	for _, old := range slices.Backward(nicsOf(call.Prior)) {
		if isImported(call) || slices.ContainsFunc(wanted, func(n nic) bool { return n.kind == old.kind && n.id() == old.id() }) {
			continue
		}
		if err := m.detachNIC(ctx, old); err != nil {
			return fmt.Errorf("%s %d: %w", old.kind.block, old.id(), err)
		}
	}
	if !slices.ContainsFunc(wanted, func(n nic) bool { return n.id() < 0 }) {
		return nil
	}

	vm, err := m.settle(ctx)
	if err != nil {
		return err
	}
	pool := poolOf(vm)
	for _, kind := range nicKinds {
		pool.takeInherited(call.Prior, kind)
	}
	for _, n := range wanted {
		pool.take(n.kind, n.is)
	}
	for _, n := range wanted {
		if n.id() >= 0 || pool.take(n.kind, func(has api.Vector) bool { return n.fits(has) && n.mayClaim(call, has) }) != nil {
			continue
		}
		marked := api.Attribute{Name: n.kind.name, Vector: overlaid(n.asked, api.Vector{markerKey: "nic"})}
		count := len(m.last.Template.Vectors(n.kind.name))
		err := m.perform(ctx, operation{
			what: "attach a NIC", states: plugStates,
			done: func(vm *api.VM) bool { return len(vm.Template.Vectors(n.kind.name)) > count },
			send: func(ctx context.Context, _ *api.VM) error { return m.conn.AttachNIC(ctx, m.id, marked) },
		})
		if err != nil {
			return fmt.Errorf("new %s: %w", n.kind.block, err)
		}
	}
	return nil
}

// mayClaim reports whether a new block may take a NIC that has no block: one of a new
// or imported VM, one that an interrupted apply attached, or one that the block
// names by an address or a name. Any other is somebody else's.
func (n nic) mayClaim(call *lifecycle.Call, has api.Vector) bool {
	// Where the private state does not tell of an import, its sign is the lack of disk_changes.
	if call.Prior.IsNull() || isImported(call) || call.Prior.GetAttr("disk_changes").IsNull() || has[markerKey] != "" {
		return true
	}
	return slices.ContainsFunc([]string{"NAME", "MAC", "IP", "IP6"}, func(key string) bool {
		return n.asked[key] != "" && nicHas(has, key, n.asked[key])
	})
}

func (m *machine) detachNIC(ctx context.Context, old nic) error {
	return m.perform(ctx, operation{
		what: "detach a NIC", states: plugStates,
		done: func(vm *api.VM) bool { return poolOf(vm).take(old.kind, old.is) == nil },
		send: func(ctx context.Context, _ *api.VM) error { return m.conn.DetachNIC(ctx, m.id, old.id()) },
	})
}
