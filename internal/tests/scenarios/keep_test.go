package scenarios_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

// keptName is the test's own, and holds what a query, a filter or a template might trip over.
func keptName(e *Env) string { return e.VMName + `/d "a" & <b> 'c' é*?,=$X\y` }

func keeping(e *Env, gib int) VM { return VM{Disks: []Disk{{GiB: gib, KeepAs: keptName(e)}}} }

// holdersOf returns the disks that have a disk's data.
func holdersOf(e *Env, disk sim.Disk) []sim.Disk {
	return slices.DeleteFunc(e.Truth.Disks(), func(d sim.Disk) bool { return d.Contents != disk.Contents })
}

// expectOn checks that the data exists once, on the VM at an address and with that size.
func expectOn(e *Env, address string, disk sim.Disk, gib int64) {
	e.Helper()
	vm, holders := e.State(address).Get("id").String(), holdersOf(e, disk)
	if len(holders) != 1 || holders[0].VM != vm || holders[0].MiB != gib*1024 || holders[0].DiesWithVM {
		e.Fatalf("want the data of %+v once, on VM %s with %d GiB; got %+v", disk, vm, gib, holders)
	}
}

func TestKeptDiskComesBackOnEveryNewVM(t *testing.T) {
	each(t, func(e *Env) {
		address := e.Cloud.Address()
		vm := keeping(e, 3)
		m := e.Create(vm)
		e.EmptyPlan()
		data, last := m.Disks[1], m.ID
		back := func(how string, gib int64) {
			e.Helper()
			e.Log(how)
			expectOn(e, address, data, gib)
			now := e.Machine()
			if now.ID == last || now.Stops > 0 && e.Cloud != acctest.Outscale || len(e.Truth.Disks()) != 2 {
				e.Fatalf("want a new VM with two disks, got %+v and %+v", now.VM, e.Truth.Disks())
			}
			last = now.ID
		}

		vm.Boot.OtherSource = true
		vm.Disks[0].GiB = 4
		e.Contains(tfcli.Text(e.Plan(e.Config(vm)).Warnings), " keep ", " reattach ", "3 GiB -> 4 GiB", "last on the VM "+m.ID)
		change := e.Planned(address).Get("after.disk_changes.1")
		if change.Get("action").String() != "reattach" || change.Get("last_vm").String() != m.ID || change.Get("disk_id").String() == "" {
			e.Errorf("disk_changes has %s", change)
		}
		applySaved(e)
		back("a forced replacement", 4)
		e.EmptyPlan()

		e.Succeed("apply", "-replace="+address)
		back("-replace", 4)
		e.Terraform("taint", address)
		e.Succeed("apply")
		back("a taint", 4)

		e.Succeed("destroy")
		e.ExpectKept(data)
		e.Must(os.Remove(filepath.Join(e.Dir, "terraform.tfstate")))
		vm.Disks[0].GiB = 3
		e.Refused(e.Config(vm), "on_shrink")
		vm.Policy = `on_shrink = "ignore"`
		e.Contains(tfcli.Text(e.Converge(e.Config(vm)).Warnings), " reattach ", last)
		back("a destroy and a lost state", 4)

		e.Log("without its name it dies with the VM")
		vm.Disks[0].KeepAs = ""
		e.Converge(e.Config(vm))
		e.Succeed("destroy")
		e.ExpectGone(data)
	})
}

func TestKeptDiskOutlivesItsBlockUnderEveryPolicy(t *testing.T) {
	each(t, func(e *Env) {
		vm := keeping(e, 3)
		m := e.Create(vm)
		e.Apply(e.Config(VM{Policy: discardDelete}))
		expectChanges(e, e.State(e.Cloud.Address()), "keep 3072 0 downtime")
		e.ExpectKept(m.Disks[1])

		vm.Disks[0].OtherSource, vm.Disks[0].GiB = true, 6
		e.Converge(e.Config(vm))
		expectChanges(e, e.State(e.Cloud.Address()), "reattach 3072 6144")
		e.Expect(m, same(10, 6))
	})
}

