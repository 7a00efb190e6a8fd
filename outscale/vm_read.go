package outscale

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/lifecycle"
	"github.com/multidisk/terraform-provider-multidisk/outscale/internal/api"
)

func (r vms) read(ctx context.Context, d *schema.ResourceData, client *api.Client) error {
	vm, err := client.Machine(ctx, d.Id(), ownedVolumes(ctx)...)
	if err != nil {
		return gone(err)
	}
	r.Observe(ctx, disksOf(ctx, vm))
	r.CheckPending(ctx, machine{client: client, id: d.Id()}.unattached)
	password := d.Get("admin_password").(string)
	if password == "" && vm.HasAdminPassword() {
		if password, err = client.AdminPassword(ctx, d.Id()); err != nil {
			return err
		}
	}
	if err := setNetwork(ctx, d, vm.VM); err != nil {
		return err
	}
	return lifecycle.Set(d, values{
		"actions_on_next_boot":           []any{values{"secure_boot": string(vm.ActionsOnNextBoot.GetSecureBoot())}},
		"admin_password":                 password,
		"architecture":                   vm.GetArchitecture(),
		"block_device_mappings_created":  flattenLinked(ctx, vm),
		"boot_mode":                      string(vm.GetBootMode()),
		"bsu_optimized":                  d.Get("bsu_optimized"),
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
		"request_id":                     requestID(d, vm.RequestID),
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
			"guest_action": vm.ShutdownBehaviorConfiguration.GetGuestAction(), "host_action": vm.ShutdownBehaviorConfiguration.GetHostAction(),
		}},
	})
}

// priorColumn returns one attribute of each element of a list in the prior state.
func priorColumn(ctx context.Context, attribute, name string) (all []string) {
	for _, element := range attr.ObjectOf(lifecycle.CallOf(ctx).Prior).Blocks(attribute) {
		all = append(all, element.String(name))
	}
	return all
}

func flattenLinked(ctx context.Context, vm api.Machine) (flat []any) {
	before := priorColumn(ctx, "block_device_mappings_created", "device_name")
	for _, m := range inOrder(vm.Mappings(), before, func(m osc.BlockDeviceMappingCreated) string { return m.GetDeviceName() }) {
		volume := vm.Volumes[m.Bsu.GetVolumeId()]
		flat = append(flat, values{"device_name": m.GetDeviceName(), "bsu": []any{values{
			"volume_id": m.Bsu.GetVolumeId(), "state": m.Bsu.GetState(), "link_date": m.Bsu.GetLinkDate(),
			diesArgument: m.Bsu.GetDeleteOnVmDeletion(), "tags": flattenTags(volume.GetTags()),
		}}})
	}
	return flat
}

func setNetwork(ctx context.Context, d *schema.ResourceData, vm api.VM) error {
	groups := flattenGroups(vm.GetSecurityGroups(), priorColumn(ctx, "security_groups", "security_group_id"))
	// The names are those of the configuration that still hold, since it may give other groups by id.
	names := slices.DeleteFunc(attr.Texts(d.Get("security_group_names")), func(name string) bool {
		return !slices.Contains(column(groups, "security_group_name"), name)
	})
	var nics, primary []any
	for _, nic := range vm.GetNics() {
		flat := flattenNIC(ctx, nic)
		if nics = append(nics, flat); nic.LinkNic.GetDeviceNumber() == 0 {
			primary = []any{flat}
		}
	}
	return lifecycle.Set(d, values{
		"is_source_dest_checked": vm.GetIsSourceDestChecked(),
		"net_id":                 vm.GetNetId(),
		"nics":                   nics,
		"primary_nic":            primary,
		"private_dns_name":       vm.GetPrivateDnsName(),
		"private_ip":             vm.GetPrivateIp(),
		"public_dns_name":        vm.GetPublicDnsName(),
		"public_ip":              vm.GetPublicIp(),
		"security_group_ids":     column(groups, "security_group_id"),
		"security_group_names":   names,
		"security_groups":        groups,
		"subnet_id":              vm.GetSubnetId(),
	})
}
