package oscsim

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// holderOf returns the VM that a NIC is linked to, or nil.
func (a *account) holderOf(n *nic) *vm {
	for _, v := range a.vms {
		if slices.Contains(v.nics, n) {
			return v
		}
	}
	return nil
}

func (a *account) nicView(n *nic) osc.Nic {
	view := asSDK[osc.Nic](n)
	view.SetSubregionName(a.Subregion())
	view.SetTags(asSDK[[]osc.ResourceTag](a.tagsOf(n.NicId)))
	disorder(a.Cloud, view.GetPrivateIps())
	if v := a.holderOf(n); v != nil {
		view.LinkNic.VmId, view.LinkNic.VmAccountId = &v.VmId, &a.id
	} else {
		view.LinkNic = nil
	}
	return view
}

// NICs lists the main account's NICs as ReadNics would, oldest first.
func (c *Cloud) NICs() (nics []osc.Nic) {
	c.core.Do(func() {
		for _, id := range slices.Sorted(maps.Keys(c.main.nics)) {
			nics = append(nics, c.main.nicView(c.main.nics[id]))
		}
	})
	return nics
}

func (c *call) readNICs(osc.ReadNicsRequest) (reply, error) {
	return list(c, "Nics", slices.Collect(maps.Keys(c.nics)), func(id string) (osc.Nic, bool) {
		return c.nicView(c.nics[id]), true
	}, withTags(func(n osc.Nic) []tag { return c.tagsOf(n.GetNicId()) }, filters[osc.Nic]{
		"Descriptions": func(n osc.Nic) []string { return one(n.GetDescription()) },
		"NicIds":       func(n osc.Nic) []string { return one(n.GetNicId()) },
		"States":       func(n osc.Nic) []string { return one(n.GetState()) },
		"SubnetIds":    func(n osc.Nic) []string { return one(n.GetSubnetId()) },
	}))
}

func (c *call) createNIC(request osc.CreateNicRequest) (reply, error) {
	plan, err := c.planNIC(osc.NicForVmCreation{
		Description: request.Description, DeviceNumber: new(int32(1)), PrivateIps: request.PrivateIps,
		SecurityGroupIds: request.SecurityGroupIds, SubnetId: &request.SubnetId,
	}, nil)
	if err != nil {
		return nil, err
	}
	// Here an address is the primary one only if it says so.
	if len(plan.ips) > 0 && !slices.ContainsFunc(request.GetPrivateIps(), isPrimary) {
		free := slices.DeleteFunc(c.freeIPs(plan.subnet), func(ip netip.Addr) bool { return slices.Contains(plan.ips, ip) })
		plan.ips = slices.Concat(free[:min(1, len(free))], plan.ips)
	}
	if err := c.checkAddresses([]nicPlan{plan}, 1); err != nil {
		return nil, err
	}
	n := c.addNIC(c.newID("eni"), plan)
	c.hideOnce(n.NicId)
	c.core.Later(sim.OtherWrite, func() { delete(c.unseen, n.NicId) })
	return reply{"Nic": c.nicView(n)}, nil
}

func isPrimary(ip osc.PrivateIpLight) bool { return ip.GetIsPrimary() }

func (c *call) deleteNIC(request osc.DeleteNicRequest) (reply, error) {
	n, err := c.freeNIC(osc.NicForVmCreation{NicId: &request.NicId})
	if err == nil && !c.failing() {
		n.LinkNic.DeleteOnVmDeletion = true
		c.releaseNIC(n)
	}
	return nil, err
}

func (c *call) linkNIC(request osc.LinkNicRequest) (reply, error) {
	v, err := find(c.vms, "i", request.VmId)
	if err != nil {
		return nil, err
	}
	n, err := c.freeNIC(osc.NicForVmCreation{NicId: &request.NicId})
	if err := cmp.Or(err, v.checkSteady()); err != nil {
		return nil, err
	}
	device := request.DeviceNumber
	switch {
	case device < 1 || device > maxDeviceNumber:
		return nil, invalid(codeBadValue, "DeviceNumber must be between 1 and %d.", maxDeviceNumber)
	case v.NetId != n.NetId:
		return nil, invalid(codeBadValue, "The NIC and the VM are not in the same Net.")
	case slices.ContainsFunc(v.nics, func(other *nic) bool { return other.LinkNic.DeviceNumber == device }):
		return nil, conflict("The DeviceNumber %d of the VM '%s' is in use.", device, v.VmId)
	}
	id := c.newID("eni-attach")
	n.State, n.LinkNic = attaching, nicLink{false, device, id, attaching}
	v.nics = append(v.nics, n)
	slices.SortFunc(v.nics, func(x, y *nic) int { return int(x.LinkNic.DeviceNumber - y.LinkNic.DeviceNumber) })
	c.finishNICLink(v, n, !c.failing())
	return reply{"LinkNicId": id}, nil
}

