package outscale

import (
	"slices"

	osc "github.com/outscale/osc-sdk-go/v2"
)

// nicSpec is an interface as a configuration or a state describes it.
type nicSpec = osc.NicForVmCreation

// pairNICs returns, for each wanted interface, the index of the existing one that it means, or -1.
// An interface that is someone else's is taken only by its id, or where it is.
func pairNICs(wanted, has []nicSpec, isOthers func(nicSpec) bool) []int {
	inPlace := func(w, h nicSpec) bool { return w.GetDeviceNumber() == h.GetDeviceNumber() }
	namesAddress := func(w, h nicSpec) bool { return len(except(addressesOf(w), addressesOf(h))) < len(addressesOf(w)) }
	rules := []func(w, h nicSpec) bool{
		func(w, _ nicSpec) bool { return w.HasNicId() || w.GetDeviceNumber() == 0 },
		func(w, h nicSpec) bool { return namesAddress(w, h) && (inPlace(w, h) || !isOthers(h)) },
		func(w, h nicSpec) bool { return describesNIC(w, h) && inPlace(w, h) },
		func(w, h nicSpec) bool { return describesNIC(w, h) && !isOthers(h) },
		inPlace,
		func(_, h nicSpec) bool { return !isOthers(h) },
	}
	pairs := slices.Repeat([]int{-1}, len(wanted))
	for _, rule := range rules {
		for i, w := range wanted {
			for j, h := range has {
				if pairs[i] < 0 && !slices.Contains(pairs, j) && canBecome(w, h) && rule(w, h) {
					pairs[i] = j
				}
			}
		}
	}
	return pairs
}

// canBecome reports whether an interface agrees with a wanted one in all that no call changes.
func canBecome(wanted, has nicSpec) bool {
	primary := primaryAddress(wanted)
	return (wanted.GetDeviceNumber() == 0) == (has.GetDeviceNumber() == 0) &&
		agrees(wanted.NicId, has.GetNicId()) &&
		agrees(wanted.SubnetId, has.GetSubnetId()) &&
		(primary == "" || primary == primaryAddress(has))
}

// describesNIC reports whether an interface has all the settings that a wanted one asks for.
func describesNIC(wanted, has nicSpec) bool {
	return hasAddresses(wanted, has) &&
		agrees(wanted.Description, has.GetDescription()) &&
		agrees(wanted.DeleteOnVmDeletion, has.GetDeleteOnVmDeletion()) &&
		(wanted.SecurityGroupIds == nil || sameSet(wanted.GetSecurityGroupIds(), has.GetSecurityGroupIds()))
}

func hasAddresses(wanted, has nicSpec) bool {
	return len(except(addressesOf(wanted), addressesOf(has))) == 0 &&
		agrees(wanted.SecondaryPrivateIpCount, int32(len(has.GetPrivateIps())-1))
}

func agrees[T comparable](wanted *T, has T) bool { return wanted == nil || *wanted == has }

func addressesOf(nic nicSpec) (addresses []string) {
	for _, ip := range nic.GetPrivateIps() {
		if ip.HasPrivateIp() {
			addresses = append(addresses, ip.GetPrivateIp())
		}
	}
	return addresses
}

func primaryAddress(nic nicSpec) string {
	for _, ip := range nic.GetPrivateIps() {
		if ip.GetIsPrimary() {
			return ip.GetPrivateIp()
		}
	}
	return ""
}
