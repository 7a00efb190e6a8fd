package scenarios_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

const snapshotAddress = "multidisk_snapshot.it"

func snapshotOfVM(e *Env, arguments ...string) string {
	return e.Cloud.Snapshot(append(arguments, "vm_id = "+e.Cloud.Address()+".id")...)
}

// expectSnapshots compares the contents of the cloud's snapshots, which only a simulator shows.
func expectSnapshots(e *Env, contents ...string) {
	e.Helper()
	if e.Sim == nil {
		return
	}
	var got []string
	for _, snapshot := range e.Sim.(sim.Snapshotter).Snapshots() {
		got = append(got, snapshot.Contents)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(contents))) {
		e.Fatalf("the snapshots hold %q, want %q", got, contents)
	}
}

// expectContents checks the disk of a block in state, without writing to it.
func expectContents(e *Env, block int, contents string, gib int64) sim.Disk {
	e.Helper()
	vm, id := e.State(e.Cloud.Address()).Get("id").String(), e.Blocks()[block].Get(e.Cloud.DiskID).String()
	disks := e.Truth.Disks()
	at := slices.IndexFunc(disks, func(d sim.Disk) bool { return d.VM == vm && d.ID == id })
	if at < 0 || disks[at].MiB != gib*1024 || e.Sim != nil && disks[at].Contents != contents {
		e.Fatalf("want %q and %d GiB in block %d; the cloud has %+v", contents, gib, block, disks)
	}
	return disks[at]
}

func TestSnapshotOutlivesItsDiskAndRestoresIt(t *testing.T) {
	each(t, func(e *Env) {
		vm := VM{Disks: []Disk{{GiB: 3, Label: "data"}, {GiB: 4, KeepAs: keptName(e)}}}
		m := e.Create(vm)
		snapshot := snapshotOfVM(e, fmt.Sprintf(`disks = ["data", %s]`, acctest.Quote(keptName(e))), "name = "+acctest.Quote(keptName(e)))
		e.Converge(e.Config(vm) + snapshot)
		expectSnapshots(e, m.Disks[1].Contents, m.Disks[2].Contents)
		ids, _ := e.State(snapshotAddress).Get("ids").Raw.(map[string]any)
		if size := e.State(snapshotAddress).Get("sizes_mib.data").String(); size != "3072" || len(ids) != 2 {
			e.Fatalf("the snapshot is %s", e.State(snapshotAddress))
		}

		e.Log("it blocks no grow or retype")
		vm.Disks[0].GiB, vm.Disks[0].OtherType = 5, e.Cloud.TypeInPlace
		e.Apply(e.Config(vm) + snapshot)
		e.Must(e.Truth.Write(m.Disks[1].Identity, "overwritten"))
		e.Must(e.Truth.Write(m.Disks[2].Identity, "overwritten"))

		vm.Disks[0].RestoreFrom, vm.Disks[1].RestoreFrom = fmt.Sprint(ids["data"]), fmt.Sprint(ids[keptName(e)])
		e.Refused(e.Config(vm)+snapshot, "on_discard")
		vm.Policy = discardDelete
		e.Contains(tfcli.Text(e.Converge(e.Config(vm)+snapshot).Warnings), " restore ")
		expectChanges(e, e.State(e.Cloud.Address()), "delete 5120 0 data_lost downtime", "restore 5120 5120 downtime",
			"delete 4096 0 data_lost downtime", "restore 4096 4096 downtime")
		for i, gib := range []int64{5, 4} {
			was := m.Disks[i+1]
			if now := expectContents(e, i+1, was.Contents, gib); now.Device != was.Device || len(e.Truth.Disks()) != 3 {
				e.Fatalf("%+v was %+v; the cloud has %+v", now, was, e.Truth.Disks())
			}
		}

		e.Log("a new VM does not replace it, and gets the restored disks")
		if action := e.Succeed("apply", "-replace="+e.Cloud.Address()).Actions[snapshotAddress]; action != "update" {
			e.Fatalf("the snapshot's action is %q", action)
		}
		expectContents(e, 1, m.Disks[1].Contents, 5)
		expectContents(e, 2, m.Disks[2].Contents, 4)

		e.Log("neither deleting it nor removing restore_from changes a disk")
		before := e.Truth.Disks()
		e.Converge(e.Config(vm))
		vm.Disks[0].RestoreFrom, vm.Disks[1].RestoreFrom = "", ""
		e.Converge(e.Config(vm))
		expectSnapshots(e)
		if now := e.Truth.Disks(); e.Sim != nil && !slices.Equal(now, before) {
			e.Fatalf("the disks were %+v, and are %+v", before, now)
		}
		e.Succeed("destroy")
		if left := e.Truth.Disks(); len(left) != 1 {
			e.Errorf("want only the kept disk, got %+v", left)
		}
	})
}

