package faults_test

import (
	"fmt"
	"strings"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

// wiring is how a cloud writes and shows the NICs that a VM has beside its first.
type wiring struct {
	networks, groups []string
	// arguments gives the VM a NIC on each of the networks, in the group.
	arguments func(networks []string, group string) string
	nics      func(vm string) []attachedNIC
}

type attachedNIC struct {
	network, address string
	groups           []string
}

var wirings = map[*acctest.Cloud]func(sim.Cloud) wiring{
	acctest.OpenStack: openStackWiring, acctest.OpenNebula: openNebulaWiring, acctest.Outscale: outscaleWiring,
}

func openStackWiring(simulator sim.Cloud) wiring {
	cloud := simulator.(*stacksim.Cloud)
	w := wiring{networks: []string{"a", "b", "c"}, groups: []string{"default", stacksim.SecurityGroup}}
	for i, name := range w.networks {
		cloud.AddNetwork(name, fmt.Sprintf("10.%d.0.0/24", i))
	}
	w.arguments = func(networks []string, group string) string {
		text := fmt.Sprintf("security_groups = [%q]\n", group)
		for _, network := range networks {
			text += fmt.Sprintf("network {\nname = %q\n}\n", network)
		}
		return text
	}
	// A port that Nova made and left detached counts too.
	w.nics = func(string) (nics []attachedNIC) {
		for _, port := range cloud.Ports() {
			if port.Network != "private" {
				nics = append(nics, attachedNIC{port.Network, port.Address, port.Groups})
			}
		}
		return nics
	}
	return w
}

func openNebulaWiring(simulator sim.Cloud) (w wiring) {
	cloud := simulator.(*onesim.Cloud)
	for _, name := range []string{"a", "b", "c"} {
		w.networks = append(w.networks, fmt.Sprint(cloud.AddNetwork(name)))
		w.groups = append(w.groups, fmt.Sprint(cloud.AddSecurityGroup(name)))
	}
	w.arguments = func(networks []string, group string) string {
		text := "nic {\nnetwork_id = 0\n}\n"
		for _, network := range networks {
			text += fmt.Sprintf("nic {\nnetwork_id = %s\nsecurity_groups = [%s]\n}\n", network, group)
		}
		return text
	}
	w.nics = func(vm string) (nics []attachedNIC) {
		template, _, _ := cloud.VMTemplates(vm) // a VM that is gone has no NICs
		for _, nic := range template.Vectors["NIC"] {
			if nic["NETWORK_ID"] != "0" {
				// Each network adds the group 0.
				groups := strings.Split(strings.TrimPrefix(nic["SECURITY_GROUPS"], "0,"), ",")
				nics = append(nics, attachedNIC{nic["NETWORK_ID"], nic["IP"], groups})
			}
		}
		return nics
	}
	return w
}

func outscaleWiring(simulator sim.Cloud) wiring {
	w := wiring{networks: []string{oscsim.Subnet, oscsim.SecondSubnet}, groups: []string{oscsim.NetWebGroup, oscsim.NetDBGroup}}
	w.arguments = func(networks []string, group string) (text string) {
		for i, subnet := range append([]string{oscsim.Subnet}, networks...) {
			text += fmt.Sprintf("nics {\ndevice_number = %d\nsubnet_id = %q\nsecurity_group_ids = [%q]\n"+
				"delete_on_vm_deletion = true\n}\n", i, subnet, group)
		}
		return text
	}
	w.nics = func(string) (nics []attachedNIC) {
		for _, nic := range simulator.(*oscsim.Cloud).NICs() {
			if nic.LinkNic.GetDeviceNumber() == 0 {
				continue
			}
			attached := attachedNIC{network: nic.GetSubnetId(), address: nic.GetPrivateIps()[0].GetPrivateIp()}
			for _, group := range nic.GetSecurityGroups() {
				attached.groups = append(attached.groups, group.GetSecurityGroupId())
			}
			nics = append(nics, attached)
		}
		return nics
	}
	return w
}
