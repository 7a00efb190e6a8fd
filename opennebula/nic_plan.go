package opennebula

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

func checkNICs(config attr.Object) error {
	for _, kind := range nicKinds {
		alternative := "network_mode_auto"
		if kind == aliasNIC {
			alternative = "network"
		}
		for i, block := range config.Blocks(kind.block) {
			n := kind.expand(block)
			hasNetwork := cmp.Or(n.arguments["NETWORK_ID"], n.arguments["NETWORK"], n.arguments["NETWORK_MODE"]) != ""
			if n.known() && !hasNetwork {
				path := cty.GetAttrPath(kind.block).IndexInt(i)
				return path.NewErrorf("%s[%d] needs network_id or %s", kind.block, i, alternative)
			}
		}
	}
	return nil
}

// checkAutomaticNICs refuses to attach a NIC whose network the scheduler is to pick,
// which it does only when it deploys a VM.
func checkAutomaticNICs(p *lifecycle.Plan) error {
	if !editsNICs(p) {
		return nil
	}
	wanted := nicsOf(p.Config)
	kept := pairNICs(nicsOf(p.Prior), wanted, p.Config.Bool("keep_nic_order"))
	for i, n := range wanted {
		if kept[i] == nil && n.arguments["NETWORK_MODE"] != "" && n.arguments["NETWORK_ID"] == "" {
			return cty.GetAttrPath(plainNIC.block).NewErrorf("nic: this edit attaches a NIC with network_mode_auto, " +
				"and OpenNebula picks a network only when it deploys a VM. " +
				"Give the block a network_id instead, or undo the edit")
		}
	}
	return nil
}

// warnOfDetaches names the NICs that an update takes from the VM.
func warnOfDetaches(p *lifecycle.Plan) {
	if !editsNICs(p) {
		return
	}
	prior := nicsOf(p.Prior)
	kept := pairNICs(prior, nicsOf(p.Config), p.Config.Bool("keep_nic_order"))
	var lines []string
	for i, old := range prior {
		if !slices.Contains(kept, &prior[i]) {
			address := cmp.Or(old.computed["IP"], old.computed["MAC"])
			lines = append(lines, fmt.Sprintf("The VM loses its %s %d at %s.", old.kind.name, old.id(), address))
		}
	}
	if len(lines) > 0 && slices.Contains(kept, nil) {
		lines = append(lines, "New and edited blocks are attached after that.")
	}
	if len(lines) > 0 {
		p.Warn("Network plan", strings.Join(lines, "\n"))
	}
}

// planNICs pairs the configured blocks with the NICs in state, which the SDK does
// by position. A block that keeps its NIC shows its computed values, and any
// other has them unknown. Apply goes by that.
func planNICs(p *lifecycle.Plan) {
	prior, wanted := nicsOf(p.Prior), nicsOf(p.Config)
	kept := pairNICs(prior, wanted, p.Config.Bool("keep_nic_order"))

	changed := map[*nicKind]bool{}
	for i, n := range wanted {
		if kept[i] == nil {
			changed[n.kind] = true
		}
	}
	address := p.Prior.String("ip")
	firstChanges := changed[plainNIC] && address == ""
	for i, old := range prior {
		if slices.Contains(kept, &prior[i]) {
			continue
		}
		changed[old.kind] = true
		if old.kind == plainNIC && old.computed["IP"] == address {
			firstChanges = true
		}
	}
	aliasesChange := changed[aliasNIC] || !p.Config.Get(aliasNIC.block).IsKnown()

	blocks := map[*nicKind][]attr.Object{}
	for i, n := range wanted {
		blocks[n.kind] = append(blocks[n.kind], n.planned(kept[i], aliasesChange))
	}
	for _, kind := range nicKinds {
		if !p.Config.Get(kind.block).IsKnown() {
			p.SetUnknown(kind.block)
		} else if p.Planned.Get(kind.block).IsKnown() {
			p.Planned = p.Planned.WithBlocks(kind.block, blocks[kind])
		}
	}
	if firstChanges || !p.Config.Get(plainNIC.block).IsKnown() {
		p.SetUnknown(addressNames()...)
	}
	if aliasesChange && len(p.Planned.Blocks("template_nic")) > 0 {
		p.SetUnknown("template_nic")
	}
}

// planned returns a configured block as the plan shows it.
func (n nic) planned(kept *nic, aliasesChange bool) attr.Object {
	if !n.block.Value().IsKnown() {
		return n.block
	}
	unedited := kept != nil && maps.Equal(kept.arguments, n.arguments)
	values := n.block.Value().AsValueMap()
	for name, value := range values {
		_, computed := n.kind.computed[name]
		stale := kept == nil || aliasesChange && name == "computed_alias_ids" ||
			name == "computed_security_groups" && !kept.sameGroups(n)
		switch {
		case computed && stale:
			values[name] = cty.UnknownVal(value.Type())
		case computed || unedited:
			values[name] = kept.block.Get(name)
		case value.IsNull() && name == "network_id":
			values[name] = cty.NumberIntVal(-1)
		case value.IsNull():
			values[name] = attr.Zero(value.Type())
		}
	}
	return n.block.WithAll(values)
}

// pairNICs returns, for each wanted block, the block in state whose NIC it keeps, or nil.
func pairNICs(prior, wanted []nic, ordered bool) []*nic {
	kept := make([]*nic, len(wanted))
	pair := func(matches func(old, n nic) bool) {
		for i, n := range wanted {
			for j, old := range prior {
				free := kept[i] == nil && !slices.Contains(kept, &prior[j])
				if free && old.kind == n.kind && n.known() && matches(old, n) {
					kept[i] = &prior[j]
				}
			}
		}
	}
	pair(func(old, n nic) bool { return maps.Equal(old.arguments, n.arguments) })
	pair(nic.serves)
	pair(func(old, n nic) bool { return old.withoutGroups().serves(n.withoutGroups()) })

	for _, kind := range nicKinds {
		// A block with an unknown value may yet turn out to keep any NIC, and so shift the others.
		undecided := slices.ContainsFunc(wanted, func(n nic) bool { return n.kind == kind && !n.known() })
		lastID, afterNew := -1, false
		for i, n := range wanted {
			if n.kind != kind {
				continue
			}
			isNew := kept[i] == nil || undecided || losesParent(*kept[i], prior, kept)
			// A new NIC gets the highest id, so all that follow one must be new too.
			if isNew || ordered && (afterNew || kept[i].id() < lastID) {
				kept[i] = nil
				afterNew = true
				continue
			}
			lastID = kept[i].id()
		}
	}
	return kept
}

// serves reports whether a block only adds arguments that the NIC already meets.
func (n nic) serves(wanted nic) bool {
	for key := range n.arguments {
		if wanted.arguments[key] == "" || key == groupsKey && wanted.arguments[key] != n.arguments[key] {
			return false
		}
	}
	return wanted.fits(overlaid(n.computed, n.arguments))
}

// losesParent reports whether a block is an alias of a NIC that goes, and so goes with it.
func losesParent(alias nic, prior []nic, kept []*nic) bool {
	for i := range prior {
		parent := &prior[i]
		if alias.kind == aliasNIC && parent.kind == plainNIC && parent.id() == alias.computed.Int("PARENT_ID") {
			return !slices.Contains(kept, parent)
		}
	}
	return false
}
