package oscsim

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	osc "github.com/outscale/osc-sdk-go/v2"
)

type nic struct {
	AccountId, Description   string
	IsSourceDestChecked      bool
	LinkNic                  nicLink
	MacAddress, NetId, NicId string
	PrivateDnsName           string
	PrivateIps               []privateIP // the primary one first
	SecurityGroups           []group
	State, SubnetId          string
}

type nicLink struct {
	DeleteOnVmDeletion bool
	DeviceNumber       int32
	LinkNicId, State   string
}

type privateIP struct {
	IsPrimary      bool
	PrivateDnsName string
	PrivateIp      netip.Addr
}

// nicPlan is a NIC of a new VM: an existing one, or one to create.
type nicPlan struct {
	device     int32
	diesWithVM bool
	existing   *nic

	subnet      *subnet
	description string
	groups      []group
	ips         []netip.Addr // the primary one first
	anyIPs      int          // how many more to pick
}

func (a *account) planNIC(wanted osc.NicForVmCreation, groupNames []string) (plan nicPlan, err error) {
	if !wanted.HasDeviceNumber() {
		return plan, missing("DeviceNumber")
	}
	if plan.device = wanted.GetDeviceNumber(); plan.device < 0 || plan.device > maxDeviceNumber {
		return plan, invalid(codeBadValue, "DeviceNumber must be between 0 and %d.", maxDeviceNumber)
	}
	if wanted.HasNicId() {
		plan.existing, err = a.freeNIC(wanted)
		return plan, err
	}
	if plan.subnet, err = find(a.subnets, "subnet", wanted.GetSubnetId()); err != nil {
		return plan, err
	}
	plan.description, plan.diesWithVM = wanted.GetDescription(), valueOr(wanted.DeleteOnVmDeletion, true)
	hasPrimary := false
	for _, given := range wanted.GetPrivateIps() {
		ip, err := netip.ParseAddr(given.GetPrivateIp())
		switch {
		case err != nil || !plan.subnet.usable(ip):
			return plan, invalid(codeBadValue, "The private IP '%s' is not a usable address of %s.", given.GetPrivateIp(), plan.subnet.prefix)
		case !given.GetIsPrimary():
			plan.ips = append(plan.ips, ip)
		case hasPrimary:
			return plan, invalid(codeBadValue, "Only one private IP can be the primary one.")
		default:
			plan.ips, hasPrimary = slices.Insert(plan.ips, 0, ip), true
		}
	}
	plan.anyIPs = int(wanted.GetSecondaryPrivateIpCount())
	if plan.anyIPs < 0 || (plan.anyIPs > 0 && len(plan.ips) > 1) {
		return plan, invalid(codeBadValue, "SecondaryPrivateIpCount cannot be negative, or go with several PrivateIps.")
	}
	if len(plan.ips) == 0 {
		plan.anyIPs++
	}
	plan.groups, err = a.findGroups(Net, wanted.GetSecurityGroupIds(), groupNames)
	return plan, err
}

// freeNIC finds an existing NIC for a new VM. The parameters of a new NIC may
// come along as long as they are empty, which is how Outscale's provider sends them.
func (a *account) freeNIC(wanted osc.NicForVmCreation) (*nic, error) {
	n, err := find(a.nics, "eni", wanted.GetNicId())
	switch {
	case err != nil:
		return nil, err
	case valueOr(wanted.DeleteOnVmDeletion, false) || wanted.GetDescription() != "" || wanted.GetSubnetId() != "" ||
		wanted.GetSecondaryPrivateIpCount() != 0 || len(wanted.GetPrivateIps())+len(wanted.GetSecurityGroupIds()) > 0:
		return nil, badRequest("An existing NIC takes only NicId and DeviceNumber.")
	case n.State != available:
		return nil, wrongState(codeWrongState, n.NicId, n.State)
	}
	return n, nil
}

func (a *account) addNIC(id string, plan nicPlan) *nic {
	n := &nic{
		AccountId: a.id, Description: plan.description, IsSourceDestChecked: true, NetId: Net, NicId: id,
		SecurityGroups: plan.groups, State: available, SubnetId: plan.subnet.id,
	}
	for i, ip := range slices.Concat(plan.ips, a.freeIPs(plan.subnet)[:plan.anyIPs]) {
		a.usedIPs[ip] = true
		n.PrivateIps = append(n.PrivateIps, privateIP{i == 0, a.privateName(ip), ip})
	}
	n.PrivateDnsName = n.PrivateIps[0].PrivateDnsName
	digits := strings.TrimPrefix(id, "eni-")
	n.MacAddress = fmt.Sprintf("aa:00:%s:%s:%s:%s", digits[:2], digits[2:4], digits[4:6], digits[6:])
	a.nics[id] = n
	return n
}

func (a *account) releaseNIC(n *nic) {
	if n.LinkNic.DeleteOnVmDeletion {
		for _, ip := range n.PrivateIps {
			delete(a.usedIPs, ip.PrivateIp)
		}
		delete(a.nics, n.NicId)
		delete(a.tags, n.NicId)
	}
	n.State, n.LinkNic = available, nicLink{}
}

func (c *Cloud) privateName(ip netip.Addr) string {
	return "ip-" + strings.ReplaceAll(ip.String(), ".", "-") + "." + c.options.Region + ".compute.internal"
}
