package opennebula_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/opennebula/internal/api"
)

func nics(arguments ...string) (text string) {
	for _, nic := range arguments {
		text += block("nic", nic)
	}
	return text
}

func (w *world) addNetworkAndGroups() {
	w.one.AddNetwork("net1")
	for _, name := range []string{"web", "db", "ssh"} {
		w.one.AddSecurityGroup(name)
	}
}

// leases lists the address and the security groups of the VM's NICs, and then of its aliases.
func (w *world) leases() (list []string) {
	for _, kind := range []string{"NIC", "NIC_ALIAS"} {
		for _, nic := range w.cloudVM().Template.Vectors(kind) {
			list = append(list, nic["IP"]+" "+nic["SECURITY_GROUPS"])
		}
	}
	return list
}

const net0, net1, ordered = "network_id = 0", "network_id = 1", "keep_nic_order = true\n"

func grouped(groups string) string { return net0 + "; security_groups = " + groups }

var nicEdits = map[string]struct {
	before, after string
	leases        []string
	replugs       int
}{
	"groups change": {
		nics(grouped("[1, 2]"), net1), nics(grouped("[3, 2]"), net1), []string{"192.0.2.10 0,2,3", "10.0.1.10 0"}, 0,
	},
	"the network's group stays": {nics(grouped("[0, 1]")), nics(net0), []string{"192.0.2.10 0"}, 0},
	"a group is known at apply": {nics(net0), nics(grouped("[" + minitf.Unknown("1") + "]")), []string{"192.0.2.10 0,1"}, 0},
	"an alias gets a group": {
		nics(net0+`; name = "a"`) + block("nic_alias", net0+`; parent = "a"`),
		nics(net0+`; name = "a"`) + block("nic_alias", grouped("[1]")+`; parent = "a"`),
		[]string{"192.0.2.10 0", "192.0.2.11 0,1"}, 0,
	},
	"one comes and one goes": {
		nics(net0, grouped("[1]")), nics(net1, grouped("[1]")), []string{"192.0.2.11 0,1", "10.0.1.10 0"}, 1,
	},
	"blocks move": {nics(net0, net1), nics(net1, net0), []string{"192.0.2.10 0", "10.0.1.10 0"}, 0},
	"NICs move": {
		ordered + nics(net0, net1), ordered + nics(net1, net0), []string{"10.0.1.10 0", "192.0.2.10 0"}, 1,
	},
}

func TestNICEditsKeepAddresses(t *testing.T) {
	for name, edit := range nicEdits {
		t.Run(name, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.addNetworkAndGroups()
				w.Converge(vm(edit.before))
				equal(w, "errors", w.Apply(vm(edit.after)).Errors, nil)
				equal(w, "leases", w.leases(), edit.leases)
				equal(w, "NICs detached", w.count("one.vm.detachnic"), edit.replugs)
			})
		})
	}
}

func TestNICEditsSurviveAnyFault(t *testing.T) {
	for name, edit := range nicEdits {
		if name == "a group is known at apply" { // its plan is never empty
			continue
		}
		t.Run(name, func(t *testing.T) {
			sweep(t, func(w *world) (string, func()) {
				w.addNetworkAndGroups()
				w.Converge(vm(edit.before))
				return vm(edit.after), func() { equal(w, "leases", w.leases(), edit.leases) }
			})
		})
	}
}

func TestANICThatIsAttachedAnewAsksForItsAddress(t *testing.T) {
	inProcess(t, func(w *world) {
		w.addNetworkAndGroups()
		w.Converge(vm(ordered, nics(net0)))
		w.Converge(vm(ordered, nics(net0+`; model = "e1000"`, net0)))
		equal(w, "leases", w.leases(), []string{"192.0.2.11 0", "192.0.2.10 0"})
		w.Converge(vm(nics(net0 + `; model = "e1000"`)))
		w.Converge(vm(nics(net0 + `; model = "virtio"`)))
		equal(w, "leases", w.leases(), []string{"192.0.2.11 0"})

		// Another VM takes the address between the two calls.
		w.Intercept = func(_, body string, _ http.ResponseWriter, _ *http.Request) bool {
			if strings.Contains(body, "one.vm.attachnic") {
				w.Intercept = nil
				_, err := w.admin.AllocateVM(w.Context(), api.Template{
					{Name: "CPU", Value: "1"}, {Name: "MEMORY", Value: "1"},
					{Name: "NIC", Vector: api.Vector{"NETWORK_ID": "0", "IP": "192.0.2.11"}},
				}, true)
				w.Must(err)
			}
			return false
		}
		w.warns(w.Converge(vm(nics(net0+`; model = "e1000"`))), "192.0.2.11 was taken")
		equal(w, "leases", w.leases(), []string{"192.0.2.10 0"})
	})
}

func TestGroupsChangeInEveryStateThatOnedAllows(t *testing.T) {
	inProcess(t, func(w *world) {
		w.addNetworkAndGroups()
		w.Converge(vm(nics(net0)))
		for i, state := range []onesim.State{onesim.Suspended, onesim.Undeployed} {
			w.Must(w.one.SetState("0", state))
			w.Converge(vm(nics(grouped(fmt.Sprint([]int{i + 1})))))
			equal(w, "leases", w.leases(), []string{fmt.Sprint("192.0.2.10 0,", i+1)})
		}
		w.Must(w.one.SetState("0", onesim.Unknown))
		w.Fails(w.Plan(vm(nics(net0))), "the VM is UNKNOWN")
	})
}
