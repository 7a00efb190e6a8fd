package openstack_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const (
	onRear    = "network {\nname = \"rear\"\n}"
	inWeb     = `security_groups = ["web"]`
	unplugged = `network_mode = "none"`
)

func nic(lines ...string) string { return block("network", lines...) }

func viaPort(id string) string { return nic(`port = "` + id + `"`) }

func atAddress(address string) string { return nic(`name = "private"`, `fixed_ip_v4 = "`+address+`"`) }

// withRear runs a test in a project that has a second network.
func withRear(t *testing.T, options stacksim.Options, test func(w *world, rear string)) {
	t.Helper()
	inProcess(t, options, func(w *world) { test(w, w.cloud.AddNetwork("rear", "192.0.2.0/24")) })
}

func (w *world) makePort() string {
	asked := object{"port": object{"network_id": stacksim.PrivateNetworkID}}
	return w.outside("POST", "/network/v2.0/ports", asked).Get("port.id").String()
}

func (w *world) attachOutside(network string) string {
	asked := object{"interfaceAttachment": object{"net_id": network}}
	return w.onServer("POST", "/os-interface", asked).Get("interfaceAttachment.port_id").String()
}

func (w *world) port(id string) stacksim.Port {
	for _, port := range w.cloud.Ports() {
		if port.ID == id {
			return port
		}
	}
	return stacksim.Port{}
}

// blockPorts returns the attached port of each network block, and checks what state says of it.
func (w *world) blockPorts() (ports []stacksim.Port) {
	w.Helper()
	all := w.cloud.Ports()
	for _, b := range (acctest.Value{Raw: w.State[vm].Attributes()}).Get("network").List() {
		at := slices.IndexFunc(all, func(p stacksim.Port) bool {
			return p.Server == w.Get(vm, "id") && p.MAC == b.Get("mac").String() && p.Network == b.Get("name").String() &&
				p.Address == b.Get("fixed_ip_v4").String()+b.Get("fixed_ip_v6").String()
		})
		if at < 0 {
			w.Fatalf("state has %s, and the cloud has %+v", b, all)
		}
		ports = append(ports, all[at])
	}
	return ports
}

// editsNetworks applies an edit in place. from gives each block's place before, or -1 for a new interface.
// Whatever the plan knew of the interfaces must come true.
func (w *world) editsNetworks(config string, from ...int) []stacksim.Port {
	w.Helper()
	before, result := w.blockPorts(), w.Converge(config)
	if result.Actions[vm] != "update" {
		w.Fatalf("the actions are %v, want an update", result.Actions)
	}
	after := w.blockPorts()
	var got []int
	for _, port := range after {
		got = append(got, slices.IndexFunc(before, func(p stacksim.Port) bool { return p.ID == port.ID }))
	}
	if !slices.Equal(got, from) {
		w.Fatalf("the blocks have the interfaces %v, want %v", got, from)
	}
	paths := []string{"access_ip_v4", "access_ip_v6", "security_groups"}
	planned := acctest.Value{Raw: result.Planned[vm].Attributes()}
	for i := range planned.Get("network").List() {
		for _, name := range strings.Fields("uuid name port mac fixed_ip_v4 fixed_ip_v6") {
			paths = append(paths, fmt.Sprintf("network.%d.%s", i, name))
		}
	}
	for _, path := range paths {
		if was := planned.Get(path).String(); was != minitf.KnownAfterApply && was != w.Get(vm, path) {
			w.Errorf("the plan had %s = %s, and state has %s", path, was, w.Get(vm, path))
		}
	}
	return after
}

func (w *world) hasPorts(n int) {
	w.Helper()
	if all := w.cloud.Ports(); len(all) != n {
		w.Fatalf("the cloud has %+v, want %d ports", all, n)
	}
}

