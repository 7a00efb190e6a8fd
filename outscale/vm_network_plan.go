package outscale

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
)

// planGroups sees the VM's groups as those given by id and by name together, and
// those that are left alone. Names that are not edited take no group away.
func planGroups(p *lifecycle.Plan) {
	const idsArgument, namesArgument = "security_group_ids", "security_group_names"
	ids := p.Config.Strings(idsArgument)
	named := namedGroups(p.Config, p.Prior)
	others := groupsAmong(plannedOwnership(p).all())
	noIDs := p.Config.Known(idsArgument) && len(ids) == 0

	allFound := p.Config.Known(idsArgument, namesArgument) && len(named) == len(p.Config.Strings(namesArgument))
	noneGiven := len(ids) == 0 && len(named) == 0
	same := sameSet(slices.Concat(ids, named, others), column(p.Prior, "security_groups", "security_group_id"))
	if allFound && (noneGiven || same || noIDs && !p.Changed(namesArgument)) {
		p.Keep(idsArgument)
		return
	}

	p.SetUnknown("security_groups")
	if noIDs || !p.Config.Known(idsArgument) {
		p.SetUnknown(idsArgument)
		return
	}
	p.Set(idsArgument, cty.SetVal(stringValues(slices.Concat(ids, others))))
}

// planNetwork plans the interfaces, and a new VM where the first one cannot be made what the configuration says.
func planNetwork(p *lifecycle.Plan) (edits []nicEdit, err error) {
	delete(p.Private, nicEditsKey)
	replacedBy := networkReplacedBy(p.Config, p.Prior)
	for _, name := range replacedBy {
		p.Set(name, p.Config.Get(name))
		p.RequireReplace(name)
	}
	if len(replacedBy) > 0 {
		return nil, nil
	}
	edits, err = planNICs(p)
	if !slices.ContainsFunc(edits, nicEdit.changesFirstGroups) && p.Changed("security_groups") {
		planFirstNIC(p, "security_groups", "security_group_ids")
	}
	if p.Changed("is_source_dest_checked") {
		planFirstNIC(p, "is_source_dest_checked")
	}
	return edits, err
}

// networkReplacedBy names the arguments that ask for another first interface or primary address, or may turn out to.
func networkReplacedBy(config, prior attr.Object) (names []string) {
	for _, name := range nicAttributes {
		if !unset(config, name) && !keepsFirstNIC(config, prior, name) {
			names = append(names, name)
		}
	}
	if !keepsPrimaryAddress(config, prior) {
		names = append(names, "private_ips")
	}
	return names
}

func firstNIC(vm attr.Object, attribute string) (attr.Object, bool) {
	for _, nic := range vm.Blocks(attribute) {
		if nic.IsSet("device_number") && nic.Int("device_number") == 0 {
			return nic, true
		}
	}
	return attr.Object{}, false
}

func keepsFirstNIC(config, prior attr.Object, attribute string) bool {
	wanted, given := firstNIC(config, attribute)
	has, inNet := firstNIC(prior, "nics")
	return given && inNet && wanted.Known("nic_id", "subnet_id", "private_ips") &&
		canBecome(expandNIC(wanted), expandNIC(has))
}

// keepsPrimaryAddress reports whether private_ips only writes down addresses that the VM
// has, as after an import, or adds secondary ones to the primary.
func keepsPrimaryAddress(config, prior attr.Object) bool {
	const name = "private_ips"
	// A list of unknown length may turn out as empty as the one in state.
	mayStayEmpty := !config.Get(name).IsKnown() && len(prior.Elements(name)) == 0
	if attr.Same(config.Get(name), prior.Get(name)) || mayStayEmpty {
		return true
	}
	wanted, primary := config.Strings(name), prior.String("private_ip")
	has := append(column(prior.Block("primary_nic"), name, "private_ip"), primary)
	addsSecondary := slices.Contains(wanted, primary) && prior.String("net_id") != ""
	return config.Known(name) && (addsSecondary || len(except(wanted, has)) == 0)
}

// checkSuccessorsNICs refuses a replacement whose delete takes away, or holds on to, what the new VM needs.
func checkSuccessorsNICs(p *lifecycle.Plan) error {
	var ids []string
	addresses := p.Config.Strings("private_ips")
	for _, block := range slices.Concat(p.Config.Blocks("primary_nic"), p.Config.Blocks("nics")) {
		// A block with a MAC address is one that ignore_changes has copied from state. No new VM is made from it.
		if block.String("mac_address") == "" {
			ids = append(ids, block.String("nic_id"))
			addresses = append(addresses, addressesOf(expandNIC(block))...)
		}
	}
	for _, old := range expandNICs(p.Prior, "nics") {
		id, dies := old.GetNicId(), old.GetDeleteOnVmDeletion()
		held := except(addresses, except(addresses, addressesOf(old)))
		switch named := slices.Contains(ids, id); {
		case named && dies:
			return errorAt("nics",
				"the new VM needs the network interface %s, which would be deleted with the old VM; "+
					"first apply delete_on_vm_deletion = false for it alone, and then replace the VM", id)
		case !named && !dies && len(held) > 0:
			return errorAt("nics", "the new VM needs the address %s, which stays with the network interface %s when "+
				"the old VM is deleted; name that interface in nic_id, or first apply delete_on_vm_deletion = true "+
				"for it by itself", held[0], id)
		}
	}
	return nil
}

// successorKey passes the objection of [checkSuccessorsNICs] from the plan of an update to the plan
// of a new VM, which follows only if -replace or replace_triggered_by makes it a replacement.
const successorKey = request.KeyPrefix + "_outscale_successor"

func noteSuccessorsNICs(p *lifecycle.Plan) {
	if err := checkSuccessorsNICs(p); err != nil {
		p.Private.Store(successorKey, err.Error())
	}
}

func recallSuccessorsNICs(p *lifecycle.Plan) error {
	var objection string
	if p.Private.Load(successorKey, &objection) {
		return errorAt("nics", "%s", objection)
	}
	return nil
}

// reportNetwork reports what an update's network lacks. That is an error where the update gives up an interface.
func reportNetwork(p *lifecycle.Plan, facts *vmFacts, edits []nicEdit) error {
	found := facts.network
	for _, taken := range facts.takenNICs {
		found.missing = append(found.missing, taken.finding)
	}
	if len(found.missing) > 0 && slices.ContainsFunc(edits, nicEdit.unplugs) {
		return found.missing[0].at.NewErrorf("%s, and no interface is unplugged for an edit that is bound to fail; if "+
			"another resource makes it, refer to that resource's attribute", found.missing[0].text)
	}
	return found.report(p)
}

// planFirstNIC makes unknown what the first interface shares with the VM.
func planFirstNIC(p *lifecycle.Plan, unknown ...string) {
	for _, attribute := range nicAttributes {
		nics := p.Planned.Blocks(attribute)
		first := slices.IndexFunc(nics, func(nic attr.Object) bool { return nic.Int("device_number") == 0 })
		if first >= 0 {
			nics[first] = nics[first].WithUnknown(unknown...)
			p.Planned = p.Planned.WithBlocks(attribute, nics)
		}
	}
}
