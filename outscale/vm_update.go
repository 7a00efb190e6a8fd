package outscale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
	"github.com/multidisk/terraform-provider-multidisk/shared/diskapply"
)

// offlineArguments change only while the VM is stopped.
var offlineArguments = []string{"vm_type", "performance", "user_data", "nested_virtualization"}

// parallelUpdates is how many of a VM's volumes are changed at once. No more requests than that are ever in flight.
const parallelUpdates = 16

var errStarted = errors.New(
	"the VM has been started since the plan was made, " +
		"and this edit would need downtime that the plan did not show; plan again")

// plannedOnStopped reports whether the plan has edits that count on the VM being stopped already.
func plannedOnStopped(op *lifecycle.Operation) bool {
	before := op.Prior.String("state")
	awaitsStop := before == api.Stopping && op.State.String("state") == api.Stopped
	return awaitsStop || halted(before) && op.Changed(offlineArguments...)
}

func expectStopped(ctx context.Context, client *api.Client, id string) error {
	vm, err := client.SteadyVM(ctx, id)
	if err == nil && vm.GetState() != api.Stopped {
		return errStarted
	}
	return err
}

func startAgain(ctx context.Context, client *api.Client, id string) error {
	if err := client.Start(ctx, id); err != nil {
		return fmt.Errorf("the VM may be left stopped; apply again, or start it by hand: %w", err)
	}
	return nil
}

func updateVM(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	release, err := client.OwnPower(ctx, op.ID())
	if err != nil {
		return err
	}
	defer release()
	if plannedOnStopped(op) {
		if err := expectStopped(ctx, client, op.ID()); err != nil {
			return err
		}
	}
	if err := awaitSnapshots(ctx, op, client); err != nil {
		return err
	}
	// A VM that stops for a new root stays so for the other edits, which makes one stop of all.
	disks := newVMDisks(op, client)
	err = wait.Restoring(ctx, func(ctx context.Context) error {
		options := diskapply.Options{Parallel: parallelUpdates}
		if err := op.Blocks.Apply(ctx, mappingRules(op.Prior), disks, options); err != nil {
			return err
		}
		return updateSettings(ctx, op, client)
	}, disks.restart)
	if err != nil || !op.Changed("get_admin_password") {
		return err
	}
	vm, err := client.VM(ctx, op.ID())
	if err != nil {
		return err
	}
	return awaitPassword(ctx, op, client, vm)
}

// vmArguments names the arguments of the VM itself, which leaves out its mappings.
var vmArguments = sync.OnceValue(func() (names []string) {
	for name, attribute := range vmSchema() {
		if name != mappingsAttribute && (attribute.Optional || attribute.Required) {
			names = append(names, name)
		}
	}
	return names
})

// updateSettings makes every edit but those of the disks.
func updateSettings(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	if !op.Changed(vmArguments()...) && len(loadNICEdits(op.Request)) == 0 {
		return nil
	}
	read := client.SteadyVM
	if isLocked(op.Prior) {
		read = client.VM // the plan has allowed only tags
	}
	vm, err := read(ctx, op.ID())
	if err != nil {
		return err
	}
	if op.Changed("tags") {
		if err := applyTags(ctx, op, client, vm.GetTags()); err != nil {
			return err
		}
	}
	if err := (vmNICs{client, op.ID()}).apply(ctx, loadNICEdits(op.Request)); err != nil {
		return err
	}
	if err := updateOnline(ctx, op, client, vm); err != nil {
		return err
	}
	if err := updateOffline(ctx, op, client, vm); err != nil {
		return err
	}
	switch {
	case !op.Changed("state"):
		return nil
	case op.State.String("state") == api.Stopped:
		return client.Stop(ctx, op.ID())
	default:
		return client.Start(ctx, op.ID())
	}
}

// editedString returns an argument's new value, or nil if it has none or the cloud is to choose.
func editedString(op *lifecycle.Operation, name string) *string {
	if !op.Changed(name) || !op.Planned.Known(name) {
		return nil
	}
	return new(op.Planned.String(name))
}

// editedBool is [editedString] for a flag.
func editedBool(op *lifecycle.Operation, name string) *bool {
	if !op.Changed(name) || !op.Planned.Known(name) {
		return nil
	}
	return new(op.Planned.Bool(name))
}

func updateOnline(ctx context.Context, op *lifecycle.Operation, client *api.Client, vm api.VM) error {
	edits := osc.UpdateVmRequest{
		BsuOptimized:                editedBool(op, "bsu_optimized"),
		DeletionProtection:          editedBool(op, "deletion_protection"),
		IsSourceDestChecked:         editedBool(op, "is_source_dest_checked"),
		VmInitiatedShutdownBehavior: editedString(op, "vm_initiated_shutdown_behavior"),
	}
	if op.Changed("keypair_name") {
		edits.KeypairName = api.Optional(keypairOf(op))
	}
	if op.Changed("shutdown_behavior_configuration") {
		edits.ShutdownBehaviorConfiguration = expandShutdown(op)
	}
	if op.Changed("secure_boot_action") {
		edits.ActionsOnNextBoot = expandBootActions(op)
	}
	setByNIC := slices.ContainsFunc(loadNICEdits(op.Request), nicEdit.changesFirstGroups)
	if op.Changed("security_group_ids", "security_group_names") && !setByNIC {
		ids, err := changedGroups(ctx, op, client, vm)
		if err != nil {
			return err
		}
		edits.SecurityGroupIds = unlessEmpty(ids)
	}
	if edits == (osc.UpdateVmRequest{}) {
		return nil
	}
	edits.VmId = op.ID()
	return client.UpdateVM(ctx, edits)
}

// changedGroups returns all the groups that the VM is to have, or none if it has just those.
func changedGroups(ctx context.Context, op *lifecycle.Operation, client *api.Client, vm api.VM) ([]string, error) {
	others := groupsAmong(loadOwnership(op.Request).all())
	isOthers := func(id string) bool { return slices.Contains(others, id) }
	ids := slices.DeleteFunc(op.Planned.Strings("security_group_ids"), isOthers)
	for _, name := range op.Planned.Strings("security_group_names") {
		id, err := client.SecurityGroupID(ctx, vm.GetNetId(), name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	has := api.GroupIDs(vm.GetSecurityGroups())
	atPlan := column(op.Prior, "security_groups", "security_group_id")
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

// updateOffline makes all the edits that need a stopped VM in one stop.
func updateOffline(ctx context.Context, op *lifecycle.Operation, client *api.Client, vm api.VM) error {
	edits := osc.UpdateVmRequest{
		VmType:               editedString(op, "vm_type"),
		Performance:          editedString(op, "performance"),
		UserData:             editedString(op, "user_data"),
		NestedVirtualization: editedBool(op, "nested_virtualization"),
	}
	if edits == (osc.UpdateVmRequest{}) {
		return nil
	}
	if plannedOnStopped(op) && vm.GetState() != api.Stopped {
		return errStarted // while its disks were changed
	}
	edits.VmId = op.ID()
	return wait.Restoring(ctx, func(ctx context.Context) error {
		if err := client.Stop(ctx, op.ID()); err != nil {
			return err
		}
		return client.UpdateVM(ctx, edits)
	}, func(ctx context.Context) error {
		if vm.GetState() == api.Stopped || op.Changed("state") && op.State.String("state") == api.Stopped {
			return nil
		}
		return startAgain(ctx, client, op.ID())
	})
}
