package outscale

import (
	"context"
	"slices"
	"strconv"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

const maxDeviceNumber = 7

var nicAttributes = []string{"primary_nic", "nics"}

func groupsSchema() *schema.Schema {
	return computed(list, "Its security groups.", of(attributes{
		"security_group_id":   computed(text, "The group's id."),
		"security_group_name": computed(text, "The group's name."),
	}))
}

func publicIPSchema() *schema.Schema {
	return computed(set, "The public address linked to it, if any.", of(attributes{
		"public_dns_name":      computed(text, "The address's name."),
		"public_ip":            computed(text, "The address."),
		"public_ip_account_id": computed(text, "The account that owns the address."),
	}))
}

func nicSchema(description string, linkKind schema.ValueType, lastDevice int) *schema.Schema {
	byDevice := func(s *schema.Schema) { s.Set = func(nic any) int { return nic.(values)["device_number"].(int) } }
	return chosen(set, description, byDevice, of(attributes{
		"device_number":              required(number, "The interface's position on the VM, from 0.", between(0, lastDevice)),
		"nic_id":                     chosen(text, "An existing interface to use instead of a new one."),
		"subnet_id":                  chosen(text, "The subnet of a new interface."),
		"description":                chosen(text, "The description of a new interface."),
		diesArgument:                 chosen(boolean, "Whether a new interface dies with the VM; false by default."),
		"secondary_private_ip_count": chosen(number, "How many private addresses it has besides the primary one.", between(0, 255)),
		"security_group_ids":         optional(list, "The security groups of a new interface.", ofStrings),
		"private_ips": chosen(set, "A private address of the interface.", of(attributes{
			"private_ip":       chosen(text, "The address."),
			"is_primary":       chosen(boolean, "Whether it is the interface's primary address."),
			"private_dns_name": computed(text, "The address's name."),
			"link_public_ip":   publicIPSchema(),
		})),

		"account_id":             computed(text, "The account that owns the interface."),
		"is_source_dest_checked": computed(boolean, "Whether the Net drops traffic that is neither from nor to the interface."),
		"link_nic": computed(linkKind, "The interface's link to the VM.", of(attributes{
			diesArgument:    computed(boolean, "Whether the interface dies with the VM."),
			"device_number": computed(text, "The interface's position on the VM."),
			"link_nic_id":   computed(text, "The link's id."),
			"state":         computed(text, "The link's state."),
		})),
		"link_public_ip":   publicIPSchema(),
		"mac_address":      computed(text, "The MAC address."),
		"net_id":           computed(text, "The interface's Net."),
		"private_dns_name": computed(text, "The name of the primary private address."),
		"security_groups":  groupsSchema(),
		"state":            computed(text, "The interface's state."),
	}))
}

// expandNICs reads the interfaces in a configuration or a state.
func expandNICs(vm cty.Value, attribute string) (nics []osc.NicForVmCreation) {
	if vm.GetAttr(attribute).IsNull() {
		return nil
	}
	for _, element := range vm.GetAttr(attribute).AsValueSlice() {
		block := lifecycle.SettingsOf(element)
		var ips []osc.PrivateIpLight
		for _, ip := range block.Blocks("private_ips") {
			ips = append(ips, osc.PrivateIpLight{PrivateIp: api.Optional(ip.String("private_ip")), IsPrimary: new(ip.IsTrue("is_primary"))})
		}
		nic := osc.NicForVmCreation{
			DeviceNumber: new(int32(block.Int("device_number"))), NicId: api.Optional(block.String("nic_id")),
			SubnetId: api.Optional(block.String("subnet_id")), Description: api.Optional(block.String("description")),
			PrivateIps: unlessEmpty(ips), SecondaryPrivateIpCount: api.Optional(int32(block.Int("secondary_private_ip_count"))),
			SecurityGroupIds: unlessEmpty(stringsIn(element.GetAttr("security_group_ids"))),
		}
		if block.IsSet(diesArgument) {
			nic.DeleteOnVmDeletion = new(block.IsTrue(diesArgument))
		}
		nics = append(nics, nic)
	}
	return nics
}

// newNICs returns the interfaces to create a VM with. Like a volume, one
// outlives the VM unless told otherwise, which is not the API's default.
func newNICs(config cty.Value) []osc.NicForVmCreation {
	nics := slices.Concat(expandNICs(config, "primary_nic"), expandNICs(config, "nics"))
	for i := range nics {
		nics[i].SetDeleteOnVmDeletion(nics[i].GetDeleteOnVmDeletion())
	}
	return nics
}

func flattenGroups(groups []osc.SecurityGroupLight, before []string) []any {
	flat := []any{}
	for _, group := range inOrder(groups, before, func(g osc.SecurityGroupLight) string { return g.GetSecurityGroupId() }) {
		flat = append(flat, values{"security_group_id": group.GetSecurityGroupId(), "security_group_name": group.GetSecurityGroupName()})
	}
	return flat
}

func flattenPublicIP(ip *osc.LinkPublicIpLightForVm) []any {
	if ip == nil {
		return []any{}
	}
	return []any{values{"public_dns_name": ip.GetPublicDnsName(), "public_ip": ip.GetPublicIp(), "public_ip_account_id": ip.GetPublicIpAccountId()}}
}

func flattenNIC(ctx context.Context, nic osc.NicLight) values {
	var ips []any
	for _, ip := range nic.GetPrivateIps() {
		ips = append(ips, values{
			"private_ip": ip.GetPrivateIp(), "is_primary": ip.GetIsPrimary(),
			"private_dns_name": ip.GetPrivateDnsName(), "link_public_ip": flattenPublicIP(ip.LinkPublicIp),
		})
	}
	var before []string
	for _, known := range lifecycle.SettingsOf(lifecycle.CallOf(ctx).Prior).Blocks("nics") {
		for _, group := range known.Blocks("security_groups") {
			if known.String("nic_id") == nic.GetNicId() {
				before = append(before, group.String("security_group_id"))
			}
		}
	}
	link, groups := nic.LinkNic, flattenGroups(nic.GetSecurityGroups(), before)
	return values{
		"device_number": int(link.GetDeviceNumber()), "nic_id": nic.GetNicId(), "subnet_id": nic.GetSubnetId(),
		"description": nic.GetDescription(), diesArgument: link.GetDeleteOnVmDeletion(),
		"private_ips": ips, "secondary_private_ip_count": max(len(ips)-1, 0),
		"security_group_ids": column(groups, "security_group_id"), "security_groups": groups,
		"account_id": nic.GetAccountId(), "is_source_dest_checked": nic.GetIsSourceDestChecked(),
		"link_public_ip": flattenPublicIP(nic.LinkPublicIp), "mac_address": nic.GetMacAddress(), "net_id": nic.GetNetId(),
		"private_dns_name": nic.GetPrivateDnsName(), "state": nic.GetState(),
		"link_nic": []any{values{
			diesArgument: link.GetDeleteOnVmDeletion(), "device_number": strconv.Itoa(int(link.GetDeviceNumber())),
			"link_nic_id": link.GetLinkNicId(), "state": link.GetState(),
		}},
	}
}
