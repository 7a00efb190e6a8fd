package outscale

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
)

// coldArguments change only while the VM is stopped.
var coldArguments = []string{"vm_type", "performance", "user_data", "nested_virtualization"}

// parallelUpdates is how many of a VM's volumes are changed at once.
const parallelUpdates = 4

var errStarted = errors.New("the VM has been started since the plan was made, and this edit would need a stop that the plan did not show; plan again")

// plannedOnStopped reports whether the plan has edits that count on the VM being stopped already.
func plannedOnStopped(d *schema.ResourceData) bool {
	before, _ := d.GetChange("state")
	awaitsStop := before == api.Stopping && d.Get("state") == api.Stopped
	return awaitsStop || halted(before.(string)) && d.HasChanges(coldArguments...)
}

func (r vms) update(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	if plannedOnStopped(d) {
		if vm, err := client.SteadyVM(ctx, d.Id()); err != nil {
			return err
		} else if vm.GetState() != api.Stopped {
			return errStarted
		}
	}
	if err := r.awaitSnapshots(ctx, client); err != nil {
		return err
	}
	disks := machine{client, d.Id(), d.Get("placement_subregion_name").(string)}
	if err := r.Apply(ctx, mappingRules, disks, diskapply.Options{Parallel: parallelUpdates}); err != nil {
		return err
	}
	read := client.SteadyVM
	if frozen(lifecycle.CallOf(ctx).Prior) {
		read = client.VM // the plan has allowed only tags
	}
	vm, err := read(ctx, d.Id())
	if err != nil {
		return err
	}
	if d.HasChange("tags") {
		if err := applyTags(ctx, client, d.Id(), vm.GetTags()); err != nil {
			return err
		}
	}
	if err := updateLive(ctx, d, client, vm); err != nil {
		return err
	}
	if err := updateCold(ctx, d, client, vm); err != nil {
		return err
	}
	switch {
	case !d.HasChange("state"):
	case d.Get("state") == api.Stopped:
		err = client.Stop(ctx, d.Id())
	default:
		err = client.Start(ctx, d.Id())
	}
	if err != nil || !d.HasChange("get_admin_password") {
		return err
	}
	return awaitPassword(ctx, d, client, vm)
}

// edited returns an argument's new value, or nil if it has none or the cloud is to choose.
func edited[T any](ctx context.Context, d *schema.ResourceData, name string) *T {
	if !d.HasChange(name) || !lifecycle.CallOf(ctx).Planned.GetAttr(name).IsKnown() {
		return nil
	}
	return new(d.Get(name).(T))
}

func updateLive(ctx context.Context, d *schema.ResourceData, client *api.Client, vm api.VM) error {
	request := osc.UpdateVmRequest{
		BsuOptimized:                edited[bool](ctx, d, "bsu_optimized"),
		DeletionProtection:          edited[bool](ctx, d, "deletion_protection"),
		IsSourceDestChecked:         edited[bool](ctx, d, "is_source_dest_checked"),
		VmInitiatedShutdownBehavior: edited[string](ctx, d, "vm_initiated_shutdown_behavior"),
	}
	planned := lifecycle.CallOf(ctx).Planned
	if d.HasChange("keypair_name") || !planned.GetAttr("keypair_name").IsKnown() {
		request.KeypairName = api.Optional(keypairOf(d))
	}
	if d.HasChange("shutdown_behavior_configuration") {
		request.ShutdownBehaviorConfiguration = expandShutdown(d)
	}
	if d.HasChange("secure_boot_action") {
		request.ActionsOnNextBoot = expandBootActions(d)
	}
	if d.HasChanges("security_group_ids", "security_group_names") {
		ids, err := changedGroups(ctx, client, vm)
		if err != nil {
			return err
		}
		request.SecurityGroupIds = unlessEmpty(ids)
	}
	if request == (osc.UpdateVmRequest{}) {
		return nil
	}
	request.VmId = d.Id()
	return client.UpdateVM(ctx, request)
}

// changedGroups returns all the groups that the VM is to have, or none if it has just those.
func changedGroups(ctx context.Context, client *api.Client, vm api.VM) ([]string, error) {
	call := lifecycle.CallOf(ctx)
	others := groupsAmong(leftAlone(call))
	isOthers := func(id string) bool { return slices.Contains(others, id) }
	ids := slices.DeleteFunc(stringsIn(call.Planned.GetAttr("security_group_ids")), isOthers)
	for _, name := range stringsIn(call.Planned.GetAttr("security_group_names")) {
		id, err := client.SecurityGroupID(ctx, vm.GetNetId(), name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	has := column(flattenGroups(vm.GetSecurityGroups(), nil), "security_group_id")
	atPlan := priorColumn(ctx, "security_groups", "security_group_id")
	for _, id := range has {
		if isOthers(id) || !slices.Contains(atPlan, id) {
			ids = append(ids, id)
		}
	}
	if sameSet(ids, has) {
		return nil, nil
	}
	return distinct(ids), nil
}

// updateCold makes all the edits that need a stopped VM in one stop.
func updateCold(ctx context.Context, d *schema.ResourceData, client *api.Client, vm api.VM) error {
	request := osc.UpdateVmRequest{
		VmType:               edited[string](ctx, d, "vm_type"),
		Performance:          edited[string](ctx, d, "performance"),
		UserData:             edited[string](ctx, d, "user_data"),
		NestedVirtualization: edited[bool](ctx, d, "nested_virtualization"),
	}
	if request == (osc.UpdateVmRequest{}) {
		return nil
	}
	if plannedOnStopped(d) && vm.GetState() != api.Stopped {
		return errStarted // while its disks were changed
	}
	request.VmId = d.Id()
	return wait.Restoring(ctx, func(ctx context.Context) error {
		if err := client.Stop(ctx, d.Id()); err != nil {
			return err
		}
		return client.UpdateVM(ctx, request)
	}, func(ctx context.Context) error {
		if vm.GetState() == api.Stopped || d.HasChange("state") && d.Get("state") == api.Stopped {
			return nil
		}
		if err := client.Start(ctx, d.Id()); err != nil {
			return fmt.Errorf("the VM may be left stopped; apply again, or start it by hand: %w", err)
		}
		return nil
	})
}

func distinct(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func sameSet(a, b []string) bool { return slices.Equal(distinct(a), distinct(b)) }