func TestKeptDiskMovesBetweenVMsAndIsNeverStolen(t *testing.T) {
	each(t, func(e *Env) {
		other := func(vm VM) string { return e.Cloud.Named("other", e.VMName+"-other", vm) }
		m := e.Create(keeping(e, 3))
		e.Refused(e.Config(keeping(e, 3))+other(keeping(e, 3)), "keep_as", m.ID)
		e.Converge(e.Config(VM{}) + other(keeping(e, 3)))
		expectOn(e, e.Cloud.VMType+".other", m.Disks[1], 3)
		e.Converge(e.Config(keeping(e, 4)) + other(VM{}))
		expectOn(e, e.Cloud.Address(), m.Disks[1], 4)

		e.Log("the old VM still has the disk when create_before_destroy makes the new one")
		early := keeping(e, 4)
		early.Extra = "lifecycle {\ncreate_before_destroy = true\n}"
		e.Write(e.Config(early) + other(VM{}))
		calls := e.Calls()
		e.Fails([]string{"apply", "-replace=" + e.Cloud.Address()}, m.ID, "is not taken from it")
		calls.None()
		expectOn(e, e.Cloud.Address(), m.Disks[1], 4)
	})
}

func TestAddingKeepAsKeepsTheContentsAndComesBeforeAReplacement(t *testing.T) {
	each(t, func(e *Env) {
		address := e.Cloud.Address()
		m := e.Create(VM{Disks: sizes(3)})
		calls := e.Calls()
		replacing := keeping(e, 3)
		replacing.Boot.OtherSource = true
		e.Refused(e.Config(replacing), "Apply keep_as first")
		e.Write(e.Config(keeping(e, 3)))
		e.Fails([]string{"apply", "-replace=" + address}, "Apply keep_as first")
		e.Terraform("taint", address)
		e.Fails([]string{"apply"}, "Apply keep_as first")
		e.Terraform("untaint", address)
		calls.None()

		expectAction(e, e.Converge(e.Config(keeping(e, 3))), "update")
		expectOn(e, address, m.Disks[1], 3)
		e.Apply(e.Config(replacing))
		expectOn(e, address, m.Disks[1], 3)
	})
}

func TestKeptBootDisk(t *testing.T) {
	each(t, func(e *Env) {
		vm := VM{Boot: Disk{KeepAs: keptName(e)}, Policy: `on_destroy = "error"`}
		m := e.Create(vm)
		e.Succeed("apply", "-replace="+e.Cloud.Address())
		expectOn(e, e.Cloud.Address(), m.Disks[0], 10)
		if now := e.Machine(); !now.Disks[0].Boot || !now.Running || len(e.Truth.Disks()) != 1 {
			e.Errorf("got %+v, and the disks %+v", now, e.Truth.Disks())
		}
		e.EmptyPlan()
		vm.Boot.OtherSource = true
		e.Refused(e.Config(vm), "Choose one")
	})
}

func TestKeepAsRefusesWhatContradictsIt(t *testing.T) {
	each(t, func(e *Env) {
		twice := VM{Disks: []Disk{{GiB: 3, KeepAs: "a"}, {GiB: 4, KeepAs: "a"}}}
		e.Refused(e.Config(twice), "the same keep_as")
		e.Refused(e.Config(VM{Disks: []Disk{{GiB: 3, KeepAs: strings.Repeat("a", 256)}}}), "at most 255")
		if e.Cloud.FateInPlace {
			e.Refused(e.Config(VM{Disks: []Disk{{GiB: 3, Extra: `keep_as = "a"`}}}), "= true would delete")
		}
	})
}

