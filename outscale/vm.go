package outscale

import (
	"cmp"
	"context"
	"slices"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/tfdisk"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

func vmResource() resource {
	return resource{
		Description: "An Outscale VM whose volumes are grown, changed, added and removed in place.",
		Schema:      vmSchema(),
		Timeouts:    timeouts(15*time.Minute, 10*time.Minute),
		Blocks:      newMappings(),
		Origin:      origin,
		Plan:        lifecycle.NewPlanner(preflightVM, planVM),
		Create:      createVM,
		Read:        readVM,
		Update:      updateVM,
		Delete:      deleteVM,
		Import:      importer(api.VMKind),
		AmendState:  amendVMState,
	}
}

func createVM(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	wanted, existing := expandVM(op), existingDisks(op)
	if err := makeRoomFor(ctx, client, existing, &wanted); err != nil {
		return err
	}
	id, err := client.CreateVM(ctx, wanted)
	if err != nil {
		return err
	}
	op.SetID(id)
	// The tags go first, so that a VM that never comes up can be recognised.
	if _, err := client.VM(ctx, id); err != nil {
		return err
	}
	if err := applyTags(ctx, op, client, nil); err != nil {
		return err
	}
	vm, err := client.SettledVM(ctx, id)
	if err != nil {
		return err
	}
	state := api.Stopped
	if wanted.GetBootOnCreation() {
		state = api.Running
	}
	if err := vm.Expect(state); err != nil {
		return err
	}
	if err := newVMDisks(op, client).tagNewVolumes(ctx, vm.VM); err != nil {
		return err
	}
	check := op.Config.Bool("is_source_dest_checked")
	if op.Config.IsSet("is_source_dest_checked") && check != vm.GetIsSourceDestChecked() {
		if err := client.UpdateVM(ctx, osc.UpdateVmRequest{VmId: id, IsSourceDestChecked: &check}); err != nil {
			return err
		}
	}
	if err := newVMDisks(op, client).equip(ctx, existing); err != nil {
		return err
	}
	return awaitPassword(ctx, op, client, vm.VM)
}

// awaitPassword does not wait for a password that cannot come.
func awaitPassword(ctx context.Context, op *lifecycle.Operation, client *api.Client, vm api.VM) error {
	if op.State.Bool("get_admin_password") && op.State.String("state") == api.Running && vm.HasAdminPassword() {
		return client.AwaitAdminPassword(ctx, op.ID())
	}
	return nil
}

func expandVM(op *lifecycle.Operation) osc.CreateVmsRequest {
	str := func(name string) *string { return api.Optional(op.State.String(name)) }
	placement := osc.Placement{SubregionName: str("placement_subregion_name"), Tenancy: str("placement_tenancy")}
	wanted := osc.CreateVmsRequest{
		ImageId:                       op.State.String("image_id"),
		VmType:                        str("vm_type"),
		Performance:                   str("performance"),
		UserData:                      str("user_data"),
		KeypairName:                   api.Optional(keypairOf(op)),
		BootMode:                      (*osc.BootMode)(str("boot_mode")),
		BootOnCreation:                new(op.State.String("state") == api.Running),
		BsuOptimized:                  api.Optional(op.State.Bool("bsu_optimized")),
		DeletionProtection:            new(op.State.Bool("deletion_protection")),
		NestedVirtualization:          new(op.State.Bool("nested_virtualization")),
		ActionsOnNextBoot:             expandBootActions(op),
		VmInitiatedShutdownBehavior:   str("vm_initiated_shutdown_behavior"),
		ShutdownBehaviorConfiguration: expandShutdown(op),
		Placement:                     api.Optional(placement),
		SubnetId:                      str("subnet_id"),
		PrivateIps:                    unlessEmpty(op.State.Strings("private_ips")),
		SecurityGroupIds:              unlessEmpty(op.State.Strings("security_group_ids")),
		SecurityGroups:                unlessEmpty(op.State.Strings("security_group_names")),
		Nics:                          unlessEmpty(newNICs(op.Config)),
	}
	// Left out, it is the image's choice.
	if op.Config.IsSet("tpm_enabled") {
		wanted.TpmEnabled = new(op.Config.Bool("tpm_enabled"))
	}
	var mappings []osc.BlockDeviceMappingVmCreation
	for _, disk := range op.Blocks.NewDisks() {
		if disk.Existing == "" {
			mappings = append(mappings, expandMapping(disk.Arguments))
		}
	}
	wanted.BlockDeviceMappings = unlessEmpty(mappings)
	return wanted
}

func keypairOf(op *lifecycle.Operation) string {
	return cmp.Or(op.Config.String("keypair_name_wo"), op.State.String("keypair_name"))
}

func expandBootActions(op *lifecycle.Operation) *osc.ActionsOnNextBoot {
	action := osc.SecureBootAction(op.State.String("secure_boot_action"))
	return api.Optional(osc.ActionsOnNextBoot{SecureBoot: api.Optional(action)})
}

func expandShutdown(op *lifecycle.Operation) *osc.ShutdownBehaviorConfiguration {
	block := op.State.Block("shutdown_behavior_configuration")
	return api.Optional(osc.ShutdownBehaviorConfiguration{
		GuestAction: api.Optional(block.String("guest_action")),
		HostAction:  api.Optional(block.String("host_action")),
	})
}

func deleteVM(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	vm, err := client.DeletableVM(ctx, op.ID())
	if err != nil {
		return gone(err)
	}
	disks := disksOf(op, vm)
	if err := op.Blocks.AllowDestroy(disks); err != nil {
		return err
	}
	if err := copyBeforeDelete(ctx, op, vm, disks); err != nil {
		return err
	}
	for _, disk := range disks {
		if err := newVMDisks(op, client).noteLastVM(ctx, disk); err != nil {
			return err
		}
	}
	// Only a VM without a root can have a spare one that is unlinked.
	if !slices.ContainsFunc(disks, func(disk tfdisk.Disk) bool { return disk.Boot }) {
		if err := deleteSpareRoots(ctx, client, op.ID()); err != nil {
			return err
		}
	}
	if err := client.DeleteVM(ctx, op.ID()); err != nil {
		return err
	}
	warnOfUnlinked(op, vm)
	return nil
}