// finishNICLink ends a link or an unlink a stage later, unless the VM has let go of the NIC by then.
func (c *call) finishNICLink(v *vm, n *nic, linked bool) {
	id := n.LinkNic.LinkNicId
	c.core.Later(sim.OtherWrite, func() {
		switch {
		case n.LinkNic.LinkNicId != id:
		case linked:
			n.State, n.LinkNic.State = inUse, attached
		default:
			v.nics = slices.DeleteFunc(v.nics, func(other *nic) bool { return other == n })
			n.State, n.LinkNic = available, nicLink{}
		}
	})
}

func (c *call) unlinkNIC(request osc.UnlinkNicRequest) (reply, error) {
	for _, n := range c.nics {
		if n.State == available || n.LinkNic.LinkNicId != request.LinkNicId {
			continue
		}
		v := c.holderOf(n)
		switch {
		case n.LinkNic.DeviceNumber == 0:
			return nil, conflict("The primary NIC cannot be detached.")
		case n.State != inUse:
			return nil, wrongState(codeWrongState, n.NicId, n.State)
		}
		if err := v.checkSteady(); err != nil {
			return nil, err
		}
		n.State, n.LinkNic.State = detaching, detaching
		c.finishNICLink(v, n, c.failing())
		return nil, nil
	}
	return nil, resourceKind{parameter: "LinkNicId", notFound: codeNoResource}.absent(request.LinkNicId)
}

func (c *call) updateNIC(request osc.UpdateNicRequest) (reply, error) {
	n, err := find(c.nics, "eni", request.NicId)
	if err != nil {
		return nil, err
	}
	given := []bool{request.HasDescription(), request.HasLinkNic(), request.HasSecurityGroupIds()}
	switch {
	case len(slices.DeleteFunc(given, func(is bool) bool { return !is })) != 1:
		return nil, badRequest("Give exactly one of Description, LinkNic and SecurityGroupIds.")
	case request.HasDescription():
		n.Description = request.GetDescription()
	case request.HasLinkNic():
		if n.State != inUse || request.LinkNic.GetLinkNicId() != n.LinkNic.LinkNicId {
			return nil, invalid(codeBadValue, "The NIC '%s' has no such link.", n.NicId)
		}
		n.LinkNic.DeleteOnVmDeletion = request.LinkNic.GetDeleteOnVmDeletion()
	case len(request.GetSecurityGroupIds()) == 0:
		return nil, invalid(codeBadValue, "A NIC needs at least one security group.")
	default:
		groups, err := c.findGroups(n.NetId, request.GetSecurityGroupIds(), nil)
		if err != nil {
			return nil, err
		}
		n.SecurityGroups = groups
		if v := c.holderOf(n); v != nil && v.nics[0] == n {
			v.SecurityGroups = groups
		}
	}
	return reply{"Nic": c.nicView(n)}, nil
}

func (c *call) linkPrivateIPs(request osc.LinkPrivateIpsRequest) (reply, error) {
	n, err := find(c.nics, "eni", request.NicId)
	if err != nil {
		return nil, err
	}
	if request.HasPrivateIps() && request.HasSecondaryPrivateIpCount() {
		return nil, badRequest("PrivateIps cannot go with SecondaryPrivateIpCount.")
	}
	plan := nicPlan{subnet: c.subnets[n.SubnetId]}
	for _, text := range request.GetPrivateIps() {
		ip, err := netip.ParseAddr(text)
		if err != nil || !plan.subnet.usable(ip) {
			return nil, invalid(codeBadValue, "The private IP '%s' is not a usable address of %s.", text, plan.subnet.prefix)
		}
		plan.ips = append(plan.ips, ip)
	}
	if len(plan.ips) == 0 {
		plan.anyIPs = max(int(request.GetSecondaryPrivateIpCount()), 1)
	}
	if err := c.checkAddresses([]nicPlan{plan}, 1); err != nil || c.failing() {
		return nil, err
	}
	for _, ip := range slices.Concat(plan.ips, c.freeIPs(plan.subnet)[:plan.anyIPs]) {
		c.usedIPs[ip] = true
		n.PrivateIps = append(n.PrivateIps, privateIP{false, c.privateName(ip), ip})
	}
	return nil, nil
}

func (c *call) unlinkPrivateIPs(request osc.UnlinkPrivateIpsRequest) (reply, error) {
	n, err := find(c.nics, "eni", request.NicId)
	if err != nil {
		return nil, err
	}
	named := func(ip privateIP) bool {
		return !ip.IsPrimary && slices.Contains(request.PrivateIps, ip.PrivateIp.String())
	}
	rest := slices.DeleteFunc(slices.Clone(n.PrivateIps), named)
	if len(n.PrivateIps)-len(rest) != len(request.PrivateIps) {
		return nil, invalid(codeBadValue, "Not all of these are secondary private IPs of the NIC '%s'.", n.NicId)
	}
	if c.failing() {
		return nil, nil
	}
	for _, ip := range n.PrivateIps {
		c.usedIPs[ip.PrivateIp] = !named(ip)
	}
	n.PrivateIps = rest
	return nil, nil
}
