package openstack_test

import (
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

func withFlavor(flavor string, parts ...string) string {
	return strings.Replace(small(parts...), "lab.small", flavor, 1)
}

func (w *world) expectOnlyChange(disk, action, dataLost string) {
	w.Helper()
	for attribute, want := range map[string]string{
		"0.disk": disk, "0.action": action, "0.data_lost": dataLost, "1.disk": "",
	} {
		if got := w.Get(vm, "disk_changes."+attribute); got != want {
			w.Errorf("disk_changes.%s is %q, and should be %q", attribute, got, want)
		}
	}
}

func TestGrowthWithTheFlavorIsInDiskChanges(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small())
		w.Converge(withFlavor("lab.large"))
		w.expectOnlyChange("local-root", "grow", "false")
	})
}

func TestAFlavorWithASmallerEphemeralDiskIsRefused(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(withFlavor(stacksim.EphemeralFlavor))
		w.Fails(w.Apply(withFlavor("lab.large")), "local-ephemeral")
		if now := w.cloud.VMs()[0]; now.Type != stacksim.EphemeralFlavor {
			w.Errorf("the server is %+v", now)
		}
	})
}

func TestShelvingLosesAnEphemeralDiskOnlyIfThePolicyAllows(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(withFlavor(stacksim.EphemeralFlavor))
		keep := block("disk_policy", `on_discard = "keep"`)
		w.Fails(w.Apply(withFlavor(stacksim.EphemeralFlavor, shelved, keep)), "on_discard")
		if !w.cloud.VMs()[0].Running {
			w.Error("the refused plan stopped the server")
		}

		allow := block("disk_policy", `on_discard = "delete"`)
		w.Converge(withFlavor(stacksim.EphemeralFlavor, shelved, allow))
		w.expectOnlyChange("local-ephemeral", "delete", "true")
		if w.cloud.VMs()[0].Running {
			w.Error("the server is still running")
		}
	})
}

func TestAValueKnownAtApplyLeavesTheLocalDisksOpen(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small())
		later := strings.Replace(small(), `"lab.small"`, minitf.Unknown(`"lab.large"`), 1)
		w.expectWarning(w.Apply(later), "decided at apply")
		w.expectOnlyChange("local-root", "grow", "false")
	})
	inProcess(t, stacksim.Options{}, func(w *world) {
		allow := block("disk_policy", `on_discard = "delete"`)
		w.Converge(withFlavor(stacksim.EphemeralFlavor, allow))
		later := "power_state = " + minitf.Unknown(`"shelved_offloaded"`)
		w.expectWarning(w.Apply(withFlavor(stacksim.EphemeralFlavor, later, allow)), "DATA IS LOST")
		w.expectOnlyChange("local-ephemeral", "delete", "true")
	})
}

func TestADiskThatComesWithANewFlavorHasAFateAtOnce(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		w.Converge(small())
		w.Converge(withFlavor(stacksim.EphemeralFlavor))
		if fate := w.Get(vm, "disk_fates.local-ephemeral"); fate != "delete" {
			w.Errorf("the fate is %q", fate)
		}
	})
}