func TestSnapshotOfAStoppedVMIsImportedAndFound(t *testing.T) {
	each(t, func(e *Env) {
		vm := VM{Disks: sizes(3)}
		m := e.Create(vm)
		name := "name = " + acctest.Quote(keptName(e))
		e.Refused(e.Config(vm)+snapshotOfVM(e, "stop_vm = true", "disk_policy {\non_downtime = \"error\"\n}"), "on_downtime")
		e.Contains(tfcli.Text(e.Apply(e.Config(vm)+snapshotOfVM(e, name, "stop_vm = true")).Warnings), "DOWNTIME")
		if now := e.Machine(); !now.Running || e.Sim != nil && now.Stops != 1 {
			e.Errorf("want one stop, got %+v", now.VM)
		}
		expectSnapshots(e, m.Disks[0].Contents, m.Disks[1].Contents)

		taken := e.State(snapshotAddress)
		e.Terraform("state", "rm", snapshotAddress)
		source := fmt.Sprintf("data \"multidisk_snapshot\" \"it\" {\ncloud = %q\n%s\n}\n", e.Cloud.Name, name)
		e.Write(e.Config(vm) + snapshotOfVM(e, name))
		e.Terraform("import", snapshotAddress, e.Cloud.Name+"/"+taken.Get("id").String())
		e.EmptyPlan()
		e.Apply(e.Config(vm) + snapshotOfVM(e, name) + source)
		for _, address := range []string{snapshotAddress, "data." + snapshotAddress} {
			if got := e.State(address).Get("ids").String(); got != taken.Get("ids").String() {
				e.Errorf("%s has %s, want %s", address, got, taken.Get("ids"))
			}
		}
	})
}

func TestSnapshotNeverMistakesALabel(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3, 4)})
		labelled := e.Config(VM{Disks: []Disk{{GiB: 3}, {GiB: 4, Label: "late"}}})
		e.Apply(labelled)
		e.Refused(labelled+snapshotOfVM(e, `disks = ["late"]`), "disk_ids")
		e.Converge(labelled + snapshotOfVM(e, `disks = ["late"]`, fmt.Sprintf("disk_ids = { late = %q }", m.Disks[2].ID)))
		expectSnapshots(e, m.Disks[2].Contents)
	})
}

func TestSnapshotOfAVolumeOutlivesIt(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("it counts the cloud's disks")
		volume := e.Cloud.Volume("archive")
		e.Apply(volume)
		disk := e.Truth.Disks()[0]
		e.Must(e.Truth.Write(disk.Identity, "rows"))
		snapshot := e.Cloud.Snapshot(fmt.Sprintf("volume_id = %q", disk.ID))
		e.Converge(volume + snapshot)
		e.Converge(snapshot)
		id := e.State(snapshotAddress).Get("ids." + disk.ID).String()
		e.Converge(snapshot + e.Config(VM{Disks: []Disk{{GiB: 2, RestoreFrom: id}}}))
		expectContents(e, 1, "rows", 2)
	})
}

func TestSnapshotBeforeEveryLoss(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("automatic snapshots would stay behind")
		const loss, change = discardDelete + "\nsnapshot_before = \"loss\"", discardDelete + "\nsnapshot_before = \"change\""
		m := e.Create(VM{Disks: []Disk{{GiB: 3, Label: "data"}, {GiB: 4}}})
		data := func(gib int) []Disk { return []Disk{{GiB: gib, Label: "data"}} }
		e.Refused(e.Config(VM{Boot: Disk{OtherSource: true}, Disks: data(3), Policy: loss}), "Apply snapshot_before first")

		e.Log("if the copy fails, the step does not start")
		e.Sim.Core().Inject(sim.Rule{Fault: sim.WorkFails, Match: func(r sim.Request) bool { return r.Kind == sim.SaveDisk }})
		e.Write(e.Config(VM{Disks: data(4), Policy: loss}))
		e.Fails([]string{"apply"}, "nothing was changed")
		e.Expect(m, same(10, 3, 4))
		heal(e)

		told := tfcli.Text(e.Succeed("apply").Warnings)
		e.Contains(told, "copied first", "snapshot "+e.Sim.(sim.Snapshotter).Snapshots()[0].ID)
		expectChanges(e, e.State(e.Cloud.Address()), "snapshot 4096 4096", "grow 3072 4096", "delete 4096 0 data_lost downtime")
		removed := m.Disks[2].Contents
		expectSnapshots(e, removed)

		e.Log("retention keeps the newest of that disk, and touches no other")
		for gib := 5; gib <= 7; gib++ {
			e.Must(e.Truth.Write(m.Disks[1].Identity, fmt.Sprint("before ", gib)))
			e.Apply(e.Config(VM{Disks: data(gib), Policy: change + "\nkeep_snapshots = 2"}))
		}
		expectSnapshots(e, removed, "before 6", "before 7")

		e.Must(e.Truth.Write(m.Disks[1].Identity, "last"))
		e.Succeed("destroy")
		expectSnapshots(e, removed, "before 7", "last", m.Disks[0].Contents)
		newest := fmt.Sprintf("data \"multidisk_snapshot\" \"it\" {\ncloud = %q\ndisk = \"data\"\n}\n", e.Cloud.Name)
		e.Converge(newest + e.Config(VM{Disks: []Disk{{GiB: 7, Extra: "restore_from = data." + snapshotAddress + ".snapshot_id"}}}))
		expectContents(e, 1, "last", 7)
	})
}
