package outscale_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/oscsim"
)

const linkAddress = "outscale_volume_link.l"

func linkOf(vmID, volumeID string, parts ...string) string {
	return resource(linkAddress, append(parts, fmt.Sprintf(`vm_id = %q; volume_id = %q; device_name = "/dev/sdb"`, vmID, volumeID))...)
}

func TestAMissingThingWarnsOfACreateAndStopsAReplacement(t *testing.T) {
	const anew = `boot_mode = "legacy"`
	for _, c := range [][3]string{
		{vm(), resource(vmAddress, `image_id = "ami-99999999"`), "ami-99999999"},
		{vm(), vm(anew, mapping("/dev/sdb", `snapshot_id = "snap-99999999"`)), "snap-99999999"},
		{vm(), vm(anew, `vm_type = "t2.smal"`), "t2.smal"},
		{vm(), vm(anew, `keypair_name = "nobody"`), "nobody"},
		{vm(), vm(anew, `keypair_name_wo = "nobody"`), "keypair_name_wo names"},
		{vm(), vm(anew, groups("sg-99999999")), "sg-99999999"},
		{vm(), vm(anew, `security_group_names = ["net-web"]`), `"net-web" exists outside any Net`},
		{vm(), vm(`subnet_id = "subnet-99999999"`), "subnet-99999999"},
		{vm(), vm(block("nics", `device_number = 0; nic_id = "eni-99999999"`)), "eni-99999999"},
		{volume("size = 5"), volume(`snapshot_id = "snap-99999999"`), "snap-99999999"},
		{resource(snapshotAddress, copyOfData), resource(snapshotAddress, `source_snapshot_id = "snap-99999999"`), "snap-99999999"},
		{resource(snapshotAddress, copyOfData), resource(snapshotAddress, `volume_id = "vol-99999999"`), "vol-99999999"},
	} {
		inProcess(t, func(w *world) {
			result := w.Plan(c[1])
			w.warns(result, "The apply may fail", c[2])
			if len(result.Errors) > 0 {
				w.Errorf("the plan of a create fails: %q", result.Errors)
			}
			w.Converge(c[0])
			w.Fails(w.Apply(c[1]), c[2])
			w.EmptyPlan(c[0])
		})
	}
}

func TestAMissingSnapshotOfAnAddedVolumeWarnsAndThenChangesNothing(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm(root("")))
		edit := vm(root(`volume_type = "gp2"`), mapping("/dev/sdb", `snapshot_id = "snap-deadbeef"`))
		w.warns(w.Plan(edit), "The apply may fail", "snap-deadbeef")
		w.Fails(w.Apply(edit), "nothing was done")
		if disks := w.cloud.Disks(); len(disks) != 1 || disks[0].Type != "standard" {
			w.Errorf("the disks are %+v", disks)
		}
	})
}

func TestWhatNoResourceCanMendFailsEvenACreate(t *testing.T) {
	inProcess(t, func(w *world) {
		for _, c := range [][2]string{
			{vm(`placement_subregion_name = "eu-west-2z"`), "eu-west-2z"},
			{vm(`placement_subregion_name = "eu-west-2b"`, firstNIC), "is in the subregion eu-west-2a"},
			{vm(groups(oscsim.NetWebGroup)), "the VM is outside any Net"},
			{vm(mapping("/dev/sda1", "volume_size = 9")), "has 10 GiB, which is more than volume_size = 9"},
			{vm(mapping("/dev/sda1", `volume_type = "io1"; iops = 4000`)), "at most 3000 IOPS"},
			{volume(`size = 4; snapshot_id = "` + oscsim.DataSnapshot + `"`), "more than size = 4"},
			{resource(volumeAddress, `size = 1; subregion_name = "eu-west-2z"`), "eu-west-2z"},
			{resource(snapshotAddress, strings.Replace(copyOfData, "eu-west-2", "us-east-2", 1)), "not from us-east-2"},
		} {
			w.Fails(w.Plan(c[0]), c[1])
		}
		apart := vm(`placement_subregion_name = "eu-west-2b"`) + volume("size = 1")
		w.Converge(apart)
		w.Fails(w.Plan(apart+linkOf(w.Get(vmAddress, "id"), w.Get(volumeAddress, "id"))), "is in eu-west-2b")
		w.warns(w.Plan(apart+linkOf("i-99999999", "vol-99999999")), "i-99999999", "vol-99999999")
	})
}

var checkCalls = []string{
	"ReadImages", "ReadSnapshots", "ReadVmTypes", "ReadSubregions", "ReadKeypairs", "ReadSubnets", "ReadSecurityGroups", "ReadQuotas",
}

