package openstack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/openstack/internal/api"
)

// planNetworks gives each network block its interface's values, or leaves them open for a new one.
// The SDK's plan is of no use here, since it pairs the blocks by position.
func planNetworks(p *lifecycle.Plan, edit *networkEdit) {
	if editsMode(p.Request) && (edit == nil || !edit.needsNewServer) {
		p.UpdateInPlace("network_mode")
	}
	if edit == nil {
		edit = unchangedNetworks(p)
	}
	storeNetworkIntent(p.Request, edit.detach)
	switch {
	case edit.needsNewServer:
	case !p.Config.Get("network").IsKnown():
		p.SetUnknown("network")
	case edit.leaves(interfacesOf(p.Prior)):
		p.Keep("network")
	default:
		var blocks []cty.Value
		for _, w := range edit.wanted {
			blocks = append(blocks, w.planned())
		}
		p.Planned = p.Planned.WithElements("network", blocks)
	}
}

// unchangedNetworks is the edit of a configuration in which each block repeats the state's.
func unchangedNetworks(p *lifecycle.Plan) *networkEdit {
	edit := &networkEdit{wanted: wantedInterfaces(p.Config)}
	for i, had := range interfacesOf(p.Prior) {
		if i >= len(edit.wanted) {
			edit.spared = append(edit.spared, had)
			continue
		}
		had.access = edit.wanted[i].access
		edit.wanted[i].found, edit.wanted[i].repeated = had, true
	}
	return edit
}

// leaves reports whether state can stay as it is: it shows the blocks in order, and then only spared interfaces.
func (e *networkEdit) leaves(had []networkBlock) bool {
	shown := func(w wantedNIC, before networkBlock) bool {
		now := w.found
		return w.paired() && w.config.Known("access_network") && now.access == before.access &&
			now.MAC == before.MAC && now.Network == before.Network && now.IPv4 == before.IPv4 && now.IPv6 == before.IPv6
	}
	return len(e.wanted)+len(e.spared) == len(had) && slices.EqualFunc(e.wanted, had[:len(e.wanted)], shown)
}

func (w wantedNIC) planned() cty.Value {
	block := attr.ObjectOf(w.found.value()).With("access_network", cty.BoolVal(w.access))
	if !w.config.Known("access_network") {
		block = block.WithUnknown("access_network")
	}
	if w.paired() {
		return block.Value()
	}
	block = block.WithUnknown("mac")
	for _, name := range []string{"uuid", "name", "port", "fixed_ip_v4", "fixed_ip_v6"} {
		block = block.WithUnknown(name)
		if w.config.Given(name) {
			block = block.With(name, w.config.Get(name))
		}
	}
	return block.Value()
}

// novaEdit says in which states Nova can make the edit. It is false for one that takes no call.
func (e *networkEdit) novaEdit() (serverEdit, bool) {
	if e == nil || e.undecided || !e.attaches() && len(e.detach) == 0 {
		return serverEdit{}, false
	}
	states := []string{api.Active, api.Stopped}
	// Nova accepts a detach from a paused server too, but only a running guest gives up its device.
	if len(e.detach) == 0 {
		states = append(states, api.Paused)
	}
	return serverEdit{argument: "network", states: states}, true
}

// finishNetworks checks and previews an edit that is made in place, and plans the attributes that follow from it.
func finishNetworks(p *lifecycle.Plan, edit *networkEdit) error {
	if edit != nil {
		if err := checkNetworks(edit.wanted); err != nil {
			return invalid("network", err)
		}
		previewNetworks(p, edit)
	}
	if !p.Changed("network") {
		return nil
	}
	p.SetUnknown("updated")
	planAccessAddress(p, "access_ip_v4", "fixed_ip_v4")
	planAccessAddress(p, "access_ip_v6", "fixed_ip_v6")
	had, planned := interfacesOf(p.Prior), interfacesOf(p.Planned)
	isNew := func(n networkBlock) bool { return !hasMAC(had, n.MAC) }
	// Without the argument, state shows whichever groups the ports have.
	if !p.Config.Given("security_groups") &&
		(len(planned) != len(had) || slices.ContainsFunc(planned, isNew) || !p.Planned.Known("network")) {
		p.SetUnknown("security_groups")
	}
	return nil
}

// planAccessAddress follows [accessAddresses], so that an address which stays is known to what uses it.
func planAccessAddress(p *lifecycle.Plan, name, fromBlock string) {
	chosen := cty.StringVal("")
	for _, block := range p.Planned.Blocks("network") {
		address := block.Get(fromBlock)
		switch {
		case address.IsKnown() && block.String(fromBlock) == "":
		case !block.Known("access_network"):
			chosen = cty.UnknownVal(cty.String)
		case block.Bool("access_network"), chosen.RawEquals(cty.StringVal("")):
			chosen = address
			if !block.Known("mac") {
				chosen = cty.UnknownVal(cty.String) // Neutron may spell it otherwise
			}
		}
	}
	// Where no block has an address, the attribute is the server's own setting.
	fallsBack := chosen.RawEquals(cty.StringVal(""))
	switch {
	case !p.Planned.Get("network").IsKnown(), fallsBack && p.Prior.String(name) != "":
		p.SetUnknown(name)
	case !fallsBack:
		p.Set(name, chosen)
	}
}

func previewNetworks(p *lifecycle.Plan, edit *networkEdit) {
	var lines []string
	had := interfacesOf(p.Prior)
	for i, w := range edit.wanted {
		switch {
		case !w.paired() && edit.undecided:
			lines = append(lines, fmt.Sprintf("network[%d] is attached, unless the server turns out to have it.", i))
		case !w.paired():
			lines = append(lines, fmt.Sprintf("network[%d] is attached.", i))
		case !hasMAC(had, w.found.MAC):
			lines = append(lines, fmt.Sprintf("network[%d] takes %s, which is attached already.", i, w.found))
		}
	}
	for _, n := range edit.detach {
		line := fmt.Sprintf("The server loses %s", n)
		if edit.undecided {
			line += ", unless a block turns out to describe it"
		}
		lines = append(lines, line+". Nova deletes that port if it made it.")
	}
	if edit.doubtful || p.Changed("network") {
		for _, n := range edit.spared {
			lines = append(lines, fmt.Sprintf("The import found %s. It may be another tool's, and stays.", n))
		}
	}
	if len(lines) > 0 {
		p.Warn("Network plan", strings.Join(lines, "\n"))
	}
}
