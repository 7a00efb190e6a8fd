package bench_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const units = 200

// unit is a VM with two nested disks, a standalone volume or image with its attachment, and
// on OpenStack a floating IP with its association. minitf knows no references, so a unit
// takes ids from the state, and leaves out a resource until those are there.
type unit struct {
	*account
	cloud *acctest.Cloud
	n     int
	// grown adds to the size of the data disks, and replaced gives the VM another boot image.
	grown    int
	replaced bool
	// ports holds the port of each OpenStack server.
	ports map[string]string
}

func (u unit) poweredOff() bool    { return u.n%5 == 0 }
func (u unit) unmanagedDisk() bool { return u.n%5 == 1 }

func (u unit) name() string { return fmt.Sprint("unit", u.n) }

func (u unit) get(kind, attribute string) string {
	object, exists := u.state[kind+"."+u.name()]
	if !exists {
		return ""
	}
	return acctest.Value{Raw: object.Attributes()}.Get(attribute).String()
}

func (u unit) resource(kind, format string, args ...any) string {
	return acctest.Block(fmt.Sprintf("resource %q %q", kind, u.name()), fmt.Sprintf(format, args...))
}

// ofVM renders a value that a replacement of the VM makes unknown.
func (u unit) ofVM(value string) string {
	if u.replaced {
		return minitf.Unknown(acctest.Quote(value))
	}
	return acctest.Quote(value)
}

func (u unit) vm(extra, whenOff string) string {
	if u.poweredOff() {
		extra += whenOff
	}
	vm := acctest.VM{Boot: acctest.Disk{NextBoot: u.replaced}, Disks: acctest.Sizes(3 + u.grown), Extra: extra}
	return u.cloud.Named(u.name(), u.name(), vm)
}

func (u unit) openStack() string {
	const volume, ip = "openstack_blockstorage_volume_v3", "openstack_networking_floatingip_v2"
	config := u.vm("", `power_state = "shutoff"`) + u.resource(ip, `pool = "public"`) +
		u.resource(volume, "name = %q; size = %d; enable_online_resize = true", u.name(), 1+u.grown)
	server := u.get(u.cloud.VMType, "id")
	if server == "" {
		return config
	}
	return config +
		u.resource("openstack_compute_volume_attach_v2", "instance_id = %s; volume_id = %q",
			u.ofVM(server), u.get(volume, "id")) +
		u.resource("openstack_networking_floatingip_associate_v2", "port_id = %s; floating_ip = %q",
			u.ofVM(u.ports[server]), u.get(ip, "address"))
}

func (u unit) openNebula() string {
	const image = "opennebula_image"
	config := u.resource(image, `name = %q; datastore_id = 1; type = "DATABLOCK"; size = 1024; persistent = true`, u.name())
	if id := u.get(image, "id"); id != "" {
		config += u.vm(acctest.Block("disk", "image_id = "+id), "")
	}
	return config
}

func (u unit) outscale() string {
	const volume = "outscale_volume"
	config := u.vm("", `state = "stopped"`) + u.resource(volume, `subregion_name = "eu-west-2a"; size = %d`, 1+u.grown)
	if vm := u.get(u.cloud.VMType, "id"); vm != "" {
		config += u.resource("outscale_volume_link", `device_name = "/dev/xvdz"; vm_id = %s; volume_id = %q`,
			u.ofVM(vm), u.get(volume, "id"))
	}
	return config
}

// all renders every unit like this one.
func (u unit) all() string {
	render := map[*acctest.Cloud]func(unit) string{
		acctest.OpenStack: unit.openStack, acctest.OpenNebula: unit.openNebula, acctest.Outscale: unit.outscale,
	}[u.cloud]
	u.ports = map[string]string{}
	if stack, ok := u.Cloud.(*stacksim.Cloud); ok {
		for _, port := range stack.Ports() {
			u.ports[port.Server] = port.ID
		}
	}
	var config strings.Builder
	for u.n = range units {
		config.WriteString(render(u))
	}
	return config.String()
}

// build makes all units, and leaves a state that has seen what was done outside Terraform.
func (u unit) build() {
	u.Core().SetPace(0)
	u.run(minitf.Apply, u.all())
	u.run(minitf.Apply, u.all())
	for u.n = range units {
		id := u.get(u.cloud.VMType, "id")
		if nebula, ok := u.Cloud.(*onesim.Cloud); ok && u.poweredOff() {
			check(u, nebula.SetState(id, onesim.Poweroff))
		}
		if u.unmanagedDisk() {
			_, err := u.AttachDisk(id, 1024)
			check(u, err)
		}
	}
	if refreshed, _ := u.run(minitf.Apply, u.all()); len(refreshed.Actions) > 0 {
		u.Fatalf("the refresh has led to %v", refreshed.Actions)
	}
	if off := count(u.VMs(), func(vm sim.VM) bool { return !vm.Running }); off != units/5 {
		u.Fatalf("%d VMs are powered off", off)
	}
}

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}

func TestPlansOfMixedUnitsTakeAFewLists(t *testing.T) {
	eachCloud(t, func(a *account, cloud *acctest.Cloud) {
		unit{account: a, cloud: cloud}.build()
		for _, c := range []struct {
			name, action string
			unit         unit
			limit        float64
		}{
			{"changes nothing", "", unit{}, 0.05},
			{"grows all", "update", unit{grown: 1}, 0.1},
			{"replaces all", "replace", unit{replaced: true}, 0.1},
		} {
			c.unit.account, c.unit.cloud = a, cloud
			plan, requests := a.run(minitf.Plan, c.unit.all())
			for n := range units {
				if got := plan.Actions[fmt.Sprint(cloud.VMType, ".unit", n)]; got != c.action {
					a.Fatalf("the plan that %s has %q for VM %d", c.name, got, n)
				}
			}
			if c.action == "" && len(plan.Actions) > 0 {
				a.Fatalf("the plan that %s has %v", c.name, plan.Actions)
			}
			what := fmt.Sprintf("requests for each of %d resources in a plan that %s", len(a.state), c.name)
			a.atMost(what, ratio(len(requests), len(a.state)), c.limit, requests)
		}
	})
}
