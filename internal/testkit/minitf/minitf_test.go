package minitf_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const inconsistent = "inconsistent final plan"

// edit is a configuration, and what applying it after the one before does.
type edit struct {
	name, config string
	action       string
	// sizes lists the cloud's disks in GiB afterwards.
	sizes string
	// failure is part of the error, if there is one.
	failure string
}

func edits() []edit {
	server := func(gib string, lines ...string) string {
		vm := acctest.VM{Disks: []acctest.Disk{{GiBFrom: gib}}, Extra: strings.Join(lines, "\n")}
		return acctest.OpenStack.Config("db", vm)
	}
	ignore := func(what string) string { return acctest.Block("lifecycle", "ignore_changes = "+what) }
	const one, two = `user_data = "one"`, `user_data = "two"`
	const metadata, changedMetadata = `metadata = { a = "1" }`, `metadata = { a = "2" }`
	localDisk := acctest.Block(`dynamic "block_device"`, "for_each = "+minitf.Unknown("[1]"),
		acctest.Block("content", `source_type = "blank"; destination_type = "local"; boot_index = -1; volume_size = 1`))
	return []edit{
		{"create", server(minitf.Unknown("3"), one, metadata), "create", "10 3", ""},
		{"ignored argument", server("4", two, metadata, ignore("[user_data]")), "update", "10 4", ""},
		{"ignored leaf and key", server("5", one, changedMetadata,
			ignore(`[block_device[1].volume_size, metadata["a"]]`)), "", "10 4", ""},
		{"all ignored", server("5", two, ignore("all")), "", "10 4", ""},
		{"unknown size", server(minitf.Unknown("5"), one, metadata), "update", "10 5", ""},
		{"unknown size that stays", server(minitf.Unknown("5"), one, metadata), "update", "10 5", ""},
		{"unknown blocks that need a new server", server("5", one, metadata, localDisk), "update", "10 5", inconsistent},
		{"unknown argument that replaces", server("6", "user_data = "+minitf.Unknown(`"two"`)), "replace", "10 6", ""},
	}
}

func (e edit) check(t *testing.T, actions map[string]string, errors string, disks []sim.Disk) {
	t.Helper()
	var sizes []string
	for _, disk := range disks {
		sizes = append(sizes, fmt.Sprint(disk.MiB/1024))
	}
	action, failed := actions[acctest.OpenStack.Address()], errors != ""
	if action != e.action || strings.Join(sizes, " ") != e.sizes ||
		failed != (e.failure != "") || !strings.Contains(errors, e.failure) {
		t.Fatalf("%s: got %q, the sizes %v and the errors %q; want %q, %s and %q",
			e.name, action, sizes, errors, e.action, e.sizes, e.failure)
	}
}

func TestEditsEndAsWithTheRealTerraform(t *testing.T) {
	t.Run("minitf", func(t *testing.T) {
		acctest.InWorld(t, acctest.OpenStack, acctest.OpenStack.NewSim, func(w *acctest.World, cloud sim.Cloud) {
			for _, edit := range edits() {
				result := w.Apply(edit.config)
				cloud.Core().Settle()
				edit.check(w.T, result.Actions, strings.Join(result.Errors, "\n"), cloud.Disks())
			}
		})
	})
	t.Run("terraform", func(t *testing.T) {
		e := acctest.Simulated(t, acctest.OpenStack, acctest.OpenStack.NewSim())
		for _, edit := range edits() {
			e.Write(edit.config)
			result := e.Try("apply")
			e.Sim.Core().Settle()
			edit.check(t, result.Actions, tfcli.Text(result.Errors), e.Sim.Disks())
		}
	})
}
