package outscale

import (
	"slices"
	"strconv"

	"github.com/hashicorp/go-cty/cty"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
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
	var planned []cty.Value
	for _, id := range slices.Concat(ids, others) {
		planned = append(planned, cty.StringVal(id))
	}
	p.Set(idsArgument, cty.SetVal(planned))
}

// planPrivateIPs replaces the VM only for an address that it lacks, and so not
// for writing down, as after an import, those that it has.
func planPrivateIPs(p *lifecycle.Plan) {
	const name = "private_ips"
	// A list of unknown length may turn out as empty as the one in state.
	mayStayEmpty := !p.Config.Get(name).IsKnown() && len(p.Prior.Elements(name)) == 0
	if !p.Changed(name) || mayStayEmpty {
		return
	}
	has := column(p.Prior.Block("primary_nic"), name, "private_ip")
	has = append(has, p.Prior.String("private_ip"))
	lacks := func(address string) bool { return !slices.Contains(has, address) }
	if !p.Config.Known(name) || slices.ContainsFunc(p.Config.Strings(name), lacks) {
		p.RequireReplace(name)
	}
}

// planNICs replaces the VM if its interfaces are not as the configuration says.
func planNICs(p *lifecycle.Plan) {
	for _, name := range nicAttributes {
		if !p.Config.Known(name) || !describes(expandNICs(p.Config, name), ownNICs(p, name)) {
			p.Set(name, p.Config.Get(name))
			p.RequireReplace(name)
			return
		}
		planFirstNIC(p, name)
	}
}

// ownNICs returns the interfaces in state without those, and the groups, that are left alone.
func ownNICs(p *lifecycle.Plan, attribute string) (own []osc.NicForVmCreation) {
	others := plannedOwnership(p).all()
	for _, nic := range expandNICs(p.Prior, attribute) {
		device := strconv.Itoa(int(nic.GetDeviceNumber()))
		nic.SetSecurityGroupIds(slices.DeleteFunc(nic.GetSecurityGroupIds(), func(id string) bool {
			return slices.Contains(others, attachment{Kind: groupKind, Name: id, Device: device})
		}))
		if !slices.Contains(others, attachment{Kind: nicKind, Device: device}) {
			own = append(own, nic)
		}
	}
	return own
}

// describes reports whether the interfaces have all that the configured ones ask for.
func describes(wanted, has []osc.NicForVmCreation) bool {
	if len(wanted) > 0 && len(wanted) != len(has) {
		return false
	}
	return !slices.ContainsFunc(wanted, func(w osc.NicForVmCreation) bool {
		return !slices.ContainsFunc(has, func(h osc.NicForVmCreation) bool { return describesNIC(w, h) })
	})
}

func describesNIC(wanted, has osc.NicForVmCreation) bool {
	for _, ip := range wanted.GetPrivateIps() {
		if !hasAddress(has, ip) {
			return false
		}
	}
	return wanted.GetDeviceNumber() == has.GetDeviceNumber() &&
		agrees(wanted.NicId, has.GetNicId()) &&
		agrees(wanted.SubnetId, has.GetSubnetId()) &&
		agrees(wanted.Description, has.GetDescription()) &&
		agrees(wanted.DeleteOnVmDeletion, has.GetDeleteOnVmDeletion()) &&
		agrees(wanted.SecondaryPrivateIpCount, int32(len(has.GetPrivateIps())-1)) &&
		(wanted.SecurityGroupIds == nil || sameSet(wanted.GetSecurityGroupIds(), has.GetSecurityGroupIds()))
}

func hasAddress(nic osc.NicForVmCreation, wanted osc.PrivateIpLight) bool {
	return slices.ContainsFunc(nic.GetPrivateIps(), func(ip osc.PrivateIpLight) bool {
		return agrees(wanted.PrivateIp, ip.GetPrivateIp()) && (!wanted.GetIsPrimary() || ip.GetIsPrimary())
	})
}

func agrees[T comparable](wanted *T, has T) bool { return wanted == nil || *wanted == has }

// planFirstNIC makes unknown what the first interface shares with the VM, where the plan changes that.
func planFirstNIC(p *lifecycle.Plan, attribute string) {
	var unknown []string
	if p.Changed("security_groups") {
		unknown = append(unknown, "security_groups", "security_group_ids")
	}
	if p.Changed("is_source_dest_checked") {
		unknown = append(unknown, "is_source_dest_checked")
	}
	nics := p.Prior.Blocks(attribute)
	first := slices.IndexFunc(nics, func(nic attr.Object) bool { return nic.Int("device_number") == 0 })
	if first >= 0 && len(unknown) > 0 {
		nics[first] = nics[first].WithUnknown(unknown...)
		p.Planned = p.Planned.WithBlocks(attribute, nics)
	}
}
