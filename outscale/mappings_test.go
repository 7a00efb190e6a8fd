package outscale_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func gp2(gib int) string {
	return fmt.Sprintf(`volume_size = %d; volume_type = "gp2"; iops = null`, gib)
}

func TestGP2GrowsOnlineAndThenOutside(t *testing.T) {
	e := start(t, oscsim.Options{})
	config := func(gib int) string {
		return vm(mapping("/dev/sda1", gp2(50)), mapping("/dev/sdb", gp2(gib))) +
			block(`output "iops"`, "value = outscale_vm.vm.block_device_mappings[*].bsu[0].computed_iops")
	}
	e.Apply(config(20))
	m, calls := e.Machine(), e.Calls()

	e.Plan(config(40))
	e.has(e.Planned(vmAddress), "after.block_device_mappings.0.bsu.0.computed_iops", "150",
		"after_unknown.block_device_mappings.1.bsu.0.computed_iops", "true", "after.block_device_mappings_created.1.device_name", "/dev/sdb")
	e.Succeed("apply")
	e.EmptyPlan()
	e.Expect(m, acctest.Same(50, 40))
	calls.Exactly(map[sim.Kind]int{sim.GrowDisk: 1})
	e.has(e.Blocks()[1], "bsu.0.computed_iops", "120", "bsu.0.iops", "0")

	e.Must(e.cloud.GrowDisk(m.Disks[1].Identity, 60<<10))
	calls = e.Calls()
	e.Contains(tfcli.Text(e.EmptyPlan().Warnings), "/dev/sdb", "volume_size = 60")
	e.Succeed("apply", "-refresh-only")
	e.has(e.Blocks()[1], "bsu.0.computed_size", "60", "bsu.0.volume_size", "40")
	e.Apply(config(60))
	e.equal("warnings", e.EmptyPlan().Warnings, "[]")
	calls.None()
	e.equal("stops", e.cloud.VMs()[0].Stops, 0)
}

func TestSizeTypeAndIOPSChangeInOneCall(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.Apply(vm(mapping("/dev/sdb", "volume_size = 10")))
	m := e.Machine()
	for i, step := range []struct{ bsu, request, kind, iops string }{
		{`volume_size = 50; volume_type = "io1"; iops = 900`, `"Iops":900,"Size":50,"VolumeId":"ID","VolumeType":"io1"`, "io1", "900"},
		{gp2(50), `"VolumeId":"ID","VolumeType":"gp2"`, "gp2", "150"},
		// These are the IOPS that gp2 derived, and the call needs them all the same.
		{`volume_size = 50; volume_type = "io1"; iops = 150`, `"Iops":150,"VolumeId":"ID","VolumeType":"io1"`, "io1", "150"},
	} {
		e.Converge(vm(mapping("/dev/sdb", step.bsu)))
		e.equal("the calls", e.sent("UpdateVolume")[i:], "[{"+strings.Replace(step.request, "ID", m.Disks[0].ID, 1)+"}]")
		e.has(e.cloudVolume(m.Disks[0].ID), "VolumeType", step.kind, "Iops", step.iops)
		e.has(e.Blocks()[0], "bsu.0.computed_volume_type", step.kind, "bsu.0.computed_iops", step.iops)
	}
	e.Expect(m, acctest.Same(50), e.diskAt("/dev/sda1").Identity)
}

func TestRunningTaskIsWaitedOutAndACancelledOneFails(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.Apply(vm(mapping("/dev/sdb", "volume_size = 10")))
	m := e.Machine()

	e.Plan(vm(mapping("/dev/sdb", "volume_size = 30")))
	e.cloud.Core().SetPace(500*time.Millisecond, sim.GrowDisk)
	_, err := e.cloud.StartUpdate(osc.UpdateVolumeRequest{VolumeId: m.Disks[0].ID, Size: new(int32(20))}, sim.NoFault)
	e.Must(err)
	e.equal("errors", e.ApplyPlan().Errors, "[]")
	e.Expect(m, acctest.Same(30), e.diskAt("/dev/sda1").Identity)
	e.equal("updates", len(e.sent("UpdateVolume")), 1)

	e.cloud.Core().SetPace(sim.DefaultPace, sim.GrowDisk)
	e.inject(sim.WorkVanishes, "UpdateVolume", 1)
	e.Write(vm(mapping("/dev/sdb", gp2(40))))
	e.Fails(apply, "/dev/sdb", "canceled")
	e.has(e.Blocks()[0], "bsu.0.volume_size", "30", "bsu.0.volume_type", "", "bsu.0.computed_volume_type", "standard")
	e.Expect(m, acctest.Same(30), e.diskAt("/dev/sda1").Identity)
}

