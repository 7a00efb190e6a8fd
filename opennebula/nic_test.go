package opennebula_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func TestNICsChangeOnlyWhereTheirBlocksDo(t *testing.T) {
	e := start(t, onesim.Options{})
	e.one.AddNetwork("net1")
	for i := range 7 {
		e.one.AddSecurityGroup(fmt.Sprint("group", i+1))
	}
	first := block("nic", `network_id = 0; name = "a"; ip = "192.0.2.20"; mac = "02:00:C0:00:02:14"; ip6 = "::1"; ip6_ula = "::2"; ip6_global = "::3"; ip6_link = "::4"; `+
		`model = "virtio"; method = "static"; virtio_queues = "2"; physical_device = "eth9"; gateway = "192.0.2.7"; dns = "192.0.2.8"; security_groups = [5, 3]`)
	middle, last := block("nic", "network_id = 0"), block("nic", `network_id = 1; name = "c"`)
	alias := block("nic_alias", `parent = "c"; network = "net0"; name = "extra"; ip = "192.0.2.30"; security_groups = [7]`)
	e.Converge(vm(first, middle, last, alias))
	e.stored(map[string]string{
		"NIC/NAME": "a", "NIC/IP": "192.0.2.20", "NIC/IP6": "::1", "NIC/IP6_ULA": "::2", "NIC/IP6_GLOBAL": "::3", "NIC/IP6_LINK": "::4",
		"NIC/MODEL": "virtio", "NIC/METHOD": "static", "NIC/VIRTIO_QUEUES": "2", "NIC/PHYDEV": "eth9", "NIC/GATEWAY": "192.0.2.7", "NIC/DNS": "192.0.2.8",
		"NIC/SECURITY_GROUPS": "0,3,5", "NIC.2/NETWORK": "net1", "NIC_ALIAS/PARENT": "c", "NIC_ALIAS/IP": "192.0.2.30", "NIC_ALIAS/SECURITY_GROUPS": "0,7",
	})
	e.state(vmAddress, map[string]string{
		"ip": "192.0.2.20", "ip6_link": "::4", "nic.0.computed_security_groups": "[3,5]", "nic.1.name": "", "nic.1.computed_name": "NIC1",
		"nic.2.computed_alias_ids": "3", "nic_alias.0.computed_parent_id": "2", "nic_alias.0.computed_network_id": "0",
	})

	// The middle one goes, and the last gets the address that it already has.
	last = block("nic", `network_id = 1; name = "c"; ip = "10.0.1.10"`)
	calls := e.Calls()
	e.Plan(vm(first, last, alias))
	equal(t, "the planned id of the last NIC", e.Planned(vmAddress).Get("after.nic.1.nic_id").String(), "2")
	equal(t, "errors", tfcli.Text(e.ApplyPlan().Errors), "")
	calls.Exactly(map[sim.Kind]int{sim.OtherWrite: 1})

	// An alias goes and comes with its NIC. A failure on the way loses track of none.
	config := vm(first, block("nic", `network_id = 1; name = "c"; model = "e1000"`), alias)
	e.Sim.Core().Inject(sim.Rule{Fault: sim.WorkFails, Skip: 1, Times: 1, Match: func(r sim.Request) bool { return r.Call == "one.vm.attachnic" }})
	e.applyFails(config, sim.FailureText)
	e.state(vmAddress, map[string]string{"nic.1.computed_model": "e1000", "nic_alias": "[]"})
	e.Converge(config)
	e.stored(map[string]string{"NIC.1/MODEL": "e1000", "NIC.2/NIC_ID": "", "NIC_ALIAS/NAME": "extra", "NIC_ALIAS.1/NIC_ID": ""})

	e.Converge(vm("keep_nic_order = true", block("nic", "network_id = 1"), first))
	e.stored(map[string]string{"NIC.0/NETWORK": "net1", "NIC.1/NAME": "a", "NIC.2/NIC_ID": "", "NIC_ALIAS/NIC_ID": ""})
	e.state(vmAddress, map[string]string{"ip": "10.0.1.10"})
}

func TestEveryArgumentOfAnAliasIsSentAndReadBack(t *testing.T) {
	inProcess(t, func(w *world) {
		arguments := `parent = "a"; network_id = 0`
		values := map[string]string{
			"mac": "02:00:c0:00:02:20", "gateway": "192.0.2.7", "dns": "192.0.2.8", "ip6": "::1", "ip6_ula": "::2", "ip6_global": "::3", "ip6_link": "::4",
		}
		for name, value := range values {
			arguments += fmt.Sprintf("; %s = %q", name, value)
		}
		w.Converge(vm(block("nic", `network_id = 0; name = "a"`), block("nic_alias", arguments)))
		for name, value := range values {
			equal(w, name, [2]string{w.cloudVM().Template.Vector("NIC_ALIAS")[strings.ToUpper(name)], w.Get(vmAddress, "nic_alias.0.computed_"+name)}, [2]string{value, value})
		}
	})
}

func TestATemplatesAliasIsRecorded(t *testing.T) {
	inProcess(t, func(w *world) {
		id, err := w.one.AddTemplate("aliased", `CPU="1" MEMORY="64" NIC=[NETWORK_ID="0",NAME="a"] NIC_ALIAS=[NETWORK_ID="0",PARENT="a"]`)
		w.Must(err)
		w.Converge(bareVM(fmt.Sprint("template_id = ", id)))
		for path, want := range map[string]string{"parent": "a", "network": "net0", "computed_ip": "192.0.2.11", "nic_id": "1"} {
			equal(w, path, w.Get(vmAddress, "template_nic_alias.0."+path), want)
		}
	})
}

func TestANICWithAValueKnownOnlyAtApplyLeavesTheOthersAlone(t *testing.T) {
	e := start(t, onesim.Options{})
	e.Apply(vm(block("nic", "network_id = 0")))
	e.one.AddNetwork("net1")
	calls := e.Calls()
	e.Converge("resource \"terraform_data\" \"later\" { input = 1 }\n" + vm(block("nic", "network_id = terraform_data.later.output"), block("nic", "network_id = 0")))
	calls.Exactly(map[sim.Kind]int{sim.OtherWrite: 1})
	e.state(vmAddress, map[string]string{"nic.0.network": "net1", "nic.1.nic_id": "0"})
}
