package opennebula_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

// richVM has something of every kind that an import describes.
func richVM(more ...string) string {
	return vm(append(more, `description = "d"`, `tags = { env = "prod" }`, `context = { NETWORK = "YES", user = "u" }`,
		disks(bootDisk+`; size = 2048; cache = "none"`, `volatile_type = "fs"; volatile_format = "qcow2"; size = 512; target = "vdb"`),
		block("nic", `network_id = 0; model = "virtio"; security_groups = [3]`), block("nic", `network_id = 0; name = "b"`),
		block("nic_alias", `parent = "b"; network_id = 0`), block("os", `arch = "x86_64"; boot = ""`),
		block("graphics", `type = "VNC"; listen = "::"; random_passwd = true`), block("cpumodel", `model = "host"`),
		templateSection("own", `k = "v"`), templateSection("features", `acpi = "yes"`))...)
}

// likeness returns what a VM has, apart from what no second VM could.
func (e env) likeness(id string) []onesim.Stored {
	e.Helper()
	system, user, err := e.one.VMTemplates(id)
	e.Must(err)
	delete(system.Values, "VMID")
	delete(user.Values, "MULTIDISK_KEY")
	own := []string{"MULTIDISK_KEY", "SERIAL", "UUID", "PORT", "PASSWD", "IP", "MAC", "IMAGE_STATE", "TARGET"}
	for name, vectors := range system.Vectors {
		for _, v := range vectors {
			maps.DeleteFunc(v, func(key, _ string) bool {
				return slices.Contains(own, key) && (name != "DISK" || key != "TARGET") || name == "CONTEXT" && strings.HasPrefix(key, "ETH")
			})
		}
	}
	return []onesim.Stored{system, user}
}

const importVM0 = "import {\nprovider = multidisk\nto = " + vmAddress + "\nid = \"0\"\n}\n"

func TestGeneratedConfigurationPlansNothingAndMakesALikeVM(t *testing.T) {
	for name, config := range map[string]string{"blocks": richVM(), "template": bareVM("template_id = 0", `context = { a = "b" }`)} {
		t.Run(name, func(t *testing.T) {
			e := start(t, onesim.Options{})
			e.Apply(config)
			e.Terraform("state", "rm", vmAddress)
			e.Write(importVM0)
			e.Succeed("plan", "-generate-config-out=generated.tf")
			e.Plan(importVM0)
			equal(t, "actions", e.Planned(vmAddress).Get("actions").String(), `["no-op"]`)

			e.Apply("")
			equal(t, "the new VM", e.likeness("1"), e.likeness("0"))
			equal(t, "one UUID for both", e.cloudVM().Template.Vector("OS")["UUID"] == e.uuid("0"), false)
		})
	}
}

func (e env) uuid(id string) string {
	system, _, err := e.one.VMTemplates(id)
	e.Must(err)
	return system.Vectors["OS"][0]["UUID"]
}

func TestAnImportLeavesAloneWhatTheConfigurationLeavesOut(t *testing.T) {
	for name, config := range map[string]string{
		"all of it": richVM(),
		"little":    vm(`description = "d"`, disks(bootDisk), block("nic", "network_id = 0")),
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t, onesim.Options{})
			e.Apply(richVM())
			e.Terraform("state", "rm", vmAddress)
			calls := e.Calls()
			result := e.Converge(config + importVM0)
			calls.None()
			if name == "little" {
				e.Contains(tfcli.Text(result.Warnings), "tags.ENV", "graphics", "nic 1")
				// From then on, what is taken out of the configuration is removed.
				e.Apply(vm(disks(bootDisk)))
				e.stored(map[string]string{"NIC.0/NAME": "b", "NIC.1/NAME": "", "ENV": "prod"})
			}
		})
	}
}