func TestAdditionResumesAfterAFailureAtAnyStep(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.Apply(vm())
	m := e.Machine()
	e.Write(vm(mapping("/dev/sdb", "volume_size = 7; delete_on_vm_deletion = true", tag("role", "data"))))

	e.inject(sim.WorkFails, "CreateVolume", 1)
	e.Fails(apply, `"error"`)
	e.equal("disks after a failed create", len(e.cloud.Disks()), 1)
	for _, step := range []struct {
		fault  sim.Fault
		call   string
		blocks int
	}{{sim.Forbidden, "CreateTags", 0}, {sim.WorkFails, "LinkVolume", 0}, {sim.Forbidden, "UpdateVm", 1}} {
		e.inject(step.fault, step.call, 1)
		e.Fails(apply, "the next apply")
		e.equal("disks after "+step.call, len(e.cloud.Disks()), 2)
		e.equal("blocks after "+step.call, len(e.Blocks()), step.blocks)
	}
	e.has(e.Blocks()[0], "bsu.0.delete_on_vm_deletion", "false")

	e.Succeed("apply")
	e.EmptyPlan()
	root := e.diskAt("/dev/sda1").Identity
	added := e.Expect(m, []acctest.Want{{Was: acctest.Fresh, GiB: 7}}, root)[0]
	e.has(e.cloudVolume(added.ID), "LinkedVolumes.0.DeleteOnVmDeletion", "true", "Tags.0.Value", "data")
	e.equal("disks", len(e.cloud.Disks()), 2)
}

func TestSdAndXvdAreOneSlot(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.Apply(vm(mapping("/dev/sdb", "volume_size = 10")))
	m, calls := e.Machine(), e.Calls()
	e.Converge(vm(mapping("/dev/xvdb", "volume_size = 10; delete_on_vm_deletion = true")))
	calls.Exactly(map[sim.Kind]int{sim.ModifyDisk: 1})
	disk := e.Expect(m, acctest.Same(10), e.diskAt("/dev/sda1").Identity)[0]
	e.equal("device and fate", fmt.Sprint(disk.Device, disk.DiesWithVM), "/dev/sdbtrue")
	e.Refused(vm(mapping("/dev/sdb", "volume_size = 10"), mapping("/dev/xvdb", "volume_size = 10")), "same device")
}

func TestRootBlockTakesOverTheRootAndLetsItGo(t *testing.T) {
	e := start(t, oscsim.Options{})
	e.Apply(vm())
	root, calls := e.diskAt("/dev/sda1"), e.Calls()
	e.Converge(vm(mapping("/dev/sda1", gp2(30))))
	e.has(e.Blocks()[0], "bsu.0.volume_id", root.ID, "bsu.0.delete_on_vm_deletion", "true")
	e.Converge(vm())
	root.MiB, root.Type = 30<<10, "gp2"
	e.equal("disks", e.cloud.Disks(), []sim.Disk{root})
	calls.Exactly(map[sim.Kind]int{sim.GrowDisk: 1})
}

func TestOmittedDeleteOnVMDeletionIsFalse(t *testing.T) {
	e := start(t, oscsim.Options{})
	made := mapping("/dev/sda1", "volume_size = 10") + mapping("/dev/sdb", "volume_size = 5")
	e.Apply(vm(made))
	e.Apply(vm(made, mapping("/dev/sdc", "volume_size = 6")))
	m := e.Machine()
	e.Succeed("destroy")
	e.equal("blocks", len(m.Disks), 3)
	for _, disk := range m.Disks {
		e.ExpectKept(disk)
	}
}

