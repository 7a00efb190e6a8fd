package oscsim

import (
	"fmt"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	osc "github.com/outscale/osc-sdk-go/v2"
)

func TestActsFromOutside(t *testing.T) {
	const sdb sim.Identity = 2
	must := func(t *testing.T, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Run("data follows a grow, a detach and a snapshot", func(t *testing.T) {
		c := furnished(t, Options{})
		must(t, c.Write(sdb, "rows"))
		must(t, c.GrowDisk(sdb, 60*mibPerGiB))
		must(t, c.DetachDisk(sdb))
		must(t, c.DeleteVM(c.ids["vm"]))
		c.run(`CreateSnapshot {"VolumeId":"$sdb"} => new:=Snapshot.SnapshotId
			settle
			CreateVolume {"SnapshotId":"$new","SubregionName":"eu-west-2a"}`)
		disks := c.Disks()
		want := sim.Disk{Identity: sdb, ID: c.ids["sdb"], MiB: 60 * mibPerGiB, Type: standard, Contents: "rows"}
		if disks[0] != want || disks[len(disks)-1].Contents != "rows" || c.Snapshots()[1].Contents != "rows" {
			t.Errorf("got %+v", disks)
		}
		if vms := c.VMs(); len(vms) != 1 || vms[0] != (sim.VM{ID: c.ids["off"], Type: "t2.small", Stops: 1}) {
			t.Errorf("got %+v", vms)
		}
	})
	t.Run("a VM holds 40 volumes", func(t *testing.T) {
		c := furnished(t, Options{})
		for range 37 {
			_, err := c.AttachDisk(c.ids["vm"], mibPerGiB)
			must(t, err)
		}
		c.run(`LinkVolume {"VmId":"$vm","VolumeId":"$vol","DeviceName":"/dev/sdzz"} => 400/10999`)
	})
	t.Run("a guest that shuts down during an update damages the volume", func(t *testing.T) {
		c := furnished(t, Options{})
		must(t, c.Write(sdb, "rows"))
		task, err := c.StartUpdate(osc.UpdateVolumeRequest{VolumeId: c.ids["sdb"], Size: new(int32(20))}, sim.NoFault)
		must(t, err)
		must(t, c.ShutDownGuest(c.ids["vm"]))
		if volume, _ := c.Volume(c.ids["sdb"]); volume.GetTaskId() != task || c.Disks()[1].Contents != "" {
			t.Errorf("got %+v with the task %q", c.Disks()[1], volume.GetTaskId())
		}
	})
	t.Run("no capacity, and quarantine", func(t *testing.T) {
		c := furnished(t, Options{})
		c.SetCapacity(false)
		must(t, c.Quarantine(c.ids["vm"]))
		c.run(`StopVms {"VmIds":["$vm"]} => 409/6999
			StartVms {"VmIds":["$off"]}
			settle`)
		if vm, _ := c.VM(c.ids["off"]); vm.GetState() != stopped || vm.GetStateReason() != noCapacity {
			t.Errorf("got %s, %s", vm.GetState(), vm.GetStateReason())
		}
	})
	t.Run("an hour ends terminated VMs and page tokens", func(t *testing.T) {
		c := furnished(t, Options{})
		must(t, c.DeleteVM(c.ids["vm"]))
		c.run(`ReadVms {"ResultsPerPage":1} => Vms.0.State=terminated next:=NextPageToken`)
		c.PassAnHour()
		c.run(`ReadVms {} => Vms.#=1
			ReadVms {"NextPageToken":"$next"} => 400/4116`)
	})
}

// The times should be about equal.
func BenchmarkReadOneVMsVolumes(b *testing.B) {
	for _, fleet := range []int{1, 10000} {
		c := newClient(b, Options{})
		ids, err := c.SeedVMs(fleet)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(fleet), func(b *testing.B) {
			for b.Loop() {
				c.call("ReadVolumes", `{"Filters":{"LinkVolumeVmIds":["`+ids[0]+`"]}}`)
			}
		})
	}
}
