package opennebula_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/minitf"
)

func TestALaterBlockLeavesTheRestOfItsSectionAlone(t *testing.T) {
	inProcess(t, func(w *world) {
		id, err := w.one.AddTemplate("uefi", `CPU="1" MEMORY="64" DISK=[IMAGE_ID="1"]
			OS=[ARCH="x86_64",MACHINE="q35",FIRMWARE="/uefi",FIRMWARE_SECURE="YES"] GRAPHICS=[TYPE="VNC",LISTEN="::",RANDOM_PASSWD="YES"]`)
		w.must(err)
		config := func(os, graphics string) string {
			return bareVM(fmt.Sprint("template_id = ", id), block("os", `arch = "x86_64"; boot = "disk0"; `+os), block("graphics", `type = "VNC"; listen = "::1"; `+graphics))
		}
		w.converge(bareVM(fmt.Sprint("template_id = ", id)))
		w.refused(config("", `port = "6001"`), "graphics.port")
		w.converge(config("", ""))
		// Writing what the VM has is no change, even where oned could not make one.
		w.converge(config("firmware_secure = true", "random_passwd = true"))
		has := w.cloudVM().Template
		equal(w, "sections", fmt.Sprint(has.Vector("OS")["BOOT"], has.Vector("OS")["FIRMWARE"], has.Vector("GRAPHICS")["LISTEN"]), "disk0/uefi::1")
		w.refused(config("firmware_secure = false", "random_passwd = true"), "os.firmware_secure")
	})
}

func TestABlockComesBackWithoutWhatOutlivedIt(t *testing.T) {
	inProcess(t, func(w *world) {
		const os = `arch = "a"; boot = ""`
		w.converge(vm(block("os", os+`; firmware_secure = true; kernel_ds = "k"`)))
		w.converge(vm())
		w.converge(vm(block("os", os)))
	})
}

// Each of these lives converges at every step.
func TestAnAttributeChangesHands(t *testing.T) {
	os, nic := block("os", `arch = "a"; boot = ""`), block("nic", "network_id = 0")
	section := func(name, elements string) string {
		return block("template_section", fmt.Sprintf("name = %q; elements = { %s }", name, elements))
	}
	for name, configs := range map[string][]string{
		"a section and its block":  {vm(section("os", `arch = "a"`)), vm(os), vm(section("os", `arch = "a"`))},
		"a tag and its argument":   {vm(`tags = { description = "a" }`), vm(`description = "b"`), vm(`tags = { description = "a" }`)},
		"a section without values": {vm(), vm(section("a", `x = ""`))},
		"keys that oned generates": {
			vm(nic, `context = { network = "YES", target = "hdb", eth0_dns = "192.0.2.2" }`), vm(nic, `context = { network = "YES" }`),
		},
	} {
		t.Run(name, func(t *testing.T) {
			inProcess(t, func(w *world) {
				for _, config := range configs {
					w.converge(config)
				}
			})
		})
	}
}

func TestAContextKeyThatTheNetworkOverridesWarnsAndCausesNoDiff(t *testing.T) {
	inProcess(t, func(w *world) {
		for _, mtu := range []string{"1400", "1300"} {
			config := vm(block("nic", "network_id = 0"), `context = { NETWORK = "YES", eth0_mtu = `+mtu+" }")
			result := minitf.Apply(w.ctx, w.state, w.settings, config)
			w.state = result.State
			equal(w, "errors", result.Errors, nil)
			w.contains(strings.Join(result.Warnings, "\n"), "it takes eth0_mtu from the NIC")
			w.emptyPlan(config)
		}
	})
}

func TestATagThatAnArgumentWouldOverrideIsRefused(t *testing.T) {
	inProcess(t, func(w *world) {
		w.refused(vm(`description = "a"`, `tags = { Description = "b" }`), "the tag description")
		w.converge(image(`name = "a"`, "size = 10", `dev_prefix = "sd"`))
		w.refused(image(`name = "a"`, "size = 10", `tags = { dev_prefix = "vd" }`), "the tag dev_prefix")
	})
}