func TestCreatedListIsRightStraightAfterTheApplyBesideALink(t *testing.T) {
	e := start(t, oscsim.Options{})
	rest := volume("size = 4") + link(`device_name = "/dev/xvdz"`) +
		block(`output "ids"`, "value = { for m in outscale_vm.vm.block_device_mappings_created : m.device_name => one(m.bsu).volume_id }")
	e.Apply(vm(mapping("/dev/sdb", "volume_size = 5")) + rest)
	linked := e.diskAt("/dev/xvdz")
	e.Apply(vm(mapping("/dev/sdc", "volume_size = 6; delete_on_vm_deletion = true", tag("a", "b"))) + rest)

	want := map[string]string{"/dev/sda1": e.diskAt("/dev/sda1").ID, "/dev/sdc": e.diskAt("/dev/sdc").ID, "/dev/xvdz": linked.ID}
	created := e.State(vmAddress).Get("block_device_mappings_created")
	e.equal("the volumes", each(created, "device_name", "bsu.0.volume_id"), want)
	e.has(created, "2.device_name", "/dev/sdc", "2.bsu.0.delete_on_vm_deletion", "true", "2.bsu.0.state", "attached")
	e.equal("the tags", each(created.Get("2.bsu.0.tags"), "key", "value"), map[string]string{"a": "b", "Name": e.id(vmAddress) + "-sdc"})
	e.equal("the output", strings.TrimSpace(e.Terraform("output", "-json", "ids")), valueOf(want))
	e.equal("the linked volume", e.diskAt("/dev/xvdz"), linked)
	e.Refused(vm(mapping("/dev/sdz", "volume_size = 5"))+rest, linked.ID, "left alone")
}

func TestLabelledDiskMovesAndAFailureLosesNothing(t *testing.T) {
	e := start(t, oscsim.Options{})
	at := func(device string, policy ...string) string {
		return vm(labelled("data", mapping(device, "volume_size = 5; delete_on_vm_deletion = true")), block("disk_policy", policy...))
	}
	e.Apply(at("/dev/sdb"))
	m, root := e.Machine(), e.diskAt("/dev/sda1").Identity
	expectAt := func(device string) {
		t.Helper()
		disk := e.Expect(m, acctest.Same(5), root)[0]
		e.has(e.Blocks()[0], "device_name", device)
		e.has(e.cloudVolume(disk.ID), "LinkedVolumes.0.DeviceName", device, "LinkedVolumes.0.DeleteOnVmDeletion", "true")
		e.equal("the tags", each(e.cloudVolume(disk.ID).Get("Tags"), "Key", "Value"),
			map[string]string{"multidisk-label": "data", "Name": e.id(vmAddress) + "-data"})
	}
	e.Refused(at("/dev/sdc", `on_downtime = "error"`), "offline")

	e.Write(at("/dev/sdc"))
	e.inject(sim.WorkFails, "LinkVolume", 1)
	e.Fails(apply, "did not make it")
	expectAt("/dev/sdb")

	e.inject(sim.Forbidden, "LinkVolume", 2)
	e.Fails(apply, "the next apply links it")
	e.ExpectKept(m.Disks[0])
	e.Converge(at("/dev/sdc"))
	expectAt("/dev/sdc")
	e.equal("disks", len(e.cloud.Disks()), 2)
}

func TestAHalfMovedVolumeThatAListLacksKeepsItsMapping(t *testing.T) {
	inProcess(t, func(w *world) {
		at := func(device string) string { return vm(labelled("data", mapping(device, "volume_size = 5"))) }
		w.Converge(at("/dev/sdb"))
		id := w.Get(vmAddress, "block_device_mappings.0.bsu.0.volume_id")
		w.cloud.Core().Inject(sim.Rule{Fault: sim.Forbidden, Match: func(r sim.Request) bool { return r.Call == "LinkVolume" }})
		w.Fails(w.Apply(at("/dev/sdc")), "the next apply links it")
		w.cloud.Core().Heal()

		root, _ := w.cloud.Volume(w.cloud.Disks()[0].ID)
		w.Intercept = func(call, _ string, reply http.ResponseWriter, _ *http.Request) bool {
			if call != "ReadVolumes" {
				return false
			}
			w.Intercept = nil
			return answer(reply, osc.ReadVolumesResponse{Volumes: &[]osc.Volume{root}})
		}
		w.Converge(at("/dev/sdc"))
		if got := w.Get(vmAddress, "block_device_mappings.0.bsu.0.volume_id"); got != id || len(w.cloud.Disks()) != 2 {
			w.Errorf("the mapping had %s and has %s, among %+v", id, got, w.cloud.Disks())
		}
	})
}

