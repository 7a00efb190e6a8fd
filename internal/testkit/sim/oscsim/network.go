package oscsim

import (
	"net/netip"
	"slices"

	osc "github.com/outscale/osc-sdk-go/v2"
)

const maxDeviceNumber = 7

// subnet is a range of the one Net, in the cloud's first subregion.
type subnet struct {
	id     string
	prefix netip.Prefix
}

// usable leaves out the first four addresses and the last, which are reserved.
func (s *subnet) usable(ip netip.Addr) bool {
	return s.prefix.Contains(ip.Prev().Prev().Prev().Prev()) && s.prefix.Contains(ip.Next())
}

type group struct {
	SecurityGroupId, SecurityGroupName string

	net string // empty outside a Net
}

// findGroups resolves security groups, which must all be of the given Net.
// Without any it returns the default one.
func (a *account) findGroups(net string, ids, names []string) (groups []group, _ error) {
	if len(ids)+len(names) == 0 {
		names = []string{"default"}
	}
	ids = slices.Clone(ids)
	for _, name := range names {
		before := len(ids)
		for id, g := range a.groups {
			if g.net == net && g.SecurityGroupName == name {
				ids = append(ids, id)
			}
		}
		if len(ids) == before {
			return nil, resourceKinds["sg"].absent(name)
		}
	}
	for _, id := range ids {
		g, err := find(a.groups, "sg", id)
		if err != nil {
			return nil, err
		}
		if g.net != net {
			return nil, invalid(codeBadValue, "The security group '%s' and the VM are not in the same Net.", id)
		}
		if !slices.Contains(groups, *g) {
			groups = append(groups, *g)
		}
	}
	return groups, nil
}

// planNetwork puts a new VM outside any Net, in a subnet, or on the given NICs.
func (a *account) planNetwork(plan *vmPlan, request osc.CreateVmsRequest) (err error) {
	nics, ids, names := request.GetNics(), request.GetSecurityGroupIds(), request.GetSecurityGroups()
	switch {
	case len(nics) > 0:
		if request.HasSubnetId() || len(ids)+len(names)+len(request.GetPrivateIps()) > 0 {
			return badRequest("Nics cannot go with SubnetId, PrivateIps or security groups.")
		}
	case request.HasSubnetId():
		var ips []osc.PrivateIpLight
		for _, ip := range request.GetPrivateIps() {
			ips = append(ips, osc.PrivateIpLight{PrivateIp: &ip})
		}
		nics = []osc.NicForVmCreation{{
			Description: new("Primary network interface"), DeviceNumber: new(int32(0)),
			PrivateIps: &ips, SecurityGroupIds: &ids, SubnetId: request.SubnetId,
		}}
	case len(request.GetPrivateIps()) > 0:
		return missing("SubnetId")
	default:
		plan.settings.SecurityGroups, err = a.findGroups("", ids, names)
		return err
	}

	for _, wanted := range nics {
		planned, err := a.planNIC(wanted, names)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(plan.nics, func(other nicPlan) bool {
			return other.device == planned.device || (other.existing != nil && other.existing == planned.existing)
		}) {
			return invalid(codeBadValue, "A NIC or its DeviceNumber %d is given twice.", planned.device)
		}
		plan.nics = append(plan.nics, planned)
	}
	slices.SortFunc(plan.nics, func(x, y nicPlan) int { return int(x.device - y.device) })
	if plan.nics[0].device != 0 {
		return invalid(codeBadValue, "One NIC must have the DeviceNumber 0.")
	}
	if plan.settings.Placement.SubregionName != a.Subregion() {
		return invalid(codeBadValue, "The subnet is in the subregion '%s'.", a.Subregion())
	}
	return nil
}

// checkAddresses refuses NICs that count VMs cannot all have.
func (a *account) checkAddresses(plans []nicPlan, count int) error {
	named, needed := map[netip.Addr]bool{}, map[*subnet]int{}
	for _, plan := range plans {
		if count > 1 && (plan.existing != nil || len(plan.ips) > 0) {
			return invalid(codeBadValue, "Several VMs cannot share a NIC or a private IP.")
		}
		for _, ip := range plan.ips {
			if a.usedIPs[ip] || named[ip] {
				return conflict("The private IP '%s' is in use.", ip)
			}
			named[ip] = true
		}
		if plan.existing == nil {
			needed[plan.subnet] += count * (len(plan.ips) + plan.anyIPs)
		}
	}
	for s, n := range needed {
		if len(a.freeIPs(s)) < n {
			return tooMany(codeLimit, "addresses in the subnet "+s.id)
		}
	}
	return nil
}

func (a *account) freeIPs(s *subnet) (free []netip.Addr) {
	for ip := s.prefix.Addr(); s.prefix.Contains(ip); ip = ip.Next() {
		if s.usable(ip) && !a.usedIPs[ip] {
			free = append(free, ip)
		}
	}
	return free
}

// connect gives a new VM its NICs and addresses.
func (a *account) connect(v *vm, plans []nicPlan) {
	if len(plans) == 0 {
		ip := a.nextAddress(10, 8)
		v.PrivateIp, v.PrivateDnsName = ip.String(), a.privateName(ip)
		return
	}
	for _, plan := range plans {
		for _, ip := range plan.ips { // before an earlier NIC is handed one of them
			a.usedIPs[ip] = true
		}
	}
	for _, plan := range plans {
		n := plan.existing
		if n == nil {
			n = a.addNIC(a.newID("eni"), plan)
		}
		n.State, n.LinkNic = inUse, nicLink{plan.diesWithVM, plan.device, a.newID("eni-attach"), attached}
		v.nics = append(v.nics, n)
	}
	first := v.nics[0]
	v.NetId, v.SubnetId, v.SecurityGroups = first.NetId, first.SubnetId, first.SecurityGroups
	v.PrivateIp, v.PrivateDnsName = first.PrivateIps[0].PrivateIp.String(), first.PrivateDnsName
	v.IsSourceDestChecked = first.IsSourceDestChecked
}
