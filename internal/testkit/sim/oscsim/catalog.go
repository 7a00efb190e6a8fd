package oscsim

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	osc "github.com/outscale/osc-sdk-go/v2"
)

type vmSize struct{ cores, gib int }

// predefinedTypes are some of the AWS names that the API takes. A TINA name spells out its own size.
var predefinedTypes = map[string]vmSize{
	"t2.micro": {1, 1}, "t2.small": {1, 2}, "t2.medium": {2, 4}, "t2.large": {2, 8},
	"m4.large": {2, 8}, "m4.xlarge": {4, 16},
}

var tinaType = regexp.MustCompile(`^tinav[1-9]\.c([1-9]\d*)r([1-9]\d*)(p[1-3])?$`)

// parseVMType returns the size of a VM type, and its performance flag if it has one.
func parseVMType(name string) (size vmSize, flag string, exists bool) {
	parts := tinaType.FindStringSubmatch(name)
	if parts == nil {
		size, exists = predefinedTypes[name]
		return size, "", exists
	}
	size.cores, _ = strconv.Atoi(parts[1]) // the pattern takes only digits
	size.gib, _ = strconv.Atoi(parts[2])
	return size, parts[3], true
}

func (c *call) readVMTypes(osc.ReadVmTypesRequest) (reply, error) {
	return list(c, "VmTypes", slices.Collect(maps.Keys(predefinedTypes)), func(name string) (osc.VmType, bool) {
		size := predefinedTypes[name]
		return osc.VmType{VmTypeName: &name, VcoreCount: new(int32(size.cores)), MemorySize: new(float32(size.gib))}, true
	}, filters[osc.VmType]{"VmTypeNames": func(t osc.VmType) []string { return one(t.GetVmTypeName()) }})
}

func (c *call) readKeypairs(osc.ReadKeypairsRequest) (reply, error) {
	return list(c, "Keypairs", slices.Clone(c.keypairs), func(name string) (osc.Keypair, bool) {
		return osc.Keypair{KeypairName: &name}, true
	}, filters[osc.Keypair]{"KeypairNames": func(k osc.Keypair) []string { return one(k.GetKeypairName()) }})
}

func (c *call) readSubregions(osc.ReadSubregionsRequest) (reply, error) {
	region := c.options.Region
	return list(c, "Subregions", []string{region + "a", region + "b", region + "c"}, func(name string) (osc.Subregion, bool) {
		return osc.Subregion{RegionName: &region, State: new(available), SubregionName: &name}, true
	}, filters[osc.Subregion]{"SubregionNames": func(s osc.Subregion) []string { return one(s.GetSubregionName()) }})
}

func (c *call) readSubnets(osc.ReadSubnetsRequest) (reply, error) {
	return list(c, "Subnets", slices.Collect(maps.Keys(c.subnets)), func(id string) (osc.Subnet, bool) {
		s := c.subnets[id]
		return osc.Subnet{
			AvailableIpsCount: new(int32(len(c.freeIPs(s)))), IpRange: new(s.prefix.String()), NetId: new(Net),
			State: new(available), SubnetId: &id, SubregionName: new(c.Subregion()),
		}, true
	}, filters[osc.Subnet]{"SubnetIds": func(s osc.Subnet) []string { return one(s.GetSubnetId()) }})
}