func TestNetworkBlocksAreEditedInPlace(t *testing.T) {
	for name, options := range map[string]stacksim.Options{
		"current": {}, "no device tags": {NoDeviceTags: true}, "old": {MaxCompute: "2.38"},
	} {
		t.Run(name, func(t *testing.T) {
			withRear(t, options, func(w *world, rear string) {
				own := w.makePort()
				w.Converge(small(onPrivate))
				w.editsNetworks(small(onPrivate, onRear), 0, -1)
				w.editsNetworks(small(viaPort(own), onPrivate, onRear), -1, 0, 1)
				w.editsNetworks(small(nic(`uuid = "`+rear+`"`), onPrivate, viaPort(own)), 2, 1, 0)
				ports := w.editsNetworks(small(atAddress("198.51.100.77"), onPrivate, viaPort(own)), -1, 1, 2)
				if ports[0].Address != "198.51.100.77" || w.Get(vm, "access_ip_v4") != "198.51.100.77" {
					w.Errorf("the first port is %+v, and access_ip_v4 is %s", ports[0], w.Get(vm, "access_ip_v4"))
				}
				// The block that stays is neither the first nor the one with the port.
				w.editsNetworks(small(onPrivate), 1)
				w.hasPorts(2)
				if port := w.port(own); port.ID == "" || port.Server != "" {
					w.Errorf("the user's port is %+v", port)
				}
				if stops := w.cloud.VMs()[0].Stops; stops > 0 {
					w.Errorf("the server was stopped %d times", stops)
				}
			})
		})
	}
}

func TestAccessAddressStaysKnownWhileItStays(t *testing.T) {
	withRear(t, stacksim.Options{}, func(w *world, _ string) {
		w.Converge(small(onPrivate))
		for config, want := range map[string]string{
			small(onPrivate, onRear): w.Get(vm, "access_ip_v4"),
			small(onRear, onPrivate): minitf.KnownAfterApply,
			small(onPrivate, nic(`name = "rear"`, "access_network = true")): minitf.KnownAfterApply,
		} {
			if got := (acctest.Value{Raw: w.Plan(config).Planned[vm].Attributes()}).Get("access_ip_v4").String(); got != want {
				w.Errorf("access_ip_v4 is planned as %s, want %s, for %s", got, want, config)
			}
		}
	})
}

func TestNetworkValuesMayBeUnknownAtPlan(t *testing.T) {
	withRear(t, stacksim.Options{}, func(w *world, rear string) {
		later := func(name, value string) string { return nic(name + " = " + minitf.Unknown(`"`+value+`"`)) }
		own := w.makePort()
		w.Converge(small(onPrivate))
		for _, step := range []struct {
			blocks []string
			ports  int
		}{
			{[]string{later("port", own), onPrivate}, 2},
			{[]string{later("uuid", stacksim.PrivateNetworkID), later("uuid", rear)}, 3},
			{[]string{"dynamic \"network\" {\nfor_each = " + minitf.Unknown(`["private"]`) + "\ncontent {\nname = network.value\n}\n}"}, 2},
		} {
			if result := w.Apply(small(step.blocks...)); len(result.Errors) > 0 || result.Actions[vm] != "update" {
				w.Fatalf("got %v %q for %s", result.Actions, result.Errors, step.blocks)
			}
			w.hasPorts(step.ports)
			if first := w.cloud.Ports()[1]; !slices.ContainsFunc(w.blockPorts(), func(p stacksim.Port) bool { return p.ID == first.ID }) ||
				first.Network != "private" {
				w.Fatalf("the first interface is lost: %+v", w.cloud.Ports())
			}
		}
	})
}

func TestNewPortsGetTheServersGroups(t *testing.T) {
	withRear(t, stacksim.Options{}, func(w *world, _ string) {
		w.cloud.DisablePortSecurity(w.cloud.AddNetwork("open", "10.9.0.0/24"))
		w.Converge(small(onPrivate))
		ports := w.editsNetworks(small(onPrivate, onRear, nic(`name = "open"`), inWeb), 0, -1, -1)
		if got := fmt.Sprint(ports[0].Groups, ports[1].Groups, ports[2].Groups); got != "[web] [web] []" {
			w.Errorf("the ports have the groups %s", got)
		}
	})
}

