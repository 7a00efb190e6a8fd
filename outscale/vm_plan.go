package outscale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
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

	config, prior := attr.ObjectOf(call.Config), attr.ObjectOf(call.Prior)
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
	if halted(attr.ObjectOf(call.Prior).String("state")) || len(stops) == 0 && stateKnown {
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

// planGroups sees the VM's groups as those given by id and by name together, and
// those that are left alone. Names that are not edited take no group away.
func planGroups(call *lifecycle.Call, d *schema.ResourceDiff) error {
	ids, names := call.Config.GetAttr("security_group_ids"), call.Config.GetAttr("security_group_names")
	var has, wanted []string
	found := 0
	for _, group := range attr.ObjectOf(call.Prior).Blocks("security_groups") {
		has = append(has, group.String("security_group_id"))
		if slices.Contains(stringsIn(names), group.String("security_group_name")) {
			wanted, found = append(wanted, group.String("security_group_id")), found+1
		}
	}
	wanted = append(wanted, stringsIn(ids)...)
	if len(wanted) > 0 {
		wanted = append(wanted, groupsAmong(leftAlone(call))...)
	}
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
	wanted, prior := call.Config.GetAttr("private_ips"), attr.ObjectOf(call.Prior)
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
