package outscale

import (
	"slices"
	"strconv"

	"github.com/hashicorp/go-cty/cty"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
)

// Propose keeps the interfaces of an existing VM from the SDK, which would
// replace the VM for an argument left out or for groups in another order.
func (r vms) Propose(call *lifecycle.Call, proposed cty.Value) cty.Value {
	// A generated configuration has the vm_id of the VM that it was made from.
	proposed = lifecycle.With(proposed, map[string]cty.Value{"vm_id": cty.NullVal(cty.String)})
	if !call.Prior.IsNull() {
		proposed = lifecycle.With(proposed, map[string]cty.Value{"vm_id": call.Prior.GetAttr("vm_id")})
		for _, name := range nicAttributes {
			proposed = lifecycle.With(proposed, map[string]cty.Value{name: call.Prior.GetAttr(name)})
		}
	}
	return r.Blocks.Propose(call, proposeFrozen(call, proposed))
}

// Planned replaces the VM if its interfaces are not as the configuration says.
func (r vms) Planned(call *lifecycle.Call, planned cty.Value, replacing bool) (cty.Value, string) {
	if call.Prior.IsNull() || planned.IsNull() {
		return r.Blocks.Planned(call, planned, replacing)
	}
	for _, name := range nicAttributes {
		if wanted := call.Config.GetAttr(name); !wanted.IsWhollyKnown() || !describes(expandNICs(call.Config, name), ownNICs(call, name)) {
			planned, _ = r.Blocks.Planned(call, lifecycle.With(planned, map[string]cty.Value{name: wanted}), true)
			return planned, name
		}
		planned = lifecycle.With(planned, map[string]cty.Value{name: plannedNICs(call.Prior, planned, name)})
	}
	planned, replaceFor := r.Blocks.Planned(call, planned, replacing)
	if !replacing && replaceFor == "" {
		checkFrozen(call, planned)
	}
	return planned, replaceFor
}

// ownNICs returns the interfaces in state without those, and the groups, that are left alone.
func ownNICs(call *lifecycle.Call, attribute string) (own []osc.NicForVmCreation) {
	others := leftAlone(call)
	for _, nic := range expandNICs(call.Prior, attribute) {
		device := strconv.Itoa(int(nic.GetDeviceNumber()))
		nic.SetSecurityGroupIds(slices.DeleteFunc(nic.GetSecurityGroupIds(), func(id string) bool {
			return slices.Contains(others, part{Kind: groupPart, Name: id, Device: device})
		}))
		if !slices.Contains(others, part{Kind: nicPart, Device: device}) {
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
		if !slices.ContainsFunc(has.GetPrivateIps(), func(held osc.PrivateIpLight) bool {
			return agrees(ip.PrivateIp, held.GetPrivateIp()) && (!ip.GetIsPrimary() || held.GetIsPrimary())
		}) {
			return false
		}
	}
	return wanted.GetDeviceNumber() == has.GetDeviceNumber() &&
		agrees(wanted.NicId, has.GetNicId()) && agrees(wanted.SubnetId, has.GetSubnetId()) &&
		agrees(wanted.Description, has.GetDescription()) && agrees(wanted.DeleteOnVmDeletion, has.GetDeleteOnVmDeletion()) &&
		agrees(wanted.SecondaryPrivateIpCount, int32(len(has.GetPrivateIps())-1)) &&
		(wanted.SecurityGroupIds == nil || sameSet(wanted.GetSecurityGroupIds(), has.GetSecurityGroupIds()))
}

func agrees[T comparable](wanted *T, has T) bool { return wanted == nil || *wanted == has }

// plannedNICs returns the interfaces in state, with what the first one shares
// with the VM unknown where the plan changes that.
func plannedNICs(prior, planned cty.Value, attribute string) cty.Value {
	nics := prior.GetAttr(attribute)
	if nics.IsNull() || nics.LengthInt() == 0 {
		return nics
	}
	elements := nics.AsValueSlice()
	for i := range elements {
		for name, follows := range map[string]string{
			"security_groups": "security_groups", "security_group_ids": "security_groups", "is_source_dest_checked": "is_source_dest_checked",
		} {
			if attr.ObjectOf(elements[i]).Int("device_number") == 0 && !planned.GetAttr(follows).RawEquals(prior.GetAttr(follows)) {
				elements[i] = lifecycle.With(elements[i], map[string]cty.Value{name: cty.UnknownVal(elements[i].GetAttr(name).Type())})
			}
		}
	}
	return cty.SetVal(elements)
}
