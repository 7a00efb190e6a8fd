package outscale_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

func TestEditsWorkOnAVMThatIsStoppedOrOnItsWay(t *testing.T) {
	for _, state := range []string{"stopped", "stopping", "pending"} {
		t.Run(state, func(t *testing.T) {
			inProcess(t, func(w *world) {
				w.Converge(vm(mapping("/dev/sdb", "volume_size = 5")))
				w.enter(state)
				w.Converge(vm(`vm_type = "tinav5.c2r4p2"`, mapping("/dev/sdb", "volume_size = 6"), mapping("/dev/sdc", "volume_size = 1")))
				w.expectVM("tinav5.c2r4p2", true, map[string]int{"stopped": 1, "stopping": 1, "pending": 2}[state])
				if w.diskAt("/dev/sdb").MiB != 6<<10 || w.diskAt("/dev/sdc").MiB != 1<<10 {
					w.Errorf("the disks are %+v", w.cloud.Disks())
				}
			})
		})
	}
}

func TestAVMThatIsStoppingAlreadyNeedsNoDowntime(t *testing.T) {
	inProcess(t, func(w *world) {
		strict := block("disk_policy", `on_downtime = "error"`)
		w.Converge(vm(strict))
		w.enter("stopping")
		w.Converge(vm(strict, `state = "stopped"`))
		w.expectVM("t2.small", false, 1)
	})
}

func TestAQuarantinedVMTakesOnlyTagsAndItsEnd(t *testing.T) {
	inProcess(t, func(w *world) {
		disk := mapping("/dev/sdb", "volume_size = 5")
		w.Converge(vm(disk) + volume("size = 1"))
		w.enter("quarantine")
		id := w.Get(vmAddress, "id")
		w.EmptyPlan(vm(disk) + volume("size = 1"))
		w.warns(w.Converge(vm(disk, tag("a", "1"))+volume("size = 1")), `"quarantine"`)
		if got := cloudTags(w.cloud, id); got != "a=1" {
			w.Errorf("the tags are %q", got)
		}
		linked := fmt.Sprintf(`vm_id = %q; volume_id = %q; device_name = "/dev/sdc"`, id, w.Get(volumeAddress, "id"))
		for _, edited := range []string{
			vm(mapping("/dev/sdb", "volume_size = 6")), vm(), vm(disk, `state = "stopped"`), vm(disk, `user_data = "b25l"`),
			vm(disk, "deletion_protection = true"), vm(disk, `security_group_names = ["web"]`),
			vm(disk) + resource("outscale_volume_link.l", linked),
		} {
			w.Fails(w.Plan(edited+volume("size = 1")), `"quarantine"`)
		}
		w.Converge(vm(disk, `boot_mode = "legacy"`))
		w.expectVM("t2.small", true, 0)
	})
}

func TestAVolumeInErrorTakesNoUpdateAndHoldsUpNoOther(t *testing.T) {
	inProcess(t, func(w *world) {
		config := func(b, c, v int) string {
			size := func(gib int) string { return fmt.Sprint("volume_size = ", gib) }
			return vm(mapping("/dev/sdb", size(b)), mapping("/dev/sdc", size(c))) + volume(fmt.Sprint("size = ", v))
		}
		w.Converge(config(1, 1, 1))
		for _, disk := range w.cloud.Disks() {
			if disk.Device == "/dev/sdb" || disk.VM == "" {
				w.Must(w.cloud.BreakDisk(disk.Identity))
			}
		}
		w.Fails(w.Plan(config(2, 1, 1)), `state "error"`)
		w.Fails(w.Plan(config(1, 1, 2)), `state "error"`)
		w.Converge(config(1, 2, 1))
		w.Converge("")
	})
}

func TestAVolumeThatIsBeingUpdatedTakesTheNextEdit(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(volume("size = 1"))
		w.cloud.Core().SetPace(time.Minute, sim.GrowDisk)
		_, err := w.cloud.StartUpdate(osc.UpdateVolumeRequest{VolumeId: w.Get(volumeAddress, "id"), Size: new(int32(2))}, sim.NoFault)
		w.Must(err)
		w.Converge(volume("size = 3"))
		if disks := w.cloud.Disks(); disks[0].MiB != 3<<10 {
			w.Errorf("the disks are %+v", disks)
		}
	})
}

func TestValuesThatCannotWorkFailAtPlan(t *testing.T) {
	long := strings.Repeat("é", 256)
	device := func(parts ...string) string { return vm(block("block_device_mappings", parts...)) }
	inProcess(t, func(w *world) {
		for _, c := range [][2]string{
			{vm(tag(long, "")), "255"},
			{vm(mapping("/dev/sdb", "volume_size = 1", tag("a", long))), "255"},
			{volume("size = 1", tag("a", long)), "255"},
			{volume(`size = 1; termination_snapshot_name = "` + long + `"`), "255"},
			{resource(snapshotAddress, copyOfData, tag("a", long)), "255"},
			{vm(`user_data = "` + strings.Repeat("AAAA", 128001) + `"`), "500 KiB"},
			{device(`device_name = "/dev/sdb"; virtual_device_name = "scratch"`), "ephemeral0"},
			{device(`device_name = "/dev/sdb"; virtual_device_name = "ephemeral0"`, block("bsu", "volume_size = 1")), "not both"},
			{device(`device_name = "/dev/sda1"; no_device = "true"`), "must be a volume"},
			{vm(`private_ips = ["10.0.0.9"]`), "needs subnet_id"},
			{vm(`private_ips = ["db"]; subnet_id = "` + oscsim.Subnet + `"`), "not an IP address"},
			{vm("is_source_dest_checked = false"), "in a Net"},
			{vm(nic("nics", 1)), "device_number 0"},
			{vm(block("nics", "device_number = 0")), "subnet_id or nic_id"},
			{resource(volumeAddress, `size = 1; subregion_name = ""`), "subregion_name"},
			{vm(block("nics", `device_number = 0; subnet_id = "`+oscsim.Subnet+`"`, block("private_ips"))), "not an IP address"},
			{resource(snapshotAddress), "exactly one of"},
			{resource(snapshotAddress, copyOfData, `volume_id = "vol-00000001"`), "exactly one of"},
		} {
			w.Fails(w.Plan(c[0]), c[1])
		}
		w.Converge(volume("size = 1", tag(long[2:], long[2:])))
	})
}
