package outscale_test

import (
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

var (
	scratch       = block("block_device_mappings", `device_name = "/dev/sdb"; virtual_device_name = "ephemeral0"`)
	discardDelete = block("disk_policy", `on_discard = "delete"`)
)

func (w *world) expectScratch(want string) {
	w.Helper()
	got, err := w.cloud.Ephemeral(w.Get(vmAddress, "id"))
	if w.Must(err); got != want {
		w.Fatalf("the ephemeral disk holds %q, want %q", got, want)
	}
}

func TestAStopErasesEphemeralDisksOnlyIfThePolicySaysSo(t *testing.T) {
	for _, edit := range []string{`vm_type = "tinav5.c2r4p2"`, `user_data = "b25l"`, `state = "stopped"`} {
		t.Run(edit, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.Converge(vm(scratch))
				w.Must(w.cloud.WriteEphemeral(w.Get(vmAddress, "id"), "cache"))
				w.Fails(w.Apply(vm(scratch, edit)), "The data on /dev/sdb would be lost")
				w.Fails(w.Apply(vm(scratch, edit, block("disk_policy", `on_discard = "keep"`))), "cannot be kept")
				w.Converge(vm(scratch, tag("needs", "no stop")))
				w.expectScratch("cache")

				w.warns(w.Converge(vm(scratch, edit, discardDelete)), "/dev/sdb   DELETE", "come back empty")
				w.expectScratch("")
				if w.Get(vmAddress, "disk_changes.0.disk") != "/dev/sdb" || w.Get(vmAddress, "disk_changes.0.data_lost") != "true" {
					w.Errorf("disk_changes is %s", w.Get(vmAddress, "disk_changes"))
				}
			})
		})
	}
}

func TestEphemeralDisksHoldUpNeitherAStoppedVMNorAReplacement(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(scratch, `state = "stopped"`))
		w.Converge(vm(scratch, `vm_type = "tinav5.c2r4p2"`))
		w.Converge(vm(scratch, `vm_type = "tinav5.c4r8p2"; boot_mode = "legacy"`))
	})
}

func TestAStopThatIsKnownOnlyAtApplyIsJudgedThen(t *testing.T) {
	e := start(t, oscsim.Options{})
	config := func(state, run string, rest ...string) string {
		return block(`resource "terraform_data" "state"`, `input = "`+state+`"; triggers_replace = "`+run+`"`) +
			vm(append(rest, scratch, "state = terraform_data.state.output")...)
	}
	e.Apply(config("running", "1"))
	e.Contains(tfcli.Text(e.Apply(config("running", "2")).Warnings), "data is lost if the VM stops")
	e.Write(config("stopped", "3"))
	e.Fails(apply, "would be lost")
	e.equal("stops", e.cloud.VMs()[0].Stops, 0)
	e.Converge(config("stopped", "4", discardDelete))
	e.has(e.State(vmAddress), "state", "stopped", "disk_changes.0.data_lost", "true")
}

func TestAVolumeWithALastSnapshotIsPreviewedAsDeleted(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(volume(`size = 4; termination_snapshot_name = "last"`))
		result := w.Plan("")
		w.warns(result, `delete  4 GiB, once its data is kept as a snapshot named "last"`)
		if text := strings.Join(result.Warnings, "\n"); strings.Contains(text, "detach") {
			w.Errorf("the preview is %s", text)
		}
	})
}