func TestMappingTagsLeaveOtherPeoplesAlone(t *testing.T) {
	e := start(t, oscsim.Options{})
	config := func(tags ...string) string { return vm(mapping("/dev/sdb", append(tags, "volume_size = 5")...)) }
	e.Converge(config(tag("a", "1"), tag("b", "2"), block("tags", `key = "empty"`)))
	id := e.diskAt("/dev/sdb").ID
	e.call("CreateTags", osc.CreateTagsRequest{ResourceIds: []string{id}, Tags: []osc.ResourceTag{{Key: "backup", Value: "x"}, {Key: "a", Value: "drift"}, {Key: "b", Value: "drift"}}})
	e.Converge(config(tag("a", "1"), tag("c", `"<é>"`)))
	e.equal("tags", each(e.cloudVolume(id).Get("Tags"), "Key", "Value"), map[string]string{"a": "1", "c": `"<é>"`, "backup": "x", "Name": e.id(vmAddress) + "-sdb"})
}

func TestMappingsWithoutAVolumeAreSentAndReplaceTheVM(t *testing.T) {
	e := start(t, oscsim.Options{})
	config := func(ephemeral string) string {
		return resource(vmAddress, `image_id = "`+oscsim.TwoDiskImage+`"`,
			block("block_device_mappings", `device_name = "/dev/sdb"; no_device = "true"`),
			block("block_device_mappings", `device_name = "/dev/sdc"; virtual_device_name = "`+ephemeral+`"`),
			block("block_device_mappings", `device_name = "/dev/sdd"; no_device = "true"`, block("bsu", "volume_size = 3")))
	}
	e.Converge(config("ephemeral0"))
	e.equal("disks", len(e.cloud.Disks()), 2)
	e.equal("the size at /dev/sdd", e.diskAt("/dev/sdd").MiB, 3<<10)
	e.has(e.sent("CreateVms")[0], "BlockDeviceMappings.1.VirtualDeviceName", "ephemeral0")
	e.equal("action", e.Plan(config("ephemeral1")).Actions[vmAddress], "replace")
}

func TestSwapDeletesNothingForASnapshotThatCannotBeUsed(t *testing.T) {
	inProcess(t, func(w *world) {
		config := func(bsu string) string {
			return vm(block("disk_policy", `on_discard = "delete"`), mapping("/dev/sdb", "delete_on_vm_deletion = true", bsu))
		}
		w.Converge(config("volume_size = 3"))
		before := fmt.Sprint(w.cloud.Disks())
		for bsu, want := range map[string]string{
			`snapshot_id = "snap-deadbeef"`:                                "snap-deadbeef",
			`volume_size = 3; snapshot_id = "` + oscsim.DataSnapshot + `"`: "5 GiB",
		} {
			result := w.Apply(config(bsu))
			if after := fmt.Sprint(w.cloud.Disks()); after != before {
				w.Fatalf("the disks are %s, want %s", after, before)
			}
			w.Fails(result, want)
		}
		w.Converge(config(`snapshot_id = "` + oscsim.DataSnapshot + `"`))
		if disks := w.cloud.Disks(); len(disks) != 2 || disks[1].Contents != oscsim.DataSnapshotContents {
			w.Errorf("the disks are %+v, want the root and the snapshot's", disks)
		}
	})
}

func TestAVMIsNotReplacedOnceItsSnapshotIsGone(t *testing.T) {
	inProcess(t, func(w *world) {
		source := volume("size = 5")
		w.Converge(source)
		snapshot := resource("outscale_snapshot.s", `volume_id = "`+w.Get("outscale_volume.v", "id")+`"`)
		w.Converge(source + snapshot)
		id := w.Get("outscale_snapshot.s", "id")
		data := mapping("/dev/sdb", `snapshot_id = "`+id+`"`)
		w.Converge(source + snapshot + vm(data))
		w.Converge(source + vm(data))
		w.Fails(w.Plan(source+vm(data, `subnet_id = "subnet-00000001"`)), id)
	})
}