func TestNetworkModeChangesInPlace(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small(unplugged))
		if ports := w.editsNetworks(small(`network_mode = "auto"`, inWeb), -1); fmt.Sprint(ports[0].Groups) != "[web]" {
			w.Errorf("the port is %+v", ports[0])
		}
		w.editsNetworks(small(onPrivate, inWeb), 0)
		theirs := w.attachOutside(stacksim.PrivateNetworkID)
		w.editsNetworks(small(unplugged, inWeb))
		w.hasPorts(1)
		w.editsNetworks(small(onPrivate, inWeb), -1)
		w.hasPorts(2)
		if port := w.port(theirs); port.Server == "" || fmt.Sprint(port.Groups) != "[default]" {
			w.Errorf("the other tool's port is %+v", port)
		}
	})
}

func TestOtherToolsInterfacesAreLeftAlone(t *testing.T) {
	for _, imported := range []bool{false, true} {
		withRear(t, stacksim.Options{}, func(w *world, rear string) {
			w.Converge(small(onPrivate, inWeb))
			theirs := w.attachOutside(rear)
			if imported {
				w.importServer(w.Get(vm, "id"))
				w.editsNetworks(small(onPrivate, onPrivate), 0, -1)
			}
			w.editsNetworks(small(onPrivate, onRear, inWeb), 0, -1)
			// Its own interface goes outside Terraform, and the block must not fall to the other on that network.
			w.onServer("DELETE", "/os-interface/"+w.blockPorts()[1].ID, nil)
			w.Converge(small(onPrivate, onRear, inWeb))
			if w.blockPorts()[1].ID == theirs {
				w.Error("the block has taken the other tool's interface")
			}
			w.editsNetworks(small(onPrivate, inWeb), 0)
			w.hasPorts(2)
			if port := w.port(theirs); port.Server == "" || !imported && fmt.Sprint(port.Groups) != "[default]" {
				w.Errorf("the other tool's port is %+v", port)
			}
		})
	}
}

func TestOldCloudDoesNotGuessWhoseAnInterfaceIs(t *testing.T) {
	withRear(t, stacksim.Options{MaxCompute: "2.60"}, func(w *world, rear string) {
		w.Converge(small(onPrivate))
		there := w.port(w.attachOutside(rear))
		w.Fails(w.Plan(small(onPrivate, onRear)), "set its address to take it")
		w.convergeWithoutWrites(small(onPrivate, nic(`name = "rear"`, `fixed_ip_v4 = "`+there.Address+`"`)))
	})
}

func TestNetworkEditsNeedTheRightState(t *testing.T) {
	withRear(t, stacksim.Options{}, func(w *world, _ string) {
		const paused, shelved = `power_state = "paused"`, `power_state = "shelved_offloaded"`
		w.Converge(small(onPrivate, paused))
		w.editsNetworks(small(onPrivate, onRear, paused), 0, -1)
		w.Fails(w.Plan(small(onPrivate, paused)), "the server is paused")
		w.editsNetworks(small(onRear), 1)
		w.editsNetworks(small(onRear, onPrivate, shelved), 0, -1)
		w.editsNetworks(small(onPrivate, onRear, shelved), 1, 0)
		w.Fails(w.Plan(small(onPrivate, shelved)), "the server is shelved_offloaded")
		w.editsNetworks(small(onPrivate), 0)
		w.Must(w.cloud.SetServerLock(w.Get(vm, "id"), true))
		w.Fails(w.Plan(small(onPrivate, onRear)), "locked")
	})
}

