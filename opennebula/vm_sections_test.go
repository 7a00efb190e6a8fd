package opennebula_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
)

func TestALaterBlockLeavesTheRestOfItsSectionAlone(t *testing.T) {
	inProcess(t, func(w *world) {
		id, err := w.one.AddTemplate("uefi", `CPU="1" MEMORY="64" DISK=[IMAGE_ID="1"]
			OS=[ARCH="x86_64",MACHINE="q35",FIRMWARE="/uefi",FIRMWARE_SECURE="YES"] GRAPHICS=[TYPE="VNC",LISTEN="::",RANDOM_PASSWD="YES"]`)
		w.Must(err)
		config := func(os, graphics string) string {
			return bareVM(fmt.Sprint("template_id = ", id), block("os", `arch = "x86_64"; boot = "disk0"; `+os), block("graphics", `type = "VNC"; listen = "::1"; `+graphics))
		}
		w.Converge(bareVM(fmt.Sprint("template_id = ", id)))
		w.Fails(w.Plan(config("", `port = "6001"`)), "graphics.port")
		w.Converge(config("", ""))
		// Writing what the VM has is no change, even where oned could not make one.
		w.Converge(config("firmware_secure = true", "random_passwd = true"))
		has := w.cloudVM().Template
		equal(w, "sections", fmt.Sprint(has.Vector("OS")["BOOT"], has.Vector("OS")["FIRMWARE"], has.Vector("GRAPHICS")["LISTEN"]), "disk0/uefi::1")
		w.Fails(w.Plan(config("firmware_secure = false", "random_passwd = true")), "os.firmware_secure")
	})
}

func TestABlockComesBackWithoutWhatOutlivedIt(t *testing.T) {
	inProcess(t, func(w *world) {
		const os = `arch = "a"; boot = ""`
		w.Converge(vm(block("os", os+`; firmware_secure = true; kernel_ds = "k"`)))
		w.Converge(vm())
		w.Converge(vm(block("os", os)))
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
					w.Converge(config)
				}
			})
		})
	}
}

func TestAContextKeyThatTheNetworkOverridesWarnsAndCausesNoDiff(t *testing.T) {
	inProcess(t, func(w *world) {
		nic := block("nic", "network_id = 0")
		context := func(more string) string { return `context = { NETWORK = "YES", eth0_mtu = 1400` + more + " }" }
		w.contains(strings.Join(w.Converge(vm(nic, context(""))).Warnings, "\n"), "it takes eth0_mtu from the NIC")
		w.Converge(vm(nic, context(", A = 1")))
		w.Converge(vm(context(", A = 2")))
		equal(w, "A", w.cloudVM().Template.Vector("CONTEXT")["A"], "2")
	})
}

func TestAnETHKeyIsEditedOnlyWhereOnedAllowsIt(t *testing.T) {
	for _, network := range []string{"YES", "NO"} {
		config := func(keys string) string {
			return vm(block("nic", "network_id = 0"), `context = { NETWORK = "`+network+`", `+keys+" }")
		}
		inProcess(t, func(w *world) {
			w.Converge(config("ETH0_ROUTES = 1"))
			w.Fails(w.Plan(config("ETH0_ROUTES = 2")), "CONTEXT_ALLOW_ETH_UPDATES")
			w.Fails(w.Plan(config("ETH0_ROUTES = 1, eth0_mtu = 1300")), "ETH0_MTU")
			w.Converge(config("A = 1"))
			equal(w, "the removed key", w.cloudVM().Template.Vector("CONTEXT")["ETH0_ROUTES"], "")
			if network == "YES" {
				w.Converge(config(`ETH0_IP = "192.0.2.10"`))
			}
		})
		inCloud(t, onesim.Options{AllowETHUpdates: true}, func(w *world) {
			w.Converge(config("A = 1"))
			w.Converge(config("A = 1, eth0_mtu = 1300"))
			w.Converge(config("A = 2, eth0_mtu = 1300"))
			equal(w, "the MTU", w.cloudVM().Template.Vector("CONTEXT")["ETH0_MTU"], "1300")
		})
	}
}

func TestATagThatAnArgumentWouldOverrideIsRefused(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Fails(w.Plan(vm(`description = "a"`, `tags = { Description = "b" }`)), "the tag description")
		w.Converge(image(`name = "a"`, "size = 10", `dev_prefix = "sd"`))
		w.Fails(w.Plan(image(`name = "a"`, "size = 10", `tags = { dev_prefix = "vd" }`)), "the tag dev_prefix")
	})
}
