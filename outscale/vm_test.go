package outscale_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

func (e *env) groups() string {
	var names []string
	for _, group := range e.cloudVM().Get("SecurityGroups").List() {
		names = append(names, group.Get("SecurityGroupName").String())
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestEveryVMArgumentIsSentAndReadBack(t *testing.T) {
	e := start(t, oscsim.Options{})
	// Each row has an argument, the API's name for it, and its values at creation and after the edit.
	arguments := [][4]string{
		{"boot_mode", "BootMode", "legacy", "legacy"},
		{"tpm_enabled", "TpmEnabled", "true", "true"},
		{"placement_subregion_name", "Placement.SubregionName", "eu-west-2a", "eu-west-2a"},
		{"placement_tenancy", "Placement.Tenancy", "dedicated", "dedicated"},
		{"subnet_id", "SubnetId", oscsim.Subnet, oscsim.Subnet},
		{"vm_type", "VmType", "tinav5.c1r1", "tinav5.c2r4"},
		{"performance", "Performance", "medium", "highest"},
		{"user_data", "UserData", "b25l", ""},
		{"nested_virtualization", "NestedVirtualization", "true", "false"},
		{"deletion_protection", "DeletionProtection", "true", "false"},
		{"keypair_name", "KeypairName", oscsim.Keypair, oscsim.SecondKeypair},
		{"is_source_dest_checked", "IsSourceDestChecked", "false", "true"},
	}
	config := func(column int, rest ...string) string {
		for _, row := range arguments {
			rest = append(rest, fmt.Sprintf("%s = %q", row[0], row[column]))
		}
		return vm(append(rest, `private_ips = ["10.0.0.10"]`)...)
	}
	check := func(column int) {
		for _, row := range arguments {
			e.has(e.cloudVM(), row[1], row[column])
			e.has(e.State(vmAddress), row[0], row[column])
		}
	}

	e.Converge(config(2, tag("Name", "db"), tag("old", "x"), `bsu_optimized = true; secure_boot_action = "enable"; security_group_ids = ["`+oscsim.NetWebGroup+`"]`,
		block("shutdown_behavior_configuration", `guest_action = "terminate"; host_action = "restart"`)))
	check(2)
	e.has(e.sent("CreateVms")[0], "BsuOptimized", "true", "ActionsOnNextBoot.SecureBoot", "enable")
	e.has(e.cloudVM(), "PrivateIp", "10.0.0.10", "ShutdownBehaviorConfiguration", `{"GuestAction":"terminate","HostAction":"restart"}`)
	e.equal("groups", e.groups(), "net-web")
	e.Fails(destroy, "DeletionProtection")

	edited := config(3, tag("Name", "db2"), `bsu_optimized = false; secure_boot_action = "disable"; security_group_ids = ["`+oscsim.NetDBGroup+`"]`,
		block("shutdown_behavior_configuration", `guest_action = "stop"`))
	e.Apply(edited)
	check(3)
	e.has(e.sent("UpdateVm")[1], "BsuOptimized", "false", "ActionsOnNextBoot.SecureBoot", "disable")
	e.has(e.cloudVM(), "Tags", `[{"Key":"Name","Value":"db2"}]`, "ShutdownBehaviorConfiguration", `{"GuestAction":"stop","HostAction":"restart"}`)
	e.equal("groups", e.groups(), "net-db")
	e.has(e.State(vmAddress), "primary_nic.0.security_groups.0.security_group_name", "net-db", "nics.0.is_source_dest_checked", "true")
	e.equal("running, after one stop for four edits", []any{e.cloud.VMs()[0].Running, e.cloud.VMs()[0].Stops}, []any{true, 1})
	e.EmptyPlan()

	for attribute, field := range map[string]string{
		"architecture": "Architecture", "client_token": "ClientToken", "creation_date": "CreationDate", "hypervisor": "Hypervisor",
		"launch_number": "LaunchNumber", "net_id": "NetId", "private_dns_name": "PrivateDnsName", "private_ip": "PrivateIp",
		"product_codes": "ProductCodes", "reservation_id": "ReservationId", "root_device_name": "RootDeviceName",
		"root_device_type": "RootDeviceType", "state": "State", "vm_id": "VmId", "actions_on_next_boot.0.secure_boot": "ActionsOnNextBoot.SecureBoot",
		"nics.0.mac_address": "Nics.0.MacAddress", "nics.0.link_nic.0.link_nic_id": "Nics.0.LinkNic.LinkNicId",
	} {
		e.has(e.State(vmAddress), attribute, e.cloudVM().Get(field).String())
	}
	e.equal("the action", e.Plan(strings.Replace(edited, "10.0.0.10", "10.0.0.11", 1)).Actions[vmAddress], "replace")
	e.Refused(strings.Replace(edited, "eu-west-2a", "eu-west-2b", 1), "is in the subregion eu-west-2a")
}

func TestPowerIsRestoredAfterAFailure(t *testing.T) {
	e := start(t, oscsim.Options{})
	config := func(rest string) string {
		// With this behavior, a plain stop would terminate the VM.
		return vm(`vm_initiated_shutdown_behavior = "terminate"`, rest) +
			block(`output "ip"`, "value = outscale_vm.vm.public_ip")
	}
	e.Apply(config(`vm_type = "tinav5.c1r1p1"`))
	e.Write(config(`vm_type = "no.such.type"`))
	e.Fails(apply, "no.such.type")
	e.has(e.cloudVM(), "State", "running", "VmInitiatedShutdownBehavior", "terminate")
	e.has(e.State(vmAddress), "state", "running", "vm_type", "tinav5.c1r1p1")

	e.Apply(config(`vm_type = "tinav5.c2r4p3"`))
	e.has(e.State(vmAddress), "performance", "medium")
	e.equal("the output", e.Terraform("output", "-raw", "ip"), e.cloudVM().Get("PublicIp"))

	calls := e.Calls()
	e.Converge(config(`vm_type = "tinav5.c4r8p3"; state = "stopped"`))
	calls.Exactly(map[sim.Kind]int{sim.StopVM: 1, sim.ResizeVM: 1, sim.OtherWrite: 2})
	e.cloud.SetCapacity(false)
	e.Write(config(`vm_type = "tinav5.c4r8p3"`))
	e.Fails(apply, "InsufficientInstanceCapacity")
	e.has(e.State(vmAddress), "state", "stopped")
}

func TestGroupsByNameAndAWriteOnlyKeypair(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.Converge(vm(`state = "stopped"; security_group_names = ["web"]; keypair_name_wo = "admin"`))
	e.has(e.cloudVM(), "State", "stopped", "KeypairName", "admin")
	e.equal("groups", e.groups(), "web")
	e.Converge(vm(`security_group_names = ["default"]; keypair_name_wo = "deploy"`))
	e.has(e.cloudVM(), "State", "running", "KeypairName", "deploy", "SecurityGroups.0.SecurityGroupId", oscsim.DefaultGroup)
	e.has(e.State(vmAddress), "keypair_name_wo", "")
	e.Converge(vm(`security_group_names = ["web"]; security_group_ids = ["` + oscsim.DBGroup + `"]`))
	e.equal("groups", e.groups(), "db web")
}

func TestWindowsPasswordIsAwaited(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.Apply(resource(vmAddress, `image_id = "`+oscsim.WindowsImage+`"; get_admin_password = true`))
	e.has(e.State(vmAddress), "admin_password", oscsim.AdminPassword)
}

func TestNICsAreSentAndOnlyARealEditReplacesTheVM(t *testing.T) {
	e := start(t, oscsim.Options{})
	first := fmt.Sprintf(`device_number = 0; subnet_id = %q; description = "front"; delete_on_vm_deletion = true; security_group_ids = [%q, %q]`,
		oscsim.Subnet, oscsim.NetDBGroup, oscsim.NetWebGroup) + "\n" +
		block("private_ips", `private_ip = "10.0.0.20"; is_primary = true`) + block("private_ips", `private_ip = "10.0.0.21"`)
	config := vm(block("nics", first),
		block("nics", `device_number = 1; secondary_private_ip_count = 2; subnet_id = "`+oscsim.SecondSubnet+`"`),
		block("nics", `device_number = 2; nic_id = "`+oscsim.SpareNIC+`"`))
	e.Converge(config)
	nics, stored := e.cloudVM().Get("Nics"), e.State(vmAddress).Get("nics")
	by := func(path string) map[string]string { return each(nics, "LinkNic.DeviceNumber", path) }
	e.equal("descriptions", by("Description"), "map[0:front 1: 2:spare]")
	e.equal("fates", by("LinkNic.DeleteOnVmDeletion"), "map[0:true 1:false 2:false]")
	e.equal("second addresses", by("PrivateIps.1.PrivateIp"), "map[0:10.0.0.21 1:10.0.1.5 2:]")
	e.equal("groups", e.groups(), "net-db net-web")
	e.equal("ids", each(stored, "device_number", "nic_id"), by("NicId"))
	e.equal("counts", each(stored, "device_number", "secondary_private_ip_count"), "map[0:1 1:2 2:0]")

	e.Converge(strings.Replace(config, "provider =", "deletion_protection = false\n"+tag("a", "b")+"provider =", 1))
	e.equal("VMs made", len(e.sent("CreateVms")), 1)
	e.equal("action", e.Apply(vm(block("primary_nic", strings.Replace(first, "10.0.0.20", "10.0.0.30", 1)))).Actions[vmAddress], "replace")
	e.has(e.cloudVM(), "Nics.0.Description", "front", "PrivateIp", "10.0.0.30")
	e.EmptyPlan()
}
