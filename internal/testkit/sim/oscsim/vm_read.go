package oscsim

import osc "github.com/outscale/osc-sdk-go/v2"

// readable returns a VM unless it was terminated too long ago.
func (a *account) readable(id string) *vm {
	v := a.vms[id]
	if v != nil && v.State == terminated && a.core.Now().Sub(v.terminatedAt) > terminatedFor {
		a.forget(v)
		return nil
	}
	return v
}

func (c *call) readVMs(osc.ReadVmsRequest) (reply, error) {
	return list(c, "Vms", candidates(c, "VmIds", c.vms), func(id string) (vmView, bool) {
		if v := c.readable(id); v != nil {
			return c.vmView(v), true
		}
		return vmView{}, false
	}, vmFilters)
}

type stateView struct {
	MaintenanceEvents            [0]struct{}
	SubregionName, VmId, VmState string
}

func (c *call) readVMsState(request osc.ReadVmsStateRequest) (reply, error) {
	return list(c, "VmStates", candidates(c, "VmIds", c.vms), func(id string) (stateView, bool) {
		v := c.readable(id)
		if v == nil || (v.State != running && !request.GetAllVms()) {
			return stateView{}, false
		}
		return stateView{SubregionName: v.Placement.SubregionName, VmId: id, VmState: v.State}, true
	}, stateFilters)
}

func (c *call) readAdminPassword(request osc.ReadAdminPasswordRequest) (reply, error) {
	v, err := find(c.vms, "i", request.VmId)
	if err != nil {
		return nil, err
	}
	return reply{"AdminPassword": v.password, "VmId": v.VmId}, nil
}

var stateFilters = filters[stateView]{
	"MaintenanceEventCodes":        none[stateView],
	"MaintenanceEventDescriptions": none[stateView],
	"MaintenanceEventsNotAfter":    none[stateView],
	"MaintenanceEventsNotBefore":   none[stateView],
	"SubregionNames":               func(s stateView) []string { return one(s.SubregionName) },
	"VmIds":                        func(s stateView) []string { return one(s.VmId) },
	"VmStates":                     func(s stateView) []string { return one(s.VmState) },
}

var stateCodes = map[string]int{quarantine: -1, pending: 0, running: 16, shuttingDown: 32, terminated: 48, stopping: 64, stopped: 80}

func ofVM(value func(vmView) any) func(vmView) []string {
	return func(v vmView) []string { return one(value(v)) }
}

func ofMappings(value func(mappingView) any) func(vmView) []string {
	return func(v vmView) []string { return each(v.BlockDeviceMappings, value) }
}

func ofGroups(value func(group) any) func(vmView) []string {
	return func(v vmView) []string { return each(v.SecurityGroups, value) }
}

func ofNICs(value func(nic) any) func(vmView) []string {
	return func(v vmView) []string { return each(v.Nics, value) }
}

// ofNICsVM is a filter on a NIC's value that is the same as its VM's.
func ofNICsVM(value func(vmView) any) func(vmView) []string {
	return func(v vmView) []string { return each(v.Nics, func(nic) any { return value(v) }) }
}

func ofNICLists[T any](items func(nic) []T, value func(T) any) func(vmView) []string {
	return func(v vmView) (values []string) {
		for _, n := range v.Nics {
			values = append(values, each(items(n), value)...)
		}
		return values
	}
}

func nicIPs(n nic) []privateIP { return n.PrivateIps }
func nicGroups(n nic) []group  { return n.SecurityGroups }
func groupID(g group) any      { return g.SecurityGroupId }
func groupName(g group) any    { return g.SecurityGroupName }

