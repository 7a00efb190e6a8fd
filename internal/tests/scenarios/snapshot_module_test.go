package scenarios_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

// The blocks are dynamic, and every plan is saved before it is applied.
func TestSnapshotsInTheShapeOfAModule(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("automatic snapshots would stay behind")
		config := func(gib int, restoreFrom string) string {
			body := e.Cloud.BlockBody(Disk{GiB: gib, Slot: 'b', Extra: "label = d.key\nrestore_from = d.value"}, false)
			return e.Config(VM{
				Policy: discardDelete + "\nsnapshot_before = \"change\"\nkeep_snapshots = 1",
				Extra: fmt.Sprintf("dynamic %q {\nfor_each = { data = %s }\niterator = d\ncontent {\n%s\n}\n}\n"+
					"lifecycle {\ncreate_before_destroy = true\n}", e.Cloud.Blocks, restoreFrom, body),
			})
		}
		apply := func(config string, args ...string) string {
			planned := e.Plan(config, args...)
			if errs := e.ApplyPlan().Errors; len(errs) > 0 {
				e.Fatalf("the saved plan fails: %s", tfcli.Text(errs))
			}
			return tfcli.Text(planned.Warnings)
		}
		write := func(contents, had string, gib int64) {
			e.Must(e.Truth.Write(expectContents(e, 1, had, gib).Identity, contents))
		}
		e.Apply(config(3, "null"))
		e.Must(e.Truth.Write(e.Machine().Disks[1].Identity, "good"))

		// The names of the disks are unknown whenever the VM's id is.
		snapshot := snapshotOfVM(e, fmt.Sprintf(`disks = %s.id == "" ? [] : ["data"]`, e.Cloud.Address()))
		e.Contains(apply(config(4, "null")+snapshot), "The snapshot comes after the VM's update")
		expectSnapshots(e, "good", "good")
		manual := e.State(snapshotAddress).Get("ids.data").String()

		write("bad", "good", 4)
		apply(config(4, minitf.Unknown(fmt.Sprintf("%q", manual))) + snapshot)
		expectSnapshots(e, "good", "bad")

		write("last", "good", 4)
		apply(config(4, "null")+snapshot, "-replace="+e.Cloud.Address())
		all := e.Sim.(sim.Snapshotter).Snapshots()
		copied := slices.ContainsFunc(all, func(s sim.Disk) bool { return s.Contents == "last" })
		if now := e.State(snapshotAddress).Get("ids.data").String(); !copied || now != manual {
			e.Errorf("the deposed VM's disk is copied: %v; the snapshot was %s, and is %s", copied, manual, now)
		}
	})
}
