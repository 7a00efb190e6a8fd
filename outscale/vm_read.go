package outscale

import (
	"context"
	"slices"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

func readVM(ctx context.Context, op *lifecycle.Operation, client *api.Client) error {
	vm, err := client.VMWithVolumes(ctx, op.ID(), ownedVolumes(op)...)
	if err != nil {
		return gone(err)
	}
	op.Blocks.Observe(disksOf(op, vm))
	op.Blocks.CheckPending(ctx, newVMDisks(op, client).unattached)
	password := op.State.String("admin_password")
	if password == "" && vm.HasAdminPassword() {
		password, err = client.AdminPassword(ctx, op.ID())
		if err != nil {
			return err
		}
	}
	if err := setNetwork(op, vm.VM); err != nil {
		return err
	}
	return op.Set(values{
		"actions_on_next_boot":           []any{values{"secure_boot": string(vm.ActionsOnNextBoot.GetSecureBoot())}},
		"admin_password":                 password,
		"architecture":                   vm.GetArchitecture(),
		"block_device_mappings_created":  flattenLinked(op.Prior, vm),
		"boot_mode":                      string(vm.GetBootMode()),
		"bsu_optimized":                  op.State.Bool("bsu_optimized"),
		"client_token":                   vm.GetClientToken(),
		"creation_date":                  vm.GetCreationDate(),
		"deletion_protection":            vm.GetDeletionProtection(),
		"hypervisor":                     vm.GetHypervisor(),
		"image_id":                       vm.GetImageId(),
		"keypair_name":                   vm.GetKeypairName(),
		"launch_number":                  vm.GetLaunchNumber(),
		"nested_virtualization":          vm.GetNestedVirtualization(),
		"os_family":                      vm.GetOsFamily(),
		"performance":                    vm.GetPerformance(),
		"placement_subregion_name":       vm.Placement.GetSubregionName(),
		"placement_tenancy":              vm.Placement.GetTenancy(),
		"product_codes":                  vm.GetProductCodes(),
		"request_id":                     requestID(op.State, vm.RequestID),
		"reservation_id":                 vm.GetReservationId(),
		"root_device_name":               vm.GetRootDeviceName(),
		"root_device_type":               vm.GetRootDeviceType(),
		"state":                          vm.GetState(),
		"state_reason":                   vm.GetStateReason(),
		"tags":                           flattenTags(vm.GetTags()),
		"tpm_enabled":                    vm.GetTpmEnabled(),
		"user_data":                      vm.GetUserData(),
		"vm_id":                          vm.GetVmId(),
		"vm_initiated_shutdown_behavior": vm.GetVmInitiatedShutdownBehavior(),
		"vm_type":                        vm.GetVmType(),
		"shutdown_behavior_configuration": []any{values{
			"guest_action": vm.ShutdownBehaviorConfiguration.GetGuestAction(),
			"host_action":  vm.ShutdownBehaviorConfiguration.GetHostAction(),
		}},
	})
}

func flattenLinked(prior attr.Object, vm api.VMWithVolumes) []any {
	before := column(prior, "block_device_mappings_created", "device_name")
	device := func(mapping osc.BlockDeviceMappingCreated) string { return mapping.GetDeviceName() }
	var flat []any
	for _, mapping := range inOrder(vm.Mappings(), before, device) {
		volume := vm.Volumes[mapping.Bsu.GetVolumeId()]
		bsu := values{
			"volume_id":          mapping.Bsu.GetVolumeId(),
			"state":              mapping.Bsu.GetState(),
			"link_date":          mapping.Bsu.GetLinkDate(),
			deleteWithVMArgument: mapping.Bsu.GetDeleteOnVmDeletion(),
			"tags":               flattenTags(volume.GetTags()),
		}
		flat = append(flat, values{"device_name": mapping.GetDeviceName(), "bsu": []any{bsu}})
	}
	return flat
}

func setNetwork(op *lifecycle.Operation, vm api.VM) error {
	groups := groupsInOrder(vm.GetSecurityGroups(), column(op.Prior, "security_groups", "security_group_id"))
	// The names are those of the configuration that still hold, since it may give other groups by id.
	names := slices.DeleteFunc(op.State.Strings("security_group_names"), func(name string) bool {
		return !slices.ContainsFunc(groups, func(group osc.SecurityGroupLight) bool {
			return group.GetSecurityGroupName() == name
		})
	})
	var nics, primary []any
	for _, nic := range vm.GetNics() {
		flat := flattenNIC(op.Prior, nic)
		nics = append(nics, flat)
		if nic.LinkNic.GetDeviceNumber() == 0 {
			primary = []any{flat}
		}
	}
	return op.Set(values{
		"is_source_dest_checked": vm.GetIsSourceDestChecked(),
		"net_id":                 vm.GetNetId(),
		"nics":                   nics,
		"primary_nic":            primary,
		"private_dns_name":       vm.GetPrivateDnsName(),
		"private_ip":             vm.GetPrivateIp(),
		"public_dns_name":        vm.GetPublicDnsName(),
		"public_ip":              vm.GetPublicIp(),
		"security_group_ids":     api.GroupIDs(groups),
		"security_group_names":   names,
		"security_groups":        flattenGroups(groups),
		"subnet_id":              vm.GetSubnetId(),
	})
}