var vmFilters = withTags(func(v vmView) []tag { return v.Tags }, filters[vmView]{
	"Architectures":        ofVM(func(v vmView) any { return v.Architecture }),
	"BootModes":            ofVM(func(v vmView) any { return v.BootMode }),
	"ClientTokens":         ofVM(func(v vmView) any { return v.ClientToken }),
	"CreationDates":        ofVM(func(v vmView) any { return v.CreationDate }),
	"ImageIds":             ofVM(func(v vmView) any { return v.ImageId }),
	"IsSourceDestChecked":  ofVM(func(v vmView) any { return v.IsSourceDestChecked }),
	"KeypairNames":         ofVM(func(v vmView) any { return v.KeypairName }),
	"LaunchNumbers":        ofVM(func(v vmView) any { return v.LaunchNumber }),
	"Lifecycles":           ofVM(func(vmView) any { return "on-demand" }),
	"NetIds":               ofVM(func(v vmView) any { return v.NetId }),
	"Platforms":            ofVM(func(v vmView) any { return map[string]string{windowsProduct: "windows"}[v.ProductCodes[0]] }),
	"PrivateIps":           ofVM(func(v vmView) any { return v.PrivateIp }),
	"ProductCodes":         func(v vmView) []string { return v.ProductCodes },
	"PublicIps":            ofVM(func(v vmView) any { return v.PublicIp }),
	"ReservationIds":       ofVM(func(v vmView) any { return v.ReservationId }),
	"RootDeviceNames":      ofVM(func(v vmView) any { return v.RootDeviceName }),
	"RootDeviceTypes":      ofVM(func(v vmView) any { return v.RootDeviceType }),
	"SecurityGroupIds":     ofGroups(groupID),
	"SecurityGroupNames":   ofGroups(groupName),
	"StateReasonCodes":     none[vmView],
	"StateReasonMessages":  ofVM(func(v vmView) any { return v.StateReason }),
	"StateReasons":         ofVM(func(v vmView) any { return v.StateReason }),
	"SubnetIds":            ofVM(func(v vmView) any { return v.SubnetId }),
	"SubregionNames":       ofVM(func(v vmView) any { return v.Placement.SubregionName }),
	"Tenancies":            ofVM(func(v vmView) any { return v.Placement.Tenancy }),
	"TpmEnabled":           ofVM(func(v vmView) any { return v.TpmEnabled }),
	"VmIds":                ofVM(func(v vmView) any { return v.VmId }),
	"VmSecurityGroupIds":   ofGroups(groupID),
	"VmSecurityGroupNames": ofGroups(groupName),
	"VmStateCodes":         ofVM(func(v vmView) any { return stateCodes[v.State] }),
	"VmStateNames":         ofVM(func(v vmView) any { return v.State }),
	"VmTypes":              ofVM(func(v vmView) any { return v.VmType }),

	"BlockDeviceMappingDeleteOnVmDeletion": ofMappings(func(m mappingView) any { return m.Bsu.DeleteOnVmDeletion }),
	"BlockDeviceMappingDeviceNames":        ofMappings(func(m mappingView) any { return m.DeviceName }),
	"BlockDeviceMappingLinkDates":          ofMappings(func(m mappingView) any { return m.Bsu.LinkDate }),
	"BlockDeviceMappingStates":             ofMappings(func(m mappingView) any { return m.Bsu.State }),
	"BlockDeviceMappingVolumeIds":          ofMappings(func(m mappingView) any { return m.Bsu.VolumeId }),

	"NicAccountIds":                ofNICs(func(n nic) any { return n.AccountId }),
	"NicDescriptions":              ofNICs(func(n nic) any { return n.Description }),
	"NicIsSourceDestChecked":       ofNICs(func(n nic) any { return n.IsSourceDestChecked }),
	"NicLinkNicDeleteOnVmDeletion": ofNICs(func(n nic) any { return n.LinkNic.DeleteOnVmDeletion }),
	"NicLinkNicDeviceNumbers":      ofNICs(func(n nic) any { return n.LinkNic.DeviceNumber }),
	"NicLinkNicLinkNicDates":       ofNICsVM(func(v vmView) any { return v.CreationDate }),
	"NicLinkNicLinkNicIds":         ofNICs(func(n nic) any { return n.LinkNic.LinkNicId }),
	"NicLinkNicStates":             ofNICs(func(n nic) any { return n.LinkNic.State }),
	"NicLinkNicVmAccountIds":       ofNICs(func(n nic) any { return n.AccountId }),
	"NicLinkNicVmIds":              ofNICsVM(func(v vmView) any { return v.VmId }),
	"NicMacAddresses":              ofNICs(func(n nic) any { return n.MacAddress }),
	"NicNetIds":                    ofNICs(func(n nic) any { return n.NetId }),
	"NicNicIds":                    ofNICs(func(n nic) any { return n.NicId }),
	"NicPrivateIpsPrimaryIp":       ofNICLists(nicIPs, func(ip privateIP) any { return ip.IsPrimary }),
	"NicPrivateIpsPrivateIps":      ofNICLists(nicIPs, func(ip privateIP) any { return ip.PrivateIp }),
	"NicSecurityGroupIds":          ofNICLists(nicGroups, groupID),
	"NicSecurityGroupNames":        ofNICLists(nicGroups, groupName),
	"NicStates":                    ofNICs(func(n nic) any { return n.State }),
	"NicSubnetIds":                 ofNICs(func(n nic) any { return n.SubnetId }),
	"NicSubregionNames":            ofNICsVM(func(v vmView) any { return v.Placement.SubregionName }),

	"NicLinkPublicIpAccountIds":           none[vmView],
	"NicLinkPublicIpLinkPublicIpIds":      none[vmView],
	"NicLinkPublicIpPublicIpIds":          none[vmView],
	"NicLinkPublicIpPublicIps":            none[vmView],
	"NicPrivateIpsLinkPublicIpAccountIds": none[vmView],
	"NicPrivateIpsLinkPublicIpIds":        none[vmView],
})
