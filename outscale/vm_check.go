package outscale

import (
	"cmp"
	"encoding/base64"
	"net/netip"
	"regexp"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

const maxUserDataKiB = 500

var (
	performanceFlag  = regexp.MustCompile(`^tinav\d+\.c\d+r\d+p([1-3])$`)
	ephemeralName    = regexp.MustCompile(`^ephemeral\d+$`)
	flagPerformances = map[string]string{"1": "highest", "2": "high", "3": "medium"}
)

func checkVM(call *lifecycle.Call) error {
	config := attr.ObjectOf(call.Config)
	if id := config.String("vm_id"); id != "" && id != attr.ObjectOf(call.Prior).String("id") {
		call.Warn("vm_id has no effect on "+call.Title(), "The cloud chooses a VM's id. To manage "+id+", import it.")
	}
	vmType, prior := config.String("vm_type"), attr.ObjectOf(call.Prior)
	if call.Config.GetAttr("vm_type").IsNull() {
		vmType = prior.String("vm_type")
	}
	if flag, performance := performanceFlag.FindStringSubmatch(vmType), config.String("performance"); flag != nil && performance != "" && performance != flagPerformances[flag[1]] {
		return cty.GetAttrPath("performance").NewErrorf("performance: the vm_type %s means %q, which overrules %q; remove performance, or set a vm_type that agrees", flag[0], flagPerformances[flag[1]], performance)
	}
	// The cloud would say so only once the VM is stopped, or its predecessor gone.
	if data := config.String("user_data"); data != prior.String("user_data") {
		if _, err := base64.StdEncoding.DecodeString(data); err != nil {
			return cty.GetAttrPath("user_data").NewErrorf("user_data: it must be in Base64; wrap it in base64encode()")
		}
		if len(data) > maxUserDataKiB<<10 {
			return cty.GetAttrPath("user_data").NewErrorf("user_data: it has %d bytes, and the limit is %d KiB", len(data), maxUserDataKiB)
		}
	}
	volumes := map[string]bool{api.RootDevice: true}
	for _, mapping := range config.Blocks(mappingsAttribute) {
		if err := checkTags(mapping.Block("bsu")); err != nil {
			return cty.GetAttrPath(mappingsAttribute).NewErrorf("%s, %s", mapping.String("device_name"), err)
		}
		if device := mapping.String("device_name"); device != "" && len(mapping.Blocks("bsu")) > 0 {
			volumes[device] = true
		}
	}
	if len(volumes) > api.MaxVolumesPerVM {
		return cty.GetAttrPath(mappingsAttribute).NewErrorf("%s: a VM holds at most %d volumes with its root, and this one would have %d", mappingsAttribute, api.MaxVolumesPerVM, len(volumes))
	}
	if tenancy := call.Config.GetAttr("placement_tenancy"); config.Bool("nested_virtualization") && tenancy.IsKnown() &&
		cmp.Or(config.String("placement_tenancy"), prior.String("placement_tenancy"), "default") == "default" {
		return cty.GetAttrPath("nested_virtualization").NewErrorf(`nested_virtualization needs placement_tenancy = "dedicated"`)
	}
	return checkTags(config)
}

// checkNewVM refuses at plan what the cloud would refuse only after a replaced VM is gone.
func checkNewVM(value cty.Value) error {
	config := attr.ObjectOf(value)
	nics, primary := config.Blocks("nics"), config.Blocks("primary_nic")
	if len(nics) > 0 && len(primary) > 0 {
		return cty.GetAttrPath("nics").NewErrorf("nics and primary_nic cannot go together: give all interfaces in nics, or the first in primary_nic")
	}
	for _, name := range []string{"subnet_id", "private_ips", "security_group_ids", "security_group_names"} {
		given := name == "subnet_id" && config.String(name) != "" || name != "subnet_id" && len(stringsIn(value.GetAttr(name))) > 0
		if given && len(nics)+len(primary) > 0 {
			return cty.GetAttrPath(name).NewErrorf("%s cannot go with nics or primary_nic, which say that for each interface", name)
		}
	}
	return cmp.Or(checkNewAddresses(value), checkNewNICs(value), checkNewMappings(config))
}

// unset reports whether an argument is known to have no value.
func unset(object cty.Value, name string) bool {
	return object.GetAttr(name).IsKnown() && lifecycle.Blank(object.GetAttr(name))
}

func checkNewAddresses(config cty.Value) error {
	at := cty.GetAttrPath("private_ips")
	for _, address := range stringsIn(config.GetAttr("private_ips")) {
		if _, err := netip.ParseAddr(address); err != nil {
			return at.NewErrorf("private_ips: %q is not an IP address", address)
		}
		if unset(config, "subnet_id") {
			return at.NewErrorf("private_ips needs subnet_id")
		}
	}
	inNet := !unset(config, "subnet_id") || !unset(config, "nics") || !unset(config, "primary_nic")
	if !inNet && config.GetAttr("is_source_dest_checked").RawEquals(cty.False) {
		return cty.GetAttrPath("is_source_dest_checked").NewErrorf("is_source_dest_checked can be false only for a VM in a Net")
	}
	return nil
}

func checkNewNICs(config cty.Value) error {
	for _, name := range nicAttributes {
		if !config.GetAttr(name).IsWhollyKnown() {
			continue
		}
		nics := expandNICs(config, name)
		first := func(nic osc.NicForVmCreation) bool { return nic.GetDeviceNumber() == 0 }
		if len(nics) > 0 && !slices.ContainsFunc(nics, first) {
			return cty.GetAttrPath(name).NewErrorf("%s: one interface must have device_number 0", name)
		}
		for _, nic := range nics {
			if !nic.HasSubnetId() && !nic.HasNicId() {
				return cty.GetAttrPath(name).NewErrorf("%s: the interface %d needs subnet_id or nic_id", name, nic.GetDeviceNumber())
			}
			for _, ip := range nic.GetPrivateIps() {
				if _, err := netip.ParseAddr(ip.GetPrivateIp()); err != nil && !anyPrimary(ip) {
					return cty.GetAttrPath(name).NewErrorf("%s, private_ip: %q is not an IP address", name, ip.GetPrivateIp())
				}
			}
		}
	}
	return nil
}

func checkNewMappings(config attr.Object) error {
	for i, mapping := range config.Blocks(mappingsAttribute) {
		at, device := cty.GetAttrPath(mappingsAttribute).IndexInt(i), mapping.String("device_name")
		ephemeral, hasVolume := mapping.String("virtual_device_name"), len(mapping.Blocks("bsu")) > 0
		switch {
		case ephemeral != "" && !ephemeralName.MatchString(ephemeral):
			return at.NewErrorf("%s, virtual_device_name: %q is not a name such as ephemeral0", device, ephemeral)
		case ephemeral != "" && hasVolume:
			return at.NewErrorf("%s: a mapping has a bsu block or virtual_device_name, and not both", device)
		case device == api.RootDevice && mapping.IsSet("bsu") && !hasVolume:
			return at.NewErrorf("%s: the root must be a volume, so its mapping needs a bsu block", device)
		}
	}
	return nil
}