func TestOwnershipMovesWithoutUnplugging(t *testing.T) {
	each(t, func(e *Env) {
		m := e.Create(VM{Disks: sizes(3)})
		calls := e.Calls()
		e.Converge(e.Config(VM{Policy: "on_discard = \"release\"\non_downtime = \"error\""}))
		e.Expect(m, same(10), m.Disks[1].Identity)
		if now, _ := e.Holder(m.Disks[1]); now.DiesWithVM && e.Cloud.FateInPlace {
			e.Errorf("%+v would still die with the VM", now)
		}

		e.Converge(e.Config(VM{Disks: []Disk{{GiB: 4, Extra: "adopt_id = " + acctest.Quote(m.Disks[1].ID)}}}))
		e.Converge(e.Config(VM{Disks: sizes(4)}))
		e.Expect(m, same(10, 4))
		if slices.ContainsFunc(calls.Writes(), func(r sim.Request) bool { return r.Kind == sim.DetachDisk }) {
			e.Errorf("the disk was unplugged: %+v", calls.Writes())
		}
	})
}

// fleetModule has the shape of a public module: for_each over VMs, and dynamic blocks of which one has a name.
func fleetModule(e *Env, resource, name string, boot Disk, lifecycle string) string {
	boot.GiB = 10
	data := e.Cloud.BlockBody(Disk{GiBFrom: "d.value.gib", Slot: 'b', Outlives: true}, false)
	data = strings.Replace(data, `"/dev/sdb"`, `"/dev/sd${d.value.slot}"`, 1)
	return fmt.Sprintf(`resource %q %q {
  provider = multidisk
  for_each = toset(["x", "y"])
%s
  %s {
%s
  }
  dynamic %[4]q {
    for_each = [{ gib = 2, slot = "b", kept = false }, { gib = 3, slot = "c", kept = true }]
    iterator = d
    content {
%[6]s
      keep_as = d.value.kept ? %s : null
    }
  }
  lifecycle {
%s
  }
}
`, e.Cloud.VMType, resource, e.Cloud.Arguments(e.VMName, false), e.Cloud.Blocks, e.Cloud.BlockBody(boot, true),
		data, name, lifecycle)
}

func TestKeptDisksOfAModule(t *testing.T) {
	each(t, func(e *Env) {
		e.NeedSim("it writes to the disks of several VMs")
		const name = `"${each.key}/data"`
		e.Apply(fleetModule(e, "vm", "null", Disk{}, ""))
		var data []sim.Disk
		for _, disk := range e.Sim.Disks() {
			if disk.MiB == 3*1024 {
				disk.Contents = fmt.Sprint("data of ", disk.Identity)
				e.Must(e.Sim.Write(disk.Identity, disk.Contents))
				data = append(data, disk)
			}
		}
		expectInUse := func() {
			e.Helper()
			for _, disk := range data {
				if holders := holdersOf(e, disk); len(data) != 2 || len(holders) != 1 || holders[0].VM == "" {
					e.Fatalf("want the data of %+v once and attached, got %+v", disk, e.Sim.Disks())
				}
			}
		}
		e.Apply(fleetModule(e, "vm", name, Disk{}, ""))

		e.Log("a saved plan without a refresh replaces the VMs, whose names are not known yet")
		e.Plan(fleetModule(e, "vm", minitf.Unknown(name), Disk{OtherSource: true}, ""), "-refresh=false")
		applySaved(e)
		expectInUse()

		e.Log("a new address without a moved block, and then -replace under ignore_changes")
		e.Converge(fleetModule(e, "db", name, Disk{}, "ignore_changes = ["+e.Cloud.Blocks+"]"))
		e.Succeed("apply", "-replace="+e.Cloud.VMType+`.db["x"]`)
		expectInUse()
	})
}

func TestKeptDiskMovesToAVMThatIsReplaced(t *testing.T) {
	each(t, func(e *Env) {
		other := func(vm VM) string { return e.Cloud.Named("other", e.VMName+"-other", vm) }
		m := e.Create(keeping(e, 3))
		e.Apply(e.Config(keeping(e, 3)) + other(VM{}))
		address := e.Cloud.VMType + ".other"
		e.Write(e.Config(VM{}) + other(keeping(e, 3)))
		e.Succeed("apply", "-replace="+address)
		expectOn(e, address, m.Disks[1], 3)
	})
}