func TestDoomedServerIsFoundAtPlan(t *testing.T) {
	const nothing, replace = "99999999-9999-4999-8999-999999999999", `user_data = "new"`
	withRear(t, stacksim.Options{}, func(w *world, rear string) {
		w.cloud.AddBareNetwork("bare")
		w.cloud.DisablePortSecurity(w.cloud.AddNetwork("open", "10.9.0.0/24"))
		w.cloud.SeedVMs(1)
		taken, free := w.cloud.Ports()[0], w.port(w.makePort())
		type row struct{ parts, text string }
		inPlace := []row{
			{nic(`name = "typo"`), `the network "typo" does not exist`},
			{nic(`uuid = "` + nothing + `"`), "the network " + nothing + " does not exist"},
			{nic(`uuid = "`+rear+`"`, `name = "front"`), `is named "rear" and not "front"`},
			{nic(`name = "bare"`), "has no subnet"},
			{viaPort(nothing), "the port " + nothing + " does not exist"},
			{viaPort(taken.ID), "is in use by " + taken.Server},
			{nic(`port = "`+free.ID+`"`, `fixed_ip_v4 = "198.51.100.200"`), "does not have the address"},
			{atAddress("10.0.0.1"), "is in no subnet"},
			{atAddress(taken.Address), "is in use by the port " + taken.ID},
			{atAddress(free.Address), "is in use by the port " + free.ID},
			{onPrivate + "\n" + `security_groups = ["typo"]`, `the security group "typo" does not exist`},
		}
		all := append(slices.Clone(inPlace),
			row{nic(`name = "open"`) + "\n" + inWeb, "has no port security"},
			row{onPrivate + "\n" + `key_pair = "typo"`, `the key pair "typo" does not exist`},
			row{onPrivate + "\n" + block("scheduler_hints", `group = "`+nothing+`"`), "the server group " + nothing},
			row{onPrivate + "\n" + `availability_zone = "` + stacksim.DownZone + `"`, "is not available"},
		)
		warns := func(rows []row) {
			for _, r := range rows {
				result := w.Plan(small(r.parts))
				if len(result.Errors) > 0 || !strings.Contains(strings.Join(result.Warnings, "\n"), r.text) {
					w.Errorf("got %q and the warnings %q, want a warning with %q", result.Errors, result.Warnings, r.text)
				}
			}
		}
		warns(all)
		w.Fails(w.Plan(small()), "add a network block")
		w.Fails(w.Plan(small(viaPort(free.ID), viaPort(free.ID))), "the same port or address")
		w.Fails(w.Plan(small(nic(`port = "`+free.ID+`"`, `uuid = "`+rear+`"`))), "is on the network")

		w.Converge(small(onPrivate))
		warns(inPlace)
		for _, r := range all {
			w.Fails(w.Apply(small(r.parts, replace)), r.text)
		}
		w.Fails(w.Apply(small(replace)), "add a network block")
		w.Fails(w.Apply(small(viaPort(w.blockPorts()[0].ID), replace)), "goes with that")
		w.Fails(w.Apply(small(nic(`name = "typo"`))), "typo")
		w.Fails(w.Apply(small(onPrivate, `security_groups = ["typo"]`)), "typo")
		w.EmptyPlan(small(onPrivate, `security_groups = ["default"]`))
	})
}

func TestSuccessorTakesItsServersPortAndAddress(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		blocks := viaPort(w.makePort()) + "\n" + atAddress("198.51.100.77")
		w.Converge(small(blocks))
		tainted := w.State[vm]
		tainted.Tainted = true
		w.State[vm] = tainted
		renamed := strings.Replace(small(blocks, `user_data = "new"`), `"db"`, `"other"`, 1)
		for _, config := range []string{small(blocks), renamed} {
			if result := w.Converge(config); result.Actions[vm] != "replace" {
				w.Errorf("the actions are %v", result.Actions)
			}
		}
	})
}

func TestReferencesAreAskedForOnceAndOnlyIfAllowed(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		one := small(onPrivate, inWeb, `key_pair = "lab-key"`, `availability_zone = "nova"`,
			block("scheduler_hints", `group = "`+stacksim.ServerGroupID+`"`))
		calls := []string{"/networks", "/security-groups", "/os-keypairs", "/os-server-groups", "/os-availability-zone"}
		asks := func(r sim.Request) bool {
			return slices.ContainsFunc(calls, func(call string) bool { return strings.Contains(r.Call, call) })
		}
		count := func(run func()) int {
			before := len(w.cloud.Core().Requests())
			run()
			return len(slices.DeleteFunc(w.cloud.Core().Requests()[before:], func(r sim.Request) bool { return !asks(r) }))
		}
		if n := count(func() { w.Plan(one + strings.Replace(one, `"vm"`, `"second"`, 1)) }); n != len(calls) {
			w.Errorf("two servers take %d requests, want %d", n, len(calls))
		}
		w.Converge(one)
		if n := count(func() { w.EmptyPlan(one) }); n > 0 {
			w.Errorf("a plan without a change takes %d requests", n)
		}
		w.cloud.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: asks})
		w.replaces(strings.NewReplacer("lab-key", "unseen", "web", "unseen", "private", "unseen").Replace(one))
	})
}

