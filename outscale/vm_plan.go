package outscale

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskdiff"
)

func (r vms) plan(ctx context.Context, d *schema.ResourceDiff, connect connector) error {
	call := lifecycle.CallOf(ctx)
	if err := checkVM(call); err != nil {
		return err
	}
	mappings, _ := r.Declared(ctx) // while their number is unknown, none is added
	if call.Prior.IsNull() {
		disks := r.Plan(ctx, mappingRules)
		if err := checkNewVM(call.Config); err != nil {
			return err
		}
		return checkAdditions(ctx, disks, mappings, connect)
	}

	config, prior := lifecycle.SettingsOf(call.Config), lifecycle.SettingsOf(call.Prior)
	cold := slices.DeleteFunc(slices.Clone(coldArguments), func(name string) bool { return !changes(d, name) })
	var stops []string
	switch {
	case halted(prior.String("state")):
	case d.Get("state") == api.Stopped:
		stops = []string{`state = "stopped" stops the VM`}
	case len(cold) > 0:
		stops = []string{"changing " + strings.Join(cold, " and ") + " stops the VM"}
	}
	disks := r.Plan(ctx, mappingRules, stops...)
	r.Erase(ctx, erasureOf(call, d, cold, stops))
	if err := checkAdditions(ctx, disks, mappings, connect); err != nil {
		return err
	}

	power := len(stops) > 0 || changes(d, "state")
	keypair := call.Config.GetAttr("keypair_name_wo")
	var errs []error
	for name, unknown := range map[string]bool{
		"block_device_mappings_created": changesLinks(disks),
		"performance":                   changes(d, "vm_type") && call.Config.GetAttr("performance").IsNull(),
		"state_reason":                  power,
		"actions_on_next_boot":          power || changes(d, "secure_boot_action"),
		// Outside a Net, each start brings a new public address.
		"public_ip":       power && prior.String("net_id") == "",
		"public_dns_name": power && prior.String("net_id") == "",
		"admin_password":  changes(d, "get_admin_password") && prior.String("admin_password") == "",
		"keypair_name":    !keypair.IsKnown() || !slices.Contains([]string{"", prior.String("keypair_name")}, config.String("keypair_name_wo")),
	} {
		if unknown {
			errs = append(errs, d.SetNewComputed(name))
		}
	}
	return errors.Join(append(errs, planGroups(call, d), planPrivateIPs(call, d))...)
}

// halted reports whether a VM in that state needs no stop from an edit.
func halted(state string) bool { return state == api.Stopped || state == api.Stopping }

// erasureOf tells what the planned stop, if any, does to the ephemeral disks.
// cold lists the edited arguments that need one.
func erasureOf(call *lifecycle.Call, d *schema.ResourceDiff, cold, stops []string) tfdisk.Erasure {
	stateKnown := d.NewValueKnown("state")
	if halted(lifecycle.SettingsOf(call.Prior).String("state")) || len(stops) == 0 && stateKnown {
		return tfdisk.Erasure{}
	}
	certain := d.Get("state") == api.Stopped || slices.ContainsFunc(cold, d.NewValueKnown)
	return tfdisk.Erasure{Devices: ephemeralDevices(call), Cause: strings.Join(stops, ""), Uncertain: !certain}
}

// changesLinks reports whether a plan changes more of a volume than its size, type and IOPS.
func changesLinks(plan diskdiff.Plan) bool {
	return !plan.Decided() || slices.ContainsFunc(plan.Steps, func(step diskdiff.Step) bool {
		if step.Action != diskdiff.Modify {
			return step.Action != diskdiff.Grow
		}
		return slices.ContainsFunc(step.Changes, func(c diskdiff.Change) bool { return c.Setting != "volume_type" && c.Setting != "iops" })
	})
}

// planGroups sees the VM's groups as those given by id and by name together. With
// no id given, a group that was added outside stays until the names are edited.
func planGroups(call *lifecycle.Call, d *schema.ResourceDiff) error {
	ids, names := call.Config.GetAttr("security_group_ids"), call.Config.GetAttr("security_group_names")
	var has, wanted []string
	found := 0
	for _, group := range lifecycle.SettingsOf(call.Prior).Blocks("security_groups") {
		has = append(has, group.String("security_group_id"))
		if slices.Contains(stringsIn(names), group.String("security_group_name")) {
			wanted, found = append(wanted, group.String("security_group_id")), found+1
		}
	}
	wanted = append(wanted, stringsIn(ids)...)
	noIDs := ids.IsWhollyKnown() && len(stringsIn(ids)) == 0
	if ids.IsWhollyKnown() && names.IsWhollyKnown() && found == len(stringsIn(names)) &&
		(len(wanted) == 0 || sameSet(wanted, has) || noIDs && !d.HasChange("security_group_names")) {
		return d.Clear("security_group_ids")
	}
	if noIDs {
		return errors.Join(d.SetNewComputed("security_group_ids"), d.SetNewComputed("security_groups"))
	}
	return d.SetNewComputed("security_groups")
}

// planPrivateIPs replaces the VM only for an address that it lacks, and so not
// for writing down, as after an import, those that it has.
func planPrivateIPs(call *lifecycle.Call, d *schema.ResourceDiff) error {
	wanted, prior := call.Config.GetAttr("private_ips"), lifecycle.SettingsOf(call.Prior)
	has := []string{prior.String("private_ip")}
	for _, ip := range prior.Block("primary_nic").Blocks("private_ips") {
		has = append(has, ip.String("private_ip"))
	}
	if !d.HasChange("private_ips") || wanted.IsWhollyKnown() && sameSet(has, append(stringsIn(wanted), has...)) {
		return nil
	}
	// ForceNew on a list does not see a changed element.
	errs := []error{d.ForceNew("private_ips")}
	for i := range d.Get("private_ips").([]any) {
		if element := fmt.Sprintf("private_ips.%d", i); d.HasChange(element) {
			errs = append(errs, d.ForceNew(element))
		}
	}
	return errors.Join(errs...)
}

var (
	performanceFlag  = regexp.MustCompile(`^tinav\d+\.c\d+r\d+p([1-3])$`)
	flagPerformances = map[string]string{"1": "highest", "2": "high", "3": "medium"}
)

func checkVM(call *lifecycle.Call) error {
	config := lifecycle.SettingsOf(call.Config)
	if id := config.String("vm_id"); id != "" && id != lifecycle.SettingsOf(call.Prior).String("id") {
		return cty.GetAttrPath("vm_id").NewErrorf("vm_id: the cloud chooses a VM's id; to manage %s, import it", id)
	}
	vmType, prior := config.String("vm_type"), lifecycle.SettingsOf(call.Prior)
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
	if tenancy := call.Config.GetAttr("placement_tenancy"); config.IsTrue("nested_virtualization") && tenancy.IsKnown() &&
		cmp.Or(config.String("placement_tenancy"), prior.String("placement_tenancy"), "default") == "default" {
		return cty.GetAttrPath("nested_virtualization").NewErrorf(`nested_virtualization needs placement_tenancy = "dedicated"`)
	}
	return checkTags(config)
}

// checkNewVM refuses at plan what the cloud would refuse only after a replaced VM is gone.
func checkNewVM(value cty.Value) error {
	config := lifecycle.SettingsOf(value)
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
	return nil
}

// stringsIn returns the known elements of a list or set.
func stringsIn(collection cty.Value) (all []string) {
	if collection.IsKnown() && !collection.IsNull() {
		for _, element := range collection.AsValueSlice() {
			if element.IsKnown() && !element.IsNull() {
				all = append(all, element.AsString())
			}
		}
	}
	return all
}
