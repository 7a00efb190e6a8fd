package outscale_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

const dies = "delete_on_vm_deletion = true"

func nicIn(subnet string, device int, parts ...string) string {
	return block("nics", append([]string{fmt.Sprintf("device_number = %d; subnet_id = %q", device, subnet)}, parts...)...)
}

func groups(ids ...string) string {
	return `security_group_ids = ["` + strings.Join(ids, `", "`) + `"]`
}

func address(ip string, primary bool) string {
	return block("private_ips", fmt.Sprintf("private_ip = %q; is_primary = %t", ip, primary))
}

// network describes every interface but the unused spare one, as in "1 10.0.1.4 net-db dies; free 10.0.0.5 default".
func network(cloud *oscsim.Cloud) string {
	cloud.Core().Settle()
	var lines []string
	for _, nic := range cloud.NICs() {
		var words []string
		for _, ip := range nic.GetPrivateIps() {
			words = append(words, ip.GetPrivateIp())
		}
		for _, group := range nic.GetSecurityGroups() {
			words = append(words, group.GetSecurityGroupName())
		}
		slices.Sort(words)
		if nic.LinkNic.GetDeleteOnVmDeletion() {
			words = append(words, "dies")
		}
		switch {
		case nic.LinkNic != nil:
			lines = append(lines, fmt.Sprint(nic.LinkNic.GetDeviceNumber(), " ", strings.Join(words, " ")))
		case nic.GetNicId() != oscsim.SpareNIC:
			lines = append(lines, "free "+strings.Join(words, " "))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

var (
	subnetA, subnetB = oscsim.Subnet, oscsim.SecondSubnet
	firstNIC         = nicIn(subnetA, 0)
	threeNICs        = vm(firstNIC, nicIn(subnetA, 1, groups(oscsim.NetWebGroup)), nicIn(subnetB, 2, dies))
)

// nicEdits holds a configuration, its edit, and the network after that.
var nicEdits = map[string][3]string{
	"add": {
		vm(firstNIC),
		vm(firstNIC, nicIn(subnetB, 1, dies, `description = "back"; secondary_private_ip_count = 1`, groups(oscsim.NetDBGroup))),
		"0 10.0.0.4 default; 1 10.0.1.4 10.0.1.5 net-db dies",
	},
	"add by id": {
		vm(firstNIC),
		vm(firstNIC, block("nics", `device_number = 3; nic_id = "`+oscsim.SpareNIC+`"`, groups(oscsim.NetDBGroup))),
		"0 10.0.0.4 default; 3 10.0.0.200 net-db",
	},
	"remove and close the gap": {
		threeNICs, vm(firstNIC, nicIn(subnetB, 1, dies)),
		"0 10.0.0.4 default; 1 10.0.1.4 default dies; free 10.0.0.5 net-web",
	},
	"reorder and regroup": {
		threeNICs, vm(firstNIC, nicIn(subnetA, 2, groups(oscsim.NetDBGroup)), nicIn(subnetB, 1, dies)),
		"0 10.0.0.4 default; 1 10.0.1.4 default dies; 2 10.0.0.5 net-db",
	},
	"the first one's settings": {
		vm(nic("primary_nic", 0, oscsim.NetWebGroup)),
		vm(block("primary_nic", `device_number = 0; description = "front"`, dies, groups(oscsim.NetDBGroup), address("10.0.0.9", false))),
		"0 10.0.0.4 10.0.0.9 net-db dies",
	},
	"fewer addresses": {
		vm(nicIn(subnetA, 0, "secondary_private_ip_count = 3")), vm(nicIn(subnetA, 0, "secondary_private_ip_count = 1")),
		"0 10.0.0.4 10.0.0.5 default",
	},
	"the VM's addresses": {
		vm(`subnet_id = "` + subnetA + `"; private_ips = ["10.0.0.7", "10.0.0.8"]`),
		vm(`subnet_id = "` + subnetA + `"; private_ips = ["10.0.0.7", "10.0.0.9"]`),
		"0 10.0.0.7 10.0.0.9 default dies",
	},
}

func TestNICEditsAreInPlaceThroughAnyFault(t *testing.T) {
	for name, c := range nicEdits {
		t.Run(name, func(t *testing.T) {
			sweep(t, c[1], func(w *world) func(bool) {
				w.Converge(c[0])
				id := w.Get(vmAddress, "id")
				return func(bool) {
					w.Converge(c[1])
					if got := network(w.cloud); got != c[2] || w.Get(vmAddress, "id") != id {
						w.Errorf("the VM %s became %s, with the network\n%s, want\n%s", id, w.Get(vmAddress, "id"), got, c[2])
					}
					w.expectVM("t2.small", true, 0)
				}
			})
		})
	}
}

func TestNICEditsWithTerraform(t *testing.T) {
	e := start(t, oscsim.Options{})
	later := func(text string) string { return minitf.Unknown(fmt.Sprintf("%q", text)) }
	e.Apply(threeNICs)
	e.Converge(nicEdits["reorder and regroup"][1])
	e.Converge(vm(nicIn(subnetA, 0, groups(oscsim.NetWebGroup)), nicIn(subnetA, 2), nicIn(subnetA, 3, address("10.0.0.30", true))))
	e.equal("the network", network(e.cloud), "0 10.0.0.4 net-web; 2 10.0.0.5 net-db; 3 10.0.0.30 default")
	e.Apply(vm(nicIn(subnetA, 0, "security_group_ids = ["+later(oscsim.NetDBGroup)+"]"), nicIn(subnetA, 2),
		nicIn(subnetA, 3, groups(oscsim.NetWebGroup)), block("nics", "device_number = 1; subnet_id = "+later(subnetB))))
	e.equal("the network", network(e.cloud), "0 10.0.0.4 net-db; 1 10.0.1.4 default; 2 10.0.0.5 net-db; 3 10.0.0.30 net-web")
	e.equal("VMs made", len(e.sent("CreateVms")), 1)
}

func TestAMovedNICKeepsWhatTheConfigurationLeavesOpen(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(firstNIC, nicIn(subnetB, 1, dies, groups(oscsim.NetWebGroup))))
		both := map[string]any{"NicId": w.cloud.NICs()[2].GetNicId(), "SecurityGroupIds": []string{oscsim.NetWebGroup, oscsim.NetDBGroup}}
		w.Must(send(w.cloud, "UpdateNic", both))
		w.Converge(vm(firstNIC, nicIn(subnetB, 2, groups(oscsim.NetWebGroup))))
		if got := network(w.cloud); got != "0 10.0.0.4 default; 2 10.0.1.4 net-db net-web dies" {
			w.Errorf("the network is %s", got)
		}
	})
}