// otherGroup returns the name and the id of a security group beside the default one.
func otherGroup(e *acctest.Env) (name, id string) {
	if e.Sim != nil {
		return stacksim.SecurityGroup, call(e, "network", "GET", "v2.0/security-groups?name=web", nil).Get("security_groups.0.id").String()
	}
	id = call(e, "network", "POST", "v2.0/security-groups", object{"security_group": object{"name": e.VMName}}).Get("security_group.id").String()
	e.Cleanup(func() {
		// Neutron deletes no group that a port has.
		for _, port := range call(e, "network", "GET", "v2.0/ports", nil).Get("ports").List() {
			if strings.Contains(port.Get("security_groups").String(), id) {
				call(e, "network", "PUT", "v2.0/ports/"+port.Get("id").String(), object{"port": object{"security_groups": []string{}}})
			}
		}
		call(e, "network", "DELETE", "v2.0/security-groups/"+id, nil)
	})
	return e.VMName, id
}

func TestPortsComeAndGoOnARunningServer(t *testing.T) {
	e := anywhere(t)
	own := newPort(e)
	group, groupID := otherGroup(e)
	config := func(parts ...string) string {
		return hcl(vm, append(parts, `name = "`+e.VMName+`"`, `flavor_name = "lab.small"`, rootFrom("image", stacksim.ImageID),
			`security_groups = ["`+group+`"]`)...)
	}
	// hasPorts checks the groups of the server's ports by MAC, as Neutron has them.
	hasPorts := func(want map[string]string) {
		e.Helper()
		got := map[string]string{}
		for _, port := range call(e, "network", "GET", "v2.0/ports?device_id="+id(e, vm), nil).Get("ports").List() {
			got[port.Get("mac_address").String()] = port.Get("security_groups").String()
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			e.Fatalf("the server has %v, want %v", got, want)
		}
	}
	mac := func(i int) string { return e.State(vm).Get(fmt.Sprintf("network.%d.mac", i)).String() }
	e.Apply(config(onPrivate))
	first, address, inGroup := mac(0), e.State(vm).Get("access_ip_v4").String(), `["`+groupID+`"]`
	before, err := os.ReadFile(filepath.Join(e.Dir, "terraform.tfstate"))
	e.Must(err)

	later := nic("port = " + minitf.Unknown(`"`+own+`"`))
	expectActions(e, e.Apply(config(later, onPrivate, onPrivate)), map[string]string{vm: "update"})
	three := map[string]string{mac(0): "[]", first: inGroup, mac(2): inGroup}
	hasPorts(three)
	// A killed apply saves no state, and the next one finds both ports again.
	e.WriteFile("terraform.tfstate", string(before))
	e.Apply(config(viaPort(own), onPrivate, onPrivate))
	hasPorts(three)

	const nothing = "99999999-9999-4999-8999-999999999999"
	e.Refused(strings.Replace(config(nic(`name = "typo"`), viaPort(nothing), atAddress("10.0.0.1"), atAddress(address), viaPort(own),
		`key_pair = "typo"`, `availability_zone = "typo"`, block("scheduler_hints", `group = "`+nothing+`"`)), `["`+group, `["typo", "`+group, 1),
		`network "typo" does not exist`, "port "+nothing+" does not exist", "10.0.0.1 is in no subnet", `security group "typo" does not exist`,
		`key pair "typo" does not exist`, `zone "typo" does not exist`, "server group "+nothing+" does not exist")

	expectActions(e, e.Converge(config(onPrivate)), map[string]string{vm: "update"})
	expect(e, e.State(vm), map[string]string{"network.0.mac": first, "access_ip_v4": address})
	expect(e, call(e, "network", "GET", "v2.0/ports/"+own, nil), map[string]string{"port.device_id": ""})
	hasPorts(map[string]string{first: inGroup})
}

func TestEmptySecurityGroupsLeaveNoDefaultGroup(t *testing.T) {
	withRear(t, stacksim.Options{}, func(w *world, _ string) {
		const none = "security_groups = []"
		w.Converge(small(onPrivate, none))
		w.Converge(small(onPrivate, onRear, none))
		for _, port := range w.blockPorts() {
			if len(port.Groups) > 0 {
				w.Errorf("%+v is in a group", port)
			}
		}
	})
}
