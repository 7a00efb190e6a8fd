package guests_test

import (
	"fmt"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/guest"
)

func TestARestoreBringsBackTheFirstContents(t *testing.T) {
	e := guest.NewEnv(t)
	config := func(gib int, extra string) string {
		const dies = "delete_on_termination = true"
		disks := []disk{{"boot", 1, dies}, {"data", gib, dies + "; " + extra}}
		return server(e, disks, acctest.Block("disk_policy", `on_discard = "delete"`))
	}
	g := guest.Boot(e, config(1, ""))
	old := volumeID(e, "data")
	file, device := g.Write(old), g.Device(old)
	e.Truth.Disks() // so that the clean-up knows whose snapshots to delete

	snapshot := e.Cloud.Snapshot(fmt.Sprintf("vm_id = %q", serverID(e)), `disks = ["boot", "data"]`)
	e.Converge(config(1, "") + snapshot)
	if g.WriteFile("/mnt/"+old+"/"+file.Name) == file.SHA256 {
		t.Fatal("the file was not overwritten")
	}

	e.Log("the snapshot blocks no grow")
	e.Apply(config(2, "") + snapshot)
	g.ExpectSize(old, 2)

	g.Unmount(old)
	id := e.State("multidisk_snapshot.it").Get("ids.data").String()
	e.Converge(config(2, fmt.Sprintf("restore_from = %q", id)) + snapshot)
	file.VolumeID = volumeID(e, "data")
	g.ExpectSize(file.VolumeID, 2)
	g.Verify(file)
	g.ExpectNoReboot()
	t.Logf("the guest had the disk as %s, and has it as %s", device, g.Device(file.VolumeID))

	e.Log("it blocks no destroy, and outlives it")
	e.Converge(snapshot)
	if left := e.Truth.Disks(); len(left) > 0 {
		t.Errorf("the volumes %+v are left", left)
	}
	if now := e.State("multidisk_snapshot.it").Get("ids.data").String(); now != id {
		t.Errorf("the snapshot %s is now %s", id, now)
	}
}