func TestIgnoredNICsHoldUpNoEdit(t *testing.T) {
	inProcess(t, func(w *world) {
		config := func(group string, parts ...string) string {
			first := strings.Replace(nicIn(subnetA, 0, dies, groups(group)), "nics", "primary_nic", 1)
			return vm(append(parts, first, block("lifecycle", "ignore_changes = [nics]"))...)
		}
		w.Converge(config(oscsim.NetWebGroup))
		w.Converge(config(oscsim.NetDBGroup))
		w.expectGroups("net-db")
		w.Converge(config(oscsim.NetDBGroup, `boot_mode = "legacy"`))
	})
}

func TestOnlyAnotherFirstNICReplacesTheVM(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(firstNIC))
		for _, other := range []string{
			nicIn(subnetB, 0), nicIn(subnetA, 0, address("10.0.0.9", true)),
			block("nics", `device_number = 0; nic_id = "`+oscsim.SpareNIC+`"`),
			block("nics", "device_number = 0; subnet_id = "+minitf.Unknown(`"`+subnetA+`"`)),
		} {
			if result := w.Plan(vm(other)); result.Actions[vmAddress] != "replace" {
				w.Errorf("got %v %q for %s", result.Actions, result.Errors, other)
			}
		}
	})
}

func TestNICEditsThatCannotWorkFailAtPlan(t *testing.T) {
	inProcess(t, func(w *world) {
		first, second := nicIn(subnetA, 0, address("10.0.0.9", true)), nicIn(subnetB, 1, dies)
		w.Converge(vm(first, second))
		w.Must(w.cloud.LinkNIC(w.Get(vmAddress, "id"), oscsim.SpareNIC))
		byID := block("nics", `device_number = 1; nic_id = "`+w.cloud.NICs()[2].GetNicId()+`"`)
		for _, c := range [][2]string{
			{vm(first, second, nicIn(subnetB, 2)), "held by " + oscsim.SpareNIC},
			{vm(first, second, nicIn(subnetA, 1)), "two interfaces have device_number 1"},
			{vm(first, nicIn("subnet-99999999", 1)), `"subnet-99999999" does not exist`},
			{vm(first, nicIn(subnetB, 1, groups(oscsim.WebGroup))), "is outside any Net"},
			{vm(first, second, nicIn(subnetB, 3, address("10.0.0.50", true))), "not a usable address"},
			{vm(first, `boot_mode = "legacy"`), "needs the address 10.0.0.9"},
			{vm(firstNIC, byID, `boot_mode = "legacy"`), "would be deleted with the old VM"},
		} {
			w.Fails(w.Plan(c[0]), c[1])
		}
	})
}
