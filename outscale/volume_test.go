package outscale_test

import (
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

const volumeAddress = "outscale_volume.v"

func TestLinkedVolumeChangesInPlace(t *testing.T) {
	e := start(t, oscsim.Options{})
	config := func(parts ...string) string {
		return vm() + link(`device_name = "/dev/xvdb"`) + volume(append(parts, `snapshot_id = "`+oscsim.DataSnapshot+`"`)...) +
			block(`output "iops"`, "value = coalesce(outscale_volume.v.iops, 0)")
	}
	e.Apply(config(tag("a", "1")))
	disk, calls := e.diskAt("/dev/xvdb"), e.Calls()
	e.has(e.State(volumeAddress), "size", "5", "iops", "", "volume_type", "standard", "tags.0.value", "1")
	for _, step := range [][4]string{
		{`size = 50; volume_type = "io1"; iops = 900`, "50", "io1", "900"},
		{`size = 50; volume_type = "gp2"`, "50", "gp2", "150"},
		{`size = 60; volume_type = "gp2"`, "60", "gp2", "180"},
		{`size = 60`, "60", "standard", ""},
	} {
		e.Converge(config(step[0], tag("b", step[1])))
		e.has(e.cloudVolume(disk.ID), "Size", step[1], "VolumeType", step[2], "Iops", step[3], "Tags", `[{"Key":"b","Value":"`+step[1]+`"}]`)
	}
	calls.Exactly(map[sim.Kind]int{sim.GrowDisk: 2, sim.ModifyDisk: 2, sim.OtherWrite: 3})
	e.has(e.State(volumeAddress), "disk_changes.0.action", "modify", "linked_volumes.0.device_name", "/dev/xvdb")
	e.equal("contents", e.diskAt("/dev/xvdb").Contents, oscsim.DataSnapshotContents)

	e.Refused(config("size = 59"), "60 GiB", "59 GiB", "on_shrink")
	e.inject(sim.WorkFails, "UpdateVolume", 1)
	e.Write(config("size = 70"))
	e.Fails(apply, sim.FailureText)
	e.has(e.State(volumeAddress), "size", "60")

	e.Must(e.cloud.GrowDisk(disk.Identity, 80<<10))
	e.Write(config("size = 60", tag("b", "60")))
	e.Contains(tfcli.Text(e.EmptyPlan().Warnings), "size = 80")
}

func TestLinkFollowsItsSlotAndLeavesAnotherVMsLinkAlone(t *testing.T) {
	e := start(t, oscsim.Options{})
	base := vm() + volume("size = 4")
	e.Apply(base + link(`device_name = "/dev/xvdb"`))
	calls := e.Calls()
	e.Converge(base + link(`device_name = "/dev/sdb"; force_unlink = true`))
	calls.None()
	e.Apply(base + link(`device_name = "/dev/sdc"`))
	e.has(e.sent("UnlinkVolume")[0], "ForceUnlink", "true")
	disk := e.diskAt("/dev/sdc")
	e.has(e.State("outscale_volume_link.l"), "id", disk.ID, "state", "attached", "delete_on_vm_deletion", "false")

	others, err := e.cloud.SeedVMs(1)
	e.Must(err)
	e.Must(e.cloud.DetachDisk(disk.Identity))
	e.call("LinkVolume", map[string]string{"VolumeId": disk.ID, "VmId": others[0], "DeviceName": "/dev/sdx"})
	calls = e.Calls()
	e.Fails(apply, "already linked to "+others[0])
	e.Fails([]string{"destroy", "-target=" + volumeAddress}, "unlink it first")
	calls.None()
}

func TestTerminationSnapshotComesBeforeTheDelete(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.Apply(volume(`size = 4; termination_snapshot_name = "last \"one\""`, block("disk_policy", `on_destroy = "error"`)))
	e.Must(e.cloud.Write(e.cloud.Disks()[0].Identity, "ledger"))
	for _, failure := range []struct {
		fault sim.Fault
		call  string
	}{{sim.WorkFails, "CreateSnapshot"}, {sim.WorkVanishes, "CreateSnapshot"}, {sim.Forbidden, "CreateTags"}} {
		e.inject(failure.fault, failure.call, 1)
		e.Fails(destroy, "the volume stays")
		e.has(e.cloudVolume(e.id(volumeAddress)), "State", "available")
	}
	e.Succeed("destroy")
	e.equal("disks", e.cloud.Disks(), "[]")
	var named []string
	for _, snapshot := range e.cloud.SnapshotDetails() {
		for _, tag := range snapshot.GetTags() {
			named = append(named, tag.Key, tag.Value, snapshot.GetState(), snapshot.Contents)
		}
	}
	e.equal("named snapshots", named, `[Name last "one" completed ledger]`)
}

func TestSnapshotsAndDataSources(t *testing.T) {
	e := start(t, oscsim.Options{})
	filter := func(name, values string) string { return block("filter", `name = "`+name+`"; values = [`+values+`]`) }
	data := func(kind, name string, parts ...string) string {
		return block(`data "outscale_`+kind+`" "`+name+`"`, append(parts, "provider = multidisk")...)
	}
	config := volume(`snapshot_id = "`+oscsim.DataSnapshot+`"`, tag("role", "logs")) +
		resource("outscale_snapshot.taken", `volume_id = outscale_volume.v.id; description = "nightly"`, tag("n", "1")) +
		resource("outscale_snapshot.copy", `source_snapshot_id = outscale_snapshot.taken.id; source_region_name = "eu-west-2"`) +
		resource("outscale_snapshot.file", `file_location = "https://bucket.invalid/disk?signature=1"; snapshot_size = 3221225472`)
	e.Apply(config)
	e.Converge(strings.Replace(config, tag("n", "1"), tag("n", "2"), 1) +
		data("volume", "id", "volume_id = outscale_volume.v.id") +
		data("volume", "filter", `volume_id = "vol-ffffffff"`, filter("tags", `"role=logs"`), filter("volume_sizes", "5, 6")) +
		data("snapshot", "id", `snapshot_id = "`+oscsim.DataSnapshot+`"`) +
		data("snapshot", "filter", `account_id = "`+oscsim.AccountID+`"`, filter("descriptions", `"nightly"`), filter("permissions_to_create_volume_global_permission", "false")))

	stored := map[string]oscsim.Snapshot{}
	for _, snapshot := range e.cloud.SnapshotDetails() {
		stored[snapshot.GetSnapshotId()] = snapshot
	}
	e.equal("snapshots", len(stored), 3)
	taken := e.id("outscale_snapshot.taken")
	e.has(valueOf(stored[taken].Snapshot), "Description", "nightly", "State", "completed", "Tags", `[{"Key":"n","Value":"2"}]`)
	e.equal("the copy", stored[e.id("outscale_snapshot.copy")].Contents, oscsim.DataSnapshotContents)
	e.has(e.State("outscale_snapshot.file"), "volume_size", "3", "progress", "100", "account_id", oscsim.AccountID)
	for _, name := range []string{"id", "filter"} {
		e.has(e.State("data.outscale_volume."+name), "volume_id", e.id(volumeAddress), "iops", "150", "size", "5", "snapshot_id", oscsim.DataSnapshot, "tags.0.key", "role")
	}
	e.has(e.State("data.outscale_snapshot.id"), "account_alias", "Outscale", "permissions_to_create_volume.0.global_permission", "true")
	e.has(e.State("data.outscale_snapshot.filter"), "id", taken, "volume_id", e.id(volumeAddress))

	e.Refused(config+data("volume", "none", filter("tags", `"role=db"`))+data("volume", "typo", filter("size", "5"))+
		data("snapshot", "many", `account_id = "`+oscsim.AccountID+`"`)+data("snapshot", "all"),
		"no volume matches", `"size" is not one of`, "3 snapshots match", "set snapshot_id")
}
