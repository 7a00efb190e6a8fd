package outscale

import (
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

const maxDeviceNumber = 7

var nicAttributes = []string{"primary_nic", "nics"}

func groupsSchema() *schema.Schema {
	return attr.Blocks(schema.TypeList, "Its security groups.", attributes{
		"security_group_id":   attr.String("The group's id.", attr.Computed),
		"security_group_name": attr.String("The group's name.", attr.Computed),
	}, attr.Computed)
}

func publicIPSchema() *schema.Schema {
	return attr.Blocks(schema.TypeSet, "The public address linked to it, if any.", attributes{
		"public_dns_name":      attr.String("The address's name.", attr.Computed),
		"public_ip":            attr.String("The address.", attr.Computed),
		"public_ip_account_id": attr.String("The account that owns the address.", attr.Computed),
	}, attr.Computed)
}

func nicSchema(description string, linkKind schema.ValueType, lastDevice int) *schema.Schema {
	byDevice := func(s *schema.Schema) { s.Set = func(nic any) int { return nic.(values)["device_number"].(int) } }
	return attr.Blocks(schema.TypeSet, description, attributes{
		"device_number": attr.Int("The interface's position on the VM, from 0.",
			attr.Required, attr.Between(0, lastDevice)),
		"nic_id": attr.String("An existing interface to use instead of a new one.",
			attr.OptionalComputed),
		"subnet_id":   attr.String("The subnet of a new interface.", attr.OptionalComputed),
		"description": attr.String("The interface's description.", attr.OptionalComputed),
		deleteWithVMArgument: attr.Bool(
			"Whether the interface is deleted with its VM or its block; false for a new one.",
			attr.OptionalComputed),
		"secondary_private_ip_count": attr.Int("How many private addresses it has besides the primary one.",
			attr.OptionalComputed, attr.Between(0, 255)),
		"security_group_ids": attr.Strings(schema.TypeList,
			"The interface's security groups; one that is added elsewhere stays.", attr.Optional),
		"private_ips": attr.Blocks(schema.TypeSet, "A private address of the interface.", attributes{
			"private_ip":       attr.String("The address.", attr.OptionalComputed),
			"is_primary":       attr.Bool("Whether it is the interface's primary address.", attr.OptionalComputed),
			"private_dns_name": attr.String("The address's name.", attr.Computed),
			"link_public_ip":   publicIPSchema(),
		}, attr.OptionalComputed),

		"account_id": attr.String("The account that owns the interface.", attr.Computed),
		"is_source_dest_checked": attr.Bool("Whether the Net drops traffic that is neither from nor to the interface.",
			attr.Computed),
		"link_nic": attr.Blocks(linkKind, "The interface's link to the VM.", attributes{
			deleteWithVMArgument: attr.Bool("Whether the interface dies with the VM.", attr.Computed),
			"device_number":      attr.String("The interface's position on the VM.", attr.Computed),
			"link_nic_id":        attr.String("The link's id.", attr.Computed),
			"state":              attr.String("The link's state.", attr.Computed),
		}, attr.Computed),
		"link_public_ip":   publicIPSchema(),
		"mac_address":      attr.String("The MAC address.", attr.Computed),
		"net_id":           attr.String("The interface's Net.", attr.Computed),
		"private_dns_name": attr.String("The name of the primary private address.", attr.Computed),
		"security_groups":  groupsSchema(),
		"state":            attr.String("The interface's state.", attr.Computed),
	}, attr.OptionalComputed, byDevice)
}

// expandNICs reads the interfaces in a configuration or a state.
func expandNICs(vm attr.Object, attribute string) []osc.NicForVmCreation {
	var nics []osc.NicForVmCreation
	for _, block := range vm.Blocks(attribute) {
		if block.Value().IsKnown() {
			nics = append(nics, expandNIC(block))
		}
	}
	return nics
}

func expandNIC(block attr.Object) osc.NicForVmCreation {
	var ips []osc.PrivateIpLight
	for _, ip := range block.Blocks("private_ips") {
		ips = append(ips, osc.PrivateIpLight{
			PrivateIp: api.Optional(ip.String("private_ip")),
			IsPrimary: new(ip.Bool("is_primary")),
		})
	}
	nic := osc.NicForVmCreation{
		DeviceNumber:            new(int32(block.Int("device_number"))),
		NicId:                   api.Optional(block.String("nic_id")),
		SubnetId:                api.Optional(block.String("subnet_id")),
		Description:             api.Optional(block.String("description")),
		PrivateIps:              unlessEmpty(ips),
		SecondaryPrivateIpCount: api.Optional(int32(block.Int("secondary_private_ip_count"))),
		SecurityGroupIds:        unlessEmpty(block.Strings("security_group_ids")),
	}
	if block.IsSet(deleteWithVMArgument) {
		nic.DeleteOnVmDeletion = new(block.Bool(deleteWithVMArgument))
	}
	return nic
}

// newNICs returns the interfaces to create a VM with. Like a volume, one
// outlives the VM unless told otherwise, which is not the API's default.
func newNICs(config attr.Object) []osc.NicForVmCreation {
	nics := slices.Concat(expandNICs(config, "primary_nic"), expandNICs(config, "nics"))
	for i := range nics {
		nics[i].SetDeleteOnVmDeletion(nics[i].GetDeleteOnVmDeletion())
		nics[i].PrivateIps = unlessEmpty(slices.DeleteFunc(nics[i].GetPrivateIps(), anyPrimary))
	}
	return nics
}

func privateIPs(addresses []string) (ips []osc.PrivateIpLight) {
	for _, address := range addresses {
		ips = append(ips, osc.PrivateIpLight{PrivateIp: &address})
	}
	return ips
}

// anyPrimary reports whether an entry asks only for a primary address, which every interface gets.
func anyPrimary(ip osc.PrivateIpLight) bool { return ip.GetIsPrimary() && !ip.HasPrivateIp() }

func groupsInOrder(groups []osc.SecurityGroupLight, before []string) []osc.SecurityGroupLight {
	return inOrder(groups, before, func(group osc.SecurityGroupLight) string { return group.GetSecurityGroupId() })
}

func flattenGroups(groups []osc.SecurityGroupLight) []any {
	flat := []any{}
	for _, group := range groups {
		flat = append(flat, values{
			"security_group_id":   group.GetSecurityGroupId(),
			"security_group_name": group.GetSecurityGroupName(),
		})
	}
	return flat
}

func flattenPublicIP(ip *osc.LinkPublicIpLightForVm) []any {
	if ip == nil {
		return []any{}
	}
	return []any{values{
		"public_dns_name":      ip.GetPublicDnsName(),
		"public_ip":            ip.GetPublicIp(),
		"public_ip_account_id": ip.GetPublicIpAccountId(),
	}}
}

func flattenNIC(prior attr.Object, nic osc.NicLight) values {
	var ips []any
	for _, ip := range nic.GetPrivateIps() {
		ips = append(ips, values{
			"private_ip":       ip.GetPrivateIp(),
			"is_primary":       ip.GetIsPrimary(),
			"private_dns_name": ip.GetPrivateDnsName(),
			"link_public_ip":   flattenPublicIP(ip.LinkPublicIp),
		})
	}
	var before []string
	for _, known := range prior.Blocks("nics") {
		if known.String("nic_id") == nic.GetNicId() {
			before = column(known, "security_groups", "security_group_id")
		}
	}
	link := nic.LinkNic
	groups := groupsInOrder(nic.GetSecurityGroups(), before)
	return values{
		"device_number":              int(link.GetDeviceNumber()),
		"nic_id":                     nic.GetNicId(),
		"subnet_id":                  nic.GetSubnetId(),
		"description":                nic.GetDescription(),
		deleteWithVMArgument:         link.GetDeleteOnVmDeletion(),
		"private_ips":                ips,
		"secondary_private_ip_count": max(len(ips)-1, 0),
		"security_group_ids":         api.GroupIDs(groups),
		"security_groups":            flattenGroups(groups),
		"account_id":                 nic.GetAccountId(),
		"is_source_dest_checked":     nic.GetIsSourceDestChecked(),
		"link_public_ip":             flattenPublicIP(nic.LinkPublicIp),
		"mac_address":                nic.GetMacAddress(),
		"net_id":                     nic.GetNetId(),
		"private_dns_name":           nic.GetPrivateDnsName(),
		"state":                      nic.GetState(),
		"link_nic": []any{values{
			deleteWithVMArgument: link.GetDeleteOnVmDeletion(),
			"device_number":      strconv.Itoa(int(link.GetDeviceNumber())),
			"link_nic_id":        link.GetLinkNicId(),
			"state":              link.GetState(),
		}},
	}
}
