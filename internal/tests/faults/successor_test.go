package faults_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func onCloud(t *testing.T, cloud *acctest.Cloud, test func(*world)) {
	t.Run(cloud.Name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(newWorld(t, cloud)) })
	})
}

func (w *world) taint() {
	tainted := w.state[w.cloud.Address()]
	tainted.Tainted = true
	w.state[w.cloud.Address()] = tainted
}

// The first plan of a replacement has the ignored values, and the new VM the configured ones.
func TestAnIgnoredValueThatIsGoneStopsNoReplacement(t *testing.T) {
	replaces := func(w *world, config string) {
		before := w.vm().Get("id").String()
		w.converge(config)
		if w.vm().Get("id").String() == before {
			w.fail("the VM is not replaced")
		}
	}
	onCloud(t, acctest.OpenStack, func(w *world) {
		const ignoring = "lifecycle {\nignore_changes = [block_device[0].uuid]\n}\n"
		w.converge(w.cloud.Config("db", acctest.VM{Extra: ignoring}))
		w.sim.(*stacksim.Cloud).DeleteImage(w.vm().Get("block_device.0.uuid").String())
		replaces(w, w.cloud.Config("db", acctest.VM{
			Boot: acctest.Disk{NextBoot: true}, Extra: ignoring + `user_data = "new"`,
		}))
	})
	onCloud(t, acctest.OpenNebula, func(w *world) {
		const nic = "nic {\nnetwork_id = 0\nsecurity_groups = [%d]\n}\nlifecycle {\nignore_changes = [nic]\n}"
		w.converge(w.cloud.Config("db", acctest.VM{Extra: fmt.Sprintf(nic, 9)}))
		replaces(w, w.cloud.Config("db", acctest.VM{Boot: acctest.Disk{OtherSource: true}, Extra: fmt.Sprintf(nic, 0)}))
	})
}

func TestATaintedVMStaysIfAnotherHasWhatItsSuccessorNames(t *testing.T) {
	// Each gives the arguments with which a VM has something that no other can.
	for cloud, exclusive := range map[*acctest.Cloud]func(*world) string{
		acctest.OpenNebula: func(*world) string { return "nic {\nnetwork_id = 0\nip = \"192.0.2.50\"\n}" },
		acctest.Outscale: func(*world) string {
			return fmt.Sprintf("nics {\ndevice_number = 0\nnic_id = %q\n}", oscsim.SpareNIC)
		},
		acctest.OpenStack: func(w *world) string {
			w.converge(w.cloud.Volume("data"))
			return fmt.Sprintf("block_device {\nsource_type = \"volume\"\nuuid = %q\n"+
				"destination_type = \"volume\"\nboot_index = -1\n}", w.sim.Disks()[0].ID)
		},
	} {
		onCloud(t, cloud, func(w *world) {
			holder, rest := acctest.VM{Extra: exclusive(w)}, ""
			if len(w.state) > 0 {
				rest = cloud.Volume("data")
			}
			w.converge(rest + cloud.Config("db", holder))
			w.taint()
			w.converge(rest + cloud.Config("db", holder))

			w.converge(rest)
			rest += cloud.Named("other", "other", holder)
			w.converge(rest + cloud.Config("db", acctest.VM{}))
			before := w.sim.Disks()
			w.taint()
			result := w.apply(w.Context(), rest+cloud.Config("db", holder))
			if !strings.Contains(strings.Join(result.Errors, ""), "it is not destroyed") ||
				!slices.Equal(w.sim.Disks(), before) {
				w.fail("the tainted VM is destroyed for a create that fails")
			}
		})
	}
}

func TestDetachingANICOnlyWarns(t *testing.T) {
	for cloud, nics := range map[*acctest.Cloud][2]string{
		acctest.OpenNebula: {"nic {\nnetwork_id = 0\n}\n", "nic {\nnetwork_id = 0\nip = \"192.0.2.50\"\n}"},
		acctest.OpenStack:  {"", "network {\nname = \"rear\"\n}"},
		acctest.Outscale: {
			fmt.Sprintf("nics {\ndevice_number = 0\nsubnet_id = %q\n}\n", oscsim.Subnet),
			fmt.Sprintf("nics {\ndevice_number = 1\nsubnet_id = %q\n}", oscsim.Subnet),
		},
	} {
		onCloud(t, cloud, func(w *world) {
			if stack, is := w.sim.(*stacksim.Cloud); is {
				stack.AddNetwork("rear", "10.9.0.0/24")
				nics[0] = fmt.Sprintf("network {\nuuid = %q\n}\n", stack.AddNetwork("front", "10.8.0.0/24"))
			}
			const strict = `on_downtime = "error"`
			w.converge(cloud.Config("db", acctest.VM{Policy: strict, Extra: nics[0] + nics[1]}))
			fewer := cloud.Config("db", acctest.VM{Policy: strict, Extra: nics[0]})
			result := minitf.Plan(w.online(w.Context()), w.state, "", fewer)
			text := strings.Join(result.Warnings, "\n")
			if len(result.Errors) > 0 || !strings.HasPrefix(text, "Network plan") || !strings.Contains(text, " loses ") {
				w.fail("the plan gives %q and %q", result.Errors, result.Warnings)
			}
			w.converge(fewer)
		})
	}
}
