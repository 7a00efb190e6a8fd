package outscale

import (
	"cmp"
	"encoding/base64"
	"net/netip"
	"regexp"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

const maxUserDataKiB = 500

var (
	performanceFlag  = regexp.MustCompile(`^tinav\d+\.c\d+r\d+p([1-3])$`)
	ephemeralName    = regexp.MustCompile(`^ephemeral\d+$`)
	flagPerformances = map[string]string{"1": "highest", "2": "high", "3": "medium"}
)

func checkVM(p *lifecycle.Plan) error {
	if id := p.Config.String("vm_id"); id != "" && id != p.Prior.String("id") {
		p.AddWarning("vm_id has no effect on "+p.Title(), "The cloud chooses a VM's id. To manage "+id+", import it.")
	}
	return cmp.Or(checkPerformance(p), checkUserData(p), checkVolumes(p.Config), checkTenancy(p),
		checkTags(p.Config), checkDeviceNumbers(p.Config))
}

func checkPerformance(p *lifecycle.Plan) error {
	vmType := p.Config.String("vm_type")
	if p.Config.Get("vm_type").IsNull() {
		vmType = p.Prior.String("vm_type")
	}
	flag := performanceFlag.FindStringSubmatch(vmType)
	performance := p.Config.String("performance")
	if flag == nil || performance == "" || performance == flagPerformances[flag[1]] {
		return nil
	}
	return errorAt("performance", "performance: the vm_type %s means %q, which overrules %q; "+
		"remove performance, or set a vm_type that agrees", vmType, flagPerformances[flag[1]], performance)
}

// checkUserData refuses what the cloud would refuse only once the VM is stopped, or its predecessor gone.
func checkUserData(p *lifecycle.Plan) error {
	data := p.Config.String("user_data")
	if data == p.Prior.String("user_data") {
		return nil
	}
	if _, err := base64.StdEncoding.DecodeString(data); err != nil {
		return errorAt("user_data", "user_data: it must be in Base64; wrap it in base64encode()")
	}
	if len(data) > maxUserDataKiB<<10 {
		return errorAt("user_data", "user_data: it has %d bytes, and the limit is %d KiB", len(data), maxUserDataKiB)
	}
	return nil
}

func checkVolumes(config attr.Object) error {
	volumes := map[string]bool{api.RootDevice: true}
	for _, mapping := range config.Blocks(mappingsAttribute) {
		device := mapping.String("device_name")
		if err := checkTags(mapping.Block("bsu")); err != nil {
			return errorAt(mappingsAttribute, "%s, %s", device, err)
		}
		if device != "" && len(mapping.Blocks("bsu")) > 0 {
			volumes[device] = true
		}
	}
	if len(volumes) > api.MaxVolumesPerVM {
		return errorAt(mappingsAttribute, "%s: a VM holds at most %d volumes with its root, and this one would have %d",
			mappingsAttribute, api.MaxVolumesPerVM, len(volumes))
	}
	return nil
}

// checkRoom refuses steps that would pass the limit on a VM's volumes on the way. Additions
// come before removals, and the volumes that have no mapping count too.
func checkRoom(p *lifecycle.Plan, disks diskdiff.Plan) error {
	linked := map[string]bool{}
	for _, disk := range p.Blocks.Recorded() {
		if disk.Device != "" {
			linked[disk.ID] = true
		}
	}
	count := len(linked)
	for _, step := range disks.Steps {
		switch {
		case step.Action == diskdiff.Add && count >= api.MaxVolumesPerVM:
			return errorAt(mappingsAttribute, "%s: a VM holds at most %d volumes, with its root and those that have "+
				"no mapping, and new volumes are linked before old ones are unlinked; "+
				"make room in one apply, and add in the next", mappingsAttribute, api.MaxVolumesPerVM)
		case step.Action == diskdiff.Add:
			count++
		case step.Block == diskdiff.NoBlock && step.Action != diskdiff.Modify && linked[step.Disk]:
			count--
		}
	}
	return nil
}

func checkTenancy(p *lifecycle.Plan) error {
	if !p.Config.Bool("nested_virtualization") || !p.Config.Known("placement_tenancy") {
		return nil
	}
	tenancy := cmp.Or(p.Config.String("placement_tenancy"), p.Prior.String("placement_tenancy"))
	if tenancy == "" || tenancy == "default" {
		return errorAt("nested_virtualization", `nested_virtualization needs placement_tenancy = "dedicated"`)
	}
	return nil
}

// checkNewVM refuses at plan what the cloud would refuse only after a replaced VM is gone.
func checkNewVM(config attr.Object) error {
	nics, primary := config.Blocks("nics"), config.Blocks("primary_nic")
	if len(nics) > 0 && len(primary) > 0 {
		return errorAt("nics",
			"nics and primary_nic cannot go together: give all interfaces in nics, or the first in primary_nic")
	}
	for _, name := range []string{"subnet_id", "private_ips", "security_group_ids", "security_group_names"} {
		given := config.String("subnet_id") != ""
		if name != "subnet_id" {
			given = len(config.Strings(name)) > 0
		}
		if given && len(nics)+len(primary) > 0 {
			return errorAt(name, "%s cannot go with nics or primary_nic, which say that for each interface", name)
		}
	}
	return cmp.Or(checkNewAddresses(config), checkNewNICs(config), checkNewMappings(config))
}

// unset reports whether an argument is known to have no value.
func unset(object attr.Object, name string) bool { return attr.IsZero(object.Get(name)) }

func checkNewAddresses(config attr.Object) error {
	at := cty.GetAttrPath("private_ips")
	for _, address := range config.Strings("private_ips") {
		if _, err := netip.ParseAddr(address); err != nil {
			return at.NewErrorf("private_ips: %q is not an IP address", address)
		}
		if unset(config, "subnet_id") {
			return at.NewErrorf("private_ips needs subnet_id")
		}
	}
	if !inSubnet(config) && config.Get("is_source_dest_checked").RawEquals(cty.False) {
		return errorAt("is_source_dest_checked", "is_source_dest_checked can be false only for a VM in a Net")
	}
	return nil
}

func checkNewNICs(config attr.Object) error {
	for _, name := range nicAttributes {
		if !config.Known(name) {
			continue
		}
		nics := expandNICs(config, name)
		first := func(nic osc.NicForVmCreation) bool { return nic.GetDeviceNumber() == 0 }
		if len(nics) > 0 && !slices.ContainsFunc(nics, first) {
			return errorAt(name, "%s: one interface must have device_number 0", name)
		}
		for _, nic := range nics {
			if err := checkNewNIC(name, nic); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkNewNIC(name string, nic nicSpec) error {
	if !nic.HasSubnetId() && !nic.HasNicId() {
		return errorAt(name, "%s: the interface %d needs subnet_id or nic_id", name, nic.GetDeviceNumber())
	}
	return checkAddresses(name, nic)
}

func checkAddresses(name string, nic nicSpec) error {
	for _, ip := range nic.GetPrivateIps() {
		if _, err := netip.ParseAddr(ip.GetPrivateIp()); err != nil && !anyPrimary(ip) {
			return errorAt(name, "%s, private_ip: %q is not an IP address", name, ip.GetPrivateIp())
		}
	}
	if count, named := nic.GetSecondaryPrivateIpCount(), len(addressesOf(nic)); count > 0 && int(count) < named-1 {
		return errorAt(name, "%s: the interface %d names %d addresses, which secondary_private_ip_count = %d rules out",
			name, nic.GetDeviceNumber(), named, count)
	}
	return nil
}

// checkDeviceNumbers refuses two interfaces in one place.
func checkDeviceNumbers(config attr.Object) error {
	seen := map[int]bool{}
	for _, nic := range config.Blocks("nics") {
		if !nic.IsSet("device_number") {
			continue
		}
		number := nic.Int("device_number")
		if seen[number] {
			return errorAt("nics", "nics: two interfaces have device_number %d", number)
		}
		seen[number] = true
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