func TestEachCheckIsMadeOnceAndOnlyIfItMayBe(t *testing.T) {
	one := vm(`vm_type = "t2.large"; keypair_name = "admin"; placement_subregion_name = "eu-west-2a"`,
		nicIn(subnetA, 0, groups(oscsim.NetWebGroup)), mapping("/dev/sdb", `snapshot_id = "`+oscsim.DataSnapshot+`"`))
	two := one + strings.Replace(one, `"vm"`, `"other"`, 1)
	inProcess(t, func(w *world) {
		expectChecks := func(want int) {
			w.Helper()
			start, counts := len(w.cloud.Core().Requests()), map[string]int{}
			w.Plan(two)
			for _, r := range w.cloud.Core().Requests()[start:] {
				counts[r.Call]++
			}
			for _, call := range checkCalls {
				if counts[call] != want {
					w.Errorf("%s was called %d times, want %d", call, counts[call], want)
				}
			}
		}
		expectChecks(1)
		for _, call := range checkCalls {
			w.inject(sim.Forbidden, call, 0)
		}
		expectChecks(1)
		w.Converge(two)
		expectChecks(0)
		w.Converge(strings.ReplaceAll(two, oscsim.Image, oscsim.SecondImage))
	})
}

func TestOneEmptyListStopsNoReplacement(t *testing.T) {
	inProcess(t, func(w *world) {
		w.Converge(vm())
		w.inject(sim.EmptyList, "ReadImages", 1)
		w.Converge(vm(`boot_mode = "legacy"`))
	})
}

func TestQuotasCountTheWholePlan(t *testing.T) {
	data := func(gib int) string {
		return mapping("/dev/sdb", fmt.Sprint("volume_size = ", gib), `volume_type = "gp2"`, dies)
	}
	for _, c := range []struct {
		quota                string
		limit                int
		before, after, warns string
	}{
		{"volume_size_limit", 20, "", vm(data(6)) + volume("size = 5"), "the limit is 20, 0 is in use, and the plan so far needs 21 more"},
		{"gp2_volume_size_limit", 7, vm(data(6)), vm(data(8)), "6 is in use, and the plan so far needs 2 more"},
		{"volume_limit", 1, vm(), vm(data(1)), "volume_limit: the limit is 1"},
		{"core_limit", 3, vm(), vm(`vm_type = "tinav5.c4r4p2"`), "1 is in use, and the plan so far needs 3 more"},
		{"memory_limit", 4, "", vm(`vm_type = "t2.large"`), "needs 8 more"},
		{"standard_volume_size_limit", 2, volume("size = 2"), volume("size = 3"), "needs 1 more"},
		{"volume_size_limit", 17, vm(data(6)), vm(data(8), `boot_mode = "legacy"`), "This resource is replaced"},
		{"volume_size_limit", 16, vm(data(6)), vm(data(6), `boot_mode = "legacy"`), ""},
	} {
		inProcess(t, func(w *world) {
			w.cloud.SetQuota(c.quota, c.limit)
			w.Converge(c.before)
			if c.warns == "" {
				if text := fmt.Sprint(w.Plan(c.after).Warnings); strings.Contains(text, "quota") {
					w.Errorf("a plan that fits warns: %s", text)
				}
				return
			}
			w.warns(w.Plan(c.after), c.warns)
			w.Fails(w.Apply(c.after), "QuotaExceeded")
		})
	}
}

func TestACreateThatFailsOnQuotaLeavesNothing(t *testing.T) {
	inProcess(t, func(w *world) {
		w.cloud.SetQuota("volume_limit", 1)
		for range 2 {
			w.Fails(w.Apply(vm(firstNIC, mapping("/dev/sdb", "volume_size = 1"))), "QuotaExceeded")
		}
		if left := fmt.Sprint(w.cloud.VMs(), w.cloud.Disks(), network(w.cloud)); left != "[] []" || len(w.State) > 0 {
			w.Errorf("the cloud has %s, and state has %d resources", left, len(w.State))
		}
	})
}

func TestUndoingALinkIsPreviewedAndIsDowntime(t *testing.T) {
	const strict = `disk_policy { on_downtime = "error" }`
	inProcess(t, func(w *world) {
		both := vm() + volume("size = 1")
		w.Converge(both)
		id, volumeID := w.Get(vmAddress, "id"), w.Get(volumeAddress, "id")
		w.Converge(both + linkOf(id, volumeID))
		w.warns(w.Plan(both), volumeID, "from the VM "+id, "DOWNTIME")
		w.warns(w.Plan(vm()), "It is still attached", "from the VM "+id)
		w.Fails(w.Plan(both+linkOf(id, "vol-99999999")), "vol-99999999")

		if writes := w.writesOf(both + linkOf(id, volumeID, strict)); len(writes) > 0 {
			w.Errorf("a new policy writes %v", writes)
		}
		w.Fails(w.Plan(both), "on_downtime")
		tainted := w.State[linkAddress]
		tainted.Tainted = true
		w.State[linkAddress] = tainted
		w.Fails(w.Apply(both+linkOf(id, volumeID, strict)), "on_downtime")
		w.diskAt("/dev/sdb")

		stopped := vm(`state = "stopped"`) + volume("size = 1")
		w.enter("stopped")
		w.Converge(stopped)
	})
}
